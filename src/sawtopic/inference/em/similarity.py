"""The similarity of a fit's topics, by their documents, their words and their embeddings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sawtopic.inference.core.threads import SHARD_ROWS
from sawtopic.inference.em.batch import BatchState

# News stories on one theme share words, but seldom a document.
DOCUMENT_WEIGHT, WORD_WEIGHT, EMBEDDING_WEIGHT = 0.4, 0.6, 2
MIN_DIMENSIONS = 8
EIGENVECTOR_FRACTION = 0.25  # of the topics; the other eigenvectors are mostly noise


class TopicSimilarity(NamedTuple):
    points: np.ndarray  # unit vectors whose dot products approximate the combined similarity
    relatedness: np.ndarray  # topics x topics: how far any one correlation exceeds its mean


def compute_similarity(state: BatchState) -> TopicSimilarity:
    views = [
        (DOCUMENT_WEIGHT, _compute_document_covariance(state)),
        (WORD_WEIGHT, _center_gram(_compute_word_overlap(state))),
    ]
    if state.guide and (centroids := state.guide.centroids) is not None:
        views.append((EMBEDDING_WEIGHT, _center_gram((centroids @ centroids.T).astype(float))))
    excesses = [_compute_excess_correlation(covariance) for _, covariance in views]
    combined = sum(
        weight * excess / (excess.std() + 1e-9)
        for (weight, _), excess in zip(views, excesses, strict=True)
    )
    values, vectors = np.linalg.eigh(
        _center_gram(combined + np.max(combined) * np.eye(state.n_topics))
    )
    dimension_count = max(round(EIGENVECTOR_FRACTION * len(values)), MIN_DIMENSIONS)
    points = (vectors * np.sqrt(np.maximum(values, 0)))[:, -dimension_count:]
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    return TopicSimilarity(points, np.max(excesses, axis=0))


def _compute_document_covariance(state: BatchState) -> np.ndarray:
    """Return the covariance, over documents, of the square roots of the topics' shares."""
    sums, products, document_count = 0, 0, 0
    for block_counts in state.get_topic_counts():
        counts = block_counts.astype(np.float64)
        roots = np.sqrt(counts / (counts.sum(axis=1, keepdims=True) + 1e-30))
        sums, products = sums + roots.sum(axis=0), products + roots.T @ roots
        document_count += len(roots)
    return products - np.outer(sums, sums) / document_count


def _compute_word_overlap(state: BatchState) -> np.ndarray:
    """Return the Bhattacharyya coefficients of the topics' word distributions."""
    counts = state.word_counts
    sizes = counts.sum(axis=0, dtype=np.float64) + 1e-9
    shards = np.split(counts, range(SHARD_ROWS, len(counts), SHARD_ROWS))
    return np.asarray(sum((roots := np.sqrt(shard / sizes)).T @ roots for shard in shards))


def _center_gram(gram: np.ndarray) -> np.ndarray:
    return gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean()


def _compute_excess_correlation(covariance: np.ndarray) -> np.ndarray:
    """Subtract the mean over pairs, which is negative since shares sum to 1. The diagonal is 0."""
    deviations = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
    is_pair = ~np.eye(len(covariance), dtype=bool)
    correlation = is_pair * covariance / np.outer(deviations, deviations)
    return is_pair * (correlation - correlation.sum() / max(is_pair.sum(), 1))
