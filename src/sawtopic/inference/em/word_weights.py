"""The word side of a pass: each word's weight in each topic."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sawtopic.inference.core.arrays import allocate_aligned, transfer_like
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.inference.kernels.tokens import FIXED_POINT_SCALE
from sawtopic.inference.priors.mean_field import compute_dirichlet_terms, exponentiate_rows

MIN_PROBABILITY = 1e-14  # keeps the kernels clear of subnormal numbers, which are slow


@dataclass(frozen=True)
class WordWeights:
    weights: np.ndarray  # words x topics
    topic_sizes: np.ndarray  # by which each column is divided
    increment: float = 0  # the fraction of a cell's own count in the weights, which is left out
    # Under mean field: the log of each row's divisor, and the topics' terms of the ELBO.
    log_scales: np.ndarray | None = None
    bound: float = 0

    def transfer_like(self, like: Any) -> WordWeights:
        return replace(self, weights=transfer_like(like, self.weights))

    @classmethod
    def from_fixed_topics(cls, topic_word: np.ndarray) -> WordWeights:
        weights = allocate_aligned(
            topic_word.shape[::-1], np.maximum(topic_word.T, MIN_PROBABILITY)
        )
        return cls(weights, allocate_aligned((len(topic_word),), 1))

    @classmethod
    def from_collapsed_counts(
        cls,
        word_counts: np.ndarray,
        pseudocounts: np.ndarray,
        pool: ThreadPool,
        increment: float = 1,
    ) -> WordWeights:
        weights = allocate_aligned(word_counts.shape)

        def fill_rows(rows: slice) -> np.ndarray:
            total = np.add(word_counts[rows], pseudocounts[rows], out=weights[rows])
            return total.sum(axis=0, dtype=float)

        topic_sizes = sum(pool.map_rows(fill_rows, len(weights)))
        return cls(weights, allocate_aligned(weights.shape[1:], topic_sizes), increment)

    @classmethod
    def from_mean_field_counts(
        cls, word_counts: np.ndarray, pseudocounts: np.ndarray
    ) -> WordWeights:
        """Use the geometric means of the topics' Dirichlet posteriors."""
        prior = pseudocounts[:, 0].astype(np.float64)
        bound, logs = compute_dirichlet_terms(prior, word_counts.T + prior)
        weights, log_scales = exponentiate_rows(logs.T)
        return cls(weights, allocate_aligned((len(logs),), 1), 0, log_scales, bound)


def compute_word_units(word_totals: np.ndarray) -> np.ndarray:
    """Return the finest units in which words with these totals can be counted in 32 bits."""
    return (np.maximum(word_totals, 1) / FIXED_POINT_SCALE).astype(np.float32)
