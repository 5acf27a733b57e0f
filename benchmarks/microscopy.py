"""Nuclei, membranes and a large field of blobs, beside Otsu's threshold and a watershed."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage, sparse
from skimage import color, draw, feature, filters, io, measure, metrics, segmentation

from sklearn_lowrank import segment
from sklearn_lowrank._utils.typing import IndexArray, NumericArray

from ._images import LazyRows, Options, Row, Segmenter, run_benchmark

type Sample = tuple[NumericArray, IndexArray]


def load_samples(directory: Path) -> list[Sample]:
    paths = sorted(directory.glob("*.labels.png"))
    if not paths:
        raise FileNotFoundError(f"{directory} holds no *.labels.png files.")
    return [(io.imread(str(path).replace(".labels", "")), io.imread(path)) for path in paths]


def make_blob_field(side: int = 2048, blob_count: int = 1000) -> Sample:
    """A noisy 16-bit image of separate blobs, 12 pixels wide."""
    rng, truth, cell_count = np.random.default_rng(0), np.zeros((side, side), int), side // 32
    for label, cell in enumerate(rng.choice(cell_count**2, blob_count, replace=False), 1):
        center = 32 * np.array(divmod(cell, cell_count)) + rng.uniform(8, 24, 2)
        truth[draw.disk(center, 6)] = label
    field = filters.gaussian(np.append(0, rng.uniform(800, 3000, blob_count))[truth])
    return rng.normal(field + 1000, 100).astype(np.uint16), truth


def count_matches(truth: IndexArray, labels: IndexArray) -> tuple[int, int, int]:
    """The numbers of objects found at an IoU above 0.5, of true objects and of detections.

    Label 0 of ``truth`` is the background. Every region of ``labels`` but one is a detection.
    """
    overlaps = sparse.coo_array((np.ones(truth.size), (truth.ravel(), labels.ravel())))
    overlaps.sum_duplicates()
    true_areas, areas = overlaps.sum(axis=1), overlaps.sum(axis=0)
    unions = true_areas[overlaps.row] + areas[overlaps.col] - overlaps.data
    match_count = np.count_nonzero((overlaps.data > unions / 2) & (overlaps.row > 0))
    return match_count, np.count_nonzero(true_areas[1:]), np.count_nonzero(areas) - 1


def score_objects(truths: Sequence[IndexArray], label_maps: Sequence[IndexArray]) -> Row:
    matches, objects, detections = np.array(
        list(map(count_matches, truths, label_maps, strict=True))
    ).T
    return {
        "F1, mean over images": np.mean(2 * matches / (objects + detections)),
        "recall": matches.sum() / objects.sum(),
        "precision": matches.sum() / max(detections.sum(), 1),
    }


def score_cells(truths: Sequence[IndexArray], label_maps: Sequence[IndexArray]) -> Row:
    errors = [
        metrics.adapted_rand_error(measure.label(truth, connectivity=1), labels)[0]
        for truth, labels in zip(truths, label_maps, strict=True)
    ]
    return {"adapted Rand error": np.mean(errors)}


def segment_otsu_watershed(image: NumericArray, *, has_background: bool) -> IndexArray:
    """Objects are the smaller of Otsu's classes; packed cells are the brighter one."""
    gray = filters.gaussian(color.rgb2gray(image) if image.ndim == 3 else image)
    inside = gray > filters.threshold_otsu(gray)
    if has_background and inside.mean() > 0.5:
        inside = ~inside
    distances = ndimage.distance_transform_edt(inside)
    peaks = feature.peak_local_max(filters.gaussian(distances, 2), 5, 0.5, exclude_border=False)
    markers = np.zeros(gray.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-distances, markers, mask=inside if has_background else None)


def build_rows(name: str, options: Options) -> LazyRows:
    def compute_row(segmenter: Segmenter) -> Row:
        if name == "blobs":
            samples = [make_blob_field()]
        else:
            directory = Path(os.environ["SKLEARN_LOWRANK_DATA"], name)
            samples = load_samples(directory / options.split if name == "nuclei" else directory)
        images, truths = zip(*samples[:: options.step], strict=True)
        segmenter(images[0])  # Excludes compilation and loading from the time.
        start = time.perf_counter()
        label_maps = [segmenter(image) for image in images]
        milliseconds = 1000 * (time.perf_counter() - start) / len(images)
        score = score_cells if name == "membranes" else score_objects
        return {**score(truths, label_maps), "ms": milliseconds}

    segmenters: dict[str, Segmenter] = {
        "`segment`": segment,
        '`gradient="photo"`': partial(segment, gradient="photo"),
        "Otsu and watershed": partial(segment_otsu_watershed, has_background=name != "membranes"),
    }
    return {row: partial(compute_row, segmenter) for row, segmenter in segmenters.items()}


TABLES: dict[str, Callable[[Options], LazyRows]] = {
    name: partial(build_rows, name) for name in ("nuclei", "membranes", "blobs")
}

if __name__ == "__main__":
    run_benchmark(__doc__, TABLES)
