"""One gradient step. It reads no value back from the device, so a CUDA graph can replay it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from sawtopic.inference.neural.adam import Adam
from sawtopic.inference.neural.autoencoder import Autoencoder, ELBOTerms
from sawtopic.inference.neural.batches import Batch, DenseBatch, copy_to_device, create_batch
from sawtopic.inference.neural.cuda_graphs import GraphCache
from sawtopic.inference.neural.distributed import ProcessGroup


@dataclass(frozen=True)
class Schedule:
    n_epochs: int
    batch_size: int
    learning_rate: float
    scales_learning_rates: bool = False  # whether per-parameter multipliers apply
    decays_learning_rate: bool = False  # whether the learning rate decays to 0 over the second half
    kl_weight: float = 1
    warmup_fraction: float = 0  # the fraction of steps over which the KL weight rises from 0
    max_gradient_norm: float = np.inf
    momentum: float = 0.9
    weight_decay: float = 0

    def compute_kl_weight(self, completed_fraction: float) -> float:
        is_warming_up = completed_fraction < self.warmup_fraction
        return self.kl_weight * (completed_fraction / self.warmup_fraction if is_warming_up else 1)

    def compute_decay(self, completed_fraction: float) -> float:
        """Return the multiplier of the learning rate."""
        return min(1, 2 * (1 - completed_fraction)) if self.decays_learning_rate else 1


class StepResult(NamedTuple):
    objective: Tensor  # the batch's total at the final KL weight; NaN if a gradient is not finite
    weights: list[Tensor]  # as in ``ELBOTerms``
    shapes: list[Tensor]


class Objective(nn.Module):
    """DistributedDataParallel requires all of a step's computation to be inside ``forward``."""

    def __init__(self, network: Autoencoder) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> ELBOTerms:
        return self.network.compute_elbo(batch, self.network.decoder())


class GradientStep:
    def __init__(
        self, network: Autoencoder, schedule: Schedule, process_group: ProcessGroup
    ) -> None:
        self.network, self.schedule, self.device = network, schedule, process_group.device
        self.objective = process_group.wrap_module(Objective(network))
        overrides = network.get_learning_rate_scales() if schedule.scales_learning_rates else {}
        scales: dict[Tensor, float] = {
            parameter: overrides.get(parameter, 1)
            for parameter in network.parameters()
            if parameter.requires_grad
        }
        self.optimizer = Adam(scales, schedule.momentum, schedule.weight_decay)
        self.graphs: GraphCache[StepResult] | None = None
        if self.device.type == "cuda" and process_group.size == 1:
            self.graphs = GraphCache(self.get_state_tensors())

    def get_state_tensors(self) -> list[Tensor]:
        return [*self.network.state_dict().values(), *self.optimizer.get_state_tensors()]

    def __call__(
        self, counts: sparse.csr_matrix, kl_weight: float, loss_scale: float, learning_rate: float
    ) -> StepResult:
        batch = create_batch(counts, self.device)
        scalars = copy_to_device(np.array([kl_weight, loss_scale, learning_rate], "f"), self.device)
        if self.graphs:
            return self.graphs.run_function(self._update_from_dense_counts, batch.counts, scalars)
        return self._update_network(batch, scalars)

    def _update_from_dense_counts(self, counts: Tensor, scalars: Tensor) -> StepResult:
        return self._update_network(DenseBatch(counts), scalars)

    def _update_network(self, batch: Batch, scalars: Tensor) -> StepResult:
        kl_weight, loss_scale, learning_rate = scalars
        self.network.zero_grad()
        elbo = self.objective(batch)
        (loss_scale * (kl_weight * elbo.kl_divergence - elbo.log_likelihood)).backward()
        gradient_norm = nn.utils.clip_grad_norm_(
            self.network.parameters(), self.schedule.max_gradient_norm
        )
        self.optimizer.update_parameters(learning_rate)
        objective = (elbo.log_likelihood - self.schedule.kl_weight * elbo.kl_divergence).detach()
        return StepResult(
            objective.masked_fill(~gradient_norm.isfinite(), torch.nan),
            [level.detach() for level in elbo.weights],
            [level.detach() for level in elbo.shapes],
        )
