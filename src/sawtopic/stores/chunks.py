"""Iteration over chunks of rows."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

CHUNK_ROWS, CHUNK_CELLS = 8192, 500_000
CACHED_ROWS = 128  # few enough for a transpose to stay in the CPU cache
MAX_THREAD_COUNT = 8  # each holds a chunk in memory

Item = TypeVar("Item")


def iter_row_chunks(
    matrix: Any, max_rows: int = CHUNK_ROWS, max_cells: int = CHUNK_CELLS
) -> Iterator[slice]:
    """Yield slices of up to ``max_rows`` rows. A sparse chunk ends at ``max_cells`` entries."""
    start, row_count, starts = 0, matrix.shape[0], getattr(matrix, "indptr", None)
    while start < row_count:
        size = max_rows
        if starts is not None:
            size = int(np.searchsorted(starts[start : start + size] - starts[start], max_cells))
        yield slice(start, min(start + size, row_count))
        start += size


def transpose_rows(matrix: np.ndarray) -> np.ndarray:
    """Return ``matrix.T`` in C order, several times as fast as one copy of a tall matrix."""
    result = np.empty(matrix.shape[::-1], matrix.dtype)
    for rows in iter_row_chunks(matrix, CACHED_ROWS):
        result[:, rows] = matrix[rows].T
    return result


def map_in_threads(
    function: Callable[[Item], Any], items: Iterable[Item], thread_count: int
) -> Iterator[Any]:
    """Yield the results in order, with a bounded number of items in memory."""
    remaining, thread_count = iter(items), min(thread_count, MAX_THREAD_COUNT)
    first_items = list(islice(remaining, 2))
    is_serial = len(first_items) < 2 or thread_count == 1
    items = chain(iter(first_items), remaining)
    del first_items  # frees the first items once they are processed
    if is_serial:  # in a new thread, polars would compile every regex again
        yield from map(function, items)
        return
    with ThreadPoolExecutor(thread_count) as pool:
        yield from prefetch_results(
            lambda item: pool.submit(function, item), items, thread_count + 1
        )


def prefetch_results(
    submit: Callable[[Item], Any], items: Iterable[Item], depth: int
) -> Iterator[Any]:
    """Yield the results of ``submit``'s futures in order, with at most ``depth`` pending."""
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= depth:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
