"""Themes that a model lacks: clusters of new documents, most of which fit it badly."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import bdtrc

from sawtopic.corpus import Corpus
from sawtopic.errors import InputError
from sawtopic.inference.clustering.search import MAX_SEARCHED_SIZE, ClusterSearch
from sawtopic.inference.clustering.vectors import normalize_rows
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.em.extension import NewTopics
from sawtopic.models.document_topics import DocumentTopics
from sawtopic.models.fitted import FittedModel
from sawtopic.models.runtime import Runtime
from sawtopic.results.words import select_top_indices

# The documents above the first outlier score are clustered, and those above the second are unusual.
CANDIDATE_SCORE, UNUSUAL_SCORE = 0.5, 0.9
MAX_CANDIDATES = 30_000
MIN_DOCUMENTS, MIN_UNUSUAL_FRACTION = 5, 0.6
# The chance that a candidate of an old theme is unusual. It would be 0.2 if all themes fit equally.
NULL_UNUSUAL_FRACTION, SIGNIFICANCE = 0.35, 0.01
MIN_TOP_WORD_FRACTION = 0.25  # of a theme's documents; unrelated outliers share no word
MIN_WORD_DOCUMENTS = 2
WORD_COUNT, EXAMPLE_COUNT = 10, 5


class NewTopicSearch:
    """``corpus`` is counted in the model's vocabulary, and ``source`` is what it was made from."""

    def __init__(
        self, fitted: FittedModel, corpus: Corpus, source: object, seed: int, runtime: Runtime
    ) -> None:
        if fitted.record.outlier_scale is None:
            raise InputError(
                "This model is from a file of formats 1 to 3, which has no outlier calibration. "
                "Fit it again to find new topics."
            )
        self.corpus, self.old_vocabulary = corpus, fitted.hierarchy.vocabulary
        self.scores = DocumentTopics(fitted, corpus, runtime).scores
        rows = np.argsort(-self.scores, kind="stable")[:MAX_CANDIDATES]
        rows = np.sort(rows[self.scores[rows] > CANDIDATE_SCORE])
        self.members: list[np.ndarray] = []  # each new topic's rows, the most typical first
        if len(rows) < MIN_DOCUMENTS:
            return
        self.vocabulary, counts = self._count_candidates(source, rows)
        rows, counts = rows[has_words := np.diff(counts.indptr) > 0], counts[has_words]
        if len(rows) < MIN_DOCUMENTS:
            return
        embeddings = fitted.get_embeddings(corpus, runtime)
        points = None if embeddings is None else normalize_rows(embeddings[rows])
        with runtime.open_backend() as backend:
            documents = DocumentBatch(counts, embeddings=points)
            search = ClusterSearch(documents, seed, backend.pool, ProgressReporter())
            membership = search.search_size(MAX_SEARCHED_SIZE)
        labels = np.asarray(membership.argmax(axis=1)).ravel()
        clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        clusters = [
            part for part in clusters if _is_new_theme(counts[part], self.scores[rows[part]])
        ]
        clusters.sort(key=len, reverse=True)
        self.word_counts = np.array([counts[part].sum(axis=0).A1 for part in clusters], float)
        self.word_totals = counts.sum(axis=0).A1
        self.centroids = (
            None if points is None else [points[part].mean(axis=0) for part in clusters]
        )
        for part, word_counts in zip(clusters, self.word_counts, strict=True):
            words = counts[part].sign()
            typicality = words @ np.log1p(word_counts) / (np.diff(words.indptr) + 2)
            self.members.append(rows[part[np.argsort(-typicality, kind="stable")]])

    def build_table(self) -> pl.DataFrame:
        words: list[list[str]] = []
        if self.members:
            weights = self.word_counts * np.sqrt(self.word_counts / (self.word_totals + 1))
            for row, top_indices in zip(
                weights, select_top_indices(weights, WORD_COUNT), strict=True
            ):
                words.append([self.vocabulary[index] for index in top_indices if row[index]])
        ids = self.corpus.id_column
        columns: dict[str, tuple[Any, Any]] = {
            "words": (words, pl.List(pl.String)),
            "share": ([len(rows) / len(ids) for rows in self.members], pl.Float64),
            "documents": ([len(rows) for rows in self.members], pl.Int64),
            "outlier_score": ([np.median(self.scores[rows]) for rows in self.members], pl.Float64),
            "example_ids": (
                [ids.gather(rows[:EXAMPLE_COUNT]).to_list() for rows in self.members],
                pl.List(pl.String),
            ),
        }
        return pl.DataFrame([pl.Series(name, *column) for name, column in columns.items()])

    def build_topics(self) -> tuple[list[str], NewTopics]:
        """Return the old vocabulary plus the new topics' words, and those topics."""
        is_kept = self.word_counts.sum(axis=0) >= MIN_WORD_DOCUMENTS
        is_kept[: len(self.old_vocabulary)] = True
        topics = NewTopics(
            self.word_counts[:, is_kept],
            np.array([len(rows) for rows in self.members], float),
            None if self.centroids is None else np.array(self.centroids),
        )
        return [self.vocabulary[index] for index in np.flatnonzero(is_kept)], topics

    def _count_candidates(
        self, source: object, rows: np.ndarray
    ) -> tuple[list[str], sparse.csr_matrix]:
        """Count these rows in the old vocabulary, followed by their own recurring words."""
        candidates, words = self.corpus[rows], []
        if candidates.texts is not None:
            tokenizer = candidates.tokenizer
            words = Corpus(candidates.texts, tokenizer=tokenizer, min_df=1).vocabulary
        elif isinstance(source, Corpus) and source.has_words and self.corpus.has_words:
            candidates, words = source[rows], source.vocabulary
        vocabulary = list(dict.fromkeys([*self.old_vocabulary, *words]))
        counts = (candidates.recount(vocabulary) if words else candidates).counts
        is_kept = counts.getnnz(axis=0) >= MIN_WORD_DOCUMENTS
        is_kept[: len(self.old_vocabulary)] = True
        return [vocabulary[index] for index in np.flatnonzero(is_kept)], counts[:, is_kept]


def _is_new_theme(counts: sparse.csr_matrix, scores: np.ndarray) -> bool:
    size, unusual_count = len(scores), np.count_nonzero(scores > UNUSUAL_SCORE)
    return bool(
        size >= MIN_DOCUMENTS
        and unusual_count >= MIN_UNUSUAL_FRACTION * size
        and bdtrc(unusual_count - 1, size, NULL_UNUSUAL_FRACTION) < SIGNIFICANCE
        and counts.getnnz(axis=0).max() >= max(MIN_TOP_WORD_FRACTION * size, MIN_DOCUMENTS - 1)
    )
