"""Metrics that assign a class to each cluster."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from .._utils.typing import Mask
from ._contingency import Contingency, Truth, average_over_truths, build_contingency_tables


def clustering_accuracy(truth: Truth, labels: ArrayLike) -> float:
    """Fraction of samples labeled correctly under the best matching of clusters to classes.

    The matching is one-to-one. On label maps this is the segmentation accuracy, SA.

    Parameters
    ----------
    truth : array-like, or list of array-like
        The classes, of any shape and type. The scores against several truths are averaged.
    labels : array-like
        The clusters, of the same shape.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> clustering_accuracy(["ann", "ann", "bo", "bo"], [1, 1, 0, 2])
    0.75
    """
    return average_over_truths(_compute_accuracy, build_contingency_tables(truth, labels))


def purity(truth: Truth, labels: ArrayLike) -> float:
    """Fraction of samples that belong to the most frequent class of their cluster.

    Parameters
    ----------
    truth : array-like, or list of array-like
        The classes, of any shape and type. The scores against several truths are averaged.
    labels : array-like
        The clusters, of the same shape.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> purity(["ann", "ann", "bo", "bo"], [1, 1, 0, 2])
    1.0
    """
    return average_over_truths(_compute_purity, build_contingency_tables(truth, labels))


def matched_jaccard(truth: Truth, labels: ArrayLike) -> float:
    """Mean over classes of the Jaccard overlap with the matched cluster.

    The matching is that of :func:`clustering_accuracy`. A class left without a cluster counts 0.

    Parameters
    ----------
    truth : array-like, or list of array-like
        The classes, of any shape and type. The scores against several truths are averaged.
    labels : array-like
        The clusters, of the same shape.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> matched_jaccard(["ann", "ann", "bo", "bo"], [1, 1, 0, 2])
    0.75
    """
    return average_over_truths(_compute_matched_jaccard, build_contingency_tables(truth, labels))


def _compute_accuracy(table: Contingency) -> float:
    return float(table.overlaps[_find_matched_cells(table)].sum() / table.n_samples)


def _compute_matched_jaccard(table: Contingency) -> float:
    return float(table.compute_jaccard()[_find_matched_cells(table)].sum() / len(table.truth_sizes))


def _compute_purity(table: Contingency) -> float:
    majority_sizes = np.zeros(len(table.label_sizes))
    np.maximum.at(majority_sizes, table.columns, table.overlaps)
    return majority_sizes.sum() / table.n_samples


def _find_matched_cells(table: Contingency) -> Mask:
    """Mark the cells of the matching with the maximum overlap."""
    rows, columns = table.rows, table.columns
    if len(table.truth_sizes) > len(table.label_sizes):
        rows, columns = columns, rows
    n_rows, n_columns = rows.max() + 1, columns.max() + 1
    # Jaccard breaks ties, so that label numbering does not. Integer weights are exact.
    weights = np.round((table.overlaps + table.compute_jaccard() / (n_rows + 1)) * 2**20)
    # Each row gets a dummy column, which represents leaving it unmatched.
    dummy = np.arange(n_rows)
    cells = np.r_[rows, dummy].astype(np.int32), np.r_[columns, n_columns + dummy].astype(np.int32)
    graph = csr_array((np.r_[weights + 1, np.ones(n_rows)], cells))
    _, matches = min_weight_full_bipartite_matching(graph, maximize=True)
    return np.asarray(matches[rows] == columns)
