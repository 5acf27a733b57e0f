"""Segmentation quality on BSDS500 and on synthetic scenes, beside scikit-image's segmenters."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from PIL import Image
from skimage import color, util
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import (
    FLRSC,
    WTSPSC,
    AMRSuperpixels,
    Hierarchy,
    MultiKernelGram,
    SuperpixelFeatures,
    SuperpixelRecord,
    segment,
)
from sklearn_lowrank._core.region_merging import build_merge_tree
from sklearn_lowrank._image.markers import MarkerPropagator
from sklearn_lowrank._image.solve import get_merge_cost
from sklearn_lowrank._utils.typing import IndexArray, NumericArray
from sklearn_lowrank.metrics import (
    SegmentationScores,
    clustering_accuracy,
    pool_scores,
    segmentation_scores,
)

from ._images import (
    NOISE_LEVELS,
    LazyRows,
    Options,
    Row,
    Segmenter,
    make_noisy_scenes,
    run_benchmark,
    score_label_maps,
    segment_felzenszwalb,
    segment_normalized_cut,
)

type HierarchyBuilder = Callable[[SuperpixelRecord], Hierarchy]

THRESHOLDS = np.geomspace(0.012, 0.5, 48)
SEGMENTERS: dict[str, Segmenter] = {
    "`segment`": segment,
    '`method="wtspsc"`': partial(segment, method="wtspsc"),
    '`gradient="dinov2"`': partial(segment, gradient="dinov2"),
    '`gradient="sobel"`': partial(segment, gradient="sobel"),
    "`felzenszwalb`": segment_felzenszwalb,
    "`slic` and `cut_normalized`": segment_normalized_cut,
}


def build_quality_rows(options: Options) -> LazyRows:
    def compute_row(segmenter: Segmenter) -> Row:
        segmenter(options.images[0])  # Excludes compilation and loading from the time.
        start = time.perf_counter()
        label_maps = [segmenter(image) for image in options.images]
        milliseconds = 1000 * (time.perf_counter() - start) / len(label_maps)
        return score_label_maps(options.truths, label_maps, bde=True) | {"ms": milliseconds}

    return {name: partial(compute_row, segmenter) for name, segmenter in SEGMENTERS.items()}


def build_degraded_rows(options: Options) -> LazyRows:
    segment_image = partial(segment, gradient=options.gradient)

    def segment_noisy(mode: str, **parameters: float) -> Segmenter:
        rng = np.random.default_rng(0)
        return lambda image: segment_image(util.random_noise(image, mode, rng=rng, **parameters))

    def segment_enlarged(image: NumericArray) -> IndexArray:
        enlarged = Image.fromarray(image).resize((4 * image.shape[1], 4 * image.shape[0]))
        return segment_image(enlarged)[2::4, 2::4]

    def compute_row(segmenter: Segmenter) -> Row:
        return score_label_maps(options.truths, map(segmenter, options.images))

    segmenters: dict[str, Segmenter] = {
        "clean": segment_image,
        "gray": lambda image: segment_image(color.rgb2gray(image)),
        "Gaussian noise, σ 0.1": segment_noisy("gaussian", var=0.01),
        "salt-and-pepper noise, 10%": segment_noisy("s&p", amount=0.1),
        "a fifth of the contrast": lambda image: segment_image(100 + image // 5),
        "enlarged 4x": segment_enlarged,
    }
    return {name: partial(compute_row, segmenter) for name, segmenter in segmenters.items()}


def build_scene_rows(options: Options) -> LazyRows:
    pipeline = make_pipeline(
        AMRSuperpixels(gradient=options.gradient),
        SuperpixelFeatures(),
        FLRSC(4, assign_labels="rank"),
    )

    def compute_row(noise_level: str) -> Row:
        images, truths = make_noisy_scenes(noise_level, range(3), options.seeds)
        label_maps = pipeline.fit_predict(images)
        accuracies = list(map(clustering_accuracy, truths, label_maps, strict=True))
        return {"mean, %": 100 * np.mean(accuracies), "minimum, %": 100 * min(accuracies)}

    return {noise_level: partial(compute_row, noise_level) for noise_level in NOISE_LEVELS}


def combine_scores(scores: SegmentationScores) -> float:
    """The criterion for choosing a threshold: the sum of each metric over its usual range."""
    return scores.pri / 0.02 - scores.voi / 0.14 + scores.covering / 0.035


def score_best_threshold(
    options: Options,
    records: Sequence[SuperpixelRecord],
    build_hierarchy: HierarchyBuilder,
    *,
    per_image: bool = False,
) -> Row:
    """Score the best threshold for the data set (ODS), or the best for each image (OIS)."""
    hierarchies = map(build_hierarchy, MultiKernelGram().fit_transform(records))
    sweeps = [
        [segmentation_scores(truth, hierarchy.cut(threshold=t), bde=False) for t in THRESHOLDS]
        for truth, hierarchy in zip(options.truths, hierarchies, strict=True)
    ]
    if per_image:
        best, columns = pool_scores(max(sweep, key=combine_scores) for sweep in sweeps), {}
    else:
        pooled = [pool_scores(scores) for scores in zip(*sweeps, strict=True)]
        index = np.argmax([combine_scores(scores) for scores in pooled])
        best, columns = pooled[index], {"threshold": THRESHOLDS[index]}
    return {"PRI": best.pri, "VoI": best.voi, "covering": best.covering} | columns


def merge_without_solver(record: SuperpixelRecord, **cost_parameters: float) -> Hierarchy:
    """Merge on the rows of the mean kernel, in place of the solver's affinity."""
    assert record.kernels is not None
    kernel = record.kernels.mean(axis=2)
    cost = get_merge_cost(record)._replace(**cost_parameters)
    tree = build_merge_tree(record.graph, kernel[record.nearest_landmark], cost)
    return Hierarchy(record, tree, MarkerPropagator(record, kernel, tree))


