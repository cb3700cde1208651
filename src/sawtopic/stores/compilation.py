"""The decorator that compiles kernels. Importing it imports Numba, which reading does not need."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def compile_kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and cache on disk if a directory is writable."""
    try:
        return cast(Function, njit(cache=True, **OPTIONS)(function))
    except RuntimeError:
        return cast(Function, njit(**OPTIONS)(function))
