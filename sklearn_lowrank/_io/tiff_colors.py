"""TIFF color spaces other than gray and RGB."""

import warnings

import numpy as np
from tifffile import PHOTOMETRIC, TiffPage

from .._utils.chunks import iter_row_slices
from .._utils.typing import FloatArray, NumericArray

_UNCONVERTED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_CMYK_INK_SET = 1


def convert_to_rgb(bands: NumericArray, page: TiffPage) -> NumericArray:
    """Convert a palette, CMYK or L*a*b* to RGB of the same depth. Other bands keep their values."""
    photometric, band_count = page.photometric, bands.shape[2]
    if photometric in _UNCONVERTED or (photometric == PHOTOMETRIC.PALETTE and band_count > 1):
        return bands
    if photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap.T
        if bands.itemsize == 1:  # Some writers store 8-bit colors without scaling them to 16.
            palette = (palette >> 8 * int(palette.max() > 255)).astype(np.uint8)
        return np.asarray(palette.take(bands[..., 0].view(f"u{bands.itemsize}"), axis=0))
    if photometric == PHOTOMETRIC.SEPARATED:
        if band_count != 4 or page.tags.valueof("InkSet", _CMYK_INK_SET) != _CMYK_INK_SET:
            return bands
        convert = _convert_cmyk
    elif photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB) and band_count == 3:
        convert = _convert_lab
    else:
        name = getattr(photometric, "name", photometric)
        raise ValueError(f"the TIFF color space {name} is not supported; convert it to RGB")
    if bands.dtype.kind != "u":
        raise ValueError(
            f"{PHOTOMETRIC(photometric).name} TIFF samples of type {bands.dtype} are not supported"
        )
    maximum = 256**bands.itemsize - 1
    rgb = np.empty((*bands.shape[:2], 3), bands.dtype)
    for rows in iter_row_slices(bands.shape):
        rgb[rows] = np.rint(maximum * convert(bands[rows] / maximum, page))
    return rgb


def _convert_cmyk(fractions: FloatArray, page: TiffPage) -> FloatArray:
    return (1 - fractions[..., :3]) * (1 - fractions[..., 3:])


def _convert_lab(fractions: FloatArray, page: TiffPage) -> FloatArray:
    from skimage.color import lab2rgb

    lab = fractions * [100, *[256 - 2 ** (8 - page.bitspersample)] * 2]
    if page.photometric == PHOTOMETRIC.CIELAB:  # a* and b* are in two's complement.
        lab[..., 1:] = (lab[..., 1:] + 128) % 256
    lab[..., 1:] -= 128
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Out-of-gamut colors.
        return np.asarray(lab2rgb(lab))
