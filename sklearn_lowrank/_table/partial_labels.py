"""Semi-supervised clustering: known labels are propagated over a fitted model's graph."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._core.label_propagation import propagate_labels
from .._utils.typing import FloatArray, IndexArray, Table
from .model import TableModel
from .rows import split_row_batches

ABSORPTION = 0.01
"""The probability that the random walk terminates at each step."""
MIN_CLUSTER_WEIGHT = 0.01
"""Positive, so that a node which reaches no label takes the class of its cluster."""
LABEL_WEIGHT = 10.0
"""The weight of a labeled row's links, relative to the degrees of its nodes."""


class PartialLabels(NamedTuple):
    """The labeled rows of a table."""

    indices: NDArray[np.intp]
    codes: NDArray[np.intp]
    """The class of each labeled row, as an index into `classes`."""
    classes: NDArray[np.intp]
    """The label of each cluster, ascending. New classes have the lowest unused labels."""


def encode_partial_labels(
    partial_labels: ArrayLike, n_samples: int, n_clusters: int | None
) -> PartialLabels | None:
    """Validate the ``partial_labels`` argument. Return None if no row is labeled."""
    values = np.ma.filled(partial_labels, -1)
    if values.shape != (n_samples,):
        raise ValueError(
            f"partial_labels must have one value for each row, shape ({n_samples},); "
            f"got {values.shape}."
        )
    if values.dtype == object:
        values = np.array(values.tolist())
    if values.dtype.kind not in "iuf" or not np.all(
        (values >= -1) & (values < 2**62) & (values == np.round(values))
    ):
        raise ValueError(
            "partial_labels must be integers: a class from 0, or -1 for an unlabeled row. "
            "pandas.factorize converts class names and missing values to that form."
        )
    indices = np.flatnonzero(values >= 0)
    if len(indices) == 0:
        return None
    labels = values[indices].astype(np.intp)
    known = np.unique(labels)
    n_clusters = n_clusters or len(known)
    if n_clusters < len(known):
        raise ValueError(f"partial_labels has {len(known)} classes, more than {n_clusters=}.")
    unused = np.setdiff1d(np.arange(n_clusters), known)[: n_clusters - len(known)]
    classes = np.union1d(known, unused)
    return PartialLabels(indices, np.searchsorted(classes, labels), classes)


def apply_partial_labels(model: TableModel, X: Table, labels: PartialLabels) -> TableModel:
    """Relabel the nodes of a model that was fitted on `X` with the codes of `labels`."""
    n_nodes, n_classes = len(model.node_labels), len(labels.classes)
    labeled_rows = X[labels.indices]
    links = sparse.vstack(
        [
            model.build_interpolation_matrix(labeled_rows[batch])
            for batch in split_row_batches(labeled_rows)
        ]
    )
    label_mass = (links.T @ sparse.eye_array(n_classes, format="csr")[labels.codes]).toarray()
    degrees = model.affinity.sum(axis=1)
    degrees = np.where(degrees > 0, degrees, degrees.mean() or 1)
    cluster_mass = np.eye(model.n_clusters)[model.node_labels].T @ label_mass
    cluster_weight = max(_compute_consistency(cluster_mass), MIN_CLUSTER_WEIGHT)
    _seed_new_classes(model, label_mass, cluster_mass)

    # One extra node stands for all labeled rows of a class, so the graph's size is bounded.
    class_links = sparse.csr_array(LABEL_WEIGHT * degrees[:, None] * label_mass)
    graph = sparse.block_array([[model.affinity, class_links], [class_links.T, None]], format="csr")
    seeds = np.concatenate([np.full(n_nodes, -1), np.arange(n_classes)])
    scores: FloatArray = propagate_labels(graph, seeds, absorption=ABSORPTION)[:n_nodes]
    # Full mass normalization would force equal class sizes; none favors the most labeled class.
    scores = _normalize_sums(scores / np.sqrt(np.maximum(degrees @ scores, 1e-300)))
    # Each class has one vote to share among the unsupervised clusters, however many labels it has.
    scores += cluster_weight * _normalize_sums(_normalize_sums(cluster_mass.T).T)[model.node_labels]
    scores[~scores.any(axis=1)] = label_mass.sum(axis=0)  # No label is reachable.
    if model.node_of_row is not None:
        scores[model.node_of_row[labels.indices]] = np.eye(n_classes)[labels.codes]
    return replace(model, node_labels=scores.argmax(axis=1), memberships=_normalize_sums(scores))


