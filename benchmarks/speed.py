"""Time beside the peers on equal threads, time of each stage, and growth of time and memory."""

import cProfile
import os
import pstats
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import color, filters, metrics, morphology
from sklearn.metrics import rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

from sklearn_lowrank import FLRSC, AMRSuperpixels, SuperpixelFeatures, clear_cache, segment
from sklearn_lowrank._utils.typing import ByteImage, FloatArray, NumericArray
from sklearn_lowrank.metrics import pri_scorer, probabilistic_rand_index, variation_of_information
from sklearn_lowrank.morphology import adaptive_reconstruction

from ._images import (
    LazyRows,
    Options,
    Row,
    run_benchmark,
    segment_felzenszwalb,
    segment_normalized_cut,
)

type Task = Callable[[], object]

PEER_SCRIPT = (
    "import sys; from skimage import io, segmentation;"
    "segmentation.felzenszwalb(io.imread(sys.argv[1]), scale=500, min_size=1000)"
)
STAGE_FUNCTIONS = {
    "normalization": "normalize_image",
    "downsampling": "downsample_image",
    "network": "run_network",
    "AMR and watershed": "compute_adaptive_watershed",
    "upsampling": "upsample_labels",
    "features and kernels": "add_kernels",
    "solver": "solve_irls",
    "merging": "build_merge_tree",
    "total": "segment",
}


def measure_milliseconds(task: Task) -> float:
    clear_cache()
    start = time.perf_counter()
    task()
    return 1000 * (time.perf_counter() - start)


def measure_peak_megabytes(task: Task) -> float:
    """Of arrays. The buffers of onnxruntime and Pillow are not traced."""
    clear_cache()
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare_tasks(task: Task, baseline: Task, repeat_count: int = 3, item_count: int = 1) -> Row:
    """Median times for one item, from alternating runs after a warm-up of ``task``."""
    task()
    runs = [
        (measure_milliseconds(task), measure_milliseconds(baseline)) for _ in range(repeat_count)
    ]
    task_time, baseline_time = np.median(runs, axis=0) / item_count
    return {"ms": task_time, "baseline, ms": baseline_time, "ratio": baseline_time / task_time}


def compare_per_image(
    function: Callable[[NumericArray], object],
    baseline: Callable[[NumericArray], object],
    images: Sequence[NumericArray],
    repeat_count: int = 3,
) -> Row:
    return compare_tasks(
        lambda: list(map(function, images)),
        lambda: list(map(baseline, images)),
        repeat_count,
        len(images),
    )


