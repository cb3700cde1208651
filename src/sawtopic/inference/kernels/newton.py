"""The conjugate-gradient solver for the Newton step under a Gaussian prior."""

from __future__ import annotations

import numpy as np

from sawtopic.inference.kernels.compilation import ONE, ZERO, compile_host_kernel, compile_inline
from sawtopic.inference.kernels.simd import (
    LANES,
    advance_offset,
    allocate_rows,
    broadcast_lanes,
    copy_columns,
    load_lanes,
    pad_rows,
    store_lanes,
    sum_lanes,
)

CONJUGATE_GRADIENT_STEPS = 3
GROUP_ROWS = 4  # documents that share each read of the precision matrix
MIN_RESIDUAL_NORM = 1e-20


@compile_host_kernel
def solve_newton_systems(
    offsets: np.ndarray,
    precision: np.ndarray,
    count_residuals: np.ndarray,
    curvatures: np.ndarray,
    steps: np.ndarray,
    scalars: np.ndarray,
) -> None:
    """Solve ``(P + diag(h) - h h' / H) step = gradient - h gradient_t / H`` for each document.

    ``scalars`` receives the step in t and the directional derivative. BLAS is not used, since its
    rounding depends on the other rows.
    """
    n, matrix, solutions = len(precision), _arrange_by_vector(precision), pad_rows(steps)
    gradients, all_curvatures = pad_rows(count_residuals), pad_rows(curvatures)
    buffer, group = allocate_rows(3, n), allocate_rows(3 * GROUP_ROWS, n)
    scaled, diagonal, ones = buffer[0], buffer[1], buffer[2]
    directions, products = group[:GROUP_ROWS], group[GROUP_ROWS : 2 * GROUP_ROWS]
    residuals, state = group[2 * GROUP_ROWS :], np.zeros((3, GROUP_ROWS), np.float32)
    totals, scale_gradients, norms = state[0], state[1], state[2]
    for k in range(len(ones)):
        diagonal[k], ones[k] = precision[k, k] if k < n else ONE, ONE
    for first in range(0, len(offsets), GROUP_ROWS):
        row_count = min(GROUP_ROWS, len(offsets) - first)
        for i in range(row_count):
            for k in range(n):
                directions[i, k] = offsets[first + i, k]
        _multiply_group(directions, matrix, products)
        for i in range(row_count):
            h, gradient, residual = all_curvatures[first + i], gradients[first + i], residuals[i]
            totals[i], scale_gradients[i] = _compute_dot(h, ones), _compute_dot(gradient, ones)
            _add_multiple(gradient, -ONE, products[i], residual)
            _add_multiple(residual, -scale_gradients[i] / totals[i], h, residual)
            _divide_by_sum(residual, diagonal, h, directions[i])
            norms[i] = _compute_dot(residual, directions[i])
            scalars[1, first + i, 0] = scale_gradients[i] * scale_gradients[i] / totals[i]
        for _ in range(CONJUGATE_GRADIENT_STEPS):
            _multiply_group(directions, matrix, products)
            for i in range(row_count):
                h, step = all_curvatures[first + i], solutions[first + i]
                direction, product, residual = directions[i], products[i], residuals[i]
                weighted_mean, k = _compute_dot(h, direction) / totals[i], 0
                while k < len(h):
                    term = load_lanes(h, k) * (load_lanes(direction, k) - weighted_mean)
                    store_lanes(product, k, load_lanes(product, k) + term)
                    k = advance_offset(k)
                curvature, norm = _compute_dot(direction, product), norms[i]
                if norm > MIN_RESIDUAL_NORM and curvature > ZERO:
                    step_size = norm / curvature
                    scalars[1, first + i, 0] += step_size * norm
                    _add_multiple(step, step_size, direction, step)
                    _add_multiple(residual, -step_size, product, residual)
                    _divide_by_sum(residual, diagonal, h, scaled)
                    norms[i] = _compute_dot(residual, scaled)
                    _add_multiple(scaled, norms[i] / norm, direction, direction)
        for i in range(row_count):
            explained = _compute_dot(all_curvatures[first + i], solutions[first + i])
            scalars[0, first + i, 0] = (scale_gradients[i] - explained) / totals[i]
    copy_columns(solutions, steps)


@compile_inline
def _compute_dot(left: np.ndarray, right: np.ndarray) -> np.float32:
    total, k = broadcast_lanes(ZERO), 0
    while k < len(left):
        total += load_lanes(left, k) * load_lanes(right, k)
        k = advance_offset(k)
    return sum_lanes(total)


@compile_inline
def _add_multiple(start: np.ndarray, factor: np.float32, term: np.ndarray, out: np.ndarray) -> None:
    k = 0
    while k < len(out):
        store_lanes(out, k, load_lanes(start, k) + factor * load_lanes(term, k))
        k = advance_offset(k)


@compile_inline
def _divide_by_sum(
    values: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray
) -> None:
    k = 0
    while k < len(out):
        store_lanes(out, k, load_lanes(values, k) / (load_lanes(left, k) + load_lanes(right, k)))
        k = advance_offset(k)


@compile_inline
def _arrange_by_vector(matrix: np.ndarray) -> np.ndarray:
    """Return a row for each vector of columns, so that a product reads the matrix in order."""
    n = len(matrix)
    arranged = allocate_rows(-(-n // LANES), n * LANES)
    for j in range(n):
        for k in range(n):
            arranged[k // LANES, j * LANES + k % LANES] = matrix[j, k]
    return arranged


@compile_inline
def _multiply_group(rows: np.ndarray, arranged: np.ndarray, out: np.ndarray) -> None:
    n, width = arranged.shape[1] // LANES, out.shape[1]
    for k in range(0, width, LANES):
        first = second = third = fourth = broadcast_lanes(ZERO)
        for j in range(n):
            columns = load_lanes(arranged, k * n + j * LANES)
            first += rows[0, j] * columns
            second += rows[1, j] * columns
            third += rows[2, j] * columns
            fourth += rows[3, j] * columns
        store_lanes(out, k, first)
        store_lanes(out, width + k, second)
        store_lanes(out, 2 * width + k, third)
        store_lanes(out, 3 * width + k, fourth)
