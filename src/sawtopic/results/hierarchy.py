"""The result type that every model passes to tables and metrics."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Integral

import numpy as np
from scipy import sparse

from sawtopic.corpus.key_phrases import KeyPhrases
from sawtopic.errors import InputError
from sawtopic.stores.chunks import CACHED_ROWS, iter_row_chunks

MIN_LIVE_SHARE = 1e-4  # a topic with a smaller share of the tokens counts as dead
TOPIC_ID_PATTERN = re.compile(r"L([0-9]{1,9})_([0-9]{1,9})", re.IGNORECASE)


def is_topic_id(text: object) -> bool:
    return TOPIC_ID_PATTERN.fullmatch(str(text)) is not None


def format_topic_id(level: int, index: int) -> str:
    return f"L{level}_{index:02d}"


def parse_topic_id(topic: str) -> tuple[int, int]:
    """Return the level and the index. Raise ``ValueError`` if ``topic`` is not an id."""
    if not (match := TOPIC_ID_PATTERN.fullmatch(str(topic))):
        raise ValueError(f"{topic!r} is not a topic id")
    return int(match[1]), int(match[2])


def build_group_matrix(
    groups: np.ndarray, group_count: int, weights: np.ndarray
) -> sparse.csr_array:
    """Return groups x members, with each member's weight. A group of -1 excludes the member."""
    members = np.flatnonzero(groups >= 0)
    entries = weights[members], (groups[members], members)
    return sparse.csr_array(entries, (group_count, len(groups)))


def sum_by_group(values: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
    """Sum the last axis by ``groups``, in which -1 excludes a column.

    Unlike BLAS, a sparse product rounds each row independently of the others.
    """
    matrix = build_group_matrix(groups, group_count, np.ones(len(groups)))
    if values.ndim == 1:
        return matrix @ values
    sums = np.empty((len(values), group_count), np.result_type(matrix.dtype, values))
    for rows in iter_row_chunks(values, 2 * CACHED_ROWS):
        sums[rows] = (matrix @ values[rows].T).T
    return sums


@dataclass(frozen=True)
class Hierarchy:
    """The levels of topics. Level 0 is next to the words; a flat model has only that level."""

    vocabulary: list[str]
    components: np.ndarray  # topics of level 0 x words; rows sum to 1
    links: list[np.ndarray]  # links[l]: topics of level l + 1 x topics of level l; rows sum to 1
    latent_shares: list[np.ndarray]  # the corpus's mean posterior mixture at each level
    correlation: np.ndarray | None = None  # between the topics of level 0, if the model has one
    frequent_words: Sequence[int] = ()  # word indices eligible for background subtraction
    # The cells of ``components`` that were scaled for coherence, as 2 x cells, and their factors.
    coherence_scaling: tuple[np.ndarray, np.ndarray] | None = None
    # Whether views show ``topic_words`` for a parent, instead of the mean of its own children.
    has_linked_words: bool = False
    key_phrases: KeyPhrases | None = None  # of which labels are composed
    background: int | None = None  # the topic of level 0 that holds the filler words
    word_floors: np.ndarray | None = None  # of each topic: the probability due to its word prior
    has_embeddings: bool = False  # whether documents' embeddings guided the fit

    def __post_init__(self) -> None:
        expected = list(zip(self.sizes, (len(self.vocabulary), *self.sizes), strict=False))
        if [array.shape for array in (self.components, *self.links)] != expected:
            raise ValueError("components, links, latent_shares and vocabulary differ in size")

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.latent_shares))

    @cached_property
    def shares(self) -> list[np.ndarray]:
        """Each topic's share of the corpus. A parent's is the sum of its children's."""
        return self.sum_levels(self.latent_shares[0])

    def sum_levels(self, shares: np.ndarray) -> list[np.ndarray]:
        """Return the shares at every level. The last axis of ``shares`` indexes level 0."""
        levels = [shares]
        for matrix in self._parent_matrices:
            levels.append(np.ascontiguousarray((matrix @ levels[-1].T).T))
        return levels

    @cached_property
    def _parent_matrices(self) -> list[sparse.csr_array]:
        return [
            build_group_matrix(self.find_parents(level), parent_count, np.ones(child_count))
            for level, (child_count, parent_count) in enumerate(pairwise(self.sizes))
        ]

    @cached_property
    def topic_words(self) -> list[np.ndarray]:
        """Topics x words by level. A parent's row is the link-weighted mean of its children's."""
        levels = [self.components]
        for links in self.links:
            levels.append(links @ levels[-1])
        return levels

    @cached_property
    def word_topic(self) -> np.ndarray:
        """The transpose of ``components``, C-contiguous."""
        return np.ascontiguousarray(self.components.T)

    @cached_property
    def word_shares(self) -> np.ndarray:
        """Each word's marginal probability under the model."""
        return self.shares[0] @ self.components

    def compute_unregularized_components(self) -> np.ndarray:
        """Return the topics of level 0 as the counts alone estimate them."""
        components = self.components.copy()
        if self.coherence_scaling is not None:
            cells, factors = self.coherence_scaling
            components[*cells] /= factors
        if self.word_floors is not None:  # a tenth remains, so that no probability is zero
            components -= 0.9 * np.minimum(self.word_floors, components.min(axis=1))[:, None]
        return components / components.sum(axis=1, keepdims=True)

    def validate_level(self, level: int) -> int:
        if not (isinstance(level, Integral) and 0 <= level < len(self.sizes)):
            raise InputError(f"No level {level!r}: the levels are 0 to {len(self.sizes) - 1}.")
        return level

    def get_ids(self, level: int) -> list[str]:
        return [format_topic_id(level, index) for index in range(self.sizes[level])]

    def locate_topic(self, topic: str) -> tuple[int, int]:
        """Return the level and the index of the topic whose id is ``topic``."""
        level, index = parse_topic_id(topic) if is_topic_id(topic) else (len(self.sizes), 0)
        if level >= len(self.sizes) or index >= self.sizes[level]:
            last_id = format_topic_id(len(self.sizes) - 1, self.sizes[-1] - 1)
            raise InputError(f'No topic "{topic}": ids range from L0_00 to {last_id}.')
        return level, index

    def find_parents(self, level: int) -> np.ndarray:
        """Return each topic's parent: the index in ``level + 1`` with the largest link weight."""
        return self.links[level].argmax(axis=0)
