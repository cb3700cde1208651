"""The default document prior of CTM and DILN: a Gaussian fitted to each document's log weights.

Unlike the mean-field prior, it learns the covariance from full posterior covariances. It also tells
the token kernel how far a token moves its own topic's weight, so that this can be left out.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from sawtopic.inference.core.arrays import HOST, allocate_like, transfer_like
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.protocols import DocumentPosterior
from sawtopic.inference.core.statistics import Statistics
from sawtopic.inference.priors.gaussian import (
    Gaussian,
    compute_derivatives,
    compute_newton_step,
    initialize_log_scale,
)
from sawtopic.inference.priors.regression import Regression, sum_scores

INITIAL_VARIANCE = 3.0
MAX_STEP = 2.0
MIN_WEIGHT, MIN_CAVITY_PRECISION = 1e-10, 0.1
# The posterior covariance costs an inversion per document, so it is sampled, in every third pass.
SAMPLED_DOCUMENTS, SAMPLE_INTERVAL = 24, 3
SAMPLE_DECAY = 0.35  # the weight of earlier samples


@dataclass
class LogNormalPosterior(DocumentPosterior):
    log_weights: np.ndarray  # w
    variance_offsets: np.ndarray  # what the variance of w adds to the log expected counts
    log_scale: np.ndarray | None = None  # t


@dataclass(frozen=True)
class LogNormalStatistics(Statistics):
    document_count: float
    sums: np.ndarray  # of w
    products: np.ndarray  # of w w'
    posterior_covariance: np.ndarray
    cavity_precision: np.ndarray
    regression: Any = None


@dataclass(frozen=True)
class LogNormal:
    gaussian: Gaussian
    shapes: np.ndarray | None
    cavity_precision: np.ndarray  # a topic's mean precision given only a document's other topics
    sampled_fraction: float = 0.0
    posterior_covariance: np.ndarray | None = None  # the mean over documents
    update_count: int = 0
    regression: Regression | None = None  # shifts the Gaussian's mean

    @classmethod
    def from_shares(
        cls, shares: np.ndarray, concentration: float | None, document_count: int
    ) -> LogNormal:
        """Initialize DILN's prior or, without a ``concentration``, CTM's."""
        shapes = None if concentration is None else concentration * shares
        mean = np.log(shares) if shapes is None else np.zeros(len(shares))
        gaussian = Gaussian(mean - mean.mean(), INITIAL_VARIANCE * np.eye(len(shares)))
        cavity_precision = np.full(len(shares), 1 / INITIAL_VARIANCE)
        return cls(gaussian, shapes, cavity_precision, SAMPLED_DOCUMENTS / document_count)

    def create_posterior(self, documents: DocumentBatch, like: Any = HOST) -> LogNormalPosterior:
        shape = (len(documents), len(self.cavity_precision))
        means = self.gaussian.mean + self._compute_shifts(documents.features)
        logits = means + 0.5 / self.cavity_precision
        mean_mixture = softmax(logits if self.shapes is None else logits + np.log(self.shapes), -1)
        return LogNormalPosterior(
            allocate_like(like, shape, means),
            allocate_like(like, shape, 0.5 / self.cavity_precision),
            pseudocounts=allocate_like(like, shape, MIN_WEIGHT),
            evidence=allocate_like(like, shape, mean_mixture),
            increments=allocate_like(like, shape),
            features=transfer_like(like, documents.features),
        )

    def update_posterior(
        self, posterior: LogNormalPosterior, topic_counts: np.ndarray, *, learning: bool
    ) -> LogNormalStatistics | None:
        log_weights, offsets = posterior.log_weights, posterior.variance_offsets
        if posterior.log_scale is None:
            posterior.log_scale = initialize_log_scale(
                self.shapes, topic_counts, log_weights + offsets
            )
        logits = log_weights + offsets + posterior.log_scale
        derivatives = compute_derivatives(self.shapes, topic_counts, logits)
        shifts = self._compute_shifts(posterior.features)
        step, scale_step, _ = compute_newton_step(
            self.gaussian, log_weights - shifts, topic_counts, derivatives
        )
        log_weights += np.clip(step, -MAX_STEP, MAX_STEP)
        posterior.log_scale += np.clip(scale_step, -MAX_STEP, MAX_STEP)

        logits = log_weights + offsets + posterior.log_scale
        expected, curvature, saturation = compute_derivatives(self.shapes, topic_counts, logits)
        variances = 1 / (self.cavity_precision.astype(np.float32) + curvature)
        posterior.variance_offsets = variances * (0.5 - saturation)
        per_token = 1 / expected.sum(axis=1, keepdims=True)
        posterior.evidence = expected * per_token
        posterior.increments = (saturation + (1 - saturation) * curvature * variances) * per_token
        if not learning:
            return None
        residuals = log_weights - shifts
        statistics = self._compute_statistics(residuals, curvature)
        if not self.regression:
            return statistics
        precisions = np.broadcast_to(1 / self.gaussian.covariance.diagonal(), residuals.shape)
        scores = (residuals - self.gaussian.mean) * precisions
        # The Gaussian's mean is the intercept, so the constant feature gets no gradient.
        features = posterior.features * (np.arange(posterior.features.shape[1]) > 0)
        return replace(statistics, regression=sum_scores(features, scores, precisions))

    def update_parameters(self, statistics: LogNormalStatistics) -> Self:
        document_count = statistics.document_count
        covariance = statistics.posterior_covariance / document_count
        precision = np.maximum(statistics.cavity_precision / document_count, MIN_CAVITY_PRECISION)
        if self.posterior_covariance is not None:
            covariance += SAMPLE_DECAY * (self.posterior_covariance - covariance)
            precision += SAMPLE_DECAY * (self.cavity_precision - precision)
        gaussian = Gaussian.from_moments(
            float(document_count),
            statistics.sums,
            statistics.products + document_count * covariance,
            self.gaussian.covariance.diagonal().mean(),
        )
        return replace(
            self,
            gaussian=gaussian,
            cavity_precision=precision,
            posterior_covariance=covariance,
            update_count=self.update_count + 1,
            regression=self.regression and self.regression.update_parameters(statistics.regression),
        )

    def compute_mixtures(
        self, posterior: LogNormalPosterior, topic_counts: np.ndarray
    ) -> list[np.ndarray]:
        return [posterior.pseudocounts + posterior.evidence]

    def draw_mixtures(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        return self.gaussian.draw_mixtures(self.shapes, document_count, rng)

    def _compute_shifts(self, features: Any) -> np.ndarray | int:
        return self.regression.compute_offsets(features) if self.regression else 0

    def _compute_statistics(
        self, log_weights: np.ndarray, curvature: np.ndarray
    ) -> LogNormalStatistics:
        document_count, gaussian = len(log_weights), self.gaussian
        sums = log_weights.sum(axis=0, dtype=np.float64)
        products = (log_weights.T @ log_weights).astype(np.float64)
        if self.posterior_covariance is not None and self.update_count % SAMPLE_INTERVAL:
            earlier = self.posterior_covariance, self.cavity_precision
            return LogNormalStatistics(
                document_count, sums, products, *(document_count * mean for mean in earlier)
            )
        sample_size = min(int(np.ceil(self.sampled_fraction * document_count)), document_count)
        rng = np.random.default_rng(self.update_count)
        rows = rng.choice(document_count, sample_size, replace=False)
        covariances, precisions = np.zeros_like(gaussian.precision), np.zeros(len(gaussian.mean))
        for h in np.asarray(curvature[rows], np.float64):
            covariance = np.linalg.inv(gaussian.precision + np.diag(h) - np.outer(h, h / h.sum()))
            covariances += covariance
            # A shift of all log weights does not affect the mixture, so it is projected out.
            shift = covariance @ h / h.sum()
            variances = covariance.diagonal() - 2 * shift + (h @ shift + 1) / h.sum()
            precisions += np.maximum(1 / variances - h, 1 / gaussian.covariance.diagonal())
        scale = document_count / sample_size
        return LogNormalStatistics(
            document_count, sums, products, scale * covariances, scale * precisions
        )
