"""Scoring a fit in progress on held-out documents."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from sawtopic.inference.clustering.guide import Guide
from sawtopic.inference.core.arrays import allocate_aligned
from sawtopic.inference.core.blocks import iter_block_rows
from sawtopic.inference.core.documents import DocumentBatch, cap_document_length
from sawtopic.inference.em.batch import BatchState
from sawtopic.inference.em.block import BlockState
from sawtopic.inference.em.word_weights import WordWeights
from sawtopic.stores.splitting import split_tokens

HELD_OUT_FRACTION, MIN_HELD_OUT, MAX_HELD_OUT = 0.1, 100, 2000
SCORING_PASSES = 5
MIN_SCORED_TOKENS, MAX_SPLITS = 5000, 8  # few held-out documents are split several times
MAX_LENGTH_TO_MEDIAN = 10


def split_held_out(documents: DocumentBatch, seed: int) -> tuple[DocumentBatch, DocumentBatch]:
    """Return documents to fit and to score: a tenth, but up to a quarter of a small corpus."""
    target = np.clip(HELD_OUT_FRACTION * len(documents), MIN_HELD_OUT, MAX_HELD_OUT)
    size = min(int(target), (len(documents) + 2) // 4)
    order = np.random.default_rng(seed).permutation(len(documents))
    return documents.select_rows(np.sort(order[size:])), documents.select_rows(
        np.sort(order[:size])
    )


class HeldOutScorer:
    def __init__(self, held_out: DocumentBatch, seed: int) -> None:
        observed, scored = _split_documents(held_out, seed)
        self.token_count = max(scored.counts.sum(), 1e-30)
        self.block_pairs = [
            (observed.select_rows(rows), scored.select_rows(rows))
            for rows in iter_block_rows(observed.counts)
        ]

    def score_state(self, state: BatchState) -> float:
        """Return the log-likelihood per token of each half of a document, given the other."""
        topic_word, prior = state.compute_topic_word(), state.document_prior
        words = WordWeights.from_fixed_topics(topic_word)
        guide = state.guide and Guide(state.guide, topic_word)

        def compute_log_likelihood(pair: tuple[DocumentBatch, DocumentBatch]) -> float:
            observed = BlockState(guide.add_pseudo_tokens(pair[0]) if guide else pair[0], prior)
            mixtures = observed.infer_mixtures(words, prior, SCORING_PASSES)[0]
            scored = BlockState(pair[1], prior)
            scored.weights = allocate_aligned(mixtures.shape, mixtures)
            scored.assign_tokens(words)
            return scored.sum_log_normalizers()

        total = sum(state.backend.pool.map(compute_log_likelihood, self.block_pairs))
        return total / self.token_count


def _split_documents(documents: DocumentBatch, seed: int) -> tuple[DocumentBatch, DocumentBatch]:
    """Return observed and scored tokens, so that each half of a document predicts the other."""
    split_count = int(np.clip(MIN_SCORED_TOKENS // max(documents.counts.sum(), 1), 1, MAX_SPLITS))
    rows = np.tile(np.arange(len(documents)), split_count)
    halves = split_tokens(documents.counts[rows], 0.5, random_state=seed)
    observed, scored = (sparse.vstack(pair, format="csr") for pair in (halves, halves[::-1]))
    lengths = scored.sum(axis=1).A1
    if lengths.any():  # one very long document must not dominate the score
        scored = cap_document_length(scored, MAX_LENGTH_TO_MEDIAN * np.median(lengths[lengths > 0]))
    repeated = documents.drop_counts().select_rows(np.tile(rows, 2))
    return replace(repeated, counts=observed), replace(repeated, counts=scored)
