"""Topics whose words vary by group, as sparse deviations from the shared topics.

    topic[g, k, w] is proportional to shared[k, w] exp(deviation[g, w] + deviation[g, k, w])

This is the sparse additive model of Eisenstein, Ahmed and Xing (2011). Group -1 has no deviations.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.prediction import Predictor
from sawtopic.inference.em.prediction import CollapsedPredictor
from sawtopic.inference.em.word_weights import WordWeights

ALL_TOPICS = -1
MAX_DEVIATION = 10


@dataclass(frozen=True)
class WordDeviations:
    cells: np.ndarray  # 3 x deviations: the group, the topic or ``ALL_TOPICS``, and the word
    values: np.ndarray  # the log of each cell's factor
    token_counts: np.ndarray  # groups x topics, over all training documents

    def __post_init__(self) -> None:
        if not (
            self.values.ndim == 1
            and self.cells.shape == (3, len(self.values))
            and self.cells.dtype == np.int32
            and (np.abs(self.values) <= MAX_DEVIATION).all()
            and self.token_counts.ndim == 2
            and (np.isfinite(self.token_counts) & (self.token_counts >= 0)).all()
            and (self.cells.T >= [0, ALL_TOPICS, 0]).all()
            and np.less(self.cells[:2].T, self.token_counts.shape).all()
        ):
            raise ValueError("the content deviations are inconsistent")

    @classmethod
    def create_empty(cls) -> WordDeviations:
        return cls(np.empty((3, 0), np.int32), np.empty(0, np.float32), np.empty((0, 0)))

    def pad_counts(self, group_count: int, topic_count: int) -> WordDeviations:
        """Append groups and topics that have no tokens."""
        missing = np.subtract((group_count, topic_count), self.token_counts.shape)
        return replace(self, token_counts=np.pad(self.token_counts, [(0, n) for n in missing]))


class GroupTopics:
    """Evaluates the groups' topics, without storing groups x topics x words."""

    def __init__(self, topic_word: np.ndarray, deviations: WordDeviations) -> None:
        (topic_count, word_count), group_count = topic_word.shape, len(deviations.token_counts)
        groups, topics, words = deviations.cells.astype(np.int64)
        if deviations.token_counts.shape[1] > topic_count or (words >= word_count).any():
            raise ValueError("the content deviations and the topics differ in size")
        self.deviations = deviations.pad_counts(group_count, topic_count)
        # One row per pair of a group and a word, with group -1 first.
        pairs, pair_count = (groups + 1) * word_count + words, (group_count + 1) * word_count
        self.word_topic, is_common = np.ascontiguousarray(topic_word.T), topics == ALL_TOPICS
        self.common_factors = np.ones(pair_count, np.float32)
        self.common_factors[pairs[is_common]] = np.exp(deviations.values[is_common])
        pairs, groups, topics, words, values = (
            array[~is_common] for array in (pairs, groups, topics, words, deviations.values)
        )
        factors = self.common_factors[pairs] * np.exp(values, dtype=float)
        self.topic_factors = sparse.csr_matrix(
            (factors, (pairs, topics)), (pair_count, topic_count)
        )
        self.normalizers = self.common_factors.reshape(-1, word_count) @ self.word_topic
        changes = (factors - self.common_factors[pairs]) * topic_word[topics, words]
        np.add.at(self.normalizers, (groups + 1, topics), changes)

    def compute_word_topic(self, group: int) -> np.ndarray:
        """Return one group's words x topics."""
        word_count = len(self.word_topic)
        return self._evaluate_pairs((group + 1) * word_count + np.arange(word_count))

    def select_cells(
        self, counts: sparse.csr_matrix, groups: np.ndarray
    ) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Return ``counts`` with a column per pair of a group and a word, and pairs x topics."""
        offsets = np.repeat((groups.astype(np.int64) + 1) * counts.shape[1], np.diff(counts.indptr))
        pairs, columns = np.unique(offsets + counts.indices, return_inverse=True)
        shape = counts.shape[0], len(pairs)
        selected = sparse.csr_matrix((counts.data, columns, counts.indptr), shape)
        return selected, self._evaluate_pairs(pairs)

    def _evaluate_pairs(self, pairs: np.ndarray) -> np.ndarray:
        group_rows, words = np.divmod(pairs, len(self.word_topic))
        probabilities = self.word_topic[words] / self.normalizers[group_rows]
        cells = self.topic_factors[pairs].tocoo()
        specific = probabilities[cells.coords] * cells.data
        probabilities *= self.common_factors[pairs, None]
        probabilities[cells.coords] = specific
        return probabilities


class GroupPredictor(CollapsedPredictor):
    """Infers each document under the topics of its group in ``DocumentBatch.groups``."""

    def __init__(self, shared: Predictor, topics: GroupTopics) -> None:
        if not isinstance(shared, CollapsedPredictor):
            raise ValueError("a content covariate needs a collapsed predictor")
        self.words, self.prior, self.guide = shared.words, shared.prior, shared.guide
        self.pass_count, self.topics = shared.pass_count, topics

    def select_words(self, documents: DocumentBatch) -> tuple[DocumentBatch, WordWeights]:
        if documents.groups is None:
            return documents, self.words
        counts, word_topic = self.topics.select_cells(documents.counts, documents.groups)
        return replace(documents, counts=counts), WordWeights.from_fixed_topics(word_topic.T)
