"""Sums of rows by document or cluster, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from sawtopic.stores.chunks import iter_row_chunks


def sum_by_unit(
    matrix: Any, rows: np.ndarray, units: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield completed units and the sums of their ``rows``. A unit is kept until its last row.

    ``matrix`` needs only a ``shape`` and row slices.
    """
    last_rows = np.zeros(units.max() + 1, np.intp)
    last_rows[units] = rows
    has_single_rows = np.array_equal(units, np.arange(len(rows)))
    pending, sums = units[:0], np.empty((0, matrix.shape[1]))
    for chunk in iter_row_chunks(matrix):
        selected = slice(*np.searchsorted(rows, [chunk.start, chunk.stop]))
        values = matrix[chunk][rows[selected] - chunk.start]
        if has_single_rows:
            yield units[selected], values
            continue
        pending, codes = np.unique(np.append(pending, units[selected]), return_inverse=True)
        sums = build_sum_matrix(codes, len(pending)) @ np.vstack([sums, values])
        complete = last_rows[pending] < chunk.stop
        yield pending[complete], sums[complete]
        pending, sums = pending[~complete], sums[~complete]


def build_sum_matrix(codes: np.ndarray, code_count: int, weights: Any = 1.0) -> sparse.csr_matrix:
    """Build the sparse matrix that sums rows by their ``codes``."""
    entries = np.broadcast_to(weights, len(codes)), (codes, np.arange(len(codes)))
    return sparse.csr_matrix(entries, (code_count, len(codes)))
