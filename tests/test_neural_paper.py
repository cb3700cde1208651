"""The published recipes: averaged draws, true bounds, collapse and the earlier encoders."""

from pathlib import Path

import numpy as np
import planted
import pytest
import torch
from scipy import sparse, stats

from sawtopic import DNTM, ETM, InputError, SawETM, load, metrics
from sawtopic.inference.neural import recipes, runtime, softmax
from sawtopic.inference.neural.batches import SparseBatch
from sawtopic.inference.neural.decoders import ProductDecoder
from sawtopic.inference.neural.weibull import Weibull
from sawtopic.models import MODELS


@pytest.mark.parametrize("shape", [0.1, 0.3, 1, 10])
def test_lognormal_draw_matches_the_mean_of_fifty_weibull_draws(shape):
    distribution = stats.weibull_min(shape, scale=2)
    expected = distribution.rvs((50, 5000), random_state=0).mean(axis=0)
    weibull = Weibull.from_mean(*(torch.full((5000,), x) for x in (shape, distribution.mean())))
    with runtime.use_seed(0):
        actual = weibull.draw_average(50)
    assert stats.ks_2samp(actual, expected).statistic < (0.04 if shape >= 1 else 0.12)


def test_column_softmax_and_its_gradient_match_pytorch():
    logits = torch.tensor(np.random.default_rng(0).normal(100, 5, (30, 4)), requires_grad=True)
    torch.testing.assert_close(softmax.compute_column_softmax(logits), logits.softmax(dim=0))
    assert torch.autograd.gradcheck(softmax.compute_column_softmax, logits)


def test_product_likelihood_and_its_gradient_match_a_dense_softmax():
    rng = np.random.default_rng(0)
    counts, decoder = rng.poisson(0.5, (5, 30)), ProductDecoder([rng.normal(-8, 3, (30, 4))])
    mixtures = torch.tensor(rng.dirichlet(np.ones(4), 5), dtype=torch.float32, requires_grad=True)
    likelihoods = (
        decoder.compute_log_likelihood(SparseBatch(sparse.csr_matrix(counts)), mixtures, None),
        (torch.tensor(counts) * (mixtures @ decoder.matrices[0].T).log_softmax(dim=1)).sum(),
    )
    actual, expected = (
        [value, *torch.autograd.grad(value, [mixtures, *decoder.matrices])] for value in likelihoods
    )
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-3)


def test_bounds_are_below_the_evidence_although_the_averaged_objective_is_not():
    """One word with a count of 3 and a Gamma(1, 1) prior has an evidence of 1/16."""
    evidence, counts = np.log(1 / 16) / 3, np.full((600, 1), 3)
    averaged, single_draw = (
        DNTM(1, recipe=recipe, n_epochs=15, n_jobs=1).fit(counts)
        for recipe in ("paper", "paper-elbo")
    )
    assert averaged.objective_history_[-1] > evidence + 0.15
    assert averaged.bounds_.max() < evidence
    assert evidence - 0.05 < single_draw.bounds_[-3:].mean() < evidence
    np.testing.assert_array_equal(single_draw.bounds_, single_draw.objective_history_)


@pytest.mark.parametrize("name", ["sawetm", "whai", "etm", "avitm"])
def test_paper_recipe_learns_the_themes_from_a_random_initialization(name, texts, tmp_path):
    options = {"solver": "vae"} if name == "sawetm" else {}
    sizes = 6 if name in recipes.GAUSSIAN_ARCHITECTURES else (6, 3)
    model = MODELS[name](sizes, recipe="paper", batch_size=50, n_epochs=30, n_jobs=1, **options)
    model.fit(texts).save(tmp_path / "m")
    assert metrics.completion_perplexity(model, texts) < 0.75 * len(model.vocabulary_)
    np.testing.assert_array_equal(load(tmp_path / "m").transform(texts), model.transform(texts))
    assert model.sample(3).shape == (3, len(model.vocabulary_))


def test_collapsed_fit_raises_and_leaves_the_model_unfitted():
    counts = planted.draw_flat_corpus(6, n_documents=100)[0]
    model = SawETM((6, 3), solver="vae", recipe="paper", n_epochs=30, learning_rate=1e-6)
    with pytest.raises(InputError, match=r"Training collapsed.*n_epochs from 30"):
        model.fit(counts)
    assert not hasattr(model, "components_")


def test_etm_does_not_collapse_on_a_large_vocabulary():
    counts = planted.draw_flat_corpus(6, n_documents=100, n_words=2000)[0]
    model = ETM(24, recipe="paper", n_epochs=30, n_jobs=1).fit(counts)
    assert len(set(model.transform(counts).argmax(axis=1))) > 3


def test_one_topic_is_not_a_collapse():
    counts = planted.draw_flat_corpus(6, n_documents=20)[0]
    assert ETM(1, recipe="paper", n_epochs=25).fit(counts).n_topics_ == 1


@pytest.mark.parametrize("name", ["format_2/sawetm_paper", "format_3/whai_paper"])
def test_model_with_an_earlier_encoder_can_be_updated_and_saved(name, texts, tmp_path):
    model = load(Path(__file__).parent / f"{name}.sawtopic").set_params(n_epochs=1)
    initial_mixtures = model.transform(texts)
    model.partial_fit(texts).save(tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").transform(texts), model.transform(texts))
    assert 0 < np.abs(model.transform(texts) - initial_mixtures).mean() < 0.05
