"""Adam in PyTorch's functional form. The optimizer class takes 1 s to import its compiler."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(
        self, learning_rate_scales: Mapping[Tensor, float], momentum: float, weight_decay: float
    ) -> None:
        """``learning_rate_scales`` maps each parameter to its learning rate multiplier."""
        self.momentum, self.weight_decay = momentum, weight_decay
        self.groups: dict[float, list[tuple[Tensor, ...]]] = defaultdict(list)
        for parameter, scale in learning_rate_scales.items():
            moments = torch.zeros_like(parameter), torch.zeros_like(parameter)
            self.groups[scale].append((parameter, *moments, parameter.new_zeros(())))

    def get_state_tensors(self) -> list[Tensor]:
        """Return the moment estimates and step count of every parameter."""
        return [tensor for group in self.groups.values() for _, *state in group for tensor in state]

    def reset_state(self) -> None:
        for tensor in self.get_state_tensors():
            tensor.zero_()

    @torch.no_grad()
    def update_parameters(self, learning_rate: Tensor) -> None:
        for scale, group in self.groups.items():
            states = [
                (parameter, parameter.grad, *state)
                for parameter, *state in group
                if parameter.grad is not None
            ]
            parameters, gradients, first_moments, second_moments, step_counts = map(
                list, zip(*states, strict=True)
            )
            adam(
                *(parameters, gradients, first_moments, second_moments, [], step_counts),
                fused=True,
                amsgrad=False,
                beta1=self.momentum,
                beta2=0.999,
                lr=learning_rate * scale,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
