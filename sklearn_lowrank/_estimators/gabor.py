"""Gabor features of aligned crops."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from .._core.gabor import compute_gabor_features, count_gabor_features
from .._utils.typing import NumericArray
from .backend import delete_fitted_attributes


class GaborFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Describe aligned crops, such as faces, by the local energy in a bank of Gabor filters.

    The features hardly change with lighting or with small shifts. Left-right asymmetry, which in an
    upright face is mostly pose and side light, has a reduced weight. Nothing is learned: a crop's
    features do not depend on the other crops.

    Parameters
    ----------
    image_shape : (int, int), optional
        The rows and columns of a crop, when each comes as one flat row of a table. One of the two
        may be -1, as in `numpy.reshape`.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`, when the crops were flat.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_lowrank import GaborFeatures
    >>> digits = load_digits()
    >>> features = GaborFeatures().fit_transform(digits.images[:10])
    >>> flat = GaborFeatures(image_shape=(8, 8)).fit_transform(digits.data[:10])
    >>> bool((features == flat).all())
    True
    """

    def __init__(self, image_shape: tuple[int, int] | None = None) -> None:
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Validate the crops.

        Parameters
        ----------
        X : array-like of shape (n_samples, rows, columns) or (n_samples, rows * columns)
            Gray crops of one size. A last axis of up to four color channels is also taken.
        y : ignored

        Returns
        -------
        self
        """
        delete_fitted_attributes(self)
        self._n_features_out = count_gabor_features(*self._validate_crops(X, reset=True).shape[1:3])
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        """Compute the features.

        Parameters
        ----------
        X : array-like
            As in `fit`.

        Returns
        -------
        features : ndarray of shape (n_samples, n_features)
        """
        return compute_gabor_features(self._validate_crops(X, reset=False))

    def _validate_crops(self, X: ArrayLike, *, reset: bool) -> NumericArray:
        shape = self.image_shape
        if shape is not None and not (
            np.shape(shape) == (2,)
            and all(isinstance(side, Integral) and (side > 0 or side == -1) for side in shape)
            and max(shape) > 0
        ):
            raise ValueError(
                f"image_shape must be two positive integers, or one and -1; got {shape!r}."
            )
        if isinstance(X, list | tuple) and len({np.shape(crop) for crop in X}) > 1:
            raise ValueError("The crops differ in size; resize them to one size first.")
        crops: NumericArray
        if len(X.shape if hasattr(X, "shape") else np.asarray(X).shape) == 2:
            crops = validate_data(self, X, reset=reset)
            if shape is None or (flat_shape := _resolve_shape(shape, crops.shape[1])) is None:
                raise ValueError(
                    f"X has flat rows of {crops.shape[1]} pixels, so image_shape must give rows "
                    f"and columns with that product; got {shape!r}. Or pass an array of shape "
                    "(n_samples, rows, columns)."
                )
            return crops.reshape(-1, *flat_shape)
        crops = check_array(X, allow_nd=True, input_name="X", estimator=self)
        if crops.shape[3:] not in ((), (1,), (2,), (3,), (4,)) or 0 in crops.shape:
            raise ValueError(f"X must have shape (n_samples, rows, columns); got {crops.shape}.")
        if (
            shape is not None
            and _resolve_shape(shape, crops.shape[1] * crops.shape[2]) != crops.shape[1:3]
        ):
            raise ValueError(f"image_shape is {shape!r}, but the crops are {crops.shape[1:3]}.")
        return crops

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _resolve_shape(shape: tuple[int, int], pixel_count: int) -> tuple[int, int] | None:
    """Replace a side of -1. Return None if the shape cannot have `pixel_count` pixels."""
    rows, columns = (pixel_count // max(shape) if side == -1 else side for side in shape)
    return (rows, columns) if rows * columns == pixel_count else None
