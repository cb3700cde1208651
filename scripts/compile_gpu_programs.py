"""Compile the Triton programs for an NVIDIA architecture, as a fit launches them, without a GPU.

python scripts/compile_gpu_programs.py 90 1 21 256 3000
"""

from __future__ import annotations

import argparse
from types import SimpleNamespace

import numpy as np
import torch
import triton
from scipy import sparse
from triton.backends.compiler import GPUTarget

from sawtopic.inference.core.documents import DocumentBatch
from sawtopic.inference.em.block import BlockState
from sawtopic.inference.em.word_weights import WordWeights
from sawtopic.inference.gpu.backend import DeviceArray
from sawtopic.inference.priors.lognormal import LogNormal
from sawtopic.inference.priors.tree import TreePrior


def create_compiling_launcher(program, grid):
    def compile_program(*arguments, **constants) -> None:
        compiled = program.warmup(*arguments, grid=grid, **constants)
        print(program.__name__, constants, len(compiled.asm["cubin"]), "bytes")

    return compile_program


def launch_programs(n_topics: int) -> None:
    """Launch each program with each flag on and off. Nothing runs, so there is no result."""
    like, shares = DeviceArray(torch.empty(0)), np.full(n_topics, 1 / n_topics)
    documents = DocumentBatch(sparse.csr_matrix(np.ones((3, 2))))
    words = WordWeights.from_fixed_topics(np.full((n_topics, 2), 0.5))
    BlockState(documents, LogNormal.from_shares(shares, None, 3), like).assign_tokens(words)
    prior = TreePrior.from_links([np.array([shares] * min(n_topics, 2))], shares, 0)
    block = BlockState(documents, prior, like)
    word_sums = DeviceArray(torch.zeros((2, n_topics), dtype=torch.int64))
    counts = block.assign_tokens(words, np.ones(2, np.float32), word_sums)
    for learning in (False, True):
        block.update_posterior(counts, prior, 0, learning=learning)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("architecture", type=int)
    parser.add_argument("topic_counts", type=int, nargs="+")
    options = parser.parse_args()
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", options.architecture, 32),
    )
    triton.runtime.driver.set_active(driver)
    triton.JITFunction.__getitem__ = create_compiling_launcher
    for topic_count in options.topic_counts:
        launch_programs(topic_count)
