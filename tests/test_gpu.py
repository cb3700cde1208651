"""The GPU backend against the CPU's. Without a GPU, it runs in Triton's interpreter."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import planted
import polars as pl
import pytest
import torch
from scipy import sparse

import sawtopic
from sawtopic.inference.backends.cpu import CPUBackend
from sawtopic.inference.core.blocks import BlockSet
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.threads import open_thread_pool
from sawtopic.inference.em.block import LearningStep
from sawtopic.inference.em.stochastic import MinibatchStep
from sawtopic.inference.em.word_weights import WordWeights, compute_word_units
from sawtopic.inference.priors.dirichlet import Dirichlet
from sawtopic.inference.priors.lognormal import LogNormal
from sawtopic.inference.priors.regression import Regression
from sawtopic.inference.priors.tree import TreePrior

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
if DEVICE.type == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import

from sawtopic.inference.gpu import backend, kernels  # noqa: E402

N_TOPICS, N_WORDS = 21, 40  # neither fills a tile


@pytest.fixture
def use_device(monkeypatch):
    monkeypatch.setattr("sawtopic.inference.neural.runtime.resolve_device", lambda name: DEVICE)
    if DEVICE.type == "cpu":  # the interpreter's time is proportional to the number of tiles
        monkeypatch.setattr(kernels, "TILE_ENTRIES", 8192)


def create_prior(name, rng):
    shares = rng.dirichlet(np.full(N_TOPICS, 5))
    links = [rng.dirichlet(np.ones(N_TOPICS), 5), rng.dirichlet(np.ones(5), 2)]
    return {
        "lda": Dirichlet(3 * shares, True, True),
        "tree": TreePrior.from_links(links, shares, 0),
        "ctm": LogNormal.from_shares(shares, None, 1),
        "diln": LogNormal.from_shares(shares, 15, 1),
    }[name]


def list_values(statistics):
    values = []
    statistics.map_values(values.append)
    return values


@pytest.mark.parametrize("has_features", [False, True])
@pytest.mark.parametrize("name", ["lda", "tree", "ctm", "diln"])
def test_the_local_step_matches_the_cpu(name, has_features, monkeypatch):
    rng = np.random.default_rng(0)
    counts = sparse.csr_matrix(rng.poisson(0.05, (45, N_WORDS)) + 3 * np.eye(45, N_WORDS))
    documents, prior = DocumentBatch(counts), create_prior(name, rng)
    if has_features:
        documents = replace(
            documents,
            features=np.c_[np.ones(45), rng.normal(size=45)],
            pseudo_tokens=rng.dirichlet(np.ones(N_TOPICS), 45).astype(np.float32),
        )
        prior = replace(prior, regression=Regression(rng.normal(0, 0.3, (2, N_TOPICS))))
    units = compute_word_units(counts.sum(axis=0).A1)
    blocks = BlockSet(documents, np.flatnonzero(np.diff(counts.indptr)))
    monkeypatch.setattr("sawtopic.inference.em.stochastic.LOCAL_PASSES", 4)
    if has_features:  # several blocks; otherwise one block of several tiles
        monkeypatch.setattr(backend, "BLOCK_DOCUMENTS", 32)
    expected_counts, actual_counts = np.zeros((2, N_WORDS, N_TOPICS), np.float32)
    with open_thread_pool(2) as pool:
        table = rng.gamma(0.5, 4, (N_WORDS, N_TOPICS))
        words = WordWeights.from_collapsed_counts(table, np.full_like(table, 0.05), pool)
        step = MinibatchStep(LearningStep(words, prior, units), None)
        expected = CPUBackend(pool).compute_statistics(step, blocks, units, expected_counts)
        gpu = backend.GPUBackend(DEVICE, pool)
        actual = gpu.compute_statistics(step, blocks, units, actual_counts)
    np.testing.assert_allclose(actual_counts.sum(axis=1), counts.sum(axis=0).A1, rtol=1e-5)
    np.testing.assert_allclose(actual_counts, expected_counts, rtol=2e-3, atol=1e-5)
    for actual_value, expected_value in zip(*map(list_values, (actual, expected)), strict=True):
        assert not isinstance(actual_value, backend.DeviceArray)
        np.testing.assert_allclose(actual_value, expected_value, rtol=2e-3, atol=2e-3)


def draw_corpus():
    """Return documents with few distinct words, which the interpreter needs few steps for."""
    rng = np.random.default_rng(0)
    themes = np.arange(90) % 4
    counts = np.zeros((90, 16), int)
    for row, theme in enumerate(themes):
        counts[row, 4 * theme + rng.choice(4, 3, replace=False)] = rng.integers(8, 20, 3)
    metadata = pl.DataFrame({"group": themes % 2})
    return sawtopic.Corpus(sparse.csr_matrix(counts), metadata=metadata), themes


@pytest.mark.parametrize(
    "model",
    [
        sawtopic.SawETM((4, 2), n_passes=8, prevalence="group"),
        sawtopic.DILN(6, n_passes=2),
    ],
    ids=["sawetm", "diln"],
)
def test_a_fit_matches_the_cpu(model, use_device):
    corpus, _ = draw_corpus()
    expected = model.set_params(device="cpu").fit(corpus).components_
    actual = model.set_params(device="cuda").fit(corpus).components_
    assert planted.match_topics(expected, actual)[1].max() < 0.02


def test_a_stochastic_fit_repeats_exactly_and_loads_without_pytorch(
    use_device, monkeypatch, tmp_path
):
    monkeypatch.setattr("sawtopic.inference.em.stochastic.MAX_PASSES", 1)
    corpus, themes = draw_corpus()
    model = sawtopic.SawETM((4, 2), n_passes=8, batch_size=45, device="cuda", n_jobs=1)
    topics = model.fit(corpus).components_
    np.testing.assert_array_equal(model.set_params(n_jobs=2).fit(corpus).components_, topics)
    assigned = model.transform(corpus).argmax(axis=1)
    assert len(set(zip(themes, assigned, strict=True))) == len(set(assigned)) == 4
    model.save(tmp_path / "model.sawtopic")
    script = (
        "import sys, numpy, sawtopic; model = sawtopic.load(sys.argv[1]);"
        "model.transform(numpy.ones((1, 16))); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "model.sawtopic"], check=True)


def test_the_programs_compile_for_an_h100(tmp_path):
    """The interpreter accepts code that the compiler rejects."""
    script = Path(__file__).parents[1] / "scripts/compile_gpu_programs.py"
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, script, "90", "21"], env=environment)
    assert output.count(b"bytes") == 4
