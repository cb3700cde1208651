"""A batch of counts: sparse on the CPU, and dense on a GPU."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

EPSILON = 1e-30

# PyTorch warns once per process that CSR tensors are in beta. The warning is not actionable.
with warnings.catch_warnings(action="ignore"):
    torch.zeros(1, 1).to_sparse_csr()


class Batch(ABC):
    """``counts``, and every tensor named ``cell_values``, has one value per stored cell."""

    counts: Tensor
    lengths: Tensor  # documents x 1

    def __len__(self) -> int:
        return len(self.lengths)

    @abstractmethod
    def multiply_cells(self, cell_values: Tensor, word_matrix: Tensor) -> Tensor:
        """Return ``M @ word_matrix``, where the documents x words ``M`` has ``cell_values``."""

    @abstractmethod
    def compute_sampled_product(self, document_matrix: Tensor, word_matrix: Tensor) -> Tensor:
        """Return ``document_matrix @ word_matrix.T`` at the stored cells."""

    @abstractmethod
    def select_cells(self, matrix: Tensor) -> Tensor:
        """Return a documents x words, or documents x 1, ``matrix`` at the stored cells."""

    def sum_over_tokens(self, cell_values: Tensor) -> Tensor:
        return self.counts.flatten() @ cell_values.flatten()

    def sum_log_rates(self, weights: Tensor, word_topic: Tensor) -> Tensor:
        """Return the sum over tokens of ``log(weights @ word_topic.T)``."""
        rates = self.compute_sampled_product(weights, word_topic)
        return self.sum_over_tokens(torch.log(rates + EPSILON))


class DenseBatch(Batch):
    """Stores every cell, so shapes are static and every kernel is deterministic on a GPU."""

    def __init__(self, counts: Tensor) -> None:
        self.counts, self.lengths = counts, counts.sum(dim=1, keepdim=True)

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_matrix, device: torch.device) -> DenseBatch:
        document_count, word_count = matrix.shape
        row_offsets = np.arange(document_count, dtype=np.int64) * word_count
        indices = np.repeat(row_offsets, np.diff(matrix.indptr)) + matrix.indices
        counts = torch.zeros(document_count * word_count, device=device).index_add_(
            0, copy_to_device(indices, device), copy_to_device(matrix.data.astype("f"), device)
        )
        return cls(counts.view(matrix.shape))

    def multiply_cells(self, cell_values: Tensor, word_matrix: Tensor) -> Tensor:
        return cell_values @ word_matrix

    def compute_sampled_product(self, document_matrix: Tensor, word_matrix: Tensor) -> Tensor:
        return document_matrix @ word_matrix.T

    def select_cells(self, matrix: Tensor) -> Tensor:
        return matrix.expand_as(self.counts)


class SparseBatch(Batch):
    """Stores the nonzero cells, on the CPU."""

    def __init__(self, matrix: sparse.csr_matrix) -> None:
        self.matrix = matrix
        self.row_offsets, self.word_indices = _create_index_tensors(matrix.indptr, matrix.indices)
        self.counts = torch.from_numpy(matrix.data.astype(np.float32))
        self.lengths = torch.from_numpy(matrix.sum(axis=1).A.astype(np.float32))

    def multiply_cells(self, cell_values: Tensor, word_matrix: Tensor) -> Tensor:
        return _SparseProduct.apply(cell_values, word_matrix, self)

    def compute_sampled_product(self, document_matrix: Tensor, word_matrix: Tensor) -> Tensor:
        return _SampledProduct.apply(document_matrix, word_matrix, self)

    def select_cells(self, matrix: Tensor) -> Tensor:
        [document_indices] = _create_index_tensors(self.matrix.tocoo().row)
        return matrix.expand(self.matrix.shape)[document_indices, self.word_indices]

    def multiply_transposed(self, cell_values: Tensor, document_matrix: Tensor) -> Tensor:
        """Return ``M.T @ document_matrix``, with ``M`` as in ``multiply_cells``."""
        column_offsets, document_indices, order = self._transposed_layout
        return _sum_weighted_rows(
            column_offsets, document_indices, cell_values[order], document_matrix
        )

    @cached_property
    def _transposed_layout(self) -> list[Tensor]:
        positions = self.matrix.copy()
        positions.data = np.arange(positions.nnz)
        transposed = positions.tocsc()
        return _create_index_tensors(transposed.indptr, transposed.indices, transposed.data)


def create_batch(matrix: sparse.csr_matrix, device: torch.device) -> Batch:
    return SparseBatch(matrix) if device.type == "cpu" else DenseBatch.from_matrix(matrix, device)


def copy_to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """A copy from pinned memory does not wait for the kernels that are already queued."""
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def _create_index_tensors(*arrays: np.ndarray) -> list[Tensor]:
    return [torch.from_numpy(array.astype(np.int64)) for array in arrays]


def _sum_weighted_rows(
    offsets: Tensor, indices: Tensor, cell_values: Tensor, table: Tensor
) -> Tensor:
    return embedding_bag(
        indices,
        table.detach().contiguous(),
        offsets,
        mode="sum",
        per_sample_weights=cell_values.detach().contiguous(),
        include_last_offset=True,
    )


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, cell_values: Tensor, word_matrix: Tensor, batch: SparseBatch
    ) -> Tensor:
        context.batch = batch
        context.save_for_backward(cell_values, word_matrix)
        return _sum_weighted_rows(batch.row_offsets, batch.word_indices, cell_values, word_matrix)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        cell_values, word_matrix = context.saved_tensors
        batch, needs_gradient = context.batch, context.needs_input_grad
        return (
            batch.compute_sampled_product(gradient, word_matrix) if needs_gradient[0] else None,
            batch.multiply_transposed(cell_values, gradient) if needs_gradient[1] else None,
            None,
        )


class _SampledProduct(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, document_matrix: Tensor, word_matrix: Tensor, batch: SparseBatch
    ) -> Tensor:
        context.batch = batch
        context.save_for_backward(document_matrix, word_matrix)
        pattern = torch.sparse_csr_tensor(
            batch.row_offsets,
            batch.word_indices,
            batch.counts,
            batch.matrix.shape,
            check_invariants=False,
        )
        product = torch.sparse.sampled_addmm(pattern, document_matrix, word_matrix.T, beta=0)
        return product.values().clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (document_matrix, word_matrix), batch = context.saved_tensors, context.batch
        return (
            batch.multiply_cells(gradient, word_matrix) if context.needs_input_grad[0] else None,
            batch.multiply_transposed(gradient, document_matrix)
            if context.needs_input_grad[1]
            else None,
            None,
        )
