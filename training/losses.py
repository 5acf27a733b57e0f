"""The targets of the boundary network, and their losses."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .network import Prediction
from .sampling import find_borders

POINT_COUNT = 320  # Cells of the embedding whose pairs enter the region loss.
# How fast the probability of sharing a region falls with distance, which no convolution sees.
DISTANCE_RATE = 0.25
MAXIMUM_DEPTH = 4


def compute_boundary_losses(
    prediction: Prediction, labels: Tensor, is_local: Tensor | None = None
) -> Tensor:
    """The boundary, nearby-boundary and region cross-entropies against all annotations."""
    borders = find_borders(labels).to(torch.uint8)
    nearby = F.pad(borders, (2, 2, 2, 2)).unfold(2, 8, 4).amax(-1).unfold(3, 8, 4).amax(-1)
    entropies = [
        F.binary_cross_entropy_with_logits(
            logits.float(), marks.sum(1, keepdim=True, dtype=torch.uint8) / marks.shape[1]
        )
        for logits, marks in ((prediction.fine[:, :1], borders), (prediction.nearby, nearby))
    ]
    cells, distances = _sample_cells(prediction.embedding.shape[-1])
    sampled = labels[..., 2::4, 2::4].flatten(2)[..., cells]
    same_region = sum(x[..., None] == x[:, None] for x in sampled.unbind(1)) / labels.shape[1]
    # A synthetic scene's class may have parts anywhere, so there distance is no evidence.
    evidence = distances if is_local is None else distances * is_local[:, None, None]
    separation = _compute_separation(prediction.embedding, cells, evidence)
    return torch.stack([*entropies, _compute_region_loss(separation, same_region, distances)])


def compute_distillation_losses(
    prediction: Prediction, boundary: Tensor, nearby: Tensor, embedding: Tensor
) -> Tensor:
    """The same three cross-entropies, against a teacher's probabilities."""
    cells, distances = _sample_cells(embedding.shape[-1])
    same_region = torch.exp(-_compute_separation(embedding, cells, distances))
    separation = _compute_separation(prediction.embedding, cells, distances)
    return torch.stack(
        [
            F.binary_cross_entropy_with_logits(prediction.fine.float(), boundary),
            F.binary_cross_entropy_with_logits(prediction.nearby.float(), nearby),
            _compute_region_loss(separation, same_region, distances),
        ]
    )


def _sample_cells(side: int) -> tuple[Tensor, Tensor]:
    """Flat indices of random cells, and the distance of each pair in units of 320 pixels."""
    cells = torch.randperm(side**2)[: min(POINT_COUNT, 4 * side)]
    positions = torch.stack([cells // side, cells % side], 1) / 80
    return cells, torch.cdist(positions, positions)


def _compute_separation(embedding: Tensor, cells: Tensor, distances: Tensor) -> Tensor:
    """Minus the log of the probability that two cells share a region."""
    vectors = embedding.flatten(2)[..., cells].float()
    norms = vectors.square().sum(1)
    squared = (norms[:, None] + norms[..., None] - 2 * vectors.mT @ vectors).clamp(0)
    return squared + DISTANCE_RATE * distances


def _compute_region_loss(separation: Tensor, same_region: Tensor, distances: Tensor) -> Tensor:
    different = (1 + 1e-4 - torch.exp(-separation)).log()
    entropy = same_region * separation - (1 - same_region) * different
    weights = 1 / (distances + 0.1)  # Merging decides between neighbors.
    return (entropy * weights).mean() / weights.mean()


def compute_object_losses(prediction: Prediction, labels: Tensor) -> Tensor:
    """The cross-entropies of the foreground, and of a pixel's depth inside its object."""
    inside = ~find_borders(labels) & (labels > 0)
    depth = torch.zeros_like(labels)
    for _ in range(MAXIMUM_DEPTH):
        depth += inside
        inside &= ~find_borders(inside)
    targets = torch.cat([labels > 0, depth / MAXIMUM_DEPTH], 1)
    logits = prediction.fine[:, 1:].float()
    return F.binary_cross_entropy_with_logits(logits, targets, reduction="none").mean((0, 2, 3))
