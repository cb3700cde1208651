"""Each document's main topic, and whether it is an outlier."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from sawtopic.corpus import Corpus
from sawtopic.corpus.passages import pool_passages
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.models.fitted import FittedModel
from sawtopic.models.misfit import compute_outlier_scores
from sawtopic.models.runtime import Runtime
from sawtopic.models.validation import validate_number
from sawtopic.results.assignments import Assignments, find_largest_topics
from sawtopic.results.outliers import DEFAULT_OUTLIER_RATE
from sawtopic.stores.mixtures import Mixture


class DocumentTopics:
    """The rows are those of ``corpus``. Its fitted mixtures are inferred unless they are given."""

    def __init__(
        self, fitted: FittedModel, corpus: Corpus, runtime: Runtime, mixture: Mixture | None = None
    ) -> None:
        if mixture is None:
            mixture = fitted.infer_stored_mixtures(corpus, runtime)[0]
        batch = DocumentBatch(corpus.cells, embeddings=fitted.get_embeddings(corpus, runtime))
        self.corpus, self.view = corpus, fitted.view
        self.assignments = Assignments(fitted.view, corpus, mixture, batch.find_empty_rows())
        self.scores = compute_outlier_scores(fitted, corpus, batch, mixture, runtime.thread_count)

    def build_table(self, outlier_rate: float = DEFAULT_OUTLIER_RATE) -> pl.DataFrame:
        columns = {
            "outlier_score": pl.Series(self.scores, nan_to_null=True),
            "is_outlier": pl.Series(_find_outliers(self.scores, outlier_rate)),
        }
        table = self.assignments.build_topic_columns().with_columns(**columns)
        return table.insert_column(0, self.corpus.id_column.alias("id"))

    def predict_indices(self, X: Any, outlier_rate: float) -> np.ndarray:
        """Return an index per document of ``X``: one that is cut into passages gets their mean."""
        assignments, scores, sources = self.assignments, self.scores, self.corpus.source_rows
        if sources is None or getattr(X, "source_rows", None) is not None:
            topics = assignments.find_main_topics()[0]
        else:
            values = np.column_stack([scores, assignments.is_empty, assignments.mixture[:]])
            pooled = pool_passages(values, sources, self.corpus.lengths)
            topics = np.where(pooled[:, 1] < 1, find_largest_topics(self.view, pooled[:, 2:]), -1)
            scores = pooled[:, 0]
        indices = np.append(self.view.indices[0], -1)[topics]
        return np.where(_find_outliers(scores, outlier_rate), -1, indices)


def _find_outliers(scores: np.ndarray, outlier_rate: float) -> np.ndarray:
    return scores > 1 - validate_number("outlier_rate", outlier_rate, 0, 1)
