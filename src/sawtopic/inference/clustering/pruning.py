"""Removal of the clusters whose documents other clusters predict nearly as well.

A merge is cheap between any two small clusters. Removal keeps a small one if it is distinct.
"""

from __future__ import annotations

import numpy as np

from sawtopic.inference.clustering.mixture import Clustering
from sawtopic.inference.kernels.clusters import MIN_RESPONSIBILITY


def prune_clusters(clustering: Clustering, size: int) -> Clustering:
    """Keep ``size`` clusters. The documents of the others move to their next best clusters.

    A cluster's value is the log-likelihood that its removal would lose, times that loss per
    document. An arbitrary part of a large theme also has a large loss, but little per document.
    """
    best, second = clustering.clusters[:, :2].T
    losses = np.bincount(best, np.logaddexp(0, clustering.margins), clustering.size)
    values = losses**2 / (np.bincount(best, minlength=clustering.size) + 1)
    flows = np.bincount(best * clustering.size + second, minlength=clustering.size**2)
    receivers = flows.reshape(clustering.size, -1).argmax(axis=1)
    for _ in range(clustering.size - size):
        removed = values.argmin()
        # Each half of a theme can replace the other, but only one of them may be removed.
        values[receivers[removed]] += values[removed]
        values[removed] = np.inf
    is_kept = np.isfinite(values)
    responsibilities = clustering.responsibilities * is_kept[clustering.clusters]
    responsibilities /= np.maximum(responsibilities.sum(axis=1, keepdims=True), MIN_RESPONSIBILITY)
    indices = np.maximum(np.cumsum(is_kept, dtype=np.int32) - 1, 0)
    return Clustering(indices[clustering.clusters], responsibilities, size)
