"""Label-free evidence that a view is informative: dependence on other views, or own structure."""

import numpy as np
from scipy.cluster.hierarchy import ward
from sklearn.utils.extmath import randomized_svd

from .._core.neighbors import find_nearest_neighbors
from .._utils.typing import FloatArray, IndexArray, Table
from .representations import LINEAR_RANGES
from .scaling import CountScaler, MeasurementScaler, compute_column_fill, contains_counts

PERMUTATION_COUNT = 20
SIGNIFICANCE = 5.0
"""Standard deviations above the permuted overlaps. Less counts as chance."""
MAX_MODES = 5


def find_neighborhoods(points: Table, rng: np.random.Generator) -> IndexArray:
    """The indices of each row's √n nearest rows, with ties broken at random."""
    row_count = points.shape[0]
    order = rng.permutation(row_count)
    neighbors = find_nearest_neighbors(points[order], round(row_count**0.5))[0]
    return order[neighbors][np.argsort(order)]


def compute_overlap(first: IndexArray, second: IndexArray) -> float:
    """The fraction of neighbors that two sets of neighborhoods share, beyond chance."""
    rows = np.arange(len(first))[:, None]
    is_neighbor = np.zeros((len(first), len(first)), dtype=bool)
    is_neighbor[rows, first] = True
    return float(is_neighbor[rows, second].mean() - first.shape[1] / (len(first) - 1))


def is_overlap_significant(first: IndexArray, second: IndexArray, rng: np.random.Generator) -> bool:
    """A permutation test, since hubs and duplicates widen the null distribution."""
    orders = (rng.permutation(len(first)) for _ in range(PERMUTATION_COUNT))
    null = [compute_overlap(first, order[second][np.argsort(order)]) for order in orders]
    return bool(compute_overlap(first, second) > SIGNIFICANCE * np.sqrt(np.mean(np.square(null))))


def has_own_structure(block: Table, rng: np.random.Generator) -> bool:
    """Whether a view differs from independent, unimodal noise columns."""
    if contains_counts(compute_column_fill(block)):
        return _has_dependent_columns(CountScaler.learn(block, reweight=True)(block), rng)
    points = MeasurementScaler.learn(block, np.arange(block.shape[1]), LINEAR_RANGES["euclidean"])(
        block
    )
    return _is_multimodal(points) or _has_dependent_columns(points, rng)


def _has_dependent_columns(block: Table, rng: np.random.Generator) -> bool:
    """Whether two random halves of the columns agree on the neighbors, as noise does not."""
    if block.shape[1] < 2:
        return False
    halves = [block[:, half] for half in np.array_split(rng.permutation(block.shape[1]), 2)]
    first, second = (find_neighborhoods(half, rng) for half in halves)
    return is_overlap_significant(first, second, rng)


def _is_multimodal(points: FloatArray) -> bool:
    """Whether the first principal component separates into a few groups.

    Splitting a uniform variable into j groups leaves 1/j² of its variance, and splitting a
    bell-shaped one leaves more.
    """
    values = np.sort(randomized_svd(points - points.mean(axis=0), 1, random_state=0)[0][:, 0])
    trimmed = len(values) // 20  # A few outliers are no group.
    costs = ward(values[trimmed : len(values) - trimmed, None])[:, 2] ** 2
    residuals = np.cumsum(costs)[::-1][:MAX_MODES]
    group_counts = np.arange(1, len(residuals) + 1)
    return bool(np.any(residuals < 0.5 * residuals[0] / group_counts**2))
