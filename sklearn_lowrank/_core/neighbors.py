"""Brute-force nearest neighbors, as matrix products, and the sparse weights built on them.

scikit-learn's brute-force search works in float64 and keeps a heap for each row, which measured
several times slower on these sizes. It also has no sign-free metric.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.jit import jit
from .._utils.typing import FloatArray, IndexArray, Table
from .kernels import compute_inner_products, compute_squared_norms

type Neighbors = tuple[NDArray[np.intp], NDArray[np.float64]]
"""For each row, the indices of its neighbors and their squared distances, nearest first."""

_BLOCK_ENTRIES = 2**18
"""The size of a block of distances that stays in the cache."""


def find_nearest_neighbors(
    points: Table, count: int, reference: Table | None = None, *, signed: bool = True
) -> Neighbors:
    """The `count` nearest rows of `reference`, or else the nearest other rows of `points`.

    Unless `signed`, a row and its negative are the same point.
    """
    exclude_self = reference is None
    reference = points if reference is None else reference
    count = min(count, reference.shape[0] - exclude_self)
    offsets = compute_squared_norms(reference) / 2
    transposed = reference.T.tocsr() if isinstance(reference, sparse.csr_array) else reference.T
    indices = np.zeros((points.shape[0], count), dtype=np.intp)
    costs = np.zeros(indices.shape)
    step = max(_BLOCK_ENTRIES // reference.shape[0], min(points.shape[1], 512), 64)
    for start in range(0, points.shape[0], step):
        batch = slice(start, start + step)
        block = compute_inner_products(points[batch], transposed.T)
        if not signed:
            np.abs(block, out=block)
        if exclude_self:
            np.fill_diagonal(block[:, batch], -np.inf)
        indices[batch], costs[batch] = _select_lowest_costs(block, offsets, count)
    return indices, np.maximum(compute_squared_norms(points)[:, None] + 2 * costs, 0)


def select_k_smallest(costs: FloatArray, count: int) -> Neighbors:
    """The columns and values of each row's `count` smallest costs, ascending."""
    return _select_lowest_costs(-costs, np.zeros(costs.shape[1]), count)


def _select_lowest_costs(gains: FloatArray, offsets: FloatArray, count: int) -> Neighbors:
    """As `select_k_smallest`, on ``offsets - gains``."""
    gains = np.ascontiguousarray(gains, dtype=np.result_type(gains, np.float32))
    indices, costs = np.zeros((len(gains), count), np.intp), np.zeros((len(gains), count))
    if count:
        _fill_lowest_costs(gains, offsets.astype(gains.dtype), indices, costs)
    return indices, costs


@jit
def _fill_lowest_costs(
    gains: FloatArray, offsets: FloatArray, indices: IndexArray, costs: FloatArray
) -> None:
    """Bound the costs by the minima of strided lanes, then rank only those within the bound.

    Both steps vectorize and have no unpredictable branch, unlike a heap or a partial sort. A row is
    folded twice: into stacks of eight columns, and those into lanes.
    """
    n_columns, count = gains.shape[1], indices.shape[1]
    n_lanes = min(32 * (count // 20 + 1), n_columns)
    n_stacks = -(-n_columns // (8 * n_lanes)) * n_lanes
    row_costs = np.full(8 * n_stacks, np.nan, gains.dtype)
    stack_minima, minima = np.empty(n_stacks, gains.dtype), np.empty(n_lanes + 32, gains.dtype)
    stacks, lanes = row_costs.reshape(8, n_stacks), stack_minima.reshape(-1, n_lanes)
    values, ranks = np.empty(n_columns + 32, gains.dtype), np.empty(n_columns + 32, np.int32)
    columns, near_stacks = np.empty(n_columns + 1, np.intp), np.empty(n_stacks + 1, np.intp)
    infinity = gains.dtype.type(np.inf)
    for row in range(len(gains)):
        for column in range(n_columns):
            row_costs[column] = offsets[column] - gains[row, column]
        for stack in range(n_stacks):
            least = infinity
            for level in range(8):
                least = stacks[level, stack] if stacks[level, stack] < least else least
            stack_minima[stack] = least
        minima[:] = infinity
        for level in range(len(lanes)):
            for lane in range(n_lanes):
                cost = lanes[level, lane]
                minima[lane] = cost if cost < minima[lane] else minima[lane]
        _count_smaller_values(minima, n_lanes, ranks)
        bound = -infinity
        for lane in range(n_lanes):
            bound = max(bound, minima[lane] if ranks[lane] < count else bound)

        n_near, size, n_ties = 0, 0, 0
        for stack in range(n_stacks):
            near_stacks[n_near] = stack
            n_near += stack_minima[stack] <= bound
        for entry in range(n_near):
            stack = near_stacks[entry]
            for level in range(8):
                cost = stacks[level, stack]
                values[size], columns[size] = cost, level * n_stacks + stack
                # Equal costs are kept only while they may be needed.
                size += (cost < bound) | ((cost == bound) & (n_ties < count))
                n_ties += cost == bound
        _count_smaller_values(values, size, ranks)
        indices[row] = -1
        for entry in range(size):
            rank = ranks[entry]
            while rank < count and indices[row, rank] >= 0:  # Equal costs have equal ranks.
                rank += 1
            if rank < count:
                indices[row, rank], costs[row, rank] = columns[entry], values[entry]
        for rank in range(size, count):  # Only NaN costs leave ranks empty.
            indices[row, rank], costs[row, rank] = rank, np.nan


@jit(inline=True)
def _count_smaller_values(values: FloatArray, size: int, ranks: IndexArray) -> None:
    """Both arrays need 32 spare entries: whole vectors are faster than a scalar remainder."""
    padded = -(-size // 32) * 32
    ranks[:padded] = 0
    for other in range(size):
        value = values[other]
        for entry in range(padded):
            ranks[entry] += value < values[entry]


def build_link_matrix(indices: IndexArray, weights: FloatArray, n_columns: int) -> sparse.csr_array:
    """The sparse matrix with `weights` at `indices`, each row scaled to sum 1."""
    totals = weights.sum(axis=1, keepdims=True)
    weights = weights / np.where(totals > 0, totals, 1)
    starts = np.arange(len(indices) + 1, dtype=np.int32) * indices.shape[1]
    return sparse.csr_array(
        (weights.ravel(), indices.astype(np.int32).ravel(), starts), shape=(len(indices), n_columns)
    )


def estimate_dimension(distances: FloatArray) -> float:
    """Levina and Bickel's estimate of the intrinsic dimension, from ascending squared distances."""
    logs = np.log(distances[:, :10] + 1e-30)
    ratios = logs[:, -1:] - logs[:, :-1]
    return 2 / max(float(ratios.sum()) / max(ratios.size, 1), 1e-3)


def compute_neighbor_weights(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Weights that fall linearly with squared distance, to almost 0 at the last neighbor."""
    farthest = distances[:, -1:]
    return 1.001 - distances / np.where(farthest > 0, farthest, 1)
