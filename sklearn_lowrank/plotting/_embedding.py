"""A two-dimensional display of a table's clusters."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.manifold import TSNE

from .._utils.typing import IndexArray
from .._utils.validation import check_number
from ._display import Axes, Display

_MAX_ANNOTATED_CLUSTERS = 60


class EmbeddingDisplay(Display):
    """A scatter plot of a table's rows, colored by cluster.

    Parameters
    ----------
    coordinates : array-like of shape (n_samples, 2)
    labels : array-like of shape (n_samples,)

    Attributes
    ----------
    scatter_ : matplotlib.collections.PathCollection
        The points.
    ax_, figure_ : matplotlib Axes and Figure
        Where they were drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_lowrank import FLRSC
    >>> X = load_iris().data
    >>> EmbeddingDisplay.from_estimator(FLRSC(3).fit(X), X).coordinates.shape
    (150, 2)
    """

    def __init__(self, coordinates: ArrayLike, labels: ArrayLike) -> None:
        self.coordinates = np.asarray(coordinates)
        self.labels = np.asarray(labels)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        max_samples: int = 1500,
        ax: Axes | None = None,
    ) -> Self:
        """Draw rows in a fitted model's spectral embedding, reduced to two dimensions by t-SNE.

        Parameters
        ----------
        estimator : FLRSC, WTSPSC, or a pipeline that ends in one
            Fitted on a table.
        X : array-like or sparse matrix of shape (n_samples, n_features)
        labels : array-like of shape (n_samples,), optional
            The classes to color by. By default the predicted clusters.
        max_samples : int, default=1500
            The maximum number of rows to draw. Large classes are subsampled first.
        ax : matplotlib Axes, optional
            By default those of a new figure.
        """
        check_number(max_samples, "max_samples", 2, integer=True)
        embedding = np.asarray(estimator.transform(X))
        labels = np.asarray(estimator.predict(X) if labels is None else labels)
        if labels.shape != (len(embedding),):
            raise ValueError(f"labels must have shape ({len(embedding)},); got {labels.shape}.")
        indices = _sample_classes(labels, max_samples)
        # The rows of an isolated cluster coincide, and t-SNE needs distinct neighbors.
        points = np.pad(embedding[indices], ((0, 0), (0, 2)))
        points += 1e-3 * np.random.default_rng(0).standard_normal(points.shape)
        tsne = TSNE(perplexity=min(30, len(points) / 4), max_iter=500, random_state=0)
        return cls(tsne.fit_transform(points), labels[indices]).plot(ax)

    def plot(self, ax: Axes | None = None, *, marker_size: float = 12) -> Self:
        """Draw the points, and each cluster's label at its median.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.
        marker_size : float, default=12
            The area of a marker, in points squared.
        """
        from matplotlib import colormaps

        if self.coordinates.shape != (self.labels.size, 2):
            raise ValueError(
                f"coordinates has shape {self.coordinates.shape} and labels {self.labels.shape}; "
                "expected (n, 2) and (n,)."
            )
        classes, codes = np.unique(self.labels, return_inverse=True)
        palette = colormaps["tab10" if len(classes) <= 10 else "tab20"]
        axes = self._prepare_axes(ax)
        colors = palette(codes % palette.N)
        x, y = self.coordinates.T
        self.scatter_ = axes.scatter(x, y, s=marker_size, c=colors, linewidths=0)
        if len(classes) <= _MAX_ANNOTATED_CLUSTERS:
            box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
            for code, label in enumerate(classes):
                x, y = np.median(self.coordinates[codes == code], axis=0)
                axes.text(x, y, str(label), ha="center", va="center", bbox=box, parse_math=False)
        axes.set(xticks=[], yticks=[])
        return self


def _sample_classes(labels: ArrayLike, max_samples: int) -> IndexArray:
    """Take random rows from each class in turn, so that small classes stay visible."""
    codes = np.unique(labels, return_inverse=True)[1]
    order = np.lexsort((np.random.default_rng(0).random(len(codes)), codes))
    ranks = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:max_samples]])
