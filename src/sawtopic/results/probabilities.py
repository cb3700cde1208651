"""The probability of a document's words, given its mixture."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from sawtopic.errors import InputError
from sawtopic.stores.compilation import compile_kernel


def compute_cell_probabilities(
    counts: sparse.csr_matrix, mixtures: np.ndarray, word_topic: np.ndarray
) -> np.ndarray:
    """Evaluate ``mixtures @ word_topic.T`` at the stored entries of ``counts``.

    The sums have the precision of ``word_topic``.
    """
    if mixtures.shape != (counts.shape[0], word_topic.shape[1]) or counts.shape[1] > len(
        word_topic
    ):
        raise InputError(  # the kernel does not check bounds
            f"counts {counts.shape}, mixtures {mixtures.shape} and word_topic {word_topic.shape} "
            "do not match."
        )
    dtype = np.result_type(word_topic, np.float32)
    probabilities = np.empty(counts.nnz)
    _multiply_cells(
        counts.indptr.astype(np.intp),
        counts.indices.astype(np.intp),
        np.array(mixtures, dtype, order="C"),
        np.ascontiguousarray(word_topic, dtype),
        probabilities,
    )
    return probabilities


@compile_kernel
def _multiply_cells(
    starts: np.ndarray,
    words: np.ndarray,
    mixtures: np.ndarray,
    word_topic: np.ndarray,
    products: np.ndarray,
) -> None:
    for row in range(len(mixtures)):
        mixture = mixtures[row]
        for cell in range(starts[row], starts[row + 1]):
            weights, total = word_topic[words[cell]], word_topic.dtype.type(0)
            for topic in range(len(mixture)):
                total += mixture[topic] * weights[topic]
            products[cell] = total


def compute_perplexity(parts: Iterable[tuple[sparse.csr_matrix, np.ndarray]]) -> float:
    """Compute the perplexity of pairs (counts, probabilities of their stored entries)."""
    sums = [(counts.data @ np.log(probabilities), counts.sum()) for counts, probabilities in parts]
    log_likelihood, token_count = np.sum(sums, axis=0)
    if not token_count:
        raise InputError("There are no tokens to score: the documents have too few known words.")
    return float(np.exp(-log_likelihood / token_count))
