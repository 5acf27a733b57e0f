"""Displays of images and their regions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .. import render
from .._core.masked_image import ImageLike
from .._image.record import SuperpixelRecord
from .._utils.typing import ByteImage, NumericArray
from .._utils.validation import check_choice
from ._display import Axes, AxesImage, Display, create_figure
from ._inspection import get_final_step, predict_image

_draw_borders = partial(render.overlay_borders, shown_side=500)
_RENDERERS: dict[str, Callable[[ImageLike, ArrayLike], ByteImage]] = {
    "borders": _draw_borders,
    "mean": render.mean_colour_picture,
}


class SegmentationDisplay(Display):
    """An image's regions.

    Parameters
    ----------
    image : array-like of shape (rows, columns) or (rows, columns, channels)
        The image.
    labels : array-like of shape (rows, columns)
        Its regions, from 1. Label 0 is masked and shown gray, so add 1 to labels that count from 0.

    Attributes
    ----------
    im_ : matplotlib.image.AxesImage
        The drawn image.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_lowrank import segment
    >>> photo = data.coffee()
    >>> display = SegmentationDisplay.from_predictions(photo, segment(photo), kind="mean")
    """

    def __init__(self, image: ImageLike, labels: ArrayLike) -> None:
        self.image = image
        self.labels = labels

    def plot(self, ax: Axes | None = None, *, kind: str = "borders") -> Self:
        """Draw the regions.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure.
        kind : {"borders", "mean"}, default="borders"
            The borders over the image, or each region in its mean color.
        """
        check_choice(kind, "kind", _RENDERERS)
        rgb = _RENDERERS[kind](self.image, self.labels)
        self.im_ = _show_image(self._prepare_axes(ax), rgb)
        return self

    @classmethod
    def from_predictions(cls, image: ImageLike, labels: ArrayLike, **options: Any) -> Self:
        """Draw a label map. The options are those of :meth:`plot`."""
        return cls(image, labels).plot(**options)

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, image: ImageLike | SuperpixelRecord, **options: Any
    ) -> Self:
        """Segment an image with a pipeline, and draw it. The options are those of :meth:`plot`."""
        record, labels = predict_image(estimator, image)
        return cls(record.image, labels).plot(**options)


class StagesDisplay(Display):
    """Four panels: an image, its boundary map, its superpixels and its regions.

    Parameters
    ----------
    record : SuperpixelRecord
        The image's record.
    labels : array-like of shape (rows, columns)
        Its regions.

    Attributes
    ----------
    ax_, figure_ : four matplotlib Axes, and their Figure
        Where it was drawn.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_lowrank import FLRSC, AMRSuperpixels
    >>> pipe = make_pipeline(AMRSuperpixels(), FLRSC(n_clusters=6))
    >>> StagesDisplay.from_estimator(pipe, data.coffee()).ax_[3].get_title()
    'regions: 6'
    """

    def __init__(self, record: SuperpixelRecord, labels: ArrayLike) -> None:
        self.record = record
        self.labels = labels

    def plot(self, ax: Sequence[Axes] | NDArray[np.object_] | None = None) -> Self:
        """Draw the stages.

        Parameters
        ----------
        ax : array-like of four matplotlib Axes, optional
            By default a row in a new figure.
        """
        image, labels = self.record.image, np.asarray(self.labels)
        mean_colors = render.mean_colour_picture(image, labels)
        region_count = np.count_nonzero(np.bincount(labels.ravel())[1:])
        panels = {
            "image": render.to_rgb(image),
            "boundary map": render.to_rgb(255 - self.record.boundary),
            f"superpixels: {self.record.n_superpixels}": _draw_borders(
                image, self.record.labels, shown_side=800
            ),
            f"regions: {region_count}": mean_colors,
        }
        if ax is None:
            height = 0.4 + 3.4 * min(labels.shape[0] / labels.shape[1], 1.5)
            ax = create_figure((14, height)).subplots(1, len(panels))
        axes = np.asarray(ax, dtype=object).ravel()
        if len(axes) != len(panels):
            raise ValueError(f"ax must contain {len(panels)} axes; got {len(axes)}.")
        self.ax_, self.figure_ = axes, axes[0].figure
        for panel_axes, (title, panel_image) in zip(axes, panels.items(), strict=True):
            _show_image(panel_axes, panel_image)
            panel_axes.set_title(title)
        return self

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, image: ImageLike | SuperpixelRecord, **options: Any
    ) -> Self:
        """Segment an image with a pipeline, and draw it. The options are those of :meth:`plot`."""
        return cls(*predict_image(estimator, image)).plot(**options)


class ContactSheetDisplay(Display):
    """Images, with a row for each cluster.

    Parameters
    ----------
    images : sequence of array-like
        Images of any sizes. Reshape the rows of a table first.
    labels : array-like of shape (n_images,)
        Their clusters.

    Attributes
    ----------
    im_ : matplotlib.image.AxesImage
        The sheet.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> display = ContactSheetDisplay.from_predictions(digits.images, digits.target)
    """

    def __init__(self, images: Sequence[ImageLike] | NumericArray, labels: ArrayLike) -> None:
        self.images = images
        self.labels = labels

    def plot(self, ax: Axes | None = None, *, per_cluster: int = 20) -> Self:
        """Draw the sheet.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default those of a new figure that fits the sheet.
        per_cluster : int, default=20
            A larger cluster shows this many, evenly spaced through its members.
        """
        sheet = render.contact_sheet(self.images, self.labels, per_cluster=per_cluster)
        figsize = sheet.shape[1] / 100 + 0.1, sheet.shape[0] / 100 + 0.1
        self.im_ = _show_image(self._prepare_axes(ax, figsize), sheet)
        return self

    @classmethod
    def from_predictions(
        cls, images: Sequence[ImageLike] | NumericArray, labels: ArrayLike, **options: Any
    ) -> Self:
        """Draw images by their labels. The options are those of :meth:`plot`."""
        return cls(images, labels).plot(**options)

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, images: Sequence[ImageLike] | NumericArray, **options: Any
    ) -> Self:
        """Draw the images that a clusterer or a pipeline was fitted on, by its ``labels_``."""
        check_is_fitted(get_final_step(estimator), "labels_")
        return cls(images, get_final_step(estimator).labels_).plot(**options)


def _show_image(ax: Axes, image: ByteImage) -> AxesImage:
    ax.set_axis_off()
    return ax.imshow(image)
