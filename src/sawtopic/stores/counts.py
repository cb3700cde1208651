"""Document-term matrices, in memory or on disk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from sawtopic.stores import temporary_file
from sawtopic.stores.chunks import iter_row_chunks


class Counts(Protocol):
    """The subset of the CSR interface that does not require the entries to be in memory."""

    shape: tuple[int, int]
    indptr: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> sparse.csr_matrix: ...


class CountFile:
    """CSR rows, stored consecutively in a temporary file."""

    def __init__(self, chunks: Iterable[sparse.csr_matrix]) -> None:
        """All ``chunks`` must have the same column count and dtype."""
        self.file, row_sizes = temporary_file.TemporaryFile(), [np.zeros(1, np.int64)]
        for chunk in chunks:
            self.entry_dtype = np.dtype([("word", np.int32), ("count", chunk.dtype)])
            entries = np.empty(chunk.nnz, self.entry_dtype)
            entries["word"], entries["count"] = chunk.indices, chunk.data
            self.file.write(entries.view(np.uint8))
            row_sizes.append(np.diff(chunk.indptr))
        self.indptr = np.concatenate(row_sizes).cumsum()
        self.shape = len(self.indptr) - 1, chunk.shape[1]

    def __getitem__(self, rows: slice | np.ndarray) -> sparse.csr_matrix:
        rows = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        starts, stops = self.indptr[rows], self.indptr[rows + 1]
        # Contiguous rows are fetched in one read.
        gaps = np.flatnonzero(starts[1:] != stops[:-1])
        range_starts, range_stops = (
            np.append(starts[:1], starts[gaps + 1]),
            np.append(stops[gaps], stops[-1:]),
        )
        byte_ranges = (
            np.array([range_starts, range_stops - range_starts]) * self.entry_dtype.itemsize
        )
        entries = np.frombuffer(
            b"".join(map(self.file.read, *byte_ranges.tolist())), self.entry_dtype
        )
        return sparse.csr_matrix(
            (
                entries["count"].copy(),
                entries["word"].copy(),
                np.append(0, np.cumsum(stops - starts)),
            ),
            (len(rows), self.shape[1]),
        )


class RowSelection:
    """A lazy view of ``rows``.

    ``transform`` is applied on read, and must keep the sparsity pattern.
    """

    def __init__(
        self,
        counts: Counts,
        rows: np.ndarray,
        transform: Callable[[sparse.csr_matrix], sparse.csr_matrix],
    ) -> None:
        self.counts, self.rows, self.transform = counts, rows, transform
        self.shape = len(rows), counts.shape[1]
        self.indptr = np.append(0, np.diff(counts.indptr)[rows].cumsum())

    def __getitem__(self, rows: slice | np.ndarray) -> sparse.csr_matrix:
        return self.transform(self.counts[self.rows[rows]])


def map_counts(
    counts: Counts, transform: Callable[[sparse.csr_matrix], sparse.csr_matrix]
) -> Counts:
    if sparse.issparse(counts):
        return transform(counts)
    return RowSelection(counts, np.arange(counts.shape[0]), transform)


def stack_counts(chunks: Iterable[sparse.csr_matrix]) -> Counts:
    """Stack ``chunks`` vertically: as a CSR matrix up to ``MEMORY_BYTES``, else as a file."""
    chunks, buffered, byte_count = iter(chunks), [], 0
    for chunk in chunks:
        buffered.append(chunk)
        byte_count += chunk.data.nbytes + chunk.indices.nbytes
        if byte_count > temporary_file.MEMORY_BYTES:
            return CountFile(chain((buffered.pop(0) for _ in range(len(buffered))), chunks))
    return buffered[0] if len(buffered) == 1 else sparse.vstack(buffered, format="csr")


def iter_count_chunks(counts: Counts) -> Iterator[sparse.csr_matrix]:
    return (counts[rows] for rows in iter_row_chunks(counts))


def load_counts(counts: Counts) -> sparse.csr_matrix:
    return (
        counts if sparse.issparse(counts) else sparse.vstack(list(iter_count_chunks(counts)), "csr")
    )


def hash_rows(counts: Counts) -> np.ndarray:
    """Return a random projection of each row. It is 0 only for an empty one.

    Equal rows, and almost surely no others, have equal projections.
    """
    direction = np.random.default_rng(0).uniform(1, 2, counts.shape[1])
    return np.concatenate([chunk @ direction for chunk in iter_count_chunks(counts)])


def compute_row_sums(counts: Any) -> np.ndarray:
    chunks = [counts] if sparse.issparse(counts) else iter_count_chunks(counts)
    return np.concatenate([chunk.sum(axis=1).A1 for chunk in chunks])


def compute_column_sums(counts: Any) -> np.ndarray:
    chunks = [counts] if sparse.issparse(counts) else iter_count_chunks(counts)
    return np.asarray(sum(chunk.sum(axis=0).A1 for chunk in chunks))
