"""The image type that carries every band and one mask from the reader to the features."""

import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image

from .._utils.chunks import iter_row_slices
from .._utils.limits import MAX_PIXELS
from .._utils.typing import Mask, NumericArray
from .._utils.validation import check_number
from .alpha import is_alpha_band

type ImageLike = ArrayLike | Image.Image | MaskedImage

# A longer last axis is as likely to hold the slices of a volume as the bands of an image.
_MAX_IMPLICIT_BANDS = 8


@dataclass(frozen=True, eq=False)
class MaskedImage:
    """An image whose axes, bands and mask are settled."""

    values: NumericArray
    """Of shape (rows, columns, bands), in the image's own dtype and units, without alpha."""
    invalid_mask: Mask | None = None
    """Of shape (rows, columns), True at masked pixels; None if there are none."""
    source: NumericArray | None = None
    """The caller's channels-last array, if ``values`` is a view of one."""

    @classmethod
    def from_bands(
        cls, bands: NumericArray, invalid_mask: Mask | None = None, *, has_alpha: bool = False
    ) -> Self:
        """Wrap a 2-D or channels-last array without copying it.

        The mask is the union of ``invalid_mask``, NaN or a ``numpy.ma`` mask in any band and, with
        ``has_alpha``, the zeros of the last band. Unmasked infinite values are kept.
        """
        values = np.atleast_3d(np.asarray(bands))
        masks = [] if invalid_mask is None else [invalid_mask]
        if np.ma.getmask(bands) is not np.ma.nomask:
            masks.extend(np.moveaxis(np.atleast_3d(np.ma.getmask(bands)), 2, 0))
        if values.dtype.kind == "f" and np.isnan(values.min()):
            masks.append(_find_nan_pixels(values))
        if has_alpha:
            masks.append(values[..., -1] == 0)
            values = values[..., :-1]
        combined = np.logical_or.reduce(masks)
        # Only RGBA is recognized again from the array alone, so only it keeps its alpha.
        is_complete = invalid_mask is None and (not has_alpha or values.shape[2] == 3)
        return cls(
            values,
            np.asarray(combined) if combined.any() else None,
            bands if is_complete else None,
        )

    @classmethod
    def from_pil(cls, image: Image.Image) -> Self:
        """Convert a Pillow image as it displays: upright, gray or RGB, masked where transparent."""
        check_pixel_count(image.height, image.width)
        image.load()  # Loading a TIFF applies its orientation and removes the tag.
        orientation = read_exif_orientation(image)
        if image.mode.startswith(("I", "F")):
            values = apply_orientation(np.asarray(image), orientation)
            transparent_value = image.info.get("transparency")
            mask = None if transparent_value is None else values == transparent_value
            return cls.from_bands(values, mask)
        has_alpha = image.has_transparency_data
        mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * has_alpha
        values = np.empty((image.height, image.width, len(mode)), np.uint8)
        values = values[..., 0] if mode == "L" else values
        # Converting the whole image at once would hold two more copies of it.
        for rows in iter_row_slices(values.shape):
            chunk = image.crop((0, rows.start, image.width, rows.stop))
            values[rows] = np.asarray(chunk.convert(mode))
        return cls.from_bands(apply_orientation(values, orientation), has_alpha=has_alpha)

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    @property
    def band_count(self) -> int:
        return int(self.values.shape[2])

    def to_array(self) -> NumericArray:
        """The caller's own array; else the values, 2-D for one band, as ``numpy.ma`` if masked."""
        if self.source is not None:
            return self.source
        values = self.values[..., 0] if self.band_count == 1 else self.values
        if self.invalid_mask is None:
            return values
        return np.ma.array(values, mask=np.broadcast_to(self.invalid_mask.T, values.T.shape).T)


def as_masked_image(image: ImageLike, channel_axis: int | None = None) -> MaskedImage:
    """Interpret what a caller passed as an image. This is the only code that infers alpha."""
    if isinstance(image, MaskedImage):
        return image
    if isinstance(image, Image.Image):
        return MaskedImage.from_pil(image)
    array = check_image_array(image, channel_axis)
    has_alpha = channel_axis is None and array.shape[2:] == (4,) and is_alpha_band(array)
    return MaskedImage.from_bands(array, has_alpha=has_alpha)


def check_image_array(image: ArrayLike, channel_axis: int | None) -> NumericArray:
    """Return a 2-D or channels-last view of ``image``. No pixel is read."""
    array = image if isinstance(image, np.ma.MaskedArray) else np.asarray(image)
    if array.dtype.kind not in "buif":
        raise TypeError(
            f"An image must be an array of real numbers; got {type(image).__name__} with dtype "
            f"{array.dtype}. Read a file first, for instance with skimage.io.imread."
        )
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(
            "An image has the shape (rows, columns) or (rows, columns, channels), and is not "
            f"empty; got {array.shape}. Pass a volume, a video or a batch one image at a time."
        )
    if channel_axis is not None:
        check_number(channel_axis, "channel_axis", -3, 2, integer=True)
    if array.ndim == 3 and channel_axis is not None:
        array = np.moveaxis(array, channel_axis, -1)
    elif array.ndim == 3 and not is_channels_last(array.shape):
        raise ValueError(
            f"An array of shape {array.shape} may be a volume, a channels-first image or an image "
            "of many bands. Pass channel_axis if one axis holds bands (channel_axis=-1 for the "
            "last); pass a volume one slice at a time."
        )
    check_pixel_count(*array.shape[:2])
    return array


def is_channels_last(shape: tuple[int, ...], max_bands: int = _MAX_IMPLICIT_BANDS) -> bool:
    """Whether the last axis of a 3-D shape is short enough to be taken for bands."""
    return shape[2] <= 4 or (shape[2] <= max_bands and shape[2] < min(shape[:2]))


def check_pixel_count(rows: int, columns: int) -> None:
    if rows * columns > MAX_PIXELS:
        raise ValueError(
            f"An image of {rows} x {columns} is past the limit of {MAX_PIXELS:,} pixels."
        )


def read_exif_orientation(image: Image.Image) -> object:
    """The EXIF orientation tag, or 1 if the EXIF block is absent or cannot be parsed."""
    # ImageOps.exif_transpose also rewrites every other tag, and fails on a mistyped one.
    with suppress(SyntaxError, ValueError, struct.error):
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


def apply_orientation[Array: np.ndarray](array: Array, orientation: object) -> Array:
    """Return an upright view of an array stored with this EXIF or TIFF orientation."""
    view: np.ndarray = array
    if orientation in (5, 6, 7, 8):
        view = view.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        view = view[:, ::-1]
    if orientation in (3, 4, 7, 8):
        view = view[::-1]
    return view  # type: ignore[return-value]


def _find_nan_pixels(values: NumericArray) -> Mask:
    mask = np.zeros(values.shape[:2], dtype=bool)
    for rows in iter_row_slices(values.shape):
        for band in np.moveaxis(np.isnan(values[rows]), 2, 0):
            mask[rows] |= band
    return mask
