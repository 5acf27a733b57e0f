"""Both papers' experiments on images, each figure beside the published one."""

import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning

from sklearn_lowrank import PerImage, SuperpixelRecord
from sklearn_lowrank._utils.typing import IndexArray, NumericArray
from sklearn_lowrank.datasets import fetch_bsds500
from sklearn_lowrank.metrics import clustering_accuracy, matched_jaccard, probabilistic_rand_index

from ._images import NOISE_LEVELS, Annotations, make_noisy_scenes, print_table, score_label_maps
from ._paper_settings import (
    SLIC,
    PaperFLRSC,
    extract_histograms,
    extract_mean_colors,
    make_amr,
    make_lrr,
    make_wtspsc,
    segment_fuzzy_c_means,
)

type Records = Sequence[SuperpixelRecord]

CLUSTER_COUNT = 5  # Neither paper gives its number of clusters on photographs.
SEED_COUNT = 10
MODELS = {
    "FLRSC": PaperFLRSC(CLUSTER_COUNT),
    "WTSPSC": make_wtspsc(CLUSTER_COUNT),
    "LRR": make_lrr(CLUSTER_COUNT),
}
WTSPSC_TABLE_3 = {
    ("SLIC", "LRR"): (0.651, 4.364),
    ("AMR", "LRR"): (0.759, 2.480),
    ("SLIC", "WTSPSC"): (0.677, 4.295),
    ("AMR", "WTSPSC"): (0.810, 1.970),
}
# In the order of NOISE_LEVELS.
FLRSC_TABLE_1 = [99.70, 98.06, 97.19, 99.81, 99.80, 99.32, 99.77, 99.62, 98.16]
FLRSC_TABLE_2 = [99.92, 99.36, 98.96, 99.31, 99.30, 99.14, 99.79, 99.07, 96.37]
FLRSC_TABLE_3 = {
    "FLRSC": {"PRI": 0.76, "VoI": 2.14, "GCE": 0.21, "BDE": 13.88},
    "fuzzy c-means": {"PRI": 0.69, "VoI": 2.93, "GCE": 0.38, "BDE": 14.47},
}
SENSITIVITY_VALUES: dict[str, dict[str, list[float]]] = {
    "FLRSC": {"p": [0.3, 1.0], "alpha": [0.0, 20.0], "beta": [0.1, 100.0]},
    "WTSPSC": {
        "p": [0.3, 1.0],
        "alpha": [0.0, 1.0],
        "beta": [0.1, 1000.0],
        "lam": [0.0, 10.0],
        "mu": [1.0, 100.0],
        "max_iter": [3, 10],
    },
}


