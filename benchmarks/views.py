"""Views, partial labels, outlier scores and the label-free score, on tables."""

import argparse
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.datasets import load_digits, make_blobs
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import normalize, scale
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils import shuffle

from sklearn_lowrank import FLRSC, WTSPSC
from sklearn_lowrank._utils.typing import FloatArray, IndexArray
from sklearn_lowrank.metrics import clustering_accuracy

from ._tables import load_tables, print_table, time_call

MODELS = (FLRSC, WTSPSC)
LABELS_PER_CLASS = 3
LABEL_DRAWS = 3


def join_views(blocks: Sequence[FloatArray]) -> tuple[FloatArray, list[slice]]:
    """One table, and the columns of each block."""
    ends = np.cumsum([block.shape[1] for block in blocks])
    views = [slice(end - block.shape[1], end) for end, block in zip(ends, blocks, strict=True)]
    return np.hstack(blocks), views


def compare_views(directory: Path) -> None:
    """Accuracy on the multi-view sets, with and without one more view of Gaussian noise."""
    frame = pd.DataFrame()
    for path in sorted((directory / "multiview").glob("*.npz")):
        with np.load(path) as arrays:
            y = arrays["y"].ravel()
            blocks = [arrays[name].astype(float) for name in sorted(arrays) if name != "y"]
        n_clusters = len(np.unique(y))
        X, views = join_views(blocks)
        noise = np.random.default_rng(0).normal(size=(len(y), 100))
        noisy, noisy_views = join_views([*blocks, noise])
        # The peers get the usual preparation: unit rows for text, standardized columns otherwise.
        scaled = np.hstack([normalize(b if np.mean(b != 0) < 0.15 else scale(b)) for b in blocks])
        peers = {
            "KMeans, scaled views": KMeans(n_clusters, n_init=10, random_state=0),
            "kNN spectral, scaled views": SpectralClustering(
                n_clusters, affinity="nearest_neighbors", random_state=0
            ),
        }
        for name, peer in peers.items():
            frame.loc[name, path.stem] = clustering_accuracy(y, peer.fit_predict(scaled))
        labels = FLRSC(n_clusters).fit_predict(X)
        frame.loc["FLRSC, no views", path.stem] = clustering_accuracy(y, labels)
        for model in MODELS:
            name = model.__name__
            clean = model(n_clusters, views=views).fit(X)
            fitted = model(n_clusters, views=noisy_views).fit(noisy)
            frame.loc[name, path.stem] = clustering_accuracy(y, clean.labels_)
            frame.loc[f"{name}, noise view", path.stem] = clustering_accuracy(y, fitted.labels_)
            frame.loc[f"{name}, its weight", path.stem] = fitted.view_weights_[-1]
    print_table("Accuracy with views", frame)


def time_views(_: Path) -> None:
    """Fit time on 100,000 rows, in one view and in three."""
    rng, y = np.random.default_rng(0), np.arange(100_000) % 10
    blocks = [rng.normal(size=(10, 64))[y] + 2 * rng.normal(size=(len(y), 64)) for _ in range(3)]
    X, views = join_views(blocks)
    frame = pd.DataFrame()
    for model in MODELS:
        model(10, views=views).fit(X[:500])  # Loads the compiled code.
        one, one_time = time_call(model(10).fit_predict, blocks[0])
        three, three_time = time_call(model(10, views=views).fit_predict, X)
        frame[model.__name__] = pd.Series(
            {
                "one view, s": one_time,
                "three views, s": three_time,
                "ratio": three_time / one_time,
                "one view, accuracy": clustering_accuracy(y, one),
                "three views, accuracy": clustering_accuracy(y, three),
            }
        )
    print_table("100,000 rows, 64 columns a view", frame)


def draw_partial_labels(y: IndexArray, seed: int) -> IndexArray:
    """Keep the labels of a few random rows of each class."""
    rng, partial_labels = np.random.default_rng(seed), np.full(len(y), -1)
    for label in np.unique(y):
        partial_labels[rng.permutation(np.flatnonzero(y == label))[:LABELS_PER_CLASS]] = label
    return partial_labels


