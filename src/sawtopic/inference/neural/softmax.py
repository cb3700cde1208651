"""Softmax over the vocabulary, computed in place: it dominates the time of a training step."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

MIN_LOGIT = -50.0  # relative to the maximum; lower ones would produce slow subnormal gradients


def compute_column_softmax(logits: Tensor) -> Tensor:
    return _ColumnSoftmax.apply(logits) if logits.requires_grad else logits.softmax(dim=0)


def compute_product_log_normalizers(mixtures: Tensor, word_logits: Tensor) -> Tensor:
    """Return the logsumexp of each row of ``mixtures @ word_logits.T``, as documents x 1."""
    return _ProductLogNormalizer.apply(mixtures, word_logits)


class _ColumnSoftmax(torch.autograd.Function):
    """For training. PyTorch's kernels for ``softmax(dim=0)`` take several times as long."""

    @staticmethod
    def forward(context: Any, logits: Tensor) -> Tensor:
        probabilities = (logits - logits.amax(dim=0)).clamp_(min=MIN_LOGIT).exp_()
        probabilities *= probabilities.sum(dim=0).reciprocal()
        context.save_for_backward(probabilities)
        return probabilities

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        [probabilities] = context.saved_tensors
        product = probabilities * gradient
        return product.addcmul_(probabilities, product.sum(dim=0), value=-1)


class _ProductLogNormalizer(torch.autograd.Function):
    """Allocates one documents x words matrix for both passes."""

    @staticmethod
    def forward(context: Any, mixtures: Tensor, word_logits: Tensor) -> Tensor:
        logits = mixtures @ word_logits.T
        maxima = logits.amax(dim=1, keepdim=True)
        weights = logits.sub_(maxima).clamp_(min=MIN_LOGIT).exp_()
        totals = weights.sum(dim=1, keepdim=True)
        context.save_for_backward(mixtures, word_logits, weights, totals)
        return maxima + totals.log()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        mixtures, word_logits, weights, totals = context.saved_tensors
        scales = gradient / totals
        return scales * (weights @ word_logits), weights.T @ (scales * mixtures)
