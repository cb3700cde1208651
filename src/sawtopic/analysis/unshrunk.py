"""Topic shares whose expectation is a document's true mixture, at any document length.

A posterior mean is shrunk toward the corpus mean, so differences between groups come out too
small. The weighted least-squares fit of a document's word frequencies is linear in its counts,
and therefore unbiased given the topics. It is noisy and can be negative: use it only in averages.
"""

from __future__ import annotations

import numpy as np

from sawtopic.analysis.blur import estimate_blur
from sawtopic.corpus import Corpus
from sawtopic.results import Hierarchy
from sawtopic.results.replay import EditedHierarchy
from sawtopic.stores.chunks import iter_row_chunks, map_in_threads
from sawtopic.stores.mixtures import Mixture, allocate_mixture

# The eigenvalues are squared correlations between a token's word and its topic. Below this floor
# the topics are collinear, and they divide their common share in proportion to their sizes.
MIN_EIGENVALUE = 1e-3
MIN_SHARE = 1e-12


def compute_unmixing_matrix(topics: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Compute the matrix that maps a document's word frequencies to topic shares.

    Parameters
    ----------
    topics
        Shape (topic_count, word_count).
    shares
        Each topic's share of the corpus.

    Returns
    -------
    numpy.ndarray
        Shape (word_count, topic_count). Its rows sum to 1.
    """
    scales = np.sqrt(np.maximum(shares, MIN_SHARE))
    weights = topics * scales[:, None]
    roots = np.sqrt(np.maximum(scales @ weights, np.finfo(float).tiny))
    weights /= roots
    eigenvalues, eigenvectors = np.linalg.eigh(weights @ weights.T)
    weights /= roots
    inverse = (eigenvectors / np.maximum(eigenvalues, MIN_EIGENVALUE)) @ eigenvectors.T
    return weights.T @ (inverse * scales)


def estimate_unshrunk_shares(
    hierarchy: Hierarchy, corpus: Corpus, thread_count: int = 1, dtype: type = np.float64
) -> Mixture:
    """Estimate each document's topic shares without shrinkage toward the corpus mean.

    Parameters
    ----------
    hierarchy
        The fitted topics.
    corpus
        The documents, counted in the vocabulary of ``hierarchy``.
    thread_count
        The number of threads.
    dtype
        The precision of the products. float32 is faster, and accurate to about 1e-6.

    Returns
    -------
    Mixture
        Documents x fitted topics of level 0. The row of an empty document is zero.
    """
    # Coherence regularization sharpens the topics, which would understate every difference.
    topics, corpus_shares = hierarchy.compute_unregularized_components(), hierarchy.shares[0]
    unmixing = compute_unmixing_matrix(topics, corpus_shares)
    fitted = hierarchy.fitted if isinstance(hierarchy, EditedHierarchy) else hierarchy
    if fitted.has_embeddings:
        if fitted is not hierarchy:
            topics = fitted.compute_unregularized_components()
        blur = estimate_blur(topics, fitted.shares[0])
        unmixing += blur * (corpus_shares - unmixing)
    unmixing = unmixing.astype(dtype, copy=False)
    shares = allocate_mixture((len(corpus), unmixing.shape[1]))
    scales = 1 / np.where(corpus.lengths > 0, corpus.lengths, 1)

    def estimate_rows(rows: slice) -> None:
        shares[rows] = (corpus.cells[rows].astype(dtype) @ unmixing) * scales[rows, None]

    list(map_in_threads(estimate_rows, iter_row_chunks(corpus.cells), thread_count))
    return shares


def project_to_simplex(estimates: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Project each row onto the probability simplex by weighted least squares.

    Parameters
    ----------
    estimates
        Shape (row_count, topic_count).
    variances
        The relative variance of each column.

    Returns
    -------
    numpy.ndarray
        The nearest non-negative rows that sum to 1.
    """
    variances = np.maximum(variances, MIN_SHARE)
    active = np.ones(estimates.shape, bool)
    while True:
        excess = (np.sum(estimates, axis=1, where=active) - 1) / (active @ variances)
        projected = np.where(active, estimates - np.outer(excess, variances), 0)
        if not (projected < 0).any():
            return projected
        active &= projected >= 0
