"""Subspaces that intersect, as a mixture of flat Gaussians.

Near an intersection a row's neighbors belong to either subspace, so no neighbor graph separates
them. The likelihood does, because each cluster has almost no variance across its own subspace.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from .._core.neighbors import find_nearest_neighbors
from .._core.pca import compute_principal_axes
from .._utils.typing import FloatArray, IndexArray, Mask, NumericArray, Table
from .embedding import LinearEmbedding
from .rows import densify_rows, subsample_indices
from .scaling import MeasurementScaler, compute_robust_scales

MAX_DIMENSIONS = 16
MAX_CLUSTERS = 10
TRAINING_ROWS = 600
ROWS_PER_DIMENSION = 3
"""Each cluster needs this many rows for each dimension, for its covariance to be estimated."""
MIN_EXPLAINED_VARIANCE = 0.99
"""The share of the variance that `MAX_DIMENSIONS` principal components must hold."""
WHITENING_RIDGE = 0.01
"""Relative to the largest variance: it keeps components of mere noise small."""
N_STARTS = 4
N_TANGENTS = 60
N_ITERATIONS = 24
VARIANCE_FLOOR = 1e-4
"""The least variance of a cluster in any direction, relative to that of all rows."""
FLAT_LIKELIHOOD_GAIN = 0.3
"""In nats for each row: a mixture that gains this much is far likelier."""


class _Gaussians(NamedTuple):
    """Several mixtures. The leading axes are (n_mixtures, n_clusters)."""

    coefficients: FloatArray
    """Of the log density, as a linear function of `expand_quadratically`."""
    covariances: FloatArray
    shares: FloatArray

    @classmethod
    def estimate(
        cls, features: FloatArray, weights: FloatArray, floor: float, is_tied: Mask
    ) -> Self:
        """From the rows' weights, of shape (n_mixtures, n_clusters, n_rows).

        In a mixture that `is_tied`, all clusters share one covariance.
        """
        width, totals = round(features.shape[1] ** 0.5), weights.sum(axis=2) + 1e-9
        sums = weights.reshape(-1, len(features)) @ features
        moments = sums.reshape(*totals.shape, width, width) / totals[..., None, None]
        moments[..., -1, -1] = 1
        means, shares = moments[..., :-1, -1:], totals / totals.sum(axis=1, keepdims=True)
        covariances = moments[..., :-1, :-1] - means * means.mT + floor * np.eye(width - 1)
        pooled = (shares[..., None, None] * covariances).sum(axis=1, keepdims=True)
        covariances[is_tied] = pooled[is_tied]
        moments[..., :-1, :-1] = covariances + means * means.mT
        # With a constant last coordinate, the inverse moment matrix holds the Mahalanobis form.
        coefficients = -np.linalg.inv(moments) / 2
        coefficients[..., -1, -1] += np.log(shares) - np.linalg.slogdet(moments)[1] / 2
        return cls(coefficients.reshape(*totals.shape, -1), covariances, shares)

    def compute_log_densities(self, features: FloatArray) -> FloatArray:
        flat = self.coefficients.reshape(-1, features.shape[1]) @ features.T
        densities: FloatArray = flat.reshape(*self.shares.shape, -1)
        return densities

    def compute_log_spectra(self) -> FloatArray:
        """For each mixture, the weighted mean over its clusters of the log variances, ascending."""
        variances = np.maximum(np.linalg.eigvalsh(self.covariances), 1e-300)
        spectra: FloatArray = (self.shares[..., None] * np.log(variances)).sum(axis=1)
        return spectra


@dataclass(frozen=True, eq=False)
class MixtureEmbedding:
    """Whitened principal components, followed by the posterior probability of each cluster."""

    embedding: LinearEmbedding
    quadratic_forms: FloatArray

    def __call__(self, X: Table) -> FloatArray:
        points = self.embedding(X).astype(np.float64)
        lifted = np.column_stack([points, np.ones(len(points))])
        densities = [np.einsum("ij,ij->i", lifted @ form, lifted) for form in self.quadratic_forms]
        return np.hstack([points / np.sqrt(points.shape[1]), softmax(densities, axis=0).T])

    def label_points(self, points: FloatArray) -> IndexArray:
        """The most probable cluster of rows that this embedding has transformed."""
        labels: IndexArray = points[:, -len(self.quadratic_forms) :].argmax(axis=1)
        return labels


class MixtureFit(NamedTuple):
    """A mixture, and what it gains over Gaussians that are fitted to given clusters."""

    embedding: MixtureEmbedding
    likelihood_gain: float
    """In nats for each row."""
    flatness_gain: float
    """The largest factor by which the clusters' variance in some direction is lower."""


