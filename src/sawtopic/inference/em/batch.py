"""Batch EM, which keeps every block's state in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sawtopic.inference.clustering.guide import Guide
from sawtopic.inference.core.arrays import allocate_aligned, transfer_like
from sawtopic.inference.core.blocks import iter_block_rows
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.fit_loop import run_fit_loop
from sawtopic.inference.core.progress import ProgressCallback, ProgressReporter
from sawtopic.inference.core.protocols import Backend, DocumentPrior, WordPrior
from sawtopic.inference.core.statistics import SufficientStatistics, sum_statistics
from sawtopic.inference.em.block import BlockState, LearningStep
from sawtopic.inference.em.state import EMState
from sawtopic.inference.em.word_weights import WordWeights, compute_word_units
from sawtopic.inference.kernels.tokens import INITIAL_NORMALIZER, extrapolate_weights

RESTART_UPDATES = 3  # of each posterior, to adapt it to a new prior
ADDED_DOCUMENT_PASSES = 8
MOMENTUM, DECAY_PASSES = 1.3, 8


@dataclass(frozen=True)
class Snapshot:
    """The expected counts of a fit."""

    word_counts: np.ndarray  # words x topics
    topic_counts: list[np.ndarray]  # documents x topics, for each block

    def merge_topics(self, mapping: np.ndarray) -> Snapshot:
        membership = np.eye(mapping.max() + 1, dtype=np.float32)[mapping]
        return Snapshot(
            self.word_counts @ membership, [counts @ membership for counts in self.topic_counts]
        )


class BatchState(EMState):
    """``initialize_weights(rows)`` returns those documents' first weights on the topics."""

    words: WordWeights
    _spare_counts: np.ndarray  # receives the next pass's word counts

    def __init__(
        self,
        documents: DocumentBatch,
        document_prior: DocumentPrior,
        word_prior: WordPrior,
        initialize_weights: Callable[[slice], np.ndarray],
        backend: Backend,
    ) -> None:
        def initialize_block(block: BlockState, rows: slice) -> None:
            block.weights[:] = initialize_weights(rows)

        self.document_prior, self.word_prior, self.backend = document_prior, word_prior, backend
        self.blocks: list[BlockState] = []
        self.block_documents: list[DocumentBatch] = []  # without counts, for a new prior
        self.word_totals = np.zeros(documents.counts.shape[1])
        self._append_blocks(documents, initialize_block)
        # With uniform topics, the first pass assigns each document's words by its initial weights.
        n_topics = self.blocks[0].weights.shape[1]
        self._set_word_counts(allocate_aligned((len(self.word_totals), n_topics)))
        self.run_pass(momentum=0)
        self._reset_normalizers()

    @property
    def n_topics(self) -> int:
        return self.word_counts.shape[1]

    def add_documents(self, documents: DocumentBatch) -> None:
        """Add documents, initialized at their mixtures under the current topics."""
        topic_word, prior = self.compute_topic_word(), self.document_prior
        words = WordWeights.from_fixed_topics(topic_word)
        words = words.transfer_like(self.backend.block_format.like)
        if self.guide:
            documents = Guide(self.guide, topic_word).add_pseudo_tokens(documents)
        self._append_blocks(
            documents, lambda block, _: block.infer_mixtures(words, prior, ADDED_DOCUMENT_PASSES)
        )

    def set_word_prior(self, word_prior: WordPrior) -> None:
        self.word_prior = word_prior
        word_prior.fill_pseudocounts(self.word_pseudocounts)

    def take_snapshot(self) -> Snapshot:
        return Snapshot(self.word_counts.copy(), self.get_topic_counts())

    def get_topic_counts(self) -> list[np.ndarray]:
        """Return each block's documents x topics counts, in main memory."""
        return [np.asarray(block.topic_counts) for block in self.blocks]

    def count_observed_tokens(self) -> list[np.ndarray]:
        """Return the same without a guide's pseudo-tokens."""
        return [np.asarray(block.count_observed_tokens()) for block in self.blocks]

    def restart(self, prior: DocumentPrior, snapshot: Snapshot | None = None) -> None:
        """Continue under another prior and, if given, from counts of another number of topics."""
        counts = snapshot or self.take_snapshot()

        def restart_block(index: int) -> None:
            block, like = self.blocks[index], self.backend.block_format.like
            topic_counts = transfer_like(like, counts.topic_counts[index])
            posterior = prior.create_posterior(self.block_documents[index], like)
            for _ in range(RESTART_UPDATES):
                prior.update_posterior(posterior, topic_counts, learning=False)
            previous_totals = block.weights.sum(axis=1)
            block.set_posterior(posterior, topic_counts)
            ratios = block.weights.sum(axis=1) / previous_totals
            block.normalizers *= ratios[block.cells.documents]

        self.document_prior = prior
        self.backend.pool.map(restart_block, range(len(self.blocks)))
        self._set_word_counts(allocate_aligned(counts.word_counts.shape, counts.word_counts))

    def run_pass(self, momentum: float) -> SufficientStatistics:
        """Take the local step on every block, then the global step."""
        word_units, current = compute_word_units(self.word_totals), self._spare_counts
        step = LearningStep(self.words, self.document_prior, word_units, momentum)
        statistics = self.backend.compute_statistics(step, self.blocks, word_units, current)
        self.document_prior = self.document_prior.update_parameters(statistics.prior)
        previous, weights = self.word_counts, self.words.weights

        def update_weights(rows: slice) -> np.ndarray:
            pseudocounts = self.word_pseudocounts[rows]
            extrapolate_weights(
                current[rows], previous[rows], pseudocounts, np.float32(momentum), weights[rows]
            )
            return weights[rows].sum(axis=0)

        self.words.topic_sizes[:] = sum(self.backend.pool.map_rows(update_weights, len(weights)))
        self.word_counts, self._spare_counts = current, previous
        return statistics

    def run_mean_field_pass(self) -> float:
        """Take a mean-field pass, and return the ELBO just after its token assignment."""
        self.words = WordWeights.from_mean_field_counts(self.word_counts, self.word_pseudocounts)
        self._reset_normalizers()
        token_terms = self.run_pass(momentum=0).objective
        return self.words.bound + token_terms + self.document_prior.bound

    def compute_shares(self) -> list[np.ndarray]:
        prior = self.document_prior
        tokens = self.backend.pool.map(lambda block: block.count_topic_tokens(prior), self.blocks)
        return [np.asarray(level / level.sum()) for level in sum_statistics(tokens)]

    def _append_blocks(
        self, documents: DocumentBatch, initialize: Callable[[BlockState, slice], object]
    ) -> None:
        def create_block(rows: slice) -> tuple[BlockState, DocumentBatch]:
            selected = documents.select_rows(rows)
            block = BlockState(selected, self.document_prior, block_format.like)
            initialize(block, rows)
            return block, selected.drop_counts()

        block_format = self.backend.block_format
        block_rows = iter_block_rows(documents.counts, block_format)
        for block, selected in self.backend.pool.map(create_block, block_rows):
            self.blocks.append(block)
            self.block_documents.append(selected)
        self.word_totals = self.word_totals + documents.counts.sum(axis=0, dtype=np.float64).A1

    def _reset_normalizers(self) -> None:
        for block in self.blocks:
            block.normalizers[:] = INITIAL_NORMALIZER

    def _set_word_counts(self, word_counts: np.ndarray) -> None:
        self.word_counts, self._spare_counts = word_counts, allocate_aligned(word_counts.shape)
        self.word_pseudocounts = allocate_aligned(word_counts.shape)
        self.word_prior.fill_pseudocounts(self.word_pseudocounts)
        self.words = WordWeights.from_collapsed_counts(
            word_counts, self.word_pseudocounts, self.backend.pool
        )


def schedule_momentum(pass_count: int, scale: float = 1) -> list[float]:
    """Return 0 while the normalizers find their scale, then over 1 to explore, then a decay."""
    return [
        MOMENTUM * min(1, (pass_count - 1 - index) / DECAY_PASSES) * scale if index > 2 else 0.0
        for index in range(pass_count)
    ]


def run_batch_passes(
    state: BatchState,
    momenta: Sequence[float],
    reporter: ProgressReporter,
    prepare_pass: Callable[[int], None] | None = None,
) -> list[float]:
    """Take one collapsed pass per momentum, and return each one's log-likelihood per token."""

    def run_step(state: BatchState, index: int) -> float:
        if prepare_pass:
            prepare_pass(index)
        statistics = state.run_pass(momenta[index])
        if (index + 1) % state.word_prior.update_interval == 0:
            state.update_word_prior()
        return statistics.objective_per_token

    callbacks = [ProgressCallback(reporter)]
    return run_fit_loop(
        run_step, state, max_steps=len(momenta), callbacks=callbacks
    ).objective_history
