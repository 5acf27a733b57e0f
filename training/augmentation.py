"""Photometric augmentation: color changes, blur, noise and compression."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from .sampling import blur_images, sample_bernoulli, sample_log_uniform, sample_uniform


def jitter_colors(images: Tensor) -> Tensor:
    count = len(images)
    mixing = torch.eye(3) + torch.randn(count, 3, 3) * sample_log_uniform(0.02, 0.2, count, 1, 1)
    shuffled = torch.eye(3)[torch.rand(count, 3).argsort(1)]
    mixing = torch.where(sample_bernoulli(0.15, count, 1, 1), shuffled, mixing)
    images = torch.einsum("nij,njyx->niyx", mixing, images).clamp(0, 1)
    images = images.mean(1, keepdim=True).lerp(
        images, sample_log_uniform(0.55, 1.6, count, 1, 1, 1)
    )
    images = images.clamp(0, 1) ** sample_log_uniform(0.7, 1.4, count, 1, 1, 1)
    return torch.where(sample_bernoulli(0.03, count, 1, 1, 1), 1 - images, images)


def compress_images(images: Tensor, coarseness: Tensor) -> Tensor:
    """Quantize 8 x 8 cosine blocks as JPEG does: high frequencies and chroma most."""
    k = torch.arange(8.0)
    cosines = F.normalize(torch.cos(math.pi / 8 * k[:, None] * (k + 0.5)), dim=1)
    steps = (1 + 0.5 * (k[:, None] + k)) * coarseness.view(-1, 1, 1, 1, 1, 1)

    def quantize_blocks(planes: Tensor) -> Tensor:
        blocks = planes.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)).transpose(3, 4)
        rounded = (cosines @ blocks @ cosines.T / steps).round() * steps
        return (cosines.T @ rounded @ cosines).transpose(3, 4).reshape(planes.shape)

    luma = images.mean(1, keepdim=True)
    chroma = quantize_blocks(F.avg_pool2d(images - luma, 2))
    return quantize_blocks(luma) + F.interpolate(chroma, scale_factor=2, mode="bilinear")


def stretch_contrast(images: Tensor, probability: float, minimum_range: float) -> Tensor:
    """The library reads each image over its own range, so most training images fill theirs."""
    low, high = images.amin((1, 2, 3), True), images.amax((1, 2, 3), True)
    selected = sample_bernoulli(probability, len(images), 1, 1, 1)
    return torch.where(selected, (images - low) / (high - low).clamp(minimum_range), images)


def degrade_photos(images: Tensor, scene_count: int) -> Tensor:
    """Most photographs stay clean. The last ``scene_count`` images take far more noise."""
    count = len(images)
    shape = (count, 1, 1, 1)
    is_scene = (torch.arange(count) >= count - scene_count).view(shape)
    gray = sample_bernoulli(0.16, *shape)
    images = torch.where(gray, images.mean(1, keepdim=True), images)
    images = torch.where(is_scene, images, stretch_contrast(images, 0.6, 0.2))
    if len(selected := sample_bernoulli(0.06, count).nonzero().flatten()):
        sigma = sample_log_uniform(0.4, 2.0, len(selected))
        images[selected] = blur_images(images[selected], sigma)

    def sample_level(scene: tuple[float, float], photo: tuple[float, float]) -> Tensor:
        """Each pair is a maximum level and the probability of any noise."""
        levels = (torch.rand(shape) * a * sample_bernoulli(b, *shape) for a, b in (scene, photo))
        return torch.where(is_scene, *levels)

    sigma, amount = sample_level((0.52, 0.75), (0.16, 0.2)), sample_level((0.36, 0.5), (0.2, 0.03))
    noise, draws = torch.randn_like(images), torch.rand_like(images)
    images = images + sigma * torch.where(gray, noise[:, :1], noise)
    # Noise that is not clipped widens the range over which the image is read.
    margin = 2.5 * sigma * (sample_bernoulli(0.15, *shape) & (amount == 0))
    images = (images + margin) / (1 + 2 * margin)
    draws = torch.where(gray | sample_bernoulli(0.25, *shape), draws[:, :1], draws)
    images = torch.where(draws < amount, (draws < amount / 2).float(), images).clamp(0, 1)

    if len(selected := sample_bernoulli(0.06, count).nonzero().flatten()):
        coarseness = sample_log_uniform(0.04, 0.3, len(selected))
        images[selected] = compress_images(images[selected], coarseness)
    return images.clamp(0, 1)


def degrade_micrographs(images: Tensor) -> Tensor:
    """Vary the exposure, stain, polarity, focus and noise."""
    count, side = len(images), images.shape[-1]
    shape = (count, 1, 1, 1)

    def apply_sometimes(probability: float, changed: Tensor) -> Tensor:
        return torch.where(sample_bernoulli(probability, *shape), changed, images)

    images = stretch_contrast(images, 0.6, 0.15)
    images = apply_sometimes(0.6, images ** sample_log_uniform(0.6, 1.6, *shape))
    images = apply_sometimes(0.4, (images * sample_log_uniform(0.35, 2.0, *shape)).clamp(0, 1))
    shading = F.interpolate(torch.randn(count, 2, 3, 3), (side, side), mode="bicubic")
    shading = shading * sample_uniform(0, 0.2, *shape)
    images = apply_sometimes(0.3, images * shading[:, :1].exp() + 0.4 * shading[:, 1:].abs())
    images = apply_sometimes(0.1, images.mean(1, keepdim=True))
    images = apply_sometimes(0.15, blur_images(images, sample_log_uniform(0.4, 1.8, count)))
    noise = torch.randn(count, 1, side, side) * sample_log_uniform(0.005, 0.1, *shape)
    images = apply_sometimes(0.35, (images + noise).clamp(0, 1))
    low, high = sample_uniform(-0.2, 0.3, count, 3, 1, 1), sample_uniform(-0.2, 1.2, count, 3, 1, 1)
    high = (high / high.amax(1, True).clamp(0.1)).clamp(0, 1)
    high = torch.where(high.amax(1, True) < 0.9, 1, high)
    images = apply_sometimes(0.2, low.clamp(0) + (high - low.clamp(0)) * images)
    images = apply_sometimes(0.12, 1 - images)
    images = apply_sometimes(0.15, jitter_colors(images.clamp(0, 1)))
    images = stretch_contrast(images, 0.4, 0.15).clamp(0, 1)
    return (images * 255).round() / 255
