"""The covariance of a fit's log topic weights, under the logistic-normal prior of CTM."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from sawtopic.inference.core.arrays import allocate_aligned
from sawtopic.inference.core.blocks import BLOCK_DOCUMENTS, split_rows
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.statistics import sum_statistics
from sawtopic.inference.em.batch import BatchState
from sawtopic.inference.priors.lognormal import LogNormal, LogNormalStatistics

EM_STEPS, WARM_UP_STEPS = 8, 2
SUBSAMPLING = 2  # of the documents whose posterior covariance is computed
SAMPLED_CELLS, MIN_DOCUMENTS = 150_000, 1024  # cells are documents times topics


def estimate_covariance(state: BatchState, seed: int) -> np.ndarray:
    """Fit the Gaussian by EM, with the topic counts of a sample of the documents fixed."""
    counts = np.vstack(state.count_observed_tokens())
    sample_size = max(SAMPLED_CELLS // state.n_topics, MIN_DOCUMENTS)
    rows = np.random.default_rng(seed).permutation(len(counts))[:sample_size]
    totals = counts.sum(axis=0, dtype=np.float64) + 1
    prior = LogNormal.from_shares(totals / totals.sum(), None, SUBSAMPLING * len(rows))
    blocks = [
        allocate_aligned((len(part), state.n_topics), counts[part])
        for part in split_rows(rows, BLOCK_DOCUMENTS)
    ]
    posteriors = [
        prior.create_posterior(DocumentBatch(sparse.csr_matrix((len(block), 1))))
        for block in blocks
    ]

    def update_block(index: int) -> LogNormalStatistics | None:
        return prior.update_posterior(posteriors[index], blocks[index], learning=step >= 0)

    for step in range(-WARM_UP_STEPS, EM_STEPS):
        statistics = state.backend.pool.map(update_block, range(len(blocks)))
        if step >= 0:
            prior = prior.update_parameters(sum_statistics(statistics))  # type: ignore[arg-type]
    return prior.gaussian.covariance