def _compute_consistency(cluster_mass: FloatArray) -> float:
    """How often two labeled rows of one cluster share their class: 0 by chance, 1 if always."""

    def compute_pair_agreement(counts: FloatArray) -> float:
        totals = counts.sum(axis=-1)
        agreeing, pairs = (np.maximum(each * (each - 1), 0).sum() for each in (counts, totals))
        return float((agreeing + 1) / (pairs + 1))

    chance = compute_pair_agreement(cluster_mass.sum(axis=0))
    return 1 - (1 - compute_pair_agreement(cluster_mass)) / max(1 - chance, 1e-6)


def _seed_new_classes(model: TableModel, label_mass: FloatArray, cluster_mass: FloatArray) -> None:
    """Give each class without labels the cluster with the fewest labels per node, in place."""
    new_classes = np.flatnonzero(~label_mass.any(axis=0))
    sizes = np.bincount(model.node_labels, minlength=model.n_clusters)
    shares = cluster_mass / np.maximum(cluster_mass.sum(axis=0), 1e-300)
    clusters = np.lexsort((-sizes, shares.max(axis=1).round(2)))
    labels_per_class = max(round(label_mass.sum() / (label_mass.shape[1] - len(new_classes))), 1)
    for new_class, cluster in zip(new_classes, clusters, strict=False):
        members = np.flatnonzero((model.node_labels == cluster) & (label_mass.sum(axis=1) < 0.5))
        # The label mass is spread over the cluster, since any one node may be atypical.
        label_mass[members, new_class] = labels_per_class / max(len(members), 1)
        cluster_mass[cluster, new_class] = labels_per_class


def _normalize_sums(scores: FloatArray) -> FloatArray:
    normalized: FloatArray = scores / np.maximum(scores.sum(axis=1, keepdims=True), 1e-300)
    return normalized


@dataclass(frozen=True, eq=False)
class LabelExceptions:
    """The labeled rows that interpolation between nodes would assign to another class."""

    rows: Table
    """Flattened, in the order of `keys`."""
    codes: IndexArray
    direction: FloatArray
    keys: FloatArray
    """The projections of the rows on `direction`, ascending."""

    @classmethod
    def learn(cls, model: TableModel, X: Table, labels: PartialLabels) -> Self | None:
        """Return None if there are no exceptions."""
        differs = model.predict_labels(X[labels.indices]) != labels.codes
        if not differs.any():
            return None
        rows = _flatten_rows(X[labels.indices[differs]])
        direction = np.random.default_rng(0).standard_normal(int(rows.shape[1]))
        keys = np.ravel(rows @ direction)
        order = np.argsort(keys)
        return cls(rows[order], labels.codes[differs][order], direction, keys[order])

    def find_rows(self, X: Table) -> tuple[IndexArray, IndexArray]:
        """The indices of the rows of `X` that equal an exception, and their class codes."""
        matches = np.empty(X.shape[0], dtype=np.intp)
        for batch in split_row_batches(X):
            rows = _flatten_rows(X[batch])
            nearest = np.searchsorted((self.keys[1:] + self.keys[:-1]) / 2, rows @ self.direction)
            candidates = self.rows[nearest]
            if sparse.issparse(rows) != sparse.issparse(candidates):
                rows, candidates = sparse.csr_array(rows), sparse.csr_array(candidates)
            matches[batch] = np.where((rows != candidates).sum(axis=1) == 0, nearest, -1)
        indices = np.flatnonzero(matches >= 0)
        return indices, self.codes[matches[indices]]


def _flatten_rows(X: Table) -> Table:
    return X.reshape(X.shape[0], -1) if X.ndim > 2 else X
