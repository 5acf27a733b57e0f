import numpy as np
import pytest
from scipy import sparse

from sklearn_lowrank._core.label_propagation import propagate_labels


def make_path_graph(weights):
    return sparse.diags_array([weights, weights], offsets=[-1, 1], dtype=float).tocsr()


def test_probabilities_on_a_path_follow_the_resistances():
    probabilities = propagate_labels(make_path_graph([1, 0.5, 1]), np.array([0, -1, -1, 1]))
    np.testing.assert_allclose(probabilities[:, 1], [0, 0.25, 0.75, 1], atol=1e-9)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("absorption", [0.0, 0.1])
def test_result_is_the_limit_of_the_iterated_walk(absorption):
    rng = np.random.default_rng(0)
    weights = rng.random((30, 30)) * (rng.random((30, 30)) < 0.2)
    weights += weights.T
    labels = np.append([0, 1, 2, 0], np.full(26, -1))
    expected = np.zeros((30, 3))
    for _ in range(2000):
        expected = (1 - absorption) * weights @ expected / weights.sum(axis=1, keepdims=True)
        expected[:4] = np.eye(3)[labels[:4]]
    result = propagate_labels(sparse.csr_array(weights), labels, absorption=absorption)
    np.testing.assert_allclose(result, expected, atol=1e-8)


@pytest.mark.parametrize("absorption", [0.0, 0.1])
def test_components_without_labels_get_zero_rows(absorption):
    graph = make_path_graph([1, 0, 1, 0])
    result = propagate_labels(graph, np.array([0, -1, -1, -1, -1]), absorption=absorption)
    np.testing.assert_allclose(result[:, 0], [1, 1 - absorption, 0, 0, 0])