def main() -> None:
    images, truths = fetch_bsds500("val", return_X_y=True)
    records = {
        "SLIC": extract_histograms(SLIC, images),
        "AMR": extract_histograms(make_amr(12), images),
        "diffused": extract_histograms(make_amr(12, diffusion=10), images),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # print_convergence reports it.
        print_wtspsc_photographs(records, truths)
        print_flrsc_photographs(records, images, truths)
        print_noisy_scenes("I: SA", 0, clustering_accuracy, FLRSC_TABLE_1)
        print_noisy_scenes("II: S", 1, matched_jaccard, FLRSC_TABLE_2)
        print_sensitivity(records["AMR"][::5], truths[::5])
        print_convergence(records["AMR"][::5])


def print_wtspsc_photographs(records: Mapping[str, Records], truths: Sequence[Annotations]) -> None:
    print("WTSPSC paper, table 3, on BSDS500 val\n")
    rows = {}
    for (superpixels, model_name), (pri, voi) in WTSPSC_TABLE_3.items():
        label_maps = PerImage(MODELS[model_name]).predict(records[superpixels])
        scores = score_label_maps(truths, label_maps)
        rows[f"{superpixels}, {model_name}"] = {
            "PRI": scores["PRI"],
            "published PRI": pri,
            "VoI": scores["VoI"],
            "published VoI": voi,
        }
    print_table(rows)


def print_flrsc_photographs(
    records: Mapping[str, Records], images: Sequence[NumericArray], truths: Sequence[Annotations]
) -> None:
    print("FLRSC paper, table III, on BSDS500 val\n")
    maps_by_count = {k: PerImage(PaperFLRSC(k)).predict(records["diffused"]) for k in range(2, 13)}
    oracle_maps = [
        max(candidates, key=lambda labels: probabilistic_rand_index(truth, labels))
        for truth, *candidates in zip(truths, *maps_by_count.values(), strict=True)
    ]
    results = {
        "FLRSC": maps_by_count[CLUSTER_COUNT],
        "FLRSC, no diffusion": PerImage(MODELS["FLRSC"]).predict(records["AMR"]),
        "FLRSC, k = 3": maps_by_count[3],
        "FLRSC, k = 12": maps_by_count[12],
        "FLRSC, each image's best k (an oracle)": oracle_maps,
        "fuzzy c-means": [segment_fuzzy_c_means(image, 3) for image in images],
    }
    rows = {}
    for name, label_maps in results.items():
        if name in FLRSC_TABLE_3:
            rows[f"{name}, published"] = FLRSC_TABLE_3[name]
        rows[name] = score_label_maps(truths, label_maps, bde=True)
        del rows[name]["covering"]
    print_table(rows)
    for name, batch in records.items():
        mean_count = np.mean([record.n_superpixels for record in batch])
        print(f"Mean superpixel count, {name}: {mean_count:.0f}\n")


def print_noisy_scenes(
    title: str,
    scene: int,
    metric: Callable[[IndexArray, IndexArray], float],
    published_scores: Sequence[float],
) -> None:
    print(f"FLRSC paper, table {title} in percent, mean of {SEED_COUNT} seeds\n")
    model, rows = PerImage(PaperFLRSC(4, kernel="rbf")), {}
    for noise_level, published_score in zip(NOISE_LEVELS, published_scores, strict=True):
        images, (truth, *_) = make_noisy_scenes(noise_level, [scene], SEED_COUNT)
        diffused = extract_mean_colors(make_amr(5, diffusion=150), images)
        results = {
            "FLRSC": model.predict(diffused),
            "upper bound": [label_by_majority(record, truth) for record in diffused],
            "linear": PerImage(PaperFLRSC(4)).predict(diffused),
            "no diffusion": model.predict(extract_mean_colors(make_amr(5), images)),
            "c-means": [segment_fuzzy_c_means(image, 4) for image in images],
        }
        rows[noise_level] = {"published": published_score} | {
            column: 100 * np.mean([metric(truth, labels) for labels in label_maps])
            for column, label_maps in results.items()
        }
    print_table(rows, ".2f")


def label_by_majority(record: SuperpixelRecord, truth: IndexArray) -> IndexArray:
    """An oracle: the most accurate labeling that these superpixels allow."""
    class_counts = np.zeros((record.n_superpixels, truth.max() + 1))
    np.add.at(class_counts, (record.labels - 1, truth), 1)
    return record.paint(class_counts.argmax(axis=1))


def print_sensitivity(records: Records, truths: Sequence[Annotations]) -> None:
    print(f"Sensitivity, one parameter at a time, on {len(records)} photographs\n")

    def format_scores(model: BaseEstimator) -> str:
        scores = score_label_maps(truths, PerImage(model).predict(records))
        return f"{scores['PRI']:.3f} / {scores['VoI']:.2f}"

    rows = {}
    for model_name, parameter_values in SENSITIVITY_VALUES.items():
        model = MODELS[model_name]
        baseline = format_scores(model)
        for name, values in parameter_values.items():
            cells = {
                value: format_scores(clone(model).set_params(**{name: value})) for value in values
            }
            cells[getattr(model, name)] = baseline
            rows[f"{model_name} {name}"] = {
                column: f"{value:g}: {cells[value]}"
                for column, value in zip(("low", "middle", "high"), sorted(cells), strict=True)
            }
    print_table(rows)


def print_convergence(records: Records) -> None:
    print(f"Convergence: the objective over its last value, median of {len(records)} photographs\n")
    rows = {}
    for model_name in ("FLRSC", "WTSPSC"):
        model = MODELS[model_name]
        histories = [clone(model).fit(record.features).objective_history_ for record in records]
        iteration_counts = np.array([len(history) for history in histories])
        has_increase = [np.diff(history).max() > 0 for history in histories]
        rows[model_name] = {
            f"at {step}": np.median([history[:step][-1] / history[-1] for history in histories])
            for step in (1, 3, 10, 30)
        } | {
            "iterations": f"{iteration_counts.min()} to {iteration_counts.max()}",
            "converged": f"{np.mean(iteration_counts < model.max_iter):.0%}",
            "not monotonic": f"{np.mean(has_increase):.0%}",
        }
    print_table(rows)


if __name__ == "__main__":
    main()
