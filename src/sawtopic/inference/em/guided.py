"""The initialization in which each topic starts as a cluster of whole documents."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from sawtopic.inference.clustering.guide import GuideParameters
from sawtopic.inference.clustering.search import ClusterSearch
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.protocols import Backend
from sawtopic.inference.em.batch import BatchState, run_batch_passes, schedule_momentum
from sawtopic.inference.em.scaled_words import scale_word_prior
from sawtopic.inference.priors.dirichlet import Dirichlet
from sawtopic.inference.priors.symmetric_words import SymmetricWordPrior

MAX_SHORT_LENGTH = 25  # mean tokens
STRENGTH_TO_LENGTH, STRENGTH_RANGE = 0.2, (5, 20)  # pseudo-tokens per document


@dataclass(frozen=True)
class GuideSettings:
    momentum: float
    pass_fraction: float  # of the passes that an unguided fit takes
    initial_pass_count: int

    @staticmethod
    def from_documents(documents: DocumentBatch) -> GuideSettings:
        return SHORT_SETTINGS if is_short(documents) else LONG_SETTINGS

    def schedule_passes(self, usual_pass_count: int) -> list[float]:
        """Return each pass's momentum."""
        pass_count = max(round(self.pass_fraction * usual_pass_count), 1)
        return schedule_momentum(pass_count, self.momentum)


# Short documents' topics are nearly their clusters, so they need few passes.
SHORT_SETTINGS = GuideSettings(0, 1 / 6, 2)
LONG_SETTINGS = GuideSettings(0.5, 2 / 3, 5)
# For topics that start as clusters but have no guide. With full momentum, small ones turn general.
PLAIN_SETTINGS = GuideSettings(0.5, 0.5, 12)
WORD_PSEUDOCOUNT = 0.03
MIN_CLUSTERED_SAMPLE = 1000  # documents
INITIAL_SPREAD = 0.01  # a document's initial weight outside its clusters


def is_short(documents: DocumentBatch) -> bool:
    return bool(documents.counts.sum() < MAX_SHORT_LENGTH * len(documents))


def is_short_sample(context: FitContext) -> bool:
    """Return whether clusters choose the number of topics, even for a fit without a guide.

    A search on a sample's held-out documents sees too few of a rare theme's to keep it.
    """
    sample = context.sample
    return context.is_stochastic and len(sample) >= MIN_CLUSTERED_SAMPLE and is_short(sample)


@dataclass(frozen=True)
class DocumentClusters:
    """The clusters of ``documents``, which are all or part of ``context.sample``."""

    context: FitContext
    documents: DocumentBatch
    membership: sparse.csr_matrix  # documents x clusters

    @classmethod
    def from_search(
        cls,
        context: FitContext,
        documents: DocumentBatch,
        size: int,
        is_limit: bool,
        reporter: ProgressReporter,
    ) -> Self:
        """If ``is_limit``, the search chooses the number of clusters, up to ``size``."""
        fraction = context.sample_fraction
        search = ClusterSearch(documents, context.seed, context.pool, reporter, fraction)
        return cls(context, documents, (search.search_size if is_limit else search.fit_size)(size))

    def initialize_guided_topics(
        self, backend: Backend, reporter: ProgressReporter
    ) -> tuple[BatchState, list[float]]:
        """Return a fit in which each document's clusters are its pseudo-tokens, and its history."""
        documents, settings = self.documents, GuideSettings.from_documents(self.documents)
        mean_length = documents.counts.sum() / len(documents)
        strength = float(np.clip(STRENGTH_TO_LENGTH * mean_length, *STRENGTH_RANGE))
        state = self._create_state(strength * self.membership.toarray(), backend)
        state.guide = GuideParameters.from_clusters(documents, self.membership, strength)
        momenta = schedule_momentum(settings.initial_pass_count, settings.momentum)
        return state, run_batch_passes(state, momenta, reporter)

    def initialize_plain_topics(
        self, backend: Backend, reporter: ProgressReporter
    ) -> tuple[BatchState, list[float]]:
        """Return a fit without a guide, and its history."""
        state = self._create_state(None, backend)
        return state, run_batch_passes(
            state, schedule_momentum(PLAIN_SETTINGS.initial_pass_count), reporter
        )

    def _create_state(self, pseudo_tokens: np.ndarray | None, backend: Backend) -> BatchState:
        base = np.ones(self.membership.shape[1])
        if self.context.is_stochastic:
            base += self.membership.sum(axis=0).A1
        base /= base.sum()
        state = BatchState(
            replace(self.documents, pseudo_tokens=pseudo_tokens),
            Dirichlet(base, learns_base=True, learns_concentration=True),
            SymmetricWordPrior(WORD_PSEUDOCOUNT),
            lambda rows: self.membership[rows].toarray() + INITIAL_SPREAD * base,
            backend,
        )
        if self.context.is_stochastic:
            scale_word_prior(state)
        return state
