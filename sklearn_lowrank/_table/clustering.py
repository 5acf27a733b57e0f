"""A fitted table model with its views, known labels, embedding and scores."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import compress

import numpy as np

from .._utils.threads import limit_blas_threads
from .._utils.typing import FloatArray, IndexArray, Table
from .fit import fit_table
from .partial_labels import LabelExceptions, PartialLabels, apply_partial_labels
from .partition import needs_whole_solve
from .scores import TableScorer
from .settings import Settings
from .spectral_embedding import compute_node_embedding
from .view_columns import Columns
from .views import fit_views


class TableClustering:
    """Fits a table on construction, and answers every query about rows.

    Attributes
    ----------
    model : TableModel
        Its labels are indices into `classes`.
    classes : ndarray of shape (n_clusters,)
        The label of each cluster.
    labels : ndarray of shape (n_samples,)
    view_weights : ndarray of shape (n_views,)
    scorer : TableScorer
    """

    def __init__(
        self,
        X: Table,
        settings: Settings,
        views: Sequence[Columns] | None = None,
        partial_labels: PartialLabels | None = None,
    ) -> None:
        if partial_labels is not None:
            settings = settings._replace(n_clusters=len(partial_labels.classes))
        column_groups: list[Columns]
        self.view_weights: FloatArray
        # NumPy and SciPy each have a thread pool. On small matrices they only delay each other.
        is_cubic = needs_whole_solve(settings) or settings.kernel == "precomputed"
        with nullcontext() if is_cubic else limit_blas_threads():
            if views is None:
                model, self.view_weights = fit_table(X, settings), np.ones(1)
                column_groups = [] if settings.kernel == "precomputed" else [slice(None)]
            else:
                model, self.view_weights = fit_views(X, views, settings)
                column_groups = list(compress(views, self.view_weights))

        self.classes, self._exceptions = np.arange(model.n_clusters), None
        if partial_labels is not None:
            model = apply_partial_labels(model, X, partial_labels)
            self.classes = partial_labels.classes
            self._exceptions = LabelExceptions.learn(model, X, partial_labels)
        codes = model.label_training_rows(X)
        if partial_labels is not None:
            codes[partial_labels.indices] = partial_labels.codes
        self.model, self.labels = model, self.classes[codes]
        self.scorer = TableScorer(model, X, column_groups)

    def predict_labels(self, X: Table) -> IndexArray:
        """The label of each row of `X`."""
        codes = self.model.predict_labels(X)
        if self._exceptions is not None:
            indices, known_codes = self._exceptions.find_rows(X)
            codes[indices] = known_codes
        return self.classes[codes]

    def predict_memberships(self, X: Table) -> FloatArray:
        """The membership of each row of `X` in each of `classes`."""
        memberships = self.model.predict_memberships(X)
        if self._exceptions is not None:
            indices, known_codes = self._exceptions.find_rows(X)
            memberships[indices] = np.eye(len(self.classes))[known_codes]
        return memberships

    def embed_rows(self, X: Table) -> FloatArray:
        """The spectral embedding of the rows of `X`."""
        return self.model.interpolate_values(X, self._node_embedding)

    @cached_property
    def _node_embedding(self) -> FloatArray:
        return compute_node_embedding(self.model)
