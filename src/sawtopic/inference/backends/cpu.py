"""The backend that runs on this process's threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from sawtopic.inference.backends.accumulator import WordAccumulator
from sawtopic.inference.core.blocks import HOST_BLOCKS, BlockSet, iter_block_rows
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.protocols import LocalStep
from sawtopic.inference.core.statistics import SufficientStatistics, sum_statistics
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.stores.chunks import prefetch_results

PREFETCH_PER_THREAD = 4


class CPUBackend:
    block_format = HOST_BLOCKS

    def __init__(self, pool: ThreadPool) -> None:
        self.pool = pool
        self._accumulator: WordAccumulator | None = None

    @property
    def local(self) -> CPUBackend:
        return self

    def get_accumulator(self, shape: tuple[int, ...]) -> WordAccumulator:
        """Return a zeroed accumulator, which is reused while the shape stays the same."""
        if self._accumulator is None or self._accumulator.shape != shape:
            self._accumulator = WordAccumulator(shape, self.pool)
        return self._accumulator

    def run_blocks(
        self, step: LocalStep, blocks: Any, indices: Iterable[int], shape: tuple[int, ...]
    ) -> list[SufficientStatistics]:
        """Return each block's statistics, and leave the word sums in the accumulator."""
        accumulator = self.get_accumulator(shape)
        return self.pool.map(
            lambda index: step(blocks[index], index, accumulator.get_thread_sums()), indices
        )

    def compute_statistics(
        self,
        step: LocalStep,
        blocks: BlockSet | list[Any],
        word_units: np.ndarray | float,
        word_counts: np.ndarray,
    ) -> SufficientStatistics:
        statistics = self.run_blocks(step, blocks, range(len(blocks)), word_counts.shape)
        self.get_accumulator(word_counts.shape).collect_counts(word_units, word_counts)
        return sum_statistics(statistics)

    def map_chunks(
        self, function: Callable[[DocumentBatch], Any], documents: DocumentBatch
    ) -> Iterator[tuple[slice, Any]]:
        def run_chunk(rows: slice) -> tuple[slice, Any]:
            return rows, function(documents.select_rows(rows))

        chunks = list(iter_block_rows(documents.counts))
        if len(chunks) < 2:
            return map(run_chunk, chunks)
        executor, depth = self.pool.executor, PREFETCH_PER_THREAD * self.pool.thread_count
        return prefetch_results(lambda rows: executor.submit(run_chunk, rows), chunks, depth)
