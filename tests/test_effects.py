"""Effects and prevalence: unbiased estimates, and intervals with their stated coverage."""

import effects
import numpy as np
import planted
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, sparse, stats
from statsmodels.regression.linear_model import WLS

from sawtopic import CTM, LDA, Corpus, Report, SawETM, analysis, load
from sawtopic.analysis.blur import estimate_blur
from sawtopic.analysis.least_squares import LeastSquares
from sawtopic.analysis.means import estimate_group_means
from sawtopic.analysis.unshrunk import (
    compute_unmixing_matrix,
    estimate_unshrunk_shares,
    project_to_simplex,
)
from sawtopic.results import Edits, Hierarchy, View


def compute_coverage(low, high, expected):
    return np.mean((low <= expected) & (expected <= high))


def create_flat_hierarchy(topics, shares):
    return Hierarchy(list(map(str, range(topics.shape[1]))), topics, [], [shares])


@pytest.mark.parametrize("name", ["sawetm", "lda"])
def test_effects_in_short_documents_are_unbiased_and_covered(name):
    bias, coverage, _, width, prevalence = (
        float(value.rstrip("%")) for value in effects.measure_setting(name, 4, 8, 0, 25)
    )
    assert abs(bias) < 10
    assert coverage >= 88
    assert prevalence >= 88
    assert width < 1.2


def compute_effect_ratio(model, corpus, topics):
    """Return the estimated effects over those that the true topics give."""
    order = planted.match_topics(topics, model.components_)[0]
    actual = analysis.regress(model, corpus, "group").filter(term="group")["estimate"][order]
    shares = estimate_unshrunk_shares(create_flat_hierarchy(topics, np.full(4, 0.25)), corpus)
    expected = shares[1::2].mean(axis=0) - shares[::2].mean(axis=0)
    return actual.to_numpy() @ expected / (expected @ expected)


def test_effects_of_ctm_exclude_its_word_prior():
    corpus, topics, *_ = effects.simulate_corpus(4, 8, 0, 0)
    model = CTM(4, word_prior=1).fit(corpus)
    assert 0.9 < compute_effect_ratio(model, corpus, topics) < 1.2  # 1.35 if it is kept


@pytest.mark.parametrize("model", [SawETM((4, 2)), LDA(4)], ids=repr)
def test_effects_in_mixed_documents_are_unbiased_with_embeddings(model):
    ratios = []
    for seed in range(3):
        corpus, topics, _, embeddings = effects.simulate_corpus(4, 8, 0, seed)
        ratios.append(
            compute_effect_ratio(model.fit(corpus, embeddings=embeddings), corpus, topics)
        )
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("topic_count", "blur"), [(4, 0), (4, 0.2), (50, 0)])
def test_blur_is_recovered_and_not_confused_with_overlap(topic_count, blur):
    topics = np.random.default_rng(0).dirichlet(np.full(500, 0.03), topic_count)
    blurred = (1 - blur) * topics + blur * topics.mean(axis=0)
    shares = np.full(topic_count, 1 / topic_count)
    assert estimate_blur(blurred, shares) == pytest.approx(blur, abs=0.01)


def test_unshrunk_shares_invert_expected_frequencies():
    rng = np.random.default_rng(0)
    topics, mixtures = rng.dirichlet(np.full(40, 0.3), 5), rng.dirichlet(np.ones(5), 9)
    hierarchy = create_flat_hierarchy(topics, rng.dirichlet(np.ones(5)))
    corpus = Corpus(sparse.csr_matrix(0.5 * mixtures @ topics))
    np.testing.assert_allclose(estimate_unshrunk_shares(hierarchy, corpus), mixtures, atol=1e-6)


