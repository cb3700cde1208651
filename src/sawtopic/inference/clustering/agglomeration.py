"""Greedy merging of clusters or topics that are given as sums of vectors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def merge_cheapest_pairs(
    grams: np.ndarray, sizes: np.ndarray, group_count: int, size_exponent: float = 1
) -> np.ndarray:
    """Map each item to one of ``group_count`` groups."""
    return select_groupings(grams, sizes, [group_count], size_exponent)[0]


def select_groupings(
    grams: np.ndarray, sizes: np.ndarray, group_counts: Sequence[int], size_exponent: float
) -> list[np.ndarray]:
    """Return nested groupings of non-increasing counts. ``grams`` is views x items x items.

    A merge adds two items' vectors. It costs the product, over the views, of their cosine
    distances, times a power of Ward's weight of their sizes.
    """
    grams, sizes = grams.astype(np.float64), sizes.astype(np.float64) + 1e-9
    squares = grams.diagonal(axis1=1, axis2=2)  # a view, which follows the merges
    groups, is_active = np.arange(len(sizes)), np.ones(len(sizes), bool)

    def compute_costs(rows: slice) -> np.ndarray:
        cosines = grams[:, rows] / np.sqrt(
            (squares[:, None] + 1e-9) * (squares[:, rows, None] + 1e-9)
        )
        weights = (sizes * sizes[rows, None] / (sizes + sizes[rows, None])) ** size_exponent
        return np.where(is_active, (1 - cosines).prod(axis=0) * weights, np.inf)

    costs = compute_costs(slice(None))
    np.fill_diagonal(costs, np.inf)
    groupings = []
    for group_count in group_counts:
        for _ in range(is_active.sum() - group_count):
            i, j = divmod(int(costs.argmin()), len(costs))
            grams[:, i] += grams[:, j]
            grams[:, :, i] += grams[:, :, j]
            sizes[i] += sizes[j]
            groups[groups == j], is_active[j] = i, False
            costs[j] = costs[:, j] = np.inf
            costs[i] = costs[:, i] = compute_costs(slice(i, i + 1))[0]
            costs[i, i] = np.inf
        groupings.append(np.unique(groups, return_inverse=True)[1])
    return groupings
