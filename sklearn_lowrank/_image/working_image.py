"""From an image to its working resolution and boundary maps, both chosen by its content."""

from functools import cache
from typing import NamedTuple

from .._core.masked_image import MaskedImage
from .._utils.typing import ByteImage, Mask
from .boundary import BoundaryMaps, Gradient, compute_boundary_maps
from .choices import NETWORKS
from .denoising import apply_diffusion, remove_impulses, smooth_noise
from .dinov2 import find_weights_file
from .downsampling import downsample_image
from .gate import run_gate
from .normalization import normalize_image
from .resolution import OVERVIEW_SIDE, compute_object_shape, compute_working_shape
from .settings import SuperpixelSettings
from .superpixel_count import enlarge_working_shape


class WorkingImage(NamedTuple):
    levels: ByteImage  # At full resolution; the other fields are at the working resolution.
    pixels: ByteImage
    invalid_mask: Mask | None
    maps: BoundaryMaps


def prepare_image(image: MaskedImage, settings: SuperpixelSettings) -> WorkingImage:
    """Normalize, reduce and denoise an image, and compute its boundary maps."""
    gradient = "photo" if settings.gradient == "learned" else settings.gradient
    max_side = OVERVIEW_SIDE if settings.max_side == "auto" else settings.max_side
    shape = compute_working_shape(image.shape, max_side)
    if gradient == "dinov2":
        find_weights_file()  # Missing weights are an error whatever the gate decides.
    levels = normalize_image(image)

    @cache  # Two networks may read the image at one shape.
    def reduce_image(shape: tuple[int, int]) -> tuple[ByteImage, Mask | None]:
        pixels, invalid_mask = downsample_image(levels, image.invalid_mask, shape)
        return _filter_noise(pixels, settings, gradient), invalid_mask

    overview_shape, overview_maps = compute_working_shape(image.shape, OVERVIEW_SIDE), None
    needs_diameter = gradient == "microscopy" and settings.max_side == "auto"
    if settings.gradient in ("learned", "dinov2") or (needs_diameter and shape != image.shape):
        overview_maps = compute_boundary_maps(reduce_image(overview_shape)[0], "photo")
        moments = overview_maps.moments
        decision = None if moments is None else run_gate(moments)
        if decision and (decision.is_microscopy or needs_diameter):
            gradient = "microscopy"
            if settings.max_side == "auto":
                shape = compute_object_shape(image.shape, overview_shape, decision.object_diameter)
    if settings.n_segments is not None:
        shape = enlarge_working_shape(shape, image.shape, settings.n_segments)
    pixels, invalid_mask = reduce_image(shape)
    if overview_maps and gradient == "photo" and shape == overview_shape:
        return WorkingImage(levels, pixels, invalid_mask, overview_maps)
    return WorkingImage(levels, pixels, invalid_mask, compute_boundary_maps(pixels, gradient))


def _filter_noise(pixels: ByteImage, settings: SuperpixelSettings, gradient: Gradient) -> ByteImage:
    if settings.denoise:
        pixels = remove_impulses(pixels)
        if gradient not in NETWORKS:  # The networks were trained on noise.
            pixels = smooth_noise(pixels)
    return apply_diffusion(pixels, settings.diffusion) if settings.diffusion else pixels
