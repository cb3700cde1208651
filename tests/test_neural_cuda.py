"""Training on a GPU. Without one, only the dense batches and the choice of device are tested."""

import numpy as np
import planted
import pytest
import torch

from sawtopic import InputError, load, metrics
from sawtopic.inference.neural import distributed, recipes, runtime, step
from sawtopic.inference.neural.batches import DenseBatch, SparseBatch
from sawtopic.inference.neural.parameters import Recipe
from sawtopic.models import MODELS

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device")
COUNTS = planted.draw_flat_corpus(6, n_documents=401)[0]  # the batches have two sizes


def fit_neural_model(name, recipe, device, **options):
    options |= {"solver": "vae"} if name == "sawetm" else {}
    options |= {"n_epochs": 30, "batch_size": 50} if recipe == "paper" else {}
    sizes = 6 if name in recipes.GAUSSIAN_ARCHITECTURES else (6, 3)
    return MODELS[name](sizes, recipe=recipe, device=device, n_jobs=1, **options).fit(COUNTS)


@pytest.mark.parametrize("recipe", [Recipe.TUNED, Recipe.PAPER])
@pytest.mark.parametrize("name", recipes.DECODERS)
def test_dense_and_sparse_batches_give_the_same_elbo_and_gradients(name, recipe):
    counts, sizes = COUNTS[:20], [6] if name in recipes.GAUSSIAN_ARCHITECTURES else [6, 3]
    widths, rng = [counts.shape[1], *sizes], np.random.default_rng(0)
    matrices, results = recipes.DECODERS[name].draw_matrices(widths, 5, 0.3, rng), []
    for batch in (SparseBatch(counts), DenseBatch.from_matrix(counts, runtime.CPU)):
        with runtime.use_seed(0):
            network = recipes.build_network(name, recipe, matrices, sizes)
            elbo = step.Objective(network)(batch)
        ((elbo.log_likelihood - elbo.kl_divergence) / counts.sum()).backward()
        results.append([*elbo[:2], *(parameter.grad for parameter in network.parameters())])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)


def test_torchrun_assigns_each_process_the_gpu_of_its_local_rank(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setenv("RANK", "7")
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    assert distributed.get_local_gpu() == torch.device("cuda:3")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "5")
    with pytest.raises(InputError, match="--nproc-per-node 4"):
        distributed.get_local_gpu()


@requires_cuda
@pytest.mark.parametrize("recipe", ["paper", "tuned"])
@pytest.mark.parametrize("name", recipes.DECODERS)
def test_gpu_fit_repeats_exactly_and_loads_on_the_cpu(name, recipe, tmp_path):
    for index in range(2):
        model = fit_neural_model(name, recipe, "cuda")
        model.save(tmp_path / str(index))
    assert (tmp_path / "0").read_bytes() == (tmp_path / "1").read_bytes()
    np.testing.assert_array_equal(load(tmp_path / "0").transform(COUNTS), model.transform(COUNTS))
    expected = metrics.completion_perplexity(fit_neural_model(name, recipe, "cpu"), COUNTS)
    tolerance = 0.03 if recipe == "tuned" else 0.3
    assert metrics.completion_perplexity(model, COUNTS) == pytest.approx(expected, rel=tolerance)


@requires_cuda
def test_graph_replay_matches_eager_steps(monkeypatch):
    graphed = fit_neural_model("sawetm", "tuned", "cuda")
    monkeypatch.setattr(step, "GraphCache", lambda state: None)
    eager = fit_neural_model("sawetm", "tuned", "cuda")
    np.testing.assert_allclose(graphed.bounds_, eager.bounds_, rtol=1e-5)
    np.testing.assert_allclose(graphed.components_, eager.components_, atol=1e-5)


@requires_cuda
def test_gpu_fit_recovers_from_divergence():
    with pytest.warns(UserWarning, match="diverged at learning_rate=1,"):
        model = fit_neural_model("sawetm", "tuned", "cuda", learning_rate=1)
    assert metrics.completion_perplexity(model, COUNTS) < 0.5 * COUNTS.shape[1]
