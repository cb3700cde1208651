"""Blocks of documents: the unit of parallel work."""

from __future__ import annotations

from collections.abc import Iterator
from functools import singledispatch
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sawtopic.inference.core.arrays import HOST
from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.stores.chunks import iter_row_chunks


class BlockFormat(NamedTuple):
    """The device and the size of a backend's blocks."""

    like: Any  # an array on the device
    max_documents: int
    max_cells: int


# Small enough for a block's documents x topics arrays to stay in one core's cache.
BLOCK_DOCUMENTS = 256
HOST_BLOCKS = BlockFormat(HOST, BLOCK_DOCUMENTS, 65_536)


class Cells(NamedTuple):
    """A block's non-zero counts by word: ``words[i]`` has cells ``starts[i]:starts[i + 1]``.

    On a GPU they are by document: ``starts`` delimits the documents, and each cell has a word.
    """

    words: np.ndarray
    starts: np.ndarray
    documents: np.ndarray
    counts: np.ndarray


@singledispatch
def build_cells(like: Any, counts: sparse.csr_matrix) -> Cells:
    """Return the cells on the device of the array ``like``."""
    by_word = counts.tocsc()
    words = np.flatnonzero(np.diff(by_word.indptr))
    return Cells(
        words.astype(np.uint32),
        np.append(by_word.indptr[words], by_word.nnz).astype(np.uint32),
        by_word.indices.astype(np.uint16),
        by_word.data.astype(np.float32),
    )


class BlockSet:
    """Some rows of a corpus as blocks, each of which is loaded when it is indexed."""

    def __init__(
        self, documents: DocumentBatch, rows: np.ndarray, block_format: BlockFormat = HOST_BLOCKS
    ) -> None:
        self.documents, self.rows = documents, rows
        offsets = documents.counts.indptr
        indptr = np.append(0, np.cumsum(offsets[rows + 1] - offsets[rows]))
        selection = SimpleNamespace(shape=rows.shape, indptr=indptr)
        self.slices = list(iter_block_rows(selection, block_format))
        self.worker_futures: dict[str, Any] = {}  # the copies on a cluster, by worker address

    def __len__(self) -> int:
        return len(self.slices)

    def __getitem__(self, index: int) -> DocumentBatch:
        return self.documents.select_rows(self.rows[self.slices[index]])


def iter_block_rows(counts: Any, block_format: BlockFormat = HOST_BLOCKS) -> Iterator[slice]:
    """Yield each block's rows. They depend on the counts alone, never on the thread count."""
    return iter_row_chunks(counts, block_format.max_documents, block_format.max_cells)


def split_rows(rows: np.ndarray, max_size: int) -> list[np.ndarray]:
    """Split into the fewest parts of at most ``max_size``, equal in size so that none is tiny."""
    return np.array_split(rows, -(-len(rows) // max_size))
