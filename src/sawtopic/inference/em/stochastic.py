"""Stochastic EM: the batch fit's steps, taken on one random minibatch after another.

The word counts are those of the current pass so far, plus the previous pass's times the fraction
that remains. So each pass ends in a plain sum over the corpus, with no step size and no noise. The
document prior has few parameters, which the initialization has fitted, so it is updated per pass.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sawtopic.inference.clustering.guide import Guide, GuideParameters
from sawtopic.inference.core.arrays import allocate_aligned
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.fit_context import FitContext, estimate_work
from sawtopic.inference.core.fit_loop import run_fit_loop
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.protocols import DocumentPrior, WordPrior
from sawtopic.inference.core.statistics import SufficientStatistics
from sawtopic.inference.em.block import BlockState, LearningStep
from sawtopic.inference.em.state import EMState
from sawtopic.inference.em.word_weights import WordWeights, compute_word_units
from sawtopic.inference.kernels.tokens import extrapolate_weights

MAX_PASSES, LOCAL_PASSES = 10, 5
STEPS_PER_WORD_PRIOR_UPDATE = 6
MOMENTUM = 0.8  # between passes


@dataclass(frozen=True)
class MinibatchStep:
    """Infers a block's documents from scratch, and counts them in the last local pass."""

    final_step: LearningStep
    guide: Guide | None

    def __call__(
        self, documents: DocumentBatch, index: int, word_sums: np.ndarray
    ) -> SufficientStatistics:
        step = replace(self.final_step, words=self.final_step.words.transfer_like(word_sums))
        prior = step.prior
        documents = self.guide.add_pseudo_tokens(documents) if self.guide else documents
        block = BlockState(documents, prior, like=word_sums)
        block.run_passes(step.words, prior, LOCAL_PASSES - 1)
        statistics = step(block, index, word_sums)
        return replace(statistics, topic_tokens=block.count_topic_tokens(prior))


def estimate_pass_work(context: FitContext) -> float:
    """Return the work of one stochastic pass, in batch passes over the sample."""
    return LOCAL_PASSES * estimate_work(context.documents) / estimate_work(context.sample)


def estimate_stochastic_work(context: FitContext) -> float:
    return (
        context.is_stochastic * context.scale_pass_count(MAX_PASSES) * estimate_pass_work(context)
    )


class StochasticState(EMState):
    """Continues from ``initial_counts``, which decay to zero over the first pass.

    ``fixed_counts`` never decay. With them, the document prior is not updated, since their
    statistics are unknown.
    """

    CHECKPOINT_FIELDS = (
        "document_prior",
        "word_prior",
        "word_pseudocounts",
        "previous_counts",
        "current_counts",
        "previous_statistics",
        "current_statistics",
    )

    def __init__(
        self,
        context: FitContext,
        document_prior: DocumentPrior,
        word_prior: WordPrior,
        word_pseudocounts: np.ndarray,
        initial_counts: np.ndarray,
        guide: GuideParameters | None,
        *,
        fixed_counts: np.ndarray | None = None,
        is_mean_field: bool = False,
    ) -> None:
        self.context, self.backend = context, context.backend
        self.document_prior, self.word_prior = document_prior, word_prior
        self.word_pseudocounts, self.fixed_counts = word_pseudocounts, fixed_counts
        self.previous_counts, self.is_mean_field = initial_counts, is_mean_field
        self.word_counts = allocate_aligned(initial_counts.shape)
        self.current_counts = allocate_aligned(initial_counts.shape)
        self.previous_statistics: Any = None
        self.current_statistics: Any = None
        self.minibatches = context.create_minibatches(context.documents)
        self.pass_count = context.scale_pass_count(MAX_PASSES)
        self._blend_counts(1)
        self.guide, self.initial_guide = (
            guide,
            Guide(guide, self.compute_topic_word()) if guide else None,
        )

    def run_passes(self, reporter: ProgressReporter) -> list[float]:
        """Return each pass's objective per token."""
        step_work = estimate_pass_work(self.context) / len(self.minibatches)
        result = run_fit_loop(
            StochasticState.run_step,
            self,
            max_steps=self.pass_count * len(self.minibatches),
            callbacks=self.context.create_callbacks("em", reporter, step_work),
        )
        self._blend_counts(1)
        return result.objective_history

    def run_step(self, step_index: int) -> float | None:
        pass_index, batch_index = divmod(step_index, len(self.minibatches))
        remaining_fraction = 1 - batch_index / len(self.minibatches)
        self._blend_counts(remaining_fraction)
        if not self.is_mean_field and step_index % STEPS_PER_WORD_PRIOR_UPDATE == 0:
            self.update_word_prior()
        # A document's own tokens are in the counts only as far as the previous pass still is.
        words = self._compute_word_weights(remaining_fraction * (pass_index > 0))
        self._add_minibatch(batch_index, words)
        if batch_index + 1 < len(self.minibatches):
            return None
        self._finish_pass(MOMENTUM * (0 < pass_index < self.pass_count - 1))
        statistics = self.previous_statistics
        global_terms = words.bound + self.document_prior.bound if self.is_mean_field else 0
        return (statistics.objective + global_terms) / statistics.token_count

    def compute_shares(self) -> list[np.ndarray]:
        return [level / level.sum() for level in self.previous_statistics.topic_tokens]

    def _compute_word_weights(self, increment: float) -> WordWeights:
        counts, pseudocounts = self.word_counts, self.word_pseudocounts
        if self.is_mean_field:
            return WordWeights.from_mean_field_counts(counts, pseudocounts)
        return WordWeights.from_collapsed_counts(counts, pseudocounts, self.backend.pool, increment)

    def _blend_counts(self, remaining_fraction: float) -> None:
        def blend_rows(rows: slice) -> None:
            counts = self.word_counts[rows]
            np.multiply(self.previous_counts[rows], remaining_fraction, out=counts)
            counts += self.current_counts[rows]
            if self.fixed_counts is not None:
                counts += self.fixed_counts[rows]

        self.backend.pool.map_rows(blend_rows, len(self.word_counts))

    def _add_minibatch(self, index: int, words: WordWeights) -> None:
        def add_rows(rows: slice) -> None:
            self.current_counts[rows] += batch_counts[rows]

        word_units = compute_word_units(self.context.word_totals)
        step = MinibatchStep(
            LearningStep(words, self.document_prior, word_units), self.initial_guide
        )
        batch_counts = self.word_counts  # used as a buffer: the next blend overwrites it
        statistics = self.backend.compute_statistics(
            step, self.minibatches[index], word_units, batch_counts
        )
        self.backend.pool.map_rows(add_rows, len(batch_counts))
        statistics = statistics.map_values(np.float64)
        if self.current_statistics is not None:
            statistics = self.current_statistics + statistics
        self.current_statistics = statistics

    def _finish_pass(self, momentum: float) -> None:
        counts, pseudocounts = self.current_counts, self.word_pseudocounts
        if momentum:
            weights = allocate_aligned(counts.shape)
            extrapolate_weights(
                counts, self.previous_counts, pseudocounts, np.float32(momentum), weights
            )
            counts = weights - pseudocounts
        self.previous_counts, self.current_counts = counts, allocate_aligned(counts.shape)
        self.previous_statistics, self.current_statistics = self.current_statistics, None
        if self.fixed_counts is None:
            statistics = self.previous_statistics.prior
            self.document_prior = self.document_prior.update_parameters(statistics)
