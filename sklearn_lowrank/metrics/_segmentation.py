"""The metrics of the Berkeley segmentation benchmarks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.typing import Mask
from ._contingency import (
    Contingency,
    Labeling,
    Truth,
    average_over_truths,
    build_contingency_tables,
    check_labelings,
)


class SegmentationScores(NamedTuple):
    """The five metrics of one image, or of a set of images.

    Attributes
    ----------
    pri, voi, covering, gce, bde : float
        See :func:`segmentation_scores`.
    n_truth_pixels : int
        Pixels times truths: the weight of ``covering`` in :func:`pool_scores`.
    """

    pri: float
    voi: float
    covering: float
    gce: float
    bde: float
    n_truth_pixels: int


def probabilistic_rand_index(truth: Truth, labels: ArrayLike) -> float:
    """Fraction of pixel pairs on whose grouping the labelings agree, averaged over truths.

    Parameters
    ----------
    truth : array-like, or list of array-like
        One label map, or several annotations.
    labels : array-like
        The label map to score. In every metric, 0 is a label like any other.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> probabilistic_rand_index([[1, 1], [2, 2]], [[7, 7], [7, 3]])
    0.5
    """
    return average_over_truths(_compute_rand_index, build_contingency_tables(truth, labels))


def variation_of_information(truth: Truth, labels: ArrayLike) -> float:
    """Sum of the two conditional entropies, in bits, averaged over truths.

    Parameters
    ----------
    truth : array-like, or list of array-like
        One label map, or several annotations.
    labels : array-like
        The label map to score.

    Returns
    -------
    float
        From 0 up; lower is better.

    Examples
    --------
    >>> variation_of_information([[1, 1], [2, 2]], [[1, 1], [1, 1]])
    1.0
    """
    return average_over_truths(
        _compute_variation_of_information, build_contingency_tables(truth, labels)
    )


def segmentation_covering(truth: Truth, labels: ArrayLike) -> float:
    """Each truth region's best_jaccard Jaccard overlap, weighted by area, averaged over truths.

    Parameters
    ----------
    truth : array-like, or list of array-like
        One label map, or several annotations.
    labels : array-like
        The label map to score.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    See Also
    --------
    pool_scores : Covering of a set of images, as the BSDS500 benchmark reports it.

    Examples
    --------
    >>> segmentation_covering([[1, 1], [2, 2]], [[1, 1], [2, 3]])
    0.75
    """
    return average_over_truths(_compute_covering, build_contingency_tables(truth, labels))


def global_consistency_error(truth: Truth, labels: ArrayLike) -> float:
    """How far either labeling is from refining the other, averaged over truths.

    A single region scores a perfect 0, so do not tune on this alone.

    Parameters
    ----------
    truth : array-like, or list of array-like
        One label map, or several annotations.
    labels : array-like
        The label map to score.

    Returns
    -------
    float
        From 0 to 1; lower is better.

    Examples
    --------
    >>> global_consistency_error([[1, 1], [2, 2]], [[1, 2], [1, 2]])
    0.5
    """
    return average_over_truths(_compute_consistency_error, build_contingency_tables(truth, labels))


def boundary_displacement_error(truth: Truth, labels: ArrayLike) -> float:
    """Mean of the two directed mean distances between boundaries, averaged over truths.

    A boundary pixel has a 4-neighbor with another label. A map of one region is
    bounded by the image border.

    Parameters
    ----------
    truth : array-like of shape (height, width), or list of such
        One label map, or several annotations.
    labels : array-like of shape (height, width)
        The label map to score.

    Returns
    -------
    float
        In pixels; lower is better.

    Examples
    --------
    >>> boundary_displacement_error([[1, 2, 2, 2, 2]], [[1, 1, 1, 1, 2]])
    2.5
    """
    # Imported here because it takes longer to load than the other metrics take to run.
    from scipy.ndimage import distance_transform_edt

    truths, labels = check_labelings(truth, labels)
    if labels.ndim != 2:
        raise ValueError(f"labels must be 2-D to have boundaries; got shape {labels.shape}.")
    label_boundary = _find_boundary(labels)
    distances = distance_transform_edt(~label_boundary)
    errors = [
        distances[boundary].mean() + distance_transform_edt(~boundary)[label_boundary].mean()
        for boundary in map(_find_boundary, truths)
    ]
    return float(np.mean(errors) / 2)


def segmentation_scores(truth: Truth, labels: ArrayLike, *, bde: bool = True) -> SegmentationScores:
    """All five metrics of one image, counting the overlaps once.

    Parameters
    ----------
    truth : array-like of shape (height, width), or list of such
        One label map, or several annotations.
    labels : array-like of shape (height, width)
        The label map to score.
    bde : bool, default=True
        If False, the boundary displacement error, which takes most of the time, is NaN.

    Returns
    -------
    SegmentationScores
        The :func:`probabilistic_rand_index`, :func:`variation_of_information`,
        :func:`segmentation_covering`, :func:`global_consistency_error` and
        :func:`boundary_displacement_error`.

    Examples
    --------
    >>> scores = segmentation_scores([[1, 1], [2, 2]], [[1, 1], [2, 3]])
    >>> scores.voi, scores.covering
    (0.5, 0.75)
    """
    tables = build_contingency_tables(truth, labels)
    return SegmentationScores(
        pri=average_over_truths(_compute_rand_index, tables),
        voi=average_over_truths(_compute_variation_of_information, tables),
        covering=average_over_truths(_compute_covering, tables),
        gce=average_over_truths(_compute_consistency_error, tables),
        bde=boundary_displacement_error(truth, labels) if bde else float("nan"),
        n_truth_pixels=sum(table.n_samples for table in tables),
    )


def pool_scores(scores: Iterable[SegmentationScores]) -> SegmentationScores:
    """Score a set of images as the BSDS500 benchmark does.

    Covering is pooled over all pixels of all truths. The others are means over images.

    Parameters
    ----------
    scores : iterable of SegmentationScores
        One for each image, from :func:`segmentation_scores`.

    Returns
    -------
    SegmentationScores
        The scores of the set.

    Examples
    --------
    >>> truths = [[[1, 2]], [[1, 1, 1], [1, 1, 1]]]
    >>> maps = [[[1, 1]], [[1, 1, 1], [1, 1, 1]]]
    >>> pool_scores(map(segmentation_scores, truths, maps)).covering
    0.875
    """
    table = np.array(list(scores), dtype=float)
    if table.size == 0:
        raise ValueError("scores is empty.")
    pri, voi, covering, gce, bde, weights = table.T
    return SegmentationScores(
        pri=float(pri.mean()),
        voi=float(voi.mean()),
        covering=float(np.average(covering, weights=weights)),
        gce=float(gce.mean()),
        bde=float(bde.mean()),
        n_truth_pixels=int(weights.sum()),
    )


def _compute_rand_index(table: Contingency) -> float:
    _, _, overlaps, truth_sizes, label_sizes, n = table
    disagreeing = truth_sizes @ truth_sizes + label_sizes @ label_sizes - 2 * (overlaps @ overlaps)
    return float(1 - disagreeing / max(n * (n - 1), 1))


def _compute_variation_of_information(table: Contingency) -> float:
    rows, columns, overlaps, truth_sizes, label_sizes, n = table
    return float(overlaps @ np.log2(truth_sizes[rows] * label_sizes[columns] / overlaps**2) / n)


def _compute_covering(table: Contingency) -> float:
    best_jaccard = np.zeros(len(table.truth_sizes))
    np.maximum.at(best_jaccard, table.rows, table.compute_jaccard())
    return float(best_jaccard @ table.truth_sizes / table.n_samples)


def _compute_consistency_error(table: Contingency) -> float:
    rows, columns, overlaps, truth_sizes, label_sizes, n = table
    consistent = max(
        overlaps @ (overlaps / sizes) for sizes in (truth_sizes[rows], label_sizes[columns])
    )
    return float(1 - consistent / n)


def _find_boundary(labels: Labeling) -> Mask:
    boundary = np.zeros(labels.shape, bool)
    for values, mask in ((labels, boundary), (labels.T, boundary.T)):
        changes = values[1:] != values[:-1]
        mask[1:] |= changes
        mask[:-1] |= changes
    if not boundary.any():
        boundary[[0, -1]] = boundary[:, [0, -1]] = True
    return boundary
