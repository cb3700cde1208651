"""The upward path of the tuned encoders: an estimate of each document's topic counts.

An MLP must learn the word-topic associations itself, and overfits while doing so. These layers
read them from the decoder. Each level runs two E-steps: one with uniform topic weights, then one
with the weights that the network predicts from the first.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sawtopic.inference.neural.batches import EPSILON, Batch
from sawtopic.inference.neural.layers import HIDDEN_WIDTH, ResidualStack, create_correction_head

INITIAL_INVERSE_TEMPERATURE, INITIAL_PSEUDOCOUNT = 1.5, 0.05
INITIAL_SHAPE_FRACTION = 0.15  # an active topic's fraction of its level's concentration
MAX_CORRECTION = 5.0


class CountEncoder(nn.Module):
    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.projection = nn.Linear(sizes[0], HIDDEN_WIDTH)
        self.residual_stack = ResidualStack(len(sizes))
        self.heads = nn.ModuleList(map(create_correction_head, sizes))
        self.log_inverse_temperatures = nn.Parameter(
            torch.full((len(sizes),), INITIAL_INVERSE_TEMPERATURE).log()
        )
        self.log_pseudocounts = nn.Parameter(torch.full((len(sizes),), INITIAL_PSEUDOCOUNT).log())
        self.log_concentrations = nn.Parameter(torch.zeros(len(sizes)))

    @torch.no_grad()
    def initialize_parameters(self, concentrations: np.ndarray) -> None:
        self.log_concentrations.copy_(
            torch.from_numpy(np.log(INITIAL_SHAPE_FRACTION * concentrations))
        )

    def forward(self, batch: Batch, factors: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Return each level's documents x topics counts, and each level's hidden activations."""
        word_topic, *links = (factor.detach() for factor in factors)

        def assign_tokens(weights: Tensor) -> Tensor:
            totals = batch.compute_sampled_product(weights, word_topic) + EPSILON
            return weights * batch.multiply_cells(batch.counts / totals, word_topic)

        counts = assign_tokens(word_topic.new_ones(len(batch), word_topic.shape[1]))
        hidden = self.residual_stack(
            self.projection((counts / (batch.lengths + EPSILON) + 1e-6).sqrt())
        )
        level_counts = [assign_tokens(self._predict_weights(0, counts, self.heads[0](hidden[0])))]
        for level, link in enumerate(links, 1):
            tables = self._estimate_tables(level - 1, level_counts[-1])
            initial_counts = tables @ (link / link.sum(dim=1, keepdim=True).clamp(min=1e-12))
            weights = self._predict_weights(level, initial_counts, self.heads[level](hidden[level]))
            level_counts.append(weights * ((tables / (weights @ link.T + 1e-12)) @ link))
        return level_counts, hidden

    def _estimate_tables(self, level: int, counts: Tensor) -> Tensor:
        """Approximate Chinese restaurant table counts: linear, then logarithmic in ``counts``."""
        concentration = self.log_concentrations[level].exp()
        return concentration * torch.log1p(counts / concentration)

    def _predict_weights(self, level: int, counts: Tensor, log_correction: Tensor) -> Tensor:
        logits = self.log_inverse_temperatures[level].exp() * torch.log(
            counts + self.log_pseudocounts[level].exp()
        )
        return (logits + clamp_correction(log_correction)).softmax(dim=1)


def clamp_correction(log_correction: Tensor) -> Tensor:
    """Clamp a log-space correction, which can be extreme for out-of-distribution documents."""
    return log_correction.clamp(-MAX_CORRECTION, MAX_CORRECTION)
