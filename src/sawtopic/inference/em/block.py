"""The local step (E-step) on one block of documents."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sawtopic.inference.core.arrays import HOST, allocate_like, transfer_like
from sawtopic.inference.core.blocks import build_cells
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.protocols import DocumentPosterior, DocumentPrior
from sawtopic.inference.core.statistics import SufficientStatistics
from sawtopic.inference.em.word_weights import WordWeights
from sawtopic.inference.kernels.tokens import (
    INITIAL_NORMALIZER,
    assign_tokens,
    compute_log_likelihood,
    extrapolate_weights,
)

INFERENCE_PASSES = 16  # stored models rely on it, unless they record their own
INFERENCE_MOMENTUM = 0.8
NO_UNITS, NO_SUMS = np.empty(0, np.float32), np.empty((0, 0), np.int32)


class BlockState:
    """A block of documents, and all of its state between passes."""

    def __init__(self, documents: DocumentBatch, prior: DocumentPrior, like: Any = HOST) -> None:
        """The state is on the device of the array ``like``."""
        self.cells = build_cells(like, documents.counts)
        self.normalizers = allocate_like(like, (documents.counts.nnz,), INITIAL_NORMALIZER)
        self.pseudo_tokens = transfer_like(like, documents.pseudo_tokens)
        posterior = prior.create_posterior(documents, like)
        self.set_posterior(
            posterior, allocate_like(like, posterior.pseudocounts.shape, self.pseudo_tokens)
        )

    def set_posterior(self, posterior: DocumentPosterior, topic_counts: np.ndarray) -> None:
        self.posterior, self.topic_counts = posterior, topic_counts
        weights = self.evidence + posterior.pseudocounts
        self.weights = allocate_like(topic_counts, topic_counts.shape, weights)

    @property
    def evidence(self) -> np.ndarray:
        return self.topic_counts if self.posterior.evidence is None else self.posterior.evidence

    def assign_tokens(
        self, words: WordWeights, word_units: np.ndarray = NO_UNITS, word_sums: np.ndarray = NO_SUMS
    ) -> np.ndarray:
        """Return the documents x topics expected counts, and add the words' to ``word_sums``."""
        topic_counts = allocate_like(self.weights, self.weights.shape)
        self.posterior.squared_responsibilities = allocate_like(self.weights, (len(topic_counts),))
        assign_tokens(
            *self.cells,
            self.normalizers,
            words.weights,
            self.weights,
            self.posterior.increments,
            words.topic_sizes,
            np.float32(words.increment),
            word_units,
            word_sums,
            topic_counts,
            self.posterior.squared_responsibilities,
        )
        return topic_counts

    def update_posterior(
        self, topic_counts: np.ndarray, prior: DocumentPrior, momentum: float, *, learning: bool
    ) -> Any:
        """Set the weights for the next pass, and return the prior's statistics."""
        if (tokens := self.pseudo_tokens) is not None:
            topic_counts += tokens
            self.posterior.squared_responsibilities += (tokens**2).sum(axis=1) / tokens.sum(axis=1)
        previous, self.topic_counts = self.evidence, topic_counts
        statistics = prior.update_posterior(self.posterior, topic_counts, learning=learning)
        pseudocounts = self.posterior.pseudocounts
        extrapolate_weights(
            self.evidence, previous, pseudocounts, np.float32(momentum), self.weights
        )
        return statistics

    def run_passes(self, words: WordWeights, prior: DocumentPrior, pass_count: int) -> None:
        """Iterate with the topics fixed."""
        for index in range(pass_count):
            momentum = INFERENCE_MOMENTUM if index > 1 else 0
            self.update_posterior(self.assign_tokens(words), prior, momentum, learning=False)

    def infer_mixtures(
        self, words: WordWeights, prior: DocumentPrior, pass_count: int = INFERENCE_PASSES
    ) -> list[np.ndarray]:
        self.run_passes(words, prior, pass_count)
        return self.compute_mixtures(prior)

    def compute_mixtures(self, prior: DocumentPrior) -> list[np.ndarray]:
        levels = prior.compute_mixtures(self.posterior, self.topic_counts)
        return [level / level.sum(axis=1, keepdims=True, dtype=np.float64) for level in levels]

    def count_observed_tokens(self) -> np.ndarray:
        """Return the documents x topics counts, without a guide's pseudo-tokens."""
        if self.pseudo_tokens is None:
            return self.topic_counts
        return np.maximum(self.topic_counts - self.pseudo_tokens, 0)

    def count_topic_tokens(self, prior: DocumentPrior) -> list[np.ndarray]:
        """Return, for each level, the sum of the documents' mixtures weighted by length."""
        lengths = self.count_observed_tokens().sum(axis=1, dtype=np.float64)
        return [lengths @ level for level in self.compute_mixtures(prior)]

    def sum_log_normalizers(self) -> float:
        """Sum the log of each token's unnormalized probability in the last assignment."""
        return float(self.cells.counts @ np.log(self.normalizers, dtype=np.float64))


@dataclass(frozen=True)
class LearningStep:
    """One pass over a block that adds to the word sums and returns the prior's statistics."""

    words: WordWeights
    prior: DocumentPrior
    word_units: np.ndarray
    momentum: float = 0

    def __call__(
        self, block: BlockState, index: int, word_sums: np.ndarray
    ) -> SufficientStatistics:
        topic_counts = block.assign_tokens(self.words, self.word_units, word_sums)
        counts, increments = block.cells.counts, block.posterior.increments
        if (log_scales := self.words.log_scales) is not None:
            cell_scales = np.repeat(log_scales[block.cells.words], np.diff(block.cells.starts))
            objective = block.sum_log_normalizers() + counts @ cell_scales
        else:
            objective = compute_log_likelihood(
                counts, block.normalizers, block.weights, increments, topic_counts
            )
        statistics = block.update_posterior(topic_counts, self.prior, self.momentum, learning=True)
        return SufficientStatistics(statistics, objective, float(counts.sum()))
