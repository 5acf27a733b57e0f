"""Several views and partial labels through the command."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from sklearn_lowrank import WTSPSC

FIRST, GROUPS = make_blobs(60, n_features=6, random_state=0)
SECOND = np.random.default_rng(0).normal(8 * np.eye(3, 4)[GROUPS]) * 1000
IDS = pd.Index([f"s{number}" for number in range(60)], name="id")
KNOWN_ROWS = np.concatenate([np.flatnonzero(group == GROUPS)[:2] for group in (0, 1)])


@pytest.fixture
def fitted_inputs(monkeypatch):
    calls, fit = [], WTSPSC.fit_predict

    def record_fit(self, X, *arguments, **options):
        calls.append((X, self.views))
        return fit(self, X, *arguments, **options)

    monkeypatch.setattr(WTSPSC, "fit_predict", record_fit)
    return calls


@pytest.mark.parametrize("inputs", ["a.csv b.csv", "a.csv b.npy", "cells.mat", "views.npz"])
def test_several_tables_are_views_paired_by_id(run_command, fitted_inputs, inputs):
    pd.DataFrame(FIRST, IDS).to_csv("a.csv")
    pd.DataFrame(SECOND, IDS).sample(frac=1, random_state=0).to_csv("b.csv")
    np.save("b.npy", SECOND)
    np.savez("views.npz", X0=FIRST, X1=SECOND, y=GROUPS)
    cells = np.empty(2, object)
    cells[:] = FIRST, csc_array(SECOND)
    savemat("cells.mat", {"X": cells, "Y": np.eye(3)[GROUPS]})
    result = run_command("cluster", *inputs.split(), "-k", 3)
    assert result.status == 0 and "View weights" in result.err
    data, views = fitted_inputs[0]
    np.testing.assert_allclose(csc_array(data).toarray(), np.hstack([FIRST, SECOND]))
    assert views == [slice(0, 6), slice(6, 10)]
    assert adjusted_rand_score(GROUPS, pd.read_csv("clusters.csv").label) == 1


def test_views_of_different_samples_are_refused(run_command):
    frame = pd.DataFrame(FIRST, IDS)
    frame.to_csv("a.csv")
    frame[1:].to_csv("short.csv")
    frame.rename({"s7": "x"}).to_csv("other.csv")
    assert "59 and 60 rows" in run_command("cluster", "a.csv", "short.csv").errors[0]
    assert "id 's7'" in run_command("cluster", "a.csv", "other.csv").errors[0]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(["cat", "@dog"], ["cat", "'@dog", "new_1"]), ([5, 0], [5, 0, 1])],
)
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_known_classes_are_kept_and_a_new_one_is_found(run_command, name, classes, expected):
    frame = pd.DataFrame(FIRST).add_prefix("f")
    frame["kind"] = pd.Series(np.array(classes)[GROUPS[KNOWN_ROWS]], KNOWN_ROWS)
    frame.to_csv("t.csv", index=False)
    frame.to_excel("t.xlsx", index=False)
    frame.to_parquet("t.parquet")
    assert run_command("cluster", name, "--partial-labels", "kind", "-k", 3).status == 0
    assert pd.read_csv("clusters.csv").label.tolist() == [expected[group] for group in GROUPS]


def test_partial_labels_from_a_variable(run_command):
    savemat("t.mat", {"X": FIRST, "known": np.where(np.arange(60) < 15, GROUPS + 1.0, -1)})
    assert run_command("cluster", "t.mat", "--partial-labels", "known").status == 0
    assert pd.read_csv("clusters.csv").label.tolist() == (GROUPS + 1).tolist()
    assert (
        "no column or variable 'y'" in run_command("cluster", "t.mat", "--partial-labels", "y").err
    )
