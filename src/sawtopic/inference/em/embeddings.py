"""Sawtooth embeddings: each level's topics are a softmax over the level below, in one space.

``embeddings[0]`` has a row per word, and ``embeddings[l + 1]`` a row per topic of level l.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from sawtopic.inference.core.arrays import allocate_aligned
from sawtopic.inference.core.fit_loop import run_fit_loop
from sawtopic.inference.core.progress import ProgressCallback, ProgressReporter
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.inference.kernels.softmax import (
    ADAM_BETA1,
    ADAM_BETA2,
    WEIGHT_DECAY,
    exponentiate_logits,
    subtract_expected_counts,
    take_adam_step,
)

FIT_STEPS, FIT_LEARNING_RATE = 30, 0.07
UPDATE_STEPS, UPDATE_LEARNING_RATE = 80, 0.025
VECTOR_RIDGE = 0.1


def decode_embeddings(embeddings: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return topics x words, then parents x children for each level. Rows sum to 1."""
    levels = [level.astype(np.float64) for level in embeddings]
    return [softmax(upper @ lower.T, axis=1) for lower, upper in pairwise(levels)]


def fit_embeddings(
    counts: Sequence[np.ndarray],
    dimension_count: int,
    pool: ThreadPool,
    word_vectors: np.ndarray | None = None,
    reporter: ProgressReporter | None = None,
) -> list[np.ndarray]:
    """Maximize ``sum(counts * ln softmax)`` over all levels; ``counts[l]`` is lower x upper.

    Pretrained ``word_vectors`` set each word's initial embedding and the mean of its prior.
    """
    embeddings = _initialize_embeddings(counts, dimension_count)
    if word_vectors is not None:
        embeddings[0][:] = _project_vectors(word_vectors, embeddings[0])
    anchored_count = int(word_vectors is not None)
    _run_adam(counts, embeddings, anchored_count, FIT_STEPS, FIT_LEARNING_RATE, pool, reporter)
    return embeddings


def update_embeddings(
    counts: Sequence[np.ndarray], fitted: Sequence[np.ndarray], pool: ThreadPool
) -> list[np.ndarray]:
    """Continue from ``fitted``. The prior is centered there, or it would shrink them twice."""
    embeddings = [allocate_aligned(level.shape, level) for level in fitted]
    _run_adam(counts, embeddings, len(fitted), UPDATE_STEPS, UPDATE_LEARNING_RATE, pool, None)
    return embeddings


class SoftmaxLayer:
    """The counts of the rows of ``lower`` in each row of ``upper``, and their softmax model."""

    def __init__(self, counts: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        self.counts = np.ascontiguousarray(counts, np.float32)
        self.lower, self.upper = lower, upper
        self.totals = counts.sum(axis=0, dtype=np.float64).astype(np.float32)
        self.buffer = allocate_aligned(counts.shape, lower @ upper.T)
        self.shifts = self.buffer.max(axis=0)  # tracks the log normalizers, so exp stays in range

    def update_lower(
        self, extra_gradient: np.ndarray, moments: np.ndarray, rate: np.float32, pool: ThreadPool
    ) -> np.ndarray:
        """Step ``lower``, adding ``extra_gradient`` if it has rows; return ``upper``'s gradient."""

        def exponentiate_rows(rows: slice) -> np.ndarray:
            sums = allocate_aligned(self.shifts.shape)
            logits = np.matmul(self.lower[rows], self.upper.T, out=self.buffer[rows])
            exponentiate_logits(logits, self.shifts, sums)
            return sums

        def update_rows(rows: slice) -> np.ndarray:
            residuals = self.buffer[rows]
            subtract_expected_counts(self.counts[rows], scales, residuals)
            upper_gradient, gradient = residuals.T @ self.lower[rows], residuals @ self.upper
            if len(extra_gradient):
                gradient += extra_gradient[rows]
            take_adam_step(self.lower[rows], gradient, moments[0, rows], moments[1, rows], rate)
            return upper_gradient

        sums = np.sum(pool.map_rows(exponentiate_rows, len(self.lower)), axis=0)
        scales = self.totals / sums
        self.shifts += np.log(sums)
        return np.sum(pool.map_rows(update_rows, len(self.lower)), axis=0)


def _run_adam(
    counts: Sequence[np.ndarray],
    embeddings: Sequence[np.ndarray],
    anchored_count: int,
    step_count: int,
    max_rate: float,
    pool: ThreadPool,
    reporter: ProgressReporter | None,
) -> None:
    """The priors of the first ``anchored_count`` levels are centered on their initial values."""
    anchor_gradients = [WEIGHT_DECAY * level for level in embeddings[:anchored_count]]
    moments = [allocate_aligned((2, *level.shape)) for level in embeddings]

    def run_step(layers: list[SoftmaxLayer], index: int) -> None:
        step = index + 1
        bias_correction = np.sqrt(1 - ADAM_BETA2**step) / (1 - ADAM_BETA1**step)
        rate = np.float32(max_rate * bias_correction * min(1, 3 * (1 - step / (step_count + 1))))
        gradient = anchor_gradients[0] if anchor_gradients else np.empty(0)
        for level, layer in enumerate(layers):
            gradient = layer.update_lower(gradient, moments[level], rate, pool)
            if level + 1 < anchored_count:
                gradient += anchor_gradients[level + 1]
        take_adam_step(embeddings[-1], gradient, moments[-1][0], moments[-1][1], rate)

    pairs = zip(counts, pairwise(embeddings), strict=True)
    run_fit_loop(
        run_step,
        [SoftmaxLayer(level, *pair) for level, pair in pairs],
        max_steps=step_count,
        callbacks=[ProgressCallback(reporter)] if reporter else [],
    )


def _initialize_embeddings(counts: Sequence[np.ndarray], dimension_count: int) -> list[np.ndarray]:
    """Factorize the log topics by SVD, then fit each level above by least squares."""
    logits = [np.log(level) for level in counts]
    for level in logits:
        level -= level.mean(axis=0, dtype=np.float64)
    n_words, n_topics = logits[0].shape
    values, vectors = np.linalg.eigh((logits[0].T @ logits[0]).astype(np.float64))
    values, vectors = values[::-1][:dimension_count], vectors[:, ::-1][:, :dimension_count]
    # Words and topics get coordinates of the same mean square.
    scales = (np.maximum(values, 1e-3) * n_topics / n_words) ** 0.25
    embeddings = [logits[0] @ (vectors / scales).astype(np.float32), vectors * scales]
    for level in logits[1:]:
        lower = embeddings[-1] - embeddings[-1].mean(axis=0)
        gram = lower.T @ lower + WEIGHT_DECAY * np.eye(len(scales))
        embeddings.append(np.linalg.solve(gram, lower.T @ level).T)
    return [allocate_aligned(level.shape, level) for level in embeddings]


def _project_vectors(vectors: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """Map the vectors onto the embeddings by ridge regression. A word without one is unchanged."""
    known = vectors.any(axis=1)
    inputs = vectors[known] / np.linalg.norm(vectors[known], axis=1, keepdims=True)
    inputs -= inputs.mean(axis=0)
    center, projected = embeddings[known].mean(axis=0), embeddings.copy()
    gram = inputs.T @ inputs + VECTOR_RIDGE * np.eye(inputs.shape[1])
    projected[known] = center + inputs @ np.linalg.solve(gram, inputs.T @ embeddings[known])
    return projected
