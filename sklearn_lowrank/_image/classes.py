"""Cutting an image into classes, each of which may have several parts."""

import math

import numpy as np
from numpy.typing import NDArray

from .._core.cluster_count import choose_count_by_modularity
from .._core.contrast import quantize_image
from .._core.kmeans import find_nearest_centers, fit_kmeans
from .._core.masked_image import MaskedImage
from .._core.points import normalize_rows
from .._core.rank_cut import refine_labels_by_rank
from .._core.solvers.parameters import SolverParameters
from .._core.spectral import compute_leading_eigenpairs, symmetrize_graph
from .._utils.threads import limit_blas_threads
from .._utils.typing import FloatArray, LabelMap
from .band_classes import find_band_classes
from .band_space import BandSpace
from .denoising import apply_median_filter, remove_impulses
from .mixture import Mixture
from .record import SuperpixelRecord
from .runs import LabelRuns
from .solve import ImageSolution, clip_cluster_count

_MIN_GAIN = 0.005  # In nats per pixel. On a tie the network's boundaries are the better ones.
_PREVIEW_PIXELS = 150_000
_IMPULSE_PASSES = 3
_MIN_AGREEMENT = 0.98
_PHOTOGRAPH_STEP_RATIO = 5.5
_PHOTOGRAPH_RESIDUAL_FRACTION = 0.06


def compute_class_map(
    solution: ImageSolution,
    n_classes: int | None,
    solver: SolverParameters,
    seed: int,
    *,
    rank: bool,
) -> LabelMap:
    """Return classes from 1, in the raster order of their first pixels.

    With the default features, the cut of the solution's affinity competes with a model of the band
    values at pixel level. Other features are the caller's definition of a class, so the cut stands.
    """
    record = solution.hierarchy.record
    if record.n_superpixels == 0:
        return record.labels
    with limit_blas_threads():
        count = n_classes or choose_count_by_modularity(symmetrize_graph(solution.affinity))
        labels = _cut_affinity(solution, min(count, len(solution.affinity)), seed, rank=rank)
        if count > 1 and record.feature_request in (("auto",), ("bands",)):
            labels = _choose_class_map(record, labels, count, solver, seed)
    clip_cluster_count(count, 1, int(labels.max()))  # Warns if the image has fewer classes.
    return labels


def _cut_affinity(solution: ImageSolution, count: int, seed: int, *, rank: bool) -> LabelMap:
    """The papers' cuts. Superpixels count by area, so it does not matter how a class was split."""
    record, affinity = solution.hierarchy.record, solution.affinity.astype(np.float64)
    assert record.nearest_landmark is not None
    areas = np.bincount(record.nearest_landmark, record.areas, len(affinity))
    points: FloatArray
    if rank:
        points = affinity * np.sqrt(areas)
    else:
        graph = symmetrize_graph(affinity * areas * areas[:, None])
        points = compute_leading_eigenpairs(graph, count).basis
    points = normalize_rows(points)
    classes = find_nearest_centers(points, fit_kmeans(points, areas, count, seed))
    if rank:
        classes = refine_labels_by_rank(solution.coef, np.unique(classes, return_inverse=True)[1])
    return record.paint(classes[record.nearest_landmark])