def learn_mixture(
    X: Table, labelings: Sequence[IndexArray], *, required: bool, effort: int = 1
) -> MixtureFit | None:
    """Run expectation-maximization from each labeling and from tangent flats.

    The gains are over the first labeling. Unless `required`, a table with many clusters or many
    dimensions gives None. `effort` multiplies the starts and the iterations.
    """
    labels = labelings[0]
    n_clusters, indices = int(labels.max()) + 1, subsample_indices(len(labels), TRAINING_ROWS)
    if not (required or 1 < n_clusters <= MAX_CLUSTERS):
        return None
    rows = densify_rows(X[indices])
    embedding = learn_whitened_components(rows, n_clusters, required=required)
    if embedding is None:
        return None
    points = embedding(rows).astype(np.float64)
    features = expand_quadratically(points)
    given = 1.0 * np.array([each[indices] == np.arange(n_clusters)[:, None] for each in labelings])
    weights = np.vstack([given, given, draw_local_starts(points, n_clusters, effort * N_STARTS)])
    is_tied = np.arange(len(weights)) < len(given)
    # Akaike's penalty for the covariances that a tied mixture does without.
    n_dimensions = points.shape[1]
    penalty = (n_clusters - 1) * n_dimensions * (n_dimensions + 1) / 2 / len(points)
    mixtures, likelihoods = maximize_likelihood(features, weights, is_tied, effort)
    likelihoods -= penalty * ~is_tied
    best = int(likelihoods.argmax())
    baselines, given_likelihoods = compute_given_likelihoods(features, given[0])
    gain = likelihoods[best] - np.max(given_likelihoods - [penalty, 0])
    flatness_gain = np.exp(
        baselines.compute_log_spectra()[0] - mixtures.compute_log_spectra()[best]
    ).max()
    width = points.shape[1] + 1
    forms = mixtures.coefficients[best].reshape(-1, width, width)
    return MixtureFit(MixtureEmbedding(embedding, forms), float(gain), float(flatness_gain))


def maximize_likelihood(
    features: FloatArray, weights: FloatArray, is_tied: Mask, effort: int
) -> tuple[_Gaussians, FloatArray]:
    """The mixtures from each start, and their mean log densities, or -inf if degenerate."""
    # A falling floor keeps a cluster from collapsing onto its first few rows.
    floors = np.geomspace(0.01, VARIANCE_FLOOR**1.5, effort * N_ITERATIONS)
    for floor in np.maximum(floors, VARIANCE_FLOOR):
        mixtures = _Gaussians.estimate(features, weights, floor, is_tied)
        densities = mixtures.compute_log_densities(features)
        peaks = densities.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(densities - peaks, -50, dtype=np.float32)).astype(np.float64)
        weights /= weights.sum(axis=1, keepdims=True)
    min_rows = np.where(is_tied, 2, (ROWS_PER_DIMENSION - 1) * mixtures.covariances.shape[-1])
    is_estimable = mixtures.shares.min(axis=1) * len(features) >= min_rows
    return mixtures, np.where(is_estimable, peaks.mean(axis=(1, 2)), -np.inf)


def compute_given_likelihoods(
    features: FloatArray, members: FloatArray
) -> tuple[_Gaussians, FloatArray]:
    """The Gaussians of given clusters, with their own covariances and with a tied one."""
    mixtures = _Gaussians.estimate(
        features, np.array([members, members]), VARIANCE_FLOOR, np.array([False, True])
    )
    return mixtures, (mixtures.compute_log_densities(features) * members).sum(axis=1).mean(axis=1)


def learn_whitened_components(
    rows: NumericArray, n_clusters: int, *, required: bool
) -> LinearEmbedding | None:
    """Unit-variance components of the continuous columns, if a few hold nearly all the variance."""
    probe = np.sort(rows[:100], axis=0)
    # One repeated value, such as a zero, puts its rows on a flat of their own.
    step = max(len(probe) // 10, 2)
    has_atom = (probe[step:] == probe[:-step]).any(axis=0)
    columns = np.flatnonzero(~has_atom | required)
    count = min(MAX_DIMENSIONS, len(rows) // (ROWS_PER_DIMENSION * n_clusters))
    if min(len(columns), count) < 2:
        return None
    scaler = MeasurementScaler.learn(rows, columns, 1e3, column_scale=compute_robust_scales)
    scaled = scaler(rows)
    mean = scaled.mean(axis=0)
    variances, axes = compute_principal_axes(scaled, mean, count)
    total = scaled.var(axis=0).sum()
    if len(variances) < 2 or not (required or variances.sum() >= MIN_EXPLAINED_VARIANCE * total):
        return None
    projection = axes / np.sqrt(variances + WHITENING_RIDGE * variances[0])
    return LinearEmbedding(scaler, projection, mean @ projection, None)


def expand_quadratically(points: FloatArray) -> FloatArray:
    lifted = np.column_stack([points, np.ones(len(points))])
    return (lifted[:, :, None] * lifted[:, None]).reshape(len(points), -1)


def draw_local_starts(points: FloatArray, n_clusters: int, n_starts: int) -> FloatArray:
    """Initial weights, from sets of tangent flats that are chosen greedily to cover the rows."""
    seeds, n_dimensions = points[:N_TANGENTS], points.shape[1]
    neighbors = find_nearest_neighbors(seeds, ROWS_PER_DIMENSION * (n_dimensions + 1), points)[0]
    means = points[neighbors].mean(axis=1, keepdims=True)
    offsets = points[neighbors] - means
    variances, axes = np.linalg.eigh(offsets.mT @ offsets)
    # Each neighborhood keeps its shape and grows to the size of the table.
    variances = np.maximum(variances / np.maximum(variances[:, -1:], 1e-300), 1e-3)[:, None]
    costs = (np.square((points - means) @ axes) / variances + np.log(variances)).sum(axis=2)
    starts, typical = [], np.median(costs)
    for first in range(n_starts):
        chosen = [first % len(seeds)]
        while len(chosen) < n_clusters:
            capped = np.minimum(costs[chosen].min(axis=0), typical)
            totals = np.minimum(costs, capped).sum(axis=1)
            chosen.append(int(totals.argmin()))
        starts.append(costs[chosen].argmin(axis=0) == np.arange(n_clusters)[:, None])
    return np.array(starts, dtype=np.float64)
