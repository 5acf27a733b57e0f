"""Shared by the image benchmarks: the peers, the scores and the command line."""

import argparse
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import pandas as pd
from skimage import graph, segmentation
from threadpoolctl import threadpool_limits

from sklearn_lowrank._utils.typing import IndexArray, NumericArray
from sklearn_lowrank.datasets import fetch_bsds500, make_noisy_scene
from sklearn_lowrank.metrics import pool_scores, segmentation_scores

type Segmenter = Callable[[NumericArray], IndexArray]
type Annotations = Sequence[IndexArray]
type Row = Mapping[str, float | str]
type LazyRows = dict[str, Callable[[], Row]]

# The FLRSC paper's nine noise levels, as (Gaussian variance, salt-and-pepper fraction).
NOISE_LEVELS = {
    "G 5%": (0.05, 0.0),
    "G 10%": (0.1, 0.0),
    "G 20%": (0.2, 0.0),
    "SP 10%": (0.0, 0.1),
    "SP 20%": (0.0, 0.2),
    "SP 30%": (0.0, 0.3),
    "SP 10% + G 5%": (0.05, 0.1),
    "SP 20% + G 10%": (0.1, 0.2),
    "SP 30% + G 20%": (0.2, 0.3),
}


@dataclass
class Options:
    """The command-line options, and the BSDS500 images that they select."""

    split: str = "val"
    step: int = 1
    seeds: int = 20
    gradient: str = "learned"

    @cached_property
    def _dataset(self) -> tuple[list[NumericArray], list[Annotations]]:
        return fetch_bsds500(self.split, return_X_y=True)

    @property
    def images(self) -> list[NumericArray]:
        return self._dataset[0][:: self.step]

    @property
    def truths(self) -> list[Annotations]:
        return self._dataset[1][:: self.step]


def run_benchmark(
    description: str | None,
    tables: Mapping[str, Callable[[Options], LazyRows]],
    float_format: str = ".3f",
) -> None:
    """Compute and print the tables and rows that the command line selects, on one thread."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", nargs="*", choices=list(tables), help="default: all")
    parser.add_argument("--rows", default="", help="a regular expression for the rows' names")
    parser.add_argument("--split", choices=["train", "val", "test"], default=Options.split)
    parser.add_argument("--step", type=int, default=Options.step, help="use every STEP-th image")
    parser.add_argument("--seeds", type=int, default=Options.seeds, help="of each synthetic scene")
    parser.add_argument("--gradient", default=Options.gradient, help="for rows that name none")
    arguments = parser.parse_args()
    options = Options(arguments.split, arguments.step, arguments.seeds, arguments.gradient)
    with threadpool_limits(1):
        for table_name in arguments.tables or tables:
            rows = {
                name: compute_row()
                for name, compute_row in tables[table_name](options).items()
                if re.search(arguments.rows, name)
            }
            if rows:
                print_table(rows, float_format)


def print_table(rows: Mapping[str, Row], float_format: str = ".3f") -> None:
    table = pd.DataFrame(list(rows.values()), index=list(rows)).astype(object)
    text = table.where(table.notna(), None).to_markdown(floatfmt=float_format)
    print(text, end="\n\n", flush=True)


def segment_felzenszwalb(image: NumericArray) -> IndexArray:
    """With settings tuned for BSDS500; the defaults score far worse."""
    return segmentation.felzenszwalb(image, scale=500, min_size=1000)


def segment_normalized_cut(image: NumericArray) -> IndexArray:
    superpixels = segmentation.slic(image, n_segments=400, compactness=30)
    similarity = graph.rag_mean_color(image, superpixels, mode="similarity")
    return graph.cut_normalized(superpixels, similarity, rng=0)


def score_label_maps(
    truths: Sequence[Annotations], label_maps: Iterable[IndexArray], *, bde: bool = False
) -> dict[str, float]:
    pooled = pool_scores(
        segmentation_scores(truth, labels, bde=bde)
        for truth, labels in zip(truths, label_maps, strict=True)
    )
    scores = {"PRI": pooled.pri, "VoI": pooled.voi, "covering": pooled.covering}
    return scores | ({"GCE": pooled.gce, "BDE": pooled.bde} if bde else {})


def make_noisy_scenes(
    noise_level: str, scenes: Iterable[int], seed_count: int
) -> tuple[list[NumericArray], list[IndexArray]]:
    """Return the images and truths of each scene under each seed."""
    gaussian, salt_pepper = NOISE_LEVELS[noise_level]
    pairs = [
        make_noisy_scene(scene, gaussian=gaussian, salt_pepper=salt_pepper, random_state=seed)
        for scene, seed in product(scenes, range(seed_count))
    ]
    return [image for image, _ in pairs], [truth for _, truth in pairs]
