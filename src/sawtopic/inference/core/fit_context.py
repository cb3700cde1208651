"""A solver's inputs, and how a corpus too large for a batch fit is divided."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.fit_loop import Callback
from sawtopic.inference.core.minibatches import Minibatches
from sawtopic.inference.core.progress import (
    Progress,
    ProgressCallback,
    ProgressReporter,
    ignore_progress,
)
from sawtopic.inference.core.protocols import Backend
from sawtopic.inference.core.threads import ThreadPool

DOCUMENT_WORK = 60  # work is counted in cells; a document's own update costs this many
MAX_SAMPLE_WORK, MAX_SAMPLE_FRACTION = 3_000_000, 0.5  # for initializing a stochastic fit
STEPS_PER_PASS, MIN_BATCH_SIZE = 16, 2048


def estimate_work(documents: DocumentBatch) -> int:
    return int(documents.counts.indptr[-1]) + DOCUMENT_WORK * len(documents)


def is_large(documents: DocumentBatch) -> bool:
    return estimate_work(documents) * MAX_SAMPLE_FRACTION > MAX_SAMPLE_WORK


def select_sample_rows(documents: DocumentBatch, seed: int) -> np.ndarray:
    fraction = min(MAX_SAMPLE_FRACTION, MAX_SAMPLE_WORK / estimate_work(documents))
    order = np.random.default_rng([seed, 1]).permutation(len(documents))
    return np.sort(order[: int(np.ceil(fraction * len(order)))])


@dataclass(frozen=True)
class FitContext:
    documents: DocumentBatch  # none is empty
    sample: DocumentBatch  # for the batch fit: ``documents``, or a sample if the fit is stochastic
    token_count: float
    word_totals: np.ndarray  # upper bounds on the column sums of ``documents``
    seed: int
    backend: Backend
    batch_size: int | None = None  # of the stochastic steps, if the user set it
    word_vectors: np.ndarray | None = None  # words x dimensions; zeros for a word without one
    progress: Progress = ignore_progress
    checkpoint: Callable[[str], Callback] | None = None  # returns a named stage's callback

    @property
    def pool(self) -> ThreadPool:
        return self.backend.pool

    @property
    def is_stochastic(self) -> bool:
        return self.sample is not self.documents

    @property
    def sample_fraction(self) -> float:
        return len(self.sample) / len(self.documents)

    def scale_pass_count(self, max_passes: int) -> int:
        """Return ``max_passes`` for a corpus that suits a batch fit, and fewer for a larger one."""
        passes = max_passes * MAX_SAMPLE_WORK / MAX_SAMPLE_FRACTION / estimate_work(self.documents)
        return int(np.clip(round(passes), 1, max_passes))

    def create_minibatches(
        self, documents: DocumentBatch, min_batch_size: int | None = None
    ) -> Minibatches:
        default_size = max(len(documents) // STEPS_PER_PASS, min_batch_size or MIN_BATCH_SIZE)
        return Minibatches(documents, self.batch_size or default_size, self.seed)

    def create_callbacks(
        self, stage: str, reporter: ProgressReporter, work_per_step: float = 1
    ) -> list[Callback]:
        """Return the callbacks of a resumable stage, whose state lists ``CHECKPOINT_FIELDS``."""
        progress = ProgressCallback(reporter, work_per_step)
        return [self.checkpoint(stage), progress] if self.checkpoint else [progress]
