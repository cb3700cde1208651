"""The base class of the models. ``estimators`` makes them scikit-learn estimators."""

from __future__ import annotations

import copy
import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from scipy import sparse

from sawtopic.corpus import Corpus, Tokenizer
from sawtopic.corpus.sentence_encoder import serialize_encoder, validate_encoder
from sawtopic.corpus.thread_pool import check_thread_pool
from sawtopic.errors import InputError
from sawtopic.inference.core.progress import Progress
from sawtopic.inference.core.solver import Solver
from sawtopic.models import generation, labeling, splitting
from sawtopic.models.attributes import FittedAttribute
from sawtopic.models.content import build_group_hierarchy
from sawtopic.models.document_topics import DocumentTopics
from sawtopic.models.fitted import FittedModel
from sawtopic.models.fitting import FitConfig, add_new_topics, fit_model, update_model
from sawtopic.models.new_topics import NewTopicSearch
from sawtopic.models.output import wrap_output
from sawtopic.models.runtime import Runtime, open_client, resolve_em_device, resolve_thread_count
from sawtopic.models.seed_words import SeedWords, validate_seed_words
from sawtopic.models.sizes import validate_sizes
from sawtopic.models.validation import (
    resolve_seed,
    validate_choice,
    validate_integer,
    validate_optional_integer,
    validate_seed,
)
from sawtopic.persistence.model_file import write_model_file
from sawtopic.persistence.record import ModelRecord
from sawtopic.progress import resolve_progress
from sawtopic.results import (
    Edits,
    Hierarchy,
    View,
    build_pair_table,
    build_topic_table,
    build_topic_tree,
)
from sawtopic.results.assignments import Assignments
from sawtopic.results.outliers import DEFAULT_OUTLIER_RATE
from sawtopic.results.words import select_top_words
from sawtopic.stores.mixtures import Mixture

MACHINE_SPECIFIC_DEFAULTS = {"n_jobs": None, "device": "auto", "word_vectors": None}
FEATURE_PARAMS = ("encoder", "prevalence", "content")
FEATURE_SOLVERS = ("em", "collapsed")


