"""Kernels of the document clustering, in which a document keeps only its best few clusters."""

from __future__ import annotations

import numpy as np

from sawtopic.inference.kernels.compilation import ZERO, compile_kernel, f32

MIN_RESPONSIBILITY = f32(1e-3)


@compile_kernel
def insert_top_scores(
    scores: np.ndarray, labels: np.ndarray, top_labels: np.ndarray, top_scores: np.ndarray
) -> None:
    """Merge each row of ``scores``, whose columns have ``labels``, into its descending top list."""
    last = top_scores.shape[1] - 1
    for row in range(len(scores)):
        threshold = top_scores[row, last]
        for column in range(len(labels)):
            score = scores[row, column]
            if score > threshold:
                rank = last
                while rank > 0 and top_scores[row, rank - 1] < score:
                    top_scores[row, rank] = top_scores[row, rank - 1]
                    top_labels[row, rank] = top_labels[row, rank - 1]
                    rank -= 1
                top_scores[row, rank], top_labels[row, rank] = score, labels[column]
                threshold = top_scores[row, last]


@compile_kernel
def leave_out_documents(
    indptr: np.ndarray,
    words: np.ndarray,
    clusters: np.ndarray,
    responsibilities: np.ndarray,
    word_counts: np.ndarray,
    cluster_totals: np.ndarray,
    word_weights: np.ndarray,
    log_likelihoods: np.ndarray,
) -> None:
    """Correct the weighted ``log_likelihoods`` (documents x clusters) for each document's words.

    ``word_counts`` (words x clusters) and ``cluster_totals`` include the pseudocounts.
    """
    for d in range(len(clusters)):
        length = f32(indptr[d + 1] - indptr[d])
        for rank in range(clusters.shape[1]):
            k, own = clusters[d, rank], responsibilities[d, rank]
            if own > MIN_RESPONSIBILITY:
                log_total, change = np.log1p(-own * length / cluster_totals[k]), ZERO
                for cell in range(indptr[d], indptr[d + 1]):
                    word = words[cell]
                    log_count = np.log(f32(1) - own / word_counts[word, k])
                    change += word_weights[word] * (log_count - log_total)
                log_likelihoods[d, k] += change


@compile_kernel
def count_cluster_words(
    indptr: np.ndarray,
    documents: np.ndarray,
    clusters: np.ndarray,
    responsibilities: np.ndarray,
    word_counts: np.ndarray,
) -> None:
    """Add to each row of ``word_counts`` the responsibilities of the documents with that word."""
    for word in range(len(word_counts)):
        for cell in range(indptr[word], indptr[word + 1]):
            d = documents[cell]
            for rank in range(clusters.shape[1]):
                word_counts[word, clusters[d, rank]] += responsibilities[d, rank]


@compile_kernel
def sum_cluster_points(
    points: np.ndarray, clusters: np.ndarray, responsibilities: np.ndarray, sums: np.ndarray
) -> None:
    """Add each document's point, times its responsibilities, to its clusters' rows of ``sums``."""
    for d in range(len(points)):
        for rank in range(clusters.shape[1]):
            k, weight = clusters[d, rank], responsibilities[d, rank]
            if weight > 0:
                for axis in range(points.shape[1]):
                    sums[k, axis] += weight * points[d, axis]


@compile_kernel
def sum_word_rows(
    indptr: np.ndarray, words: np.ndarray, word_rows: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each document's row of ``sums`` the rows of its words."""
    for d in range(len(sums)):
        for cell in range(indptr[d], indptr[d + 1]):
            word = words[cell]
            for k in range(sums.shape[1]):
                sums[d, k] += word_rows[word, k]