def _choose_class_map(
    record: SuperpixelRecord, cut: LabelMap, count: int, solver: SolverParameters, seed: int
) -> LabelMap:
    image = record.masked_image
    may_be_photograph = image.band_count == 3 and record.network != "microscopy"
    step = math.isqrt(cut.size // _PREVIEW_PIXELS)
    if may_be_photograph and step > 1 and cut[::step, ::step].any():
        # A subsample identifies a large photograph in a fraction of the time.
        invalid_mask = cut[::step, ::step] == 0
        preview = MaskedImage.from_bands(image.values[::step, ::step], invalid_mask)
        if _is_photograph(*_find_classes(preview, count, solver, seed)):
            return cut
    filtered, values, labels = _find_classes(image, count, solver, seed)
    labels = _renumber_classes(labels)
    if labels.max() != cut.max():
        return labels if labels.max() > cut.max() else cut
    if filtered is not image and _compute_agreement(labels, cut) > _MIN_AGREEMENT:
        return cut  # They differ only along the boundaries, which the filter has displaced.
    mixture, cut_mixture = Mixture.fit(values, labels), Mixture.fit(values, cut)
    if values.shape[2] > 3:
        # The cost favors the cut's smooth boundaries, but the network sees six components at most.
        is_better = cut_mixture.is_comparable_to(mixture) and not mixture.is_comparable_to(
            cut_mixture
        )
        return cut if is_better else labels
    cost, cut_cost = (m.compute_cost() - m.compute_texture_gain() for m in (mixture, cut_mixture))
    if cut_cost < cost + _MIN_GAIN or (
        may_be_photograph and _is_photograph(filtered, values, labels)
    ):
        return cut
    return labels


def _find_classes(
    image: MaskedImage, count: int, solver: SolverParameters, seed: int
) -> tuple[MaskedImage, NDArray[np.float32], LabelMap]:
    """Return the image without impulses, its values in band space, and their classes."""
    filtered = _remove_all_impulses(image)
    values = BandSpace.fit([filtered]).project(filtered)
    return filtered, values, find_band_classes(values, image.invalid_mask, count, solver, seed)


def _compute_agreement(first: LabelMap, second: LabelMap) -> float:
    """The fraction of valid pixels in the commonest class of ``second`` for their ``first``."""
    side = int(max(first.max(), second.max())) + 1
    table = np.bincount((first * side + second).ravel(), minlength=side**2).reshape(side, side)[1:]
    return float(table.max(axis=1).sum() / table.sum())


def _remove_all_impulses(image: MaskedImage) -> MaskedImage:
    """Filter salt-and-pepper noise, if there is any. One pass would leave its clusters."""
    if image.band_count > 3:
        return image
    levels = quantize_image(image)
    filtered = remove_impulses(levels)
    if filtered is levels:
        return image
    for _ in range(_IMPULSE_PASSES):
        filtered = np.where(
            (filtered == 0) | (filtered == 255), apply_median_filter(filtered), filtered
        )
    return MaskedImage(filtered, image.invalid_mask)


def _is_photograph(image: MaskedImage, values: NDArray[np.float32], labels: LabelMap) -> bool:
    """Whether this is a color image whose classes of color hold shading, texture and edges."""
    from scipy.ndimage import maximum_filter, minimum_filter, uniform_filter

    if (image.values[::8, ::8, :1] == image.values[::8, ::8]).all():
        return False
    if Mixture.fit(values, labels).compute_residual_fraction() < _PHOTOGRAPH_RESIDUAL_FRACTION:
        return False
    steps = (values[1:, 1:] - values[:-1, 1:]) ** 2 + (values[1:, 1:] - values[1:, :-1]) ** 2
    is_interior = (maximum_filter(labels, 5) == minimum_filter(labels, 5)) & (labels > 0)
    energies = uniform_filter(steps.sum(axis=2), 3)[is_interior[1:, 1:]]
    energies = energies[energies > 1e-3]
    if len(energies) == 0:
        return False
    # Noise has one level throughout, which gives a ratio of about 2.
    low, high = np.quantile(energies, [0.25, 0.9])
    return bool(high > _PHOTOGRAPH_STEP_RATIO * low)


def _renumber_classes(labels: LabelMap) -> LabelMap:
    runs = LabelRuns.encode(labels)
    classes, first_runs = np.unique(runs.labels[runs.labels > 0], return_index=True)
    numbers = np.zeros(classes[-1] + 1, dtype=np.int32)
    numbers[classes] = first_runs.argsort().argsort() + 1
    return runs.paint(numbers)
