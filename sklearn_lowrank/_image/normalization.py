"""From an image in any units and number of bands to at most six 8-bit channels."""

import math
from typing import cast

import numpy as np
from numpy.typing import NDArray

from .._core.contrast import ContrastLimits, compute_contrast_limits, quantize_image, sample_pixels
from .._core.masked_image import MaskedImage
from .._utils.chunks import iter_row_slices
from .._utils.typing import ByteImage, FloatArray, NumericArray

MAX_CHANNELS = 6
_MAX_NOISE_FRACTION = 0.02  # A band is stretched only until its noise is this much of its range.
_NOISE_SAMPLE_ROWS = 32
_SUBSAMPLE_SIDE = 192
# Brightness, red against blue, and green against both: orthonormal rows.
_OPPONENT_AXES = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])


def normalize_image(image: MaskedImage) -> ByteImage:
    """Return (rows, columns, channels) levels, which `split_channels` divides into gray or RGB.

    Gray and RGB keep their colors. Other bands may have different units, so each has its own
    limits; more than six are reduced to their principal components. The result may be
    ``image.values`` itself.
    """
    check_finite(image)
    if image.band_count in (1, 3):
        values, common_limits = image.values, _compute_finite_limits(image)
        is_identity = values.dtype == np.uint8 and common_limits == (0, 255, 0)
        if is_identity and image.invalid_mask is None and values.flags.carray:
            return cast(ByteImage, values)
        return quantize_image(image, common_limits)
    if image.band_count > MAX_CHANNELS:
        return _project_bands(image)
    limits = _compute_band_limits(image)
    # A missing third channel repeats the second, because the boundary maps take gray or RGB.
    bands = {2: [0, 1, 1], 5: [0, 1, 2, 3, 4, 4]}.get(image.band_count, range(image.band_count))
    return np.dstack([quantize_image(_select_band(image, band), limits[band]) for band in bands])


def split_channels(levels: ByteImage) -> list[ByteImage]:
    """One gray or RGB image, and a second if there are more than three channels."""
    return [
        np.ascontiguousarray(levels[..., first : first + 3])
        for first in range(0, levels.shape[2], 3)
    ]


def check_finite(image: MaskedImage) -> None:
    if image.values.dtype.kind != "f":
        return
    if image.invalid_mask is not None and image.invalid_mask.all():
        is_empty = np.isnan(np.fmax.reduce(image.values, axis=(0, 1)))
        if is_empty.any() and not is_empty.all():
            raise ValueError(
                f"The bands {np.flatnonzero(is_empty).tolist()} hold only NaN, which masks every "
                "pixel. Remove them from the image."
            )
    for rows in iter_row_slices(image.shape):
        is_infinite = np.isinf(image.values[rows])
        if is_infinite.any() and (
            image.invalid_mask is None or is_infinite[~image.invalid_mask[rows]].any()
        ):
            raise ValueError("The image holds infinite values. Use NaN to mask pixels.")


def _compute_finite_limits(image: MaskedImage) -> ContrastLimits:
    limits = compute_contrast_limits(image)
    if limits.high - limits.low == np.inf:
        raise ValueError("The image's range overflows a float. Use NaN to mask pixels.")
    return limits


def _select_band(image: MaskedImage, band: int) -> MaskedImage:
    return MaskedImage(image.values[..., band : band + 1], image.invalid_mask)


def _compute_band_limits(image: MaskedImage) -> list[ContrastLimits]:
    """Each band's own limits, widened where they would amplify a band of noise alone."""
    limits = [_compute_finite_limits(_select_band(image, band)) for band in range(image.band_count)]
    spans = np.array([high - low for low, high, _ in limits])
    noise_spans = _estimate_band_noise(image) / _MAX_NOISE_FRACTION
    # If every band is noisy, the least noisy one still fills its range.
    has_span = spans > 0
    noise_spans /= max(1, np.min(noise_spans[has_span] / spans[has_span], initial=np.inf))
    return [
        band_limits._replace(high=band_limits.low + noise_span)
        if 0 < span < noise_span and not band_limits.log_gain
        else band_limits
        for band_limits, span, noise_span in zip(limits, spans, noise_spans.tolist(), strict=True)
    ]


def _estimate_band_noise(image: MaskedImage) -> FloatArray:
    """Each band's standard deviation of white noise, from steps between adjacent pixels."""
    rows = slice(None, None, max(1, image.shape[0] // _NOISE_SAMPLE_ROWS))
    is_valid = (
        np.ones(image.shape, bool)[rows]
        if image.invalid_mask is None
        else ~image.invalid_mask[rows]
    )
    is_pair = is_valid[:, 1:] & is_valid[:, :-1]
    if not is_pair.any():
        return np.zeros(image.band_count)
    values = image.values[rows]
    steps = np.subtract(values[:, 1:][is_pair], values[:, :-1][is_pair], dtype=np.float64)
    return np.asarray(np.median(np.abs(steps), axis=0) / (0.6745 * np.sqrt(2)))


def _project_bands(image: MaskedImage) -> ByteImage:
    """Six principal components as two color images: in each, the first is brightness."""
    subsample = _subsample_image(image)
    limits = _compute_band_limits(subsample)
    sample = _scale_bands(sample_pixels(subsample), limits)
    if len(sample) == 0:
        return np.zeros((*image.shape, MAX_CHANNELS), dtype=np.uint8)
    # scikit-learn's PCA would do, but importing it takes longer than the whole segmentation.
    mean = sample.mean(axis=0)
    components = np.linalg.eigh((sample - mean).T @ (sample - mean))[1].T[::-1][:MAX_CHANNELS]
    components *= np.where(components.sum(axis=1, keepdims=True) < 0, -1, 1)
    mixing = (components.T @ np.kron(np.eye(2), _OPPONENT_AXES)).astype(np.float32)
    colors = np.empty((*image.shape, MAX_CHANNELS), dtype=np.float32)
    for rows in iter_row_slices((image.shape[0], image.shape[1] * image.band_count)):
        colors[rows] = _scale_bands(image.values[rows], limits) @ mixing - mean @ mixing
    return quantize_image(MaskedImage(colors, image.invalid_mask))


def _subsample_image(image: MaskedImage) -> MaskedImage:
    """A reduced copy whose bands are each contiguous: reading one band of many is slow."""
    mask = image.invalid_mask
    valid_count = math.prod(image.shape) - (0 if mask is None else np.count_nonzero(mask))
    step = max(1, math.isqrt(valid_count) // _SUBSAMPLE_SIDE)
    planes = np.ascontiguousarray(np.moveaxis(image.values[::step, ::step], 2, 0))
    return MaskedImage(np.moveaxis(planes, 0, 2), None if mask is None else mask[::step, ::step])


def _scale_bands(values: NumericArray, limits: list[ContrastLimits]) -> NDArray[np.float32]:
    """Map each band's limits to 0 and 1, on the last axis of ``values``."""
    dtype = np.result_type(values.dtype, np.float32)
    lows, highs, _ = np.array(limits).T
    with np.errstate(over="ignore", invalid="ignore"):  # Masked pixels may hold anything.
        scaled = np.subtract(values, lows.astype(dtype), dtype=dtype)
        scaled /= np.where(highs > lows, highs - lows, np.inf).astype(dtype)
    fractions: NDArray[np.float32] = np.fmin(np.fmax(scaled, 0, out=scaled), 1, dtype=np.float32)
    for band, band_limits in enumerate(limits):
        if band_limits.log_gain:
            fractions[..., band] = band_limits.quantize(values[..., band]) / 255
    return fractions
