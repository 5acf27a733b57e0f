"""Accuracy on labeled tables and motion sequences, beside other clusterers."""

import argparse
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold, cross_val_score

from sklearn_lowrank._io.tables import read_table
from sklearn_lowrank.metrics import clustering_accuracy, clustering_accuracy_scorer

from ._table_peers import (
    MAX_QUADRATIC_ROWS,
    cluster_by_tuned_ridge,
    cluster_by_umap,
    make_count_free_peers,
    make_scikit_learn_peers,
)
from ._tables import (
    METRICS,
    MODELS,
    LabeledTable,
    add_data_options,
    load_columns,
    make_labeled_table,
    print_table,
)

type Result = dict[str, str | float]

OTHER_PEERS = {"ridge, tuned": cluster_by_tuned_ridge, "UMAP, KMeans": cluster_by_umap}
QUADRATIC = {"Ward", "AffinityPropagation", "HDBSCAN", "ridge, tuned"}


def run_methods(table: LabeledTable, pattern: str, n_seeds: int) -> Iterator[Result]:
    """Run each method that matches `pattern`. Each seed also shuffles the rows."""
    clusterers = {
        **make_scikit_learn_peers(table.n_classes),
        **{name: model(table.n_classes) for name, model in MODELS.items()},
        **make_count_free_peers(),
        **{f"{name}, no count": model() for name, model in MODELS.items()},
    }
    for name in [*clusterers, *OTHER_PEERS]:
        if not re.search(pattern, name) or (
            name in QUADRATIC and len(table.y) > MAX_QUADRATIC_ROWS
        ):
            continue
        clusterer = clusterers.get(name)
        is_random = clusterer is not None and "random_state" in clusterer.get_params()
        for seed in range(n_seeds if is_random else 1):
            order = np.random.default_rng(seed).permutation(len(table.y))
            X, y = table.X[order], table.y[order]
            if clusterer is None:
                labels = OTHER_PEERS[name](LabeledTable(X, y))
            else:
                if sparse.issparse(X) and not clusterer.__sklearn_tags__().input_tags.sparse:
                    X = X.toarray()
                labels = clusterer.set_params(
                    **{"random_state": seed} if is_random else {}
                ).fit_predict(X)
            metrics = METRICS | {"ARI": adjusted_rand_score}
            yield {
                "method": name,
                "count": labels.max() + 1,
                "true count": table.n_classes,
                "representation": getattr(clusterer, "representation_", ""),
                **{key: metric(y, labels) for key, metric in metrics.items()},
            }


def print_results(results: pd.DataFrame) -> None:
    def pivot_means(value: str) -> pd.DataFrame:
        return results.pivot_table(value, "table", "method", sort=False)

    for metric in [*METRICS, "ARI", "count"]:
        print_table(metric[0].upper() + metric[1:], pivot_means(metric))
    for title, metric, peers, suffix in [
        ("Accuracy above the best scikit-learn peer", "accuracy", make_scikit_learn_peers(1), ""),
        ("No count given: ARI above the better peer", "ARI", make_count_free_peers(), ", no count"),
    ]:
        means = pivot_means(metric)
        best = means.filter(list(peers)).max(axis=1)
        leads = means.filter([name + suffix for name in MODELS]).sub(best, axis=0).assign(peer=best)
        print_table(
            title,
            pd.concat(
                [
                    leads,
                    leads.drop(["motion", "easy"], errors="ignore")
                    .mean()
                    .to_frame("mean of tables")
                    .T,
                ]
            ),
        )
    chosen = results[results.method == "FLRSC"]
    print_table("FLRSC's representations", pd.crosstab(chosen.table, chosen.representation))


def measure_held_out_loss(table: LabeledTable, name: str) -> float:
    """Accuracy on each fifth after a fit on all rows, less that after a fit on the others."""
    folds, clusterer = KFold(5, shuffle=True, random_state=0), MODELS[name](table.n_classes)
    labels = clusterer.fit_predict(table.X)
    seen = [clustering_accuracy(table.y[fifth], labels[fifth]) for _, fifth in folds.split(labels)]
    unseen = cross_val_score(
        clusterer, table.X, table.y, cv=folds, scoring=clustering_accuracy_scorer
    )
    return float(np.mean(seen) - unseen.mean())


def load_user_table(path: Path, labels_path: Path) -> LabeledTable:
    data, y = read_table(path).data, labels_path.read_text(encoding="utf-8-sig").split()
    if len(y) != data.shape[0]:
        raise SystemExit(f"{path} has {data.shape[0]} rows, but {labels_path} has {len(y)} labels.")
    return make_labeled_table(data.reshape(len(y), -1), y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    parser.add_argument(
        "--table",
        nargs=2,
        type=Path,
        metavar=("DATA", "LABELS"),
        help="your own table, and a text file with one word for each row's class",
    )
    parser.add_argument("--methods", default="", help="a regular expression that selects methods")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--held-out", action="store_true", help="measure predict on unseen rows")
    options = parser.parse_args()
    columns = (
        {options.table[0].stem: [load_user_table(*options.table)]}
        if options.table
        else load_columns(options)
    )
    warnings.filterwarnings("ignore", module="(sklearn|umap)[.]")  # Peers meet disconnected graphs.

    if options.held_out:
        models = [name for name in MODELS if re.search(options.methods, name)]
        losses = pd.DataFrame(
            {
                name: {
                    column: np.mean([measure_held_out_loss(table, name) for table in tables])
                    for column, tables in columns.items()
                }
                for name in models
            }
        )
        print_table(
            "Accuracy lost on a held-out fifth",
            pd.concat([losses, losses.mean().to_frame("mean").T]),
        )
        return
    results = [
        result | {"table": column}
        for column, tables in columns.items()
        for table in tables
        for result in run_methods(table, options.methods, options.seeds if len(tables) == 1 else 1)
    ]
    print_results(pd.DataFrame(results))


if __name__ == "__main__":
    main()
