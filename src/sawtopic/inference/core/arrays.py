"""Array allocation and sizes that suit the vectorized kernels."""

from __future__ import annotations

import math
from functools import singledispatch
from typing import Any

import numpy as np

MARGIN_BYTES = 1024
CACHE_LINE_BYTES = 64
HOST = np.empty(0)  # as ``like``, an array of main memory


def allocate_aligned(
    shape: tuple[int, ...], fill: Any = None, dtype: Any = np.float32
) -> np.ndarray:
    """Allocate a kernel's output, zeroed or set to ``fill``, on a cache line and between margins.

    A compiled loop falls back to scalar code, which rounds differently, if its output is close to
    an input. Without margins, results would depend on the arrays' addresses.
    """
    size, item_bytes = math.prod(shape), np.dtype(dtype).itemsize
    buffer: np.ndarray = np.zeros(size + (2 * MARGIN_BYTES + CACHE_LINE_BYTES) // item_bytes, dtype)
    address = buffer.__array_interface__["data"][0]
    offset = (MARGIN_BYTES + -address % CACHE_LINE_BYTES) // item_bytes
    array = buffer[offset : offset + size].reshape(shape)
    if fill is not None:
        array[...] = fill
    return array


@singledispatch
def allocate_like(like: Any, shape: tuple[int, ...], fill: Any = None) -> np.ndarray:
    """Allocate a float32 output on the device of the array ``like``."""
    return allocate_aligned(shape, fill)


@singledispatch
def transfer_like(like: Any, array: Any) -> Any:
    """Return ``array``, which may be None, on the device of the array ``like``."""
    return array


def round_to_vector_width(n_topics: float) -> int:
    """Round to a size that fills whole SIMD vectors: 63 topics take twice as long as 64."""
    step = 16 if n_topics > 56 else 8 if n_topics > 20 else 1
    return step * round(n_topics / step)


def blend_arrays(old: np.ndarray, new: np.ndarray, weight: float) -> np.ndarray:
    """Interpolate from ``old`` towards ``new`` by ``weight``, in the dtype of ``old``."""
    return np.asarray(old + weight * (new - old), old.dtype)
