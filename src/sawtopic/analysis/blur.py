"""The fraction of the corpus's word distribution that a fit has mixed into every topic.

    fitted topic = (1 - blur) * topic + blur * corpus distribution

A guide assigns some tokens of a mixed document's other topics to its main one. The unshrunk shares
of such topics overstate every difference by the factor ``1 / (1 - blur)``.
"""

from __future__ import annotations

import numpy as np

from sawtopic.results.words import select_top_indices

TOPIC_WORD_COUNT, CORPUS_WORD_COUNT = 100, 1000
QUANTILE = 0.25  # over tokens; the others are of words that topics really share
BLUR_TO_FLOOR = 4  # blur is uneven: in simulations, the floor is a quarter of it or more


def estimate_blur(topics: np.ndarray, shares: np.ndarray) -> float:
    """Estimate the blur from each topic's most exclusive words, which only blur gives to others.

    Similar topics have no exclusive words either. But they share each word with a few topics,
    whereas blur gives every frequent word to all. So that floor limits the estimate.

    Parameters
    ----------
    topics
        Shape (topic_count, word_count).
    shares
        Each topic's share of the corpus.

    Returns
    -------
    float
        The blur, from 0 to 1.
    """
    if len(topics) == 1:
        return 0.0
    frequencies = np.maximum(shares @ topics, np.finfo(float).tiny)
    words = select_top_indices(topics, TOPIC_WORD_COUNT)
    probabilities = np.take_along_axis(topics, words, axis=1)
    elsewhere = 1 - shares[:, None] * probabilities / frequencies[words]
    leaks = _compute_quantile(elsewhere, probabilities)
    blur = np.median(leaks / np.maximum(1 - shares, np.finfo(float).eps))

    frequent = select_top_indices(frequencies[None], CORPUS_WORD_COUNT)[0]
    ratios = np.sort(topics[:, frequent] / frequencies[frequent], axis=0)
    floors = ratios[: len(topics) // 2].mean(axis=0)
    floor = _compute_quantile(floors, frequencies[frequent])
    return float(np.clip(min(blur, BLUR_TO_FLOOR * floor), 0, 1))


def _compute_quantile(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(values, QUANTILE, axis=-1, weights=weights, method="inverted_cdf")
