"""Table 2 of the WTSPSC paper, and each model's sensitivity and convergence, on Yale and ORL."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.preprocessing import scale

from sklearn_lowrank import FLRSC, WTSPSC
from sklearn_lowrank._core.spectral import compute_spectral_labels
from sklearn_lowrank.datasets import fetch_orl, fetch_yale

from ._paper_settings import AS_IN_PAPERS, PAPER_WTSPSC
from ._tables import METRICS, LabeledTable, print_table

PAPER_FLRSC = FLRSC(kernel="linear", p=0.8, alpha=0.2, beta=1, rho=1.1, **AS_IN_PAPERS)
METHODS = {
    "LRR": clone(PAPER_FLRSC).set_params(p=1, alpha=0),
    "FLRSC": PAPER_FLRSC,
    "WTSPSC, one Gaussian": clone(PAPER_WTSPSC).set_params(kernel="rbf"),
    "WTSPSC": PAPER_WTSPSC,
}
PUBLISHED = {
    "LRR": [0.470, 0.526, 0.543, 0.663, 0.812, 0.698],
    "WTSPSC": [0.685, 0.680, 0.715, 0.728, 0.858, 0.795],
}
SWEEPS: dict[str, dict[str, list[float]]] = {
    "WTSPSC": {
        "p": [0.2, 0.5, 1],
        "alpha": [0, 0.1, 1],
        "beta": [0.1, 1, 100],
        "lam": [0, 1, 10],
        "mu": [1, 3, 100],
    },
    "FLRSC": {"p": [0.2, 0.5, 1], "alpha": [0, 2, 20], "beta": [0.3, 3, 30]},
}
SWEEP_ITERATIONS = 20


def measure_scores(clusterer: FLRSC | WTSPSC, table: LabeledTable, n_seeds: int = 20) -> pd.Series:
    """One solve, then the mean over seeds of the cut, which alone is random."""
    affinity = clusterer.set_params(n_clusters=table.n_classes).fit(table.X).affinity_matrix_
    cuts = [compute_spectral_labels(affinity, table.n_classes, s) for s in range(n_seeds)]
    return pd.DataFrame([{n: f(table.y, cut) for n, f in METRICS.items()} for cut in cuts]).mean()


def print_table_2(raw: dict[str, LabeledTable], scaled: dict[str, LabeledTable]) -> None:
    rows = {}
    for name, clusterer in METHODS.items():
        if name in PUBLISHED:
            rows[f"{name}, published"] = PUBLISHED[name]
        rows[name] = [s for table in scaled.values() for s in measure_scores(clusterer, table)]
    rows["WTSPSC, raw pixels"] = [
        s for table in raw.values() for s in measure_scores(PAPER_WTSPSC, table)
    ]
    rows["WTSPSC, library defaults"] = [
        metric(table.y, WTSPSC(table.n_classes).fit_predict(table.X))
        for table in raw.values()
        for metric in METRICS.values()
    ]
    columns = [f"{name} {metric}" for name in raw for metric in METRICS]
    print_table("Table 2", pd.DataFrame(rows, columns).T)


def print_sensitivity(method: str, tables: dict[str, LabeledTable]) -> None:
    base = clone(METHODS[method]).set_params(max_iter=SWEEP_ITERATIONS)

    def format_accuracies(**change: float) -> str:
        clusterer = clone(base).set_params(**change)
        return " / ".join(
            f"{measure_scores(clusterer, t, 3).accuracy:.3f}" for t in tables.values()
        )

    unchanged, rows = format_accuracies(), {}
    for name, values in SWEEPS[method].items():
        cells = {value: format_accuracies(**{name: value}) for value in values}
        cells[getattr(base, name)] = f"**{unchanged}**"
        rows[name] = [f"{value}: {cells[value]}" for value in sorted(cells)]
    print_table(f"Sensitivity of {method}", pd.DataFrame(rows, [""] * 4).T)


def print_convergence(tables: dict[str, LabeledTable]) -> None:
    steps, rows = [1, 2, 5, 10, 20, 50, 100], {}
    for method in SWEEPS:
        for name, table in tables.items():
            clusterer = clone(METHODS[method]).set_params(n_clusters=table.n_classes, max_iter=100)
            history = clusterer.fit(table.X).objective_history_
            values = [history[step - 1] if step <= len(history) else np.nan for step in steps]
            rises = np.count_nonzero(np.diff(history) > 1e-6 * history[-1])
            rows[f"{method}, {name}"] = [*values, str(len(history)), str(rises)]
    print_table("Convergence", pd.DataFrame(rows, [*steps, "iterations", "rises"]).T)


def main() -> None:
    raw = {
        "Yale": LabeledTable(*fetch_yale(return_X_y=True)),
        "ORL": LabeledTable(*fetch_orl(return_X_y=True)),
    }
    scaled = {name: table._replace(X=scale(table.X)) for name, table in raw.items()}
    print_table_2(raw, scaled)
    for method in SWEEPS:
        print_sensitivity(method, scaled)
    print_convergence(scaled)


if __name__ == "__main__":
    main()
