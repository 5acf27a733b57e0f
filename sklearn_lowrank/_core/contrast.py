"""Mapping values in any units to 8 bits, for segmentation and for display.

A few extreme values may be outliers (a lamp, a nodata border) or the subject (sparse nuclei). Their
number does not tell which; the other pixels do. If those hold edges, the extremes are clipped. If
they hold only noise and shading, the extremes keep their contrast.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.chunks import iter_row_slices
from .._utils.typing import ByteImage, Mask, NumericArray
from .masked_image import MaskedImage

type Sample = NDArray[np.float64]  # Ascending values.

_SAMPLE_SIDE = 96
_HOT_PIXEL_FRACTION = 0.001
_OUTLIER_FRACTION = 0.05  # At each end of the range.
_MEDIAN_LEVEL = 0.4  # Where a logarithmic curve puts the median, from 0 to 1.
_MIN_DISTINCT_VALUES = 24  # Stretching fewer would turn quantization steps into edges.
# White noise has an edge score of 2, and photographs 4 to 30. The narrower the part of the range
# that some pixels occupy, the lower the score at which they count as a scene to be stretched.
_COMPRESSION_RATIOS, _MIN_EDGE_SCORES = (8.0, 64.0), (9.0, 3.3)


class ContrastLimits(NamedTuple):
    """The values that map to levels 0 and 255, and the curve between them."""

    low: float
    high: float
    log_gain: float = 0.0
    """If positive, ``t`` from 0 to 1 maps to ``log1p(log_gain * t) / log1p(log_gain)``."""

    def quantize(self, values: NumericArray) -> ByteImage:
        """Map an array of any shape to levels. NaN maps to 0."""
        if self.high == self.low:
            return np.zeros(values.shape, dtype=np.uint8)
        if values.dtype == np.uint8 and self == (0, 255, 0):
            return np.array(values)
        dtype = np.float32 if values.dtype.itemsize <= 2 else np.float64
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.subtract(values, self.low, dtype=dtype)
            scaled *= 255 / (self.high - self.low)
            if self.log_gain:
                np.log1p(scaled.clip(0, 255) * (self.log_gain / 255), out=scaled)
                scaled *= 255 / np.log1p(self.log_gain)
            scaled += 0.5005  # Just past a half, so that ties round alike in every dtype.
            if values.dtype.kind == "f":
                np.fmax(scaled, 0, out=scaled)
        return scaled.clip(0, 255, out=scaled).astype(np.uint8)


def quantize_image(image: MaskedImage, limits: ContrastLimits | None = None) -> ByteImage:
    """Return (rows, columns, bands) levels, 0 at masked pixels; by default over its own limits."""
    limits = limits or compute_contrast_limits(image)
    levels = np.empty(image.values.shape, dtype=np.uint8)
    for rows in iter_row_slices(levels.shape):
        levels[rows] = limits.quantize(_read_rows(image, rows, 0))
        if image.invalid_mask is not None:
            _fill_pixels(levels[rows], image.invalid_mask[rows], 0)
    return levels


def sample_pixels(image: MaskedImage) -> NumericArray:
    """Valid pixels on a coarse grid, or all of them if the grid meets few: (pixels, bands)."""
    values, invalid_mask = image.values, image.invalid_mask
    grid = tuple(slice(None, None, side // _SAMPLE_SIDE | 1) for side in image.shape)
    if invalid_mask is None:
        return values[grid].reshape(-1, image.band_count)
    sample = values[grid][~invalid_mask[grid]]
    return sample if len(sample) > _SAMPLE_SIDE else values[~invalid_mask]


def compute_contrast_limits(image: MaskedImage) -> ContrastLimits:
    """One mapping for all bands: the range of the finite, unmasked values, without outliers."""
    sample = sample_pixels(image)
    sample = np.sort(sample.astype(np.result_type(sample.dtype, np.float32)), axis=None)
    sample = sample[np.isfinite(sample)].astype(np.float64, copy=False)
    if sample.size == 0:
        return ContrastLimits(0, 0)
    low, high = _compute_value_range(image, sample)

    with np.errstate(over="ignore"):
        inliers = _remove_separated_outliers(image, sample)
    if len(inliers) < len(sample):
        low, high = _narrow_range(low, high, _trim_tails(inliers, _HOT_PIXEL_FRACTION), 1 / 8)
    else:
        low, high = _exclude_hot_pixels(image, sample, low, high)

    bulk = _trim_tails(inliers, _OUTLIER_FRACTION)
    if _is_compressed_scene(image, bulk, high - low):
        low, high = _narrow_range(low, high, bulk, 1 / 2)

    shadows = inliers[np.searchsorted(inliers, low) : len(inliers) // 2 + 1]
    if _is_compressed_scene(image, shadows, (high - low) / 3):
        # The curve starts at the darkest inlier: a margin below it would waste the steepest part.
        low = float(shadows[0])
        gains = np.geomspace(1, 1e30, 400)
        levels = np.log1p(gains * (_get_span(shadows) / (high - low))) / np.log1p(gains)
        return ContrastLimits(low, high, float(np.interp(_MEDIAN_LEVEL, levels, gains)))
    return ContrastLimits(low, high)


def _read_rows(image: MaskedImage, rows: slice, fill_value: float) -> NumericArray:
    """Some rows in C order, with ``fill_value`` at masked pixels."""
    values = image.values[rows]
    if image.invalid_mask is None and values.flags.c_contiguous:
        return values
    chunk = np.empty(values.shape, values.dtype)
    if image.band_count > 4:
        chunk[:] = values
    else:  # NumPy is slow along a short last axis, such as the RGB of RGBA.
        for band in range(image.band_count):
            chunk[..., band] = values[..., band]
    if image.invalid_mask is not None:
        _fill_pixels(chunk, image.invalid_mask[rows], fill_value)
    return chunk


def _fill_pixels(values: NumericArray, mask: Mask, fill_value: float) -> None:
    if mask.any():
        for plane in np.moveaxis(values, 2, 0):
            plane[mask] = fill_value


def _get_span(sample: Sample) -> float:
    return float(sample[-1]) - float(sample[0])


def _trim_tails(sample: Sample, fraction: float) -> Sample:
    count = int(fraction * len(sample))
    return sample[count : len(sample) - count]


def _narrow_range(low: float, high: float, sample: Sample, margin: float) -> tuple[float, float]:
    """Limit a range to that of ``sample`` plus ``margin`` times its span, unless it is constant."""
    padding = margin * _get_span(sample)
    if padding == 0:
        return low, high
    return max(low, float(sample[0]) - padding), min(high, float(sample[-1]) + padding)


def _compute_value_range(image: MaskedImage, sample: Sample) -> tuple[float, float]:
    low, high = float(sample[0]), float(sample[-1])
    if image.values.dtype == np.uint8 and (low, high) == (0, 255):
        return low, high
    mask = image.invalid_mask
    fill_value = image.values[(*divmod(0 if mask is None else mask.argmin(), image.shape[1]), 0)]
    for rows in iter_row_slices(image.shape):
        values = _read_rows(image, rows, fill_value)
        bounds = [values.min(), values.max()]
        if not np.isfinite(bounds).all():
            values = values[np.isfinite(values)]
            bounds = [values.min(), values.max()] if values.size else []
        low, high = min([low, *map(float, bounds)]), max([high, *map(float, bounds)])
    return low, high


def _exclude_hot_pixels(
    image: MaskedImage, sample: Sample, low: float, high: float
) -> tuple[float, float]:
    trimmed = _trim_tails(sample, _HOT_PIXEL_FRACTION)
    inner_low, inner_high = _narrow_range(low, high, trimmed, 1 / 2)
    if high - low <= 2 * (inner_high - inner_low) or _has_edges(image, trimmed):
        return inner_low, inner_high
    # The rest is noise, so a few small objects may be the whole content.
    object_low, object_high = _compute_object_range(image, sample)
    return min(object_low, inner_low), max(object_high, inner_high)


def _compute_object_range(image: MaskedImage, sample: Sample) -> tuple[float, float]:
    """The range of the values that fill a 2 x 2 block, which a hot pixel or a hot row does not."""
    low, high = float(sample[len(sample) // 2]), float(sample[len(sample) // 2])
    for rows in iter_row_slices(image.shape):
        values = image.values[rows]
        is_valid = np.isfinite(values)
        if image.invalid_mask is not None:
            is_valid &= ~image.invalid_mask[rows, :, None]
        values = np.where(is_valid, values, np.float64(sample[len(sample) // 2]))
        corners = [values[:-1, :-1], values[:-1, 1:], values[1:, :-1], values[1:, 1:]]
        low = float(np.maximum.reduce(corners).min(initial=low))
        high = float(np.minimum.reduce(corners).max(initial=high))
    return low, high


def _remove_separated_outliers(image: MaskedImage, sample: Sample) -> Sample:
    """Drop the values beyond gaps wider than the rest's span: a constant, or a small fraction."""
    inliers, candidate = sample, sample
    for _ in range(3):  # For instance nodata below, and saturation and a lamp above.
        if _get_span(candidate) == 0:
            break
        split = int(np.argmax(np.diff(candidate))) + 1
        gap = float(candidate[split]) - float(candidate[split - 1])
        outliers, rest = sorted(
            (candidate[:split], candidate[split:]),
            key=lambda side: (_get_span(side) > 0, len(side)),
        )
        is_small = len(outliers) <= 2 * _OUTLIER_FRACTION * len(sample)
        if gap < _get_span(candidate) / 4 or not (is_small or _get_span(outliers) == 0):
            break
        candidate = rest
        if gap > _get_span(rest) and _is_finely_quantized(rest) and _has_edges(image, rest):
            inliers = rest
    return inliers


