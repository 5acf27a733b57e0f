"""Classes of an image from its band values: a Gaussian mixture under a Potts model."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from .._core.kmeans import find_nearest_centers, fit_kmeans
from .._core.points import normalize_rows
from .._core.solvers.dispatch import solve_self_expression
from .._core.solvers.parameters import SolverParameters
from .._core.spectral import compute_leading_eigenpairs, symmetrize_graph
from .._utils.chunks import iter_row_slices
from .._utils.typing import FloatArray, LabelMap, Mask
from .band_superpixels import compute_band_superpixels, compute_label_means, count_fine_superpixels
from .mixture import MIN_VARIANCE, Mixture
from .potts import IMPOSSIBLE, Scorer, relabel_pixels

type Values = NDArray[np.float32]  # (rows, columns, n_components), from a `BandSpace`.

_N_REFINEMENTS = 3
_BINS_PER_DEVIATION = 8
_DENSITY_POWER = 0.5
_GRAPH_SIZES = (400, 500, 600)
_NODE_SIZE_RATIO = 2.0  # The cut counts nodes, so they must stand for nearly equal areas.
_DISTANCE_DECAY = 6.0  # Of the affinity's logarithm, across the longer side of the image.
_SPATIAL_WEIGHT = 5.0
_MAX_FLAT_CORRELATION = 1.5
_SAMPLE_SIZE = 4000
_NOISY_FRACTION = 0.4
_COARSE_SIGMA = 3.0


def find_band_classes(
    values: Values, invalid_mask: Mask | None, n_classes: int, solver: SolverParameters, seed: int
) -> LabelMap:
    """Return classes from 1; fewer than ``n_classes`` only if the distinct values are."""
    is_valid = np.ones(values.shape[:2], bool) if invalid_mask is None else ~invalid_mask
    n_valid = int(np.count_nonzero(is_valid))
    superpixels = compute_band_superpixels(values, invalid_mask, count_fine_superpixels(n_valid))
    areas, means = compute_label_means(superpixels, values)
    classes = find_nearest_centers(means, _fit_centers(means, areas, n_classes, seed))
    # The right scale depends on the noise and on the size of the structures, so several compete.
    candidates = [_paint_classes(superpixels, classes)]
    candidates.append(_cluster_pixels(values, is_valid, n_classes, seed))
    mixtures = [Mixture.fit(values, candidate) for candidate in candidates]
    if mixtures[0].compute_residual_fraction() > _NOISY_FRACTION:
        coverage = ndimage.gaussian_filter(is_valid.astype(np.float32), _COARSE_SIGMA)[..., None]
        smoothed = ndimage.gaussian_filter(values, _COARSE_SIGMA, axes=(0, 1))
        smoothed /= np.maximum(coverage, 1e-6)
        candidates.append(_cluster_pixels(smoothed, is_valid, n_classes, seed))
        mixtures.append(Mixture.fit(values, candidates[-1]))
    costs = [mixture.compute_cost() for mixture in mixtures]
    labels, mixture = candidates[np.argmin(costs)], mixtures[np.argmin(costs)]

    is_spectral = values.shape[2] > 3 and n_valid >= max(_GRAPH_SIZES) > 2 * n_classes
    # Each separate piece of a mask needs a node of its own in a dense graph.
    is_spectral = is_spectral and ndimage.label(is_valid)[1] < min(_GRAPH_SIZES)
    if is_spectral and mixture.compute_correlation() > _MAX_FLAT_CORRELATION:
        graph_labels = _cut_spectral_graph(
            values, invalid_mask, superpixels, n_classes, solver, seed
        )
        if Mixture.fit(values, graph_labels).is_comparable_to(mixture):
            for _ in range(_N_REFINEMENTS):
                scorer = _make_quadratic_scorer(values, graph_labels)
                graph_labels = _relabel_keeping_classes(graph_labels, scorer)
            return graph_labels
    for _ in range(_N_REFINEMENTS):
        labels = _relabel_keeping_classes(labels, _make_linear_scorer(values, labels))
    return labels


def _relabel_keeping_classes(labels: LabelMap, compute_scores: Scorer) -> LabelMap:
    """Relabel the pixels. A class that would vanish keeps its former pixels."""
    is_present = np.bincount(labels.ravel()) > 0
    refined = relabel_pixels(labels, len(is_present) - 1, compute_scores)
    while (
        is_lost := is_present & (np.bincount(refined.ravel(), minlength=len(is_present)) == 0)
    ).any():
        np.copyto(refined, labels, where=is_lost[labels])
    return refined


def _make_linear_scorer(values: Values, labels: LabelMap) -> Scorer:
    """The log-likelihoods of Gaussian classes with one covariance."""
    mixture = Mixture.fit(values, labels)
    means = mixture.interior_means
    weights = np.linalg.solve(mixture.covariance, means.T)
    offsets = np.where(mixture.counts > 0, (means.T * weights).sum(axis=0) / 2, -IMPOSSIBLE)

    def compute_scores(rows: slice) -> Values:
        scores = values[rows].reshape(-1, len(weights)) @ weights.astype(np.float32)
        scores -= offsets.astype(np.float32)
        return scores.reshape(-1, values.shape[1], len(means))

    return compute_scores


def _make_quadratic_scorer(values: Values, labels: LabelMap) -> Scorer:
    """The log-likelihoods of Gaussian classes that each vary in their own way."""
    mixture, n_components = Mixture.fit(values, labels), values.shape[2]
    whiteners = []
    for label, mean in enumerate(mixture.means, 1):
        residuals = values[labels == label] - mean
        scatter = residuals.T @ residuals + n_components * mixture.covariance
        covariance = scatter / (len(residuals) + n_components) + MIN_VARIANCE * np.eye(n_components)
        whiteners.append(np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32))
    # Where the residuals are correlated, each pixel is weaker evidence.
    temperature = max(mixture.compute_correlation(), 1)

    def compute_scores(rows: slice) -> Values:
        flat = values[rows].reshape(-1, n_components)
        scores = np.full((len(flat), len(whiteners)), IMPOSSIBLE, dtype=np.float32)
        for k in np.flatnonzero(mixture.counts):
            whitened = (flat - mixture.means[k].astype(np.float32)) @ whiteners[k]
            squares = np.einsum("ij,ij->i", whitened, whitened)
            scores[:, k] = (np.log(whiteners[k].diagonal()).sum() - squares / 2) / temperature
        return scores.reshape(-1, values.shape[1], len(whiteners))

    return compute_scores


def _cluster_pixels(values: Values, is_valid: Mask, n_classes: int, seed: int) -> LabelMap:
    indices = np.flatnonzero(is_valid)
    if len(indices) > _SAMPLE_SIZE:
        indices = np.random.default_rng(0).choice(indices, _SAMPLE_SIZE)
    sample = values.reshape(-1, values.shape[2])[indices]
    centers = _fit_centers(sample, np.ones(len(sample)), n_classes, seed).astype(np.float32)
    labels = np.empty(is_valid.shape, dtype=np.int32)
    for rows in iter_row_slices(values.shape):
        labels[rows] = (find_nearest_centers(values[rows], centers) + 1) * is_valid[rows]
    return labels


def _paint_classes(superpixels: LabelMap, classes: NDArray[np.intp]) -> LabelMap:
    return np.append(0, classes + 1).astype(np.int32).take(superpixels)


def _fit_centers(points: FloatArray, areas: FloatArray, n_classes: int, seed: int) -> FloatArray:
    """k-means on a histogram with damped counts, so that a rare phase is not outvoted."""
    bin_width = np.sqrt(points.var(axis=0).sum()) / max(_BINS_PER_DEVIATION, n_classes) or 1
    cells = np.floor(points / bin_width).astype(np.int64)
    multipliers = np.random.default_rng(0).integers(2**40, size=points.shape[1])
    bins = np.unique(cells @ multipliers, return_inverse=True)[1]
    totals = np.bincount(bins, areas)
    centroids = np.column_stack([np.bincount(bins, areas * column) / totals for column in points.T])
    return fit_kmeans(centroids, totals**_DENSITY_POWER, n_classes, seed)


def _cut_spectral_graph(
    values: Values,
    invalid_mask: Mask | None,
    superpixels: LabelMap,
    n_classes: int,
    solver: SolverParameters,
    seed: int,
) -> LabelMap:
    """Cluster ``superpixels`` by their spectral coordinates in several coarser graphs.

    A field or a mineral grain varies smoothly in many bands, so it is no compact cluster. The cut
    of a single graph would depend on where its nodes' boundaries happen to fall.
    """
    flat = superpixels.ravel()
    blocks = []
    for n_nodes in _GRAPH_SIZES:
        nodes = compute_band_superpixels(values, invalid_mask, n_nodes, _NODE_SIZE_RATIO)
        points = _embed_nodes(values, nodes, n_classes, solver)
        overlaps = sparse.coo_array((np.ones(flat.size), (flat, nodes.ravel()))).tocsr()[1:, 1:]
        blocks.append(normalize_rows(overlaps @ points))
    points, areas = np.hstack(blocks), np.bincount(flat)[1:].astype(np.float64)
    sample = slice(None, None, len(points) // _SAMPLE_SIZE + 1)
    centers = fit_kmeans(points[sample], areas[sample], n_classes, seed)
    return _paint_classes(superpixels, find_nearest_centers(points, centers))


def _embed_nodes(
    values: Values, superpixels: LabelMap, n_classes: int, solver: SolverParameters
) -> FloatArray:
    """Unit rows of the eigenvectors of the low-rank affinity plus links between adjacent nodes."""
    from scipy.spatial.distance import cdist

    means = compute_label_means(superpixels, values)[1]
    # The components with the most signal count more; the others mostly drift within a class.
    spreads = means.std(axis=0)
    weighted = means * np.sqrt(spreads / (spreads.max() or 1))
    distances = cdist(weighted, weighted, "sqeuclidean")
    rank = len(means) // (2 * n_classes) + 1
    scales = np.sqrt(np.partition(distances, rank)[:, rank] + MIN_VARIANCE)
    kernel = np.exp(-np.minimum(distances / (scales * scales[:, None]), 30))
    affinity = np.maximum(solve_self_expression(kernel[None], solver).coef, 0)
    np.fill_diagonal(affinity, 0)
    positions = np.moveaxis(np.indices(superpixels.shape, np.float32), 0, 2)
    centroids = compute_label_means(superpixels, positions / max(superpixels.shape))[1]
    affinity *= np.exp(-_DISTANCE_DECAY * cdist(centroids, centroids, "sqeuclidean"))

    is_adjacent = np.zeros((len(means) + 1, len(means) + 1), dtype=bool)
    is_adjacent[superpixels[1:], superpixels[:-1]] = True
    is_adjacent[superpixels[:, 1:], superpixels[:, :-1]] = True
    is_adjacent = (is_adjacent | is_adjacent.T)[1:, 1:] & ~np.eye(len(means), dtype=bool)
    if is_adjacent.any():
        links = (
            is_adjacent / (1 + distances / (np.median(distances[is_adjacent]) + MIN_VARIANCE)) ** 3
        )
        affinity += _SPATIAL_WEIGHT * affinity.sum() / links.sum() * links
    return normalize_rows(compute_leading_eigenpairs(symmetrize_graph(affinity), n_classes).basis)
