"""The pipeline step that computes kernels."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core.kernels import KERNEL_BANKS, MAX_BYTES, compute_kernel_bank
from .._image.record import SuperpixelRecord, is_record_batch
from .._image.region_kernels import add_kernels
from .._table.representations import learn_whitened_embedding
from .._table.rows import find_distinct_rows
from .._table.validation import check_unmasked
from .._utils.typing import FloatArray, Table
from .._utils.validation import check_choice
from .backend import Samples, TableLike, delete_fitted_attributes
from .image_step import ImageStep


class MultiKernelGram(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Compute a bank of kernels, between an image's superpixels or between a table's rows.

    Parameters
    ----------
    kernels : {"auto", "paper", "rbf", "linear"}, default="auto"
        ``"auto"`` gives the kernels that `WTSPSC` would choose; on a table, three Gaussians after
        its default preprocessing. The others take the features as they are: ``"paper"`` is the
        WTSPSC paper's twelve, ``"rbf"`` one Gaussian and ``"linear"`` the cosine.

    Attributes
    ----------
    reference_ : ndarray or sparse array of shape (n_train, n_components)
        The table's training rows, preprocessed.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_lowrank import WTSPSC, MultiKernelGram
    >>> stack = MultiKernelGram("paper").fit_transform(load_iris().data)
    >>> stack.shape
    (150, 150, 12)
    >>> WTSPSC(3, kernel="precomputed").fit(stack).kernel_weights_.shape
    (12,)
    """

    set_output = ImageStep.set_output  # The output is records or a 3-D stack, never a table.

    def __init__(self, kernels: str = "auto") -> None:
        self.kernels = kernels

    def fit(self, X: Samples, y: object = None) -> Self:
        """Store a table's rows. There is nothing to learn from records.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_train, n_features), or list of records
        y : ignored

        Returns
        -------
        self
        """
        check_choice(self.kernels, "kernels", KERNEL_BANKS)
        delete_fitted_attributes(self)
        if is_record_batch(X):
            self.n_images_ = len(X)  # A pipeline that ends here must count as fitted.
            return self
        table = self._validate_table(X, reset=True)
        self._embedding_ = None
        if self.kernels == "auto":
            self._embedding_ = learn_whitened_embedding(table[find_distinct_rows(table)[0]])
        self.reference_ = self._embedding_(table) if self._embedding_ else table.copy()
        return self

    def transform(self, X: Samples) -> FloatArray | list[SuperpixelRecord]:
        """Add kernels to each record, or compare rows with the training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features), or list of records

        Returns
        -------
        kernels : ndarray of shape (n_samples, n_train, n_kernels), or list of records
            The array is for a clusterer with ``kernel="precomputed"``.
        """
        check_choice(self.kernels, "kernels", KERNEL_BANKS)
        if is_record_batch(X):
            return [add_kernels(record, self.kernels) for record in X]
        check_is_fitted(self, "reference_")
        table = self._validate_table(X, reset=False)
        points = self._embedding_(table).astype(table.dtype) if self._embedding_ else table
        return np.moveaxis(compute_kernel_bank(points, self.kernels, self.reference_), 0, 2)

    def _validate_table(self, X: TableLike, *, reset: bool) -> Table:
        check_unmasked(X)
        table = validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
        )
        shape = (
            table.shape[0],
            (table if reset else self.reference_).shape[0],
            KERNEL_BANKS[self.kernels],
        )
        if table.dtype.itemsize * shape[0] * shape[1] * (shape[2] + 4) > MAX_BYTES:
            raise ValueError(
                f"A kernel stack of shape {shape} would pass the limit of {MAX_BYTES // 2**30} "
                "GiB. Leave this step out and give the table to FLRSC or WTSPSC, which use "
                "landmarks."
            )
        return sparse.csr_array(table) if sparse.issparse(table) else table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
