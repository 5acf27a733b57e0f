"""Label propagation on a sparse graph, for image markers and for partial labels of tables."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, IndexArray

if TYPE_CHECKING:
    from scipy import sparse

# Keeps the system nonsingular where a connected component has no labeled node.
_MINIMUM_ABSORPTION = 1e-12
_TOLERANCE = 1e-10


def propagate_labels(
    graph: sparse.csr_array | NDArray[np.float64], labels: IndexArray, *, absorption: float = 0.0
) -> NDArray[np.float64]:
    """Return the probability that a random walk from each node first reaches each class.

    Parameters
    ----------
    graph : sparse array or ndarray of shape (n_nodes, n_nodes)
        Symmetric, non-negative edge weights. A dense array is faster up to a few hundred nodes.
    labels : ndarray of shape (n_nodes,)
        A class index from 0, or -1 for an unlabeled node. At least one node is labeled.
    absorption : float, default=0.0
        The probability that the walk terminates at each step, below 1. With 0 the result is the
        harmonic function, by a sparse factorization, which suits planar graphs. A positive value
        bounds the condition number, so conjugate gradients are used, which suit nearest-neighbor
        graphs of any size.

    Returns
    -------
    ndarray of shape (n_nodes, labels.max() + 1)
        One-hot rows for labeled nodes, and zero rows for nodes that reach no labeled node.
    """
    labeled, unlabeled = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0)
    probabilities = np.zeros((len(labels), labels.max() + 1))
    probabilities[labeled, labels[labeled]] = 1
    if len(unlabeled) == 0:
        return probabilities

    rows = graph[unlabeled].astype(np.float64, copy=False)
    degrees = rows.sum(axis=1)
    scales = np.sqrt((1 - max(absorption, _MINIMUM_ABSORPTION)) / np.where(degrees, degrees, 1))
    sources = scales[:, None] * (rows @ probabilities)
    if isinstance(rows, np.ndarray):
        laplacian = np.eye(len(unlabeled)) - scales[:, None] * rows[:, unlabeled] * scales
        solution = np.linalg.solve(laplacian, sources)
    else:
        solution = _solve_sparse(rows[:, unlabeled], scales, sources, iterative=absorption > 0)
    probabilities[unlabeled] = np.maximum(scales[:, None] * solution, 0)
    return probabilities


def _solve_sparse(
    block: sparse.csr_array, scales: FloatArray, sources: FloatArray, *, iterative: bool
) -> FloatArray:
    from scipy import sparse
    from scipy.sparse.linalg import cg, splu

    scaler = sparse.diags_array(scales)
    laplacian = sparse.eye_array(len(scales)) - scaler @ block @ scaler
    if iterative:
        return np.column_stack([cg(laplacian, b, rtol=_TOLERANCE)[0] for b in sources.T])
    options = {"SymmetricMode": True}
    factors = splu(laplacian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
    return np.asarray(factors.solve(sources))
