"""The Gaussian that correlates topics in CTM and DILN, and a Newton step under it.

A document has a log weight w ~ Normal(mean, covariance) for each topic. CTM's mixture is
softmax(w). DILN's is Z / sum(Z), with Z ~ Gamma(shapes, rate exp(-w)); for CTM, ``shapes`` is
None. Both normalizers are handled by one auxiliary variable per document, its log scale t.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from sawtopic.inference.core.arrays import allocate_like
from sawtopic.inference.core.sampling import draw_log_gamma
from sawtopic.inference.kernels.newton import solve_newton_systems

MIN_CURVATURE = 1e-12


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    covariance: np.ndarray

    def __post_init__(self) -> None:
        self.cholesky, self.precision  # noqa: B018 (raises unless it is positive definite)

    @cached_property
    def cholesky(self) -> np.ndarray:
        return np.linalg.cholesky(self.covariance)

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.covariance)

    @cached_property
    def float32_precision(self) -> np.ndarray:
        return self.precision.astype(np.float32)

    @property
    def log_determinant(self) -> float:
        return 2 * np.log(self.cholesky.diagonal()).sum()

    @classmethod
    def from_moments(
        cls, document_count: float, sums: np.ndarray, products: np.ndarray, variance: float
    ) -> Gaussian:
        """Estimate from summed moments, shrunk to ``variance`` I by one document per topic."""
        mean, n_topics = sums / document_count, len(sums)
        scatter = products - document_count * np.outer(mean, mean)
        scatter = scatter + n_topics * variance * np.eye(n_topics)
        return cls(mean, (scatter + scatter.T) / (2 * (document_count + n_topics)))

    def compute_optimal_shift(self, log_weights: np.ndarray) -> np.ndarray:
        """Return the constant per row that maximizes the prior. It changes no mixture."""
        weights = self.precision.sum(axis=0)
        return ((self.mean - log_weights) * (weights / weights.sum())).sum(axis=1, keepdims=True)

    def draw_mixtures(
        self, shapes: np.ndarray | None, document_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        noise = rng.standard_normal((document_count, len(self.mean)))
        logits = self.mean + noise @ self.cholesky.T
        if shapes is not None:
            logits += draw_log_gamma(np.broadcast_to(shapes, logits.shape), rng)
        return softmax(logits, axis=1)


class Derivatives(NamedTuple):
    """The log-likelihood's derivatives in the log weights. Each array is documents x topics."""

    expected_counts: np.ndarray  # the gradient is the observed counts minus these
    curvature: np.ndarray
    saturation: np.ndarray  # the fraction of a new token that Z absorbs without a change in w


def compute_derivatives(
    shapes: np.ndarray | None, topic_counts: np.ndarray, logits: np.ndarray
) -> Derivatives:
    """Evaluate at ``logits`` = w + t."""
    odds = np.exp(np.clip(logits, -40, 40))
    if shapes is None:
        return Derivatives(odds, odds, np.zeros((1, 1), odds.dtype))
    complement = 1 / (1 + odds)
    expected_counts = (shapes.astype(odds.dtype) + topic_counts) * (odds * complement)
    return Derivatives(expected_counts, expected_counts * complement, odds * complement)


def initialize_log_scale(
    shapes: np.ndarray | None, topic_counts: np.ndarray, logits: np.ndarray
) -> np.ndarray:
    """Return a t at which each document's expected length is about its observed length."""
    logits = logits if shapes is None else logits + np.log(shapes).astype(logits.dtype)
    maxima = logits.max(axis=1, keepdims=True)
    total = np.exp(logits - maxima).sum(axis=1, keepdims=True)
    return np.log((topic_counts.sum(axis=1, keepdims=True) + 1e-6) / total) - maxima


def compute_newton_step(
    gaussian: Gaussian, log_weights: np.ndarray, topic_counts: np.ndarray, derivatives: Derivatives
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each document's ascent steps in w and in t, and the directional derivative."""
    step = allocate_like(log_weights, log_weights.shape)
    scalars = allocate_like(log_weights, (2, len(log_weights), 1))
    solve_newton_systems(
        (log_weights - gaussian.mean.astype(log_weights.dtype)).astype(np.float32, copy=False),
        gaussian.float32_precision,
        (topic_counts - derivatives.expected_counts).astype(np.float32, copy=False),
        (derivatives.curvature + MIN_CURVATURE).astype(np.float32, copy=False),
        step,
        scalars,
    )
    return step, scalars[0], scalars[1]
