"""The coordinates that `transform` interpolates."""

import numpy as np
from scipy.linalg import svd

from .._utils.typing import FloatArray
from .model import TableModel


def compute_node_embedding(model: TableModel) -> FloatArray:
    """Project the nodes' diffusion map on the orthonormal axes nearest to the cluster means.

    Eigenvectors are defined only up to a rotation. With these axes, column j belongs to cluster j.
    """
    coordinates = np.asarray(model.spectral_coordinates, dtype=np.float64)
    members = np.eye(model.n_clusters)[model.node_labels]
    means = coordinates.T @ members / np.maximum(members.sum(axis=0), 1)
    left, _, right = svd(means, full_matrices=False, lapack_driver="gesvd")
    embedding: FloatArray = coordinates @ (left @ right)
    return embedding
