"""Layers that the encoders and decoders share."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from sawtopic.inference.neural.batches import Batch

HIDDEN_WIDTH = 256


class SparseLinear(nn.Module):
    """A linear layer whose input is a sparse documents x words matrix."""

    def __init__(self, word_count: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(word_count, width).uniform_(-1, 1) / word_count**0.5)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, batch: Batch, cell_values: Tensor) -> Tensor:
        return batch.multiply_cells(cell_values, self.weight) + self.bias


class ResidualStack(nn.Module):
    """One residual block per level: ``h[l] = h[l - 1] + MLP(h[l - 1])``.

    If ``is_normalized``, batch normalization and a ReLU follow each block.
    """

    def __init__(self, level_count: int, *, is_normalized: bool = False) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH),
                nn.ReLU(),
                nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH),
            )
            for _ in range(level_count)
        )
        self.activations = nn.ModuleList(
            nn.Sequential(BatchNorm(HIDDEN_WIDTH, has_scale=True), nn.ReLU())
            if is_normalized
            else nn.Identity()
            for _ in range(level_count)
        )

    def forward(self, hidden: Tensor) -> list[Tensor]:
        layers = zip(self.blocks, self.activations, strict=True)
        return [hidden := activation(hidden + block(hidden)) for block, activation in layers]


class BatchNorm(nn.Module):
    """Batch normalization whose scale is optional. It accepts a batch of one document."""

    mean: Tensor
    variance: Tensor

    def __init__(self, width: int, *, has_scale: bool = False) -> None:
        super().__init__()
        self.shift = nn.Parameter(torch.zeros(width))
        self.scale = nn.Parameter(torch.ones(width)) if has_scale else None
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))

    def forward(self, values: Tensor) -> Tensor:
        uses_batch_statistics = self.training and len(values) > 1
        scale = torch.ones_like(self.shift) if self.scale is None else self.scale
        return nn.functional.batch_norm(
            values, self.mean, self.variance, scale, self.shift, uses_batch_statistics, eps=1e-3
        )


def create_correction_head(size: int) -> nn.Linear:
    """Return a zero-initialized linear layer, whose initial correction is 0."""
    head = nn.Linear(HIDDEN_WIDTH, size)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head
