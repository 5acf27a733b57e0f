"""Random tensors, and the filters that shape them."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def sample_uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.rand(shape) * (high - low) + low


def sample_log_uniform(low: float, high: float, *shape: int) -> Tensor:
    return sample_uniform(math.log(low), math.log(high), *shape).exp()


def sample_bernoulli(probability: float, *shape: int) -> Tensor:
    return torch.rand(shape) < probability


def sample_smooth_noise(side: int, wavelength: float, channels: int = 1) -> Tensor:
    """Noise of about unit variance, of shape (channels, side, side)."""
    cell_count = round(side / wavelength) + 2
    noise = torch.randn(1, channels, cell_count, cell_count)
    return F.interpolate(noise, (side, side), mode="bicubic")[0]


def rotate_grid(side: int, angle: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Pixel coordinates about the point (x, y), rotated by ``angle``."""
    steps = torch.arange(side) - (side - 1) / 2
    dx, dy = steps - x, steps[:, None] - y
    return angle.cos() * dx - angle.sin() * dy, angle.sin() * dx + angle.cos() * dy


def blur_images(images: Tensor, sigma: Tensor, radius: int = 4) -> Tensor:
    """A Gaussian filter of (n, channels, rows, columns), with one ``sigma`` for each image."""
    taps = torch.softmax(-0.5 * (torch.arange(-radius, radius + 1) / sigma[:, None]) ** 2, 1)
    taps = taps.repeat_interleave(images.shape[1], 0)[:, None]
    planes = F.pad(images.flatten(0, 1)[None], (radius,) * 4, mode="replicate")
    planes = F.conv2d(planes, taps[..., None], groups=len(taps))
    return F.conv2d(planes, taps[:, :, None], groups=len(taps)).view(images.shape)


def find_borders(labels: Tensor) -> Tensor:
    """The pixels on both sides of each border."""
    across = labels[..., 1:] != labels[..., :-1]
    down = labels[..., 1:, :] != labels[..., :-1, :]
    sideways = F.pad(across, (0, 1)) | F.pad(across, (1, 0))
    return sideways | F.pad(down, (0, 0, 0, 1)) | F.pad(down, (0, 0, 1, 0))
