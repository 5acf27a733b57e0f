"""Correcting an estimated count by the likelihood of Gaussian mixtures.

A graph divides subspaces where they intersect, and clusters of few dimensions at random.
"""

import numpy as np

from .._utils.typing import IndexArray, Table
from .mixture import (
    FLAT_LIKELIHOOD_GAIN,
    MAX_CLUSTERS,
    N_STARTS,
    ROWS_PER_DIMENSION,
    TRAINING_ROWS,
    compute_given_likelihoods,
    draw_local_starts,
    expand_quadratically,
    learn_whitened_components,
    maximize_likelihood,
)
from .rows import densify_rows, subsample_indices

FLAT_VARIANCE = 0.01
"""A cluster with less variance in some direction, relative to that of all rows, is a flat."""


def estimate_mixture_count(X: Table, labels: IndexArray, *, is_noisy: bool) -> int | None:
    """The count of the best mixture by Schwarz's criterion, if that is likelier than `labels`.

    Gaussians misjudge curved clusters. So they must be flats that span the table, or else be fewer
    than the clusters of a cut that `is_noisy`.
    """
    indices = subsample_indices(len(labels), TRAINING_ROWS)
    rows, labels = densify_rows(X[indices]), np.unique(labels[indices], return_inverse=True)[1]
    if (embedding := learn_whitened_components(rows, 2, required=False)) is None:
        return None
    points = embedding(rows).astype(np.float64)
    (n_rows, n_dimensions), given_count = points.shape, int(labels.max()) + 1
    features = expand_quadratically(points)
    n_parameters = (n_dimensions + 1) * (n_dimensions + 2) / 2
    penalty = n_parameters * np.log(n_rows) / 2 / n_rows
    best_likelihood, best_count, spectrum = -np.inf, 0, np.zeros(n_dimensions)
    for count in range(2, min(MAX_CLUSTERS, n_rows // (ROWS_PER_DIMENSION * n_dimensions)) + 1):
        starts = draw_local_starts(points, count, 2 * N_STARTS)
        is_tied = np.zeros(len(starts), dtype=bool)
        mixtures, likelihoods = maximize_likelihood(features, starts, is_tied, effort=2)
        if (likelihood := likelihoods.max() - count * penalty) > best_likelihood:
            best_likelihood, best_count = likelihood, count
            spectrum = mixtures.compute_log_spectra()[likelihoods.argmax()]
        elif count > best_count + 1:
            break

    members = 1.0 * (labels == np.arange(given_count)[:, None])
    given_likelihood = compute_given_likelihoods(features, members)[1][0] - given_count * penalty
    gain = best_likelihood - given_likelihood
    are_flats = spectrum[-1] > 0 and spectrum[0] < np.log(FLAT_VARIANCE)
    # With few rows for each parameter, the penalty merges clusters that the graph can tell apart.
    are_fewer = is_noisy and best_count < given_count < n_rows / n_parameters / 2
    is_better = (are_flats and gain > 0) or (are_fewer and gain > FLAT_LIKELIHOOD_GAIN)
    return best_count if is_better else None
