"""The autoencoders' mathematics, recipes and error handling."""

import numpy as np
import planted
import pytest
import torch
from scipy import integrate, sparse, stats

import sawtopic
from sawtopic import AVITM, DETM, ETM, Corpus, InputError, SawETM, load, metrics
from sawtopic.errors import MissingExtraError
from sawtopic.inference.neural import belief, recipes, runtime, training
from sawtopic.inference.neural.batches import SparseBatch
from sawtopic.inference.neural.logistic_normal import GaussianPrior
from sawtopic.inference.neural.weibull import Weibull
from sawtopic.models import MODELS

NEURAL_MODEL_NAMES = ["sawetm", "detm", "dntm", "whai", "etm", "avitm"]
DISTINCT_TRAINING_NAMES = ["sawetm", "whai", "etm", "avitm"]  # DETM and DNTM train as SawETM does


def create_neural_model(name, sizes=(6, 3), **options):
    options |= {"solver": "vae"} if name == "sawetm" else {}
    return MODELS[name](sizes[0] if name in recipes.GAUSSIAN_ARCHITECTURES else sizes, **options)


def create_float64_tensors(*numbers):
    return [torch.tensor(number, dtype=torch.float64) for number in numbers]


@pytest.mark.parametrize("seed", range(12))
def test_weibull_gamma_divergence_matches_quadrature(seed):
    weibull_shape, scale, shape, rate = np.exp(np.random.default_rng(seed).uniform(-1.5, 2, 4))
    posterior, prior = (
        stats.weibull_min(weibull_shape, scale=scale),
        stats.gamma(shape, scale=1 / rate),
    )

    def compute_integrand(log_exponential):  # a Weibull is a power of a unit exponential
        x = scale * np.exp(log_exponential / weibull_shape)
        return np.exp(log_exponential - np.exp(log_exponential)) * (
            posterior.logpdf(x) - prior.logpdf(x)
        )

    expected = integrate.quad(compute_integrand, -40, 5, limit=200)[0]
    for weibull in (
        Weibull.from_scale(*create_float64_tensors(weibull_shape, scale)),
        Weibull.from_log_mean(*create_float64_tensors(weibull_shape, np.log(posterior.mean()))),
    ):
        assert weibull.compute_divergence(
            *create_float64_tensors(shape, rate)
        ).item() == pytest.approx(expected, rel=1e-6)
        assert weibull.compute_mean().item() == pytest.approx(posterior.mean())


@pytest.mark.parametrize("shape", [0.5, 1, 7])
def test_weibull_samples_match_the_cdf(shape):
    with runtime.use_seed(0):
        draws = Weibull.from_scale(
            torch.full((5000,), shape), torch.full((5000,), 3.0)
        ).draw_sample()
    assert stats.kstest(draws, stats.weibull_min(shape, scale=3).cdf).pvalue > 1e-3


