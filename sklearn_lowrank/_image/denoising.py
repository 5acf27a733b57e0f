"""Noise filters. Those that estimate the noise leave a clean image exactly as it is."""

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import ByteImage

_MIN_IMPULSE_STEP = 64
_MIN_IMPULSE_FRACTION = 0.002
_IMPULSE_TOLERANCE = 1.5  # In median steps between adjacent pixels.


def remove_impulses(pixels: ByteImage) -> ByteImage:
    """If there is salt-and-pepper noise, clip black and white values toward the local median.

    They keep the deviation that other noise explains, since strong noise also saturates.
    """
    if min(pixels.shape[:2]) < 16:
        return pixels
    center = pixels[1:-1:8, 1:-1]
    neighbors = [pixels[:-2:8, 1:-1], pixels[2::8, 1:-1], pixels[1:-1:8, :-2], pixels[1:-1:8, 2:]]
    is_salt = (center == 255) & (np.maximum.reduce(neighbors) < 255 - _MIN_IMPULSE_STEP)
    is_pepper = (center == 0) & (np.minimum.reduce(neighbors) > _MIN_IMPULSE_STEP)
    if np.count_nonzero(is_salt | is_pepper) < _MIN_IMPULSE_FRACTION * center.size:
        return pixels
    is_extreme = (pixels == 0) | (pixels == 255)
    steps = np.abs(np.diff(pixels[::4].astype(np.int16), axis=1))
    steps = steps[~(is_extreme[::4, 1:] | is_extreme[::4, :-1])]
    tolerance = round(_IMPULSE_TOLERANCE * float(np.median(steps))) if steps.size else 0
    median = apply_median_filter(pixels).astype(np.int16)
    clipped = pixels.clip(median - tolerance, median + tolerance).astype(np.uint8)
    return np.where(is_extreme, clipped, pixels)


def apply_median_filter(pixels: ByteImage) -> ByteImage:
    """The 3 x 3 median: that of the columns' largest minimum, median median and smallest maximum.

    On a photograph this sorting network measured about 50 times faster than SciPy's median_filter.
    """

    def sort_three(a: ByteImage, b: ByteImage, c: ByteImage) -> tuple[ByteImage, ...]:
        low, high = np.minimum(a, b), np.maximum(a, b)
        return np.minimum(low, c), np.maximum(low, np.minimum(high, c)), np.maximum(high, c)

    padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), mode="reflect")
    minima, medians, maxima = (
        sort_three(rank[:, :-2], rank[:, 1:-1], rank[:, 2:])
        for rank in sort_three(padded[:-2], padded[1:-1], padded[2:])
    )
    return sort_three(minima[2], medians[1], maxima[0])[1]


def estimate_noise(pixels: ByteImage) -> float:
    """The standard deviation of white noise in levels, from the finest diagonal detail."""
    detail = np.diff(np.diff(pixels.astype(np.int16), axis=0)[::2], axis=1)[:, ::2]
    return float(np.median(np.abs(detail))) / (2 * 0.6745) if detail.size else 0.0


def smooth_noise(pixels: ByteImage) -> ByteImage:
    """Blur just enough to reduce the noise to about three levels."""
    sigma = estimate_noise(pixels) / (3 * 2 * np.sqrt(np.pi))
    if sigma < 0.7:
        return pixels
    from scipy.ndimage import gaussian_filter

    return _round_levels(gaussian_filter(pixels.astype(np.float32), min(sigma, 2.5), axes=(0, 1)))


def apply_diffusion(pixels: ByteImage, n_steps: int, contrast: float = 15.0) -> ByteImage:
    """Perona-Malik diffusion, with the conductance 1 / (1 + (difference / contrast)²)."""
    image = pixels.astype(np.float32)
    for _ in range(n_steps):
        change = np.zeros_like(image)
        for values, total in ((image, change), (image.swapaxes(0, 1), change.swapaxes(0, 1))):
            difference = values[1:] - values[:-1]
            flux = difference / (1 + (difference / contrast) ** 2)
            total[:-1] += flux
            total[1:] -= flux
        image += 0.2 * change
    return _round_levels(image)


def _round_levels(image: NDArray[np.float32]) -> ByteImage:
    return np.rint(image).astype(np.uint8)
