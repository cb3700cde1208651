"""The mean-field priors of DILN (Paisley, Wang and Blei, 2012), the HDP and CTM.

With q(Z) = Gamma(a, b) and q(w) = Normal(mu, v), the optimal b is exp(-mu + v / 2) + exp(t).
The rest is concave in (mu, v, t), and takes one Newton step with a line search in each pass.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import digamma, gammaln, softmax

from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.statistics import Statistics
from sawtopic.inference.priors.dirichlet import Dirichlet
from sawtopic.inference.priors.gaussian import (
    Gaussian,
    compute_derivatives,
    compute_newton_step,
    initialize_log_scale,
)
from sawtopic.inference.priors.mean_field import MeanFieldPosterior
from sawtopic.inference.priors.sticks import Sticks

MAX_STEP, MAX_HALVINGS = 3, 20


class GammaParameters(NamedTuple):
    """Arrays of documents x topics, except ``t``, which has one column."""

    a: np.ndarray
    mu: np.ndarray
    v: np.ndarray
    t: np.ndarray

    @property
    def log_b(self) -> np.ndarray:
        return np.logaddexp(self.v / 2 - self.mu, self.t)


@dataclass(frozen=True)
class MeanFieldGammaStatistics(Statistics):
    bound: float
    document_count: float
    log_sums: np.ndarray  # of E[ln Z] - E[w]
    sums: np.ndarray  # of w
    products: np.ndarray  # of w w'


@dataclass(frozen=True)
class MeanFieldGamma:
    """DILN has both parts. Without the Gaussian it is the HDP, and without the sticks CTM."""

    sticks: Sticks | None
    gaussian: Gaussian | None
    learns_concentration: bool = True
    bound: float = 0.0

    @property
    def shapes(self) -> np.ndarray | None:
        return self.sticks.shapes if self.sticks else None

    def create_posterior(self, documents: DocumentBatch, like: Any = None) -> MeanFieldPosterior:
        mean_weights = np.exp(self.gaussian.mean) if self.gaussian else np.ones(1)
        return MeanFieldPosterior.from_mean(
            len(documents), mean_weights * (self.sticks.weights if self.sticks else 1)
        )

    def update_posterior(
        self, posterior: MeanFieldPosterior, topic_counts: np.ndarray, *, learning: bool
    ) -> MeanFieldGammaStatistics | None:
        topic_counts = topic_counts.astype(np.float64)
        previous, log_scales = (
            posterior.parameters or self._initialize_parameters(topic_counts),
            posterior.log_scales,
        )
        current = (
            previous._replace(a=topic_counts + self.sticks.shapes) if self.sticks else previous
        )
        current = (
            self._take_newton_step(self.gaussian, topic_counts, current)
            if self.gaussian
            else self._initialize_parameters(topic_counts)
        )
        logs = digamma(current.a) - current.log_b if self.sticks else current.mu
        posterior.parameters = current
        posterior.set_log_weights(logs)
        if not learning:
            return None
        lengths = topic_counts.sum(axis=1)
        bound = self.compute_document_terms(lengths, previous) + lengths @ log_scales
        products = current.mu.T @ current.mu + np.diag(current.v.sum(axis=0))
        log_sums = np.sum(logs - current.mu, axis=0)
        return MeanFieldGammaStatistics(
            bound, len(topic_counts), log_sums, current.mu.sum(axis=0), products
        )

    def update_parameters(self, statistics: MeanFieldGammaStatistics) -> Self:
        bound, document_count, sums = statistics.bound, statistics.document_count, statistics.sums
        sticks, gaussian = self.sticks, self.gaussian
        if sticks:
            bound += sticks.compute_log_prior()
            sticks = sticks.update_parameters(
                statistics.log_sums, document_count, self.learns_concentration
            )
        if gaussian:  # the penalty that corresponds to the shrinkage in ``from_moments``
            bound -= len(sums) / 2 * (gaussian.log_determinant + np.trace(gaussian.precision))
            gaussian = Gaussian.from_moments(document_count, sums, statistics.products, 1)
        return replace(self, sticks=sticks, gaussian=gaussian, bound=bound)

    def compute_mixtures(
        self, posterior: MeanFieldPosterior, topic_counts: np.ndarray
    ) -> list[np.ndarray]:
        q = posterior.parameters
        return [softmax(np.log(q.a) - q.log_b if self.sticks else q.mu + q.v / 2, axis=1)]

    def draw_mixtures(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        if self.gaussian:
            return self.gaussian.draw_mixtures(self.shapes, document_count, rng)
        return Dirichlet(np.asarray(self.shapes)).draw_mixtures(document_count, rng)

    def compute_objective(self, topic_counts: np.ndarray, q: GammaParameters) -> np.ndarray:
        """Return each document's terms of the ELBO that depend on mu, v and t."""
        lengths = topic_counts.sum(axis=1)
        if self.sticks:
            terms = -self.sticks.shapes * q.mu - q.a * q.log_b
        else:
            terms = topic_counts * q.mu - np.exp(q.mu + q.v / 2 + q.t)
        return lengths * q.t[:, 0] + terms.sum(axis=1) + self._compute_gaussian_terms(q)

    def compute_document_terms(self, lengths: np.ndarray, q: GammaParameters) -> float:
        """Return these documents' ELBO, except for the tokens' log normalizers."""
        total = lengths @ (q.t[:, 0] + 1 - np.log(lengths + 1e-300)) + np.sum(
            self._compute_gaussian_terms(q)
        )
        if not self.sticks:
            return total - np.exp(q.mu + q.v / 2 + q.t).sum()
        s = self.sticks.shapes
        return total + np.sum(
            gammaln(q.a) - gammaln(s) + (s - q.a) * digamma(q.a) - s * (q.mu + q.log_b)
        )

    def _compute_gaussian_terms(self, q: GammaParameters) -> np.ndarray:
        """Return minus the KL divergence of each document's q(w) from the prior."""
        if not self.gaussian:
            return np.zeros(len(q.mu))
        precision, offsets = self.gaussian.precision, q.mu - self.gaussian.mean
        terms = 1 + np.log(q.v) - precision.diagonal() * q.v - (offsets @ precision) * offsets
        return (terms.sum(axis=1) - self.gaussian.log_determinant) / 2

    def _initialize_parameters(self, topic_counts: np.ndarray) -> GammaParameters:
        """Start with w at its prior mean. For the HDP, this is the optimum."""
        shapes = np.zeros(1) if self.shapes is None else self.shapes
        mu, v = np.zeros(topic_counts.shape), np.zeros(topic_counts.shape)
        if self.gaussian:
            mu += self.gaussian.mean
            v += 1 / (
                self.gaussian.precision.diagonal() + shapes + (0 if self.sticks else topic_counts)
            )
        return GammaParameters(
            topic_counts + shapes,
            mu,
            v,
            initialize_log_scale(self.shapes, topic_counts, self._offset_by_variance(mu, v)),
        )

    def _offset_by_variance(self, mu: np.ndarray, v: np.ndarray) -> np.ndarray:
        return mu - v / 2 if self.sticks else mu + v / 2

    def _take_newton_step(
        self, gaussian: Gaussian, topic_counts: np.ndarray, q: GammaParameters
    ) -> GammaParameters:
        derivatives = compute_derivatives(
            self.shapes, topic_counts, self._offset_by_variance(q.mu, q.v) + q.t
        )
        mu_step, t_step, slope = compute_newton_step(gaussian, q.mu, topic_counts, derivatives)
        curvature = (
            q.a - derivatives.expected_counts if self.sticks else derivatives.expected_counts
        )
        optimal_v = 1 / (gaussian.precision.diagonal() + curvature)
        slope = slope[:, 0] + np.sum((1 / q.v - 1 / optimal_v) / 2 * (optimal_v - q.v), axis=1)
        max_change = np.maximum(np.abs(mu_step).max(axis=1), np.abs(t_step[:, 0]))
        step_sizes, start_value = (
            MAX_STEP / np.maximum(max_change, MAX_STEP),
            self.compute_objective(topic_counts, q),
        )

        def compute_point() -> GammaParameters:
            size = step_sizes[:, None]
            return GammaParameters(
                q.a, q.mu + size * mu_step, q.v + size * (optimal_v - q.v), q.t + size * t_step
            )

        for halving_count in range(MAX_HALVINGS + 1):
            gain = self.compute_objective(topic_counts, compute_point()) - start_value
            is_insufficient = gain < 1e-4 * step_sizes * slope - 1e-12 * np.abs(start_value)
            if not is_insufficient.any():
                break
            step_sizes[is_insufficient] *= 0.5 if halving_count < MAX_HALVINGS else 0
        q = compute_point()
        shift = gaussian.compute_optimal_shift(q.mu)
        return q._replace(mu=q.mu + shift, t=q.t - shift)
