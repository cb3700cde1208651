"""A thread pool whose results do not depend on the thread count."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

SHARD_ROWS = 1024

_thread_local = threading.local()


class ThreadPool:
    """Returns results in input order, so that sums have a fixed order."""

    def __init__(self, thread_count: int) -> None:
        self.thread_count = thread_count
        indices = list(range(thread_count))

        def initialize_thread() -> None:
            _thread_local.index = indices.pop()
            limit_blas_threads()  # MKL's limit is per thread; ``open_thread_pool`` restores others

        self.executor = ThreadPoolExecutor(thread_count, initializer=initialize_thread)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if len(items) == 1 or self.thread_count == 1:
            return [function(item) for item in items]
        return list(self.executor.map(function, items))

    def map_rows(self, function: Callable[[slice], Result], row_count: int) -> list[Result]:
        """Map over fixed shards of a matrix's rows."""
        starts = range(0, row_count, SHARD_ROWS)
        return self.map(function, (slice(start, start + SHARD_ROWS) for start in starts))

    @property
    def thread_index(self) -> int:
        """An index below ``thread_count`` that is unique among the running map's threads."""
        return getattr(_thread_local, "index", 0)


@contextmanager
def open_thread_pool(thread_count: int) -> Iterator[ThreadPool]:
    pool = ThreadPool(thread_count)
    with limit_blas_threads():
        try:
            yield pool
        finally:
            pool.executor.shutdown(cancel_futures=True)


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Use one BLAS thread: more would compete with the pool and change the rounding."""
    return _get_controller().limit(limits=1, user_api="blas")


@cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()
