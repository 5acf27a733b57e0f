"""The default must find the representation in which a table's clusters are plain."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import loadmat
from sklearn.datasets import load_digits, load_wine, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from sklearn_lowrank import FLRSC, WTSPSC
from sklearn_lowrank._core.solvers.irls import solve_irls
from sklearn_lowrank._core.solvers.parameters import TABLE_PRESETS
from sklearn_lowrank._table import self_expression, subspace
from sklearn_lowrank._table.representation_names import REPRESENTATIONS
from sklearn_lowrank.metrics import clustering_accuracy

NUISANCES = {
    "nothing": lambda rng, n: np.empty((n, 0)),
    "zero columns": lambda rng, n: np.zeros((n, 40)),
    "constant": lambda rng, n: np.full((n, 1), 1e6),
    "3 categories": lambda rng, n: np.eye(3)[rng.integers(3, size=n)],
    "10 categories": lambda rng, n: np.eye(10)[rng.integers(10, size=n)],
    "60 categories": lambda rng, n: np.eye(60)[rng.integers(60, size=n)],
    "income": lambda rng, n: rng.normal(5e4, 1e4, (n, 1)),
    "skewed income": lambda rng, n: rng.lognormal(10, 1, (n, 1)),
    "identifier": lambda rng, n: 1e5 + rng.permutation(n)[:, None],
    "noise columns": lambda rng, n: rng.normal(size=(n, 20)),
}


def make_separated_groups(rng, sizes, n_features):
    """Unit Gaussians whose centers are 30 apart on a rotated line."""
    direction = rng.uniform(0.5, 1, n_features) * rng.choice([-1, 1], n_features)
    y = np.repeat(np.arange(len(sizes)), sizes)
    centers = 30 * y[:, None] * direction / np.linalg.norm(direction)
    return centers + rng.normal(size=centers.shape), y


def make_subspaces(rng, sizes, n_features, dimension, noise):
    y = np.repeat(np.arange(len(sizes)), sizes)
    bases = np.linalg.qr(rng.normal(size=(len(sizes), n_features, dimension)))[0]
    X = np.einsum("nds,ns->nd", bases[y], rng.normal(size=(len(y), dimension)))
    return X + noise * rng.normal(size=X.shape), y


def make_masked_subspaces():
    """Subspaces that share three strong directions, so that near rows are of any class."""
    rng = np.random.default_rng(0)
    X, y = make_subspaces(rng, [30] * 12, 200, 12, 0.001)
    return X + 30 * rng.normal(size=(len(y), 3)) @ rng.normal(size=(3, 200)), y


@given(
    seed=st.integers(0, 999),
    sizes=st.lists(st.integers(30, 200), min_size=2, max_size=5),
    n_features=st.integers(2, 12),
    unit=st.sampled_from([1e-3, 1, 1e4]),
    nuisance=st.sampled_from(list(NUISANCES)),
    model=st.sampled_from([FLRSC, WTSPSC]),
)
def test_separated_groups_in_any_unit_beside_any_nuisance(
    seed, sizes, n_features, unit, nuisance, model
):
    rng = np.random.default_rng(seed)
    X, y = make_separated_groups(rng, sizes, n_features)
    X = unit * np.hstack([X, NUISANCES[nuisance](rng, len(y))])
    assert adjusted_rand_score(y, model(len(sizes)).fit_predict(X)) >= 0.95


@settings(max_examples=15)
@given(seed=st.integers(0, 999), n_features=st.integers(2, 30), count=st.integers(2, 5))
def test_separated_groups_with_a_unit_for_each_column(seed, n_features, count):
    rng = np.random.default_rng(seed)
    X, y = make_separated_groups(rng, rng.integers(40, 120, count), n_features)
    X = np.hstack([X, rng.normal(size=(len(y), 1))]) * 10 ** rng.uniform(-4, 4, n_features + 1)
    assert adjusted_rand_score(y, FLRSC(count).fit_predict(X)) >= 0.95


@settings(max_examples=25)
@given(
    seed=st.integers(0, 999),
    sizes=st.lists(st.integers(60, 150), min_size=2, max_size=4),
    dimension=st.integers(1, 6),
    codimension=st.integers(2, 40),
    unit=st.sampled_from([1e-3, 1, 1e4]),
    n_zero_columns=st.sampled_from([0, 30]),
    model=st.sampled_from([FLRSC, WTSPSC]),
)
def test_planted_subspaces_in_any_unit(
    seed, sizes, dimension, codimension, unit, n_zero_columns, model
):
    X, y = make_subspaces(np.random.default_rng(seed), sizes, dimension + codimension, dimension, 0)
    X = unit * np.hstack([X, np.zeros((len(y), n_zero_columns))])
    assert adjusted_rand_score(y, model(len(sizes)).fit_predict(X)) >= 0.95


@pytest.mark.parametrize("n_rows", [200, 3000])
@pytest.mark.parametrize("offset", [0, 50])
def test_crossing_planes_are_separated_for_unseen_rows_too(model, n_rows, offset):
    X, y = make_subspaces(np.random.default_rng(1), [n_rows] * 2, 3, 2, 0.001)
    fitted = model(2).fit(X[::2] + offset)
    assert fitted.representation_ == "mixture"
    assert adjusted_rand_score(y, fitted.predict(X + offset)) >= 0.95


@pytest.mark.parametrize(
    ("sizes", "n_features"),
    [([1000, 20, 20], 20), ([1500, 8, 20], 2), ([1000, 5, 8], 5), ([20_000, 100, 30], 2)],
)
def test_a_small_distant_class_is_found(sizes, n_features):
    X, y = make_blobs(sizes, centers=50 * np.eye(3, n_features, -1), random_state=0)
    assert adjusted_rand_score(y, FLRSC(3).fit_predict(X)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_noisy_moons_are_cut_at_their_bridge(seed):
    X, y = make_moons(1500, noise=0.09, random_state=seed)
    assert adjusted_rand_score(y, FLRSC(2).fit_predict(X)) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_spirals(seed):
    rng, y = np.random.default_rng(seed), np.arange(600) % 3
    t = rng.random(600)
    points = (1 + 3 * t) * np.exp(1j * (5 * t + 2 * np.pi * y / 3))
    X = np.column_stack([points.real, points.imag]) + 0.05 * rng.normal(size=(600, 2))
    assert adjusted_rand_score(y, FLRSC(3).fit_predict(X)) > 0.98


def test_a_narrow_table_of_rare_indicators_is_not_read_as_documents():
    rng, y = np.random.default_rng(0), np.arange(1500) % 5
    prototypes = np.repeat(np.eye(5, 10, -1, dtype=bool), 3, axis=1)  # The first is all zeros.
    X = 1.0 * (prototypes[y] ^ (rng.random((1500, 30)) < 0.02))
    assert adjusted_rand_score(y, FLRSC(5).fit_predict(X)) > 0.95


def test_a_rare_digit_is_found(model):
    X, y = load_digits(return_X_y=True)
    rows = np.r_[np.flatnonzero(y == 0), np.flatnonzero(y == 6)[:10]]
    assert adjusted_rand_score(y[rows], model(2).fit_predict(X[rows])) == 1


@pytest.mark.parametrize("sizes", [[1340, 260, 260, 140], [1200, 780, 20], [300, 4, 6]])
def test_uneven_groups_in_one_column(sizes):
    X, y = make_blobs(sizes, centers=9 * np.arange(len(sizes))[:, None] ** 1.5, random_state=0)
    assert adjusted_rand_score(y, FLRSC(len(sizes)).fit_predict(X)) > 0.99


def test_uneven_gaussians_that_overlap_in_two_columns():
    X, y = make_blobs([1200, 700, 150], centers=[[0, 0], [9, 0], [0, 4.5]], random_state=0)
    assert clustering_accuracy(y, FLRSC(3).fit_predict(X)) > 0.98


def test_fewer_clusters_than_groups_joins_the_nearest_groups():
    centers = [[0, 0], [0, 30], [30, 0], [900, 0], [900, 30]]
    X, y = make_blobs([200, 200, 30, 30, 200], centers=centers, random_state=0)
    assert adjusted_rand_score(y > 2, FLRSC(2).fit_predict(X)) == 1


def test_columns_in_different_units_are_standardized(model):
    X, y = load_wine(return_X_y=True)
    assert clustering_accuracy(y, model(3).fit_predict(X)) > 0.9
    assert clustering_accuracy(y, model(3, representation="euclidean").fit_predict(X)) < 0.8


@pytest.mark.parametrize("name", REPRESENTATIONS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_named_representation_is_used(blobs, name, container):
    X, y = container(blobs[0]), blobs[1]
    fitted = FLRSC(4, representation=name).fit(X)
    assert fitted.representation_ == name
    assert adjusted_rand_score(y, fitted.labels_) == 1
    assert_array_equal(fitted.predict(X), fitted.labels_)


def test_the_factored_coefficients_are_those_of_the_solver():
    X = np.random.default_rng(0).normal(size=(40, 8)) * np.geomspace(1, 0.01, 8)
    scaler, solver = subspace.HomogeneousScaler.learn(X, np.arange(8)), TABLE_PRESETS["flrsc"]
    rows = scaler(X)
    coef = solve_irls(subspace.GRAM_TRACES[0] * (rows @ rows.T)[None] / len(X), solver).coef
    embedding, _ = next(subspace.iterate_subspace_embeddings(X, scaler, solver, 2, required=True))
    expected = coef / np.sqrt(np.outer(coef.diagonal(), coef.diagonal()))
    assert_allclose(embedding(X) @ embedding(X).T, expected, atol=1e-6)


def test_the_linear_coefficients_separate_what_distances_cannot(model, monkeypatch):
    X, y = make_masked_subspaces()
    assert clustering_accuracy(y, model(12, representation="subspace").fit_predict(X)) > 0.9
    # Coefficients proportional to the Gram matrix are no self-expression.
    monkeypatch.setattr(subspace, "solve_gram_spectrum", lambda values, *_: values)
    assert clustering_accuracy(y, model(12, representation="subspace").fit_predict(X)) < 0.6


def test_the_default_depends_on_the_linear_coefficients(model, monkeypatch):
    X, y = make_subspaces(np.random.default_rng(0), [60] * 12, 30, 12, 0)
    fitted = model(12).fit(X)
    assert fitted.representation_ == "subspace"
    monkeypatch.setattr(
        subspace, "solve_gram_spectrum", lambda values, *_: 1.0 * (values == values.max())
    )
    assert (
        clustering_accuracy(y, fitted.labels_)
        > clustering_accuracy(y, model(12).fit_predict(X)) + 0.1
    )


@pytest.mark.parametrize("n_samples", [200, 900])
def test_the_kernel_coefficients_weight_the_links(model, n_samples, monkeypatch):
    X, _ = make_blobs(n_samples, 5, centers=3, random_state=0)
    solved = model(3).fit(X).affinity_matrix_
    solve = self_expression.solve_self_expression

    def solve_to_ones(kernels, *arguments):
        return solve(kernels, *arguments)._replace(coef=np.ones_like(kernels[0]))

    monkeypatch.setattr(self_expression, "solve_self_expression", solve_to_ones)
    assert abs(solved - model(3).fit(X).affinity_matrix_).sum() > 0.02 * solved.sum()


def test_motion_sequences(data_home):
    sequences = [np.load(path) for path in sorted(data_home.glob("motion/*.npz"))[::8]]
    if not sequences:
        pytest.skip("SKLEARN_LOWRANK_DATA has no motion sequences")
    scores = []
    for sequence in sequences:
        with sequence:
            X, y = sequence["X"], sequence["y"]
        scores.append(clustering_accuracy(y, FLRSC(len(np.unique(y))).fit_predict(X)))
    assert np.mean(scores) >= 0.955


def test_faces_in_any_lighting(data_home):
    path = data_home / "tables" / "EYaleB.mat"
    if not path.exists():
        pytest.skip("SKLEARN_LOWRANK_DATA has no Extended Yale B")
    variables = loadmat(path, spmatrix=False)
    fitted = FLRSC(38).fit(variables["X"])
    assert fitted.representation_ == "subspace"
    assert (
        clustering_accuracy(variables.get("Y", variables.get("y")).ravel(), fitted.labels_) >= 0.93
    )
