"""The Triton programs of the two steps that would need a three-dimensional temporary array.

A program holds a tile of documents x topics. Sums over documents are atomic additions of 64-bit
integers, which are exact in any order, so a fit repeats exactly. ``kernels/`` has the equations.
"""

from __future__ import annotations

import triton
import triton.language as tl


@triton.jit
def assign_tokens(
    words: tl.tensor,
    starts: tl.tensor,
    counts: tl.tensor,
    normalizers: tl.tensor,
    word_weights: tl.tensor,
    document_weights: tl.tensor,
    document_increments: tl.tensor,
    topic_sizes: tl.tensor,
    units_per_token: tl.tensor,
    word_sums: tl.tensor,
    topic_counts: tl.tensor,
    squared_responsibilities: tl.tensor,
    word_increment: tl.tensor,
    min_normalizer: tl.tensor,
    document_count: tl.tensor,
    n_topics: tl.tensor,
    HAS_INCREMENTS: tl.constexpr,
    LEARNING: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    topics = tl.arange(0, COLUMNS)[None, :]
    is_row, is_topic = rows < document_count, topics < n_topics
    offsets, is_entry = rows[:, None] * n_topics + topics, is_row[:, None] & is_topic
    b = tl.load(document_weights + offsets, is_entry, 0.0)
    increments = tl.load(document_increments + offsets, is_entry, 1.0) if HAS_INCREMENTS else 1.0
    sizes = tl.load(topic_sizes + topics, is_topic, 1.0)
    cells, stops = tl.load(starts + rows, is_row, 0), tl.load(starts + rows + 1, is_row, 0)
    sums, squares = tl.zeros((ROWS, COLUMNS), tl.float32), tl.zeros((ROWS, COLUMNS), tl.float32)
    remaining = tl.max(stops - cells)
    while remaining > 0:
        is_cell = cells < stops
        word = tl.load(words + cells, is_cell, 0).to(tl.int64)
        count = tl.load(counts + cells, is_cell, 0.0)
        normalizer = tl.load(normalizers + cells, is_cell, 1.0)
        word_offsets, is_weight = word[:, None] * n_topics + topics, is_cell[:, None] & is_topic
        a = tl.load(word_weights + word_offsets, is_weight, 0.0)
        left_out = increments * a + (count * word_increment)[:, None] * b
        weights = a * b / (normalizer[:, None] * sizes + left_out)
        total = tl.where(is_cell, tl.sum(weights, 1), 1.0)
        tl.debug_barrier()  # every thread that shares a row must read its normalizer first
        tl.store(normalizers + cells, tl.maximum(normalizer * total, min_normalizer), is_cell)
        responsibilities = weights * (1.0 / total)[:, None]
        tokens = responsibilities * count[:, None]
        sums += tokens
        squares += tokens * responsibilities
        if LEARNING:
            scale = tl.load(units_per_token + word, is_cell, 0.0)
            units = (tokens * scale[:, None] + 0.5).to(tl.int64)
            tl.atomic_add(word_sums + word_offsets, units, is_weight, sem="relaxed")
        cells += 1
        remaining -= 1
    tl.store(topic_counts + offsets, sums, is_entry)
    tl.store(squared_responsibilities + rows, tl.sum(squares, 1), is_row)


@triton.jit
def assign_tables(
    tables: tl.tensor,
    own_tables: tl.tensor,
    normalizers: tl.tensor,
    base_shares: tl.tensor,
    parent_weights: tl.tensor,
    links: tl.tensor,
    totals: tl.tensor,
    parent_counts: tl.tensor,
    link_sums: tl.tensor,
    units_per_table: tl.tensor,
    n_parents: tl.tensor,
    document_count: tl.tensor,
    n_topics: tl.tensor,
    LEARNING: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Write the sum of all shares to ``totals``, and split the tables by those shares."""
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    topics = tl.arange(0, COLUMNS)
    is_row, is_topic = rows < document_count, topics < n_topics
    offsets = rows[:, None] * n_topics + topics[None, :]
    is_entry = is_row[:, None] & is_topic[None, :]
    own = tl.load(own_tables + offsets, is_entry, 0.0)
    normalizer = tl.load(normalizers + offsets, is_entry, 1.0)
    total = tl.load(base_shares + offsets, is_entry, 1.0)
    for j in range(n_parents):
        link = tl.load(links + j * n_topics + topics, is_topic, 0.0)[None, :]
        weight = tl.load(parent_weights + rows * n_parents + j, is_row, 0.0)[:, None]
        total += weight * link / (normalizer + own * link)
    tl.store(totals + offsets, total, is_entry)
    scale = tl.load(tables + offsets, is_entry, 0.0) / total
    for j in range(n_parents):
        link = tl.load(links + j * n_topics + topics, is_topic, 0.0)[None, :]
        weight = tl.load(parent_weights + rows * n_parents + j, is_row, 0.0)[:, None]
        shares = scale * weight * link / (normalizer + own * link)
        tl.store(parent_counts + rows * n_parents + j, tl.sum(shares, 1), is_row)
        if LEARNING:
            units = (tl.sum(shares, 0) * units_per_table + 0.5).to(tl.int64)
            tl.atomic_add(link_sums + j * n_topics + topics, units, is_topic, sem="relaxed")
