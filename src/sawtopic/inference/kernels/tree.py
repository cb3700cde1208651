"""The kernel that passes a document's counts up one level, and its prior down."""

from __future__ import annotations

import numpy as np

from sawtopic.inference.kernels.compilation import ONE, ZERO, compile_host_kernel, f32
from sawtopic.inference.kernels.simd import (
    LANES,
    allocate_rows,
    broadcast_lanes,
    load_lanes,
    store_lanes,
    sum_lanes,
)
from sawtopic.inference.kernels.tables import estimate_poisson_tables

MIN_PSEUDOCOUNT, MIN_LINK = f32(1e-8), f32(1e-12)


@compile_host_kernel
def propagate_level(
    counts: np.ndarray,
    pseudocounts: np.ndarray,
    parent_counts: np.ndarray,
    parent_pseudocounts: np.ndarray,
    links: np.ndarray,
    parent_weight: np.float32,
    base_weights: np.ndarray,
    leave_out: np.float32,
    link_tables: np.ndarray,
    base_tables: np.ndarray,
) -> None:
    """Update ``pseudocounts`` (documents x topics) and ``parent_counts`` (documents x parents).

    A topic's pseudocount is ``base_weights + parent_weight * (parent mixture @ links)``. Its
    expected tables are split between the base and the parents, and added to ``base_tables`` and, if
    it has rows, ``link_tables``. If ``leave_out`` is 1, a topic's own table is left out of the
    parents' mixture, as in ``tokens.py``: otherwise each token would raise its own prior.
    """
    n_parents, n_topics = links.shape
    learning, even_count = len(link_tables) > 0, n_parents + n_parents % 2
    buffer, by_parent = allocate_rows(4, n_topics), allocate_rows(2 * even_count, LANES)
    tables, own_tables, normalizers, totals = buffer[0], buffer[1], buffer[2], buffer[3]
    shares, parent_tables = by_parent[:even_count], by_parent[even_count:]
    weights, width = np.zeros(even_count, np.float32), len(tables)
    # These two have a row for each vector of topics, which the loops over parents read in order.
    inverse_links = allocate_rows(width // LANES, even_count * LANES)
    link_sums = allocate_rows(learning * width // LANES, even_count * LANES)
    inverse_links[:] = ONE
    for j in range(n_parents):
        for k in range(n_topics):
            inverse_links[k // LANES, j * LANES + k % LANES] = ONE / max(links[j, k], MIN_LINK)
    for k in range(n_topics, width):
        normalizers[k] = totals[k] = ONE
    for d in range(len(counts)):
        parent_total = ZERO
        for j in range(n_parents):
            weights[j] = parent_counts[d, j] + parent_pseudocounts[d, j]
            parent_total += weights[j]
        for k in range(n_topics):
            tables[k] = estimate_poisson_tables(counts[d, k], pseudocounts[d, k])
        for k in range(n_topics):
            own_tables[k] = leave_out * min(tables[k], ONE)
            normalizers[k] = pseudocounts[d, k] * (parent_total / parent_weight)
        for k in range(n_topics):
            totals[k] = base_weights[k] / pseudocounts[d, k]
        for k in range(0, width, LANES):
            own, normalizer = load_lanes(own_tables, k), load_lanes(normalizers, k)
            total = load_lanes(totals, k)
            for j in range(0, even_count, 2):  # two parents share one division
                index = k * even_count + j * LANES
                first = normalizer * load_lanes(inverse_links, index) + own
                second = normalizer * load_lanes(inverse_links, index + LANES) + own
                inverse = ONE / (first * second)
                first, second = weights[j] * second * inverse, weights[j + 1] * first * inverse
                store_lanes(shares, j * LANES, first)
                store_lanes(shares, (j + 1) * LANES, second)
                total += first + second
            store_lanes(totals, k, total)
            scale = load_lanes(tables, k) / total
            for j in range(n_parents):
                share = load_lanes(shares, j * LANES) * scale
                store_lanes(parent_tables, j * LANES, load_lanes(parent_tables, j * LANES) + share)
                if learning:
                    index = k * even_count + j * LANES
                    store_lanes(link_sums, index, load_lanes(link_sums, index) + share)
        for k in range(n_topics):
            base_tables[k] += tables[k] * base_weights[k] / (totals[k] * pseudocounts[d, k])
        for k in range(n_topics):
            pseudocounts[d, k] = max(pseudocounts[d, k] * totals[k], MIN_PSEUDOCOUNT)
        for j in range(n_parents):
            parent_counts[d, j] = sum_lanes(load_lanes(parent_tables, j * LANES))
            store_lanes(parent_tables, j * LANES, broadcast_lanes(ZERO))
    for j in range(len(link_tables)):
        for k in range(n_topics):
            link_tables[j, k] += link_sums[k // LANES, j * LANES + k % LANES]
