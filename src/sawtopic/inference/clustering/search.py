"""The clustering of a corpus: many k-means clusters, refined and merged step by step."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from sawtopic.inference.clustering.kmeans import assign_points, fit_centroids
from sawtopic.inference.clustering.mixture import Clustering, ClusterModel
from sawtopic.inference.clustering.neighbors import find_neighbors, smooth_points
from sawtopic.inference.clustering.pruning import prune_clusters
from sawtopic.inference.clustering.vectors import (
    compute_lsa,
    compute_tfidf,
    normalize_rows,
    reduce_dimensions,
    select_key_words,
)
from sawtopic.inference.core.arrays import round_to_vector_width
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.stores.counts import hash_rows

MAX_KEY_WORDS, DIMENSIONS = 60, 128
LSA_WEIGHT, HALF_LSA_WORDS = 20, 20  # LSA says little about a document of a few words
EMBEDDING_WEIGHT, NEIGHBORS, SMOOTHING_STEPS = 15, 24, 5
KMEANS_STEPS, STEPS_PER_SIZE, FINAL_STEPS = 3, 2, 4
CLUSTERS_PER_ROOT, MAX_SEARCHED_SIZE, MIN_INITIAL_SIZE = 3, 320, 128
KEPT_FRACTION = 0.75  # of the clusters, in one round of merges
SIZE_PENALTY = 0.0013  # per cluster, as a fraction of the range of the log-likelihood
MIN_TOTAL_PENALTY = 15  # nats per cluster over the corpus, which is more in a small one
MAX_EXACT_SIZE = 40
MIN_PRUNED_SIZE = 40  # a smaller given size asks for broad topics, which merges form better
MIN_DUPLICATE_WORDS = 6  # shorter documents are often equal by chance


class ClusterSearch:
    """If ``documents`` is a sample, small clusters are kept, since the corpus can estimate them."""

    def __init__(
        self,
        documents: DocumentBatch,
        seed: int,
        pool: ThreadPool,
        reporter: ProgressReporter,
        sample_fraction: float = 1,
    ) -> None:
        self.seed, self.pool, self.reporter = seed, pool, reporter
        self.sample_fraction, self.is_sample = sample_fraction, sample_fraction < 1
        distinct_rows, self.source_rows = _find_distinct_rows(documents.counts)
        documents = documents.select_rows(distinct_rows)
        tfidf = compute_tfidf(documents.counts)
        key_words = select_key_words(tfidf, MAX_KEY_WORDS)
        if documents.embeddings is None:
            length = key_words.nnz / len(documents)
            weight = LSA_WEIGHT * (length / (length + HALF_LSA_WORDS)) ** 1.5
            points = compute_lsa(tfidf, DIMENSIONS, seed, pool)
        else:
            points = reduce_dimensions(normalize_rows(documents.embeddings), DIMENSIONS)
            # In a small corpus, so many neighbors would span several topics.
            neighbor_count = min(NEIGHBORS, int(np.sqrt(len(points)) / 3) + 1)
            neighbors = find_neighbors(points, neighbor_count, seed, pool)
            weight = EMBEDDING_WEIGHT
            points = smooth_points(points, neighbors, SMOOTHING_STEPS, pool)
        self.model = ClusterModel(key_words, points, weight, self.is_sample, pool)
        self.searched_size = int(min(MAX_SEARCHED_SIZE, CLUSTERS_PER_ROOT * np.sqrt(len(points))))

    def fit_size(self, size: int) -> sparse.csr_matrix:
        clustering = self._initialize(max(2 * size + 16, min(MIN_INITIAL_SIZE, self.searched_size)))
        while clustering.size > size:
            next_size = max(int(KEPT_FRACTION * clustering.size), size)
            clustering = self._reduce(clustering, next_size, next_size >= MIN_PRUNED_SIZE)
        return self._finish(clustering)

    def search_size(self, max_size: int) -> sparse.csr_matrix:
        """Choose the size by the penalized leave-one-out likelihood."""
        path = [self._initialize(self.searched_size)]
        while path[-1].size > 1:
            size = int(KEPT_FRACTION * path[-1].size)
            if self.is_sample:
                size = round_to_vector_width(size) if size > MAX_EXACT_SIZE else size
                size = max_size if size < max_size < path[-1].size else size
            path.append(self._reduce(path[-1], size))
        penalty = SIZE_PENALTY * np.ptp([trial.log_likelihood for trial in path])
        penalty = max(self.sample_fraction * penalty, MIN_TOTAL_PENALTY / len(self.model.points))

        def select_best(trials: list[Clustering]) -> Clustering:
            allowed = (trial for trial in trials if trial.size <= max_size)
            return max(allowed, key=lambda trial: trial.log_likelihood - penalty * trial.size)

        best = select_best(path)
        if best.size <= MAX_EXACT_SIZE:
            trial = ([best] + [other for other in path if other.size > best.size])[-1]
            while trial.size - 1 > KEPT_FRACTION * best.size:
                path.append(trial := self._reduce(trial, trial.size - 1))
        return self._finish(select_best(path))

    def _initialize(self, size: int) -> Clustering:
        points = self.model.points
        centroids = fit_centroids(points, size, KMEANS_STEPS, self.seed, self.pool)
        clustering = Clustering.from_labels(assign_points(points, centroids, self.pool), size)
        return self.model.run_steps(clustering, STEPS_PER_SIZE + 1)

    def _finish(self, clustering: Clustering) -> sparse.csr_matrix:
        """Return documents x clusters, with a row for each copy of a document."""
        return self.model.run_steps(clustering, FINAL_STEPS).to_sparse()[self.source_rows]

    def _reduce(self, clustering: Clustering, size: int, may_prune: bool = True) -> Clustering:
        self.reporter.advance()
        reduce_size = prune_clusters if self.is_sample and may_prune else self.model.merge_clusters
        return self.model.run_steps(reduce_size(clustering, size), STEPS_PER_SIZE)


def _find_distinct_rows(counts: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to cluster, and each row's index among them.

    Copies of a document would predict each other perfectly, and so form a cluster.
    """
    keys = np.where(
        np.diff(counts.indptr) < MIN_DUPLICATE_WORDS, -np.arange(counts.shape[0]), hash_rows(counts)
    )
    _, first_rows, groups = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(first_rows[groups], return_inverse=True)
