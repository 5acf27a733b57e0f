"""Time and memory on tables: small ones, many clusters, each interface, and many rows."""

import argparse
import os
import subprocess
import sys
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import FLRSC, WTSPSC, GaborFeatures, MultiKernelGram
from sklearn_lowrank.datasets import fetch_orl
from sklearn_lowrank.metrics import clustering_accuracy, clustering_accuracy_scorer
from sklearn_lowrank.model_selection import NoSplit

from ._tables import LabeledTable, load_tables, make_noisy_subspaces, print_table, time_call

COLD_START = """
import numpy
from {module} import {name}
{name}(40).fit(numpy.random.default_rng(0).random((400, 1024)))
"""


def compare_times(
    title: str, clusterers: dict[str, BaseEstimator], table: LabeledTable, repeats: int
) -> None:
    """The best of some runs each, against the first clusterer."""
    rows = []
    for _ in range(repeats):
        for name, clusterer in clusterers.items():
            labels, seconds = time_call(clusterer.fit_predict, table.X)
            rows.append((name, seconds, clustering_accuracy(table.y, labels)))
    frame = pd.DataFrame(rows, columns=["", "seconds", "accuracy"]).groupby("", sort=False).min()
    print_table(title, frame.assign(**{"times faster": frame.seconds.iloc[0] / frame.seconds}))


def time_small_tables() -> None:
    tables = load_tables(Path(os.environ.get("SKLEARN_LOWRANK_DATA", "."), "tables"))
    for name in "ORL", "COIL20", "digits", "EYaleB":
        table, count = tables[name], tables[name].n_classes
        peer = SpectralClustering(count, affinity="nearest_neighbors", random_state=0)
        clusterers = {"SpectralClustering": peer, "FLRSC": FLRSC(count), "WTSPSC": WTSPSC(count)}
        compare_times(f"{name}, {table.X.shape}", clusterers, table, repeats=3)


def time_many_clusters() -> None:
    for count in 40, 400, 1000:
        rng, y = np.random.default_rng(0), np.arange(20_000) % count
        X = 5 * rng.normal(size=(count, 32))[y] + rng.normal(size=(20_000, 32))
        peer = KMeans(count, n_init=3, random_state=0)
        clusterers = {"KMeans(n_init=3)": peer, "FLRSC": FLRSC(count), "WTSPSC": WTSPSC(count)}
        compare_times(f"20,000 x 32 in {count} clusters", clusterers, LabeledTable(X, y), repeats=1)


def time_interfaces() -> None:
    faces, large = fetch_orl(), make_noisy_subspaces(30_000)
    search = partial(
        GridSearchCV,
        param_grid={"p": [0.5, 0.8], "n_links": [6, 12]},
        scoring=clustering_accuracy_scorer,
        cv=NoSplit(),
        refit=False,
    )
    columns = {}
    for name, (X, y, count) in {
        "ORL": (faces.data, faces.target, 40),
        "30,000 x 128": (large.X, large.y, 20),
    }.items():
        fitted = WTSPSC(count).fit(X)
        jobs = {
            "WTSPSC.fit": partial(WTSPSC(count).fit, X),
            "with n_clusters=None": partial(WTSPSC().fit, X),
            "predict": partial(fitted.predict, X),
            "in a Pipeline": partial(make_pipeline(WTSPSC(count)).fit, X),
            "GridSearchCV, 4 settings": partial(search(WTSPSC(count)).fit, X, y),
        }
        if name == "ORL":
            stacked = make_pipeline(MultiKernelGram(), WTSPSC(count, kernel="precomputed"))
            jobs["after MultiKernelGram"] = partial(stacked.fit, X)
            gabor = make_pipeline(GaborFeatures(), WTSPSC(count))
            jobs["after GaborFeatures"] = partial(gabor.fit, faces.images)
        columns[name] = {job: min(time_call(run)[1] for _ in range(2)) for job, run in jobs.items()}
    print_table("Seconds through each interface", pd.DataFrame(columns))

    cold = {}
    for module, name in [("sklearn.cluster", "SpectralClustering"), ("sklearn_lowrank", "WTSPSC")]:
        command = [
            sys.executable,
            "-W",
            "ignore",
            "-c",
            COLD_START.format(module=module, name=name),
        ]
        cold[name] = min(time_call(subprocess.check_call, command)[1] for _ in range(2))
    print_table("A new process, one fit of 400 x 1,024", pd.Series(cold).to_frame("seconds"))


def compare_with_spectral(n_samples: int) -> None:
    peer = SpectralClustering(
        20,
        affinity="nearest_neighbors",
        eigen_solver="lobpcg",
        assign_labels="cluster_qr",
        random_state=0,
    )
    clusterers = {"SpectralClustering": peer, "FLRSC": FLRSC(20), "WTSPSC": WTSPSC(20)}
    compare_times(f"{n_samples:,} x 128", clusterers, make_noisy_subspaces(n_samples), repeats=1)


def time_million_rows() -> None:
    table, rows = make_noisy_subspaces(1_000_000), {}
    for model in FLRSC, WTSPSC:
        tracemalloc.start()  # NumPy reports every array to it, LAPACK's work space included.
        labels, seconds = time_call(model(20).fit_predict, table.X)
        rows[model.__name__] = {
            "seconds": seconds,
            "accuracy": clustering_accuracy(table.y, labels),
            "peak GB above the data": tracemalloc.get_traced_memory()[1] / 1e9,
        }
        tracemalloc.stop()
    print_table("1,000,000 x 128", pd.DataFrame(rows).T)


PARTS: dict[str, Callable[[], None]] = {
    "small": time_small_tables,
    "clusters": time_many_clusters,
    "interfaces": time_interfaces,
    "30k": partial(compare_with_spectral, 30_000),
    "100k": partial(compare_with_spectral, 100_000),
    "million": time_million_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    warnings.filterwarnings("ignore", module="sklearn[.]")  # The peer meets disconnected graphs.
    for model in FLRSC, WTSPSC:  # Load the compiled loops before any timing.
        model(20).fit(make_noisy_subspaces(3000).X)
    for part in parser.parse_args().only:
        PARTS[part]()


if __name__ == "__main__":
    main()
