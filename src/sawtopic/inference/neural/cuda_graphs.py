"""CUDA graphs. A training step is hundreds of small kernels, whose launches dominate its time."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

Output = TypeVar("Output")


class GraphCache(Generic[Output]):
    """Captures one function once for each shape of its inputs, and replays it.

    ``state`` is every tensor that the function mutates. Each call overwrites the previous output.
    """

    def __init__(self, state: Sequence[Tensor]) -> None:
        self.state, self.stream = state, torch.cuda.Stream(state[0].device)
        self.graphs: dict[tuple, tuple[torch.cuda.CUDAGraph, Sequence[Tensor], Output]] = {}

    def run_function(self, function: Callable[..., Output], *inputs: Tensor) -> Output:
        shapes = tuple(tensor.shape for tensor in inputs)
        with torch.cuda.device(self.stream.device):
            if shapes not in self.graphs:
                self.graphs[shapes] = self._capture_graph(function, list(map(Tensor.clone, inputs)))
            graph, static_inputs, output = self.graphs[shapes]
            for static_input, tensor in zip(static_inputs, inputs, strict=True):
                static_input.copy_(tensor)
            graph.replay()
        return output

    def _capture_graph(
        self, function: Callable[..., Output], inputs: Sequence[Tensor]
    ) -> tuple[torch.cuda.CUDAGraph, Sequence[Tensor], Output]:
        """A first, eager call initializes the CUDA libraries. Its effects are rolled back."""
        graph, initial_state = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in self.state]
        gc.collect()  # destroying an earlier fit's graph during the capture would invalidate it
        with torch.random.fork_rng([self.stream.device]):
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                function(*inputs)
            with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
                output = function(*inputs)
        for tensor, initial_value in zip(self.state, initial_state, strict=True):
            tensor.copy_(initial_value)
        return graph, inputs, output
