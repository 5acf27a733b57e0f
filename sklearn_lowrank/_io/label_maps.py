"""Label maps and marker maps on disk."""

import io
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from .._core.masked_image import MaskedImage
from .._utils.typing import IndexArray, NumericArray
from .georeference import GDAL_NODATA_TAG, Georeference
from .images import JPEG_SIGNATURE, decode_image
from .streams import open_input, read_header

MAX_PNG_LABEL = 65_535
_MAX_MARKER_COLOR_COUNT = 16
_TIFF_ASCII = 2


def encode_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)  # Flat regions compress well at the fastest level.
    return buffer.getvalue()


def encode_label_png(labels: IndexArray) -> bytes:
    return encode_png(Image.fromarray(labels.astype(np.uint16)))


def encode_label_tiff(labels: IndexArray, georeference: Georeference | None) -> bytes:
    import tifffile

    tags = []
    if georeference:
        tags = [*georeference.tags, (GDAL_NODATA_TAG, _TIFF_ASCII, 0, "0", True)]
    buffer = io.BytesIO()
    values = labels.astype(np.uint16) if labels.max() <= MAX_PNG_LABEL else labels
    tifffile.imwrite(buffer, values, compression="zlib", photometric="minisblack", extratags=tags)
    return buffer.getvalue()


def read_label_map(path: Path) -> NumericArray:
    """Read a map in which each value, palette index or color is a label, as is the mask."""
    with open_input(path) as file:
        image = _decode_lossless(file)
    labels = image.values[..., 0] if image.band_count == 1 else _pack_colors(image)
    if image.invalid_mask is None:
        return labels
    labels = labels.astype(np.result_type(labels, np.int64))
    labels[image.invalid_mask] = labels.min(where=~image.invalid_mask, initial=0) - 1
    return labels


def decode_markers(file: IO[bytes]) -> IndexArray:
    """Decode markers, with 0 for unmarked pixels.

    Gray values and palette indices are kept. Colors are numbered from 1 in RGB order.
    """
    image = _decode_lossless(file)
    is_visible = np.ones(image.shape, bool) if image.invalid_mask is None else ~image.invalid_mask
    gray = image.values[..., 0]
    if image.band_count == 1 or (image.values == image.values[..., :1]).all():
        is_layer = image.invalid_mask is not None and (gray[is_visible] == 0).any()
        if not (is_layer and gray.dtype.kind == "u"):
            markers = np.where(is_visible, gray, 0)
            if markers.all():
                raise ValueError("every pixel is marked; unmarked pixels must be 0 or transparent")
            if markers.min() < 0 or markers.max() > MAX_PNG_LABEL or (markers % 1).any():
                raise ValueError(f"markers must be integers from 0 to {MAX_PNG_LABEL:,}")
            return markers.astype(np.int32)
    colors = _pack_colors(image)
    if image.invalid_mask is None:  # The background is black or white.
        backgrounds = (colors == 0, np.all(image.values == 256**gray.itemsize - 1, axis=2))
        is_visible = ~max(backgrounds, key=np.count_nonzero)
    distinct, indices = np.unique(colors[is_visible], return_inverse=True)
    if len(distinct) > _MAX_MARKER_COLOR_COUNT or is_visible.all():
        raise ValueError(
            f"has {len(distinct)} colors; draw up to {_MAX_MARKER_COLOR_COUNT} without "
            "antialiasing, on a black, white or transparent background"
        )
    markers = np.zeros(image.shape, np.int32)
    markers[is_visible] = indices + 1
    return markers


def _decode_lossless(file: IO[bytes]) -> MaskedImage:
    if read_header(file).startswith(JPEG_SIGNATURE):
        raise ValueError("JPEG compression alters labels; save the file as PNG")
    return decode_image(file, keep_palette=True).image


def _pack_colors(image: MaskedImage) -> IndexArray:
    values = image.values
    if values.dtype.kind != "u" or values.itemsize > 2 or image.band_count > 3:
        raise ValueError(
            "a map in color must have up to 3 bands of 8 or 16 bits; "
            f"got {image.band_count} of {values.dtype}"
        )
    colors = np.zeros(image.shape, np.int64)
    for band in np.moveaxis(values, 2, 0):
        colors = colors << 16 | band
    return colors
