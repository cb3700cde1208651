"""The Dirichlet document prior of LDA and the HDP."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sawtopic.inference.core.arrays import HOST, allocate_like, transfer_like
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.protocols import DocumentPosterior
from sawtopic.inference.core.sampling import draw_dirichlet
from sawtopic.inference.core.statistics import Statistics
from sawtopic.inference.priors.concentration import (
    compute_exposure,
    count_binomial_tables,
    estimate_base,
    estimate_certainty,
    estimate_concentration,
)
from sawtopic.inference.priors.regression import Regression, sum_dirichlet_scores

# Above this, soft counts spread over all topics and raise the concentration without bound.
MAX_CONCENTRATION_TO_LENGTH = 0.5


@dataclass(frozen=True)
class DirichletStatistics(Statistics):
    tables: np.ndarray
    exposure: float
    token_count: float
    document_count: float
    regression: Any = None


@dataclass(frozen=True)
class Dirichlet:
    shapes: np.ndarray  # alpha: the concentration times the base measure
    learns_base: bool = False
    learns_concentration: bool = False
    regression: Regression | None = None

    def create_posterior(self, documents: DocumentBatch, like: Any = HOST) -> DocumentPosterior:
        shape = (len(documents), len(self.shapes))
        features = transfer_like(like, documents.features)
        pseudocounts = allocate_like(like, shape, self._compute_pseudocounts(features))
        return DocumentPosterior(pseudocounts=pseudocounts, features=features)

    def update_posterior(
        self, posterior: DocumentPosterior, topic_counts: np.ndarray, *, learning: bool
    ) -> DirichletStatistics | None:
        if not (learning and self.learns_base):
            return None
        posterior.pseudocounts[:] = self._compute_pseudocounts(posterior.features)
        certainty, lengths = estimate_certainty(topic_counts, posterior), topic_counts.sum(axis=1)
        return DirichletStatistics(
            count_binomial_tables(topic_counts, posterior.pseudocounts, certainty),
            compute_exposure(lengths, self.shapes.sum()),
            float(lengths.sum()),
            len(lengths),
            self.regression
            and sum_dirichlet_scores(posterior.features, topic_counts, posterior.pseudocounts),
        )

    def update_parameters(self, statistics: DirichletStatistics) -> Self:
        if not self.learns_base:
            return self
        tables, concentration = statistics.tables, self.shapes.sum()
        if self.learns_concentration:
            mean_length = statistics.token_count / statistics.document_count
            concentration = min(
                estimate_concentration(tables.sum(), float(statistics.exposure)),
                MAX_CONCENTRATION_TO_LENGTH * max(mean_length, 1),
            )
        regression = self.regression and self.regression.update_parameters(statistics.regression)
        return replace(self, shapes=concentration * estimate_base(tables), regression=regression)

    def merge_topics(self, mapping: np.ndarray) -> Self:
        return replace(self, shapes=np.bincount(mapping, self.shapes))

    def compute_mixtures(
        self, posterior: DocumentPosterior, topic_counts: np.ndarray
    ) -> list[np.ndarray]:
        return [topic_counts + posterior.pseudocounts]

    def draw_mixtures(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        return draw_dirichlet(np.tile(self.shapes, (document_count, 1)), rng)

    def _compute_pseudocounts(self, features: Any) -> np.ndarray:
        regression = self.regression
        return regression.scale_pseudocounts(self.shapes, features) if regression else self.shapes
