"""The extension points of the core, the objective history, and the table of file keys."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import planted
import pytest
from conftest import SMALL_MODELS, STOCHASTIC_MODELS
from safetensors.numpy import load_file
from scipy import sparse

import sawtopic
from sawtopic.corpus import Tokenizer
from sawtopic.inference.backends.cpu import CPUBackend
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.statistics import SufficientStatistics
from sawtopic.inference.core.threads import open_thread_pool
from sawtopic.inference.em.batch import BatchState
from sawtopic.inference.em.solver import EMPlan, fit_em
from sawtopic.inference.priors.dirichlet import Dirichlet, DirichletStatistics
from sawtopic.inference.priors.symmetric_words import SymmetricWordPrior
from sawtopic.persistence import keys

RELEASED_FILES = sorted(Path(__file__).parent.glob("format_*/*.sawtopic"))


@dataclass(frozen=True)
class FeaturePrior(Dirichlet):
    """A document's features are its pseudocounts."""

    def create_posterior(self, documents, like):
        np.testing.assert_array_equal(documents.features.argmax(axis=1), documents.groups)
        posterior = super().create_posterior(documents, like)
        posterior.pseudocounts[:] = documents.features
        return posterior


class FeaturePlan(EMPlan):
    def initialize_state(self, context, backend, reporter):
        prior, word_prior = FeaturePrior(np.ones(3)), SymmetricWordPrior(0.05)
        state = BatchState(context.sample, prior, word_prior, lambda rows: 1, backend)
        state.restart(prior)
        return state, []

    def get_momenta(self):
        return [0] * 10


@pytest.mark.parametrize("is_stochastic", [False, True])
def test_a_new_prior_receives_aligned_features(is_stochastic):
    counts, topics, mixtures = planted.draw_flat_corpus(3)
    documents = DocumentBatch(counts, 20 * mixtures + 0.01, mixtures.argmax(axis=1))
    sample = documents.select_rows(np.arange(0, 600, 5)) if is_stochastic else documents
    with open_thread_pool(2) as pool:
        context = FitContext(
            documents, sample, counts.sum(), counts.sum(axis=0).A1, 0, CPUBackend(pool), 300
        )
        state = fit_em(context, FeaturePlan(), ProgressReporter()).state
    # Only the features break the symmetry, so they determine the topics' order.
    assert np.abs(state.compute_topic_word() - topics).sum(axis=1).max() < 0.2


def test_statistics_add_by_field():
    first = SufficientStatistics(
        DirichletStatistics(np.array([1, 2]), 3, 4, 5), -6, 3, [np.ones(2)]
    )
    total = first + first.map_values(lambda value: 2 * value)
    assert (total.prior.tables.tolist(), total.prior.document_count) == ([3, 6], 15)
    assert (total.objective_per_token, total.topic_tokens[0].tolist()) == (-2, [3, 3])


def test_every_solver_records_one_objective_per_pass(model, texts, tmp_path):
    settings, history = model.get_params(), model.objective_history_
    assert len(history) == (settings.get("n_epochs") or settings["n_passes"])
    if model.solver_ == "vae":
        np.testing.assert_array_equal(history, model.bounds_)
    else:
        assert history[-1] == pytest.approx(model.score(texts), abs=0.5)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(sawtopic.load(tmp_path / "model").objective_history_, history)


@pytest.mark.parametrize("name", STOCHASTIC_MODELS)
def test_stochastic_passes_and_updates_extend_the_history(name):
    counts = planted.draw_flat_corpus(6, n_words=100)[0]
    expected = SMALL_MODELS[name]().fit(counts).objective_history_
    model = SMALL_MODELS[name](batch_size=200).fit(counts)
    assert len(model.objective_history_) == len(expected) + (0 if "pgbn" in name else 10)
    assert model.objective_history_[-1] == pytest.approx(expected[-1], abs=0.1)
    assert len(model.partial_fit(counts).objective_history_) == (4 if "pgbn" in name else 10)


def test_with_one_topic_the_objective_is_the_leave_one_out_log_likelihood():
    counts = sparse.csr_matrix(np.random.default_rng(0).random((400, 50)) < 0.2, dtype=float)
    totals = counts.sum(axis=0).A1
    expected = totals @ np.log((totals - 1 + 0.5) / (totals.sum() + 25)) / totals.sum()
    history = sawtopic.LDA(1, word_prior=0.5).fit(counts).objective_history_
    assert history[-1] == pytest.approx(expected, abs=2e-3)  # the kernel omits a term in r**2


@pytest.mark.parametrize(
    "estimator", [sawtopic.SawETM(), sawtopic.LDA(), sawtopic.DILN()], ids=repr
)
def test_the_default_schedule_ends_near_convergence(estimator):
    history = estimator.fit(planted.draw_two_level_corpus(n_documents=600)[0]).objective_history_
    assert abs(history[-1] - history[-2]) < 1e-3


@pytest.mark.parametrize("path", RELEASED_FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_released_arrays_survive_loading_and_saving(path, tmp_path):
    sawtopic.load(path).save(tmp_path / "model")
    expected, saved = load_file(path), load_file(tmp_path / "model")
    assert saved.keys() == expected.keys()
    for key, array in expected.items():
        np.testing.assert_array_equal(saved[key], array, key, strict=True)


def test_every_header_field_has_a_key():
    assert {field.name for field in fields(Tokenizer)} == keys.TOKENIZER_KEYS.keys()


def test_a_refit_with_another_solver_keeps_no_stale_attribute(texts):
    model = sawtopic.SawETM((6, 3)).fit(texts)
    assert (hasattr(model, "concentration_"), hasattr(model, "bounds_")) == (True, False)
    model.set_params(solver="vae", n_epochs=1).fit(texts)
    assert (hasattr(model, "concentration_"), hasattr(model, "bounds_")) == (False, True)


def test_each_pool_thread_sets_its_own_blas_limit(monkeypatch):
    """MKL's limit applies only to the thread that sets it."""
    limited_threads = set()

    def record_thread():
        limited_threads.add(threading.get_ident())
        return nullcontext()

    monkeypatch.setattr("sawtopic.inference.core.threads.limit_blas_threads", record_thread)
    with open_thread_pool(3) as pool:
        assert set(pool.map(lambda _: threading.get_ident(), range(30))) <= limited_threads
