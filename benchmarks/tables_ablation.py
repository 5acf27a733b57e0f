"""What each representation, stage, solver term and constant adds to accuracy on tables."""

import argparse
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from importlib import import_module
from pkgutil import iter_modules
from types import MappingProxyType
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from sklearn_lowrank import _table
from sklearn_lowrank._core.solvers.dispatch import solve_self_expression
from sklearn_lowrank._core.solvers.parameters import SolverParameters
from sklearn_lowrank._core.solvers.result import SolverResult
from sklearn_lowrank._utils.typing import FloatArray
from sklearn_lowrank.metrics import clustering_accuracy

from ._tables import MODELS, LabeledTable, add_data_options, load_columns, print_table

PACKAGE = "sklearn_lowrank"
CORE_MODULES = ("diffusion_cut", "pca", "points")
"""With the modules of `_table`, those whose constants are read at run time, not compiled in."""
OTHER_FEATURES = re.compile("view|partial|scores|cluster_score|outliers|validation")
"""Modules that a plain fit does not use."""


class Variant(NamedTuple):
    """Estimator parameters, and replacements for attributes named from the package's root."""

    parameters: Mapping[str, object] = MappingProxyType({})
    patches: Mapping[str, object] = MappingProxyType({})
    model: str = "FLRSC"


def solve_to_ones(kernels: FloatArray, parameters: SolverParameters, count: int) -> SolverResult:
    result = solve_self_expression(kernels, parameters, count)
    return result._replace(coef=np.ones_like(result.coef))


def return_none(*_: object) -> None:
    return None


def keep_cut(*arguments: object) -> object:
    return arguments[-1]


NO_KERNEL_SOLVE = {"_table.self_expression.solve_self_expression": solve_to_ones}
NO_LINEAR_SOLVE = {"_table.subspace.GRAM_TRACES": ()}
VARIANTS = {
    "FLRSC, defaults": Variant(),
    **{
        f"only {name}": Variant({"representation": name})
        for name in ("euclidean", "whitened", "subspace")
    },
    "no linear self-expression": Variant(patches=NO_LINEAR_SOLVE),
    "no kernel self-expression": Variant(patches=NO_KERNEL_SOLVE),
    "no self-expression": Variant(patches=NO_LINEAR_SOLVE | NO_KERNEL_SOLVE),
    "no whitening": Variant(patches={"_table.embedding.MIN_WHITENED_DIMENSIONS": 10**6}),
    "no k-means or mixture": Variant(
        patches={
            "_table.candidates.cut_by_centroids": return_none,
            "_table.fit.build_mixture_candidate": return_none,
        }
    ),
    "no modularity in the criterion": Variant(patches={"_table.criterion.MODULARITY_WEIGHT": 0}),
    "no rebalancing": Variant(patches={"_table.partition._rebalance_along_curves": keep_cut}),
    "no sparser graphs or rebalancing": Variant(
        patches={"_table.candidates.MAX_CURVE_DIMENSION": 0}
    ),
    "no residual clusters": Variant(
        patches={"_table.partition._replace_residual_clusters": keep_cut}
    ),
    "textbook spectral cut": Variant({"assign_labels": "spectral"}),
    "WTSPSC, defaults": Variant(model="WTSPSC"),
    "WTSPSC, no block-diagonal or low-rank term": Variant({"alpha": 0, "lam": 0}, model="WTSPSC"),
}


def iterate_constant_variants() -> Iterator[tuple[str, Variant]]:
    """Halve and double each numeric constant, in every module that imports it."""
    names = [f"_table.{each.name}" for each in iter_modules(_table.__path__)]
    names = [name for name in names if not OTHER_FEATURES.search(name)]
    names += [f"_core.{name}" for name in CORE_MODULES]
    users: dict[tuple[str, float], list[str]] = {}
    for name in names:
        for constant, value in vars(import_module(f"{PACKAGE}.{name}")).items():
            if constant.isupper() and type(value) in (int, float) and constant[0] != "_":
                users.setdefault((constant, value), []).append(name)
    for (constant, value), modules in users.items():
        for factor in 0.5, 2:
            changed = type(value)(value * factor)
            yield (
                f"{constant}={changed}",
                Variant(patches={f"{name}.{constant}": changed for name in modules}),
            )


def measure_variant(
    variant: Variant, columns: Mapping[str, list[LabeledTable]], has_count: bool
) -> dict[str, float]:
    def measure_table(table: LabeledTable) -> float:
        n_clusters = table.n_classes if has_count else None
        clusterer = MODELS[variant.model](n_clusters, **variant.parameters)
        metric = clustering_accuracy if has_count else adjusted_rand_score
        return metric(table.y, clusterer.fit_predict(table.X))

    with ExitStack() as stack:
        for target, value in variant.patches.items():
            stack.enter_context(patch(f"{PACKAGE}.{target}", value))
        return {name: np.mean(list(map(measure_table, tables))) for name, tables in columns.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument("--rows", default="", help="a regular expression that selects variants")
    parser.add_argument("--step", type=int, default=1, help="use every step-th table of a column")
    parser.add_argument("--constants", action="store_true", help="halve and double each constant")
    parser.add_argument("--no-count", action="store_true", help="the ARI with n_clusters=None")
    options = parser.parse_args()
    columns = {name: tables[:: options.step] for name, tables in load_columns(options).items()}
    variants = dict(iterate_constant_variants()) if options.constants else VARIANTS
    variants = {"FLRSC, defaults": Variant()} | {
        name: variant for name, variant in variants.items() if re.search(options.rows, name)
    }
    frame = pd.DataFrame(
        {
            name: measure_variant(each, columns, not options.no_count)
            for name, each in variants.items()
        }
    ).T
    frame["mean"] = frame.mean(axis=1)
    print_table("One change from the defaults", frame)
    # How much a choice among these rows would gain on a table that did not take part in it.
    scores = frame.drop(columns="mean")
    held_out = (
        [scores[name][scores.drop(columns=name).mean(axis=1).idxmax()] for name in scores]
        if len(columns) > 1
        else []
    )
    if held_out:
        print(f"The best row, chosen leave-one-table-out: {np.mean(held_out):.3f}")


if __name__ == "__main__":
    main()
