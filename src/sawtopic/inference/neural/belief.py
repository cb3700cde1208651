"""The gamma belief network as an autoencoder: SawETM, DETM, DNTM and WHAI.

x ~ Poisson(factors[0] theta[0])
theta[l] ~ Gamma(factors[l + 1] theta[l + 1] + base[l], rate[l])
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from sawtopic.inference.core.sampling import draw_dirichlet
from sawtopic.inference.em.tree_parameters import TreeHyperparameters
from sawtopic.inference.neural.autoencoder import Autoencoder, ELBOTerms
from sawtopic.inference.neural.batches import Batch
from sawtopic.inference.neural.decoders import Decoder
from sawtopic.inference.neural.weibull import Weibull
from sawtopic.inference.neural.weibull_encoders import ConjugateEncoder, PriorTerms

MIN_PRIOR_SHAPE = 1e-10
# A Weibull cannot approximate a gamma with a very small shape. Without this offset in every base,
# maximizing the ELBO would raise those shapes by making the links more uniform.
BASE_OFFSET = 0.03


class GammaPrior(nn.Module):
    """The published prior has rates of 1, and a base, r, of 1 at the top level only.

    The tuned prior has a fixed base and rate for each level, from the EM initialization. Level 0's
    rate is divided by the document length.
    """

    rate: Tensor

    def __init__(self, sizes: Sequence[int], is_paper_recipe: bool) -> None:
        super().__init__()
        self.is_paper_recipe = is_paper_recipe
        self.first_base_level = len(sizes) - 1 if is_paper_recipe else 0
        self.log_bases = nn.ParameterList(map(torch.zeros, sizes[self.first_base_level :]))
        self.register_buffer("rate", torch.ones(len(sizes)))
        self.requires_grad_(False)

    def initialize_parameters(self, hyperparameters: TreeHyperparameters) -> None:
        weights = hyperparameters.concentrations * hyperparameters.base_shares
        for level, (weight, base) in enumerate(zip(weights, hyperparameters.bases, strict=True)):
            self.log_bases[level].copy_(torch.from_numpy(np.log(weight * base + BASE_OFFSET)))
        self.rate.copy_(torch.from_numpy(hyperparameters.compute_gamma_rates()))

    def compute_shape(self, level: int, parent_shape: Tensor | None) -> Tensor:
        shape = MIN_PRIOR_SHAPE if parent_shape is None else MIN_PRIOR_SHAPE + parent_shape
        if level < self.first_base_level:
            return torch.as_tensor(shape)
        return shape + self.log_bases[level - self.first_base_level].exp()

    def compute_rates(self, lengths: Tensor) -> list[Tensor]:
        bottom_rate, *upper_rates = self.rate
        return [
            bottom_rate if self.is_paper_recipe else bottom_rate / lengths.clamp(min=1e-3),
            *upper_rates,
        ]


class BeliefAutoencoder(Autoencoder):
    """In training mode, each level's weights are the mean of ``draw_count`` posterior draws."""

    def __init__(
        self, decoder: Decoder, encoder: nn.Module, prior: GammaPrior, draw_count: int = 1
    ) -> None:
        super().__init__()
        self.decoder, self.encoder, self.prior = decoder, encoder, prior
        self.draw_count = draw_count

    @property
    def has_elbo_objective(self) -> bool:
        return self.draw_count == 1

    def initialize_parameters(self, hyperparameters: TreeHyperparameters) -> None:
        self.prior.initialize_parameters(hyperparameters)
        cast(ConjugateEncoder, self.encoder).count_encoder.initialize_parameters(
            hyperparameters.concentrations
        )

    def compute_elbo(self, batch: Batch, factors: Sequence[Tensor]) -> ELBOTerms:
        draw_weights: Callable[[Weibull], Tensor] = Weibull.draw_sample
        if self.training and self.draw_count > 1:
            draw_weights = partial(Weibull.draw_average, draw_count=self.draw_count)
        levels = list(self._iter_levels_top_down(batch, factors, draw_weights))[::-1]
        weights, posteriors, shapes, rates = zip(*levels, strict=True)
        # One KL computation for all levels launches fewer kernels.
        posterior = Weibull(*map(torch.hstack, zip(*posteriors, strict=True)))
        divergences = posterior.compute_divergence(torch.hstack(shapes), torch.hstack(rates))
        log_likelihood = compute_poisson_log_likelihood(batch, weights[0], factors[0])
        return ELBOTerms(log_likelihood, divergences.sum(), weights, shapes)

    def compute_mean_weights(self, batch: Batch, factors: Sequence[Tensor]) -> Sequence[Tensor]:
        levels = self._iter_levels_top_down(batch, factors, Weibull.compute_mean)
        return [weights for weights, *_ in levels][::-1]

    def draw_mixtures(
        self, document_count: int, factors: Sequence[Tensor], rng: np.random.Generator
    ) -> np.ndarray:
        parent_shape, rates = None, self.prior.rate
        for level in reversed(range(len(factors))):
            shapes = (
                self.prior.compute_shape(level, parent_shape).expand(document_count, -1).numpy()
            )
            if level:
                weights = torch.from_numpy(rng.standard_gamma(shapes, dtype=np.float32))
                parent_shape = weights / rates[level] @ factors[level].T
        return draw_dirichlet(shapes, rng)

    def _iter_levels_top_down(
        self, batch: Batch, factors: Sequence[Tensor], get_weights: Callable[[Weibull], Tensor]
    ) -> Iterator[tuple[Tensor, Weibull, Tensor, Tensor]]:
        """Yield each level's weights, posterior, prior shape and prior rate, top level first."""
        compute_posterior = self.encoder(batch, factors)
        rates = self.prior.compute_rates(batch.lengths)
        exposures = [torch.ones_like(batch.lengths)]
        for rate in rates[:-1]:
            exposures.append(torch.log1p(exposures[-1] / rate))
        parent_shape = None
        for level in reversed(range(len(factors))):
            shape = self.prior.compute_shape(level, parent_shape)
            posterior = compute_posterior(
                level, PriorTerms(parent_shape, shape, rates[level] + exposures[level])
            )
            weights = get_weights(posterior)
            yield weights, posterior, shape.expand_as(weights), rates[level].expand_as(weights)
            if level:
                parent_shape = weights @ factors[level].T


def compute_poisson_log_likelihood(batch: Batch, weights: Tensor, word_topic: Tensor) -> Tensor:
    """Columns of ``word_topic`` sum to 1, so the total Poisson rate is the sum of ``weights``."""
    constant = torch.lgamma(batch.counts + 1).sum()
    return batch.sum_log_rates(weights, word_topic) - weights.sum() - constant
