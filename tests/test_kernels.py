"""Kernels against closed forms, enumeration, finite differences and NumPy references."""

import itertools

import numpy as np
import planted
import pytest
from numba import njit
from scipy import sparse, stats
from scipy.special import digamma, gammaln, log_softmax

from sawtopic.inference.backends.cpu import CPUBackend
from sawtopic.inference.core.arrays import allocate_aligned
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.prediction import infer_mixtures
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.sampling import draw_dirichlet
from sawtopic.inference.core.threads import open_thread_pool
from sawtopic.inference.em.embeddings import SoftmaxLayer, decode_embeddings, fit_embeddings
from sawtopic.inference.em.initialization import initialize_topics
from sawtopic.inference.em.prediction import CollapsedPredictor
from sawtopic.inference.em.tree_initialization import assign_parents
from sawtopic.inference.kernels.elementary import approximate_exp, approximate_log
from sawtopic.inference.kernels.softmax import ADAM_BETA1, WEIGHT_DECAY
from sawtopic.inference.kernels.tables import add_poisson_tables
from sawtopic.inference.priors.dirichlet import Dirichlet
from sawtopic.inference.priors.tree import Level, TreePrior


@pytest.fixture
def pool():
    with open_thread_pool(2) as thread_pool:
        yield thread_pool


