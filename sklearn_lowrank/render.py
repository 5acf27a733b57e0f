"""Results rendered as uint8 RGB arrays. Nothing here needs matplotlib."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageOps

from ._core.contrast import ContrastLimits, compute_contrast_limits
from ._core.masked_image import ImageLike, MaskedImage, as_masked_image
from ._core.region_statistics import measure_regions
from ._utils.chunks import iter_row_slices
from ._utils.typing import ByteImage, FloatArray, IndexArray, Mask, NumericArray
from ._utils.validation import check_number

__all__ = ["contact_sheet", "mean_colour_picture", "overlay_borders", "to_rgb"]

BORDER_COLOR = (255, 255, 0)
MASKED_COLOR = (128, 128, 128)


def to_rgb(image: ImageLike) -> ByteImage:
    """Convert any image to 8-bit RGB for display.

    uint8 keeps its values. Other types are stretched to the contrast limits that segmentation
    uses. Of several channels, the first three are shown.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, channels)
        The image.

    Returns
    -------
    ndarray of shape (height, width, 3)
        ``image`` itself if that is uint8 RGB already.

    Examples
    --------
    >>> to_rgb([[-1.0, 4095.0]]).tolist()
    [[[0, 0, 0], [255, 255, 255]]]
    """
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,):
        return np.asarray(image)
    masked_image = _read_display_image(image)
    limits = _compute_display_limits(masked_image)
    rgb = np.empty((*masked_image.shape, 3), np.uint8)
    for rows in iter_row_slices(masked_image.shape):
        _map_to_rgb(masked_image.values[rows], limits, out=rgb[rows])
    return rgb


def overlay_borders(
    image: ImageLike, labels: ArrayLike, *, shown_side: int = 1500, copy: bool = True
) -> ByteImage:
    """Draw the borders between regions, thick enough to see with the whole image on screen.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, channels)
        The image.
    labels : array-like of shape (height, width)
        Its regions. Label 0 is masked, and shown gray.
    shown_side : int, default=1500
        The length of the longer side on screen. A larger image gets thicker borders.
    copy : bool, default=True
        If False, a uint8 RGB image is drawn on in place.

    Returns
    -------
    ndarray of shape (height, width, 3)
        The rendered image.

    Examples
    --------
    >>> overlay_borders(np.zeros((1, 3)), [[1, 1, 2]]).tolist()
    [[[0, 0, 0], [255, 255, 0], [0, 0, 0]]]
    """
    check_number(shown_side, "shown_side", 1)
    rgb = to_rgb(image)
    labels = _check_label_shape(labels, rgb.shape[:2])
    is_input = isinstance(image, np.ndarray) and np.may_share_memory(rgb, image)
    if is_input and (copy or not rgb.flags.writeable):
        rgb = rgb.copy()
    radius = int(max(labels.shape) // shown_side)
    for rows in iter_row_slices(labels.shape):
        top = max(rows.start - radius, 0)
        borders = _find_borders(labels[top : rows.stop + radius + 1], radius)
        for mask, color in (
            (labels[rows] == 0, MASKED_COLOR),
            (borders[rows.start - top : rows.stop - top], BORDER_COLOR),
        ):
            rgb[rows][np.divmod(np.flatnonzero(mask), labels.shape[1])] = color
    return rgb


def mean_colour_picture(image: ImageLike, labels: ArrayLike) -> ByteImage:
    """Fill each region with its mean color.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, channels)
        The image.
    labels : array-like of shape (height, width)
        Its regions. Label 0 is masked, and shown gray.

    Returns
    -------
    ndarray of shape (height, width, 3)
        The rendered image.

    Examples
    --------
    >>> mean_colour_picture(np.uint8([[10, 30, 90]]), [[1, 1, 2]])[..., 0].tolist()
    [[20, 20, 90]]
    """
    masked_image = _read_display_image(image)
    labels = _check_label_shape(labels, masked_image.shape)
    if labels.dtype.kind not in "biu" or labels.min() < 0:
        raise ValueError(
            f"labels must be integers of at least 0; got dtype {labels.dtype} and a minimum of "
            f"{labels.min()}."
        )
    labels = labels.view(np.uint8) if labels.dtype == bool else labels
    means = measure_regions(masked_image.values[..., :3], labels).means
    return compute_region_palette(masked_image, means)[labels]


def compute_region_palette(image: ImageLike, means: FloatArray) -> ByteImage:
    """Return the color that displays each label's row of ``means``."""
    palette = np.empty((len(means), 3), np.uint8)
    _map_to_rgb(means, _compute_display_limits(_read_display_image(image)), out=palette)
    palette[0] = MASKED_COLOR
    return palette


