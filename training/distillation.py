"""Train the photo weights to reproduce the dinov2 weights' maps, on photographs without labels."""

import math
import random

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from sklearn_lowrank._image import network as shipped_network

from .augmentation import degrade_photos, jitter_colors
from .data import load_samples
from .losses import compute_boundary_losses, compute_distillation_losses
from .network import BoundaryNet, Prediction
from .scenes import draw_scenes
from .tasks import PhotoTask, run_network

SCALES = (0.8, 1.25)  # Half of the photographs are resized by a factor in this range.


class DistillationTask(PhotoTask):
    """The teacher's maps are computed once, because they cost five times a training step."""

    side = 256

    def __init__(self) -> None:
        super().__init__()
        samples = load_samples("bsds500") + load_samples("photos")
        self.examples = [self.label_image(image) for image, _ in samples]

    def label_image(self, image: np.ndarray) -> list[Tensor]:
        """The image and the teacher's maps, channels first."""
        scale = math.exp(random.uniform(*map(math.log, SCALES))) if random.random() < 0.5 else 1
        scale = max(scale, self.side / min(image.shape[:2]))
        size = [round(scale * side) for side in image.shape[1::-1]]
        image = np.array(Image.fromarray(image).resize(size))
        maps = shipped_network.run_network(image, "dinov2")[:3]
        arrays = image, *(values.astype(np.float16) for values in maps)
        return [torch.tensor(array).permute(2, 0, 1) for array in arrays]

    def sample_crop(self) -> list[Tensor]:
        planes, cell_count = random.choice(self.examples), self.side // 4
        top, left = (random.randint(0, side // 4 - cell_count) for side in planes[0].shape[1:])
        crops = [
            plane[:, top * size :, left * size :][:, : cell_count * size, : cell_count * size]
            for plane, size in zip(planes, (4, 4, 1, 1), strict=True)
        ]
        if random.random() < 0.5:
            crops = [crop.flip(2) for crop in crops]
        return [crop.mT for crop in crops] if random.random() < 0.1 else crops

    def compute_losses(self, network: BoundaryNet, batch_size: int) -> Tensor:
        crops = [self.sample_crop() for _ in range(batch_size - 1)]
        images, *targets = (torch.stack(column).float() for column in zip(*crops, strict=True))
        scene = draw_scenes(1, self.side, 1)
        images = degrade_photos(torch.cat([jitter_colors(images / 255), scene.images]), 1)
        prediction = run_network(network, images)
        photo_losses = compute_distillation_losses(
            Prediction(*(x[:-1] for x in prediction)), *targets
        )
        scene_losses = compute_boundary_losses(
            Prediction(*(x[-1:] for x in prediction)),
            scene.labels,
            torch.zeros(1, dtype=torch.bool),
        )
        return photo_losses.lerp(scene_losses, 1 / batch_size)
