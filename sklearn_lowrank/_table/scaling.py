"""Learned scalings of a table's values, the first step of every representation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._utils.typing import FloatArray, IndexArray, Table
from .rows import densify_rows, subsample_rows

SPARSE_BELOW = 0.15
"""A table with a smaller share of non-zeros is read as counts, however it is stored."""
MAX_FLOAT64_COLUMNS = 16
"""In so few columns, neighbors lie so close that float32 would round their distances away."""
EXTREME_ROW_RATIO = 20
"""Rows this many times farther out than the upper quartile do not set the center or the unit."""
SCALE_ROWS = 500
"""The number of rows from which the center and the units are estimated."""
DIFFERENCE_SHARE = 0.2
"""The share of a column's smallest pairwise differences whose mean is its robust scale."""
_NORMAL_DIFFERENCE = 0.178
"""That mean for a standard normal variable."""

type ColumnScale = Callable[[FloatArray], FloatArray]


def compute_column_fill(X: Table) -> FloatArray:
    """The share of non-zero entries in each column."""
    counts: IndexArray = (
        X.count_nonzero(axis=0) if isinstance(X, sparse.csr_array) else np.count_nonzero(X, axis=0)
    )
    fill: FloatArray = counts / X.shape[0]
    return fill


def contains_counts(fill: FloatArray) -> bool:
    """Whether the columns that are in use are sparse, from `compute_column_fill`."""
    return bool(fill.any() and fill[fill > 0].mean() < SPARSE_BELOW)


@dataclass(frozen=True, eq=False)
class CountScaler:
    """Weighted powers of the values, in sparse rows of unit length."""

    columns: IndexArray
    weights: FloatArray
    exponent: float

    @classmethod
    def learn(cls, X: Table, *, reweight: bool) -> Self:
        """With `reweight`, take the square roots of values times inverse document frequencies."""
        fill = compute_column_fill(X)
        columns = np.flatnonzero(fill)
        if not reweight:
            return cls(columns, np.ones(len(columns)), 1.0)
        return cls(columns, np.log((2 + X.shape[0]) / (1 + fill[columns] * X.shape[0])), 0.5)

    def __call__(self, X: Table) -> sparse.csr_array:
        rows = sparse.csr_array(X)[:, self.columns].astype(np.float64)
        rows.sum_duplicates()
        weighted = np.abs(rows.data) * self.weights[rows.indices]
        rows.data = np.sign(rows.data) * weighted**self.exponent
        return normalize(normalize(rows, "max", copy=False), copy=False).astype(np.float32)


@dataclass(frozen=True, eq=False)
class MeasurementScaler:
    """``arcsinh((x - center) / unit)`` of the columns that vary: linear up to about one unit."""

    columns: IndexArray | slice
    center: FloatArray
    unit: FloatArray
    """One for all columns, or one for each."""

    @classmethod
    def learn(
        cls,
        X: Table,
        columns: IndexArray,
        linear_range: float,
        *,
        column_scale: ColumnScale | None = None,
    ) -> Self:
        """The unit is `linear_range` times the pooled deviation, or times each `column_scale`."""
        rows = densify_rows(subsample_rows(X, SCALE_ROWS)[:, columns])
        rows = rows.astype(np.result_type(rows, np.float32), copy=False)
        # An extreme row, such as a missing-value code, would otherwise set the scale for all.
        extents = np.abs(rows - np.median(rows[:: 1 + len(rows) // 32], axis=0)).max(axis=1)
        rows = rows[extents <= (EXTREME_ROW_RATIO * np.quantile(extents, 0.75) or np.inf)]
        center = rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)
        rows -= center
        peak = float(np.abs(rows).max()) or 1.0
        unit = np.array(peak * float(np.sqrt(np.mean(np.square(rows / peak)))) or 1.0)
        if column_scale is not None:
            scales = peak * column_scale(rows / peak)
            unit = np.where(scales > 0, scales, unit)
        selection = slice(None) if len(columns) == X.shape[1] else columns
        return cls(selection, center, (linear_range * unit).astype(rows.dtype))

    def __call__(self, X: Table) -> FloatArray:
        rows = densify_rows(X if isinstance(self.columns, slice) else X[:, self.columns])
        is_narrow = rows.shape[1] <= MAX_FLOAT64_COLUMNS
        with np.errstate(over="ignore"):
            values = rows - self.center
            values /= self.unit
            values = values.astype(np.float64 if is_narrow else np.float32, copy=False)
        np.clip(values, -1e6, 1e6, out=values)
        # NumPy vectorizes the logarithm but not arcsinh, which is several times slower.
        magnitudes = np.square(values)
        magnitudes += 1
        np.sqrt(magnitudes, out=magnitudes)
        magnitudes += np.abs(values)
        scaled: FloatArray = np.copysign(np.log(magnitudes, out=magnitudes), values, out=values)
        return scaled

    def has_even_units(self) -> bool:
        """Whether many columns share the sum of the squared units, and no unit is tiny."""
        squares = np.square(self.unit / self.unit.max(), dtype=np.float64).ravel()
        effective_count = squares.sum() ** 2 / (squares @ squares)
        return bool(
            effective_count > max(len(squares) / 2, MAX_FLOAT64_COLUMNS)
            and np.quantile(squares, 0.02) > 1e-5
        )


def compute_deviations(rows: FloatArray) -> FloatArray:
    """The standard deviation of each column."""
    deviations: FloatArray = rows.std(axis=0)
    return deviations


def compute_robust_scales(rows: FloatArray) -> FloatArray:
    """The mean of each column's smallest non-zero pairwise differences, like the estimator Qn.

    In a column that separates groups, it measures the spread inside them, so such a column
    outweighs a noise column. In an indicator column it is the step, so categories weigh little.
    """
    n_shifts = -(-2 * SCALE_ROWS // len(rows))
    pairs = [np.roll(rows, shift + 1, axis=0) - rows for shift in range(n_shifts)]
    differences = np.sort(np.abs(np.vstack(pairs)).T, axis=1)
    n_nonzero = np.count_nonzero(differences, axis=1)
    counts = np.maximum(np.ceil(DIFFERENCE_SHARE * n_nonzero), 1).astype(np.intp)
    ends = np.minimum(differences.shape[1] - n_nonzero + counts, differences.shape[1])
    totals = differences.sum(axis=1, where=np.arange(differences.shape[1]) < ends[:, None])
    scales: FloatArray = totals / counts / _NORMAL_DIFFERENCE
    return scales