def test_gaussian_prior_matches_torch_distributions():
    rng = np.random.default_rng(0)
    mean, covariance = rng.normal(size=4), np.cov(rng.normal(size=(4, 9)))
    prior, posterior = GaussianPrior(4), torch.tensor(rng.normal(size=(2, 1, 4))).float()
    prior.initialize_parameters(mean, covariance)
    normal = torch.distributions.MultivariateNormal
    expected = torch.distributions.kl_divergence(
        normal(posterior[0, 0].double(), posterior[1, 0].exp().diag().double()),
        normal(*create_float64_tensors(mean, covariance)),
    )
    assert prior.compute_divergence(*posterior).item() == pytest.approx(expected.item(), rel=1e-4)
    np.testing.assert_allclose(np.cov(prior.draw_sample(50_000, rng).T), covariance, atol=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_sparse_products_and_their_gradients_match_dense_ones(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(0.4, (7, 30)) * (np.arange(7) != 3)[:, None]
    batch, dense = SparseBatch(sparse.csr_matrix(counts)), torch.tensor(counts).float()
    inputs = [
        torch.tensor(rng.uniform(0.1, 2, shape), dtype=torch.float32, requires_grad=True)
        for shape in ((7, 5), (30, 5))
    ]
    weights, topics = inputs[0], inputs[1].softmax(dim=0)
    pairs = [
        (
            belief.compute_poisson_log_likelihood(batch, weights, topics),
            torch.distributions.Poisson(weights @ topics.T).log_prob(dense).sum(),
        ),
        (
            batch.multiply_cells(
                batch.counts / batch.compute_sampled_product(weights, topics), topics
            )
            .sin()
            .sum(),
            (dense / (weights @ topics.T) @ topics).sin().sum(),
        ),
    ]
    for pair in pairs:
        actual, expected = (
            [value, *torch.autograd.grad(value, inputs, retain_graph=True)] for value in pair
        )
        torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4)


def test_elbo_is_a_tight_lower_bound_on_the_evidence():
    """With one word, one topic and one level, the evidence is a negative binomial."""
    fitted = SawETM(1, solver="vae", n_epochs=30).fit(np.full((64, 1), 3))
    network = fitted.fitted_model_.predictor.network
    shape, rate = network.prior.compute_shape(0, None).item(), network.prior.rate.item() / 3
    evidence = stats.nbinom(shape, rate / (rate + 1)).logpmf(3)
    batch = SparseBatch(sparse.csr_matrix(np.full((200_000, 1), 3)))
    with runtime.use_seed(0):
        elbo = network.compute_elbo(batch, network.decoder())
    assert (
        evidence - 0.15 < (elbo.log_likelihood - elbo.kl_divergence).item() / len(batch) < evidence
    )


@pytest.mark.parametrize(
    "estimator",
    [
        *(create_neural_model(name, (16, 4)) for name in NEURAL_MODEL_NAMES),
        *(sawtopic.PGBN((16, 4), solver=solver) for solver in ("gibbs", "tlasgr")),
    ],
    ids=repr,
)
def test_planted_topics_are_recovered_under_the_defaults(estimator):
    counts, topics, parents = planted.draw_two_level_corpus()
    model = estimator.fit(counts)
    matched_indices, distances = planted.match_topics(topics, model.components_)
    assert distances.max() < 0.2
    dominant_topics = (counts @ np.log(topics + 1e-3).T).argmax(axis=1)
    assert np.mean(model.transform(counts).argmax(axis=1) == matched_indices[dominant_topics]) > 0.8
    if model.hierarchy_.links:
        actual_parents = model.links().argmax(axis=0)[matched_indices]
        assert np.array_equal(
            parents[:, None] == parents, actual_parents[:, None] == actual_parents
        )
        assert np.bincount(model.transform(counts, 1).argmax(axis=1)).min() > 200


def test_fifteen_levels_recover_the_planted_parents_at_the_top_level():
    counts, topics, parents = planted.draw_two_level_corpus(children_per_parent=5, n_documents=1000)
    model = SawETM([20, *range(17, 3, -1)], solver="vae").fit(counts)
    parent_topics = np.eye(4)[parents].T @ topics / 5
    assert planted.match_topics(parent_topics, model.topic_word(level=14))[1].max() < 0.3


def test_embeddings_determine_topics_and_nearest_words(texts):
    for model in (SawETM((6, 3), solver="vae"), DETM((6, 3)), ETM(6)):
        model.set_params(n_epochs=2).fit(texts)
        logits = torch.tensor(model.topic_embeddings_[0] @ model.word_embeddings_.T)
        np.testing.assert_allclose(model.components_, logits.softmax(dim=1), atol=1e-5)
        assert set(model.nearest_words("flour", 5)["word"]) < set(planted.THEMES["baking"].split())


def test_avitm_perplexity_uses_the_product_of_experts(texts):
    model = AVITM(6, n_epochs=2).fit(texts)
    observed, heldout = (
        Corpus(part, vocabulary=model.vocabulary_)
        for part in metrics.split_tokens(Corpus(texts).counts, 0.5)
    )
    product = np.exp(model.transform(observed) @ np.log(model.components_))
    product /= product.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.word_probabilities(observed), product, rtol=1e-3)
    expected = np.exp(-heldout.counts.multiply(np.log(product)).sum() / heldout.counts.sum())
    assert metrics.heldout_perplexity(model, observed, heldout) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", DISTINCT_TRAINING_NAMES)
def test_perplexity_of_averaged_draws_approaches_the_posterior_mean(name):
    observed, heldout = metrics.split_tokens(planted.draw_flat_corpus(6, n_documents=300)[0], 0.2)
    model = create_neural_model(name, n_epochs=5).fit(observed)
    one_draw, hundred_draws, posterior_mean = (
        metrics.heldout_perplexity(model, observed, heldout, n_draws=draw_count)
        for draw_count in (1, 100, None)
    )
    assert hundred_draws < one_draw
    assert hundred_draws == pytest.approx(posterior_mean, rel=0.05)


def test_em_model_rejects_n_draws(tree_model, texts):
    with pytest.raises(InputError, match="Only PGBN and the neural"):
        metrics.heldout_perplexity(tree_model, texts, texts, n_draws=5)


