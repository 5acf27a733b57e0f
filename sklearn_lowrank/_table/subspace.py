"""The papers' linear self-expression, in factored form, as a representation.

With the Gram matrix V diag(w) Vᵀ, either model's coefficients are C = V diag(u) Vᵀ, where the
solver maps w to u. The rows of V diag(√u), scaled to unit length, have C with a unit diagonal as
their cosines. They are linear in a table's rows, so unseen rows get coefficients too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.pca import compute_principal_axes
from .._core.solvers.irls import solve_irls_spectrum
from .._core.solvers.parameters import IRLSParameters, SolverParameters
from .._utils.typing import FloatArray, IndexArray, Table
from .embedding import LearnedEmbedding, LinearEmbedding, Scaler
from .rows import densify_rows, subsample_rows
from .scaling import SCALE_ROWS
from .whitening import lift_onto_sphere

GRAM_TRACES = (2e2, 2e3, 2e4, 2e5, 2e6)
"""The traces to which the Gram matrix is scaled. Against the solvers' default ridge of 2, they
keep directions down to 1e-2, ..., 1e-6 of the rows' total energy."""
RANK_PER_CLUSTER = 12
SPARE_RANK = 40
MAX_RANK = 640
HEIGHT_QUANTILE = 0.1
"""The quantile of the rows' lengths that is the homogeneous coordinate."""
MAX_FLOAT64_COLUMNS = 256
"""The weakest directions that are kept are lost in a float32 scatter matrix."""


@dataclass(frozen=True, eq=False)
class HomogeneousScaler:
    """Unit rows with a homogeneous coordinate, so that affine subspaces become linear ones."""

    columns: IndexArray
    unit: np.float64

    @classmethod
    def learn(cls, X: Table, columns: IndexArray) -> Self:
        rows = densify_rows(subsample_rows(X, SCALE_ROWS)[:, columns]).astype(np.float64)
        peak = np.median(np.abs(rows).max(axis=1)) or 1.0
        lengths = np.linalg.norm(np.clip(rows / peak, -1e15, 1e15), axis=1)
        return cls(columns, np.float64(peak * (np.quantile(lengths, HEIGHT_QUANTILE) or 1.0)))

    def __call__(self, X: Table) -> FloatArray:
        rows = (
            densify_rows(X if len(self.columns) == X.shape[1] else X[:, self.columns]) / self.unit
        )
        dtype = np.float64 if len(self.columns) <= MAX_FLOAT64_COLUMNS else np.float32
        return lift_onto_sphere(np.clip(rows, -1e15, 1e15, out=rows).astype(dtype, copy=False), 1)


def solve_gram_spectrum(
    eigenvalues: FloatArray, solver: SolverParameters, n_clusters: int
) -> FloatArray:
    """Map the Gram matrix's descending eigenvalues to those of the self-expression.

    FLRSC's whole iteration acts on them. Of WTSPSC's, the shrinkage of the kernel (eq. 12) and the
    update of C (eq. 16) do; its constraints apply later, in the solve between nearby nodes.
    """
    if isinstance(solver, IRLSParameters):
        return solve_irls_spectrum(eigenvalues, solver)[0]
    shrunk = eigenvalues.astype(np.float64)
    tail = shrunk[n_clusters if solver.rank is None else solver.rank :]
    tail[:] = np.maximum(tail - solver.lam / solver.mu * solver.p * tail ** (solver.p - 1), 0)
    return shrunk / (shrunk + solver.mu)


def iterate_subspace_embeddings(
    X: Table, scaler: Scaler, solver: SolverParameters, n_clusters: int | None, *, required: bool
) -> Iterator[LearnedEmbedding]:
    """Yield one embedding for each trace.

    Unless `required`, the effective rank must leave room for one subspace for each cluster.
    """
    min_rank = 0.0 if required else (n_clusters or 2) + 1.0
    rows, n_clusters = scaler(X), n_clusters or int(np.sqrt(X.shape[0]))
    rank = min(RANK_PER_CLUSTER * n_clusters + SPARE_RANK, MAX_RANK)
    energies, axes = compute_principal_axes(rows, np.zeros(rows.shape[1], rows.dtype), rank)
    scores = rows @ axes
    for trace in GRAM_TRACES:
        response = solve_gram_spectrum(trace * energies, solver, n_clusters)
        if response.sum() >= min_rank:
            scale = np.sqrt(response / energies).astype(axes.dtype)
            embedding = LinearEmbedding(scaler, axes * scale, np.zeros_like(scale), 0.0)
            yield LearnedEmbedding(embedding, embedding.lift_points(scores * scale))
