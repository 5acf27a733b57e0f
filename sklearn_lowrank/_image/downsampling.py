"""Reducing an image and its mask to the working resolution."""

import numpy as np
from PIL import Image

from .._utils.chunks import iter_row_slices
from .._utils.typing import ByteImage, Mask
from .masking import fill_masked_pixels
from .normalization import split_channels

_REDUCING_GAP = 1.5  # Block means reduce an image until it is at most twice this much too large.


def downsample_image(
    levels: ByteImage, invalid_mask: Mask | None, shape: tuple[int, int]
) -> tuple[ByteImage, Mask | None]:
    """The image and its mask at ``shape``, with the masked pixels filled."""
    if invalid_mask is None:
        return _resize_levels(levels, shape, Image.Resampling.BICUBIC), None
    # Masked pixels are black, so dividing by the valid fraction undoes their darkening.
    coverage = _resize_levels(~invalid_mask[..., None] * np.uint8(255), shape, Image.Resampling.BOX)
    pixels = levels
    if levels.shape[:2] != shape:
        means = _resize_levels(levels, shape, Image.Resampling.BOX) * (
            255 / np.maximum(coverage, 1)
        )
        pixels = np.rint(means).clip(0, 255).astype(np.uint8)
    working_mask = coverage[..., 0] <= coverage.max() // 8
    if working_mask.all() or not working_mask.any():
        return pixels, None
    return fill_masked_pixels(pixels, working_mask), working_mask


def _resize_levels(
    levels: ByteImage, shape: tuple[int, int], method: Image.Resampling
) -> ByteImage:
    """Return a new array, even at the same shape: ``levels`` may be the caller's image."""
    if levels.shape[:2] == shape:
        return levels.copy()
    return np.dstack([_resize_group(group, shape, method) for group in split_channels(levels)])


def _resize_group(levels: ByteImage, shape: tuple[int, int], method: Image.Resampling) -> ByteImage:
    """Pillow's ``resize`` with ``reducing_gap``, without its full-size copy of the image."""
    rows, columns = levels.shape[:2]
    y_factor = max(1, int(rows / shape[0] / _REDUCING_GAP))
    x_factor = max(1, int(columns / shape[1] / _REDUCING_GAP))
    size = -(-columns // x_factor), -(-rows // y_factor)
    reduced = Image.new("RGB" if levels.shape[2] == 3 else "L", size)
    for blocks in iter_row_slices((size[1], columns * y_factor)):
        chunk = levels[blocks.start * y_factor : blocks.stop * y_factor]
        image = Image.fromarray(chunk if levels.shape[2] == 3 else chunk[..., 0])
        reduced.paste(image.reduce((x_factor, y_factor)), (0, blocks.start))
    box = 0, 0, columns / x_factor, rows / y_factor
    return np.asarray(reduced.resize(shape[::-1], method, box))
