"""Rare themes in a stochastic fit of short documents."""

import numpy as np
import planted
import pytest

import sawtopic
from sawtopic.inference.clustering.mixture import Clustering
from sawtopic.inference.clustering.pruning import prune_clusters
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.inference.em.scaled_words import ScaledWordPrior
from sawtopic.inference.priors.symmetric_words import SymmetricWordPrior

COMMON_COUNT, RARE_COUNT, RARE_SIZE = 5, 2, 20


def draw_corpus():
    """Return counts and labels. Common topics have many infrequent words, as real text has."""
    rng = np.random.default_rng(0)
    rare_topics = rng.dirichlet(np.full(4000, 0.003), RARE_COUNT)
    topics = np.vstack([rare_topics, rng.dirichlet(np.full(4000, 1), COMMON_COUNT)])
    topics[RARE_COUNT:] += rng.dirichlet(np.full(4000, 0.005), COMMON_COUNT)
    topics /= topics.sum(axis=1, keepdims=True)
    labels = RARE_COUNT + rng.integers(COMMON_COUNT, size=3000)
    labels[: RARE_COUNT * RARE_SIZE] = np.arange(RARE_COUNT * RARE_SIZE) % RARE_COUNT
    return planted.draw_counts(np.eye(len(topics))[labels], topics, 10, rng), labels


COUNTS, LABELS = draw_corpus()


@pytest.mark.parametrize(
    ("model", "min_precision"), [(sawtopic.SawETM(), 0.9), (sawtopic.HDP(), 0.5)], ids=repr
)
def test_a_rare_theme_gets_its_own_topic(model, min_precision):
    topics = model.set_params(batch_size=1000, n_jobs=1).fit_transform(COUNTS).argmax(axis=1)
    assert len(model.components_) == COMMON_COUNT + RARE_COUNT
    for theme in range(RARE_COUNT):
        is_assigned = topics == np.bincount(topics[theme == LABELS]).argmax()
        hit_count = np.count_nonzero(LABELS[is_assigned] == theme)
        assert hit_count > max(0.9 * RARE_SIZE, min_precision * is_assigned.sum())


def test_pruning_removes_one_half_of_a_theme_and_keeps_a_small_distinct_cluster():
    # Clusters 0 and 1 are the halves, 2 is small and distinct, and 3 is small and not distinct.
    sizes = [100, 90, 10, 10]
    clusters = np.repeat([[0, 1], [1, 0], [2, 0], [3, 0]], sizes, axis=0).astype(np.int32)
    margins = np.repeat([1, 1, 5, 1], sizes)
    responsibilities = 1 / (1 + np.exp(np.c_[-margins, margins]))
    pruned = prune_clusters(Clustering(clusters, responsibilities, 4, margins=margins), 2)
    labels = pruned.to_sparse().toarray().argmax(axis=1)
    np.testing.assert_array_equal(labels, np.repeat([0, 0, 1, 0], sizes))


def test_scaled_pseudocounts_follow_small_sizes_and_keep_their_mean():
    counts, pseudocounts = np.tile(np.float32([1, 2, 5, 8]), (9, 1)), np.zeros((9, 4), np.float32)
    prior = ScaledWordPrior(SymmetricWordPrior(0.11))
    for _ in range(2):  # an update must not scale the previous one's result
        prior = prior.update_parameters(counts, None, pseudocounts, ThreadPool(1))
        np.testing.assert_allclose(pseudocounts, np.tile([0.04, 0.08, 0.16, 0.16], (9, 1)), 1e-5)