def make_mosaic(options: Options, megapixels: float) -> ByteImage:
    """Sixteen photographs in a grid, resized to ``megapixels``."""
    tiles = [image for image in options.images if image.shape[:2] == (321, 481)][:16]
    mosaic = np.vstack([np.hstack(tiles[start : start + 4]) for start in range(0, 16, 4)])
    height = round((megapixels * 0.75e6) ** 0.5)
    return np.asarray(Image.fromarray(mosaic).resize((4 * height // 3, height)))


def make_image_pipeline(options: Options, n_jobs: int | None = None) -> Pipeline:
    superpixels = AMRSuperpixels(gradient=options.gradient, n_jobs=n_jobs)
    return make_pipeline(superpixels, SuperpixelFeatures(), FLRSC(n_jobs=n_jobs))


def reconstruct_with_skimage(gradient: FloatArray) -> FloatArray:
    result = np.zeros_like(gradient)
    for disk in map(morphology.disk, range(2, 13)):
        opened = morphology.reconstruction(morphology.erosion(gradient, disk), gradient)
        closed = morphology.reconstruction(morphology.dilation(opened, disk), opened, "erosion")
        result = np.maximum(result, closed)
    return result


def compare_reconstruction(options: Options) -> Row:
    gradients = [filters.sobel(color.rgb2gray(image)) for image in options.images[:3]]
    reconstruct = partial(adaptive_reconstruction, min_scale=2, max_scale=12, tol=0)
    return compare_per_image(reconstruct, reconstruct_with_skimage, gradients)


def compare_metrics(options: Options) -> Row:
    annotations, labels = options.truths[0], segment(options.images[0])

    def score_with_package() -> None:
        probabilistic_rand_index(annotations, labels)
        variation_of_information(annotations, labels)

    def score_with_peers() -> None:
        for annotation in annotations:
            rand_score(annotation.ravel(), labels.ravel())
            metrics.variation_of_information(annotation, labels)

    return compare_tasks(score_with_package, score_with_peers, repeat_count=9)


def compare_pipeline(options: Options) -> Row:
    images = options.images[:20]
    return compare_tasks(
        partial(make_image_pipeline(options).fit_predict, images),
        lambda: list(map(segment_felzenszwalb, images)),
        item_count=len(images),
    )


def compare_search(options: Options) -> Row:
    images, truths, pipeline = (
        options.images[:20],
        options.truths[:20],
        make_image_pipeline(options),
    )
    grid = {"flrsc__p": [0.5, 0.8, 1], "flrsc__merge_threshold": [0.05, 0.1, 0.2, 0.3]}
    return compare_tasks(
        partial(GridSearchCV(pipeline, grid, scoring=pri_scorer).fit, images, truths),
        partial(pipeline.fit_predict, images),
        item_count=len(images),
    )


def compare_job_counts(options: Options) -> Row:
    parallel, serial = (
        partial(make_image_pipeline(options, n_jobs).fit_predict, options.images)
        for n_jobs in (2, 1)
    )
    return compare_tasks(parallel, serial, item_count=len(options.images))


def run_python(*arguments: str | Path, **variables: str) -> None:
    environment = os.environ | variables | {"OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)


def compare_command(options: Options, *, is_compiled: bool) -> Row:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "photo.jpg")
        Image.fromarray(options.images[0]).save(path)

        def run_command() -> None:
            variables = {} if is_compiled else {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=directory)}
            output_directory = tempfile.mkdtemp(dir=directory)
            arguments = ("--gradient", options.gradient, "--out", output_directory)
            run_python("-m", "sklearn_lowrank", "segment", path, *arguments, **variables)

        run_script = partial(run_python, "-c", PEER_SCRIPT, path)
        return compare_tasks(run_command, run_script, repeat_count=7 if is_compiled else 1)


def build_peer_rows(options: Options) -> LazyRows:
    """Each name is "task / baseline", and each time is for one image."""
    images, segment_image = options.images[:20], partial(segment, gradient=options.gradient)
    return {
        "`segment` / `felzenszwalb`": partial(
            compare_per_image, segment_image, segment_felzenszwalb, images
        ),
        '`method="wtspsc"` / `felzenszwalb`': partial(
            compare_per_image, partial(segment_image, method="wtspsc"), segment_felzenszwalb, images
        ),
        '`gradient="dinov2"` / `felzenszwalb`': partial(
            compare_per_image, partial(segment, gradient="dinov2"), segment_felzenszwalb, images[:8]
        ),
        "`segment` / `slic` and `cut_normalized`": partial(
            compare_per_image, segment_image, segment_normalized_cut, images[:5], 1
        ),
        "12 megapixels / `felzenszwalb`": lambda: compare_per_image(
            segment_image, segment_felzenszwalb, [make_mosaic(options, 12)], 1
        ),
        "a pipeline / `felzenszwalb`": partial(compare_pipeline, options),
        "a search over 12 settings / one pass": partial(compare_search, options),
        "`n_jobs=2` / `n_jobs=1`": partial(compare_job_counts, options),
        "the command / a `felzenszwalb` script": partial(
            compare_command, options, is_compiled=True
        ),
        "its first run, which compiles / the same": partial(
            compare_command, options, is_compiled=False
        ),
        "AMR, radii 2 to 12 / scikit-image's operators": partial(compare_reconstruction, options),
        "PRI and VoI / scikit-learn and scikit-image": partial(compare_metrics, options),
    }


def profile_stages(options: Options, images: Sequence[NumericArray]) -> Row:
    segment(images[0], gradient=options.gradient)
    with cProfile.Profile() as profile:
        for image in images:
            segment(image, gradient=options.gradient)
    seconds = {
        name: cumulative_time
        for (path, _, name), (*_, cumulative_time, _) in pstats.Stats(profile).stats.items()
        if "sklearn_lowrank" in path
    }
    return {stage: 1000 * seconds[name] / len(images) for stage, name in STAGE_FUNCTIONS.items()}


def build_stage_rows(options: Options) -> LazyRows:
    return {
        "481 x 321": lambda: profile_stages(options, options.images[:20]),
        "12 megapixels": lambda: profile_stages(options, [make_mosaic(options, 12)]),
    }


def build_scaling_rows(options: Options) -> LazyRows:
    def measure_task(task: Task) -> Row:
        task()
        return {"peak MB": measure_peak_megabytes(task), "ms": measure_milliseconds(task)}

    def measure_mosaic(megapixels: float, **parameters: int | None) -> Row:
        image = make_mosaic(options, megapixels)
        return measure_task(partial(segment, image, gradient=options.gradient, **parameters))

    def measure_batch(image_count: int) -> Row:
        images = options.images[:image_count]
        return measure_task(partial(make_image_pipeline(options).fit_predict, images))

    rows: LazyRows = {}
    for megapixels in (1.2, 12, 50):
        rows[f"{megapixels} megapixels"] = partial(measure_mosaic, megapixels)
    for megapixels in (0.3, 3):
        rows[f"{megapixels} megapixels, `max_side=None, max_scale=2`"] = partial(
            measure_mosaic, megapixels, max_side=None, max_scale=2
        )
    for image_count in (10, 100):
        rows[f"a pipeline, {image_count} photographs"] = partial(measure_batch, image_count)
    return rows


TABLES = {"peers": build_peer_rows, "stages": build_stage_rows, "scaling": build_scaling_rows}

if __name__ == "__main__":
    run_benchmark(__doc__, TABLES, float_format=",.1f")
