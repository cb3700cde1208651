"""Storage of documents, as texts or token lists, in memory or on disk."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from sawtopic.corpus.chunked_table import ChunkedTable
from sawtopic.corpus.inputs import replace_nulls
from sawtopic.corpus.thread_pool import check_thread_pool
from sawtopic.corpus.tokenizer import join_tokens

MIN_BATCH_BYTES, BATCH_BYTES = 500_000, 6_000_000
SAMPLE_CHUNK_COUNT, SAMPLE_STRIDE = 32, 16


class Texts:
    """The documents in ``table``. ``extract_documents`` selects them from each chunk."""

    def __init__(
        self,
        table: ChunkedTable,
        extract_documents: Callable[[pl.DataFrame], pl.Series] = pl.DataFrame.to_series,
    ) -> None:
        self.table, self.extract_documents, self.shape = (
            table,
            extract_documents,
            (sum(table.row_counts),),
        )

    @classmethod
    def from_series(cls, documents: pl.Series) -> Texts:
        check_thread_pool()
        return cls(ChunkedTable([documents.to_frame()]))

    def __iter__(self) -> Iterator[pl.Series]:
        return map(self._load_chunk, range(len(self.table)))

    def iter_batches(self) -> Iterator[pl.Series]:
        """Yield batches of documents that are small enough to tokenize in one call."""
        for chunk in self:
            ends = join_tokens(chunk).str.len_bytes().cast(pl.Int64).cum_sum().to_numpy()
            # Split even a small corpus, so that every thread gets a batch.
            size = min(max(ends[-1] // pl.thread_pool_size() + 1, MIN_BATCH_BYTES), BATCH_BYTES)
            boundaries = [0, *(np.flatnonzero(np.diff(ends // size)) + 1), len(chunk)]
            yield from (chunk[start:stop] for start, stop in pairwise(boundaries))

    def sample(self) -> pl.Series:
        """Return evenly spaced documents, or all documents if they are in memory."""
        if not self.table.is_on_disk:
            return pl.concat(list(self))
        step = -(-len(self.table) // SAMPLE_CHUNK_COUNT)
        chunks = map(self._load_chunk, range(0, len(self.table), step))
        return pl.concat(_copy_series(chunk.gather_every(SAMPLE_STRIDE)) for chunk in chunks)

    @cached_property
    def distinct_mask(self) -> np.ndarray:
        """Whether each document is the first with its text, by 64-bit hash."""
        return pl.concat(chunk.hash() for chunk in self).is_first_distinct().to_numpy()

    def gather(self, rows: np.ndarray) -> pl.Series:
        starts = np.cumsum([0, *self.table.row_counts])
        chunk_indices = np.searchsorted(starts, rows, side="right") - 1
        selections = [
            _copy_series(
                self._load_chunk(index).gather(rows[chunk_indices == index] - starts[index])
            )
            for index in np.unique(chunk_indices).tolist() or [0]
        ]
        return pl.concat(selections).gather(np.argsort(np.argsort(chunk_indices, kind="stable")))

    def _load_chunk(self, index: int) -> pl.Series:
        check_thread_pool()
        return replace_nulls(self.extract_documents(self.table[index]))


def _copy_series(documents: pl.Series) -> pl.Series:
    """Copy the values, since a selection keeps the source series' buffers in memory."""
    return pl.Series(documents.name, documents.to_list(), documents.dtype)
