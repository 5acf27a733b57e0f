"""Random crops and collages of images that are held on the training device."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .sampling import rotate_grid, sample_bernoulli, sample_log_uniform, sample_uniform


class Batch(NamedTuple):
    images: Tensor  # (n, 3, side, side), in [0, 1].
    labels: Tensor  # (n, annotation_count, side, side)


def concatenate_batches(*batches: Batch) -> Batch:
    return Batch(*(torch.cat(parts) for parts in zip(*batches, strict=True)))


class ImageBank(NamedTuple):
    """Images and their label maps, padded to one square."""

    images: Tensor  # (n, 3, side, side), uint8.
    labels: Tensor  # (n, maximum annotation count, side, side), int16.
    shapes: Tensor  # (n, 2)
    annotation_counts: Tensor  # (n,)

    @classmethod
    def from_samples(cls, samples: Sequence[tuple[np.ndarray, list[np.ndarray]]]) -> Self:
        side = max(max(image.shape) for image, _ in samples)
        counts = [max(len(annotations), 1) for _, annotations in samples]
        images = torch.zeros(len(samples), 3, side, side, dtype=torch.uint8)
        labels = torch.zeros(len(samples), max(counts), side, side, dtype=torch.int16)
        for index, (image, annotations) in enumerate(samples):
            rows, columns = image.shape[:2]
            images[index, :, :rows, :columns] = torch.tensor(image).permute(2, 0, 1)
            for layer, annotation in enumerate(annotations):
                labels[index, layer, :rows, :columns] = torch.tensor(annotation.astype(np.int16))
        shapes = torch.tensor([image.shape[:2] for image, _ in samples])
        return cls(images, labels, shapes, torch.tensor(counts))

    def crop_corners(self, side: int, annotation_count: int) -> Batch:
        """Each image's top left square, unchanged, for validation."""
        indices = torch.arange(len(self.images))[:, None]
        layers = torch.arange(annotation_count) % self.annotation_counts[:, None]
        labels = self.labels[indices, layers, :side, :side]
        return Batch(self.images[:, :, :side, :side] / 255, labels)

    def sample_crops(
        self,
        count: int,
        side: int,
        *,
        steps: tuple[float, float],
        rotation_probability: float,
        annotation_count: int = 1,
    ) -> Batch:
        """Scaled, stretched, flipped and rotated crops. ``steps`` bounds their pixel spacing."""
        indices, shape = torch.randint(len(self.images), (count,)), (count, 1, 1)
        # Some crops keep the pixel grid, because interpolation would make every image soft.
        warped = sample_bernoulli(0.75, *shape)
        angle = sample_uniform(-0.25, 0.25, *shape) * sample_bernoulli(0.5, *shape)
        rotated = sample_bernoulli(rotation_probability, *shape)
        angle = (angle + sample_uniform(-math.pi, math.pi, *shape) * rotated) * warped
        step = sample_log_uniform(*steps, *shape) ** warped
        stretch = sample_log_uniform(0.85, 1.18, *shape) ** warped
        x, y = rotate_grid(side, angle, torch.zeros(()), torch.zeros(()))
        x = x * step * stretch * (1 - 2 * sample_bernoulli(0.5, *shape))
        positions = []
        lengths = self.shapes[indices].T[..., None, None]
        for offset, length in ((x, lengths[1]), (y * step / stretch, lengths[0])):
            shift = sample_uniform(-0.5, 0.5, *shape) * (length - side * step).clamp(30)
            positions.append(_reflect(offset + (length / 2 + shift).floor() - 0.5, length - 1))
        x, y = positions

        images, labels = [], []
        for index, xs, ys in zip(indices.tolist(), x, y, strict=True):
            rows, columns = self.shapes[index].tolist()
            grid = torch.stack([xs / (columns - 1), ys / (rows - 1)], -1)[None] * 2 - 1
            image = self.images[None, index, :, :rows, :columns] / 255
            images.append(F.grid_sample(image, grid, "bicubic", "border", align_corners=True))
            layers = torch.arange(annotation_count) + torch.randint(1000, ())
            layers = (layers % self.annotation_counts[index])[:, None, None]
            labels.append(self.labels[index][layers, ys.round().long(), xs.round().long()])
        return Batch(torch.cat(images).clamp(0, 1), torch.stack(labels))


def _reflect(position: Tensor, last: Tensor) -> Tensor:
    return last - (position.remainder(2 * last) - last).abs()


def paste_regions(target: Batch, source: Batch) -> Batch:
    """Lay about a third of each source's regions over the target."""
    regions = source.labels[:, 0].long()
    selected = sample_bernoulli(0.35, len(regions), 256).gather(1, regions.flatten(1))
    mask = selected.view_as(regions)[:, None]
    # A hard seam would be easier to detect than any real border.
    opacity = F.avg_pool2d(mask.float(), 3, 1, 1, count_include_pad=False)
    return Batch(
        target.images.lerp(source.images, opacity),
        torch.where(mask, source.labels + 256, target.labels),
    )