def compare_partial_labels(directory: Path) -> None:
    """Accuracy on the unlabeled rows, without matching of clusters to classes."""
    records = []
    for name, table in load_tables(directory / "tables").items():
        for seed in range(LABEL_DRAWS):
            known = draw_partial_labels(table.y, seed)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                results = {
                    "LabelSpreading": LabelSpreading("knn").fit(table.X, known).transduction_
                }
            for model in MODELS:
                results[model.__name__] = model().fit_predict(table.X, partial_labels=known)
            scores = {
                key: np.mean((labels == table.y)[known < 0]) for key, labels in results.items()
            }
            records.append(pd.Series(scores, name=name))
    frame = pd.DataFrame(records).groupby(level=0).mean()
    frame.loc["mean"] = frame.mean()
    print_table(f"{LABELS_PER_CLASS} labels a class, {LABEL_DRAWS} draws", frame)


def compare_outliers(_: Path) -> None:
    """Digits with 10% of uniform noise rows in the fit."""
    digits, y = load_digits(return_X_y=True)
    X = np.vstack([digits, np.random.default_rng(0).uniform(0, 16, (len(y) // 10, 64))])
    is_digit = np.arange(len(X)) < len(y)
    frame = pd.DataFrame()
    peer_scores = {
        "IsolationForest": IsolationForest(random_state=0).fit(X).score_samples(X),
        "LocalOutlierFactor": LocalOutlierFactor().fit(X).negative_outlier_factor_,
    }
    for name, scores in peer_scores.items():
        frame.loc[name, "AUC"] = roc_auc_score(is_digit, scores)
    for model in MODELS:
        for path, n_landmarks in {"defaults": "auto", "600 landmarks": 600}.items():
            estimator, name = model(10, n_landmarks=n_landmarks), f"{model.__name__}, {path}"
            clean_accuracy = clustering_accuracy(y, estimator.fit_predict(digits))
            labels = estimator.fit_predict(X)[is_digit]
            frame.loc[name, "AUC"] = roc_auc_score(is_digit, estimator.score_samples(X))
            frame.loc[name, "accuracy without noise"] = clean_accuracy
            frame.loc[name, "accuracy with noise"] = clustering_accuracy(y, labels)
    print_table("Outliers", frame)


def search_counts(_: Path) -> None:
    """The count that a search by `score` alone chooses, from 2 to 9."""
    rng, frame = np.random.default_rng(0), pd.DataFrame()
    for count in (3, 5, 7):
        bases = np.linalg.qr(rng.normal(size=(count, 30, 4)))[0]
        subspaces = np.vstack([rng.normal(size=(60, 4)) @ basis.T for basis in bases])
        tables = {
            "blobs": make_blobs(60 * count, n_features=10, centers=count, random_state=0)[0],
            "subspaces": shuffle(rng.normal(subspaces, 0.02), random_state=0),
        }
        for name, X in tables.items():
            for model in MODELS:
                search = GridSearchCV(model(), {"n_clusters": range(2, 10)}, cv=3, refit=False)
                best = search.fit(X).best_params_["n_clusters"]
                frame.loc[model.__name__, f"{count} {name}"] = str(best)
    print_table("The count chosen by score", frame)


SECTIONS = {
    "views": compare_views,
    "time": time_views,
    "labels": compare_partial_labels,
    "outliers": compare_outliers,
    "count": search_counts,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS), help="by default all")
    parser.add_argument(
        "--directory",
        type=Path,
        default=Path(os.environ.get("SKLEARN_LOWRANK_DATA", ".")),
        help="has tables/*.mat, and multiview/*.npz with the arrays X0, X1, ... and y",
    )
    arguments = parser.parse_args()
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](arguments.directory)


if __name__ == "__main__":
    main()
