"""Boundary maps: from a network, from the Sobel filter, or from the user's function."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.typing import ByteImage, FloatArray
from .necks import compute_neck_map
from .network import run_network
from .normalization import split_channels

type GradientFunction = Callable[[NDArray[np.float32]], ArrayLike]
type Gradient = str | GradientFunction

_SOBEL_SIGMA = 1.2  # Without smoothing, fine texture outweighs outlines.


class BoundaryMaps(NamedTuple):
    """All but ``strength`` are None unless a network ran; see `NetworkMaps`."""

    strength: NDArray[np.float32]  # From 0 to 1.
    network: str | None = None
    nearby: NDArray[np.float32] | None = None
    embedding: NDArray[np.float32] | None = None
    moments: NDArray[np.float32] | None = None
    foreground: NDArray[np.float32] | None = None  # From the microscopy weights only.


def compute_boundary_maps(pixels: ByteImage, gradient: Gradient) -> BoundaryMaps:
    """``gradient`` is not "learned". A boundary in any group of three channels is a boundary."""
    groups = [_compute_group_maps(group, gradient) for group in split_channels(pixels)]
    if len(groups) == 1:
        return groups[0]
    strength = np.maximum.reduce([group.strength for group in groups])
    varying = [group for group in groups if group.network]
    if not varying:
        return BoundaryMaps(strength)
    # A constant group has no embedding. Zeros keep the embedding's width independent of that.
    zeros = np.zeros_like(varying[0].embedding)
    return varying[0]._replace(
        strength=strength,
        nearby=_compute_maximum(group.nearby for group in groups),
        foreground=_compute_maximum(group.foreground for group in groups),
        embedding=np.dstack([zeros if g.embedding is None else g.embedding for g in groups]),
    )


def _compute_maximum(maps: Iterable[NDArray[np.float32] | None]) -> NDArray[np.float32] | None:
    present = [values for values in maps if values is not None]
    return np.maximum.reduce(present) if present else None


def _compute_group_maps(pixels: ByteImage, gradient: Gradient) -> BoundaryMaps:
    if pixels.min() == pixels.max():
        return BoundaryMaps(np.zeros(pixels.shape[:2], dtype=np.float32))
    if callable(gradient):
        return BoundaryMaps(_normalize_gradient(_call_gradient_function(gradient, pixels)))
    if gradient == "sobel":
        return BoundaryMaps(_normalize_gradient(_compute_sobel_magnitude(pixels)))
    fine, nearby, embedding, moments = run_network(pixels, gradient)
    if gradient != "microscopy":
        return BoundaryMaps(_smooth_map(fine[..., 0]), gradient, nearby[..., 0], embedding, moments)
    # The nearby map is left out: within a small object, some boundary is always nearby.
    foreground = np.ascontiguousarray(fine[..., 1])
    strength = _smooth_map(np.minimum(fine[..., 0] + compute_neck_map(foreground), 1))
    return BoundaryMaps(strength, gradient, None, embedding, moments, foreground)


def _call_gradient_function(gradient: GradientFunction, pixels: ByteImage) -> FloatArray:
    image = np.divide(pixels if pixels.shape[2] == 3 else pixels[..., 0], 255, dtype=np.float32)
    result = np.asarray(gradient(image), dtype=np.float64)
    if result.shape[:2] != image.shape[:2] or result.ndim > 3:
        raise ValueError(
            f"gradient returned the shape {result.shape} for an image of shape {image.shape}."
        )
    if not np.isfinite(result).all():
        raise ValueError("gradient returned NaN or infinite values.")
    return np.linalg.norm(result, axis=2) if result.ndim == 3 else result


def _compute_sobel_magnitude(pixels: ByteImage) -> FloatArray:
    from skimage.color import rgb2lab
    from skimage.filters import gaussian, sobel

    image = pixels / np.float32(255)
    planes = np.moveaxis(rgb2lab(image) if image.shape[2] == 3 else image, 2, 0)
    return np.asarray(np.sqrt(sum(sobel(gaussian(plane, _SOBEL_SIGMA)) ** 2 for plane in planes)))


def _normalize_gradient(gradient: FloatArray) -> NDArray[np.float32]:
    """Map any units to between 0 and 1, keeping the order of the values."""
    shifted = gradient - gradient.min()
    scale = 3 * np.sqrt(np.mean(shifted**2)) or 1.0
    return np.ascontiguousarray(shifted / (shifted + scale), dtype=np.float32)


def _smooth_map(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """A 3 x 3 binomial filter, several times faster than SciPy's general one."""
    padded = np.pad(values, 1, mode="edge")
    padded = padded[1:] + padded[:-1]
    padded = padded[1:] + padded[:-1]
    padded = padded[:, 1:] + padded[:, :-1]
    smooth = padded[:, 1:] + padded[:, :-1]
    smooth *= 1 / 16
    return smooth
