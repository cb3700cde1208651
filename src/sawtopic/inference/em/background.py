"""The background: one topic for the filler that occurs in many documents and dominates none."""

from __future__ import annotations

import numpy as np

from sawtopic.inference.em.batch import BatchState
from sawtopic.inference.priors.dirichlet import Dirichlet

MAX_RELATIVE_PEAK = 0.38  # of the median topic's
MIN_FILLER_TOPICS = 2  # a single one may be a theme that runs through the corpus


def merge_filler_topics(state: BatchState) -> int | None:
    """Merge the filler topics of a flat fit into the last topic, and return its index, if any.

    A topic's peak is its mean share in the documents of its tokens. Filler has a low peak.
    """
    sizes = state.word_counts.sum(axis=0, dtype=np.float64) + 1e-9
    blocks = state.get_topic_counts()
    peaks = (
        sum(
            (counts**2 / (counts.sum(axis=1, keepdims=True) + 1e-9)).sum(axis=0)
            for counts in blocks
        )
        / sizes
    )
    is_filler = peaks < MAX_RELATIVE_PEAK * np.median(peaks)
    if is_filler.sum() < MIN_FILLER_TOPICS:
        return None
    background = int(np.count_nonzero(~is_filler))
    mapping = np.where(is_filler, background, np.cumsum(~is_filler) - 1)
    prior: Dirichlet = state.document_prior
    state.restart(prior.merge_topics(mapping), state.take_snapshot().merge_topics(mapping))
    return background
