"""The interface that training and prediction require of a neural model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from sawtopic.inference.neural.batches import Batch
from sawtopic.inference.neural.decoders import Decoder

# Log-scale parameters are few, and can be initialized far from their optimum.
LOG_PARAMETER_LEARNING_RATE_SCALE = 5.0


class ELBOTerms(NamedTuple):
    """A batch's ELBO is ``log_likelihood - kl_divergence``, estimated from one posterior draw."""

    log_likelihood: Tensor
    kl_divergence: Tensor
    weights: Sequence[Tensor]  # the posterior draw, documents x topics for each level
    shapes: Sequence[Tensor] = ()  # the gamma prior's shape parameters, if the model has any


class Autoencoder(nn.Module):
    decoder: Decoder

    @property
    def has_elbo_objective(self) -> bool:
        """Whether ``compute_elbo`` is a bound in training mode too, as it is in evaluation mode."""
        raise NotImplementedError

    def get_learning_rate_scales(self) -> dict[Tensor, float]:
        """Return the learning rate multiplier of each parameter that needs one after EM."""
        scales = {
            parameter: LOG_PARAMETER_LEARNING_RATE_SCALE
            for name, parameter in self.named_parameters()
            if ".log_" in name
        }
        return scales | self.decoder.get_learning_rate_scales()

    def compute_elbo(self, batch: Batch, factors: Sequence[Tensor]) -> ELBOTerms:
        raise NotImplementedError

    def compute_mean_weights(self, batch: Batch, factors: Sequence[Tensor]) -> Sequence[Tensor]:
        """Return unnormalized documents x topics weights for each level, without sampling."""
        raise NotImplementedError

    def draw_mixtures(
        self, document_count: int, factors: Sequence[Tensor], rng: np.random.Generator
    ) -> np.ndarray:
        """Draw level 0 mixtures from the prior."""
        raise NotImplementedError
