"""Exact eigenpairs of a graph, and the textbook spectral cut."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from .._utils.typing import FloatArray, NumericArray, RandomStateLike, Table
from .points import normalize_rows


class Spectrum(NamedTuple):
    """The largest eigenvalues of a degree-normalized graph, descending, and their vectors."""

    values: FloatArray
    basis: FloatArray


def symmetrize_graph(affinity: Table) -> sparse.csr_array:
    """A symmetric sparse graph from any affinity; a negative similarity is no link."""
    graph = sparse.csr_array(affinity, dtype=np.float64).maximum(0)
    graph = (graph + graph.T) / 2
    graph.eliminate_zeros()
    return graph


def compute_leading_eigenpairs(graph: sparse.csr_array, count: int) -> Spectrum:
    """Up to `count` eigenpairs of a graph.

    Each connected component is solved alone, since Lanczos misses repeated eigenvalues.
    """
    n_samples = graph.shape[0]
    degrees = graph.sum(axis=1)
    scale = sparse.diags_array(1 / np.sqrt(np.where(degrees > 0, degrees, 1)))
    normalized = (scale @ graph @ scale).tocsr()
    n_components, components = connected_components(graph, directed=False)
    sizes = np.bincount(components)
    n_requested = max(count - n_components + 1, 1)
    eigenpairs = []
    for component in np.argsort(-sizes, kind="stable")[:count]:
        members = np.flatnonzero(components == component)
        size, block = len(members), normalized[members][:, members]
        if size > max(300, 8 * n_requested) and block.nnz < size**2 / 4:
            start = np.random.default_rng(0).random(size)
            values, vectors = eigsh(block, n_requested, which="LA", v0=start, tol=1e-4)
        else:
            values, vectors = eigh(block.toarray(), driver="evd", check_finite=False)
        values[-1] = 1
        top = range(len(values) - 1, max(len(values) - n_requested, 0) - 1, -1)
        eigenpairs += [(min(values[i], 1), members, vectors[:, i]) for i in top]
    eigenpairs = sorted(eigenpairs, key=lambda pair: -pair[0])[:count]
    basis = np.zeros((n_samples, len(eigenpairs)))
    for column, (_, members, vector) in enumerate(eigenpairs):
        basis[members, column] = vector
    return Spectrum(np.clip([pair[0] for pair in eigenpairs], 1e-12, 1), basis)


def count_eigenvectors(n_clusters: int) -> int:
    """Enough eigenvectors that small cliques, which claim the first ones, cannot claim them all."""
    return 3 * n_clusters + 10


def compute_short_time(spectrum: Spectrum, n_clusters: int) -> float:
    """A diffusion time at which eigenvalue k + 1 has begun to decay. It favors even classes."""
    value = spectrum.values[min(n_clusters, len(spectrum.values) - 1)]
    return float(min(-0.6 / np.log(min(value, 1 - 1e-9)), 15))


def compute_diffusion_map(spectrum: Spectrum, n_clusters: int, time: float) -> FloatArray:
    """Where a random walk from each sample has spread after `time` steps, in unit rows."""
    values = spectrum.values[: count_eigenvectors(n_clusters)]
    return normalize_rows(spectrum.basis[:, : len(values)] * values**time)


def compute_spectral_labels(
    affinity: Table, n_clusters: int, random_state: RandomStateLike = None
) -> NDArray[np.intp]:
    """The textbook cut: k-means on the unit rows of exactly `n_clusters` eigenvectors.

    It returns ``min(n_clusters, n_samples)`` classes, numbered from 0.
    """
    n_samples = affinity.shape[0]
    if n_clusters == 1 or n_clusters >= n_samples:
        return np.minimum(np.arange(n_samples), n_clusters - 1)
    basis = compute_leading_eigenpairs(symmetrize_graph(affinity), n_clusters).basis
    return run_spherical_kmeans(basis, n_clusters, random_state, n_init=10)


def run_spherical_kmeans(
    points: FloatArray,
    n_clusters: int,
    random_state: RandomStateLike,
    *,
    n_init: int,
    weights: NumericArray | None = None,
) -> NDArray[np.intp]:
    """k-means on the directions of the rows."""
    from sklearn.cluster import KMeans  # Slow to import, and no default cut needs it.

    kmeans = KMeans(n_clusters, n_init=n_init, random_state=random_state)
    return np.asarray(kmeans.fit_predict(normalize_rows(points), sample_weight=weights), np.intp)
