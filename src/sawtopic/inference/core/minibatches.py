"""A corpus divided into fixed random minibatches."""

from __future__ import annotations

import numpy as np

from sawtopic.inference.core.blocks import BlockSet, split_rows
from sawtopic.inference.core.documents import DocumentBatch

# A minibatch has runs of consecutive rows, since a corpus on disk takes one read per run.
MIN_RUN_COUNT, MAX_RUN_LENGTH = 2048, 16


class Minibatches:
    """The minibatches depend only on the counts and the seed, and are the same in every pass."""

    def __init__(self, documents: DocumentBatch, batch_size: int, seed: int) -> None:
        self.documents = documents
        run_length = np.clip(batch_size // MIN_RUN_COUNT, 1, MAX_RUN_LENGTH)
        runs = np.random.default_rng([seed, 2]).permutation(-(-len(documents) // run_length))
        order = (runs[:, None] * run_length + np.arange(run_length)).ravel()
        order = order[order < len(documents)]
        self.batches = [
            BlockSet(documents, np.sort(rows)) for rows in split_rows(order, batch_size)
        ]

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> BlockSet:
        return self.batches[index]
