"""WHAI's topic update: TLASGR samples the factors from counts given the encoder's draw."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sawtopic.inference.core.blocks import iter_block_rows
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.statistics import SufficientStatistics
from sawtopic.inference.mcmc.averaging import TableAverages, convert_to_factors
from sawtopic.inference.mcmc.chain import Hyperpriors, TokenAssignments
from sawtopic.inference.mcmc.tlasgr import WARM_START_STEP, LangevinDynamics
from sawtopic.inference.neural.decoders import Decoder
from sawtopic.inference.neural.distributed import ProcessGroup
from sawtopic.inference.neural.step import StepResult

WORD_PSEUDOCOUNT = 0.02


class TopicSampler:
    CHECKPOINT_FIELDS = ("langevin", "averages")

    def __init__(
        self,
        decoder: Decoder,
        is_paper_recipe: bool,
        context: FitContext,
        process_group: ProcessGroup,
    ) -> None:
        hyperpriors = Hyperpriors(WORD_PSEUDOCOUNT)
        if is_paper_recipe:
            pseudocount = 1 / decoder.matrices[0].shape[1]
            hyperpriors = Hyperpriors(word_pseudocount=pseudocount, link_pseudocount=pseudocount)
        self.decoder = decoder
        self.backend = context.backend.local
        self.process_group = process_group
        self.document_count, self.seed = len(context.documents), context.seed
        self.langevin = LangevinDynamics(
            hyperpriors, 0 if is_paper_recipe else WARM_START_STEP, context.pool
        )
        self.word_counts = np.empty(tuple(decoder.matrices[0].shape), np.float32)
        self.averages = TableAverages(hyperpriors)
        self.burn_in_fraction = 0.5 if is_paper_recipe else 0.25

    def update_factors(
        self,
        counts: sparse.csr_matrix,
        draw: StepResult,
        document_weight: float,
        completed_fraction: float,
    ) -> None:
        """``document_weight`` is the reciprocal of the batch size over all processes."""
        factors, weights, shapes = map(
            _convert_to_arrays, (self.decoder(), draw.weights, draw.shapes)
        )

        def sample_block(rows: slice, _: int, word_sums: np.ndarray) -> SufficientStatistics:
            rng = np.random.default_rng(
                [self.seed, self.langevin.schedule_index, rows.start, self.process_group.rank]
            )
            tokens = TokenAssignments(counts[rows], factors[0].shape[1])
            bottom_weights, *upper_weights = (level[rows] for level in weights)
            tokens.draw_topics(factors[0], bottom_weights, word_sums, rng, collapsed=False)
            block_shapes = [level[rows] for level in shapes]
            return SufficientStatistics(
                tokens.draw_tables(factors[1:], block_shapes, upper_weights, rng)
            )

        scale, blocks = self.document_count * document_weight, list(iter_block_rows(counts))
        sums = self.backend.compute_statistics(sample_block, blocks, scale, self.word_counts)
        links = [(scale * level[:, :-1]).astype(np.float32) for level in sums.prior[:-1]]
        tables = list(map(self.process_group.sum_over_ranks, [self.word_counts, *links]))
        self.langevin.update_factors(factors, tables, self.seed)
        self._set_factors(factors)
        if completed_fraction > self.burn_in_fraction:
            self.averages.add_tables(tables)

    def get_state(self) -> list[dict[str, Any]]:
        """Copy the attributes that ``update_factors`` mutates, which a checkpoint also stores."""
        components = (getattr(self, name) for name in self.CHECKPOINT_FIELDS)
        return [
            {name: deepcopy(getattr(component, name)) for name in component.CHECKPOINT_FIELDS}
            for component in components
        ]

    def set_state(self, state: Sequence[dict[str, Any]]) -> None:
        """Restore a copy of ``state``, since one round can be rejected repeatedly."""
        for name, attributes in zip(self.CHECKPOINT_FIELDS, deepcopy(state), strict=True):
            vars(getattr(self, name)).update(attributes)

    def set_posterior_means(self) -> None:
        """Replace the last sampled factors with their posterior means."""
        self._set_factors(convert_to_factors(self.averages.compute_tables()))

    def _set_factors(self, factors: Sequence[np.ndarray]) -> None:
        for matrix, factor in zip(self.decoder.matrices, factors, strict=True):
            matrix.copy_(torch.from_numpy(factor))


def _convert_to_arrays(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    return [tensor.detach().contiguous().cpu().numpy() for tensor in tensors]
