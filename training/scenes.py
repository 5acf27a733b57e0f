"""Synthetic flat graphics, which teach the photograph network to withstand heavy noise."""

import math

import torch
from torch.nn import functional as F

from .batches import Batch
from .sampling import rotate_grid, sample_bernoulli, sample_log_uniform, sample_uniform


def draw_scenes(count: int, side: int, annotation_count: int, shape_count: int = 24) -> Batch:
    """Flat graphics of a few classes: a wavy background under ellipses, boxes, bars and specks."""
    class_count = torch.randint(2, 7, (count, 1, 1, 1))
    waves = F.interpolate(torch.randn(count, 3, 4, 4), (side, side), mode="bicubic")
    background = (waves + 1.5 * torch.randn(count, 3, 1, 1)).max(1, keepdim=True).indices

    shape = (count, shape_count, 1, 1)
    angle = sample_uniform(0, math.pi, *shape) * sample_bernoulli(0.6, *shape)
    x, y = rotate_grid(side, angle, *sample_uniform(-side / 2, side / 2, 2, *shape))
    width = sample_log_uniform(8, 90, count, 1, 1, 1) * sample_log_uniform(0.4, 1.3, *shape)
    height = torch.where(
        sample_bernoulli(0.2, *shape),
        sample_uniform(2.5, 10, *shape),
        width * sample_log_uniform(0.6, 1.6, *shape),
    )
    x, y = x / width, y / height
    triangle = torch.maximum(2 * x.abs() + y, -y)
    box = torch.where(sample_bernoulli(0.3, *shape), triangle, torch.maximum(x.abs(), y.abs()))
    inside = torch.where(sample_bernoulli(0.5, *shape), x * x + y * y, box) < 1
    inside &= torch.rand(shape) < sample_uniform(0, 1, count, 1, 1, 1) ** 1.5
    top = (inside * torch.arange(3, shape_count + 3, dtype=torch.uint8)[:, None, None]).amax(
        1, True
    )
    labels = torch.maximum(background, top) % class_count

    palette = sample_uniform(-0.15, 1.15, count, 3, 6).clamp(0, 1)
    palette = 0.5 + (palette - 0.5) * sample_uniform(0.4, 1.6, count, 1, 1).clamp(max=1)
    images = palette.gather(2, labels.flatten(2).expand(-1, 3, -1)).unflatten(2, (side, side))
    shading = F.interpolate(torch.randn(count, 1, 3, 3), (side, side), mode="bicubic")
    images = images + shading * sample_uniform(-0.06, 0.06, count, 1, 1, 1).clamp(0)
    return Batch(images.clamp(0, 1), labels.short().expand(-1, annotation_count, -1, -1))
