"""Dictionary encoding of strings, which is the largest cost of counting words."""

from __future__ import annotations

import numpy as np
import polars as pl


def encode_strings(strings: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Return each string's index among the distinct strings, and those strings (unordered).

    Strings are compared by 64-bit hash. This takes a third of the time of polars' ``group_by``.
    """
    representatives = _find_representatives(strings.hash().to_numpy())
    distinct_rows = np.flatnonzero(representatives == np.arange(len(strings), dtype=np.int32))
    codes = np.empty(len(strings), np.int32)
    codes[distinct_rows] = np.arange(len(distinct_rows))
    return codes.take(representatives), strings.gather(distinct_rows)


def _find_representatives(hashes: np.ndarray) -> np.ndarray:
    """Return, for each hash, the index of one occurrence that is the same for all equal hashes."""
    table = np.empty(len(hashes) // 2 | 1, np.int32)
    slots = ((hashes >> 32) * len(table) >> 32).view(np.int64)
    table[slots] = np.arange(len(hashes), dtype=np.int32)
    representatives = table.take(slots)
    # One hash won each slot. The others are resolved in a smaller table, by their other bits.
    if len(collided := np.flatnonzero(hashes.take(representatives) != hashes)):
        rotated = hashes[collided] << 21 | hashes[collided] >> 43
        representatives[collided] = collided[_find_representatives(rotated)]
    return representatives
