"""Sampling of intrusion tasks: options that belong together, and one intruder."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sawtopic.results import View
from sawtopic.results.assignments import Assignments
from sawtopic.results.words import compute_ranking_weights, select_top_indices

WORDS_PER_TASK, TOPICS_PER_TASK = 5, 3  # besides the intruder
INTRUDER_SOURCE_WORD_COUNT = 10  # an intruder is among these top words of another topic
MAX_INTRUDER_LIFT = 0.2  # p(intruder | topic) / p(intruder)


class Task(NamedTuple):
    topic: int  # the tested topic's row in the view
    options: np.ndarray  # word indices, or topics' rows; the last is the intruder
    document: int | None = None
    shares: np.ndarray | None = None  # each option's share of the document


def sample_word_tasks(
    view: View, level: int, task_count: int, rng: np.random.Generator
) -> Iterator[Task]:
    """Yield up to ``task_count`` tasks per topic, which partition its top words.

    If tasks shared words, a rater could find the intruder by comparing them.
    """
    weights, word_shares = compute_ranking_weights(view, level), view.hierarchy.word_shares
    candidates = np.unique(select_top_indices(weights, INTRUDER_SOURCE_WORD_COUNT))
    all_lifts = view.compute_topic_word(level)[:, candidates] / word_shares[candidates]
    all_words = select_top_indices(weights, WORDS_PER_TASK * task_count)
    for topic, (words, lifts) in enumerate(zip(all_words, all_lifts, strict=True)):
        is_eligible = ~np.isin(candidates, words)
        intruders, lifts = candidates[is_eligible], lifts[is_eligible]
        if not (count := min(task_count, len(intruders))):
            continue
        # A topic that resembles all others gets its least probable candidates. Omitting it
        # would inflate the score.
        intruders = intruders[lifts <= max(MAX_INTRUDER_LIFT, np.sort(lifts)[count - 1])]
        groups = rng.permutation(words[: WORDS_PER_TASK * count]).reshape(count, -1)
        for group, intruder in zip(groups, rng.permutation(intruders), strict=False):
            yield Task(topic, np.append(group, intruder))


def sample_topic_tasks(
    assignments: Assignments, level: int, task_count: int, rng: np.random.Generator
) -> Iterator[Task]:
    """Yield up to ``task_count`` tasks per topic, on random documents whose largest topic it is.

    The intruder is one of the less probable half of the document's remaining topics.
    """
    view, texts = assignments.view, assignments.corpus.texts
    assert texts is not None
    main_topics = assignments.find_main_topics()[level]
    is_eligible = texts.distinct_mask
    for topic in range(view.sizes[level]):
        documents = np.flatnonzero(is_eligible & (main_topics == topic))
        for document in rng.choice(documents, min(task_count, len(documents)), replace=False):
            shares = view.sum_shares(assignments.mixture[document : document + 1], level)[0]
            others = np.argsort(-shares, kind="stable")
            others = others[others != topic]
            remaining = others[TOPICS_PER_TASK - 1 :]
            intruder = rng.choice(remaining[len(remaining) // 2 :])
            options = np.array([topic, *others[: TOPICS_PER_TASK - 1], intruder])
            yield Task(topic, options, int(document), shares[options])
