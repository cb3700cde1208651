"""Explicit SIMD for Numba: a type of 16 float32 lanes, with loads, stores and arithmetic.

A loop over topics is too short to repay the alias checks and remainder loops of automatic
vectorization. LLVM maps the type to the processor's registers. Offsets are flat indices into
C-contiguous arrays, and are not checked.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from sawtopic.inference.kernels.compilation import compile_inline

LANES = 16
INDEX, FLOATS = ir.IntType(32), ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(INDEX, LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


VECTOR = VectorType()


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def _emit_broadcast(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INDEX(0))
    return builder.shuffle_vector(vector, vector, INTEGERS(None))


def _emit_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return the address of a vector, given an array and an offset as the first arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    element = context.get_value_type(signature.args[0].dtype)
    address = builder.gep(data, [arguments[1]])
    return builder.bitcast(address, ir.VectorType(element, LANES).as_pointer())


def _is_contiguous(array: Any, dtype: Any = types.float32) -> bool:
    return bool(array.dtype == dtype and array.layout == "C")


@intrinsic
def broadcast_lanes(_context: Any, _value: Any) -> Any:
    return VECTOR(types.float32), lambda _c, builder, _s, values: _emit_broadcast(builder, *values)


@intrinsic
def load_lanes(_context: Any, array: Any, _offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, signature, arguments), align=4)

    return (VECTOR(array, types.intp), emit) if _is_contiguous(array) else None


@intrinsic
def store_lanes(_context: Any, array: Any, _offset: Any, _vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _emit_pointer(context, builder, signature, arguments), align=4)

    return (types.void(array, types.intp, VECTOR), emit) if _is_contiguous(array) else None


@intrinsic
def add_truncated_lanes(_context: Any, array: Any, _offset: Any, _vector: Any) -> Any:
    """Add the lanes' integer parts to an int32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _emit_pointer(context, builder, signature, arguments)
        total = builder.add(builder.load(pointer, align=4), builder.fptosi(arguments[2], INTEGERS))
        builder.store(total, pointer, align=4)

    is_supported = _is_contiguous(array, types.int32)
    return (types.void(array, types.intp, VECTOR), emit) if is_supported else None


@intrinsic
def prefetch_lanes(_context: Any, array: Any, _offset: Any) -> Any:
    """Request a cache line. The address need not be valid."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _emit_pointer(context, builder, signature, arguments)
        values = [builder.bitcast(pointer, cgutils.voidptr_t), INDEX(0), INDEX(3), INDEX(1)]
        function_type = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, values)

    return types.void(array, types.intp), emit


@intrinsic
def advance_offset(_context: Any, _offset: Any) -> Any:
    """Add ``LANES`` opaquely. LLVM would unroll a counted loop, and then run out of registers."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        offset = builder.add(arguments[0], arguments[0].type(LANES))
        return builder.asm(ir.FunctionType(offset.type, [offset.type]), "", "=r,0", [offset], False)

    return types.intp(types.intp), emit


@intrinsic
def sum_lanes(_context: Any, _vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            masks = (ir.VectorType(INDEX, half)([*range(at, at + half)]) for at in (0, half))
            vector = builder.fadd(*[builder.shuffle_vector(vector, vector, m) for m in masks])
        return builder.extract_element(vector, INDEX(0))

    return types.float32(VECTOR), emit


def _register_operator(instruction: str, *functions: Any) -> None:
    @intrinsic
    def apply_operator(_context: Any, left: Any, right: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            vectors = [_emit_broadcast(builder, value) for value in arguments]
            return getattr(builder, instruction)(*vectors, flags=["contract"])

        return VECTOR(left, right), emit

    def select_implementation(left: Any, right: Any) -> Any:
        if {left, right} in ({VECTOR}, {VECTOR, types.float32}):
            return lambda left, right: apply_operator(left, right)
        return None

    for function in functions:
        overload(function, strict=False, jit_options={"forceinline": True})(select_implementation)


_register_operator("fadd", operator.add, operator.iadd)
_register_operator("fsub", operator.sub, operator.isub)
_register_operator("fmul", operator.mul, operator.imul)
_register_operator("fdiv", operator.truediv, operator.itruediv)


@compile_inline
def allocate_rows(row_count: int, column_count: int) -> np.ndarray:
    """Return zeroed rows on a cache line, with columns added to fill whole vectors."""
    width = -(-column_count // LANES) * LANES
    buffer = np.zeros(row_count * width + LANES, np.float32)
    start = -np.intp(buffer.ctypes.data // 4) % LANES
    return buffer[start : start + row_count * width].reshape(row_count, width)


@compile_inline
def pad_rows(array: np.ndarray) -> np.ndarray:
    """Return the matrix if its rows are whole vectors, and otherwise a copy padded with zeros."""
    if array.shape[1] % LANES == 0:
        return array
    padded = allocate_rows(*array.shape)
    copy_columns(array, padded)
    return padded


@compile_inline
def copy_columns(source: np.ndarray, out: np.ndarray) -> None:
    """Copy the columns that both matrices have, unless they are the same matrix."""
    if source.shape[1] != out.shape[1]:
        for row in range(len(source)):
            for k in range(min(source.shape[1], out.shape[1])):
                out[row, k] = source[row, k]
