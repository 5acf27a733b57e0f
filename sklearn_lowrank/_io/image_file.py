"""The result of every image reader, and the size limit that each checks before it decodes."""

from typing import NamedTuple

import numpy as np

from .._core.masked_image import MaskedImage, check_pixel_count
from .._utils.limits import MAX_PIXELS
from .._utils.typing import NumericArray
from .georeference import Georeference

MAX_VALUE_COUNT = 4 * MAX_PIXELS


class ImageFile(NamedTuple):
    image: MaskedImage
    georeference: Georeference | None = None
    is_inverted: bool = False  # The smallest value displays as white.

    def to_display_image(self) -> MaskedImage:
        if not self.is_inverted:
            return self.image
        return MaskedImage(invert_values(self.image.values), self.image.invalid_mask)


def invert_values(values: NumericArray) -> NumericArray:
    return np.asarray((np.negative if values.dtype.kind == "f" else np.invert)(values))


def check_image_size(rows: int, columns: int, band_count: int = 1) -> None:
    check_pixel_count(rows, columns)
    if rows * columns * band_count > MAX_VALUE_COUNT:
        raise ValueError(
            f"{rows} x {columns} x {band_count} is past the limit of {MAX_VALUE_COUNT:,} values"
        )
