"""Running a solver on a corpus, to create or update a ``FittedModel``."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sawtopic.corpus import Corpus
from sawtopic.corpus.document_features import CovariateInput, EmbeddingInput
from sawtopic.corpus.grouping import Grouping
from sawtopic.corpus.vectorizer import Vectorizer
from sawtopic.corpus.vectors import load_word_vectors
from sawtopic.errors import InputError
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.prediction import compute_corpus_shares
from sawtopic.inference.core.solver import Solver, TrainingTotals
from sawtopic.inference.em.extension import Extension
from sawtopic.inference.em.flat import FlatSolver
from sawtopic.inference.em.sawtooth import SawtoothSolver
from sawtopic.models.content import add_content_groups, fit_content
from sawtopic.models.fitted import FittedModel
from sawtopic.models.misfit import calibrate_outliers
from sawtopic.models.new_topics import NewTopicSearch
from sawtopic.models.provenance import build_provenance, record_update
from sawtopic.models.runtime import ENCODING_FRACTION, Runtime, is_main_process
from sawtopic.models.seed_words import augment_documents, find_seed_columns, match_seed_topics
from sawtopic.models.sizes import resolve_sizes
from sawtopic.models.training_data import TrainingData
from sawtopic.models.validation import resolve_seed
from sawtopic.persistence.checkpoints import Checkpoint, compute_fingerprint, read_checkpoint_seed
from sawtopic.persistence.record import ModelRecord, TrainingSummary
from sawtopic.results import Edits, View
from sawtopic.results.renumbering import transfer_edits
from sawtopic.results.words import select_frequent_words

UNRECORDED_DOCUMENT_COUNT = 5000  # the weight in ``partial_fit`` of a model of format 1 or 2


@dataclass(frozen=True)
class FitConfig:
    """An estimator's validated arguments."""

    model_name: str  # the estimator's class name
    solver_name: str
    solver: Solver
    sizes: list[int] | None
    is_flat: bool
    batch_size: int | None  # of a stochastic fit, if the user asked for one
    word_vectors: Any
    encoder: Any
    accepts_embeddings: bool
    prevalence: str | None
    content: str | None
    random_state: Any
    arguments: dict[str, Any]  # all of them, to identify a checkpoint
    gpu: Any  # the device of EM's local step, or None


def fit_model(
    config: FitConfig,
    corpus: Corpus,
    seed_words: dict[Any, list[str]] | None,
    checkpoint_path: str | os.PathLike[str] | None,
    runtime: Runtime,
) -> FittedModel:
    seed = resolve_seed(config.random_state)
    if checkpoint_path is not None and config.random_state is None:
        seed = read_checkpoint_seed(checkpoint_path, seed)
    if corpus.embeddings is not None and not config.accepts_embeddings:
        raise InputError(_explain_unavailable("embeddings", config))
    batch, covariates, embeddings = DocumentBatch(corpus.cells), None, None
    if config.prevalence is not None:
        covariates, features = CovariateInput.fit_corpus(config.prevalence, corpus)
        batch = replace(batch, features=features)
    grouping = None if config.content is None else Grouping.from_corpus(config.content, corpus)
    if grouping:
        batch = replace(batch, groups=grouping.encode_corpus(corpus))
    if config.encoder is not None or corpus.embeddings is not None:
        encoding, runtime = runtime.split_progress(ENCODING_FRACTION * (corpus.embeddings is None))
        embeddings, vectors = EmbeddingInput.fit_corpus(
            config.encoder, corpus, runtime.thread_count, encoding.progress
        )
        batch = replace(batch, embeddings=vectors)
    data = TrainingData.from_corpus(corpus, batch, seed, config.batch_size is not None)
    seed_columns = {} if seed_words is None else find_seed_columns(corpus, seed_words)
    sample = data.sample
    if seed_columns:
        sample = augment_documents(sample, seed_columns.values(), seed)
    documents = sample if data.sample is data.documents else data.documents
    create_callback = None
    if checkpoint_path is not None:
        arguments = config.arguments | {"n_jobs": None, "random_state": seed, "encoder": None}
        settings = config.model_name, arguments, list(seed_columns.values())
        fingerprint = compute_fingerprint(data.documents, *settings)
        checkpoint = Checkpoint(checkpoint_path, fingerprint, seed, is_main_process())
        create_callback = checkpoint.create_callback
    with runtime.open_backend(config.gpu) as backend:
        context = FitContext(
            documents,
            sample,
            data.token_count,
            corpus.word_totals,
            seed,
            backend,
            config.batch_size,
            _load_word_vectors(corpus, config.word_vectors),
            runtime.progress,
            create_callback,
        )
        sizes = resolve_sizes(config.sizes, config.is_flat, context)
        parameters, history = config.solver.fit(context, sizes)
        frequent_words = np.array(select_frequent_words(corpus.word_totals), np.int64)
        summary = TrainingSummary(
            data.compute_length_quantiles(), data.totals, frequent_words, np.array(history)
        )
        solver_name, is_stochastic = config.solver_name, data.sample is not data.documents
        provenance = build_provenance(corpus, solver_name, config.arguments, seed, is_stochastic)
        if embeddings and config.encoder is None:
            provenance["embeddings"] = "user-supplied"
        record = ModelRecord(
            solver_name,
            parameters,
            Vectorizer.from_corpus(corpus),
            summary,
            provenance=provenance,
            covariates=covariates,
            embeddings=embeddings,
        )
        fitted = FittedModel(record, config.model_name)
        if seed_columns:
            # The solver's shares are those of the augmented documents.
            shares = compute_corpus_shares(data.sample, fitted.predictor, backend.pool)
            record = replace(record, parameters=replace(parameters, shares=shares))
            fitted = _label_seed_topics(record, fitted, seed_columns)
    fitted = fit_content(fitted, data.documents, runtime, grouping)
    scale = calibrate_outliers(fitted, corpus, batch, seed)
    fitted.record = replace(fitted.record, outlier_scale=scale)
    return fitted


