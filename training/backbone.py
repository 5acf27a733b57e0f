"""The frozen DINOv2 backbone, as transformers implements it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel

from sklearn_lowrank._image.dinov2 import MODEL_NAME

BLOCKS = (5, 9, 12)
PATCH_SIZE = 14
CELL_SIZE = 16  # Image pixels on a side of one patch.


class Backbone(nn.Module):
    """From RGB in [0, 1] to the normalized patch tokens of three blocks, at 1/16 resolution."""

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(MODEL_NAME).eval().requires_grad_(False)
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406])[:, None, None])
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225])[:, None, None])

    def forward(self, images: Tensor) -> Tensor:
        rows, columns = (side // CELL_SIZE for side in images.shape[2:])
        images = F.interpolate(images, (PATCH_SIZE * rows, PATCH_SIZE * columns), mode="bilinear")
        output = self.model((images - self.mean) / self.deviation, output_hidden_states=True)
        tokens = [self.model.layernorm(output.hidden_states[block])[:, 1:] for block in BLOCKS]
        return torch.cat(tokens, 2).unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
