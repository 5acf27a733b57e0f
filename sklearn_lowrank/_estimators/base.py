"""The public methods of FLRSC and WTSPSC, which delegate to the table or the image back end."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags

from .._image.record import SuperpixelRecord, is_record_batch
from .._image.solve import ImageSolution
from .._utils.typing import FloatArray, IndexArray, LabelMap
from .backend import ClustererParameters, Samples, TableLike, delete_fitted_attributes
from .image_backend import ImageBackend
from .table_backend import TableBackend

SHARED_PARAMETERS = """assign_labels : {"auto", "merge", "spectral", "rank"}, default="auto"
        How the affinity becomes labels. ``"merge"`` joins adjacent regions of an image;
        ``"spectral"`` is the WTSPSC paper's cut; ``"rank"`` is the FLRSC paper's rank-constrained
        assignment. ``"auto"`` is ``"merge"`` on images and a diffusion-map cut on tables.
    merge_threshold : float, optional
        Images only: the cost at which merging stops when `n_clusters` is None.
    kernel : {"auto", "paper", "rbf", "linear", "precomputed"}, default="auto"
        A bank of kernels, as in `MultiKernelGram`. With ``"precomputed"``, ``X`` is a kernel of
        shape (n_samples, n_train) or a stack of shape (n_samples, n_train, n_kernels).
    views : list of slices, index arrays or lists of column names, optional
        Tables only: groups of columns that describe the same samples in different ways. Each gets
        its own representation and a learned weight. Columns in no view are ignored.
    representation : str, default="auto"
        Tables only: the geometry in which rows are compared. One of ``"euclidean"``,
        ``"standardized"``, ``"whitened"``, ``"cosine"``, ``"subspace"`` and ``"mixture"``.
        ``"auto"`` tries each that applies and keeps the best by a label-free criterion.
    preprocess : bool or "auto", default="auto"
        Tables only: whether to learn a representation and to center the kernels. False takes the
        rows as they are. ``"auto"`` is True when `kernel` is ``"auto"`` or ``"precomputed"``.
    n_links : int, "auto" or None, default="auto"
        Tables only: how many links each row keeps. ``"auto"`` follows the cluster size, and
        tries fewer for thin clusters. None keeps the whole self-expression, as the papers do.
    n_landmarks : int, "auto" or None, default="auto"
        Tables only: solve on this many landmarks, in time and memory linear in the rows.
        ``"auto"`` does so above 2,500 rows; None solves on every row, up to about 10,000.
    n_jobs : int, optional
        How many images to solve at once. A table uses the threads of BLAS instead.
    random_state : int, RandomState or None, default=0
        Chooses the rows that landmarks are learned from, and starts the ``"spectral"`` cut.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        A table's labels, from 0 or as in `partial_labels`.
        For images, see `solve` in place of these attributes.
    n_clusters_ : int
        The number of clusters, given or found.
    cluster_labels_ : ndarray of shape (n_clusters_,)
        The label of each column of `predict_proba`: 0, 1, ..., unless `partial_labels` has others.
    view_weights_ : ndarray of shape (n_views,)
        The weight of each view; they sum to 1. Without `views`, the table is one view.
    representation_ : str
        The representation that was chosen, or ``"views"`` or ``"precomputed"``.
    affinity_matrix_ : sparse array of shape (n_nodes, n_nodes)
        The graph that was cut. Its nodes are the rows, or the landmarks of a large table.
    node_labels_ : ndarray of shape (n_nodes,)
        The label of each node.
    kernel_weights_ : ndarray of shape (n_kernels,)
        The weight of each kernel, in [0, 1]. All are 1 for FLRSC.
    objective_history_ : ndarray of shape (n_iter_,)
        The solver's objective after each iteration.
    n_iter_ : int
        The iterations run.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any."""


class LowRankClusterer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, ClustererParameters
):
    """A clusterer of tables, kernel stacks and superpixel records. A subclass names the solver."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__doc__:  # The compiler has stripped its indentation.
            cls.__doc__ = cls.__doc__.replace("{shared}", SHARED_PARAMETERS.replace("\n    ", "\n"))

    def fit(self, X: Samples, y: object = None, *, partial_labels: ArrayLike | None = None) -> Self:
        """Cluster a table. Records are only validated: each image is solved alone, by `predict`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features), or list of records
            With ``kernel="precomputed"``, of shape (n_samples, n_samples[, n_kernels]).
        y : ignored
        partial_labels : array-like of int, of shape (n_samples,), optional
            Tables only: the known class of some rows, and -1 for the others. Labeled rows keep
            their class and guide the rest. The clusters are these classes, and as many new ones as
            `n_clusters` leaves room for.

        Returns
        -------
        self
        """
        delete_fitted_attributes(self)
        self._select_backend(X).fit(partial_labels)
        return self

    def fit_predict(
        self, X: Samples, y: object = None, *, partial_labels: ArrayLike | None = None
    ) -> IndexArray | list[LabelMap]:
        """Cluster a table, or segment each image.

        Parameters
        ----------
        X : array-like, sparse matrix or list of records
            As in `fit`.
        y : ignored
        partial_labels : array-like of int, of shape (n_samples,), optional
            As in `fit`.

        Returns
        -------
        labels : ndarray of shape (n_samples,), or list of label maps
        """
        delete_fitted_attributes(self)
        return self._select_backend(X).fit_predict(partial_labels)

    def predict(self, X: Samples) -> IndexArray | list[LabelMap]:
        """Label new rows without refitting, or segment each image.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features), or list of records
            With ``kernel="precomputed"``, of shape (n_samples, n_train[, n_kernels]).

        Returns
        -------
        labels : ndarray of shape (n_samples,), or list of label maps
        """
        return self._select_backend(X).predict()

    def predict_proba(self, X: TableLike) -> FloatArray:
        """The fuzzy membership of each row of a table in each cluster.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            With ``kernel="precomputed"``, of shape (n_samples, n_train[, n_kernels]).

        Returns
        -------
        memberships : ndarray of shape (n_samples, n_clusters_)
            Rows sum to 1, and the largest entry is that of the label from `predict`; see
            `cluster_labels_`. They rank rows by how firmly they belong, and are not calibrated.
        """
        return self._require_table_backend(X, "predict_proba").predict_proba()

    def transform(self, X: TableLike) -> FloatArray:
        """Map the rows of a table to the spectral embedding in which the clusters were found.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            As in `predict`. The rows need not have been in the fit.

        Returns
        -------
        embedding : ndarray of shape (n_samples, n_clusters_)
            The axes are rotated so that column j points toward cluster j.
        """
        return self._require_table_backend(X, "transform").transform()

    def score_samples(self, X: TableLike) -> FloatArray:
        """Score how typical each row is of the training table. Outliers score low.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            As in `predict`. The rows need not have been in the fit.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            The negated log distance to the nearest training rows, scaled so that those rows have
            a median near 0 and an interquartile range near 1.
        """
        return self._require_table_backend(X, "score_samples").score_samples()

    def score(self, X: Samples, y: Sequence[ArrayLike] | None = None) -> float:
        """Score the clustering on the rows of a table, without labels. Higher is better.

        The score is comparable between cluster counts and other settings, so a search needs no
        scorer. Images have no label-free score: they get the mean segmentation covering of `y`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features), or list of records
            As in `predict`. The rows need not have been in the fit.
        y : list of true segmentations, optional
            Required for images, and ignored for a table.

        Returns
        -------
        score : float
            From -1 to 1. It is near 1 if few neighbors of a row are in other clusters and no
            cluster is easy to split, and 0 for a single cluster.
        """
        return self._select_backend(X).score(y)

    def solve(self, record: SuperpixelRecord) -> ImageSolution:
        """Solve for one image, to inspect it or to cut it at many levels.

        Parameters
        ----------
        record : SuperpixelRecord

        Returns
        -------
        ImageSolution
            The affinity, the kernel weights, the objective's history and the hierarchy.
        """
        if not isinstance(record, SuperpixelRecord):
            raise TypeError(
                f"solve takes one record, from AMRSuperpixels; got {type(record).__name__}."
            )
        return ImageBackend(self, [record]).solve(record)

    @property
    def _n_features_out(self) -> int:
        return int(self.n_clusters_)

    def _select_backend(self, X: Samples) -> ImageBackend | TableBackend:
        return ImageBackend(self, X) if is_record_batch(X) else TableBackend(self, X)

    def _require_table_backend(self, X: Samples, method: str) -> TableBackend:
        if is_record_batch(X):
            raise ValueError(f"{method} takes a table. For an image's affinity, call solve.")
        return TableBackend(self, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
