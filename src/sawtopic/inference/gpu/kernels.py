"""The kernels' versions for arrays on a device. ``inference/kernels`` documents the arguments."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
import torch
import triton
from scipy import sparse

from sawtopic.inference.core.arrays import allocate_like, transfer_like
from sawtopic.inference.core.blocks import Cells, build_cells
from sawtopic.inference.gpu import programs
from sawtopic.inference.gpu.array import DeviceArray
from sawtopic.inference.kernels import newton, tables, tokens, tree

TILE_ENTRIES = 1024  # documents x topics per program: eight per thread
MAX_WARPS = 16
SUBUNITS = 2.0**20  # per word unit, since every cell is rounded on its own
UNITS_PER_TABLE = 2.0**30

_launch_lock = threading.Lock()  # Triton's interpreter has global state


def _select_tile(n_topics: int) -> dict[str, int]:
    columns = triton.next_power_of_2(n_topics)
    rows = max(TILE_ENTRIES // columns, 1)
    return {"ROWS": rows, "COLUMNS": columns, "num_warps": min(max(columns // 256, 4), MAX_WARPS)}


def _launch_program(program: Any, like: DeviceArray, *arguments: Any, **constants: bool) -> None:
    """Run ``program`` on all tiles of ``like``, which is documents x topics."""
    values = [
        value if np.isscalar(value) else like.get_tensor(value).contiguous() for value in arguments
    ]
    tile = _select_tile(like.shape[1]) | {"enable_fp_fusion": True}
    with _launch_lock, torch.cuda.device_of(like.tensor):
        program[(triton.cdiv(len(like), tile["ROWS"]),)](*values, *like.shape, **constants, **tile)


@build_cells.register(DeviceArray)
def _build_cells(like: DeviceArray, counts: sparse.csr_matrix) -> Cells:
    starts = transfer_like(like, counts.indptr.astype(np.int64))
    rows: Any = DeviceArray(torch.repeat_interleave(starts.tensor.diff(), output_size=counts.nnz))
    values = transfer_like(like, counts.data.astype(np.float32, copy=False))
    return Cells(transfer_like(like, counts.indices), starts, rows, values)


@tokens.assign_tokens.register(DeviceArray)
def _assign_tokens(
    words: Any,
    starts: Any,
    documents: Any,
    counts: Any,
    normalizers: Any,
    word_weights: Any,
    weights: Any,
    increments: Any,
    topic_sizes: Any,
    word_increment: np.float32,
    word_units: Any,
    word_sums: Any,
    topic_counts: Any,
    squared_responsibilities: Any,
) -> None:
    _launch_program(
        programs.assign_tokens,
        weights,
        *(words, starts, counts, normalizers, word_weights, weights),
        weights if increments is None else increments,
        *(topic_sizes, SUBUNITS / word_units, word_sums, topic_counts, squared_responsibilities),
        *(float(word_increment), float(tokens.MIN_NORMALIZER)),
        HAS_INCREMENTS=increments is not None,
        LEARNING=len(word_sums) > 0,
    )


@tree.propagate_level.register(DeviceArray)
def _propagate_level(
    counts: Any,
    pseudocounts: Any,
    parent_counts: Any,
    parent_pseudocounts: Any,
    links: np.ndarray,
    parent_weight: np.float32,
    base_weights: np.ndarray,
    leave_out: np.float32,
    link_tables: Any,
    base_tables: Any,
) -> None:
    weights, base_shares = parent_counts + parent_pseudocounts, base_weights / pseudocounts
    expected, totals = (
        tables.estimate_poisson_tables(counts, pseudocounts),
        allocate_like(counts, counts.shape),
    )
    link_sums = DeviceArray(counts.tensor.new_zeros(links.shape, dtype=torch.int64))
    _launch_program(
        programs.assign_tables,
        counts,
        expected,
        leave_out * np.minimum(expected, 1),
        pseudocounts * (weights.sum(axis=1, keepdims=True) / parent_weight),
        *(base_shares, weights, links, totals, parent_counts, link_sums),
        *(UNITS_PER_TABLE, len(links)),
        LEARNING=len(link_tables) > 0,
    )
    link_tables += link_sums[: len(link_tables)].astype(np.float64) / UNITS_PER_TABLE
    base_tables += (expected * base_shares / totals).sum(axis=0)
    pseudocounts[:] = np.maximum(pseudocounts * totals, tree.MIN_PSEUDOCOUNT)


@tokens.compute_log_likelihood.register(DeviceArray)
def _compute_log_likelihood(
    counts: Any, normalizers: Any, weights: Any, increments: Any, topic_counts: Any
) -> float:
    own_weights = topic_counts if increments is None else increments * topic_counts
    lengths = topic_counts.sum(axis=1)
    logs = tokens.compute_log_remainder(lengths, weights.sum(axis=1), own_weights.sum(axis=1))
    return float(counts @ np.log(normalizers, dtype=np.float64) - lengths @ logs.astype(np.float64))


@tokens.extrapolate_weights.register(DeviceArray)
def _extrapolate_weights(current: Any, previous: Any, prior: Any, momentum: Any, out: Any) -> None:
    out[:] = tokens.extrapolate_weight(current, previous, prior, momentum)


@tables.add_poisson_tables.register(DeviceArray)
def _add_poisson_tables(counts: Any, pseudocounts: Any, out: Any) -> None:
    out += tables.estimate_poisson_tables(counts, pseudocounts).sum(axis=0)


@tables.add_binomial_tables.register(DeviceArray)
def _add_binomial_tables(counts: Any, pseudocounts: Any, rates: Any, out: Any) -> None:
    out += tables.estimate_binomial_tables(counts, pseudocounts, rates[:, None]).sum(axis=0)


@newton.solve_newton_systems.register(DeviceArray)
def _solve_newton_systems(
    offsets: Any, precision: np.ndarray, gradients: Any, h: Any, steps: Any, scalars: Any
) -> None:
    def sum_rows(values: Any) -> Any:
        return values.sum(axis=1, keepdims=True)

    matrix, diagonal = transfer_like(h, precision), h + precision.diagonal()
    total, scale_gradient = sum_rows(h), sum_rows(gradients)
    residual = gradients - offsets @ matrix - h * (scale_gradient / total)
    direction = residual / diagonal
    norm, slope = sum_rows(residual * direction), scale_gradient**2 / total
    for _ in range(newton.CONJUGATE_GRADIENT_STEPS):
        product = direction @ matrix + h * (direction - sum_rows(h * direction) / total)
        curvature = sum_rows(direction * product)
        is_active = (norm > newton.MIN_RESIDUAL_NORM) & (curvature > 0)
        step_size = np.where(is_active, norm / curvature, 0)
        slope += step_size * norm
        steps += step_size * direction
        residual -= step_size * product
        previous_norm, norm = norm, sum_rows(residual**2 / diagonal)
        direction = np.where(is_active, residual / diagonal + norm / previous_norm * direction, 0)
    scalars[0], scalars[1] = (scale_gradient - sum_rows(h * steps)) / total, slope
