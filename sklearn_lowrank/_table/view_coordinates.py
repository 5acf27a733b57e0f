"""The joint coordinates of several views.

Each view is mapped to coordinates of unit variance, and these are concatenated with weights. A
Gaussian kernel on the result is the weighted product of the views' Gaussian kernels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.kernels import compute_squared_norms
from .._utils.typing import FloatArray, Table
from .representations import Representation
from .rows import find_distinct_rows
from .view_columns import Columns


class ScaledView(NamedTuple):
    """A view's columns, their representation, and the variance of its coordinates."""

    columns: Columns
    representation: Representation
    variance: float


@dataclass(frozen=True, eq=False)
class ConcatenatedViews:
    """Maps rows to the coordinates of the views, side by side, with variances of `weights`."""

    views: Sequence[ScaledView]
    weights: FloatArray

    @property
    def has_topics(self) -> bool:
        """Whether every view that has weight is a representation of documents."""
        return all(view.representation.has_topics for view in compress(self.views, self.weights))

    def __call__(self, X: Table) -> Table:
        blocks = [
            view.representation.transform(X[:, view.columns]) * float(weight / view.variance) ** 0.5
            for view, weight in zip(self.views, self.weights, strict=True)
            if weight > 0
        ]
        if any(map(sparse.issparse, blocks)):
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        return np.hstack(blocks)


def scale_view(rows: Table, columns: Columns, representation: Representation) -> ScaledView:
    """Measure the variance of a view's coordinates on its distinct rows."""
    points = representation.transform(drop_duplicates(rows[:, columns]))
    mean = points.mean(axis=0)
    if sparse.issparse(points):
        variance = compute_squared_norms(points).mean() - mean @ mean
    else:
        variance = compute_squared_norms(points - mean).mean()
    return ScaledView(columns, representation, float(variance) if variance > 0 else 1.0)


def drop_duplicates(rows: Table) -> Table:
    """The first of each set of equal rows."""
    return rows[find_distinct_rows(rows)[0]]
