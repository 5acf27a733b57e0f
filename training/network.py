"""The boundary network. The three sets of weights differ only in their heads and inputs."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sklearn_lowrank._image.dinov2 import TOKEN_SIZE

WIDTHS = (16, 32, 64, 96, 128)  # At 1/2, 1/4, 1/8, 1/16 and 1/32 of the image's resolution.
EMBEDDING_SIZE = 15
ADAPTER_WIDTH = 128
INPUT_OFFSET = 128 / 255  # An exact 8-bit value, so that the int8 graph reads pixels as they are.


class Prediction(NamedTuple):
    fine: Tensor  # Logits at full resolution. Channel 0: a border is exactly here.
    nearby: Tensor  # Logits at 1/4: a border is within a few pixels.
    embedding: Tensor  # At 1/4: close vectors lie in one region.
    moments: Tensor  # Of the last three encoder stages, over the whole image, for the gate.


class ConvReLU(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__(nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(ConvReLU(width, width), nn.Conv2d(width, width, 3, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.branch(x))


class TokenAdapter(nn.Module):
    """Turns the backbone's tokens into additions to the 1/8 and 1/16 stages and the coarse maps."""

    def __init__(self) -> None:
        super().__init__()
        # The backbone concatenates the tokens of three blocks.
        self.trunk = nn.Sequential(
            nn.Dropout2d(0.2), nn.Conv2d(3 * TOKEN_SIZE, ADAPTER_WIDTH, 1), Residual(ADAPTER_WIDTH)
        )
        widths = (WIDTHS[2], WIDTHS[3], 1 + EMBEDDING_SIZE)
        self.heads = nn.ModuleList(nn.Conv2d(ADAPTER_WIDTH, width, 1) for width in widths)
        for parameter in self.heads.parameters():  # Training starts from the photo network.
            nn.init.zeros_(parameter)

    def forward(self, tokens: Tensor) -> list[Tensor]:
        features = self.trunk(tokens)
        return [head(features) for head in self.heads]


class BoundaryNet(nn.Module):
    """A U-Net on RGB in [0, 1] less INPUT_OFFSET, with sides that are multiples of 16."""

    def __init__(self, *, fine_channels: int = 1, reads_tokens: bool = False) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.encoder = nn.ModuleList(
            [nn.Sequential(ConvReLU(3, WIDTHS[0], 4, 2), ConvReLU(WIDTHS[0], WIDTHS[0]))]
            + [nn.Sequential(ConvReLU(a, b, 3, 2), Residual(b)) for a, b in steps]
        )
        self.project = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in steps)
        self.decoder = nn.ModuleList(ConvReLU(a, a) for a, _ in steps)
        self.fine = nn.Conv2d(WIDTHS[0], 4 * fine_channels, 1)
        self.coarse = nn.Conv2d(WIDTHS[1], 1 + EMBEDDING_SIZE, 1)
        self.context = nn.Conv2d(WIDTHS[3], 1 + EMBEDDING_SIZE, 1)
        self.adapter = TokenAdapter() if reads_tokens else None

    def forward(self, x: Tensor, tokens: Tensor | None = None) -> Prediction:
        additions = self.adapter(tokens) if self.adapter else []
        stages = []
        for index, (downsample, block) in enumerate(self.encoder):
            x = downsample(x)
            if additions and index in (2, 3):
                x = x + (upsample_features(additions[0], 2) if index == 2 else additions[1])
            x = block(x)
            stages.append(x)
        # The mean square notices a few objects in an empty field, at any image size.
        moments = [m for y in stages[2:] for m in (y.mean((2, 3)), y.square().mean((2, 3)))]
        for index in reversed(range(len(self.decoder))):
            skip, x = stages[index], upsample_features(self.project[index](x), 2)
            if index == 3:  # This stage's sides may be odd.
                x = x[:, :, : skip.shape[2], : skip.shape[3]]
            x = stages[index] = self.decoder[index](skip + x)
        context = self.context(stages[3]) + additions[2] if additions else self.context(stages[3])
        coarse = self.coarse(stages[1]) + upsample_features(context, 4)
        fine = F.pixel_shuffle(self.fine(x), 2)
        return Prediction(fine, coarse[:, :1], coarse[:, 1:], torch.cat(moments, 1))


def upsample_features(x: Tensor, factor: int) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # Autocast would widen it to float32.
        return F.interpolate(x, scale_factor=factor, mode="bilinear")


def build_network(name: str) -> BoundaryNet:
    """The untrained network of one weights file: photo, dinov2 or microscopy."""
    return BoundaryNet(
        fine_channels=3 if name == "microscopy" else 1, reads_tokens=name == "dinov2"
    )
