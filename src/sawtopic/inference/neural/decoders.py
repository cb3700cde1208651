"""Decoders map their ``matrices`` to factors: words x topics, then children x parents."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from sawtopic.inference.mcmc.averaging import convert_to_factors
from sawtopic.inference.neural.batches import Batch
from sawtopic.inference.neural.layers import BatchNorm
from sawtopic.inference.neural.softmax import (
    compute_column_softmax,
    compute_product_log_normalizers,
)

EMBEDDING_LEARNING_RATE_SCALE = 0.1  # a logit depends on every coordinate of two embeddings
# Arguments: the count tables, and whether the rows of the first table are words.
EmbeddingFunction = Callable[[Sequence[np.ndarray], bool], list[np.ndarray]]


class Decoder(nn.Module):
    """DNTM's decoder: every logit is a free weight. The columns of each factor sum to 1."""

    learning_rate_scale: ClassVar[float] = 1
    word_matrix_count: ClassVar[int] = 1  # matrices that define the words x topics factor

    def __init__(self, matrices: Sequence[np.ndarray]) -> None:
        super().__init__()
        self.matrices = nn.ParameterList(
            torch.tensor(matrix, dtype=torch.float32) for matrix in matrices
        )

    @staticmethod
    def fit_matrices(
        tables: Sequence[np.ndarray], embed_tables: EmbeddingFunction
    ) -> list[np.ndarray]:
        """Return the matrices whose factors best approximate the count ``tables``."""
        return [np.log(table) for table in tables]

    @staticmethod
    def get_matrix_shapes(widths: Sequence[int], dimension_count: int) -> list[tuple[int, int]]:
        """Return the matrices' shapes. ``widths`` is the word count, then each level's size."""
        return list(pairwise(widths))

    @classmethod
    def draw_matrices(
        cls, widths: Sequence[int], dimension_count: int, scale: float, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """``scale`` is the standard deviation of the weights that gradients train."""
        return [
            rng.normal(0, scale, shape) for shape in cls.get_matrix_shapes(widths, dimension_count)
        ]

    def get_learning_rate_scales(self) -> dict[Tensor, float]:
        """The link matrices divide one scale, since their errors accumulate over the levels."""
        word_matrices = self.matrices[: self.word_matrix_count]
        link_matrices = self.matrices[self.word_matrix_count :]
        link_scales = {
            matrix: self.learning_rate_scale / len(link_matrices) for matrix in link_matrices
        }
        return dict.fromkeys(word_matrices, self.learning_rate_scale) | link_scales

    def compute_logits(self) -> list[Tensor]:
        return list(self.matrices)

    def forward(self) -> list[Tensor]:
        return list(map(compute_column_softmax, self.compute_logits()))

    def compute_log_likelihood(self, batch: Batch, mixtures: Tensor, word_topic: Tensor) -> Tensor:
        return batch.sum_log_rates(mixtures, word_topic)


class SawtoothDecoder(Decoder):
    """The decoder of SawETM and, with one level, ETM. Adjacent factors share embeddings."""

    learning_rate_scale, word_matrix_count = EMBEDDING_LEARNING_RATE_SCALE, 2

    @staticmethod
    def fit_matrices(
        tables: Sequence[np.ndarray], embed_tables: EmbeddingFunction
    ) -> list[np.ndarray]:
        return embed_tables(tables, True)

    @staticmethod
    def get_matrix_shapes(widths: Sequence[int], dimension_count: int) -> list[tuple[int, int]]:
        return [(width, dimension_count) for width in widths]

    def compute_logits(self) -> list[Tensor]:
        return [lower @ upper.T for lower, upper in pairwise(self.matrices)]


class UnsharedDecoder(Decoder):
    """DETM's decoder: each factor has its own two embedding matrices."""

    learning_rate_scale, word_matrix_count = EMBEDDING_LEARNING_RATE_SCALE, 2

    @staticmethod
    def fit_matrices(
        tables: Sequence[np.ndarray], embed_tables: EmbeddingFunction
    ) -> list[np.ndarray]:
        return [
            matrix
            for level, table in enumerate(tables)
            for matrix in embed_tables([table], level == 0)
        ]

    @staticmethod
    def get_matrix_shapes(widths: Sequence[int], dimension_count: int) -> list[tuple[int, int]]:
        return [(width, dimension_count) for pair in pairwise(widths) for width in pair]

    def compute_logits(self) -> list[Tensor]:
        matrices = list(self.matrices)
        return [lower @ upper.T for lower, upper in zip(matrices[::2], matrices[1::2], strict=True)]


class SampledDecoder(Decoder):
    """WHAI's decoder: the matrices are the factors, and a sampler updates them."""

    def __init__(self, matrices: Sequence[np.ndarray]) -> None:
        super().__init__(matrices)
        self.requires_grad_(False)

    @staticmethod
    def fit_matrices(
        tables: Sequence[np.ndarray], embed_tables: EmbeddingFunction
    ) -> list[np.ndarray]:
        return convert_to_factors(tables)

    @classmethod
    def draw_matrices(
        cls, widths: Sequence[int], dimension_count: int, scale: float, rng: np.random.Generator
    ) -> list[np.ndarray]:
        return convert_to_factors([rng.uniform(0.2, 1, shape) for shape in pairwise(widths)])

    def forward(self) -> list[Tensor]:
        return [matrix.detach() for matrix in self.matrices]


class ProductDecoder(Decoder):
    """AVITM's product of experts: word probabilities are the softmax of the mixed logits."""

    def compute_word_logits(self, mixtures: Tensor) -> Tensor:
        return mixtures @ self.matrices[0].T

    def compute_log_likelihood(self, batch: Batch, mixtures: Tensor, word_topic: Tensor) -> Tensor:
        logits = batch.compute_sampled_product(mixtures, self.matrices[0])
        log_normalizers = compute_product_log_normalizers(mixtures, self.matrices[0])
        return batch.sum_over_tokens(logits) - (batch.lengths * log_normalizers).sum()


class BatchNormProductDecoder(ProductDecoder):
    """AVITM's published decoder, with batch normalization of each word's logit."""

    def __init__(self, matrices: Sequence[np.ndarray]) -> None:
        super().__init__(matrices)
        self.batch_norm = BatchNorm(len(matrices[0]))

    def compute_word_logits(self, mixtures: Tensor) -> Tensor:
        return self.batch_norm(super().compute_word_logits(mixtures))

    def compute_log_likelihood(self, batch: Batch, mixtures: Tensor, word_topic: Tensor) -> Tensor:
        logits = self.compute_word_logits(mixtures).log_softmax(dim=1)
        return batch.sum_over_tokens(batch.select_cells(logits))
