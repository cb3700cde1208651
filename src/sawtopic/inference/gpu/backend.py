"""The backend that runs EM's local steps on a GPU."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from sawtopic.inference.backends.cpu import CPUBackend
from sawtopic.inference.core.blocks import BlockFormat, BlockSet
from sawtopic.inference.core.protocols import LocalStep
from sawtopic.inference.core.statistics import SufficientStatistics, sum_statistics
from sawtopic.inference.core.threads import ThreadPool
from sawtopic.inference.gpu.array import DeviceArray
from sawtopic.inference.gpu.kernels import SUBUNITS
from sawtopic.stores.chunks import prefetch_results

# Constants, since the rounding would otherwise depend on the GPU's free memory.
BLOCK_DOCUMENTS, BLOCK_CELLS = 16_384, 4_000_000
PREFETCHED_BLOCKS = 4


class GPUBackend(CPUBackend):
    """A stochastic fit keeps one block on the device at a time, so the corpus need not fit there.

    The global steps and ``map_chunks`` run on the threads.
    """

    def __init__(self, device: torch.device, pool: ThreadPool) -> None:
        super().__init__(pool)
        self.like = DeviceArray(torch.empty(0, device=device))
        self.block_format = BlockFormat(self.like, BLOCK_DOCUMENTS, BLOCK_CELLS)

    def compute_statistics(
        self,
        step: LocalStep,
        blocks: BlockSet | list[Any],
        word_units: np.ndarray | float,
        word_counts: np.ndarray,
    ) -> SufficientStatistics:
        sums: Any = DeviceArray(self.like.tensor.new_zeros(word_counts.shape, dtype=torch.int64))
        statistics = [
            step(block, index, sums).map_values(_copy_to_host)
            for index, block in enumerate(self._load_blocks(blocks))
        ]
        units = np.full(len(word_counts), word_units / SUBUNITS, np.float32)
        torch.from_numpy(word_counts).copy_((sums * units[:, None]).tensor)
        return sum_statistics(statistics)

    def _load_blocks(self, blocks: BlockSet | list[Any]) -> Iterable[Any]:
        if isinstance(blocks, list):
            return blocks
        large_blocks = BlockSet(blocks.documents, blocks.rows, self.block_format)
        return prefetch_results(
            lambda index: self.pool.executor.submit(large_blocks.__getitem__, index),
            range(len(large_blocks)),
            PREFETCHED_BLOCKS,
        )


def _copy_to_host(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, DeviceArray) else value
