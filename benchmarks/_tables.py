"""What the table benchmarks share: the data, the metrics and the timer."""

import argparse
import os
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import datasets
from sklearn.metrics import normalized_mutual_info_score

from sklearn_lowrank import FLRSC, WTSPSC, GaborFeatures
from sklearn_lowrank._io.matlab import read_variables
from sklearn_lowrank._utils.typing import NumericArray, Table
from sklearn_lowrank.metrics import clustering_accuracy, purity

MODELS = {"FLRSC": FLRSC, "WTSPSC": WTSPSC}
METRICS = {"accuracy": clustering_accuracy, "NMI": normalized_mutual_info_score, "purity": purity}
CROP_SHAPES = {"Yale": (32, 32), "ORL": (32, 32), "warpAR10P": (60, 40)}
"""The tables that are also clustered after `GaborFeatures`."""


class LabeledTable(NamedTuple):
    X: Table
    y: NDArray[np.intp]
    crops: NumericArray | None = None

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1


def make_labeled_table(X: Table, y: ArrayLike, crops: NumericArray | None = None) -> LabeledTable:
    X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else np.array(X, float, order="C")
    return LabeledTable(X, np.unique(np.ravel(y), return_inverse=True)[1], crops)


def add_data_options(parser: argparse.ArgumentParser) -> None:
    default = Path(os.environ.get("SKLEARN_LOWRANK_DATA", "."))
    parser.add_argument("--directory", type=Path, default=default, help="holds tables/ and motion/")
    parser.add_argument("--columns", default="", help="a regular expression that selects tables")


def load_tables(directory: Path) -> dict[str, LabeledTable]:
    """Every .mat table in the directory, and scikit-learn's digits."""
    tables = {}
    for path in sorted(directory.glob("*.mat")):
        variables, crops = read_variables(path), None
        if path.stem in CROP_SHAPES:  # MATLAB flattens an image column by column.
            crops = variables["X"].reshape(-1, *CROP_SHAPES[path.stem][::-1]).swapaxes(1, 2)
        y = variables.get("Y", variables.get("y"))
        tables[path.stem] = make_labeled_table(variables["X"], y, crops)
    if not tables:
        raise SystemExit(f"No .mat file in {directory}: set SKLEARN_LOWRANK_DATA or --directory.")
    return tables | {"digits": make_labeled_table(*datasets.load_digits(return_X_y=True))}


def load_columns(options: argparse.Namespace) -> dict[str, list[LabeledTable]]:
    """The tables of each column of results. "motion" and "easy" are means over many."""
    tables = load_tables(options.directory / "tables")
    for name in "iris", "wine", "breast_cancer":
        tables[name] = make_labeled_table(*getattr(datasets, f"load_{name}")(return_X_y=True))
    columns = {name: [table] for name, table in tables.items()}
    for name, table in tables.items():
        if table.crops is not None and re.search(options.columns, f"Gabor {name}"):
            columns[f"Gabor {name}"] = [
                LabeledTable(GaborFeatures().fit_transform(table.crops), table.y)
            ]
    sequences = [dict(np.load(path)) for path in sorted(options.directory.glob("motion/*.npz"))]
    columns["motion"] = [make_labeled_table(each["X"], each["y"]) for each in sequences]
    columns["easy"] = list(make_easy_tables().values())
    return {
        name: each for name, each in columns.items() if each and re.search(options.columns, name)
    }


def make_easy_tables() -> dict[str, LabeledTable]:
    """Synthetic tables whose clusters are unambiguous, in forms that mislead a fixed metric."""
    rng = np.random.default_rng(0)
    X, y = datasets.make_blobs(
        600, centers=[[20, 20], [50, 50], [90, 90]], cluster_std=2, random_state=0
    )
    nuisances = {
        "one-hot category": np.eye(10)[rng.integers(10, size=600)],
        "wide one-hot category": np.eye(60)[rng.integers(60, size=600)],
        "zero columns": np.zeros((600, 12)),
        "income column": rng.normal(5e4, 1e4, 600),
        "identifier column": 1e5 + 100 * rng.permutation(600),
    }
    tables = {name: (np.column_stack([X, columns]), y) for name, columns in nuisances.items()}
    for sizes, width in ([1000, 20, 20], 20), ([20_000, 100, 100], 2):
        centers = 50 * np.eye(3, width, -1)
        tables[f"classes of {sizes}"] = datasets.make_blobs(sizes, centers=centers, random_state=0)
    tables["one column"] = datasets.make_blobs(
        [1200, 780, 20], centers=[[0], [9], [25]], random_state=0
    )
    tables["circles"] = datasets.make_circles(1500, noise=0.05, factor=0.5, random_state=0)
    tables["moons"] = datasets.make_moons(1500, noise=0.05, random_state=0)
    y = np.arange(400) % 2
    tables["crossing planes"] = (
        np.einsum("nds,ns->nd", rng.normal(size=(2, 3, 2))[y], rng.normal(size=(400, 2))),
        y,
    )
    X, y = datasets.load_digits(return_X_y=True)
    rows = np.r_[np.flatnonzero(y == 0), np.flatnonzero(y == 6)[:10]]
    tables["rare digit"] = X[rows], y[rows]
    return {name: make_labeled_table(*table) for name, table in tables.items()}


def make_noisy_subspaces(n_samples: int) -> LabeledTable:
    """float32 rows near 20 subspaces of 8 dimensions in 128; the noise is 0.6 of a row's length."""
    rng, y = np.random.default_rng(0), np.arange(n_samples) % 20
    X = rng.standard_normal((n_samples, 128), dtype=np.float32)
    X *= 0.6 / 128**0.5
    for label, basis in enumerate(np.linalg.qr(rng.normal(size=(20, 128, 8)))[0]):
        X[label::20] += rng.normal(size=(len(y[label::20]), 8)) @ basis.T / 8**0.5
    return LabeledTable(X, y)


def time_call[Result](function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def print_table(title: str, frame: pd.DataFrame | Mapping[str, object]) -> None:
    cells = pd.DataFrame(frame).map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else cell)
    text = cells.replace("nan", "").to_markdown(disable_numparse=True)
    print(f"### {title}\n\n{text}\n", flush=True)
