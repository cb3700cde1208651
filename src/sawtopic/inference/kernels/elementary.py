"""Elementary functions for formulas: NumPy's in Python, and vectorizable ones in a kernel.

The C library's exp and log are calls, which prevent vectorization.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from sawtopic.inference.kernels.compilation import HALF, ONE, OPTIONS, TWO, f32

LN2 = f32(np.log(2))


def _emit_bitcast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


@intrinsic
def _cast_to_bits(_context: Any, _value: Any) -> Any:
    return types.int32(types.float32), _emit_bitcast


@intrinsic
def _cast_from_bits(_context: Any, _value: Any) -> Any:
    return types.float32(types.int32), _emit_bitcast


def _replace_in_python(python_function: Callable[..., Any]) -> Callable[..., Callable[..., Any]]:
    """Make the decorated function the compiled version of ``python_function``."""

    def register(compiled: Callable[..., Any]) -> Callable[..., Any]:
        def function(*arguments: Any) -> Any:
            return python_function(*arguments)

        function.__name__ = function.__qualname__ = compiled.__name__
        options = OPTIONS | {"forceinline": True}
        overload(function, jit_options=options, strict=False)(lambda *_: compiled)
        return function

    return register


@_replace_in_python(np.maximum)
def take_maximum(left: Any, right: Any) -> Any:
    return max(left, right)


@_replace_in_python(np.minimum)
def take_minimum(left: Any, right: Any) -> Any:
    return min(left, right)


@_replace_in_python(np.where)
def select_value(condition: Any, if_true: Any, if_false: Any) -> Any:
    return if_true if condition else if_false


@_replace_in_python(np.log)
def approximate_log(x: Any) -> Any:
    """Return ln(x) for a normal, positive float32, to about 1e-7."""
    bits = _cast_to_bits(x)
    exponent = (bits - 0x3F3504F3) >> 23  # leaves a mantissa between sqrt(1/2) and sqrt(2)
    mantissa = _cast_from_bits(np.int32(bits - (exponent << 23)))
    t = (mantissa - ONE) / (mantissa + ONE)
    u = t * t
    return f32(np.int32(exponent)) * LN2 + t * (
        TWO + u * (f32(2 / 3) + u * (f32(0.4) + u * f32(2 / 7)))
    )


@_replace_in_python(np.exp)
def approximate_exp(x: Any) -> Any:
    """Return exp(x) for a float32, to a relative 1e-5. Clamping to +-40 keeps products normal."""
    x = min(max(x, f32(-40)), f32(40))
    exponent = np.floor(x / LN2 + HALF)
    r = x - exponent * LN2
    series = ONE + r * (ONE + r * (HALF + r * (f32(1 / 6) + r * (f32(1 / 24) + r * f32(1 / 120)))))
    return series * _cast_from_bits(np.int32((np.int32(exponent) + 127) << 23))
