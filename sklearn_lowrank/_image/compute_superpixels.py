"""The function that replaces ``skimage.segmentation.slic``."""

import numpy as np
from numpy.typing import ArrayLike

from .._core.masked_image import ImageLike, MaskedImage, as_masked_image
from .._utils.typing import LabelMap
from .._utils.validation import check_number
from .boundary import Gradient
from .settings import DEFAULTS, MaxSide
from .superpixel_count import warn_if_count_differs
from .superpixels import label_even_superpixels
from .working_image import prepare_image


def compute_superpixels(
    image: ImageLike,
    n_segments: int = 100,
    *,
    mask: ArrayLike | None = None,
    gradient: Gradient = DEFAULTS.gradient,
    max_side: MaxSide = DEFAULTS.max_side,
    channel_axis: int | None = None,
) -> LabelMap:
    """Divide an image into a given number of connected superpixels of similar size.

    Parameters
    ----------
    image : array-like of shape (rows, columns) or (rows, columns, channels), or PIL image
        As :func:`segment` takes it.
    n_segments : int, default=100
        The exact number of superpixels. If the image has fewer unmasked pixels, or more separate
        unmasked pieces, the result has the nearest possible number, with a warning.
    mask : array-like of shape (rows, columns), optional
        True at the pixels to divide, as in :func:`skimage.segmentation.slic`.
    gradient, max_side, channel_axis
        As in :class:`AMRSuperpixels`. The working resolution rises above ``max_side`` where a
        superpixel would have fewer than 64 working pixels.

    Returns
    -------
    labels : ndarray of shape (rows, columns)
        4-connected superpixels, numbered from 1 in raster order; 0 marks masked pixels.

    Examples
    --------
    >>> from skimage import data
    >>> from sklearn_lowrank import compute_superpixels
    >>> int(compute_superpixels(data.coffee(), 250).max())
    250
    """
    check_number(n_segments, "n_segments", 1, integer=True)
    settings = DEFAULTS._replace(
        gradient=gradient, max_side=max_side, n_segments=n_segments
    ).check()
    masked_image = as_masked_image(image, channel_axis)
    if mask is not None:
        invalid_mask = ~np.asarray(mask, dtype=bool)
        if invalid_mask.shape != masked_image.shape:
            raise ValueError(
                f"mask must have the image's height and width, {masked_image.shape}; got the shape "
                f"{invalid_mask.shape}."
            )
        if masked_image.invalid_mask is not None:
            invalid_mask |= masked_image.invalid_mask
        masked_image = MaskedImage.from_bands(masked_image.values, invalid_mask)
    labels = label_even_superpixels(masked_image, prepare_image(masked_image, settings), n_segments)
    warn_if_count_differs(int(labels.max()), n_segments)
    return labels