class TopicModel(ABC):
    """The methods and attributes of every model.

    ``X`` is always a `Corpus`, or anything that `Corpus` accepts: texts, token lists or a
    document-term matrix. Level 0 has the most specific topics.
    """

    _name: ClassVar[str]  # in model files and on the command line
    _solvers: ClassVar[tuple[str, ...]]
    _size_parameter: ClassVar[str] = "n_topics"
    _is_flat: ClassVar[bool] = False
    fitted_model_: FittedModel
    n_topics: Any
    random_state: Any
    n_jobs: int | None

    components_ = FittedAttribute[np.ndarray]("hierarchy.components")
    """The topic-word matrix of level 0. Rows sum to 1."""
    vocabulary_ = FittedAttribute[list[str]]("hierarchy.vocabulary")
    """The words, in column order."""
    objective_history_ = FittedAttribute[np.ndarray]("objective_history")
    """The ELBO or log-likelihood in nats per token, for each pass of the last fit or update."""
    seed_words_ = FittedAttribute[dict[str, list[str]]]("record.seed_words")
    """The seed words of each seeded topic, by id."""
    read_options_ = FittedAttribute[dict[str, Any]]("record.vectorizer.read_options")
    """The reading options of the fit, which apply to later inputs."""
    solver_ = FittedAttribute[str]("record.solver")
    """The solver of the fit."""
    correlation_ = FittedAttribute[np.ndarray]("correlation")
    """For SawETM with EM, DILN and CTM, the correlation of level 0's centered log weights."""
    topic_map_ = FittedAttribute[np.ndarray]("topic_map.coordinates")
    """For the same models, topics x 2 coordinates from the covariance of the log weights."""
    topic_map_share_ = FittedAttribute[float]("topic_map.variance_share")
    """The fraction of the centered covariance's variance that `topic_map_` shows."""
    tokenizer_ = FittedAttribute[Tokenizer | None]("record.vectorizer.tokenizer")
    n_features_in_ = FittedAttribute[int]("word_count")
    hierarchy_ = FittedAttribute[Hierarchy]("hierarchy")
    view_ = FittedAttribute[View]("view")

    @property
    def n_topics_(self) -> Any:
        """The number of topics or, for a hierarchical model, a tuple with each level's."""
        return self.hierarchy_.sizes[0] if self._is_flat else self.hierarchy_.sizes

    def validate_params(self, scheduler: Any = None) -> None:
        """Raise `InputError` for an argument that is invalid, or that `fit` would not use."""
        self._build_config(scheduler)

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        embeddings: Any = None,
        seed_words: SeedWords | None = None,
        progress: Progress | bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
    ) -> Self:
        """Fit the model to documents, and return it.

        Parameters
        ----------
        X
            The documents.
        y
            Ignored.
        embeddings
            A vector per document, instead of an ``encoder``. Later calls then need them too.
        seed_words
            A list of words for each topic that should be found, such as
            ``{"sport": ["goal", "match"]}``. That topic of level 0 gets the name as its label.
        progress
            True to show a progress bar, or a function that receives the completed fraction.
        checkpoint
            A file in which a long fit saves its state, and from which the same call resumes.
        scheduler
            A Dask ``Client``, the address of its scheduler, or ``"local"``.
        """
        self._fit_corpus(X, seed_words, progress, checkpoint, scheduler, embeddings)
        return self

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> np.ndarray:
        """Call `fit` with ``options``, and return the document-topic matrix of level 0."""
        return self.transform(self._fit_corpus(X, **options))

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        *,
        embeddings: Any = None,
        add_topics: bool = False,
        progress: Progress | bool = False,
        scheduler: Any = None,
    ) -> Self:
        """Add documents, with the same weight as the earlier ones. The first call is `fit`.

        The topics keep their ids and edits. With ``add_topics``, the themes that `find_new_topics`
        finds are appended, with their words; otherwise the vocabulary does not change.
        """
        if not hasattr(self, "fitted_model_"):
            return self.fit(X, embeddings=embeddings, progress=progress, scheduler=scheduler)
        config = self._build_config()
        if config.solver_name != self.solver_:
            raise InputError(
                f"partial_fit cannot change solver from {self.solver_!r} to "
                f"{config.solver_name!r}. Call fit instead."
            )
        if scheduler is not None and self.solver_ == "vae":
            raise InputError(
                "scheduler has no effect: partial_fit of a neural model trains in PyTorch alone. "
                "Distribute it with torchrun."
            )
        with self._open_runtime(progress, scheduler) as runtime:
            fitted, corpus = self._fitted, self.corpus(X, embeddings=embeddings)
            if add_topics:
                fitted = add_new_topics(config, fitted, corpus, X, Runtime(self.n_jobs))
                # Texts can be counted again, but counts have lost their unknown words.
                corpus = fitted.count_documents(corpus if corpus.texts else X, embeddings)
            if corpus.lengths.any():
                self.fitted_model_ = update_model(config, fitted, corpus, runtime)
        return self

    def read(self, source: Any, **overrides: Any) -> Corpus:
        """Read a file, directory or data frame, and count it in this model's vocabulary.

        ``overrides`` are the reading options of `sawtopic.read`; the default is `read_options_`.
        """
        return self._fitted.vectorizer.read_corpus(source, overrides, type(self).__name__)

    def corpus(self, X: Any, *, embeddings: Any = None) -> Corpus:
        """Count ``X`` in this model's vocabulary, with its tokenizer."""
        return self._fitted.count_documents(X, embeddings)

    def transform(self, X: Any, level: int = 0, *, embeddings: Any = None) -> np.ndarray:
        """Return the document-topic matrix of one level. Rows sum to 1.

        A document with no known word and no embedding gets the training corpus's mixture.
        """
        ids = self.hierarchy_.get_ids(self.hierarchy_.validate_level(level))
        return wrap_output(self, self.mixtures(X, embeddings=embeddings)[level], ids, X)

    def mixtures(
        self,
        X: Any,
        *,
        embeddings: Any = None,
        progress: Progress | bool = False,
        scheduler: Any = None,
    ) -> list[np.ndarray]:
        """Return every level's document-topic matrix. A parent's share is its children's sum.

        A document that the model cuts into passages gets their mean, weighted by length.
        """
        with self._open_runtime(progress, scheduler) as runtime:
            return self._fitted.infer_mixtures(X, runtime, embeddings)

    def infer_latent_mixtures(
        self,
        X: Any,
        *,
        embeddings: Any = None,
        progress: Progress | bool = False,
        scheduler: Any = None,
    ) -> list[np.ndarray]:
        """Return every level's posterior mean mixtures, as the papers define them."""
        with self._open_runtime(progress, scheduler) as runtime:
            return self._fitted.infer_mixtures(X, runtime, embeddings, latent=True)

    def stored_mixtures(
        self,
        X: Any,
        *,
        embeddings: Any = None,
        progress: Progress | bool = False,
        scheduler: Any = None,
    ) -> list[Mixture]:
        """Return the mixtures of ``corpus(X)``. A large level stays on disk; read it by slices."""
        with self._open_runtime(progress, scheduler) as runtime:
            return self._fitted.infer_stored_mixtures(
                self.corpus(X, embeddings=embeddings), runtime
            )

    def predict(
        self, X: Any, *, embeddings: Any = None, outlier_rate: float = DEFAULT_OUTLIER_RATE
    ) -> np.ndarray:
        """Return the index of each document's largest topic of level 0, after edits.

        It is -1 if the document is empty or an outlier, or if that topic is hidden.
        ``outlier_rate`` is the fraction of typical new documents that count as outliers.
        """
        corpus = self.corpus(X, embeddings=embeddings)
        topics = DocumentTopics(self._fitted, corpus, Runtime(self.n_jobs))
        return topics.predict_indices(X, outlier_rate)

    def get_document_topics(
        self, X: Any, *, embeddings: Any = None, outlier_rate: float = DEFAULT_OUTLIER_RATE
    ) -> pl.DataFrame:
        """Return a row per document or passage, with its largest topic after edits.

        The columns are id, topic, label and share; L1_topic, L1_label and so on for its ancestors;
        outlier_score, the fraction of typical documents that fit better; and is_outlier.
        """
        check_thread_pool()
        corpus = self.corpus(X, embeddings=embeddings)
        return DocumentTopics(self._fitted, corpus, Runtime(self.n_jobs)).build_table(outlier_rate)

    def find_new_topics(self, X: Any, *, embeddings: Any = None) -> pl.DataFrame:
        """Return a row per theme of ``X`` that the model lacks, the largest first.

        The columns are words, share (of the documents), documents, outlier_score and example_ids.
        """
        check_thread_pool()
        corpus, seed = self.corpus(X, embeddings=embeddings), resolve_seed(self.random_state)
        return NewTopicSearch(self._fitted, corpus, X, seed, Runtime(self.n_jobs)).build_table()

    def get_topic_shares(self, X: Any, *, embeddings: Any = None) -> pl.DataFrame:
        """Return a row per document or passage: id, tokens and each topic's share, after edits."""
        corpus = self.corpus(X, embeddings=embeddings)
        assignments = Assignments(self.view_, corpus, self.stored_mixtures(corpus)[0])
        return pl.concat(assignments.iter_share_table())

    def topic_word(self, level: int = 0, *, group: Any = None) -> np.ndarray:
        """Return a level's topic-word matrix, or that of a ``content`` group. Rows sum to 1."""
        hierarchy = build_group_hierarchy(self._fitted, group)
        return hierarchy.topic_words[hierarchy.validate_level(level)]

    def links(self, level: int = 0) -> np.ndarray:
        """Return the weights of the topics of ``level + 1`` (rows) on those of ``level``."""
        if self.hierarchy_.validate_level(level) == len(self.hierarchy_.links):
            raise InputError(f"Level {level} is the top, so it has no links to a level above.")
        return self.hierarchy_.links[level]

    def shares(self, level: int = 0) -> np.ndarray:
        """Return each topic's share of the training tokens. A parent's is its children's sum."""
        return self.hierarchy_.shares[self.hierarchy_.validate_level(level)]

    def top_words(
        self, level: int = 0, n: int = 10, *, distinctive: bool = False
    ) -> list[list[str]]:
        """Return each topic's ``n`` most probable words or, if ``distinctive``, most relevant."""
        view = View(self.hierarchy_, Edits())
        return select_top_words(
            view, view.hierarchy.validate_level(level), n, distinctive=distinctive
        )

    def topics(self, n_words: int = 10) -> pl.DataFrame:
        """Return a row per topic: id, level, index, parent, share, label, words, distinctive."""
        check_thread_pool()
        return build_topic_table(self.view_, n_words)

    def tree(self, n_words: int = 10) -> list[dict[str, Any]]:
        """Return the top level's topics as dictionaries, each with its ``children``."""
        check_thread_pool()
        return build_topic_tree(self.view_, n_words)

    def examples(
        self, X: Any, level: int = 0, n: int = 3, *, embeddings: Any = None
    ) -> pl.DataFrame:
        """Return, for each topic, the ``n`` distinct documents with the largest share of it."""
        check_thread_pool()
        level, n = self.view_.hierarchy.validate_level(level), validate_integer("n", n)
        return self._fitted.find_examples(
            self.corpus(X, embeddings=embeddings), level, n, Runtime(self.n_jobs)
        )

    def similar(self, X: Any, query: str, n: int = 10, *, embeddings: Any = None) -> pl.DataFrame:
        """Return the ``n`` distinct documents most similar to a text, or to a topic given by id.

        The ``score`` is the overlap of the two mixtures, or the document's share of the topic.
        """
        check_thread_pool()
        corpus = self.corpus(X, embeddings=embeddings)
        return self._fitted.find_similar(
            corpus, query, validate_integer("n", n), Runtime(self.n_jobs)
        )

    def correlated_pairs(self, topic: str | None = None) -> pl.DataFrame:
        """Return all pairs of topics, or those of one ``topic``, by decreasing correlation."""
        check_thread_pool()
        self._fitted.check_correlation()
        return build_pair_table(self.view_, topic)

    def rename(self, names: Mapping[str, str | None] | str, name: str | None = None) -> Self:
        """Label one topic, or each topic of a mapping from ids. None restores the default label."""
        return self._set_view(
            self.view_.rename_topics({names: name} if isinstance(names, str) else names)
        )

    def label_topics(
        self, labeler: labeling.Labeler, X: Any, *, progress: Progress | bool = False
    ) -> Self:
        """Name the topics with ``labeler(words, example_texts, child_labels)``, as one edit.

        Children are named before their parents. A name that you gave is kept, and so is the label
        of a topic for which ``labeler`` returns None.
        """
        with self._open_runtime(progress, None) as runtime:
            return self._set_view(labeling.label_topics(self._fitted, labeler, X, runtime))

    def hide(self, *topics: str) -> Self:
        """Exclude these topics and their descendants from tables and figures."""
        return self._set_view(self.view_.hide_topics(topics))

    def merge(self, *topics: str, name: str | None = None) -> Self:
        """Show topics of one level as one, under the lowest of their ids."""
        return self._set_view(self.view_.merge_topics(topics, name))

    def split_topic(
        self, topic: str, X: Any, n_topics: int = 2, *, progress: Progress | bool = False
    ) -> Self:
        """Divide a topic of level 0 into ``n_topics``, by a fit to its tokens in ``X``.

        The largest part keeps the id, name and note. The others get the next unused ids.
        """
        with self._open_runtime(progress, None) as runtime:
            return self._set_view(splitting.split_topic(self._fitted, topic, X, n_topics, runtime))

    def move_topic(self, topic: str, parent: str) -> Self:
        """Put a topic, with its descendants and its share, under a topic of the level above."""
        return self._set_view(self.view_.move_topic(topic, parent))

    def add_parent(self, *topics: str, name: str | None = None) -> Self:
        """Put topics of one level under a new parent. Above the top level, this adds a level."""
        return self._set_view(self.view_.add_parent(topics, name))

    def annotate_topic(self, topic: str, note: str | None) -> Self:
        """Set a topic's note, such as its definition in the codebook. None deletes it."""
        return self._set_view(self.view_.annotate_topic(topic, note))

    def list_edits(self) -> list[str]:
        """Return a description of each edit, in order."""
        return [edit.describe() for edit in self.view_.edits.steps]

    def undo_edit(self) -> Self:
        """Undo the last edit."""
        return self._set_view(self.view_.undo_edit())

    def reset_view(self) -> Self:
        """Undo every edit."""
        return self._set_view(View(self.hierarchy_, Edits()))

    def word_probabilities(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return each document's predictive distribution over the vocabulary. Rows sum to 1."""
        return generation.compute_word_probabilities(
            self._fitted, self.mixtures(X, embeddings=embeddings)[0], X
        )

    def heldout_probabilities(
        self, X: Any, heldout: Any, *, n_draws: int | None = None, random_state: Any = 0
    ) -> sparse.csr_matrix:
        """Return ``word_probabilities(X)`` at only the non-zero cells of ``heldout``.

        With ``n_draws``, average over that many posterior samples instead of using the mean.
        """
        draw_count, runtime = validate_optional_integer("n_draws", n_draws), Runtime(self.n_jobs)
        return generation.compute_heldout_probabilities(
            self._fitted, X, heldout, runtime, draw_count, random_state
        )

    def completion_perplexity(self, X: Any, *, random_state: int = 0) -> float:
        """Return the perplexity of a random half of each document, given the other half."""
        runtime = Runtime(self.n_jobs)
        return generation.compute_completion_perplexity(self._fitted, X, runtime, random_state)

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the log of `completion_perplexity`. Compare it within one vocabulary."""
        return -float(np.log(self.completion_perplexity(X)))

    def sample(
        self, n_documents: int = 1, *, n_tokens: int | None = None, random_state: Any = 0
    ) -> sparse.csr_matrix:
        """Draw a document-term matrix. By default, the lengths follow the training documents'."""
        document_count = validate_integer("n_documents", n_documents)
        length = validate_optional_integer("n_tokens", n_tokens)
        return generation.draw_documents(self._fitted, document_count, length, random_state)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the topic ids of the columns of `transform`."""
        return np.array(self.hierarchy_.get_ids(0), dtype=object)

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments, as ``get_params`` does without scikit-learn."""
        return {name: getattr(self, name) for name in sorted(self._get_default_params())}

    def get_stored_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments, with defaults for those specific to a machine."""
        settings = self.get_settings()
        settings |= {
            name: value for name, value in MACHINE_SPECIFIC_DEFAULTS.items() if name in settings
        }
        if "encoder" in settings:
            settings["encoder"] = serialize_encoder(settings["encoder"])
        return (
            settings
            if isinstance(self.random_state, Integral)
            else settings | {"random_state": None}
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its tokenizer and its edits to one file, replacing any existing one."""
        write_model_file(path, self._name, self.get_stored_settings(), self._fitted.get_record())

    @classmethod
    def from_record(cls, settings: dict[str, Any], record: ModelRecord) -> Self:
        """Rebuild the estimator that `save` wrote."""
        model = cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()})
        # A file may record arguments that its solver ignored, which ``partial_fit`` would refuse.
        defaults, unused = model._get_default_params(), model._get_unused_params()
        for name in defaults.keys() & unused.keys():
            setattr(model, name, defaults[name])
        validate_choice("solver", record.solver, cls._solvers)
        model.fitted_model_ = FittedModel(record, cls.__name__)
        return model

    @abstractmethod
    def _build_solver(self) -> Solver:
        """Validate the model's own arguments, and return the solver that they describe."""

    def _get_unused_params(self) -> dict[str, str]:
        """Return the arguments that the chosen solver does not use, each with an explanation."""
        return {}

    @property
    def _fitted(self) -> FittedModel:
        if "fitted_model_" not in vars(self):
            from sklearn.utils.validation import check_is_fitted  # slow to import

            check_is_fitted(self)
        return self.fitted_model_

    def _store_params(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments under their own names, as scikit-learn requires."""
        for name in self._get_default_params():
            setattr(self, name, arguments[name])

    @classmethod
    @cache
    def _get_default_params(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters
        return {name: parameter.default for name, parameter in parameters.items()}

    def _build_config(self, scheduler: Any = None) -> FitConfig:
        arguments, size_name = self.get_settings(), self._size_parameter
        solver = validate_choice("solver", arguments.get("solver", self._solvers[0]), self._solvers)
        resolve_thread_count(self.n_jobs)
        validate_seed(self.random_state)
        batch_size = validate_optional_integer("batch_size", arguments["batch_size"])
        given = arguments | {"scheduler": scheduler}
        defaults: dict[str, Any] = self._get_default_params() | {"scheduler": None}
        for name, explanation in self._get_unused_params().items():
            if not np.array_equal(given[name], defaults[name]):
                raise InputError(f"{name}={given[name]!r} has no effect: {explanation}")
        if (encoder := arguments.get("encoder")) is not None:
            validate_encoder(encoder)
        if not isinstance(prevalence := arguments.get("prevalence"), str | None):
            raise InputError(f'prevalence must be a formula such as "a + b", not {prevalence!r}.')
        if not isinstance(content := arguments.get("content"), str | None):
            raise InputError(f"content must be the name of one column, not {content!r}.")
        return FitConfig(
            model_name=type(self).__name__,
            solver_name=solver,
            sizes=validate_sizes(size_name, arguments[size_name], self._is_flat),
            solver=self._build_solver(),
            is_flat=self._is_flat,
            batch_size=None if solver == "vae" else batch_size,  # there it is the network's
            word_vectors=arguments.get("word_vectors"),
            encoder=encoder,
            accepts_embeddings=solver in FEATURE_SOLVERS,
            prevalence=prevalence,
            content=content,
            random_state=self.random_state,
            arguments=arguments,
            gpu=resolve_em_device(arguments["device"]) if solver in FEATURE_SOLVERS else None,
        )

    def _fit_corpus(
        self,
        X: Any,
        seed_words: SeedWords | None = None,
        progress: Progress | bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        embeddings: Any = None,
    ) -> Corpus:
        """Validate every argument before ``X`` is counted, then fit, and return the corpus."""
        config = self._build_config(scheduler)
        groups = None if seed_words is None else validate_seed_words(seed_words)
        with self._open_runtime(progress, scheduler) as runtime:
            corpus = X if isinstance(X, Corpus) else Corpus(X)
            corpus = corpus if embeddings is None else corpus.add_embeddings(embeddings)
            self.fitted_model_ = fit_model(config, corpus, groups, checkpoint, runtime)
        return corpus

    @contextmanager
    def _open_runtime(self, progress: Progress | bool, scheduler: Any) -> Iterator[Runtime]:
        with (
            resolve_progress(progress, type(self).__name__) as callback,
            open_client(scheduler, self.n_jobs) as client,
        ):
            yield Runtime(self.n_jobs, client, callback)

    def _set_view(self, view: View) -> Self:
        # A copy, so that an edit does not change a shallow copy of this estimator.
        self.fitted_model_ = copy.copy(self._fitted)
        self.fitted_model_.view = view
        return self