HIERARCHY_BUILDERS: dict[str, HierarchyBuilder] = {
    "boundaries alone": partial(merge_without_solver, dissimilarity_power=0),
    "kernel without a solver": merge_without_solver,
    "FLRSC": lambda record: FLRSC().solve(record).hierarchy,
    "WTSPSC": lambda record: WTSPSC().solve(record).hierarchy,
}


def build_ablation_rows(options: Options) -> LazyRows:
    """Each row with a threshold has its own best one."""

    @cache
    def get_records(gradient: str) -> list[SuperpixelRecord]:
        return AMRSuperpixels(gradient=gradient).transform(options.images)

    def score_builder(gradient: str, builder: str, *, per_image: bool = False) -> Row:
        records = get_records(gradient)
        return score_best_threshold(
            options, records, HIERARCHY_BUILDERS[builder], per_image=per_image
        )

    def score_features(features: list[str]) -> Row:
        records = SuperpixelFeatures(features).transform(get_records(options.gradient))
        return score_best_threshold(options, records, HIERARCHY_BUILDERS["FLRSC"])

    def score_cut(assign_labels: str) -> Row:
        model = FLRSC(6, assign_labels=assign_labels)
        return score_label_maps(options.truths, model.fit_predict(get_records(options.gradient)))

    rows: LazyRows = {}
    for builder in HIERARCHY_BUILDERS:
        rows[builder] = partial(score_builder, options.gradient, builder)
    rows["FLRSC, OIS (an oracle)"] = partial(
        score_builder, options.gradient, "FLRSC", per_image=True
    )
    for features in (["learned"], ["histogram", "texture"], ["color"]):
        rows[f"FLRSC, {' and '.join(features)} features"] = partial(score_features, features)
    for assign_labels in ("merge", "spectral", "rank"):
        rows[f"FLRSC, {assign_labels} cut, k = 6"] = partial(score_cut, assign_labels)
    for builder in ("boundaries alone", "kernel without a solver", "FLRSC"):
        rows[f"Sobel, {builder}"] = partial(score_builder, "sobel", builder)
    return rows


TABLES = {
    "quality": build_quality_rows,
    "degraded": build_degraded_rows,
    "scenes": build_scene_rows,
    "ablation": build_ablation_rows,
}

if __name__ == "__main__":
    run_benchmark(__doc__, TABLES)