def contact_sheet(
    images: Sequence[ImageLike] | NumericArray,
    labels: ArrayLike,
    *,
    per_cluster: int = 20,
    height: int = 64,
) -> ByteImage:
    """Tile images, with a row for each cluster, headed by its label and size.

    Parameters
    ----------
    images : sequence of array-like
        Images of any sizes.
    labels : array-like of shape (n_images,)
        Their clusters.
    per_cluster : int, default=20
        A larger cluster shows this many, evenly spaced through its members.
    height : int, default=64
        Of a row, in pixels.

    Returns
    -------
    ndarray of shape (sheet_height, sheet_width, 3)
        The sheet.

    Examples
    --------
    >>> contact_sheet(np.zeros((5, 8, 8)), [0, 1, 1, 1, 0]).shape
    (132, 262, 3)
    """
    check_number(per_cluster, "per_cluster", 1, integer=True)
    check_number(height, "height", 2, integer=True)
    labels = np.asarray(labels)
    if labels.shape != (len(images),) or labels.size == 0:
        raise ValueError(
            f"labels must have one entry for each of the {len(images)} images, and not be empty; "
            f"got shape {labels.shape}."
        )
    clusters, sizes = np.unique(labels, return_counts=True)
    thumbnails = [
        [_make_thumbnail(images[index], height) for index in indices]
        for indices in (_sample_members(labels == cluster, per_cluster) for cluster in clusters)
    ]
    aspect = np.median([tile.width / tile.height for row in thumbnails for tile in row])
    width, gap, margin = round(height * np.clip(aspect, 0.5, 2)), 2, 64
    column_count = min(sizes.max(), per_cluster)
    sheet = Image.new(
        "RGB", (margin + column_count * (width + gap), len(clusters) * (height + gap)), "white"
    )
    draw = ImageDraw.Draw(sheet)
    for row, (cluster, size) in enumerate(zip(clusters, sizes, strict=True)):
        top = row * (height + gap)
        draw.text((4, top + height // 2), f"{cluster}\nn = {size}", "black", anchor="lm")
        for column, tile in enumerate(thumbnails[row]):
            sheet.paste(
                ImageOps.contain(tile, (width, height)), (margin + column * (width + gap), top)
            )
    return np.array(sheet)


def _sample_members(is_member: Mask, maximum: int) -> list[int]:
    """Return the indices of up to ``maximum`` evenly spaced members."""
    members = np.flatnonzero(is_member)
    positions = np.linspace(0, len(members) - 1, min(len(members), maximum))
    return [int(members[round(position)]) for position in positions]


def _make_thumbnail(image: ImageLike, height: int) -> Image.Image:
    thumbnail = Image.fromarray(to_rgb(image))
    thumbnail.thumbnail((4 * height, 4 * height))
    return thumbnail


def _check_label_shape(labels: ArrayLike, image_shape: tuple[int, ...]) -> IndexArray:
    labels = np.asarray(labels)
    if labels.shape != image_shape:
        raise ValueError(f"labels must have the image's shape {image_shape}; got {labels.shape}.")
    return labels


def _read_display_image(image: ImageLike) -> MaskedImage:
    """As `as_masked_image`, but the last axis of an array always holds the bands."""
    if isinstance(image, MaskedImage | Image.Image):
        return as_masked_image(image)
    array = np.asanyarray(image)
    return as_masked_image(array, channel_axis=None if array.shape[2:] == (4,) else -1)


def _compute_display_limits(image: MaskedImage) -> list[ContrastLimits]:
    """Return the limits of each displayed band. Only RGB is known to have one unit."""
    band_count = min(image.band_count, 3)
    if image.values.dtype == np.uint8:
        return [ContrastLimits(0, 255)] * band_count
    if image.band_count == 3:
        return [compute_contrast_limits(image)] * band_count
    return [
        compute_contrast_limits(MaskedImage(image.values[..., band : band + 1], image.invalid_mask))
        for band in range(band_count)
    ]


def _map_to_rgb(values: NumericArray, limits: Sequence[ContrastLimits], out: ByteImage) -> None:
    """Quantize the first bands of ``values``. One shows as gray, two as magenta and green."""
    for band, band_limits in enumerate(limits):
        levels = band_limits.quantize(values[..., band])
        for channel in range(band, 3, len(limits)):
            out[..., channel] = levels


def _find_borders(labels: IndexArray, radius: int) -> Mask:
    borders = np.zeros(labels.shape, bool)
    borders[:-1] = labels[1:] != labels[:-1]
    borders[:, :-1] |= labels[:, 1:] != labels[:, :-1]
    for _ in range(radius):
        for view in (borders, borders.T):
            previous = view.copy("K")
            view[1:] |= previous[:-1]
            view[:-1] |= previous[1:]
    return borders
