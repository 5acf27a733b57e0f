"""The clusterers that the table benchmarks compare with."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from sklearn import cluster
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize

from sklearn_lowrank._core.kernels import compute_inner_products
from sklearn_lowrank.metrics import clustering_accuracy

from ._tables import LabeledTable

RIDGES = (1e-5, 1e-3, 0.03, 1.0)
MAX_QUADRATIC_ROWS = 2500
"""Peers that hold a matrix of all pairs are skipped on larger tables."""


def make_scikit_learn_peers(n_clusters: int) -> dict[str, BaseEstimator]:
    knn = {"n_clusters": n_clusters, "affinity": "nearest_neighbors"}
    return {
        "KMeans": cluster.KMeans(n_clusters, n_init=10),
        "Ward": cluster.AgglomerativeClustering(n_clusters),
        "Spectral, 5-NN": cluster.SpectralClustering(**knn, n_neighbors=5),
        "Spectral, 10-NN": cluster.SpectralClustering(**knn, n_neighbors=10),
    }


def make_count_free_peers() -> dict[str, BaseEstimator]:
    return {
        "HDBSCAN": cluster.HDBSCAN(algorithm="brute", copy=True),
        "AffinityPropagation": cluster.AffinityPropagation(),
    }


def cluster_by_tuned_ridge(table: LabeledTable) -> NDArray[np.intp]:
    """Ridge self-expression with a spectral cut. An oracle: the labels choose the ridge."""
    rows = normalize(table.X)
    values, vectors = eigh(compute_inner_products(rows, rows), driver="evd")
    values, labelings = np.maximum(values, 0), []
    for ridge in RIDGES:
        factor = normalize(vectors * np.sqrt(values / (values + ridge)))
        spectral = cluster.SpectralClustering(
            table.n_classes, affinity="precomputed", assign_labels="cluster_qr", random_state=0
        )
        labelings.append(spectral.fit_predict(np.square(np.square(factor @ factor.T))))
    return max(labelings, key=lambda labels: clustering_accuracy(table.y, labels))


def cluster_by_umap(table: LabeledTable) -> NDArray[np.intp]:
    """KMeans on UMAP's embedding in ten dimensions, packed tightly as its manual advises."""
    from umap import UMAP  # It compiles for many seconds on import.

    embedding = UMAP(n_components=10, min_dist=0, random_state=0, n_jobs=1).fit_transform(table.X)
    return cluster.KMeans(table.n_classes, n_init=10, random_state=0).fit_predict(embedding)
