"""The back end of FLRSC and WTSPSC for a table or a kernel stack."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core.solvers.parameters import TABLE_PRESETS
from .._table.clustering import TableClustering
from .._table.partial_labels import encode_partial_labels
from .._table.settings import Settings
from .._table.validation import check_unmasked
from .._table.view_columns import Columns, resolve_views
from .._utils.typing import FloatArray, IndexArray, Table
from .backend import Backend, ClustererParameters, TableLike, warn_of_convergence


class TableBackend(Backend):
    """Fits one model to all rows, and stores its attributes on the estimator."""

    def __init__(self, estimator: ClustererParameters, X: TableLike) -> None:
        super().__init__(estimator, TABLE_PRESETS)
        self.X = X
        if estimator.assign_labels == "merge" or estimator.merge_threshold is not None:
            raise ValueError("assign_labels='merge' and merge_threshold are for images only.")
        if estimator.views is not None and estimator.kernel == "precomputed":
            raise ValueError(
                "views selects columns of a table, so it excludes kernel='precomputed'. "
                "Pass one kernel for each view, as a stack."
            )

    def fit(self, partial_labels: ArrayLike | None) -> None:
        estimator, table = self.estimator, self._validate_table(reset=True)
        n_samples, n_clusters = table.shape[0], estimator.n_clusters or 1
        if n_clusters > n_samples:
            raise ValueError(f"n_samples={n_samples} should be >= n_clusters={n_clusters}.")
        known = None
        if partial_labels is not None:
            known = encode_partial_labels(partial_labels, n_samples, estimator.n_clusters)
        clustering = TableClustering(table, self._build_settings(), self._resolve_views(), known)
        model = clustering.model

        estimator._clustering_ = clustering
        estimator.labels_ = clustering.labels
        estimator.cluster_labels_ = clustering.classes
        estimator.view_weights_ = clustering.view_weights
        estimator.n_clusters_ = model.n_clusters
        estimator.representation_ = model.representation
        estimator.affinity_matrix_ = model.affinity
        estimator.node_labels_ = clustering.classes[model.node_labels]
        if model.node_of_row is not None:
            estimator.affinity_matrix_ = model.affinity[model.node_of_row][:, model.node_of_row]
            estimator.node_labels_ = estimator.labels_
        estimator.kernel_weights_ = model.solution.weights
        estimator.objective_history_ = model.solution.history
        estimator.n_iter_ = model.solution.n_iter

        if model.n_clusters < n_clusters:
            warn_of_convergence(
                f"Found {model.n_clusters} distinct rows, fewer than {n_clusters=}."
            )
        self.warn_if_unconverged(model.solution.converged, model.solution.n_iter)

    def fit_predict(self, partial_labels: ArrayLike | None) -> IndexArray:
        self.fit(partial_labels)
        labels: IndexArray = self.estimator.labels_
        return labels

    def predict(self) -> IndexArray:
        return self._get_clustering().predict_labels(self._validate_table(reset=False))

    def predict_proba(self) -> FloatArray:
        return self._get_clustering().predict_memberships(self._validate_table(reset=False))

    def transform(self) -> FloatArray:
        return self._get_clustering().embed_rows(self._validate_table(reset=False))

    def score_samples(self) -> FloatArray:
        return self._get_clustering().scorer.score_rows(self._validate_table(reset=False))

    def score(self, _: object) -> float:
        return self._get_clustering().scorer.compute_score(self._validate_table(reset=False))

    def _get_clustering(self) -> TableClustering:
        check_is_fitted(self.estimator, "labels_", msg="This %(name)s is not fitted on a table.")
        clustering: TableClustering = self.estimator._clustering_
        return clustering

    def _resolve_views(self) -> list[Columns] | None:
        estimator = self.estimator
        if estimator.views is None:
            return None
        feature_names = getattr(estimator, "feature_names_in_", None)
        return resolve_views(estimator.views, estimator.n_features_in_, feature_names)

    def _build_settings(self) -> Settings:
        estimator = self.estimator
        preprocess = bool(estimator.preprocess)
        if estimator.preprocess == "auto":
            preprocess = estimator.kernel in ("auto", "precomputed")
        return Settings(
            self.solver,
            estimator.n_clusters,
            estimator.kernel,
            preprocess,
            estimator.n_links,
            estimator.n_landmarks,
            estimator.assign_labels,
            check_random_state(estimator.random_state),
            estimator.representation,
        )

    def _validate_table(self, *, reset: bool) -> Table:
        estimator, X = self.estimator, self.X
        precomputed = estimator.kernel == "precomputed"
        if not precomputed and _has_multidimensional_samples(X):
            raise ValueError(
                f"{type(estimator).__name__} takes a 2-D table, but each sample of X has more than "
                "one axis. For several views of the same samples, join their columns and name the "
                "groups: views=[slice(0, d1), slice(d1, d1 + d2)] with X=numpy.hstack([X1, X2]) or "
                "scipy.sparse.hstack. For a stack of kernels, pass kernel='precomputed'. For "
                "aligned crops, such as faces, put GaborFeatures first. To segment photographs, "
                "put AMRSuperpixels first, or call segment."
            )
        check_unmasked(X)
        table = validate_data(estimator, X, reset=reset, accept_sparse="csr", allow_nd=precomputed)
        if table.ndim > 3 or 0 in table.shape:
            raise ValueError(
                f"X must have shape (n_samples, n_train, n_kernels); got {table.shape}."
            )
        return sparse.csr_array(table) if sparse.issparse(table) else table


def _has_multidimensional_samples(X: TableLike) -> bool:
    """Whether the samples of `X` have two or more axes each. Their shapes may differ."""
    if isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object and X.ndim):
        return len(X) > 0 and np.ndim(X[0]) >= 2
    return getattr(X, "ndim", 2) > 2
