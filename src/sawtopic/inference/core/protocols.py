"""The interfaces of a document prior, a word prior and a backend."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from sawtopic.inference.core.arrays import HOST
from sawtopic.inference.core.blocks import BlockFormat, BlockSet
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.statistics import SufficientStatistics
from sawtopic.inference.core.threads import ThreadPool

# Given a block, its index and words x topics int32 sums to add to, return its statistics.
LocalStep = Callable[[Any, int, np.ndarray], SufficientStatistics]


@dataclass(kw_only=True)
class DocumentPosterior:
    """A block's variational state. Its arrays are documents x topics.

    A document weights its topics by ``pseudocounts + evidence``, and one token adds
    ``increments`` to those weights. Under a Dirichlet these are the counts and 1, given as None.
    """

    pseudocounts: np.ndarray
    evidence: np.ndarray | None = None
    increments: np.ndarray | None = None
    features: Any = None  # documents x features, under a prior with a regression
    squared_responsibilities: Any = 0  # summed per document, by the last token assignment


class DocumentPrior(Protocol):
    """A prior on documents' mixtures. ``topic_counts`` is a block's documents x topics."""

    def create_posterior(self, documents: DocumentBatch, like: Any = HOST) -> Any:
        """Return the posterior before any token is seen, on the device of the array ``like``."""

    def update_posterior(self, posterior: Any, topic_counts: np.ndarray, *, learning: bool) -> Any:
        """Update ``posterior`` in place. If ``learning``, return the block's ``Statistics``."""

    def update_parameters(self, statistics: Any) -> Self:
        """Return the prior that fits the statistics of all blocks (the M-step)."""

    def compute_mixtures(self, posterior: Any, topic_counts: np.ndarray) -> list[np.ndarray]:
        """Return unnormalized documents x topics mixtures for each level."""

    def draw_mixtures(self, document_count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw mixtures of level 0."""


class MergeablePrior(DocumentPrior, Protocol):
    """A document prior under which the number of topics can be searched."""

    def merge_topics(self, mapping: np.ndarray) -> Self:
        """Return the prior in which topic ``k`` is part of topic ``mapping[k]``."""


class WordPrior(Protocol):
    """A prior on topics' words. Its arrays are words x topics."""

    @property
    def update_interval(self) -> int:
        """The number of batch passes between updates."""

    def fill_pseudocounts(self, out: np.ndarray) -> None:
        """Write the pseudocounts that hold until the first update."""

    def update_parameters(
        self, word_counts: np.ndarray, document_prior: Any, out: np.ndarray, pool: ThreadPool
    ) -> Self:
        """Return the updated prior, and replace the pseudocounts in ``out``."""


class Backend(Protocol):
    """Runs local steps. Its results do not depend on the number of threads or workers."""

    @property
    def pool(self) -> ThreadPool:
        """This process's threads, for the global steps."""

    @property
    def block_format(self) -> BlockFormat:
        """The format of the blocks that have state."""

    @property
    def local(self) -> Backend:
        """The backend that runs in this process."""

    def compute_statistics(
        self,
        step: LocalStep,
        blocks: BlockSet | list[Any],
        word_units: np.ndarray | float,
        word_counts: np.ndarray,
    ) -> SufficientStatistics:
        """Run ``step`` on every block, and sum the statistics in block order.

        The blocks are immutable documents or, in a list, states that ``step`` updates. The integer
        word sums, times each word's unit, are written to ``word_counts`` (words x topics).
        """

    def map_chunks(
        self, function: Callable[[DocumentBatch], Any], documents: DocumentBatch
    ) -> Iterator[tuple[slice, Any]]:
        """Yield consecutive chunks of rows, each with the result of ``function``."""
