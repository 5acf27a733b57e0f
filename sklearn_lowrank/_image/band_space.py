"""One linear space for the band values of one image or of a whole collection."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._core.masked_image import MaskedImage
from .._utils.chunks import iter_row_slices
from .._utils.typing import FloatArray

_MAX_COMPONENTS = 16
_SAMPLE_SIZE = 20_000
_TAIL_FRACTION = 0.001
_OUTLIER_MARGIN, _CLIP_MARGIN = 0.25, 20.0  # Relative to the range between the tails.
_MAX_STEP = 4.0  # In median steps. Larger ones are edges, not noise.
_MIN_NOISE_EIGENVALUE = 1e-3


class BandSpace(NamedTuple):
    """Principal components in which each band counts by its signal-to-noise ratio, not its unit."""

    mean: FloatArray
    components: FloatArray  # (n_bands, n_components)
    low: FloatArray  # Of each component. A pixel outside these limits may be an outlier.
    high: FloatArray

    @classmethod
    def fit(cls, images: Iterable[MaskedImage], n_images: int = 1) -> Self:
        """Fit to a sample of fixed size. The images have equal band counts and a valid pixel."""
        samples = [_sample_pixels(image, max(_SAMPLE_SIZE // n_images, 64)) for image in images]
        values, neighbors = map(np.concatenate, zip(*samples, strict=True))
        steps, spans = neighbors - values, np.ptp(values, axis=0)
        scales = np.array([_measure_steps(*band) for band in zip(steps.T, spans, strict=True)])
        steps = (steps / scales).clip(-_MAX_STEP, _MAX_STEP)
        eigenvalues, basis = np.linalg.eigh(steps.T @ steps / len(steps))
        # Half whitening. Full whitening also suppresses brightness, whose texture all bands share.
        whitening = (
            basis * np.maximum(eigenvalues, _MIN_NOISE_EIGENVALUE) ** -0.25 / scales[:, None]
        )
        mean = np.median(values, axis=0)
        whitened = (values - mean) @ whitening
        norms = np.linalg.norm(whitened, axis=1)
        bulk = whitened[norms <= 2 * np.quantile(norms, 1 - _TAIL_FRACTION)]
        basis = np.linalg.eigh(np.atleast_2d(np.cov(bulk.T)))[1][:, ::-1][:, :_MAX_COMPONENTS]
        basis = basis * np.where((whitening @ basis).sum(axis=0) < 0, -1, 1)
        low, high = np.quantile(whitened @ basis, [_TAIL_FRACTION, 1 - _TAIL_FRACTION], axis=0)
        margins = np.where(high > low, _OUTLIER_MARGIN * (high - low), np.inf)
        return cls(mean, whitening @ basis, low - margins, high + margins)

    def project(self, image: MaskedImage) -> NDArray[np.float32]:
        """Return (rows, columns, n_components), 0 at masked pixels and without hot pixels."""
        projected = np.empty((*image.shape, len(self.low)), dtype=np.float32)
        is_outlier = np.empty(image.shape, dtype=bool)
        margins = _CLIP_MARGIN * (self.high - self.low)
        for rows in iter_row_slices((image.shape[0], image.shape[1] * image.band_count)):
            values = image.values[rows] - self.mean
            if image.invalid_mask is not None:
                values[image.invalid_mask[rows]] = 0
            flat = values.reshape(-1, image.band_count) @ self.components
            flat = flat.reshape(projected[rows].shape)
            is_outlier[rows] = ((flat < self.low) | (flat > self.high)).any(axis=2)
            projected[rows] = flat.clip(self.low - margins, self.high + margins)

        # A value stays only if two of the eight neighbors reach it, as in a line or an object.
        y, x = np.nonzero(is_outlier)
        ys, xs = (np.pad(np.arange(length), 1, "reflect") for length in image.shape)
        dy, dx = np.divmod(np.delete(np.arange(9), 4)[:, None], 3)
        neighbors = np.sort(projected[ys[y + dy], xs[x + dx]], axis=0)
        projected[y, x] = projected[y, x].clip(neighbors[1], neighbors[-2])
        return projected


def _measure_steps(steps: FloatArray, span: float) -> float:
    """The typical size of a band's nonzero steps; for a band without noise, 2% of its span."""
    sizes = np.abs(steps[steps != 0])
    if len(sizes) < len(steps) / 5:
        return 0.02 * span or 1.0
    return float(np.median(sizes)) / 0.6745


def _sample_pixels(image: MaskedImage, count: int) -> tuple[FloatArray, FloatArray]:
    """Valid pixels, and for each the next valid one on its right or below (else itself)."""
    rng, (n_rows, n_columns) = np.random.default_rng(0), image.shape
    if image.invalid_mask is None:
        indices = rng.integers(n_rows * n_columns, size=count)
    else:
        indices = rng.choice(np.flatnonzero(~image.invalid_mask), count)
    y, x = np.divmod(indices, n_columns)
    is_vertical = np.arange(count) % 2
    v, u = np.minimum(y + is_vertical, n_rows - 1), np.minimum(x + 1 - is_vertical, n_columns - 1)
    if image.invalid_mask is not None:
        v, u = np.where(image.invalid_mask[v, u], (y, x), (v, u))
    return image.values[y, x].astype(np.float64), image.values[v, u].astype(np.float64)
