"""The clustering that initializes guided topics, against direct computations."""

import numpy as np
import planted
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

from sawtopic import Corpus
from sawtopic.inference.clustering.agglomeration import select_groupings
from sawtopic.inference.clustering.mixture import Clustering, ClusterModel, compute_word_weights
from sawtopic.inference.clustering.neighbors import find_neighbors, select_top_columns
from sawtopic.inference.clustering.search import ClusterSearch
from sawtopic.inference.clustering.vectors import compute_lsa, compute_tfidf, normalize_rows
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.threads import SHARD_ROWS, ThreadPool, open_thread_pool
from sawtopic.inference.kernels.clusters import leave_out_documents

POOL = ThreadPool(1)


def test_top_columns_equal_a_full_sort():
    scores = np.random.default_rng(0).normal(size=(50, 30)).astype(np.float32)
    columns, values = select_top_columns(scores, 4)
    np.testing.assert_array_equal(columns, np.argsort(-scores, axis=1)[:, :4])
    np.testing.assert_array_equal(values, np.take_along_axis(scores, columns, axis=1))


def test_approximate_neighbors_are_mostly_the_exact_ones():
    labels = np.random.default_rng(0).integers(16, size=2000)
    points = normalize_rows(planted.draw_embeddings(labels))
    exact = np.argsort(-points @ points.T, axis=1)[:, :10]
    found = find_neighbors(points, 10, 0, POOL)
    assert np.mean([np.isin(a, b).mean() for a, b in zip(exact, found, strict=True)]) > 0.95


def test_leaving_out_a_document_equals_recounting_without_it():
    rng = np.random.default_rng(0)
    words = sparse.csr_matrix(rng.random((12, 9)) < 0.4, dtype=np.float32)
    labels, weights = rng.integers(3, size=12), rng.random(9).astype(np.float32)

    def compute_logits(rows):
        counts = (words[rows].T @ np.eye(3)[labels[rows]] + 0.1).astype(np.float32)
        return counts, words @ (np.log(counts / counts.sum(axis=0)) * weights[:, None])

    counts, logits = compute_logits(np.arange(12))
    own = Clustering.from_labels(labels, 3)
    arguments = own.clusters, own.responsibilities, counts, counts.sum(axis=0), weights
    leave_out_documents(words.indptr, words.indices, *arguments, logits)
    expected = [compute_logits(np.delete(np.arange(12), row))[1][row] for row in range(12)]
    np.testing.assert_allclose(logits, expected, atol=1e-4)


def test_lsa_has_the_cosines_of_an_exact_decomposition():
    tfidf = compute_tfidf(planted.draw_flat_corpus(5, n_documents=200, alpha=0.05)[0])
    left, values, _ = np.linalg.svd(tfidf.toarray() - tfidf.mean(axis=0).A, full_matrices=False)
    expected, actual = normalize_rows((left * values)[:, :4]), compute_lsa(tfidf, 4, 0, POOL)
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=0.02)


def test_groupings_are_nested_and_join_the_nearest_directions_first():
    angles = np.array([0, 0.1, 0.6, 0.7, 2.5, 2.6])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    three, two = select_groupings((vectors @ vectors.T)[None], np.ones(6), [3, 2], 1)
    assert (three.tolist(), two.tolist()) == ([0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 1, 1])


@pytest.mark.parametrize("copy_count", [1, 3])
def test_the_search_finds_the_planted_clusters_and_ignores_copies(copy_count):
    texts, labels = planted.draw_short_texts(filler_count=9)
    documents = DocumentBatch(Corpus(texts * copy_count).counts)
    membership = ClusterSearch(documents, 0, POOL, ProgressReporter()).search_size(50)
    assert membership.shape == (len(documents), 6)
    assert adjusted_rand_score(labels, membership.toarray().argmax(axis=1)[:600]) > 0.95


@pytest.mark.parametrize("scales_prior", [False, True])
def test_a_step_equals_a_dense_computation_for_any_thread_count(scales_prior):
    rng, size = np.random.default_rng(0), SHARD_ROWS + 100
    words = (rng.random((size, size)) < 0.01).astype(np.float32)
    points, labels = normalize_rows(rng.normal(size=(size, 8))), rng.binomial(2, 0.3, size)
    results = []
    for thread_count in (1, 2):
        with open_thread_pool(thread_count) as pool:
            model = ClusterModel(sparse.csr_matrix(words), points, 2, scales_prior, pool)
            results.append(model.run_steps(Clustering.from_labels(labels, 3), 1).to_sparse())
    np.testing.assert_array_equal(*(result.toarray() for result in results))

    membership = np.eye(3)[labels]
    counts = words.T @ membership
    weights, totals = compute_word_weights(counts), counts.sum(axis=0)
    counts += 0.1 * (np.minimum(totals / totals.mean(), 1) if scales_prior else 1)
    cosines = points @ normalize_rows(membership.T @ points).T
    for row in (0, size - 1):
        others = counts - np.outer(words[row], membership[row])
        logits = words[row] * weights @ np.log(others / others.sum(axis=0))
        logits /= 1 + words[row].sum() / 20
        expected = softmax(logits + 2 * cosines[row] + 0.7 * np.log(membership.sum(axis=0)))
        np.testing.assert_allclose(results[0][row].toarray()[0], expected, atol=1e-3)
