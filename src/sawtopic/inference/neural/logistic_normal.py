"""ETM and AVITM: a document's mixture is the softmax of a Gaussian vector."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from sawtopic.inference.neural.autoencoder import Autoencoder, ELBOTerms
from sawtopic.inference.neural.batches import EPSILON, Batch
from sawtopic.inference.neural.count_encoder import CountEncoder, clamp_correction
from sawtopic.inference.neural.decoders import Decoder
from sawtopic.inference.neural.layers import BatchNorm, SparseLinear, create_correction_head

PSEUDOCOUNT = 0.1  # added to a topic count before taking its logarithm
LOG_COUNT_VARIANCE = 1.0
LONG_DOCUMENT_LENGTH = 10_000  # the token count at which smoothing has half its full weight
ETM_WIDTH, AVITM_WIDTH, AVITM_DROPOUT = 800, 100, 0.6


class GaussianPrior(nn.Module):
    """A fixed Gaussian, parameterized by its mean and the Cholesky factor of its precision."""

    mean: Tensor
    precision_cholesky: Tensor

    def __init__(self, topic_count: int, variance: float = 1) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(topic_count))
        self.register_buffer("precision_cholesky", torch.eye(topic_count) / variance**0.5)

    def initialize_parameters(self, mean: np.ndarray, covariance: np.ndarray) -> None:
        self.mean.copy_(torch.from_numpy(mean))
        self.precision_cholesky.copy_(
            torch.from_numpy(np.linalg.cholesky(np.linalg.inv(covariance)))
        )

    def compute_precision_diagonal(self) -> Tensor:
        return self.precision_cholesky.square().sum(dim=1)

    def compute_divergence(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        """Return the KL divergence from diagonal Gaussians to the prior, summed over documents."""
        quadratic_terms = (
            log_variance.exp() * self.compute_precision_diagonal()
            + ((mean - self.mean) @ self.precision_cholesky) ** 2
        )
        return (
            quadratic_terms - 1 - 2 * self.precision_cholesky.diagonal().log() - log_variance
        ).sum() / 2

    def draw_sample(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal((document_count, len(self.mean)))
        return self.mean.numpy() + noise @ np.linalg.inv(self.precision_cholesky.double().numpy())


class LogCountEncoder(nn.Module):
    """The estimated log topic counts, smoothed by the prior, with learned corrections."""

    def __init__(self, topic_count: int) -> None:
        super().__init__()
        self.count_encoder = CountEncoder([topic_count])
        self.head = create_correction_head(2 * topic_count)
        self.smoothing = nn.Parameter(torch.eye(topic_count))
        self.log_gain = nn.Parameter(torch.zeros(1))

    @torch.no_grad()
    def initialize_parameters(self, covariance: np.ndarray) -> None:
        observed_covariance = covariance + LOG_COUNT_VARIANCE * np.eye(len(covariance))
        self.smoothing.copy_(torch.from_numpy(np.linalg.solve(observed_covariance, covariance)))

    def forward(
        self, batch: Batch, factors: Sequence[Tensor], prior: GaussianPrior
    ) -> tuple[Tensor, Tensor]:
        [counts], [hidden] = self.count_encoder(batch, factors)
        mean_correction, variance_correction = clamp_correction(self.head(hidden)).chunk(2, dim=1)
        log_counts = torch.log1p(counts / PSEUDOCOUNT)
        log_counts = self.log_gain.exp() * (log_counts - log_counts.mean(dim=1, keepdim=True))
        smoothed = prior.mean + (log_counts - prior.mean) @ self.smoothing + mean_correction
        mean = smoothed.lerp(log_counts, batch.lengths / (batch.lengths + LONG_DOCUMENT_LENGTH))
        return mean, variance_correction - torch.log(prior.compute_precision_diagonal() + counts)


class EtmEncoder(nn.Module):
    """The encoder of the ETM paper."""

    def __init__(self, word_count: int, topic_count: int) -> None:
        super().__init__()
        self.projection = SparseLinear(word_count, ETM_WIDTH)
        self.layers = nn.Sequential(
            nn.ReLU(),
            nn.Linear(ETM_WIDTH, ETM_WIDTH),
            nn.ReLU(),
            nn.Linear(ETM_WIDTH, 2 * topic_count),
        )

    def forward(self, batch: Batch, *_: object) -> tuple[Tensor, ...]:
        hidden = self.projection(batch, batch.counts / batch.select_cells(batch.lengths + EPSILON))
        return self.layers(hidden).chunk(2, dim=1)


class AvitmEncoder(nn.Module):
    """The encoder of the AVITM paper."""

    def __init__(self, word_count: int, topic_count: int) -> None:
        super().__init__()
        self.projection = SparseLinear(word_count, AVITM_WIDTH)
        self.layers = nn.Sequential(
            nn.Softplus(),
            nn.Linear(AVITM_WIDTH, AVITM_WIDTH),
            nn.Softplus(),
            nn.Dropout(AVITM_DROPOUT),
            nn.Linear(AVITM_WIDTH, 2 * topic_count),
            BatchNorm(2 * topic_count),
        )

    def forward(self, batch: Batch, *_: object) -> tuple[Tensor, ...]:
        return self.layers(self.projection(batch, batch.counts)).chunk(2, dim=1)


class LogisticNormalAutoencoder(Autoencoder):
    def __init__(
        self, decoder: Decoder, encoder: nn.Module, prior: GaussianPrior, dropout: float = 0
    ) -> None:
        super().__init__()
        self.decoder, self.encoder, self.prior = decoder, encoder, prior
        self.dropout = nn.Dropout(dropout)

    @property
    def has_elbo_objective(self) -> bool:
        return not self.dropout.p

    def initialize_parameters(self, mean: np.ndarray, covariance: np.ndarray) -> None:
        self.prior.initialize_parameters(mean, covariance)
        cast(LogCountEncoder, self.encoder).initialize_parameters(covariance)

    def compute_elbo(self, batch: Batch, factors: Sequence[Tensor]) -> ELBOTerms:
        mean, log_variance = self.encoder(batch, factors, self.prior)
        mixtures = (mean + (log_variance / 2).exp() * torch.randn_like(mean)).softmax(dim=1)
        log_likelihood = self.decoder.compute_log_likelihood(
            batch, self.dropout(mixtures), factors[0]
        )
        return ELBOTerms(
            log_likelihood, self.prior.compute_divergence(mean, log_variance), [mixtures]
        )

    def compute_mean_weights(self, batch: Batch, factors: Sequence[Tensor]) -> Sequence[Tensor]:
        return [self.encoder(batch, factors, self.prior)[0].softmax(dim=1)]

    def draw_mixtures(
        self, document_count: int, factors: Sequence[Tensor], rng: np.random.Generator
    ) -> np.ndarray:
        return softmax(self.prior.draw_sample(document_count, rng), axis=1)


def compute_laplace_variance(alpha: float, topic_count: int) -> float:
    """Return the variance of the Laplace approximation of a symmetric Dirichlet."""
    return (1 - 1 / max(topic_count, 2)) / alpha
