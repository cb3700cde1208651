"""SawETM's initial topics: plain mixtures or guided clusters, of a given or searched number."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sawtopic.inference.core.arrays import round_to_vector_width
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.protocols import Backend
from sawtopic.inference.em.batch import BatchState, run_batch_passes
from sawtopic.inference.em.guided import DocumentClusters, is_short, is_short_sample
from sawtopic.inference.em.held_out import HeldOutScorer, split_held_out
from sawtopic.inference.em.initialization import FINAL_WORD_PSEUDOCOUNT, initialize_topics
from sawtopic.inference.em.selection import CORRELATED_MOMENTA, REFIT_MOMENTA, SizeSearch, Trial
from sawtopic.inference.priors.dirichlet import Dirichlet
from sawtopic.inference.priors.lognormal import LogNormal
from sawtopic.inference.priors.symmetric_words import SymmetricWordPrior

MIN_SEARCHED_SIZE, MAX_SEARCHED_SIZE, SEARCHED_TO_SUGGESTED = 48, 256, 1.5
PASSES_BEFORE_SEARCH = 15
MIN_TOTAL_PENALTY = 15  # nats per topic, so that a small corpus gets topics that a reader can name
MIN_COMPARED_DOCUMENTS, MAX_SMALL_DOCUMENTS, MAX_SMALL_CELLS = 100, 2500, 300_000
# With few tokens per topic and word, guided topics classify documents better even where they
# predict a little worse. Otherwise they must predict better. The margins are in nats per token.
MAX_SPARSE_TOKENS, SPARSE_MARGIN, DENSE_MARGIN = 2, -0.04, 0.01
WORD_PSEUDOCOUNTS = (0.01, 0.03, 0.1)


@dataclass(frozen=True)
class BottomLevelSearch:
    context: FitContext
    backend: Backend
    reporter: ProgressReporter
    size: int  # if ``searches_size``, only a suggestion
    searches_size: bool
    pass_count: int

    def initialize_topics(self) -> tuple[BatchState, list[float]]:
        """Return the fit of ``context.sample`` that predicts held-out documents best."""
        sample, seed = self.context.sample, self.context.seed
        if sample.embeddings is not None:
            return self._fit_guided(sample)
        # Many long documents are enough to estimate plain mixtures, so they skip the comparison.
        is_small = len(sample) <= MAX_SMALL_DOCUMENTS and sample.counts.nnz <= MAX_SMALL_CELLS
        compares = len(sample) >= MIN_COMPARED_DOCUMENTS and (
            is_short(sample) or (is_small and (self.searches_size or _is_sparse(sample, self.size)))
        )
        if not (compares or self.searches_size):
            return initialize_topics(
                sample, self.size, self.pass_count, seed, self.backend, self.reporter
            )
        documents, held_out = split_held_out(sample, seed)
        scorer = HeldOutScorer(held_out, seed)
        clusters = None
        if self.searches_size and is_short_sample(self.context):
            clusters = self._find_clusters(documents)
            state, history = clusters.initialize_plain_topics(self.backend, self.reporter)
        else:
            state, history = self._fit_plain(documents, scorer)
        if compares and (guided := self._try_guided(documents, state, scorer, clusters)):
            state, history = guided
            if is_small:  # every document matters to the clusters
                refitted, history = self._fit_guided(sample)
                refitted.set_word_prior(state.word_prior)
                return refitted, history
        state.add_documents(held_out)
        return state, history

    def _try_guided(
        self,
        documents: DocumentBatch,
        plain: BatchState,
        scorer: HeldOutScorer,
        clusters: DocumentClusters | None,
    ) -> tuple[BatchState, list[float]] | None:
        """Return the guided fit, if it is better than ``plain``."""
        is_sparse = _is_sparse(documents, plain.n_topics)
        if not (is_sparse or is_short(documents)):
            return None
        clusters = clusters or self._find_clusters(documents)
        guided, history = clusters.initialize_guided_topics(self.backend, self.reporter)
        score = tune_word_prior(guided, scorer) - (SPARSE_MARGIN if is_sparse else DENSE_MARGIN)
        if score < scorer.score_state(plain):
            return None
        # A cluster can also stand for a pair of correlated topics, which the tree would separate.
        if not is_sparse and score < self._score_correlated(plain, scorer, len(documents)):
            return None
        return guided, history

    def _score_correlated(
        self, state: BatchState, scorer: HeldOutScorer, document_count: int
    ) -> float:
        original = Trial(state.take_snapshot(), state.document_prior, state.word_prior, 0)
        state.restart(LogNormal.from_shares(state.compute_shares()[0], None, document_count))
        run_batch_passes(state, CORRELATED_MOMENTA, self.reporter)
        score = scorer.score_state(state)
        original.restore_state(state)
        return score

    def _fit_guided(self, documents: DocumentBatch) -> tuple[BatchState, list[float]]:
        return self._find_clusters(documents).initialize_guided_topics(self.backend, self.reporter)

    def _find_clusters(self, documents: DocumentBatch) -> DocumentClusters:
        size = MAX_SEARCHED_SIZE if self.searches_size else self.size
        return DocumentClusters.from_search(
            self.context, documents, size, self.searches_size, self.reporter
        )

    def _fit_plain(
        self, documents: DocumentBatch, scorer: HeldOutScorer
    ) -> tuple[BatchState, list[float]]:
        arguments = self.context.seed, self.backend, self.reporter
        if self.searches_size:
            size = np.clip(SEARCHED_TO_SUGGESTED * self.size, MIN_SEARCHED_SIZE, MAX_SEARCHED_SIZE)
            size = min(round_to_vector_width(size), *documents.counts.shape)
            state, history = initialize_topics(documents, size, PASSES_BEFORE_SEARCH, *arguments, 0)
        else:
            pass_count = max(self.pass_count - len(REFIT_MOMENTA), 1)
            state, history = initialize_topics(documents, self.size, pass_count, *arguments)
        state.word_prior = SymmetricWordPrior(FINAL_WORD_PSEUDOCOUNT, is_learned=True)
        shapes = state.document_prior.shapes.sum() * state.compute_shares()[0]
        state.restart(Dirichlet(shapes, learns_base=True, learns_concentration=True))
        if not self.searches_size:
            return state, history + run_batch_passes(state, REFIT_MOMENTA, self.reporter)
        search = SizeSearch(
            state, scorer, self.reporter, self.context.is_stochastic, MIN_TOTAL_PENALTY
        )
        search.find_best_trial().restore_state(state)
        return state, []


def _is_sparse(documents: DocumentBatch, n_topics: int) -> bool:
    word_count = np.count_nonzero(np.bincount(documents.counts.indices))
    return bool(documents.counts.sum() < MAX_SPARSE_TOKENS * n_topics * word_count)


def tune_word_prior(state: BatchState, scorer: HeldOutScorer) -> float:
    """Set the pseudocount that scores best, and return its score."""
    scores = {}
    for pseudocount in WORD_PSEUDOCOUNTS:
        state.set_word_prior(SymmetricWordPrior(pseudocount))
        scores[pseudocount] = scorer.score_state(state)
    state.set_word_prior(SymmetricWordPrior(max(scores, key=scores.__getitem__)))
    return max(scores.values())
