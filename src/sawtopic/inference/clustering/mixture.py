"""A mixture model with one cluster per document, on its key words and its dense vector."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from sawtopic.inference.clustering.agglomeration import merge_cheapest_pairs
from sawtopic.inference.clustering.neighbors import select_top_columns
from sawtopic.inference.clustering.vectors import normalize_rows
from sawtopic.inference.core.arrays import allocate_aligned
from sawtopic.inference.core.statistics import sum_statistics
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.inference.kernels.clusters import (
    MIN_RESPONSIBILITY,
    count_cluster_words,
    leave_out_documents,
    sum_cluster_points,
    sum_word_rows,
)

CLUSTERS_PER_DOCUMENT = 4
WORD_PSEUDOCOUNT, MIN_PRIOR_SCALE = 0.1, 0.02
SIZE_EXPONENT = 0.7  # of a cluster's prior; at 1, large clusters absorb small ones
SPECIFICITY_EXPONENT, RARE_WORD_DOCUMENTS = 0.3, 2
HALF_EVIDENCE_WORDS = 20
MERGE_EXPONENT = 0.6  # of Ward's weight; below 1, clusters can differ more in size


def compute_word_weights(word_counts: np.ndarray) -> np.ndarray:
    """Weight each word by how concentrated it is in few clusters. The mean over tokens is 1.

    Otherwise filler words, which are frequent, form clusters of their own.
    """
    return _weight_words(*_sum_word_moments(word_counts))


def _sum_word_moments(word_counts: np.ndarray) -> np.ndarray:
    return np.array([np.einsum("wk->w", word_counts), np.einsum("wk,wk->w", *[word_counts] * 2)])


def _weight_words(totals: np.ndarray, squares: np.ndarray) -> np.ndarray:
    weights = (squares / (totals * (totals + RARE_WORD_DOCUMENTS) + 1e-9)) ** SPECIFICITY_EXPONENT
    return (weights / (weights @ totals / totals.sum())).astype(np.float32)


def compute_prior_scales(sizes: np.ndarray) -> np.ndarray:
    """Return the factor of each topic's word prior: its size relative to the mean, at most 1.

    Under an equal prior, a small topic gives an unseen word the highest probability of all topics.
    It then collects unrelated documents until it is a general topic.
    """
    return np.clip(sizes / sizes.mean(), MIN_PRIOR_SCALE, 1).astype(np.float32)


def compute_log_prior(document_counts: np.ndarray) -> np.ndarray:
    weights = (document_counts + 0.1) ** SIZE_EXPONENT
    return np.log(weights / weights.sum()).astype(np.float32)


def scale_evidence(lengths: np.ndarray) -> np.ndarray:
    """Return the factor of each document's log-likelihood, since its words are not independent."""
    return (1 / (1 + lengths / HALF_EVIDENCE_WORDS)).astype(np.float32)[:, None]


