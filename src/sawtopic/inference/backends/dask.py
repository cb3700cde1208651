"""The backend that runs on a Dask cluster. Word sums are reduced on the workers."""

from __future__ import annotations

import copy
import pkgutil
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from sawtopic._version import __version__
from sawtopic.errors import InputError
from sawtopic.inference.backends.cpu import CPUBackend
from sawtopic.inference.core.blocks import HOST_BLOCKS, BlockSet
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.core.protocols import LocalStep
from sawtopic.inference.core.statistics import SufficientStatistics, sum_statistics
from sawtopic.inference.core.threads import ThreadPool, limit_blas_threads, open_thread_pool
from sawtopic.stores.chunks import iter_row_chunks, prefetch_results

MAX_ATTEMPTS, WORKER_TIMEOUT_SECONDS = 5, 120
TASK_ROWS, TASK_CELLS = 2048, 250_000


class WorkerBlocks(dict[int, Any]):
    """One worker's blocks by index. Dask would scatter the items of a plain dictionary."""


class PartialResult(NamedTuple):
    word_sums: np.ndarray
    statistics: dict[int, SufficientStatistics]  # by block index
    states: dict[int, Any]  # the updated blocks, if they have state


class DaskBackend:
    """Work that is lost with a worker is repeated on the others, with the same result.

    Immutable blocks stay on the workers. Blocks with state return after each step, since that
    state could not be recomputed if its worker were lost.
    """

    block_format = HOST_BLOCKS

    def __init__(self, client: Any, pool: ThreadPool) -> None:
        self.client, self.pool, self.local = client, pool, CPUBackend(pool)
        self._get_thread_counts()
        versions = client.run(pkgutil.resolve_name, "sawtopic:__version__", on_error="return")
        for worker, version in versions.items():
            if version != __version__ and not isinstance(version, OSError):  # the worker has died
                raise InputError(f"The worker {worker} needs sawtopic {__version__}: {version}.")

    def compute_statistics(
        self,
        step: LocalStep,
        blocks: BlockSet | list[Any],
        word_units: np.ndarray | float,
        word_counts: np.ndarray,
    ) -> SufficientStatistics:
        for attempt in range(MAX_ATTEMPTS):
            with self._tolerate_worker_loss(attempt):
                result = self._run_step(step, blocks, word_counts.shape, is_retry=attempt > 0)
                break
        if isinstance(blocks, list):
            blocks[:] = (copy.deepcopy(result.states[index]) for index in range(len(blocks)))
        accumulator = self.local.get_accumulator(word_counts.shape)
        accumulator.get_thread_sums()[:] = result.word_sums
        accumulator.collect_counts(word_units, word_counts)
        return sum_statistics([result.statistics[index] for index in range(len(blocks))])

    def map_chunks(
        self, function: Callable[[DocumentBatch], Any], documents: DocumentBatch
    ) -> Iterator[tuple[slice, Any]]:
        chunks, done_count = list(iter_row_chunks(documents.counts, TASK_ROWS, TASK_CELLS)), 0
        for attempt in range(MAX_ATTEMPTS):
            with self._tolerate_worker_loss(attempt):
                slots = _list_slots(self._get_thread_counts())
                tasks = zip(map(documents.select_rows, chunks[done_count:]), cycle(slots))
                submit = partial(self._submit_chunk, self._scatter_once(function))
                for result in prefetch_results(submit, tasks, 2 * len(slots)):
                    done_count += 1
                    yield chunks[done_count - 1], result
                return

    def _run_step(
        self, step: LocalStep, blocks: BlockSet | list[Any], shape: tuple[int, ...], is_retry: bool
    ) -> PartialResult:
        thread_counts, has_state = self._get_thread_counts(), isinstance(blocks, list)
        futures = {} if isinstance(blocks, list) else blocks.worker_futures
        is_placed = all(future.status == "finished" for future in futures.values())
        if is_retry or not is_placed or futures.keys() != thread_counts.keys():
            futures.clear()
            futures.update(self._scatter_blocks(blocks, thread_counts))
        arguments = self._scatter_once(step), shape, has_state
        results = [
            self._submit(_run_blocks, *arguments, future, thread_counts[worker], worker=worker)
            for worker, future in futures.items()
        ]
        while len(results) > 1:
            results = [*results[2:], self._submit(_merge_results, *results[:2])]
        return results[0].result()

    def _scatter_blocks(self, blocks: Any, thread_counts: dict[str, int]) -> dict[str, Any]:
        slots, futures = _list_slots(thread_counts), {}
        for worker in thread_counts:
            indices = (index for index in range(len(blocks)) if slots[index % len(slots)] == worker)
            assigned = WorkerBlocks((index, blocks[index]) for index in indices)
            [futures[worker]] = self.client.scatter([assigned], workers=[worker], hash=False)
        return futures

    def _scatter_once(self, value: Any) -> Any:
        """Send to one worker, from which the others fetch. A broadcast hangs if a worker dies."""
        return self.client.scatter([value], hash=False)[0]

    def _submit_chunk(self, function: Any, task: tuple[DocumentBatch, str]) -> Any:
        return self._submit(_run_chunk, function, task[0], worker=task[1])

    def _submit(
        self, function: Callable[..., Any], *arguments: Any, worker: str | None = None
    ) -> Any:
        placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
        return self.client.submit(function, *arguments, pure=False, **placement)

    def _get_thread_counts(self) -> dict[str, int]:
        try:
            self.client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        except TimeoutError as error:
            message = f"The Dask cluster has had no worker for {WORKER_TIMEOUT_SECONDS} seconds."
            raise InputError(message) from error
        return dict(sorted(self.client.nthreads().items()))

    @contextmanager
    def _tolerate_worker_loss(self, attempt: int) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except (CancelledError, KilledWorker, OSError) as error:
            if attempt + 1 == MAX_ATTEMPTS or self.client.status != "running":
                message = f"The Dask cluster has lost its workers or its scheduler: {error}"
                raise OSError(message) from error


def _list_slots(thread_counts: dict[str, int]) -> list[str]:
    """List each worker's address once per thread."""
    return [worker for worker, count in thread_counts.items() for _ in range(count)]


def _run_blocks(
    step: LocalStep,
    shape: tuple[int, ...],
    has_state: bool,
    blocks: WorkerBlocks,
    thread_count: int,
) -> PartialResult:
    # Deserialized arrays may be read-only, for which the kernels would be compiled again.
    step, blocks = copy.deepcopy(step), copy.deepcopy(blocks) if has_state else blocks
    with open_thread_pool(thread_count) as pool:
        backend = CPUBackend(pool)
        statistics = dict(zip(blocks, backend.run_blocks(step, blocks, blocks, shape), strict=True))
    word_sums = backend.get_accumulator(shape).sums.sum(axis=0, dtype=np.int32)
    return PartialResult(word_sums, statistics, blocks if has_state else {})


def _merge_results(first: PartialResult, second: PartialResult) -> PartialResult:
    return PartialResult(
        first.word_sums + second.word_sums,
        first.statistics | second.statistics,
        first.states | second.states,
    )


def _run_chunk(function: Callable[[DocumentBatch], Any], documents: DocumentBatch) -> Any:
    with limit_blas_threads():
        return function(documents)
