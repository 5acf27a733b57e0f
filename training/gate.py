"""Fit the gate, which reads the shipped photo network's feature moments. Run it after an export.

python -m training.gate
"""

import random
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sklearn_lowrank._image.gate import WEIGHTS_PATH, transform_moments
from sklearn_lowrank._image.network import run_network

from .augmentation import degrade_photos, stretch_contrast
from .sampling import find_borders
from .sources import MicrographSource, PhotoSource

BATCH_COUNT = 260
BATCH_SIZE = 16
FIELD_COUNT = 1100
HIDDEN_WIDTH = 96


def generate_images() -> Iterator[tuple[Tensor, Tensor]]:
    """Batches of images, and the log2 of each one's object diameter: NaN for a photograph."""
    photos, micrographs = PhotoSource(("bsds500", "photos")), MicrographSource(FIELD_COUNT)
    for _ in range(BATCH_COUNT):
        side, scene_count = random.choice([96, 192, 256, 256, 320]), BATCH_SIZE // 4
        images = photos.sample_batch(BATCH_SIZE, side, scene_count).images
        # Color must be no evidence, because most micrographs are gray.
        images[::3] = images[::3].mean(1, keepdim=True)
        images = stretch_contrast(degrade_photos(images, scene_count), 0.7, 0.1)
        yield images, torch.full((BATCH_SIZE,), torch.nan)

        images, labels = micrographs.sample_batch(BATCH_SIZE, side)
        area = (labels > 0).sum((1, 2, 3))
        perimeter = (find_borders(labels) & (labels > 0)).sum((1, 2, 3))
        diameter = 3.6 * area / perimeter.clamp(1)  # A disk has 0.9 pi d border pixels.
        # The gate sees a large field after its reduction to the overview.
        for offset, factor in enumerate((2, 4, random.choice([2, 8, 16]))):
            reduced = F.avg_pool2d(images[offset::8], factor)
            images[offset::8] = reduced.repeat(1, 1, factor, factor)
            diameter[offset::8] /= factor
        has_objects = (area > 40) & (perimeter > 20)
        yield images[has_objects], diameter[has_objects].clamp(0.5).log2()


def collect_samples() -> tuple[Tensor, Tensor]:
    moments, targets = [], []
    for images, log_diameters in generate_images():
        for pixels in (255 * images).round().byte().permute(0, 2, 3, 1).numpy():
            moments.append(run_network(pixels, "photo").moments)
        targets.append(log_diameters)
    return torch.tensor(transform_moments(np.stack(moments))), torch.cat(targets)


def fit_gate(features: Tensor, log_diameters: Tensor, steps: int = 4000) -> dict[str, Tensor]:
    """A perceptron with one hidden layer: the logit of microscopy, and the log2 diameter."""
    mean, deviation = features.mean(0), features.std(0) + 0.01
    hidden, output = nn.Linear(features.shape[1], HIDDEN_WIDTH), nn.Linear(HIDDEN_WIDTH, 2)
    model = nn.Sequential(nn.Dropout(0.15), hidden, nn.ReLU(), output)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for _ in range(steps):
        indices = torch.randint(len(features), (128,))
        logits, estimates = model((features[indices] - mean) / deviation).T
        is_microscopy = ~log_diameters[indices].isnan()
        loss = F.binary_cross_entropy_with_logits(logits, is_microscopy.float())
        expected = log_diameters[indices][is_microscopy]
        loss += 0.2 * F.smooth_l1_loss(estimates[is_microscopy], expected, beta=0.3)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return {
        "hidden_weight": hidden.weight / deviation,
        "hidden_bias": hidden.bias - hidden.weight @ (mean / deviation),
        "output_weight": output.weight,
        "output_bias": output.bias,
    }


def main() -> None:
    torch.manual_seed(0)
    random.seed(0)
    weights = fit_gate(*collect_samples())
    np.savez(WEIGHTS_PATH, **{name: value.detach().numpy() for name, value in weights.items()})


if __name__ == "__main__":
    main()
