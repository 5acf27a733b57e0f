"""Markers, superpixel counts and classes, against the tools that they replace.

Reads BSDS500 and the directories scribbles, mri, sandstone and spectral in $SKLEARN_LOWRANK_DATA.
"""

import os
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import filters, segmentation
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.cluster import contingency_matrix

from sklearn_lowrank import FLRSC, AcrossImages, AMRSuperpixels, compute_superpixels, segment
from sklearn_lowrank._utils.typing import FloatArray, IndexArray, NumericArray
from sklearn_lowrank.metrics import clustering_accuracy

from ._images import LazyRows, Options, Row, run_benchmark

type MarkerMethod = Callable[[NumericArray, IndexArray], IndexArray]
type ClassMethod = Callable[[FloatArray, int], IndexArray]


def get_directory(name: str) -> Path:
    directory = Path(os.environ.get("SKLEARN_LOWRANK_DATA", ".")) / name
    if not directory.is_dir():
        raise SystemExit(f"{directory} is missing. Set SKLEARN_LOWRANK_DATA.")
    return directory


@cache
def read_images(name: str, suffix: str = "") -> list[IndexArray]:
    """The files STEM{suffix}.png, for each STEM.labels.png in a directory."""
    paths = sorted(get_directory(name).glob("*.labels.png"))
    return [np.array(Image.open(p.with_name(p.name.replace(".labels", suffix)))) for p in paths]


def time_calls[Result](calls: Sequence[Callable[[], Result]]) -> tuple[list[Result], float]:
    """The results, and the mean milliseconds of a call after one to compile and load."""
    calls[0]()
    start = time.perf_counter()
    results = [call() for call in calls]
    return results, 1000 * (time.perf_counter() - start) / len(calls)


def run_grabcut(image: NumericArray, markers: IndexArray) -> IndexArray:
    import cv2

    cv2.setNumThreads(1)
    mask = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)[markers]
    models = np.zeros((2, 1, 65))
    cv2.grabCut(image, mask, (0, 0, 1, 1), models[0], models[1], 5, cv2.GC_INIT_WITH_MASK)
    return 2 - mask % 2


def run_watershed(image: NumericArray, markers: IndexArray) -> IndexArray:
    gradient = filters.sobel(filters.gaussian(image, 2, channel_axis=-1), axis=(0, 1))
    return np.asarray(segmentation.watershed(np.linalg.norm(gradient, axis=2), markers))


def list_marker_rows(options: Options) -> LazyRows:
    images, markers, truths = (
        read_images("scribbles", suffix)[:: options.step] for suffix in ("", ".markers", ".labels")
    )

    def score_method(method: MarkerMethod) -> Row:
        calls = [partial(method, *pair) for pair in zip(images, markers, strict=True)]
        label_maps, milliseconds = time_calls(calls)
        overlaps = [
            np.sum((labels == 1) & (truth == 1))
            / np.sum((labels == 1) & (truth > 0) | (truth == 1))
            for labels, truth in zip(label_maps, truths, strict=True)
        ]
        return {"mean IoU": np.mean(overlaps), "worst IoU": min(overlaps), "ms": milliseconds}

    methods: dict[str, MarkerMethod] = {
        "`segment(markers=)`": lambda x, m: segment(x, markers=m, gradient=options.gradient),
        "OpenCV's `grabCut`, 5 iterations": run_grabcut,
        "`watershed`": run_watershed,
    }
    return {name: partial(score_method, method) for name, method in methods.items()}


def list_stroke_rows(options: Options) -> LazyRows:
    def time_strokes(*, adjacent: bool) -> Row:
        images = options.images[:10]
        markers = [np.zeros(image.shape[:2], np.uint8) for image in images]
        for marker_map in markers:
            marker_map[150:153, 120:220], marker_map[5:8, 20:120] = 1, 2
            marker_map[154:157, 120:220] = 2 * adjacent
        pairs = zip(images, markers, strict=True)
        first = time_calls([partial(segment, image, markers=m) for image, m in pairs])[1]
        solutions = [FLRSC().solve(record) for record in AMRSuperpixels().transform(images)]
        calls = [partial(s.propagate_markers, m) for s, m in zip(solutions, markers, strict=True)]
        time_calls(calls)
        further = time_calls(calls * 10)[1]
        return {"first call, ms": first, "further stroke, ms": further, "ratio": first / further}

    return {
        "strokes apart": partial(time_strokes, adjacent=False),
        "two labels in one superpixel": partial(time_strokes, adjacent=True),
    }


