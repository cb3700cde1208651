"""A PyTorch tensor behind NumPy's interface, so that the priors' code runs on any device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.lib.mixins import NDArrayOperatorsMixin

from sawtopic.inference.core.arrays import allocate_like, transfer_like


def _multiply_matrices(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    dtype = torch.promote_types(left.dtype, right.dtype)
    return left.to(dtype) @ right.to(dtype)


# By NumPy's and SciPy's names. Any other function raises a TypeError, rather than run on the host.
FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    name: getattr(torch, name)
    for name in (
        *("add", "subtract", "multiply", "divide", "negative", "square", "exp", "log", "log1p"),
        *("maximum", "minimum", "greater", "bitwise_and", "where", "sum"),
    )
} | {
    "power": torch.pow,
    "psi": torch.digamma,
    "matmul": _multiply_matrices,
    "clip": lambda values, low, high: values.maximum(low).minimum(high),
}


class DeviceArray(NDArrayOperatorsMixin):
    """An operand in main memory is copied to the device. ``np.asarray`` copies the array back."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(str(self.tensor.dtype).removeprefix("torch."))

    @property
    def T(self) -> DeviceArray:
        return DeviceArray(self.tensor.T)

    def get_tensor(self, value: Any) -> torch.Tensor:
        """Return an array or a number as a tensor on this device."""
        if isinstance(value, DeviceArray):
            return value.tensor
        if np.isscalar(value):  # filling needs no synchronization, unlike copying
            number = np.asarray(value).item()
            return torch.full((), number, dtype=_get_dtype(value), device=self.tensor.device)
        return torch.tensor(np.ascontiguousarray(value), device=self.tensor.device)

    def astype(self, dtype: Any, copy: bool = True) -> DeviceArray:
        return DeviceArray(self.tensor.to(getattr(torch, np.dtype(dtype).name), copy=copy))

    def reshape(self, *shape: int) -> DeviceArray:
        return DeviceArray(self.tensor.view(shape))

    def sum(self, axis: int | None = None, keepdims: bool = False, dtype: Any = None) -> Any:
        values = self if dtype is None else self.astype(dtype, copy=False)
        return DeviceArray(values.tensor.sum(axis, keepdims))

    def max(self, axis: int, keepdims: bool = False) -> DeviceArray:
        return DeviceArray(self.tensor.amax(axis, keepdims))

    def __len__(self) -> int:
        return len(self.tensor)

    def __float__(self) -> float:
        return float(self.tensor)

    def __bool__(self) -> bool:
        return bool(self.tensor)

    def __getitem__(self, index: Any) -> DeviceArray:
        is_array = isinstance(index, DeviceArray | np.ndarray)
        return DeviceArray(self.tensor[self.get_tensor(index) if is_array else index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.tensor[index] = self.get_tensor(value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.tensor.to("cpu", copy=True).numpy(), dtype)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, dtype: Any = None
    ) -> Any:
        if method != "__call__" or ufunc.__name__ not in FUNCTIONS:
            return NotImplemented
        tensors = [self.get_tensor(value) for value in inputs]
        if dtype is not None:
            tensors = [DeviceArray(tensor).astype(dtype).tensor for tensor in tensors]
        result = DeviceArray(FUNCTIONS[ufunc.__name__](*tensors))
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or function.__name__ not in FUNCTIONS:
            return NotImplemented
        return DeviceArray(FUNCTIONS[function.__name__](*map(self.get_tensor, arguments)))


def _get_dtype(value: Any) -> torch.dtype:
    return getattr(torch, np.asarray(value).dtype.name)


@allocate_like.register(DeviceArray)
def _allocate_like(like: DeviceArray, shape: tuple[int, ...], fill: Any = None) -> Any:
    array = DeviceArray(like.tensor.new_empty(shape, dtype=torch.float32))
    array[...] = 0 if fill is None else fill
    return array


@transfer_like.register(DeviceArray)
def _transfer_like(like: DeviceArray, array: Any) -> Any:
    return None if array is None else DeviceArray(like.get_tensor(array))
