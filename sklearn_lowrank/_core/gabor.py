"""Pooled, contrast-normalized magnitudes of a Gabor filter bank."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import fft

from .._utils.typing import NumericArray

SIDE = 40
"""Larger crops are reduced to the area of a square of this side."""
FREQUENCIES = (0.35, 0.25, 0.16)
"""In cycles per pixel."""
N_ORIENTATIONS = 8
ENVELOPE = 0.75
"""The standard deviation of a filter's envelope, in wavelengths."""
STRIDE = 3
MARGIN = 8
GAMMA = 0.25
"""A strong compression makes lighting, which is multiplicative, almost additive."""
CONTRAST_FLOOR = 0.3
"""The fraction of a crop's mean contrast that limits the amplification of noise in flat areas."""
ASYMMETRY_WEIGHT = 0.4
"""The weight of what differs between a crop and its mirror image: mostly pose and side light."""
_BATCH_SIZE = 16


def compute_gabor_features(crops: NumericArray) -> NDArray[np.float32]:
    """One row of features for each crop of an (n_samples, rows, columns[, channels]) array."""
    shape = _compute_working_shape(*crops.shape[1:3])
    features = np.empty((len(crops), count_gabor_features(*crops.shape[1:3])), np.float32)
    for start in range(0, len(crops), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        gray = np.array([_normalize_crop(crop, shape) for crop in crops[batch]])
        magnitudes = _normalize_contrast(compute_pooled_magnitudes(gray**GAMMA))
        features[batch] = _attenuate_asymmetry(np.sqrt(magnitudes)).reshape(len(gray), -1)
    return features


def count_gabor_features(rows: int, columns: int) -> int:
    """The number of features of a crop of this shape."""
    rows, columns = _compute_working_shape(rows, columns)
    return (
        len(FREQUENCIES)
        * N_ORIENTATIONS
        * len(_build_pooling_matrix(rows))
        * len(_build_pooling_matrix(columns))
    )


def _compute_working_shape(rows: int, columns: int) -> tuple[int, int]:
    zoom = min(SIDE / (rows * columns) ** 0.5, 1)
    return max(round(rows * zoom), 1), max(round(columns * zoom), 1)


def _normalize_crop(crop: NumericArray, shape: tuple[int, int]) -> NDArray[np.float32]:
    """Convert to grayscale of the working shape, in [0, 1]."""
    if crop.ndim == 3:
        crop = crop[..., : 3 if crop.shape[2] > 2 else 1].mean(axis=2)  # Alpha is ignored.
    gray = crop.astype(np.float64)
    gray -= min(gray.min(), 0)
    gray = (gray / (gray.max() or 1)).astype(np.float32)
    if gray.shape != shape:
        gray = np.asarray(Image.fromarray(gray).resize(shape[::-1], Image.Resampling.BICUBIC))
    return np.maximum(gray, 0, dtype=np.float32)


def compute_pooled_magnitudes(crops: NDArray[np.float32]) -> NDArray[np.float32]:
    """Gabor magnitudes, of shape (n_samples, n_frequencies, n_orientations, rows, columns)."""
    _, rows, columns = crops.shape
    size = [fft.next_fast_len(n + 2 * MARGIN) for n in (rows, columns)]
    margins = ((0, 0), (MARGIN, size[0] - rows - MARGIN), (MARGIN, size[1] - columns - MARGIN))
    spectra = fft.fft2(np.pad(crops, margins, mode="symmetric"))
    responses = fft.ifft2(spectra[:, None] * _build_filter_bank(*size), overwrite_x=True)
    magnitudes = np.abs(responses[..., MARGIN : MARGIN + rows, MARGIN : MARGIN + columns])
    pooled: NDArray[np.float32] = (
        _build_pooling_matrix(rows) @ magnitudes @ _build_pooling_matrix(columns).T
    )
    return pooled.reshape(len(crops), len(FREQUENCIES), N_ORIENTATIONS, *pooled.shape[2:])


def _normalize_contrast(magnitudes: NDArray[np.float32]) -> NDArray[np.float32]:
    """Normalize each frequency alone, since a shadow's edge is strong only at the low ones."""
    contrast = np.linalg.norm(magnitudes, axis=2, keepdims=True)
    contrast += CONTRAST_FLOOR * contrast.mean(axis=(3, 4), keepdims=True) + 1e-5
    magnitudes /= contrast
    return magnitudes


def _attenuate_asymmetry(features: NDArray[np.float32]) -> NDArray[np.float32]:
    """Blend with the features of the left-right mirror image. The blend is invertible."""
    mirrored = features[:, :, -np.arange(N_ORIENTATIONS), :, ::-1]
    features += (1 - ASYMMETRY_WEIGHT) / 2 * (mirrored - features)
    return features


@lru_cache(maxsize=4)
def _build_filter_bank(rows: int, columns: int) -> NDArray[np.float32]:
    """The frequency responses, each 0 for a constant image."""
    row_frequency, column_frequency = fft.fftfreq(rows)[:, None], fft.fftfreq(columns)
    frequency = np.repeat(FREQUENCIES, N_ORIENTATIONS)[:, None, None]
    angle = np.arange(len(frequency))[:, None, None] % N_ORIENTATIONS * np.pi / N_ORIENTATIONS
    sharpness = 2 * (np.pi * ENVELOPE / frequency) ** 2
    offset = (row_frequency - frequency * np.sin(angle)) ** 2 + (
        column_frequency - frequency * np.cos(angle)
    ) ** 2
    constant = row_frequency**2 + column_frequency**2 + frequency**2
    response = np.exp(-sharpness * offset) - np.exp(-sharpness * constant)
    return np.where(np.abs(response) > 1e-6, response, 0).astype(np.float32)


def _build_pooling_matrix(length: int) -> NDArray[np.float32]:
    """The matrix that takes Gaussian means around evenly spaced centers on one axis."""
    center_count = -(-length // STRIDE)
    centers = (np.arange(center_count) + 0.5) * length / center_count - 0.5
    weights = np.exp(-np.minimum((np.arange(length) - centers[:, None]) ** 2 / 2, 20))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
