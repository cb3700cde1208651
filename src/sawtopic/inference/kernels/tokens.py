"""Kernels of collapsed variational inference that store no responsibilities.

Zero-order collapsed inference (CVB0) gives a cell of count c the responsibilities

    r[k] = (a[k] - c r[k]) (b[k] - r[k]) / (L u[k])

where a is the word's count in each topic plus its prior, b the same for the document, u the
topics' sizes and L the normalizer. The usual method subtracts the previous pass's r, and so stores
cells x topics numbers. Here r is the same on both sides. Without the term in r squared,

    r[k] = a[k] b[k] / (L u[k] + a[k] + c b[k])

and only L, one number per cell, is kept between passes. Under a prior other than the Dirichlet, a
token adds an increment other than 1 to b, which multiplies the a[k] in the denominator.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sawtopic.inference.kernels.compilation import (
    HALF,
    ONE,
    ZERO,
    compile_formula,
    compile_host_kernel,
    compile_inline,
    compile_kernel,
    f32,
)
from sawtopic.inference.kernels.elementary import approximate_log, take_maximum
from sawtopic.inference.kernels.simd import (
    LANES,
    add_truncated_lanes,
    advance_offset,
    allocate_rows,
    broadcast_lanes,
    copy_columns,
    load_lanes,
    pad_rows,
    prefetch_lanes,
    store_lanes,
    sum_lanes,
)

# Large enough that the first pass leaves nothing out, and finds the normalizer's true scale.
INITIAL_NORMALIZER = 1e12
MIN_NORMALIZER = f32(1e-12)
MIN_MOMENTUM_RATIO = f32(0.3)  # momentum never reduces a weight below this fraction
LAG = 2
FIXED_POINT_SCALE = 2.0**30


@compile_host_kernel
def assign_tokens(
    words: np.ndarray,
    starts: np.ndarray,
    documents: np.ndarray,
    counts: np.ndarray,
    normalizers: np.ndarray,
    word_weights: np.ndarray,
    document_weights: np.ndarray,
    document_increments: np.ndarray | None,
    topic_sizes: np.ndarray,
    word_increment: np.float32,
    word_units: np.ndarray,
    word_sums: np.ndarray,
    topic_counts: np.ndarray,
    squared_responsibilities: np.ndarray,
) -> None:
    """Assign a block's tokens to topics, adding them to ``topic_counts`` and ``word_sums``.

    ``word_sums`` (words x topics) counts in integer ``word_units``, which add exactly in any order.
    If it has no rows, the topics are fixed. An increment of 0 leaves nothing out on that side.

    One loop weighs a cell's topics and adds the tokens of the cell ``LAG`` steps earlier, whose
    scale is known by then. So the divisions overlap with the stores, and nothing waits for a sum.
    """
    n_topics, cell_count, learning = len(topic_sizes), len(counts), len(word_sums) > 0
    if cell_count == 0:
        return
    weights, sums = pad_rows(document_weights), pad_rows(topic_counts)
    increments = weights if document_increments is None else pad_rows(document_increments)
    buffer, squares = allocate_rows(3 + LAG, n_topics), allocate_rows(len(weights), LANES)
    sizes, word_row, word_tokens, pending = buffer[0], buffer[1], buffer[2], buffer[3:]
    for k in range(len(sizes)):
        sizes[k] = topic_sizes[k] if k < n_topics else ONE
    scales, width, loaded_words, flushed_words = np.zeros(LAG, np.float32), len(sizes), 0, 0
    for step in range(cell_count + LAG):
        cell, earlier_cell, slot = min(step, cell_count - 1), max(step - LAG, 0), step % LAG
        if cell == starts[loaded_words]:
            _load_word_row(words, loaded_words, word_weights, word_row)
            loaded_words += 1
        row, earlier_row = np.intp(documents[cell]), np.intp(documents[earlier_cell])
        normalizer, left_out, scale = normalizers[cell], counts[cell] * word_increment, scales[slot]
        total = square = broadcast_lanes(ZERO)
        k = 0
        while k < width:
            index, earlier_index = row * width + k, earlier_row * width + k
            prefetch_lanes(sums, index)
            a, b = load_lanes(word_row, k), load_lanes(weights, index)
            own = a if document_increments is None else a * load_lanes(increments, index)
            weight = a * b / (left_out * b + (normalizer * load_lanes(sizes, k) + own))
            tokens = load_lanes(pending, slot * width + k) * scale
            store_lanes(sums, earlier_index, load_lanes(sums, earlier_index) + tokens)
            if learning:
                store_lanes(word_tokens, k, load_lanes(word_tokens, k) + tokens)
            store_lanes(pending, slot * width + k, weight)
            total += weight
            square += tokens * tokens
            k = advance_offset(k)
        square *= ONE / max(counts[earlier_cell], MIN_NORMALIZER)
        store_lanes(squares, earlier_row * LANES, load_lanes(squares, earlier_row * LANES) + square)
        if step < cell_count:
            total_weight = sum_lanes(total)
            normalizers[cell] = max(normalizer * total_weight, MIN_NORMALIZER)
            scales[slot] = counts[cell] / total_weight
        if learning and step + 1 - LAG == starts[flushed_words + 1]:
            _flush_word_tokens(words, flushed_words, word_tokens, word_units, word_sums)
            flushed_words += 1
    copy_columns(sums, topic_counts)
    for d in range(len(weights)):
        squared_responsibilities[d] = sum_lanes(load_lanes(squares, d * LANES))


@compile_inline
def _load_word_row(words: np.ndarray, index: int, weights: np.ndarray, out: np.ndarray) -> None:
    """Copy the row of ``words[index]``, and prefetch that of the next word."""
    n_topics = weights.shape[1]
    word, next_word = words[index], words[min(index + 1, len(words) - 1)]
    vector_end = n_topics - n_topics % LANES
    k = 0
    while k < vector_end:
        prefetch_lanes(weights, next_word * n_topics + k)
        store_lanes(out, k, load_lanes(weights, word * n_topics + k))
        k = advance_offset(k)
    for k in range(vector_end, n_topics):
        out[k] = weights[word, k]


@compile_inline
def _flush_word_tokens(
    words: np.ndarray, index: int, tokens: np.ndarray, units: np.ndarray, sums: np.ndarray
) -> None:
    """Move ``tokens`` to the sums of ``words[index]``, and prefetch those of the next word."""
    n_topics, word, next_word = sums.shape[1], words[index], words[min(index + 1, len(words) - 1)]
    vector_end, units_per_token = n_topics - n_topics % LANES, ONE / units[word]
    k = 0
    while k < vector_end:
        prefetch_lanes(sums, next_word * n_topics + k)
        rounded = load_lanes(tokens, k) * units_per_token + HALF
        add_truncated_lanes(sums, word * n_topics + k, rounded)
        store_lanes(tokens, k, broadcast_lanes(ZERO))
        k = advance_offset(k)
    for k in range(vector_end, n_topics):
        sums[word, k] += np.int32(tokens[k] * units_per_token + HALF)
        tokens[k] = ZERO


@compile_formula
def compute_log_remainder(length: Any, weight: Any, own_weight: Any) -> Any:
    """Return the log of a document's total weight without the mean token's own."""
    remainder = weight - own_weight / take_maximum(length, ONE)
    return approximate_log(take_maximum(remainder, f32(0.01) * weight))


@compile_host_kernel
def compute_log_likelihood(
    counts: np.ndarray,
    normalizers: np.ndarray,
    document_weights: np.ndarray,
    document_increments: np.ndarray | None,
    topic_counts: np.ndarray,
) -> float:
    """Return the sum over tokens of their log probability given all others, after an assignment.

    That probability is the cell's normalizer over its document's weights, less the token's own.
    """
    total = ZERO
    for cell in range(len(counts)):
        total += counts[cell] * approximate_log(normalizers[cell])
    for d in range(len(topic_counts)):
        length, weight, own_weight = ZERO, ZERO, ZERO
        for k in range(topic_counts.shape[1]):
            increment = ONE if document_increments is None else document_increments[d, k]
            length += topic_counts[d, k]
            weight += document_weights[d, k]
            own_weight += increment * topic_counts[d, k]
        total -= length * compute_log_remainder(length, weight, own_weight)
    return float(total)


@compile_kernel
def collect_word_sums(
    word_sums: np.ndarray, word_units: np.ndarray, first_word: int, out: np.ndarray
) -> None:
    """Move the sums (threads x words x topics) from ``first_word`` on into ``out``, as floats."""
    for row in range(len(out)):
        word = first_word + row
        total = word_sums[0, word]
        for thread in range(1, len(word_sums)):
            part = word_sums[thread, word]
            for k in range(len(total)):
                total[k] += part[k]
                part[k] = 0
        for k in range(len(total)):
            out[row, k] = f32(total[k]) * word_units[word]
            total[k] = 0


@compile_formula
def extrapolate_weight(current: Any, previous: Any, prior: Any, momentum: Any) -> Any:
    """The step is relative, since counts grow and decay geometrically."""
    old, new = previous + prior, current + prior
    extrapolated = new + new * momentum * (new - old) / (HALF * (new + old))
    return take_maximum(take_maximum(extrapolated, MIN_MOMENTUM_RATIO * new), prior)


@compile_host_kernel
def extrapolate_weights(
    current: np.ndarray,
    previous: np.ndarray,
    prior: np.ndarray,
    momentum: np.float32,
    out: np.ndarray,
) -> None:
    """Set ``out`` to ``current + prior``, extrapolated along the change from ``previous``."""
    for row in range(out.shape[0]):
        for k in range(out.shape[1]):
            out[row, k] = extrapolate_weight(
                current[row, k], previous[row, k], prior[row, k], momentum
            )