def test_approximate_exp_and_log_match_numpy():
    exp, log = njit(lambda x: approximate_exp(x)), njit(lambda x: approximate_log(x))
    for x in np.linspace(-39, 39, 401, dtype=np.float32):
        assert exp(x) == pytest.approx(np.exp(float(x)), rel=1e-5)
        assert log(np.exp(x)) == pytest.approx(x, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("prior", [1e-6, 0.05, 1, 30])
@pytest.mark.parametrize("count", [0, 1e-4, 0.01, 0.3, 1, 7, 1e5])
def test_poisson_table_estimate_matches_the_closed_form(count, prior):
    nonzero_probability = -np.expm1(-count)
    expected = (
        prior
        * nonzero_probability
        * (digamma(prior + count / nonzero_probability) - digamma(prior))
        if count
        else 0
    )
    tables = np.zeros(1, np.float32)
    add_poisson_tables(np.float32([[count]]), np.float32([[prior]]), tables)
    [actual] = tables
    assert actual == pytest.approx(expected, rel=1e-3)
    mean_tables_by_count = np.concatenate([[0], np.cumsum(prior / (prior + np.arange(60)))])
    if count <= 7:  # the formula approximates this expectation over Poisson counts
        assert actual == pytest.approx(
            stats.poisson.pmf(range(61), count) @ mean_tables_by_count, rel=0.05
        )


def test_inference_is_close_to_the_enumerated_posterior_mean(pool):
    rng = np.random.default_rng(0)
    topics, alpha = rng.dirichlet(np.full(8, 0.5), 3), np.array([0.3, 0.6, 1.0])
    tokens, expected = [0, 1, 1, 3, 4, 6, 7], np.zeros(3)
    for assignment in itertools.product(range(3), repeat=len(tokens)):
        posterior = np.bincount(assignment, minlength=3) + alpha
        expected += topics[assignment, tokens].prod() * np.exp(gammaln(posterior).sum()) * posterior
    counts = sparse.csr_matrix(np.bincount(tokens)[None])
    prior = Dirichlet(alpha)
    [actual] = infer_mixtures(
        DocumentBatch(counts), CollapsedPredictor(topics, prior), [alpha], CPUBackend(pool)
    )
    np.testing.assert_allclose(actual[0], expected / expected.sum(), atol=0.02)


def test_converged_fit_is_a_fixed_point_of_reference_cvb0(pool):
    counts, *_ = planted.draw_flat_corpus(4, n_documents=300, n_words=60, eta=0.2)
    state, _ = initialize_topics(
        DocumentBatch(counts), 4, 40, 0, CPUBackend(pool), ProgressReporter()
    )
    for _ in range(60):
        state.run_pass(momentum=0)
    topic_counts, cells = np.vstack([block.topic_counts for block in state.blocks]), counts.tocoo()
    np.testing.assert_allclose(topic_counts.sum(axis=1), 80, rtol=1e-5)
    np.testing.assert_allclose(state.word_counts.sum(axis=1), counts.sum(axis=0).A1, rtol=1e-5)

    word_weights = state.words.weights[cells.col]
    document_weights = topic_counts[cells.row] + state.document_prior.shapes
    responsibilities, topic_sizes = np.zeros_like(word_weights), state.words.topic_sizes
    for _ in range(200):
        unnormalized = np.maximum(
            word_weights - cells.data[:, None] * responsibilities, 0
        ) * np.maximum(document_weights - responsibilities, 0)
        responsibilities += 0.2 * (
            unnormalized / topic_sizes / (unnormalized / topic_sizes).sum(axis=1, keepdims=True)
            - responsibilities
        )
    expected = np.zeros_like(topic_counts)
    np.add.at(expected, cells.row, cells.data[:, None] * responsibilities)
    assert np.abs(expected - topic_counts).sum() / topic_counts.sum() < 0.01


def test_the_tree_step_matches_the_model_equations():
    rng = np.random.default_rng(1)
    links, base = rng.dirichlet(np.full(21, 0.3), 5), rng.dirichlet(np.ones(21))
    top = Level(2.0, 1.0, np.full(5, 0.2), np.empty((0, 5)))
    prior = TreePrior([Level(8.0, 0.3, base, links), top], [])
    counts = rng.gamma(0.3, 8, (9, 21)).astype(np.float32)
    posterior = prior.create_posterior(DocumentBatch(counts))
    for _ in range(200):
        statistics = prior.update_posterior(posterior, counts, learning=True, leave_out=False)
    link_tables, base_tables = statistics.levels[0].link_tables, statistics.levels[0].base_tables

    upper = posterior.upper_counts[0] + 0.4
    upper /= upper.sum(axis=1, keepdims=True)
    pseudocounts = 8 * (0.7 * upper @ links + 0.3 * base)
    nonzero_probability = -np.expm1(-counts.astype(float))
    per_pseudocount = nonzero_probability * (
        digamma(pseudocounts + counts / nonzero_probability) - digamma(pseudocounts)
    )
    assigned_tables = 8 * 0.7 * upper[:, :, None] * links * per_pseudocount[:, None]
    np.testing.assert_allclose(posterior.pseudocounts, pseudocounts, rtol=1e-3)
    np.testing.assert_allclose(posterior.upper_counts[0], assigned_tables.sum(axis=2), rtol=2e-3)
    np.testing.assert_allclose(link_tables, assigned_tables.sum(axis=0), rtol=2e-3, atol=1e-6)
    np.testing.assert_allclose(base_tables, 8 * 0.3 * base * per_pseudocount.sum(axis=0), rtol=2e-3)


def test_embedding_gradients_match_finite_differences(pool):
    rng = np.random.default_rng(2)
    counts = rng.gamma(1, 3, (7, 4))
    lower, upper = (rng.normal(size=(rows, 3)).astype(np.float32) for rows in counts.shape)

    def estimate_gradient(embeddings):
        def compute_objective(step):
            perturbed = [
                level + step if level is embeddings else level.astype(float)
                for level in (lower, upper)
            ]
            return np.sum(counts * log_softmax(perturbed[0] @ perturbed[1].T, axis=0))

        steps = 1e-5 * np.eye(embeddings.size).reshape(-1, *embeddings.shape)
        return np.reshape(
            [(compute_objective(step) - compute_objective(-step)) / 2e-5 for step in steps],
            embeddings.shape,
        )

    moments = np.zeros((2, *lower.shape), np.float32)
    layer = SoftmaxLayer(counts, lower, upper)
    upper_gradient = layer.update_lower(np.empty(0), moments, np.float32(0), pool)
    lower_gradient = moments[0] / (1 - ADAM_BETA1) + WEIGHT_DECAY * lower
    np.testing.assert_allclose(upper_gradient, estimate_gradient(upper), atol=1e-3)
    np.testing.assert_allclose(lower_gradient, estimate_gradient(lower), atol=1e-3)


def test_embeddings_reproduce_low_rank_tables(pool):
    rng = np.random.default_rng(3)
    expected_tables = decode_embeddings([rng.normal(size=(rows, 4)) for rows in (1500, 12, 3)])
    counts = [1e5 * table.T.astype(np.float32) for table in expected_tables]
    actual = decode_embeddings(fit_embeddings(counts, 4, pool))
    for expected, table in zip(expected_tables, actual, strict=True):
        assert np.abs(expected - table).sum(axis=1).max() < 0.02


def test_assigned_parents_form_nested_clusters():
    angles = np.radians([0, 100, 1, 101, 10, 110, 11, 111])
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    lower_parents, upper_parents = assign_parents(points, np.ones(8), [8, 4, 2])
    assert list(lower_parents[[0, 1, 4, 5]]) == list(lower_parents[[2, 3, 6, 7]])
    assert len(set(lower_parents)) == 4
    assert (
        list(upper_parents[lower_parents] == upper_parents[lower_parents[0]]) == [True, False] * 4
    )


def test_dirichlet_draws_match_the_moments_for_small_shapes():
    rng = np.random.default_rng(4)
    for alpha in (np.array([2, 0.5, 0.1]), np.array([3e-5, 1e-5, 1e-5])):
        draws = draw_dirichlet(np.tile(alpha, (40_000, 1)), rng)
        np.testing.assert_allclose(draws.mean(axis=0), stats.dirichlet.mean(alpha), atol=0.01)
        np.testing.assert_allclose(draws.var(axis=0), stats.dirichlet.var(alpha), atol=0.005)


def test_aligned_arrays_have_64_byte_alignment_and_padding():
    arrays = [allocate_aligned((9,), dtype=dtype) for dtype in (np.float32, np.float64) * 200]
    addresses = np.sort([array.ctypes.data for array in arrays])
    assert not (addresses % 64).any()
    assert np.diff(addresses).min() > 1024
