"""Muon for the hidden convolutions, and AdamW for the other parameters."""

import torch
from torch import Tensor, nn

from .network import BoundaryNet

MOMENTUM = 0.95


class Optimizer:
    """A Muon step is relative to its kernel's size, because the network has no normalization.

    torch.optim.Muon is not used: it works in bfloat16, which a CPU with only AVX2 emulates.
    """

    def __init__(self, network: BoundaryNet) -> None:
        hidden = nn.ModuleList([network.encoder, network.project, network.decoder])
        if network.adapter:
            hidden.append(network.adapter.trunk)
        self.network = network
        self.kernels = [parameter for parameter in hidden.parameters() if parameter.ndim == 4]
        self.norms = [kernel.detach().norm() for kernel in self.kernels]
        self.momenta = [torch.zeros_like(kernel) for kernel in self.kernels]
        others = [p for p in network.parameters() if not any(p is k for k in self.kernels)]
        self.adam = torch.optim.AdamW(others, betas=(0.9, 0.98), fused=True)

    def step(self, loss: Tensor, learning_rate: float) -> None:
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for kernel, norm, momentum in zip(self.kernels, self.norms, self.momenta, strict=True):
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            update = orthogonalize_matrix(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            update *= learning_rate * norm / (update.norm() + 1e-12)
            kernel.detach().mul_(1 - 0.03 * learning_rate).sub_(update.view(kernel.shape))
        self.adam.param_groups[0]["lr"] = learning_rate / 3
        self.adam.step()


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Bring the singular values near 1, by Muon's quintic Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
