"""Weighted samples of a stream of rows."""

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray


class PrioritySample:
    """A sample of bounded size whose weights sum, in expectation, to those of all rows added."""

    def __init__(self, max_rows: int, rng: np.random.Generator) -> None:
        self._max_rows, self._rng = max_rows, rng
        self._threshold = 0.0
        self._table: FloatArray | None = None  # Columns: priority, weight, then the row.

    def add_rows(self, rows: FloatArray, weights: FloatArray) -> None:
        table = np.column_stack([weights / (1 - self._rng.random(len(rows))), weights, rows])
        if self._table is not None:
            table = np.vstack([self._table, table])
        if len(table) > self._max_rows:
            highest_dropped = np.partition(table[:, 0], -self._max_rows - 1)[-self._max_rows - 1]
            self._threshold = max(self._threshold, float(highest_dropped))
        self._table = table[table[:, 0] > self._threshold]

    def get_rows(self) -> tuple[FloatArray, FloatArray]:
        """The sampled rows and their adjusted weights."""
        assert self._table is not None
        return self._table[:, 2:], np.maximum(self._table[:, 1], self._threshold)


def resample_by_weight(weights: FloatArray, count: int) -> NDArray[np.intp]:
    """``count`` row indices, each repeated in proportion to its weight, to within one."""
    ends = np.cumsum(weights)
    return np.asarray(np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count))
