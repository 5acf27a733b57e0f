"""Telling RGBA from four measured bands, in an array that has no metadata."""

import numpy as np

from .._utils.typing import NumericArray

_OPAQUE_VALUES = (1, 255, 65535)
_SAMPLE_ROWS = 128
_MIN_OPAQUE_FRACTION = 0.25
_MAX_MINIMA_FRACTION = 0.03  # White noise has 1/3, and a photograph 0.1 to 0.3.


def is_alpha_band(array: NumericArray) -> bool:
    """Whether the last band of a (rows, columns, 4) array is opacity.

    Opacity is constant, or lies between 0 and an opaque value and is free of sensor noise. Noise
    shows as local minima along the rows.
    """
    values = np.asarray(array)
    band = values[..., 3]
    low, high = (float(bound.reduce(band, axis=None)) for bound in (np.fmin, np.fmax))
    if low == high:  # An unused fourth band of zeros must not mask the other three.
        return high != 0 or not values.any()
    has_opaque = high in _OPAQUE_VALUES
    if values.dtype == bool or low < 0 or not (has_opaque or high < 1 or values.dtype == np.uint8):
        return False
    rows = np.flatnonzero((band > 0).any(axis=1))
    sample = values[rows[:: max(1, len(rows) // _SAMPLE_ROWS)]]
    visible_count = np.count_nonzero(sample[..., 3] > 0)
    center = sample[:, 1:-1]
    is_minimum = (center < sample[:, :-2]) & (center < sample[:, 2:]) & (center[..., 3:] > 0)
    minima_fractions = is_minimum.sum(axis=(0, 1)) / visible_count
    opaque_count = np.count_nonzero(sample[..., 3] == high) if has_opaque else 0
    if opaque_count >= _MIN_OPAQUE_FRACTION * visible_count:
        return bool(minima_fractions[3] < _MAX_MINIMA_FRACTION)
    # A translucent layer or a wide fade is far smoother than the colors under it.
    return low == 0 and bool(minima_fractions[3] < 0.02 * minima_fractions[:3].min())
