"""The decorators that compile kernels.

Numba's cache does not detect a change to a helper in another module. After editing one, delete
the ``__pycache__`` directories.
"""

from __future__ import annotations

from functools import singledispatch
from typing import Any, cast

import numpy as np
from numba import njit
from numba.extending import register_jitable

from sawtopic.stores.compilation import OPTIONS, Function
from sawtopic.stores.compilation import compile_kernel as compile_kernel

# A Python float in a kernel would widen the whole expression to float64.
f32 = np.float32
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)


def compile_inline(function: Function) -> Function:
    """Compile a scalar helper into its callers, so that their loops vectorize."""
    return cast(Function, njit(forceinline=True, **OPTIONS)(function))


def compile_formula(function: Function) -> Function:
    """Do the same, and leave the function callable from Python, on arrays of any device."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def compile_host_kernel(function: Function) -> Any:
    """Compile a kernel for which a device registers its own version, by the first array's type."""
    return singledispatch(compile_kernel(function))
