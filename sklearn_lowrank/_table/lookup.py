"""Finding the nodes nearest to any row, seen or not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.neighbors import Neighbors, find_nearest_neighbors, select_k_smallest
from .._core.points import normalize_rows
from .._utils.typing import FloatArray, NumericArray, Table
from .rows import densify_rows

NEAREST_NODE_COUNT = 9
"""The number of nodes from which a row's values are interpolated."""


@dataclass(frozen=True, eq=False)
class RowLookup:
    """Finds the nodes nearest to rows of a table."""

    transform: Callable[[Table], Table]
    nodes: Table
    signed: bool = True

    def __call__(self, X: Table) -> Neighbors:
        return find_nearest_neighbors(
            self.transform(X), NEAREST_NODE_COUNT, self.nodes, signed=self.signed
        )

    def apply_metric(self, mapping: FloatArray) -> RowLookup:
        """The same lookup by the angles between rows, after a linear map."""
        transform = partial(_compute_directions, mapping, self.transform)
        return RowLookup(transform, normalize_rows(self.nodes @ mapping))


def _compute_directions(
    mapping: FloatArray, transform: Callable[[Table], Table], X: Table
) -> FloatArray:
    return normalize_rows(transform(X) @ mapping)


@dataclass(frozen=True, eq=False)
class KernelLookup:
    """Finds the training rows nearest to rows of a kernel stack, under a blend of the kernels."""

    weights: FloatArray
    diagonal: FloatArray

    def __call__(self, X: Table) -> Neighbors:
        stack = to_kernel_stack(X)
        if stack.shape[2] != len(self.weights):
            raise ValueError(f"X has {stack.shape[2]} kernels; fit had {len(self.weights)}.")
        return find_nearest_in_kernel(stack @ self.weights, NEAREST_NODE_COUNT, self.diagonal)


def find_nearest_in_kernel(
    kernel: FloatArray, count: int, diagonal: FloatArray | None = None
) -> Neighbors:
    """As `find_nearest_neighbors`, from a square kernel, or one whose nodes have `diagonal`."""
    exclude_self = diagonal is None
    diagonal = kernel.diagonal() if diagonal is None else diagonal
    costs = diagonal / 2 - kernel
    if exclude_self:
        np.fill_diagonal(costs, np.inf)
    indices, costs = select_k_smallest(costs, min(count, len(diagonal) - exclude_self))
    # A new row's similarity to itself is not given; that of its nearest row stands in.
    self_similarity = np.maximum(diagonal[indices[:, :1]], -2 * costs[:, :1])
    return indices, self_similarity + 2 * costs


def to_kernel_stack(X: Table) -> NumericArray:
    """One kernel, dense or sparse, or several, as an (n_samples, n_train, n_kernels) array."""
    return np.atleast_3d(densify_rows(X))
