"""Synthetic micrographs: objects on a background, cells between membranes, and grains.

Each generator returns an image of shape (1 or 3, side, side) and labels of shape (side, side), in
which 0 is the background. The ranges aim to be wider than any one instrument's.
"""

import math
from random import choice, random, uniform

import torch
from torch import Tensor
from torch.nn import functional as F

from .batches import ImageBank
from .sampling import (
    blur_images,
    find_borders,
    sample_bernoulli,
    sample_smooth_noise,
    sample_uniform,
)

SIDE = 320


def draw_fields(count: int) -> ImageBank:
    images = torch.empty(count, 3, SIDE, SIDE, dtype=torch.uint8)
    labels = torch.empty(count, 1, SIDE, SIDE, dtype=torch.int16)
    for index in range(count):
        draw = choice([draw_objects] * 7 + [draw_membranes] * 5 + [draw_grains])
        image, labels[index, 0] = draw()
        images[index] = (image - image.min()) / (image.max() - image.min()) * 255
    return ImageBank(images, labels, torch.full((count, 2), SIDE), torch.full((count,), 1))


def _sample_scale(low: float, high: float) -> float:
    return math.exp(uniform(math.log(low), math.log(high)))


def _sample_noise(wavelength: float, channels: int = 1) -> Tensor:
    return sample_smooth_noise(SIDE, max(wavelength, 1.0), channels)


def _sample_patches(wavelength: float, level: float) -> Tensor:
    """A soft mask that covers less of the image as ``level`` rises."""
    return torch.sigmoid(4 * (_sample_noise(wavelength) - level))


def _blur_plane(plane: Tensor, sigma: float) -> Tensor:
    radius = 4 if sigma < 1.8 else 12
    return blur_images(plane.float().view(1, -1, SIDE, SIDE), torch.full((1,), sigma), radius)[0]


def _draw_lines(labels: Tensor, sigma: float) -> Tensor:
    """The borders as lines of a Gaussian profile and of about unit height."""
    return (_blur_plane(find_borders(labels), sigma) * max(1.3 * sigma, 1.1)).clamp(0, 1.1)


