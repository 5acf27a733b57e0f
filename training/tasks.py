"""What each set of weights trains on. A task turns a random batch into a vector of losses."""

import torch
from torch import Tensor, nn

from .augmentation import degrade_photos
from .batches import Batch, ImageBank
from .data import load_samples
from .losses import compute_boundary_losses, compute_object_losses
from .network import INPUT_OFFSET, BoundaryNet, Prediction
from .sources import ANNOTATION_COUNT, MicrographSource, PhotoSource


def run_network(network: nn.Module, images: Tensor, tokens: Tensor | None = None) -> Prediction:
    with torch.autocast(images.device.type, torch.bfloat16, enabled=images.is_cuda):
        return network(
            (images - INPUT_OFFSET).contiguous(memory_format=torch.channels_last), tokens
        )


class PhotoTask:
    """The loss weights and the validation that the two tasks on photographs share."""

    loss_weights = (6.0, 1.0, 1.0)  # Boundary, nearby boundary, region.

    def __init__(self) -> None:
        validation = ImageBank.from_samples(load_samples("bsds500", "val")[::3])
        self.validation = validation.crop_corners(320, ANNOTATION_COUNT)

    def validate(self, network: BoundaryNet) -> Tensor:
        images, labels = self.validation
        return compute_boundary_losses(run_network(network, images), labels)


class Dinov2Task(PhotoTask):
    """Trains on a fixed bank of crops, because their tokens cost three times a training step."""

    side = 288

    def __init__(self, crop_count: int) -> None:
        from .backbone import Backbone  # Only this task needs transformers.

        super().__init__()
        self.source = PhotoSource()
        backbone, parts = Backbone(), []
        for _ in range(0, crop_count, 16):
            (images, labels), is_photo = self.sample_batch(16)
            parts.append(((255 * images).round().byte(), labels, backbone(images).half(), is_photo))
        self.crops = [torch.cat(column) for column in zip(*parts, strict=True)]
        self.validation_tokens = backbone(self.validation.images)

    def sample_batch(self, count: int) -> tuple[Batch, Tensor]:
        """Degraded images, and which of them are photographs and not synthetic scenes."""
        scene_count = max(count // 12, 1)
        images, labels = self.source.sample_batch(count, self.side, scene_count)
        is_photo = torch.arange(count) < count - scene_count
        return Batch(degrade_photos(images, scene_count), labels), is_photo

    def compute_losses(self, network: BoundaryNet, batch_size: int) -> Tensor:
        indices = torch.randint(len(self.crops[0]), (batch_size,))
        *planes, is_photo = (column[indices] for column in self.crops)
        images, labels, tokens = [x.flip(-1) for x in planes] if torch.rand(()) < 0.5 else planes
        prediction = run_network(network, images / 255, tokens.float())
        return compute_boundary_losses(prediction, labels, is_photo)

    def validate(self, network: BoundaryNet) -> Tensor:
        images, labels = self.validation
        return compute_boundary_losses(run_network(network, images, self.validation_tokens), labels)


class MicroscopyTask:
    side = 160
    loss_weights = (4.0, 0.5, 0.1, 1.0, 2.0)  # Boundary, nearby, region, foreground, depth.

    def __init__(self, field_count: int) -> None:
        self.source = MicrographSource(field_count)
        self.validation = ImageBank.from_samples(load_samples("nuclei", "val")).crop_corners(256, 1)

    def compute_losses(self, network: BoundaryNet, batch_size: int) -> Tensor:
        return self._score_batch(network, self.source.sample_batch(batch_size, self.side))

    def validate(self, network: BoundaryNet) -> Tensor:
        return self._score_batch(network, self.validation)

    def _score_batch(self, network: BoundaryNet, batch: Batch) -> Tensor:
        prediction = run_network(network, batch.images)
        losses = compute_boundary_losses(prediction, batch.labels)
        return torch.cat([losses, compute_object_losses(prediction, batch.labels)])