def _is_compressed_scene(image: MaskedImage, sample: Sample, full_span: float) -> bool:
    span = _get_span(sample)
    if not 0 < span < full_span / _COMPRESSION_RATIOS[0]:
        return False
    min_score = np.interp(np.log(full_span / span), np.log(_COMPRESSION_RATIOS), _MIN_EDGE_SCORES)
    return _is_finely_quantized(sample) and _compute_edge_score(image, sample, 4) > float(min_score)


def _has_edges(image: MaskedImage, sample: Sample) -> bool:
    """Whether the pixels within the range of ``sample`` show anything but noise, at any scale."""
    return _get_span(sample) > 0 and any(
        _compute_edge_score(image, sample, block_size) > _MIN_EDGE_SCORES[-1]
        for block_size in (4, 16)
    )


def _is_finely_quantized(sample: Sample) -> bool:
    return bool(np.count_nonzero(sample[1:] != sample[:-1]) + 1 >= _MIN_DISTINCT_VALUES)


def _compute_edge_score(image: MaskedImage, sample: Sample, block_size: int) -> float:
    """Second differences between block means, relative to those that pixel noise predicts."""
    step = max(1, round((image.shape[0] * image.shape[1]) ** 0.5 / 512))
    rows, columns = (side // step // block_size for side in image.shape)
    grid = np.s_[: block_size * rows * step : step, : block_size * columns * step : step]
    with np.errstate(over="ignore", invalid="ignore"):
        # In units of the sample's span. Values far outside it are left out, like masked ones.
        values = (image.values[grid].astype(np.float64) - sample[0]) / _get_span(sample)
        is_valid = np.abs(values - 0.5) <= 1
    if image.invalid_mask is not None:
        is_valid[image.invalid_mask[grid]] = False
    values[~is_valid] = np.nan
    shape = rows, block_size, columns, block_size, image.band_count
    counts = is_valid.reshape(shape).sum(axis=(1, 3))
    means = np.nansum(values.reshape(shape), axis=(1, 3)) / np.maximum(counts, 1)
    means[counts < 0.75 * block_size**2] = np.nan
    steps = np.concatenate([np.abs(np.diff(means, 2, axis)).ravel() for axis in (0, 1)])
    steps = steps[np.isfinite(steps)]
    if steps.size < 16:
        return 0.0
    noise = np.nanmean(np.abs(np.diff(values, 2, axis=1))) / block_size
    return float(np.quantile(steps, 0.9) / (noise + 0.002))