def add_new_topics(
    config: FitConfig, fitted: FittedModel, corpus: Corpus, source: Any, runtime: Runtime
) -> FittedModel:
    """Append the themes of ``corpus`` that the model lacks, to be fitted by ``update_model``."""
    record, solver, parameters = fitted.get_record(), config.solver, fitted.parameters
    if not isinstance(solver, SawtoothSolver | FlatSolver):
        raise InputError(_explain_unavailable("add_topics", config))
    search = NewTopicSearch(fitted, corpus, source, resolve_seed(config.random_state), runtime)
    if not search.members:
        return fitted
    vocabulary, topics = search.build_topics()
    extension = Extension(topics, TrainingTotals(*record.summary.totals))  # type: ignore[misc]
    with runtime.open_backend() as backend:
        parameters = solver.extend(parameters, extension, backend.pool)  # type: ignore[arg-type]
    vectorizer = replace(record.vectorizer, vocabulary=vocabulary)
    record = replace(record, parameters=parameters, vectorizer=vectorizer, edits=Edits())
    extended = FittedModel(record, config.model_name)
    edits, changed_ids = transfer_edits(fitted.view.edits, fitted.hierarchy, extended.hierarchy)
    if changed_ids:
        changes = ", ".join(f"{old} is now {new}" for old, new in changed_ids.items())
        warnings.warn(f"Topics that edits created follow the new ones: {changes}.", stacklevel=3)
    extended.view = View(extended.hierarchy, edits)
    return extended


def update_model(
    config: FitConfig, fitted: FittedModel, corpus: Corpus, runtime: Runtime
) -> FittedModel:
    fitted = add_content_groups(fitted, corpus)
    record, seed = fitted.get_record(), resolve_seed(config.random_state)
    summary, totals = record.summary, record.summary.totals
    if totals is None:
        totals = UNRECORDED_DOCUMENT_COUNT * np.array([1, summary.length_quantiles.mean()])
    batch = fitted.build_batch(corpus, runtime)
    data = TrainingData.from_corpus(corpus, batch, seed, is_stochastic=False)
    with runtime.open_backend(config.gpu) as backend:
        context = FitContext(
            data.documents,
            data.sample,
            data.token_count,
            corpus.word_totals,
            seed,
            backend,
            config.batch_size,
            progress=runtime.progress,
        )
        solution = config.solver.update(context, record.parameters, TrainingTotals(*totals))
    summary = replace(
        summary,
        length_quantiles=data.compute_length_quantiles(summary.length_quantiles, totals[0]),
        totals=totals + data.totals,
        objective_history=np.array(solution.objective_history),
    )
    provenance = record_update(record.provenance, corpus)
    record = replace(record, parameters=solution.parameters, summary=summary, provenance=provenance)
    return fit_content(FittedModel(record, config.model_name), data.documents, runtime)


def _explain_unavailable(name: str, config: FitConfig) -> str:
    return (
        f"{name} is not available for {config.model_name} with solver {config.solver_name!r}. "
        "SawETM, DILN, HDP, CTM and LDA have it with their default solvers."
    )


def _load_word_vectors(corpus: Corpus, source: Any) -> np.ndarray | None:
    if source is None:
        return None
    if not corpus.has_words:
        raise InputError(
            "word_vectors needs words, but the counts have no vocabulary. "
            "Fit on Corpus(counts, vocabulary=words)."
        )
    return load_word_vectors(corpus.vocabulary, source)


def _label_seed_topics(
    record: ModelRecord, fitted: FittedModel, seed_columns: dict[Any, list[int]]
) -> FittedModel:
    hierarchy, groups = fitted.hierarchy, list(seed_columns.items())
    ids, shares = hierarchy.get_ids(0), record.parameters.shares[0]
    if len(groups) > len(ids):
        message = f"There are {len(groups)} groups of seed words for {len(ids)} topics."
        warnings.warn(message, stacklevel=5)
    seed_words = {}
    names: dict[str, str] = {}
    for index, topic in match_seed_topics(
        seed_columns.values(), hierarchy.components, shares
    ).items():
        name, columns = groups[index]
        seed_words[ids[topic]] = [hierarchy.vocabulary[column] for column in columns]
        names |= {ids[topic]: name} if isinstance(name, str) else {}
    edits = fitted.view.rename_topics(names).edits
    return FittedModel(replace(record, seed_words=seed_words, edits=edits), fitted.model_name)
