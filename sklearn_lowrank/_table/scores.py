"""The scores of a fitted table model, calibrated on a sample of its training rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .._utils.typing import FloatArray, IndexArray, Table
from .cluster_score import ClusterScorer
from .model import TableModel
from .outliers import InputSpaceSearch, NeighborSearch, OutlierScorer
from .rows import find_distinct_rows, split_row_batches
from .view_columns import Columns

MIN_REFERENCE_ROWS = 2000


class TableScorer:
    """Computes `score` and `score_samples`.

    Calibration is deferred to the first call, so a fit costs only a copy of the sample.

    Parameters
    ----------
    model : TableModel
    X : table or kernel stack
        What `model` was fitted on.
    column_groups : sequence of slices or index arrays
        The groups of columns in which to look for outliers. Empty for a kernel stack.
    """

    def __init__(self, model: TableModel, X: Table, column_groups: Sequence[Columns]) -> None:
        self.model, self.column_groups = model, column_groups
        # Two rows for each node connect the nodes of a cluster.
        row_count = min(max(MIN_REFERENCE_ROWS, 2 * len(model.node_labels)), X.shape[0])
        self.rows = X[np.random.default_rng(0).choice(X.shape[0], row_count, replace=False)]
        if not column_groups:
            # The rows of a kernel stack are too large to keep.
            _ = self._cluster_scorer, self._outlier_scorer
            del self.rows, self._distinct_rows

    def compute_score(self, X: Table) -> float:
        """The score of the clustering on the rows of `X`."""
        escapes = [
            self._cluster_scorer.sum_escapes(*self._find_nodes_and_labels(X[batch]))
            for batch in split_row_batches(X)
        ]
        return self._cluster_scorer.compute_score(np.sum(escapes, axis=0))

    def score_rows(self, X: Table) -> FloatArray:
        """The outlier score of each row of `X`."""
        scorer = self._outlier_scorer
        return np.concatenate([scorer.score_rows(X[batch]) for batch in split_row_batches(X)])

    def _find_nodes_and_labels(self, X: Table) -> tuple[IndexArray, IndexArray]:
        return self.model.find_nearest_nodes(X)[0], self.model.predict_labels(X)

    @cached_property
    def _distinct_rows(self) -> Table:
        return self.rows[find_distinct_rows(self.rows)[0]] if self.column_groups else self.rows

    @cached_property
    def _cluster_scorer(self) -> ClusterScorer:
        nodes, labels = self._find_nodes_and_labels(self._distinct_rows)
        return ClusterScorer.learn(
            nodes, labels, len(self.model.node_labels), self.model.n_clusters
        )

    @cached_property
    def _outlier_scorer(self) -> OutlierScorer:
        rows = self._distinct_rows
        searches: list[NeighborSearch] = [
            self.model.find_nearest_nodes,
            *(InputSpaceSearch.learn(rows, columns) for columns in self.column_groups),
        ]
        return OutlierScorer.learn(searches, [find(rows) for find in searches])