@pytest.mark.filterwarnings("ignore:Training diverged")
@pytest.mark.parametrize("name", DISTINCT_TRAINING_NAMES)
def test_topics_are_recovered_at_100_times_the_default_learning_rate(name):
    counts, topics, _ = planted.draw_flat_corpus(6)
    model = create_neural_model(name, learning_rate=100 * recipes.TUNED_SCHEDULE.learning_rate).fit(
        counts
    )
    assert planted.match_topics(topics, model.components_)[1].max() < 0.35


def test_divergence_lowers_the_learning_rate_or_raises(texts, monkeypatch):
    with pytest.warns(UserWarning, match="diverged at learning_rate=1,"):
        assert (
            create_neural_model("sawetm", learning_rate=1, n_epochs=2).fit(texts).learning_rate_ < 1
        )
    monkeypatch.setattr(
        belief, "compute_poisson_log_likelihood", lambda *arguments: arguments[1].sum() * np.nan
    )
    with pytest.raises(InputError, match="diverged at every learning rate"):
        create_neural_model("sawetm", recipe="paper").fit(texts)


@pytest.mark.parametrize(
    ("name", "recipe"), [*((n, "tuned") for n in NEURAL_MODEL_NAMES), ("whai", "paper")]
)
def test_a_rejected_round_does_not_affect_the_fit(name, recipe, texts, monkeypatch):
    run_round = training.Trainer._train_round

    def fit_with_rejected_round(repeat_count):
        """The first attempt at epoch 2 runs ``repeat_count`` times, then reports divergence."""
        pending_epochs = {2}

        def diverge_once(trainer, batches, indices, epoch):
            if epoch not in pending_epochs:
                return run_round(trainer, batches, indices, epoch)
            pending_epochs.remove(epoch)
            for _ in range(repeat_count):
                run_round(trainer, batches, indices, epoch)
            return np.full(2, np.nan)

        monkeypatch.setattr(training.Trainer, "_train_round", diverge_once)
        model = create_neural_model(name, recipe=recipe, n_epochs=3, batch_size=100, n_jobs=1).fit(
            texts
        )
        assert not pending_epochs
        return model

    expected, actual = map(fit_with_rejected_round, (0, 1))
    np.testing.assert_array_equal(actual.components_, expected.components_)
    np.testing.assert_array_equal(actual.bounds_, expected.bounds_)
    np.testing.assert_array_equal(actual.transform(texts), expected.transform(texts))


@pytest.mark.parametrize("name", DISTINCT_TRAINING_NAMES)
def test_small_corpus_with_large_vocabulary_does_not_trigger_divergence_recovery(name):
    counts = planted.draw_flat_corpus(6, n_documents=120, n_words=4000, length=150, eta=0.1)[0]
    assert (
        create_neural_model(name, (12, 4)).fit(counts).learning_rate_
        == recipes.TUNED_SCHEDULE.learning_rate
    )


def test_fit_restores_torch_thread_count_and_rng_state(texts):
    thread_count, rng_state = torch.get_num_threads(), torch.get_rng_state()
    create_neural_model("sawetm", n_epochs=1, n_jobs=3).fit_transform(texts)
    assert torch.get_num_threads() == thread_count
    assert torch.equal(torch.get_rng_state(), rng_state)


def test_auto_device_selects_cuda_if_available(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert runtime.resolve_device("auto").type == "cuda"
    assert runtime.resolve_device("cuda:1").index == 1
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert runtime.resolve_device("auto").type == "cpu"
    with pytest.raises(InputError, match=r"Devices: auto, cpu\."):
        runtime.resolve_device("cuda")


def test_saved_model_does_not_store_the_device(texts, tmp_path):
    create_neural_model("etm", device="cpu", n_epochs=1).fit(texts).save(tmp_path / "m")
    assert load(tmp_path / "m").device == "auto"


def test_missing_pytorch_error_names_the_extra(texts, monkeypatch):
    monkeypatch.setattr("sawtopic.inference.neural.parameters.find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="neural"):
        ETM(3).fit(texts)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SawETM(recipe="paper"), 'Add solver="vae"'),
        (ETM((4, 2)), "integer"),
        (ETM(recipe="best"), '"paper" or "paper-elbo"'),
        (DETM(n_epochs=0), "n_epochs"),
        (DETM(learning_rate=-1), "learning_rate"),
        (sawtopic.PGBN(solver="vae"), '"gibbs" or "tlasgr"'),
    ],
)
def test_invalid_parameters_raise_input_error(texts, estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(texts)