@dataclass(frozen=True)
class Clustering:
    """Each document's responsibilities, of which only the largest few are kept."""

    clusters: np.ndarray  # documents x ranks
    responsibilities: np.ndarray
    size: int
    log_likelihood: float = 0  # per document, each left out, of the step that gave these
    margins: np.ndarray | float = 0  # of each document's best logit over its second best

    @classmethod
    def from_labels(cls, labels: np.ndarray, size: int) -> Self:
        return cls(labels.astype(np.int32)[:, None], np.ones((len(labels), 1), np.float32), size)

    def to_sparse(self) -> sparse.csr_matrix:
        """Return documents x clusters."""
        offsets = np.arange(len(self.clusters) + 1) * self.clusters.shape[1]
        entries = self.responsibilities.ravel(), self.clusters.ravel(), offsets
        matrix = sparse.csr_matrix(entries, (len(self.clusters), self.size), copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def get_rows(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        return self.clusters[rows], self.responsibilities[rows]

    def merge_clusters(self, mapping: np.ndarray, pool: ThreadPool) -> Self:
        def merge_rows(rows: slice) -> np.ndarray:
            is_same = clusters[rows, :, None] == clusters[rows, None, :]
            is_first = is_same.argmax(axis=2) == np.arange(clusters.shape[1])
            return np.einsum("dij,dj->di", is_same, self.responsibilities[rows]) * is_first

        clusters = mapping.astype(np.int32)[self.clusters]
        summed = np.vstack(pool.map_rows(merge_rows, len(clusters)))
        return replace(self, clusters=clusters, responsibilities=summed, size=mapping.max() + 1)


class ClusterModel:
    """``words`` is binary. A cluster's logit gains ``point_weight`` times its centroid's cosine."""

    def __init__(
        self,
        words: sparse.csr_matrix,
        points: np.ndarray,
        point_weight: float,
        scales_prior: bool,
        pool: ThreadPool,
    ) -> None:
        self.scales_prior = scales_prior
        self.points, self.point_weight, self.pool = points, point_weight, pool
        self.words, self.by_word = words, words.T.tocsr()
        self.evidence_scales = scale_evidence(np.diff(words.indptr))

    def run_steps(self, clustering: Clustering, step_count: int) -> Clustering:
        for _ in range(step_count):
            clustering = self._run_step(clustering)
        return clustering

    def merge_clusters(self, clustering: Clustering, size: int) -> Clustering:
        """Merge the clusters that have the same words, centroids or documents."""

        def compute_overlap(rows: slice) -> np.ndarray:
            roots = np.sqrt(self._count_words(clustering, rows))
            return roots.T @ roots

        by_words = sum(self.pool.map_rows(compute_overlap, self.words.shape[1]))
        documents, (sums, sizes) = clustering.to_sparse().sqrt(), self._sum_points(clustering)
        views = np.array([by_words, sums @ sums.T, (documents.T @ documents).toarray()])
        mapping = merge_cheapest_pairs(views, sizes, size, MERGE_EXPONENT)
        return clustering.merge_clusters(mapping, self.pool)

    def _count_words(self, clustering: Clustering, rows: slice) -> np.ndarray:
        """Return these rows of the words x clusters counts."""
        indptr = self.by_word.indptr[rows.start : rows.stop + 1]
        counts = np.zeros((len(indptr) - 1, clustering.size), np.float32)
        count_cluster_words(indptr, self.by_word.indices, *clustering.get_rows(slice(None)), counts)
        return counts

    def _sum_points(self, clustering: Clustering) -> list[np.ndarray]:
        """Return the sum of each cluster's points, and its size."""

        def sum_rows(rows: slice) -> list[np.ndarray]:
            clusters, responsibilities = clustering.get_rows(rows)
            sums = allocate_aligned((clustering.size, self.points.shape[1]))
            sum_cluster_points(self.points[rows], clusters, responsibilities, sums)
            return [sums, np.bincount(clusters.ravel(), responsibilities.ravel(), len(sums))]

        return sum_statistics(self.pool.map_rows(sum_rows, len(self.points)))

    def _estimate_words(self, clustering: Clustering) -> tuple[np.ndarray, ...]:
        """Return the words x clusters logits and smoothed counts, their totals, and the weights."""
        word_count = self.words.shape[1]
        counts, logits = np.empty((2, word_count, clustering.size), np.float32)

        def count_rows(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            counts[rows] = self._count_words(clustering, rows)
            return counts[rows].sum(axis=0), _sum_word_moments(counts[rows])

        def fill_logits(rows: slice) -> None:
            counts[rows] += pseudocounts
            np.log(np.divide(counts[rows], totals, out=logits[rows]), out=logits[rows])
            logits[rows] *= weights[rows, None]

        sizes, moments = zip(*self.pool.map_rows(count_rows, word_count), strict=True)
        totals, weights = np.sum(sizes, axis=0), _weight_words(*np.hstack(moments))
        pseudocounts = WORD_PSEUDOCOUNT * (compute_prior_scales(totals) if self.scales_prior else 1)
        totals += word_count * pseudocounts
        self.pool.map_rows(fill_logits, word_count)
        return logits, counts, totals, weights

    def _run_step(self, clustering: Clustering) -> Clustering:
        word_logits, word_counts, cluster_totals, weights = self._estimate_words(clustering)
        sums, sizes = self._sum_points(clustering)
        centroids, log_prior = self.point_weight * normalize_rows(sums).T, compute_log_prior(sizes)

        def assign_rows(rows: slice) -> tuple[np.ndarray, ...]:
            cells = self.words.indptr[rows.start : rows.stop + 1], self.words.indices
            own = clustering.get_rows(rows)
            logits = allocate_aligned((len(cells[0]) - 1, clustering.size))
            sum_word_rows(*cells, word_logits, logits)
            leave_out_documents(*cells, *own, word_counts, cluster_totals, weights, logits)
            logits *= self.evidence_scales[rows]
            logits += self.points[rows] @ centroids
            logits += log_prior
            clusters, logits = select_top_columns(logits, CLUSTERS_PER_DOCUMENT)
            odds = np.exp(logits - logits[:, :1])
            odds[odds < MIN_RESPONSIBILITY] = 0
            totals = np.einsum("dr->d", odds)
            margins = logits[:, 0] - logits[:, min(1, clustering.size - 1)]
            return clusters, odds / totals[:, None], logits[:, 0] + np.log(totals), margins

        shards = zip(*self.pool.map_rows(assign_rows, len(self.points)), strict=True)
        clusters, responsibilities, log_likelihoods, margins = map(np.concatenate, shards)
        log_likelihood = float(np.mean(log_likelihoods, dtype=np.float64))
        return Clustering(clusters, responsibilities, clustering.size, log_likelihood, margins)
