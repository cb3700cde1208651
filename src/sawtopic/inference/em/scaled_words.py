"""A word prior whose weight follows the topic's size, so that small topics stay specific."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sawtopic.inference.clustering.mixture import compute_prior_scales
from sawtopic.inference.core.protocols import WordPrior
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.inference.em.state import EMState


@dataclass(frozen=True)
class ScaledWordPrior:
    """Multiplies each topic's pseudocounts under ``unscaled`` by ``compute_prior_scales``."""

    unscaled: WordPrior

    @property
    def update_interval(self) -> int:
        return self.unscaled.update_interval

    def fill_pseudocounts(self, out: np.ndarray) -> None:
        self.unscaled.fill_pseudocounts(out)

    def update_parameters(
        self, word_counts: np.ndarray, document_prior: Any, out: np.ndarray, pool: ThreadPool
    ) -> Self:
        def reset_rows(rows: slice) -> np.ndarray:
            self.unscaled.fill_pseudocounts(out[rows])
            return word_counts[rows].sum(axis=0)

        def scale_rows(rows: slice) -> None:
            out[rows] *= scales

        scales = compute_prior_scales(np.sum(pool.map_rows(reset_rows, len(out)), axis=0))
        scales /= scales.mean()
        unscaled = self.unscaled.update_parameters(word_counts, document_prior, out, pool)
        pool.map_rows(scale_rows, len(out))
        return replace(self, unscaled=unscaled)


def scale_word_prior(state: EMState) -> None:
    """Continue under the scaled form of the state's word prior."""
    state.word_prior = ScaledWordPrior(state.word_prior)
    state.update_word_prior()
