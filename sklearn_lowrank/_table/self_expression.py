"""Running a solver on the nodes' kernels, whole or in blocks of nearby nodes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core.agglomeration import coarsen_graph
from .._core.kernels import MAX_BYTES, center_kernel, compute_kernel_bank
from .._core.solvers.dispatch import solve_self_expression
from .._core.solvers.result import SolverResult
from .._utils.typing import FloatArray, IndexArray
from .candidates import Geometry
from .settings import Settings

MAX_WHOLE_NODES = 500
BLOCK_SIZE = 128
"""More than `MAX_WHOLE_NODES` nodes are solved in blocks of up to this many."""
COEFFICIENT_FLOOR = 1e-6
"""It keeps a node that no other node expresses linked to its neighbors."""


class SolverSummary(NamedTuple):
    """What the estimator reports of one solve, or of the solves of all blocks."""

    weights: FloatArray
    """The weight of each kernel, averaged over the nodes."""
    history: FloatArray
    """The objective after each iteration, summed over the blocks."""
    converged: bool

    @property
    def n_iter(self) -> int:
        return len(self.history)

    @classmethod
    def combine(cls, results: Sequence[SolverResult]) -> Self:
        n_iter = max(result.n_iter for result in results)
        histories = [result.history.take(np.arange(n_iter), mode="clip") for result in results]
        sizes = [len(result.coef) for result in results]
        weights = np.average([result.weights for result in results], axis=0, weights=sizes)
        return cls(weights, np.sum(histories, axis=0), all(result.converged for result in results))


def check_solve_size(n_nodes: int, n_kernels: int) -> None:
    """Refuse a solve whose kernels and work matrices would exceed `MAX_BYTES`."""
    required = 4 * (n_kernels + 16) * int(n_nodes) ** 2
    if required > MAX_BYTES:
        raise ValueError(
            f"Solving for {n_nodes:,} rows at once needs {required / 2**30:,.0f} GiB, above the "
            f"limit of {MAX_BYTES // 2**30} GiB. Pass the table itself, not precomputed kernels, "
            "with n_landmarks='auto' or a few thousand; n_clusters must not exceed n_landmarks."
        )


def normalize_kernel(kernel: FloatArray, center: bool) -> tuple[FloatArray, float]:
    """A kernel with a largest entry of 1, as the solvers' parameters assume, and its former scale.

    Centered kernels differ in what they say about the rows, not in their general level, so their
    weights can tell a useless kernel from a merely wider one.
    """
    kernel = center_kernel(kernel) if center else kernel
    scale = float(np.abs(kernel).max()) or 1.0
    # Subnormal numbers would slow every later product.
    return np.where(np.abs(kernel) > 1e-9 * scale, kernel / scale, 0), scale


def solve_nodes(
    geometry: Geometry, members: IndexArray, n_clusters: int, settings: Settings
) -> SolverResult:
    """Express each of the nodes `members` by the others."""
    signed = not geometry.representation.is_subspace
    bank = compute_kernel_bank(geometry.points[members], settings.kernel, signed=signed)
    kernels = bank.astype(np.float32, copy=False)
    for kernel in kernels:
        kernel[:] = normalize_kernel(kernel, settings.preprocess)[0]
    return solve_self_expression(kernels, settings.solver, n_clusters)


def split_blocks(graph: sparse.csr_array) -> list[IndexArray]:
    """Sets of nodes that hold most of their own links."""
    if graph.shape[0] <= MAX_WHOLE_NODES:
        return [np.arange(graph.shape[0])]
    groups = coarsen_graph(graph, 1, BLOCK_SIZE)
    bounds, start, end = [], 0, 0
    for size in np.bincount(groups).tolist():  # Small groups share a block.
        if end + size - start > BLOCK_SIZE:
            bounds.append(start := end)
        end += size
    return np.split(np.argsort(groups, kind="stable"), bounds)


def compute_link_gains(
    neighbor_indices: IndexArray, blocks: Sequence[IndexArray], results: Sequence[SolverResult]
) -> FloatArray:
    """For each node's neighbors, the root of their coefficient. In other blocks, a typical one."""
    gains = np.empty(neighbor_indices.shape)
    for members, result in zip(blocks, results, strict=True):
        position = np.full(len(neighbor_indices), -1)
        position[members] = np.arange(len(members))
        columns = position[neighbor_indices[members]]
        own = np.sqrt(
            np.maximum(np.take_along_axis(result.coef, columns, axis=1), COEFFICIENT_FLOOR)
        )
        # A neighbor in another block takes the gain of the next nearer one in this block.
        is_inside = columns >= 0
        ranks = np.maximum.accumulate(np.where(is_inside, np.arange(own.shape[1]), -1), axis=1)
        if own.shape[1]:
            ranks = np.where(ranks < 0, is_inside.argmax(axis=1, keepdims=True), ranks)
        gains[members] = np.take_along_axis(own, ranks, axis=1)
    return gains
