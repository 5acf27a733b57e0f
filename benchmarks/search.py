"""A search of 6 settings with 5 folds over 300 photographs, relative to one pass over them."""

import time
from collections.abc import Callable
from functools import cache, partial

from joblib import parallel_config
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

from sklearn_lowrank import FLRSC, AMRSuperpixels, SuperpixelFeatures, clear_cache
from sklearn_lowrank.datasets import fetch_bsds500
from sklearn_lowrank.metrics import voi_scorer

from ._images import LazyRows, Options, Row, run_benchmark

THRESHOLD_GRID = {"flrsc__merge_threshold": [0.03, 0.05, 0.1, 0.15, 0.2, 0.4]}
SOLVER_GRID = {"flrsc__alpha": [3, 6, 9, 12, 18, 24]}


def make_image_pipeline(n_jobs: int | None = None) -> Pipeline:
    return make_pipeline(AMRSuperpixels(n_jobs=n_jobs), SuperpixelFeatures(), FLRSC(n_jobs=n_jobs))


def build_search_rows(options: Options) -> LazyRows:
    splits = [fetch_bsds500(split) for split in ("train", "val")]
    images = [image for split in splits for image in split.images][:: options.step]
    truths = [annotations[0] for split in splits for annotations in split.truths][:: options.step]

    def measure_seconds(task: Callable[[], object]) -> float:
        make_image_pipeline().fit_predict(images[:1])  # Load the compiled loops and the network.
        clear_cache()
        start = time.perf_counter()
        task()
        return time.perf_counter() - start

    @cache
    def measure_pass() -> float:
        return measure_seconds(lambda: make_image_pipeline().fit_predict(images))

    def measure_search(
        grid: dict[str, list[float]] | dict[str, list[int]] = THRESHOLD_GRID,
        step_jobs: int | None = None,
        search_jobs: int | None = None,
        backend: str | None = None,
    ) -> Row:
        pipeline = make_image_pipeline(step_jobs)
        search = GridSearchCV(pipeline, grid, scoring=voi_scorer, n_jobs=search_jobs)
        with parallel_config(backend) if backend else parallel_config():
            seconds = measure_seconds(lambda: search.fit(images, truths))
        return {"seconds": seconds, "passes": seconds / measure_pass()}

    return {
        "one pass": lambda: {"seconds": measure_pass(), "passes": 1.0},
        "thresholds, one job": measure_search,
        "solver settings, one job": partial(measure_search, SOLVER_GRID),
        "n_jobs=2 on the steps": partial(measure_search, step_jobs=2),
        "n_jobs=2 on the search, threads": partial(
            measure_search, search_jobs=2, backend="threading"
        ),
        "n_jobs=2 on the search, processes": partial(measure_search, search_jobs=2),
    }


if __name__ == "__main__":
    run_benchmark(__doc__, {"search": build_search_rows}, ".2f")
