"""The training loop of all neural models."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sawtopic.errors import InputError
from sawtopic.inference.core.blocks import split_rows
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.fit_loop import run_fit_loop
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.neural.autoencoder import Autoencoder
from sawtopic.inference.neural.batches import Batch, create_batch
from sawtopic.inference.neural.distributed import ProcessGroup
from sawtopic.inference.neural.runtime import use_seed
from sawtopic.inference.neural.step import GradientStep, Schedule
from sawtopic.inference.neural.topic_sampler import TopicSampler
from sawtopic.stores.counts import Counts

MAX_RECOVERIES, LEARNING_RATE_DIVISOR = 6, 4
EVALUATION_DOCUMENTS = 256
DIVERGENCE_TOLERANCE = 0.05  # the relative decrease from the initial ELBO that counts as divergence
ROUND_STEPS = 100


class TrainingHistory(NamedTuple):
    objectives: list[float]  # the training objective per token in each epoch
    bounds: np.ndarray  # the ELBO per token in each epoch
    learning_rate: float  # after any recovery from divergence
    step_count: int


class Snapshot(NamedTuple):
    """The state that a round mutates, except the optimizer's, which a recovery resets."""

    network: dict[str, Tensor]
    topic_sampler: list[dict[str, Any]]


class Trainer:
    """Trains in rounds. A round is an epoch, or at most ``ROUND_STEPS`` steps of a long one.

    A round that diverges is rolled back and repeated at a lower learning rate. Its seed is derived
    from its index, so training can resume from a checkpoint between any two rounds.
    """

    CHECKPOINT_FIELDS = ("learning_rate", "epoch_sums", "bounds", "state_arrays", "topic_sampler")

    def __init__(
        self,
        network: Autoencoder,
        counts: Counts,
        schedule: Schedule,
        seed: int,
        process_group: ProcessGroup,
        topic_sampler: TopicSampler | None = None,
    ) -> None:
        self.network = network.to(process_group.device)
        self.counts = counts
        self.schedule = schedule
        self.seed, self.process_group, self.topic_sampler = seed, process_group, topic_sampler
        self.gradient_step = GradientStep(network, schedule, process_group)
        self.learning_rate = schedule.learning_rate
        self.epoch_sums = np.zeros((schedule.n_epochs, 2))
        self.bounds, self.batch_count = np.zeros(schedule.n_epochs), len(self._draw_batches(0))
        # Sampled factors have a lower ELBO than the initial posterior mean at any learning rate,
        # so the divergence check evaluates the encoder with the initial factors.
        self.initial_factors = (
            [factor.clone() for factor in network.decoder()] if topic_sampler else None
        )

    def run_epochs(
        self, context: FitContext, reporter: ProgressReporter, *, is_warm_start: bool
    ) -> TrainingHistory:
        """If ``is_warm_start``, an ELBO far below the initial one also counts as divergence."""
        evaluation_batch = create_batch(
            self.counts[np.concatenate(self._draw_batches(0))[:EVALUATION_DOCUMENTS]],
            self.process_group.device,
        )
        initial_elbo = self._evaluate_elbo(evaluation_batch, self.initial_factors)
        min_elbo = (
            initial_elbo - DIVERGENCE_TOLERANCE * abs(initial_elbo) - len(evaluation_batch)
            if is_warm_start
            else -np.inf
        )
        rounds = split_rows(np.arange(self.batch_count), ROUND_STEPS)
        get_batches = lru_cache(maxsize=1)(self._draw_batches)

        def run_round(_: Trainer, round_index: int) -> float | None:
            self.process_group.check_ranks_agree(round_index, "read the same checkpoint")
            epoch, index_in_epoch = divmod(round_index, len(rounds))
            snapshot = self._take_snapshot()
            while True:
                rng = np.random.default_rng([self.seed, round_index, self.process_group.rank])
                with use_seed(int(rng.integers(2**62)), self.process_group.device):
                    sums = self._train_round(get_batches(epoch), rounds[index_in_epoch], epoch)
                elbo = self._evaluate_elbo(evaluation_batch, self.initial_factors)
                if np.isfinite(sums[0]) and min_elbo < elbo < np.inf:
                    break
                self._recover_from_divergence(snapshot)
            self.epoch_sums[epoch] += sums
            if index_in_epoch + 1 < len(rounds):
                return None
            objective = self.bounds[epoch] = np.divide(*self.epoch_sums[epoch])
            if not self.network.has_elbo_objective:
                elbo = self._evaluate_elbo(evaluation_batch) if self.topic_sampler else elbo
                self.bounds[epoch] = elbo / evaluation_batch.lengths.sum().item()
            return objective

        round_count = self.schedule.n_epochs * len(rounds)
        reporter.set_remaining_work(round_count)
        callbacks = context.create_callbacks("network", reporter)
        result = run_fit_loop(run_round, self, max_steps=round_count, callbacks=callbacks)
        step_count = self.schedule.n_epochs * self.batch_count
        return TrainingHistory(
            result.objective_history, self.bounds, self.learning_rate, step_count
        )

    @property
    def state_arrays(self) -> list[np.ndarray]:
        return [tensor.detach().cpu().numpy() for tensor in self.gradient_step.get_state_tensors()]

    @state_arrays.setter
    def state_arrays(self, arrays: list[np.ndarray]) -> None:
        for tensor, array in zip(self.gradient_step.get_state_tensors(), arrays, strict=True):
            tensor.detach().copy_(torch.tensor(array))

    def _draw_batches(self, epoch: int) -> list[np.ndarray]:
        order = np.random.default_rng([self.seed, epoch]).permutation(self.counts.shape[0])
        return split_rows(order, self.schedule.batch_size)

    def _train_round(
        self, batches: list[np.ndarray], batch_indices: np.ndarray, epoch: int
    ) -> np.ndarray:
        """Return the round's total objective and token count. NaN marks a non-finite gradient."""
        schedule, process_group = self.schedule, self.process_group
        step_count, token_count = schedule.n_epochs * len(batches), 0.0
        objective = torch.zeros((), dtype=torch.float64, device=process_group.device)
        self.network.train()
        for index in batch_indices.tolist():
            rows, step = batches[index], epoch * len(batches) + index
            shard_rows = rows[process_group.rank :: process_group.size]
            # A process with an empty shard must still join the gradient all-reduce.
            shard_weight = float(len(shard_rows) > 0)
            counts = self.counts[shard_rows if shard_weight else rows[:1]]
            result = self.gradient_step(
                counts,
                schedule.compute_kl_weight(step / step_count),
                shard_weight * process_group.size / len(rows),
                self.learning_rate * schedule.compute_decay(step / step_count),
            )
            objective += shard_weight * result.objective
            token_count += shard_weight * counts.data.sum(dtype=np.float64)
            if self.topic_sampler:
                if result.objective.isnan():
                    break
                self.topic_sampler.update_factors(
                    counts, result, shard_weight / len(rows), (step + 1) / step_count
                )
        process_group.broadcast_buffers(self.network)
        return process_group.sum_over_ranks(np.array([objective.item(), token_count]))

    @torch.no_grad()
    def _evaluate_elbo(self, batch: Batch, factors: list[Tensor] | None = None) -> float:
        with use_seed(0, self.process_group.device):  # identical noise in every evaluation
            elbo = self.network.eval().compute_elbo(batch, factors or self.network.decoder())
        local_elbo = np.array([(elbo.log_likelihood - elbo.kl_divergence).item()])
        # Averaged, so that all ranks agree on whether the round diverged.
        return float(self.process_group.sum_over_ranks(local_elbo)[0] / self.process_group.size)

    def _take_snapshot(self) -> Snapshot:
        tensors = {name: value.clone() for name, value in self.network.state_dict().items()}
        return Snapshot(tensors, self.topic_sampler.get_state() if self.topic_sampler else [])

    def _recover_from_divergence(self, snapshot: Snapshot) -> None:
        if (
            self.learning_rate * LEARNING_RATE_DIVISOR**MAX_RECOVERIES
            <= self.schedule.learning_rate
        ):
            raise InputError(
                f"Training diverged at every learning rate from {self.schedule.learning_rate:g} "
                f"down to {self.learning_rate:g}. Lower learning_rate, and check the scale of "
                "the counts."
            )
        self.network.load_state_dict(snapshot.network)
        if self.topic_sampler:
            self.topic_sampler.set_state(snapshot.topic_sampler)
        self.learning_rate /= LEARNING_RATE_DIVISOR
        self.gradient_step.optimizer.reset_state()