def list_superpixel_rows(options: Options) -> LazyRows:
    def score_method(method: Callable[[NumericArray, int], IndexArray], count: int) -> Row:
        label_maps, milliseconds = time_calls([partial(method, x, count) for x in options.images])
        accuracies = [
            [
                contingency_matrix(labels.ravel(), t.ravel()).max(axis=1).sum() / t.size
                for t in truths
            ]
            for labels, truths in zip(label_maps, options.truths, strict=True)
        ]
        areas = [np.bincount(labels.ravel())[1:] for labels in label_maps]
        return {
            "ASA": np.mean([np.mean(row) for row in accuracies]),
            "count": np.mean([len(row) for row in areas]),
            "area variation": np.mean([row.std() / row.mean() for row in areas]),
            "ms": milliseconds,
        }

    methods: dict[str, Callable[[NumericArray, int], IndexArray]] = {
        "`compute_superpixels`": partial(compute_superpixels, gradient=options.gradient),
        "`slic`": segmentation.slic,
    }
    return {
        f"{name}, {count}": partial(score_method, method, count)
        for count in (100, 600)
        for name, method in methods.items()
    }


def run_multiotsu(image: FloatArray, count: int, sigma: float = 0) -> IndexArray:
    is_valid = ~np.isnan(image)
    coverage = np.maximum(ndimage.gaussian_filter(1.0 * is_valid, sigma), 1e-9)
    smoothed = ndimage.gaussian_filter(np.nan_to_num(image), sigma) / coverage
    return np.digitize(smoothed, filters.threshold_multiotsu(smoothed[is_valid], count))


def run_kmeans(image: FloatArray, count: int) -> IndexArray:
    pixels = image.reshape(image.shape[0] * image.shape[1], -1)
    is_valid, labels = ~np.isnan(pixels[:, 0]), np.zeros(len(pixels), int)
    labels[is_valid] = KMeans(count, random_state=0).fit_predict(pixels[is_valid])
    return labels.reshape(image.shape[:2])


def read_mri(noise: float) -> list[tuple[FloatArray, IndexArray]]:
    """``noise`` is relative to the white matter's level. Pixels outside the brain are NaN."""
    rng, pairs = np.random.default_rng(0), []
    for image, truth in zip(read_images("mri"), read_images("mri", ".labels"), strict=True):
        noisy = rng.normal(image, noise * image[truth == 3].mean())
        pairs.append((np.where(truth > 0, noisy, np.nan), truth))
    return pairs


def read_sandstone() -> list[tuple[FloatArray, IndexArray]]:
    images, truths = read_images("sandstone"), read_images("sandstone", ".labels")
    return [(1.0 * image, truth) for image, truth in zip(images, truths, strict=True)]


def read_spectral(name: str) -> list[tuple[FloatArray, IndexArray]]:
    with np.load(get_directory("spectral") / f"{name}.npz") as arrays:
        return [(arrays["image"].astype(np.float64), arrays["labels"])]


def list_class_rows(options: Options) -> LazyRows:
    def score_methods(read_pairs: Callable[[], list[tuple[FloatArray, IndexArray]]]) -> Row:
        pairs, row = read_pairs()[:: options.step], {}
        methods: dict[str, ClassMethod] = {
            "`segment(n_classes=)`": lambda x, k: segment(x, n_classes=k, channel_axis=-1),
            "`KMeans`": run_kmeans,
        }
        if pairs[0][0].ndim == 2:
            methods |= {"multi-Otsu": run_multiotsu, "smoothed": partial(run_multiotsu, sigma=1)}
        for name, method in methods.items():
            row[name] = np.mean([
                clustering_accuracy(t[t > 0], method(image, len(np.unique(t[t > 0])))[t > 0])
                for image, t in pairs
            ])  # fmt: skip
        return row

    return {
        "MRI": partial(score_methods, partial(read_mri, 0)),
        "MRI, 9% noise": partial(score_methods, partial(read_mri, 0.09)),
        "sandstone": partial(score_methods, read_sandstone),
        "Salinas-A": partial(score_methods, partial(read_spectral, "SalinasA")),
        "Indian Pines": partial(score_methods, partial(read_spectral, "IndianPines")),
    }


def list_collection_rows(options: Options) -> LazyRows:
    images, truths = read_images("sandstone"), read_images("sandstone", ".labels")

    def score_classifier() -> Row:
        strokes = np.zeros_like(truths[0])
        strokes[16::33] = truths[0][16::33]
        model = AcrossImages(RandomForestClassifier(random_state=0)).fit(images[:1], [strokes])
        return {"accuracy": model.score(images[1:], truths[1:])}

    def score_clusterer(clusterer: BaseEstimator) -> Row:
        return {"accuracy": AcrossImages(clusterer).fit(images).score(images, truths)}

    def score_multiotsu() -> Row:
        labels = run_multiotsu(np.hstack(images).astype(np.float64), 4)
        return {"accuracy": clustering_accuracy(np.hstack(truths), labels)}

    return {
        "`AcrossImages(RandomForestClassifier())`": score_classifier,
        "`AcrossImages(FLRSC(4))`": partial(score_clusterer, FLRSC(4)),
        "`AcrossImages(KMeans(4))`": partial(score_clusterer, KMeans(4, random_state=0)),
        "multi-Otsu": score_multiotsu,
    }


if __name__ == "__main__":
    run_benchmark(
        __doc__,
        {
            "markers": list_marker_rows,
            "strokes": list_stroke_rows,
            "superpixels": list_superpixel_rows,
            "classes": list_class_rows,
            "collection": list_collection_rows,
        },
    )
