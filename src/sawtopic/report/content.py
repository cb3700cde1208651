"""The report's JSON content."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sawtopic.corpus import Corpus
from sawtopic.corpus.columns import find_column
from sawtopic.corpus.features import get_metadata_column
from sawtopic.models.runtime import resolve_thread_count
from sawtopic.report.effects import compute_effects
from sawtopic.report.examples import add_examples
from sawtopic.report.redaction import redact_view
from sawtopic.report.rounding import round_significant
from sawtopic.report.summary import build_summary
from sawtopic.report.topics import (
    DEFAULT_RANKING_INDEX,
    build_label_map,
    build_level,
    build_relations,
    build_topics,
)
from sawtopic.report.trends import compute_trends
from sawtopic.report.wording import add_wording
from sawtopic.results import View, layout
from sawtopic.results.words import select_top_indices
from sawtopic.stores.mixtures import Mixture

if TYPE_CHECKING:
    from sawtopic.models import TopicModel

TOPICS_PER_WORD = 3
MAX_MATRIX_SIZE = 600  # topics; a larger matrix takes megabytes


def build_content(
    model: TopicModel,
    corpus: Corpus,
    mixtures: Sequence[Mixture] | None,
    excerpts: bool,
    by: Sequence[str] | None,
) -> dict[str, Any]:
    """Build the data that the page's script displays.

    Parameters
    ----------
    model
        A fitted model.
    corpus
        The documents, counted in the model's vocabulary.
    mixtures
        The documents' mixtures, or None to infer them if ``excerpts`` is True.
    excerpts
        Whether to include example documents. If False, the content is anonymous.
    by
        The metadata columns to chart, or None to select them automatically.

    Returns
    -------
    dict
        JSON-serializable content.
    """
    view = model.view_ if excerpts else redact_view(model.view_, corpus)
    levels = range(len(view.sizes))
    topics = build_topics(
        view, [build_level(view, level) for level in levels], build_label_map(view)
    )
    if excerpts:
        mixtures = model.stored_mixtures(corpus) if mixtures is None else mixtures
        if view.edits.steps or len(mixtures) < len(levels):
            mixture = view.split_mixture(mixtures[0], corpus.cells)
            mixtures = [view.sum_mixture(mixture, level) for level in levels]
        add_examples(topics, view, corpus, mixtures)
    words = np.arange(len(view.vocabulary)) if excerpts else _reindex_displayed_words(topics)
    allowed_columns = None if excerpts else [get_metadata_column(corpus, n).name for n in by or ()]
    if (name := getattr(model, "content", None)) and (
        allowed_columns is None or find_column(allowed_columns, name, "by")
    ):
        allowed_words = None if excerpts else [view.vocabulary[word] for word in words]
        add_wording(topics, model, corpus, name, allowed_words)
    return {
        **build_vocabulary(view, words),
        "topicsByWord": build_search_index(view, words),
        "topics": topics,
        "relations": [row for level in levels for row in build_relations(view, level)],
        "effects": compute_effects(model, corpus, allowed_columns),
        "formula": getattr(model, "prevalence", None) if excerpts else None,
        **build_correlations(view.correlation),
        "trends": compute_trends(
            corpus, view, by, not excerpts, resolve_thread_count(model.n_jobs)
        ),
        "hasFullVocabulary": excerpts,
        "notice": f"This file holds {_describe_examples(corpus, excerpts)}",
        "summary": build_summary(model, view, corpus, anonymous=not excerpts),
        "hidden": list(view.edits.hidden),
    }


def _describe_examples(corpus: Corpus, excerpts: bool) -> str:
    if not excerpts:
        return "no excerpts"
    return "document ids but no text" if corpus.texts is None else "excerpts of the documents"


def _reindex_displayed_words(topics: list[dict[str, Any]]) -> np.ndarray:
    """Return the words that ``topics`` display, and replace their ``words`` by indices into these.

    The rest of a vocabulary is mostly rare words, which include surnames.
    """
    words = np.unique(np.concatenate([topic["words"] for topic in topics]))
    for topic in topics:
        topic["words"] = np.searchsorted(words, topic["words"]).tolist()
    return words


def build_vocabulary(view: View, words: np.ndarray) -> dict[str, Any]:
    return {
        "vocabulary": [view.vocabulary[word] for word in words],
        "frequency": round_significant(view.hierarchy.word_shares[words], 2),
        "defaultRankingIndex": DEFAULT_RANKING_INDEX,
    }


def build_search_index(view: View, words: np.ndarray) -> list[list[int]]:
    """Return, for each of ``words``, the topics with most of its tokens, padded with -1."""
    word_topic_shares = view.compute_topic_word(0).T[words] * view.shares[0]
    topic_indices = select_top_indices(word_topic_shares, TOPICS_PER_WORD)
    weights = np.take_along_axis(word_topic_shares, topic_indices, axis=1)
    return np.where(weights >= 0.2 * weights[:, :1], topic_indices, -1).tolist()


def build_correlations(matrix: np.ndarray | None) -> dict[str, Any]:
    fields = {"correlated": matrix is not None, "maxMatrixSize": MAX_MATRIX_SIZE}
    if matrix is None or not 1 < len(matrix) <= MAX_MATRIX_SIZE:
        return fields | {"correlation": None}
    return fields | {
        "correlation": np.round(100 * matrix).astype(int).tolist(),
        "order": layout.order_by_similarity(matrix).tolist(),
    }
