"""The mean-field document prior of LDA."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import digamma, gammaln, polygamma

from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.statistics import Statistics
from sawtopic.inference.priors.dirichlet import Dirichlet
from sawtopic.inference.priors.mean_field import (
    MeanFieldPosterior,
    compute_dirichlet_terms,
    run_line_search,
)


@dataclass(frozen=True)
class MeanFieldDirichletStatistics(Statistics):
    bound: float
    document_count: float
    log_sums: np.ndarray  # of E[ln mixture]


@dataclass(frozen=True)
class MeanFieldDirichlet:
    shapes: np.ndarray  # alpha
    learns_concentration: bool = True
    bound: float = 0.0

    def create_posterior(self, documents: DocumentBatch, like: Any = None) -> MeanFieldPosterior:
        return MeanFieldPosterior.from_mean(len(documents), self.shapes)

    def update_posterior(
        self, posterior: MeanFieldPosterior, topic_counts: np.ndarray, *, learning: bool
    ) -> MeanFieldDirichletStatistics | None:
        previous, log_scales = posterior.parameters, posterior.log_scales
        posterior.parameters = gamma = topic_counts + self.shapes
        logs = digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True))
        posterior.set_log_weights(logs)
        if not learning:
            return None
        bound = compute_dirichlet_terms(self.shapes, previous)[0]
        bound = bound + topic_counts.sum(axis=1) @ log_scales
        return MeanFieldDirichletStatistics(bound, len(topic_counts), logs.sum(axis=0))

    def update_parameters(self, statistics: MeanFieldDirichletStatistics) -> Self:
        alpha, mean_logs = self.shapes, statistics.log_sums / statistics.document_count

        def compute_objective(point: np.ndarray) -> float:
            return gammaln(point.sum()) - gammaln(point).sum() + point @ mean_logs

        gradient = digamma(alpha.sum()) - digamma(alpha) + mean_logs
        curvature = polygamma(1, alpha)
        # Newton's step, with the Hessian's rank-one term, or else with the sum held constant.
        has_free_sum = self.learns_concentration and len(alpha) > 1
        rank_one = 1 / polygamma(1, alpha.sum()) if has_free_sum else 0
        offset = np.sum(gradient / curvature) / (np.sum(1 / curvature) - rank_one)
        shapes = run_line_search(compute_objective, alpha, (gradient - offset) / curvature)
        return replace(self, shapes=shapes, bound=statistics.bound)

    def compute_mixtures(
        self, posterior: MeanFieldPosterior, topic_counts: np.ndarray
    ) -> list[np.ndarray]:
        return [posterior.parameters]

    def draw_mixtures(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        return Dirichlet(self.shapes).draw_mixtures(document_count, rng)
