"""Outlier scores: how far a row is from its nearest training rows, relative to the other rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._core.neighbors import Neighbors, find_nearest_neighbors
from .._utils.typing import FloatArray, Table
from .rows import densify_rows
from .scaling import compute_column_fill, contains_counts
from .view_columns import Columns

NEIGHBOR_COUNT = 5
MIN_SPREAD = 0.05
"""Added to the spread of the log distances, which is 0 on a regular grid."""
MAX_RANGE_RATIO = 5
"""The limit on a column's range, relative to that of its central 90%."""

type NeighborSearch = Callable[[Table], Neighbors]


@dataclass(frozen=True, eq=False)
class RangeScaler:
    """Scales each column by its range, so that no unit hides an unusual value in another column."""

    center: FloatArray
    ranges: FloatArray

    @classmethod
    def learn(cls, block: Table) -> Self:
        values = densify_rows(block).astype(np.float64)
        minimum, lower, center, upper, maximum = np.quantile(
            values, [0, 0.05, 0.5, 0.95, 1], axis=0
        )
        ranges = np.minimum(
            maximum - minimum, np.where(upper > lower, MAX_RANGE_RATIO * (upper - lower), np.inf)
        )
        varies = ranges > 0
        return cls(
            center, np.where(varies, ranges, np.median(ranges[varies]) if varies.any() else 1)
        )

    def __call__(self, block: Table) -> Table:
        with np.errstate(over="ignore"):
            scaled: FloatArray = np.clip(
                (densify_rows(block) - self.center) / self.ranges, -1e5, 1e5
            )
        return scaled


@dataclass(frozen=True, eq=False)
class InputSpaceSearch:
    """Finds the nearest reference rows in the table's own columns.

    A learned representation discards components and bounds extreme values, which hides outliers.
    """

    columns: Columns
    scaler: Callable[[Table], Table]
    reference: Table

    @classmethod
    def learn(cls, rows: Table, columns: Columns) -> Self:
        block = rows[:, columns]
        is_counts = contains_counts(compute_column_fill(block))
        scaler: Callable[[Table], Table] = (
            _normalize_counts if is_counts else RangeScaler.learn(block)
        )
        return cls(columns, scaler, scaler(block))

    def __call__(self, X: Table) -> Neighbors:
        points = self.scaler(X[:, self.columns])
        return find_nearest_neighbors(points, NEIGHBOR_COUNT + 1, self.reference)


@dataclass(frozen=True, eq=False)
class OutlierScorer:
    """Scores a row by the search in which its neighbor distance is most unusual."""

    searches: Sequence[NeighborSearch]
    medians: FloatArray
    spreads: FloatArray

    @classmethod
    def learn(cls, searches: Sequence[NeighborSearch], reference: Sequence[Neighbors]) -> Self:
        """Calibrate each search on its result for the reference rows."""
        log_distances = [_compute_log_distances(neighbors) for neighbors in reference]
        lower, medians, upper = np.quantile(log_distances, [0.25, 0.5, 0.75], axis=1)
        return cls(searches, medians, upper - lower + MIN_SPREAD)

    def score_rows(self, X: Table) -> FloatArray:
        """Interquartile ranges by which each row's log distance is below the median."""
        log_distances = np.transpose([_compute_log_distances(find(X)) for find in self.searches])
        scores: FloatArray = ((self.medians - log_distances) / self.spreads).min(axis=1)
        return scores


def _compute_log_distances(neighbors: Neighbors) -> FloatArray:
    """The log of the mean distance to the nearest neighbors other than the row itself."""
    distances = np.sqrt(np.maximum(neighbors[1][:, : NEIGHBOR_COUNT + 1], 0))
    if distances.shape[1] > 1:
        # A training row is its own nearest neighbor, up to rounding.
        is_self = distances[:, :1] <= 0.05 * distances[:, 1:2]
        distances = np.where(is_self, distances[:, 1:], distances[:, :-1])
    log_distances: FloatArray = np.log(np.clip(distances.mean(axis=1), 1e-150, 1e150))
    return log_distances


def _normalize_counts(block: Table) -> Table:
    """Unit rows, so that a long document is no outlier."""
    return normalize(normalize(sparse.csr_array(block, dtype=np.float64), "max"), copy=False)
