"""Kernels for fitting softmax embeddings by Adam."""

from __future__ import annotations

import numpy as np

from sawtopic.inference.kernels.compilation import ONE, compile_kernel, f32
from sawtopic.inference.kernels.elementary import approximate_exp

WEIGHT_DECAY = f32(0.1)  # the precision of a Gaussian prior on every coordinate
ADAM_BETA1, ADAM_BETA2 = f32(0.7), f32(0.9)


@compile_kernel
def exponentiate_logits(cells: np.ndarray, shifts: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(cells)):
        for k in range(len(shifts)):
            weight = approximate_exp(cells[row, k] - shifts[k])
            cells[row, k] = weight
            sums[k] += weight


@compile_kernel
def subtract_expected_counts(counts: np.ndarray, scales: np.ndarray, cells: np.ndarray) -> None:
    for row in range(len(cells)):
        for k in range(len(scales)):
            cells[row, k] = counts[row, k] - cells[row, k] * scales[k]


@compile_kernel
def take_adam_step(
    values: np.ndarray,
    gradient: np.ndarray,
    first_moments: np.ndarray,
    second_moments: np.ndarray,
    learning_rate: np.float32,
) -> None:
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            total_gradient = gradient[i, j] - WEIGHT_DECAY * values[i, j]
            first = ADAM_BETA1 * first_moments[i, j] + (ONE - ADAM_BETA1) * total_gradient
            second = (
                ADAM_BETA2 * second_moments[i, j]
                + (ONE - ADAM_BETA2) * total_gradient * total_gradient
            )
            first_moments[i, j], second_moments[i, j] = first, second
            values[i, j] += learning_rate * first / (np.sqrt(second) + f32(1e-6))
