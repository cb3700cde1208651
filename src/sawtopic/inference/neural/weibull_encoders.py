"""Upward-downward encoders. The upward pass returns a function for each level's posterior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import relu, softplus

from sawtopic.inference.neural.batches import Batch
from sawtopic.inference.neural.count_encoder import CountEncoder, clamp_correction
from sawtopic.inference.neural.layers import (
    HIDDEN_WIDTH,
    ResidualStack,
    SparseLinear,
    create_correction_head,
)
from sawtopic.inference.neural.weibull import MIN_SHAPE, Weibull

# The best Weibull approximation of Gamma(a) has a shape of about a ** SHAPE_EXPONENT.
SHAPE_EXPONENT = 0.62


class PriorTerms(NamedTuple):
    """The prior terms on which a level's posterior is conditioned."""

    parent_shape: Tensor | None  # parent weights times links; None at the top level
    shape: Tensor
    rate: Tensor  # the prior's rate plus the level's exposure


PosteriorFunction = Callable[[int, PriorTerms], Weibull]


class ConjugateEncoder(nn.Module):
    """The conjugate update for the estimated topic counts, with learned corrections."""

    def __init__(self, word_count: int, sizes: Sequence[int]) -> None:
        super().__init__()
        self.count_encoder = CountEncoder(sizes)
        self.heads = nn.ModuleList(create_correction_head(2 * size) for size in sizes)

    def forward(self, batch: Batch, factors: Sequence[Tensor]) -> PosteriorFunction:
        counts, hidden = self.count_encoder(batch, factors)

        def compute_posterior(level: int, prior: PriorTerms) -> Weibull:
            mean_correction, shape_correction = clamp_correction(
                self.heads[level](hidden[level])
            ).chunk(2, dim=1)
            log_shape = torch.log(prior.shape + counts[level]) + mean_correction
            shape = (SHAPE_EXPONENT * log_shape + shape_correction).exp().clamp(min=MIN_SHAPE)
            return Weibull.from_log_mean(shape, log_shape - prior.rate.log())

        return compute_posterior


class SawtoothEncoder(nn.Module):
    """The encoder of the SawETM authors' code. Without its normalization, training collapses."""

    def __init__(self, word_count: int, sizes: Sequence[int]) -> None:
        super().__init__()
        self.projection = SparseLinear(word_count, HIDDEN_WIDTH)
        self.residual_stack = ResidualStack(len(sizes), is_normalized=True)
        self.heads = nn.ModuleList(
            nn.Linear(HIDDEN_WIDTH + size * (level + 1 < len(sizes)), 2 * size)
            for level, size in enumerate(sizes)
        )

    def forward(self, batch: Batch, factors: Sequence[Tensor]) -> PosteriorFunction:
        hidden = self.residual_stack(self.projection(batch, batch.counts))

        def compute_posterior(level: int, prior: PriorTerms) -> Weibull:
            features = hidden[level]
            if prior.parent_shape is not None:
                features = torch.cat([features, prior.parent_shape], dim=1)
            shape, mean = softplus(self.heads[level](features)).chunk(2, dim=1)
            return Weibull.from_mean(shape, mean)

        return compute_posterior


class LegacySawtoothEncoder(nn.Module):
    """The encoder in files of ``Recipe.LEGACY_PAPER``, which follows the SawETM paper's text."""

    def __init__(self, word_count: int, sizes: Sequence[int]) -> None:
        super().__init__()
        self.projection = SparseLinear(word_count, HIDDEN_WIDTH)
        self.residual_stack = ResidualStack(len(sizes))
        self.feature_heads = nn.ModuleList(nn.Linear(HIDDEN_WIDTH, 2 * size) for size in sizes)
        input_sizes = [*(2 * size for size in sizes[:-1]), sizes[-1]]
        self.shape_heads = nn.ModuleList(map(nn.Linear, input_sizes, sizes))
        self.scale_heads = nn.ModuleList(map(nn.Linear, input_sizes, sizes))

    def forward(self, batch: Batch, factors: Sequence[Tensor]) -> PosteriorFunction:
        hidden = self.residual_stack(self.projection(batch, batch.counts))

        def compute_posterior(level: int, prior: PriorTerms) -> Weibull:
            features = relu(self.feature_heads[level](hidden[level])).chunk(2, dim=1)
            if prior.parent_shape is not None:
                features = tuple(
                    torch.cat([prior.parent_shape, feature], dim=1) for feature in features
                )
            shape = self.shape_heads[level](features[0])
            scale = self.scale_heads[level](features[1])
            return Weibull.from_scale(softplus(shape), softplus(scale))

        return compute_posterior


class WhaiEncoder(nn.Module):
    """The encoder of the WHAI paper. As in the authors' code, a head gives the Weibull's mean."""

    create_weibull: Callable[[Tensor, Tensor], Weibull] = Weibull.from_mean

    def __init__(self, word_count: int, sizes: Sequence[int]) -> None:
        super().__init__()
        self.projection = SparseLinear(word_count, HIDDEN_WIDTH)
        self.layers = nn.ModuleList(nn.Linear(HIDDEN_WIDTH, HIDDEN_WIDTH) for _ in sizes[1:])
        self.heads = nn.ModuleList(nn.Linear(HIDDEN_WIDTH, 2 * size) for size in sizes)

    def forward(self, batch: Batch, factors: Sequence[Tensor]) -> PosteriorFunction:
        hidden = [softplus(self.projection(batch, batch.counts.log1p()))]
        for layer in self.layers:
            hidden.append(softplus(layer(hidden[-1])))

        def compute_posterior(level: int, prior: PriorTerms) -> Weibull:
            shape, magnitude = softplus(self.heads[level](hidden[level])).chunk(2, dim=1)
            if prior.parent_shape is not None:
                shape = shape + prior.parent_shape
            return self.create_weibull(shape, magnitude)

        return compute_posterior


class LegacyWhaiEncoder(WhaiEncoder):
    """The encoder in files of ``Recipe.LEGACY_PAPER``, whose head gives the Weibull's scale."""

    create_weibull = Weibull.from_scale