def _find_nearest_centers(
    centers: Tensor,
    *,
    size: float,
    elongation: float,
    warp: float,
    power: float = 2,
    radii: Tensor | None = None,
    offsets: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Each pixel's least ``distance / radius - offset`` over the centers, and that center's index.

    The distance is a warped norm of the given ``power``, with other axes for each center.
    """
    count, steps = len(centers), torch.arange(SIDE)
    grid = torch.stack(torch.meshgrid(steps, steps, indexing="ij"))
    grid = grid + warp * size * (_sample_noise(2.5 * size, 2) + 0.3 * _sample_noise(0.8 * size, 2))
    angle = uniform(0, math.pi) + torch.randn(count) * choice([0.3, 3, 3])
    aspect = elongation ** sample_uniform(0.1, 0.5, count)
    scale = 1 if radii is None else 1 / radii
    along = torch.stack([angle.sin(), angle.cos()]) * scale / aspect
    across = torch.stack([angle.cos(), -angle.sin()]) * scale * aspect
    origins = [-(centers.T * axis).sum(0) for axis in (along, across)]
    results = []
    for pixels in grid.flatten(1).T.chunk(1 if centers.is_cuda else 160):  # To stay in CPU cache.
        u, v = torch.addmm(origins[0], pixels, along), torch.addmm(origins[1], pixels, across)
        if power == 2:
            distances = u.square_().addcmul_(v, v).sqrt_()
        else:
            distances = (u.abs_() ** power + v.abs_() ** power) ** (1 / power)
        results.append((distances if offsets is None else distances.sub_(offsets)).min(1))
    distances, indices = (torch.cat(parts).view(SIDE, SIDE) for parts in zip(*results, strict=True))
    return distances, indices


def _sample_centers(radii: Tensor, spacing: float, attached_fraction: float = 0) -> Tensor:
    """Uniform, or beside the previous one. A center too near an earlier one leaves the view."""
    centers = sample_uniform(-8, SIDE + 8, len(radii), 2)
    is_attached = sample_bernoulli(attached_fraction, len(radii), 1)
    reach = (radii + radii.roll(1)) * sample_uniform(spacing, spacing + 0.2, len(radii))
    steps = F.normalize(torch.randn(len(radii), 2)) * reach[:, None]
    for _ in range(3):  # Chains of up to four.
        centers = torch.where(is_attached, centers.roll(1, 0) + steps, centers)
    crowded = (torch.cdist(centers, centers) < spacing * (radii + radii[:, None])).tril(-1).any(1)
    return centers + 1e4 * crowded[:, None]


def _draw_stripes(labels: Tensor, wavelength: float) -> Tensor:
    """Wavy stripes with another orientation in each region."""
    angle, steps = (math.pi * torch.rand(2048))[labels], torch.arange(SIDE)
    phase = (angle.cos() * steps + angle.sin() * steps[:, None]) / wavelength
    return torch.sin(2 * math.pi * phase + 1.5 * _sample_noise(3 * wavelength))


def _sample_region_values(labels: Tensor, channels: int = 1) -> Tensor:
    return torch.rand(channels, 2048)[:, labels]


def draw_objects() -> tuple[Tensor, Tensor]:
    """Nuclei, particles, rods, droplets or crystals; sparse or touching."""
    radius = _sample_scale(2.5, 30)
    count = min(round(_sample_scale(0.015, 1.3) * SIDE**2 / (math.pi * radius**2)) + 2, 600)
    radii = radius * (torch.randn(count).clamp(-2, 2) * uniform(0, 0.35)).exp()
    elongation = choice([1, 1.3, 1.6, 2, 2, 3, 6]) if radius > 4 else uniform(1, 1.6)
    centers = _sample_centers(radii, uniform(0.66, 0.9) * elongation**0.1, choice([0, 0.3, 0.6]))
    depth, nearest = _find_nearest_centers(
        centers,
        size=radius,
        elongation=elongation,
        warp=choice([0, 0.05, 0.1, 0.18]),
        power=choice([2] * 8 + [1, 4]),
        radii=radii,
    )
    inside, depth = depth < 1, depth.clamp(max=1)
    labels = (nearest + 1) * inside

    # Where touching objects have one level and no seam, only their shape tells them apart.
    level = 1 - choice([0, uniform(0, 0.8), uniform(0, 0.8)]) * _sample_region_values(labels)
    exposure = _sample_scale(0.15, 0.6) if random() < 0.25 else 1.0
    level = level * torch.where(_sample_region_values(labels) < 0.05, 1, exposure)
    profile = choice([0, uniform(0, 0.7)]) * -(depth**2)
    if radius > 6 and random() < 0.25:  # A bright rim.
        profile = uniform(0.3, 0.9) * (depth ** uniform(3, 8) - 1)
    roughness = choice([0, 1, 1])
    texture = sum(_sample_noise(size) * uniform(0, 0.16) for size in (1.5, 3, radius / 2))
    if radius > 8:  # Nucleoli.
        texture = texture + uniform(-0.6, 0.8) * _sample_patches(radius / 3, 1.7) * (depth < 0.8)
    seams = 1 - choice([0, uniform(0, 0.5)]) * _draw_lines(labels, uniform(0.6, 1.5))
    image = inside * level * (1 + profile) * (1 + roughness * texture) * seams
    if random() < 0.35:  # Cytoplasm, or light from other focal planes.
        haze = _blur_plane(image, min(radius, 6)) * (1 + 0.3 * _sample_noise(radius))
        image = image + choice([uniform(0, 0.7), uniform(0, 0.7), uniform(-0.9, 0)]) * haze
    if random() < 0.1:  # Differential interference contrast.
        relief = _blur_plane(image, 1.2)
        image = uniform(0, 0.4) * image + relief.roll((1, 1), (1, 2)) - relief.roll(-1, 2)
    clutter = sum(_sample_noise(size) * uniform(0, 0.05) for size in (2, 6, 25, 120))
    image = _blur_plane(image + roughness * exposure * clutter, _sample_scale(0.3, 1 + radius / 12))
    image = image + torch.randn(1, SIDE, SIDE) * exposure * _sample_scale(0.004, 0.11)
    if random() < 0.2:  # Absorbing stains, in bright field.
        counterstain = uniform(0, 0.6) * _sample_patches(_sample_scale(8, 60), uniform(-1, 1))
        counterstain = counterstain * (1 + 0.3 * _sample_noise(3))
        stains = sample_uniform(0.1, 1, 2, 3, 1, 1)
        return (-uniform(1, 3) * (stains[0] + 0.3) * image - stains[1] * counterstain).exp(), labels
    return (-image if random() < 0.2 else image), labels


def _draw_tessellation(radius: float, warp: float) -> Tensor:
    """An additively weighted Voronoi diagram, in which large cells lie among small ones."""
    count = min(round(SIDE**2 / (2 * radius) ** 2) + 3, 600)
    centers = _sample_centers(torch.full((count,), radius), 0.3)
    weights = radius * torch.rand(count) ** 3 * uniform(0, 1.5)
    large_count = choice([0, 1, 2, 3, 5])
    weights[:large_count] = sample_uniform(15, 80, len(weights[:large_count]))
    _, nearest = _find_nearest_centers(
        centers, size=1.5 * radius, elongation=_sample_scale(1, 5), warp=warp, offsets=weights
    )
    return nearest + 1


def _draw_organelles(labels: Tensor, scale: float) -> Tensor:
    """The absorption of vesicles, filaments and mitochondria, none of which bounds a cell."""
    activity = (2.2 * _sample_region_values(labels) - 0.7).clamp(0, 1)
    density = activity * _sample_patches(40 * scale, uniform(-1, 0.7)) * uniform(0, 0.02) / scale**2
    points = (torch.rand(1, 1, SIDE, SIDE) < density).float()
    offsets = torch.arange(-8.0, 9)
    ring = torch.hypot(offsets, offsets[:, None]) - uniform(2, 4.2) * scale
    ring = torch.exp(-((ring / (1.1 * scale)) ** 2)) + uniform(0, 0.6) * (ring < 0)
    absorption = F.conv2d(points, ring[None, None], padding=8)[0].clamp(0, 1) * uniform(0.2, 0.65)

    filaments = _draw_lines(_sample_noise(uniform(7, 22) * scale) > uniform(0, 1.3), scale)
    absorption += filaments * _sample_patches(14 * scale, uniform(0.6, 1.8)) * uniform(0.2, 0.7)
    absorption += _sample_patches(3.5 * scale, uniform(1.2, 2.2)) * uniform(0.1, 0.6)

    radii = sample_uniform(7, 28, 14) * scale
    centers = _sample_centers(radii, 1.2)
    depth, nearest = _find_nearest_centers(centers, size=20, elongation=3, warp=0.08, radii=radii)
    bodies = (nearest + 1) * (depth < 1)
    crosses_border = torch.zeros(len(radii) + 1).index_add(
        0, bodies.flatten(), find_borders(labels).flatten().float()
    )
    bodies = bodies * (crosses_border < 12)[bodies]
    cristae = _draw_stripes(bodies, uniform(4, 8) * scale) * uniform(0, 0.15)
    matrix = uniform(0.25, 0.7) + cristae + 0.08 * _sample_noise(3 * scale)
    outline = _draw_lines(bodies, uniform(0.8, 1.6) * scale) * uniform(0.4, 1)
    return torch.maximum(torch.where(bodies > 0, matrix, absorption), outline)


def draw_membranes() -> tuple[Tensor, Tensor]:
    """Packed cells, as an electron microscope or a membrane stain shows them."""
    scale = _sample_scale(0.6, 1.5)
    labels = _draw_tessellation(_sample_scale(8, 32) * scale, uniform(0.03, 0.28))
    width = uniform(0.8, 2.0) * scale
    # A membrane that crosses the section obliquely is wide and faint.
    oblique = _sample_patches(30 * scale, uniform(0.2, 1.6))
    membranes = _draw_lines(labels, width).lerp(
        _draw_lines(labels, uniform(2, 3) * width) * uniform(0.35, 0.8), oblique
    )
    if random() < 0.3:  # The two membranes of adjacent cells are resolved.
        gaps = _draw_lines(labels, 0.6 * width) * _sample_patches(30 * scale, 0.5)
        membranes = torch.maximum(membranes, _draw_lines(labels, 1.5 * width)) - 0.6 * gaps
    membranes = membranes * (1 + uniform(0, 0.2) * _sample_noise(9 * scale))
    membranes *= 1 - uniform(0, 0.8) * _sample_patches(14 * scale, uniform(1, 2))
    densities = _draw_lines(labels, 4 * scale) * _sample_patches(35 * scale, uniform(1.1, 2.5))
    absorption = uniform(0.5, 1.1) * membranes + densities

    cytoplasm = _sample_region_values(labels) ** 2.5 * uniform(0, 0.5)
    if random() < 0.75:
        absorption = torch.maximum(absorption, _draw_organelles(labels, scale))
    granules = sum(_sample_noise(k * scale) * uniform(0.01, 0.11) for k in (1.8, 3, 5.5))
    absorption = absorption + cytoplasm * (1 - absorption).clamp(0) + granules * choice([0.3, 1, 1])
    absorption = absorption + _sample_noise(20) * uniform(0, 0.06)
    absorption = _blur_plane(absorption + _sample_noise(130) * uniform(0, 0.1), uniform(0.3, 0.9))
    image = absorption if random() < 0.2 else torch.exp(-uniform(0.4, 1.6) * absorption)
    return image + torch.randn(1, SIDE, SIDE) * image.std() * uniform(0, 0.35), labels


def draw_grains() -> tuple[Tensor, Tensor]:
    """A polished section: grains that differ in shade or texture, with or without etched lines."""
    labels = _draw_tessellation(_sample_scale(6, 40), choice([0, 0.02, 0.1]))
    contrast = choice([uniform(0, 0.4), 1])
    image = 0.4 + contrast * _sample_region_values(labels, choice([1, 1, 3]))
    stripes = _draw_stripes(labels, uniform(3, 9)) * _sample_region_values(labels) ** 2
    image = image + stripes * uniform(0, 0.12) + _sample_noise(uniform(1.5, 5)) * uniform(0, 0.04)
    etching = choice([0, uniform(0, 0.8)]) if contrast == 1 else uniform(0.4, 0.9)
    image = image * (1 - etching * _draw_lines(labels, uniform(0.5, 1.5)))
    image = image * (1 - uniform(0, 0.7) * _sample_patches(3, uniform(2, 3)))
    image = _blur_plane(image, uniform(0.3, 1.2))
    return image + torch.randn_like(image) * uniform(0, 0.05), labels
