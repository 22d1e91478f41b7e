"""The back end that compiles nothing, for debuggers and coverage. It is thousands of times slower.

numba computes in 64 bits whatever it reads, and cuts a number to size when it is stored. NumPy
would add bytes as bytes. So kernels see their arrays through wrappers that do as numba does.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

HAS_SIMD = False

_WORD = 1 << 64


def widen(number: Any) -> int:
    return (int(number) + _WORD // 2) % _WORD - _WORD // 2


def unsigned(number: int) -> np.uint64:
    return np.uint64(number % _WORD)


def count_bits(bits: int) -> int:
    return bits.bit_count()


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def stack_array(count: int, dtype: Any) -> "_Array":
    return _Array(np.empty(count, dtype))


def _keeping_precision(operation: Callable[[float, Any], float]) -> Any:
    def apply(self: float, other: Any) -> float:
        result = operation(float(self), other)
        return _Float32(np.float32(result)) if isinstance(other, _Float32) else result

    return apply


class _Float32(float):
    """A float32. With another one it makes a float32, and with any other number a float64."""

    __add__, __sub__ = _keeping_precision(operator.add), _keeping_precision(operator.sub)
    __mul__, __truediv__ = _keeping_precision(operator.mul), _keeping_precision(operator.truediv)


class _Array:
    def __init__(self, data: Any) -> None:
        self._data, self.shape = data, data.shape

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: Any) -> Any:
        return _wrapped(self._data[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        _store(self._data, index, value)


class _Record:
    def __init__(self, data: np.void) -> None:
        vars(self)["_data"] = data

    def __getattr__(self, name: str) -> Any:
        value = _wrapped(self._data[name])
        if isinstance(value, _Array):
            vars(self)[name] = value  # a view, which stays true
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        _store(self._data, name, value)


def _store(data: Any, index: Any, value: Any) -> None:
    try:
        data[index] = value._data if isinstance(value, _Record) else value
    except OverflowError:
        data[index] = np.array(widen(value)).astype(data[index].dtype)


@functools.cache
def _wrapper(kind: type) -> Callable[[Any], Any]:
    wrappers: dict[Any, Callable[[Any], Any]] = {
        np.ndarray: _Array,
        np.void: _Record,
        np.uint64: np.uint64,  # random bits, which must wrap around
        np.integer: int,
        np.bool_: bool,
        np.float32: _Float32,
        np.float64: float,
        tuple: lambda items: getattr(kind, "_make", tuple)(map(_wrapped, items)),
    }
    fitting = (wrapper for base, wrapper in wrappers.items() if issubclass(kind, base))
    return next(fitting, lambda value: value)


def _wrapped(value: Any) -> Any:
    kind: type = type(value)
    return _wrapper(kind)(value)


def kernel(function: Callable[..., Any], **_options: bool) -> Any:
    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(over="ignore", invalid="ignore"):
            return function(*map(_wrapped, arguments))

    return run


def inner(function: Callable[..., Any], inlined: bool) -> Any:
    return function


def unchecked(compiled: Any) -> Any:
    return compiled


def shared(function: Callable[..., Any], vectorize: bool) -> Any:
    return function
