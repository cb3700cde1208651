"""A fitted model: its record, the topics that follow from it, and inference."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sawtopic.corpus import Corpus
from sawtopic.corpus.passages import pool_passages
from sawtopic.errors import InputError, UnknownWordsWarning
from sawtopic.inference.backends.client import check_worker_module
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.prediction import infer_mixtures
from sawtopic.inference.core.threads import limit_blas_threads
from sawtopic.inference.em.flat_parameters import CorrelatedParameters
from sawtopic.inference.em.group_topics import GroupPredictor, GroupTopics
from sawtopic.inference.em.tree_parameters import SawtoothParameters
from sawtopic.models.runtime import ENCODING_FRACTION, Runtime
from sawtopic.persistence.record import ModelRecord
from sawtopic.results import Hierarchy, View, build_example_table
from sawtopic.results.correlations import TopicMap, compute_correlation, compute_topic_map
from sawtopic.results.hierarchy import is_topic_id
from sawtopic.stores.mixtures import Mixture, allocate_mixture, map_mixture

MAX_QUOTED_CHARACTERS = 60


class FittedModel:
    """Built from a record alone, so that a loaded model and a fitted one behave identically.

    An edit creates a copy with another ``view``.
    """

    def __init__(self, record: ModelRecord, model_name: str) -> None:
        parameters, summary = record.parameters, record.summary
        if not parameters.is_finite():
            raise InputError(
                "The model's parameters are not all finite. Check the scale of the counts."
            )
        self.record, self.model_name, self.parameters = record, model_name, parameters
        with limit_blas_threads():
            topic_word, links, self.predictor = parameters.decode()
            if record.content:
                topics = GroupTopics(topic_word, record.content.deviations)
                self.predictor = GroupPredictor(self.predictor, topics)
            self.covariance: Any = getattr(parameters, "covariance", None)
            correlation = None if self.covariance is None else compute_correlation(self.covariance)
        self.vectorizer = replace(record.vectorizer, warns_if_empty=record.embeddings is None)
        vocabulary = record.vectorizer.vocabulary
        frequent_words = () if summary.frequent_words is None else summary.frequent_words.tolist()
        scaling: Any = None
        background = getattr(parameters, "background", None)
        if isinstance(parameters, SawtoothParameters) and parameters.coherence_cells is not None:
            scaling = parameters.coherence_cells, parameters.coherence_factors
        floors = None  # CTM and DILN smooth enough to overstate effects in short documents
        if isinstance(parameters, CorrelatedParameters) and summary.totals is not None:
            sizes = parameters.shares[0] * summary.totals[1] / parameters.word_pseudocount
            floors = 1 / (sizes + len(vocabulary))
        self.hierarchy = Hierarchy(
            vocabulary,
            topic_word,
            links,
            parameters.shares,
            correlation,
            frequent_words,
            scaling,
            record.has_linked_words,
            key_phrases=record.vectorizer.key_phrases,
            background=None if background is None else int(background.item()),
            word_floors=floors,
            has_embeddings=record.embeddings is not None,
        )
        self.view = View(self.hierarchy, record.edits)

    @property
    def word_count(self) -> int:
        return len(self.hierarchy.vocabulary)

    @property
    def background_share(self) -> float:
        index = self.hierarchy.background
        return 0.0 if index is None else float(self.hierarchy.shares[0][index])

    @property
    def objective_history(self) -> np.ndarray:
        history = self.record.summary.objective_history
        return np.empty(0) if history is None else history

    @cached_property
    def topic_map(self) -> TopicMap:
        self.check_correlation()
        with limit_blas_threads():
            return compute_topic_map(self.covariance)

    @property
    def correlation(self) -> np.ndarray | None:
        self.check_correlation()
        return self.hierarchy.correlation

    def check_correlation(self) -> None:
        if self.covariance is None:
            raise AttributeError(
                f"This {self.model_name} has no topic correlations. DILN, CTM and SawETM with "
                'solver="em" have them, unless that SawETM is from a file of formats 1 to 3.'
            )

    def get_centroids(self) -> np.ndarray:
        """Return each topic's mean embedding. The model must have been fitted with embeddings."""
        return self.parameters.conditioning.guide.centroids  # type: ignore[attr-defined]

    def find_empty_rows(self, corpus: Corpus, runtime: Runtime) -> np.ndarray:
        """Return a mask of the documents that have neither a known word nor an embedding."""
        is_empty, embeddings = corpus.lengths == 0, self.record.embeddings
        if embeddings is None:
            return is_empty
        return is_empty & ~embeddings.get_embeddings(corpus, runtime.thread_count).any(axis=1)

    def get_record(self) -> ModelRecord:
        """Return the record with the current edits."""
        return replace(self.record, edits=self.view.edits)

    def count_documents(self, X: Any, embeddings: Any = None) -> Corpus:
        if embeddings is not None and self.record.embeddings is None:
            raise InputError("embeddings has no effect: the model was fitted without embeddings.")
        corpus = self.vectorizer.count_documents(X, self.model_name)
        return corpus if embeddings is None else corpus.add_embeddings(embeddings)

    def encode_groups(self, corpus: Corpus) -> np.ndarray | None:
        """Return each document's group, if the model has a content covariate."""
        return self.record.content.grouping.encode_corpus(corpus) if self.record.content else None

    def build_batch(self, corpus: Corpus, runtime: Runtime) -> DocumentBatch:
        """Return the counts, with the covariates and embeddings that the model needs."""
        covariates = self.record.covariates
        return DocumentBatch(
            corpus.cells,
            features=covariates.build_features(corpus) if covariates else None,
            groups=self.encode_groups(corpus),
            embeddings=self.get_embeddings(corpus, runtime),
        )

    def get_embeddings(self, corpus: Corpus, runtime: Runtime) -> np.ndarray | None:
        """Return None if the model has none. ``corpus`` keeps the result of an encoder."""
        if (embeddings := self.record.embeddings) is None:
            return None
        return embeddings.get_embeddings(corpus, runtime.thread_count, runtime.progress)

    def infer_batch(
        self,
        batch: DocumentBatch,
        runtime: Runtime,
        allocate: Callable[[tuple[int, int]], Any] = np.empty,
        latent: bool = False,
    ) -> list[Any]:
        """Return each level's mixtures. Without embeddings, the words alone guide a document."""
        if runtime.client is not None and self.predictor.required_module:
            check_worker_module(runtime.client, self.predictor.required_module)
        with runtime.open_backend() as backend:
            return infer_mixtures(
                batch,
                self.predictor,
                self.hierarchy.latent_shares,
                backend,
                runtime.progress,
                allocate,
                None if latent else self.hierarchy.sum_levels,
            )

    def infer_mixtures(
        self, X: Any, runtime: Runtime, embeddings: Any = None, *, latent: bool = False
    ) -> list[np.ndarray]:
        """Return a row per document of ``X``: one that is cut into passages gets their mean."""
        record = self.record
        has_inputs = record.covariates or record.content or record.embeddings
        needs_corpus = has_inputs or embeddings is not None
        if not needs_corpus and (counts := self.vectorizer.count_few_texts(X)) is not None:
            with self.predictor.limit_threads():
                levels = self.predictor.infer_block(DocumentBatch(counts))
            runtime.progress(1)
            return levels if latent else self.hierarchy.sum_levels(levels[0])
        corpus = self.count_documents(X, embeddings)
        levels = self._infer_rows(corpus, runtime, np.empty, latent)
        if corpus.source_rows is None or getattr(X, "source_rows", None) is not None:
            return levels
        return [pool_passages(level, corpus.source_rows, corpus.lengths) for level in levels]

    def infer_stored_mixtures(self, X: Any, runtime: Runtime) -> list[Mixture]:
        """Return a row per counted document or passage. A large level is kept on disk."""
        return self._infer_rows(self.count_documents(X), runtime, allocate_mixture, latent=False)

    def infer_split_mixture(self, X: Any, runtime: Runtime) -> Mixture:
        """Return the shares of level 0 after the view's splits, which ``view.sum_shares`` takes."""
        corpus = self.count_documents(X)
        return self.view.split_mixture(self.infer_stored_mixtures(corpus, runtime)[0], corpus.cells)

    def find_examples(self, X: Any, level: int, count: int, runtime: Runtime) -> pl.DataFrame:
        corpus = self.count_documents(X)
        mixture = self.view.sum_mixture(self.infer_split_mixture(corpus, runtime), level)
        return build_example_table(corpus, [mixture], self.view.get_ids(level), count)

    def find_similar(self, X: Any, query: str, count: int, runtime: Runtime) -> pl.DataFrame:
        corpus, score_rows = self.count_documents(X), self._create_scorer(query, runtime)
        mixture = self.infer_stored_mixtures(corpus, runtime)[0]
        if is_topic_id(query):
            mixture = self.view.split_mixture(mixture, corpus.cells)
        table = build_example_table(corpus, [map_mixture(mixture, score_rows)], [""], count)
        return table.drop("topic").rename({"share": "score"})

    def _create_scorer(self, query: str, runtime: Runtime) -> Callable[[np.ndarray], np.ndarray]:
        """Return the map from mixtures of level 0 to a column of their similarity to ``query``."""
        if is_topic_id(query):
            level, row = self.view.locate_topic(query)
            return lambda shares: self.view.sum_shares(shares, level)[:, [row]]
        with warnings.catch_warnings(action="ignore", category=UnknownWordsWarning):
            counted = self.count_documents([query])
        batch, covariates, embeddings = (
            DocumentBatch(counted.counts),
            self.record.covariates,
            self.record.embeddings,
        )
        if covariates:
            batch = replace(batch, features=covariates.build_mean_features(len(counted)))
        if embeddings and embeddings.encoder is not None:
            batch = replace(batch, embeddings=embeddings.get_embeddings(counted, 1))
        if batch.find_empty_rows().all():
            raise InputError(f'The model knows no word of "{str(query)[:MAX_QUOTED_CHARACTERS]}".')
        query_roots = np.sqrt(self.infer_batch(batch, runtime)[0].mean(axis=0))[:, None]
        return lambda shares: np.sqrt(shares) @ query_roots

    def _infer_rows(
        self,
        corpus: Corpus,
        runtime: Runtime,
        allocate: Callable[[tuple[int, int]], Any],
        latent: bool,
    ) -> list[Any]:
        encodes = self.record.embeddings is not None and corpus.embeddings is None
        encoding, runtime = runtime.split_progress(ENCODING_FRACTION * encodes)
        return self.infer_batch(self.build_batch(corpus, encoding), runtime, allocate, latent)
