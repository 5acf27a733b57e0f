"""Small superpixels that follow the band values, for classes. No network is involved."""

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, LabelMap, Mask
from .superpixel_count import SIZE_RATIO, find_basins, partition_evenly

_SUPERPIXEL_AREA = 24
_MIN_SUPERPIXELS, _MAX_SUPERPIXELS = 400, 50_000
_SMOOTHING = 0.6


def count_fine_superpixels(n_pixels: float) -> int:
    return int(min(max(n_pixels / _SUPERPIXEL_AREA, _MIN_SUPERPIXELS), _MAX_SUPERPIXELS, n_pixels))


def compute_band_superpixels(
    values: NDArray[np.float32],
    invalid_mask: Mask | None,
    n_segments: int,
    size_ratio: float = SIZE_RATIO,
) -> LabelMap:
    """Partition (rows, columns, n_components) values along the ridges of their gradient."""
    from scipy.ndimage import gaussian_filter

    gradient = np.zeros(values.shape[:2], dtype=np.float32)
    for component in np.moveaxis(values, 2, 0):
        smoothed = np.pad(gaussian_filter(component, _SMOOTHING), 1, mode="edge")
        gradient += (smoothed[2:, 1:-1] - smoothed[:-2, 1:-1]) ** 2
        gradient += (smoothed[1:-1, 2:] - smoothed[1:-1, :-2]) ** 2
    np.sqrt(gradient, out=gradient)
    gradient /= gradient + (3 * gradient.mean() or 1)
    gradient *= gradient

    spread = np.sqrt(values[::3, ::3].var(axis=(0, 1)).sum()) or 1
    levels = (values * np.float32(32 / spread) + 128).clip(0, 255).astype(np.uint8)
    return partition_evenly(
        find_basins(gradient), gradient, levels, invalid_mask, n_segments, size_ratio=size_ratio
    )


def compute_label_means(labels: LabelMap, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The pixel count and the mean values of each label from 1."""
    flat = labels.ravel().astype(np.intp)
    counts = np.bincount(flat)[1:].astype(np.float64)
    sums = [np.bincount(flat, band.ravel())[1:] for band in np.moveaxis(values, 2, 0)]
    return counts, np.column_stack(sums) / np.maximum(counts, 1)[:, None]