def test_identical_topics_divide_their_share_by_size():
    topics = np.random.default_rng(0).dirichlet(np.full(40, 0.3), 3)[[0, 0, 1, 2]]
    unmixing = compute_unmixing_matrix(topics, np.array([0.3, 0.1, 0.6, 0]))
    np.testing.assert_allclose(unmixing.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(topics[0] @ unmixing, [0.75, 0.25, 0, 0], atol=1e-6)


@given(arrays(float, 5, elements=st.floats(-1, 1)), arrays(float, 5, elements=st.floats(0.1, 1)))
def test_projection_matches_constrained_least_squares(values, variances):
    values = values - values.mean() + 0.2
    design = np.vstack([np.diag(variances**-0.5), np.full(5, 1e5)])
    expected = optimize.nnls(design, np.append(values * variances**-0.5, 1e5))[0]
    np.testing.assert_allclose(project_to_simplex(values[None], variances)[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("group_size", "max_cluster_size", "min_coverage"),
    [(10, 1, 0.9), (300, 1, 0.93), (40, 9, 0.92)],
)
def test_prevalence_intervals_cover_skewed_shares(group_size, max_cluster_size, min_coverage):
    rng, expected = np.random.default_rng(0), np.array([0.02, 0.08, 0.3, 0.6])
    unit_count = 500 * group_size
    clusters = np.repeat(np.arange(unit_count), rng.integers(1, max_cluster_size + 1, unit_count))
    shares = rng.dirichlet(2 * expected, unit_count)[clusters]
    view = View(create_flat_hierarchy(np.eye(4), expected), Edits())
    groups, rows = pl.Series(clusters // group_size), np.arange(len(clusters))
    means = estimate_group_means(view, [0], shares, rows, groups, pl.Series(clusters), 0.95)
    for topic, share in enumerate(expected):
        assert compute_coverage(means.low[:, topic], means.high[:, topic], share) > min_coverage
    if group_size == 300:
        expected_widths = 2 * 1.96 * np.sqrt(expected * (1 - expected) / 3 / group_size)
        np.testing.assert_allclose(
            (means.high - means.low).mean(axis=0), expected_widths, rtol=0.15
        )


def test_prevalence_is_a_distribution_that_sums_over_children_and_matches_the_report(table):
    texts = [" ".join(text.split()[-6:]) for text in table["text"]]
    corpus = Corpus(texts, metadata={"theme": table["theme"]})
    model = SawETM((12, 3)).fit(corpus)
    children, parents = (analysis.prevalence(model, corpus, "theme", level=n) for n in (0, 1))
    assert children.select((pl.col("share").is_between("low", "high")).all()).item()
    assert children["low"].min() == 0 == children["share"].min()
    np.testing.assert_allclose(children.group_by("theme").agg(pl.sum("share"))["share"], 1)
    sums = children.join(model.topics().select("parent", topic="id"), on="topic")
    sums = sums.group_by("parent", "theme").agg(pl.col("share").sum()).sort("parent", "theme")
    np.testing.assert_allclose(sums["share"], parents["share"], atol=1e-12)
    first_row = ",".join(f"{share:.3g}" for share in parents["high"][:2])
    assert first_row in Report(model, corpus).html


def create_design(rng, clusters):
    return np.c_[np.ones(len(clusters)), clusters % 2 == 0, rng.normal(size=len(clusters))]


def summarize_fit(solver, response, confidence=0.95):
    fit = solver.fit_response(response)
    error = np.linalg.norm(fit.scores, axis=0)
    low = fit.coefficients - solver.compute_margin(error, confidence)
    return low, solver.compute_p_values(fit.coefficients, error)


def test_weighted_robust_errors_match_statsmodels():
    rng = np.random.default_rng(0)
    design, (response, weights) = create_design(rng, np.arange(50)), rng.exponential(size=(2, 50))
    low, p_values = summarize_fit(LeastSquares(design, "abc", None, weights), response, 0.9)
    expected = WLS(response, design, weights).fit(cov_type="HC3", use_t=True)
    np.testing.assert_allclose(p_values, expected.pvalues)
    np.testing.assert_allclose(low, expected.conf_int(0.1)[:, 0])


def test_clustered_errors_match_refits_without_each_cluster():
    rng = np.random.default_rng(0)
    clusters = rng.permutation(np.repeat(np.arange(7), [1, 2, 2, 3, 9, 9, 20]))
    design, (response, weights) = create_design(rng, clusters), rng.random((2, len(clusters)))
    full, *refits = (
        WLS(response, design, weights * (clusters != cluster)).fit().params
        for cluster in range(-1, 7)
    )
    error = np.sqrt(6 / 7 * np.square(refits - full).sum(axis=0))
    low, _ = summarize_fit(LeastSquares(design, "abc", clusters, weights), response)
    np.testing.assert_allclose(low, full - stats.t.ppf(0.975, 6) * error)


def test_ten_unequal_clusters_give_few_false_positives():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(10), np.geomspace(10, 300, 10).astype(int))
    responses = rng.normal(size=(1000, 10))[:, clusters] + rng.normal(size=(1000, len(clusters)))
    solver = LeastSquares(create_design(rng, clusters), "abc", clusters)
    assert 0.02 < np.mean([summarize_fit(solver, row)[1][1] < 0.05 for row in responses]) <= 0.08


def test_joint_tests_keep_their_size_on_skewed_shares_and_detect_a_difference():
    rng, is_tested = np.random.default_rng(0), np.arange(5) > 0
    groups = np.repeat(np.arange(5), [170, 100, 35, 20, 15])
    solver = LeastSquares(np.c_[np.ones(340), groups[:, None] == np.arange(1, 5)], "abcde")
    responses = rng.beta(0.1, 1.5, (500, 340))
    size, power = (
        np.mean(
            [
                solver.compute_joint_p_value(solver.fit_response(row), is_tested) < 0.05
                for row in rows
            ]
        )
        for rows in (responses, responses + 0.1 * (groups == 1))
    )
    assert size <= 0.06
    assert power > 0.9


def test_coherence_regularization_does_not_change_effects(tmp_path):
    corpus = effects.simulate_corpus(15, 8, 0, 0)[0]
    SawETM(15).fit(corpus).save(tmp_path / "model")
    regularized, plain = (
        analysis.regress(model, corpus, "group").filter(term="group")["estimate"].to_numpy()
        for model in (load(tmp_path / "model"), SawETM(15, coherence=0).fit(corpus))
    )
    assert regularized @ plain / (plain @ plain) == pytest.approx(1, abs=0.02)
