"""The back end for tested versions of numba: our own pipeline, cache and intrinsics."""

import pickle
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import caching, cgutils, compiler, serialize
from numba.extending import intrinsic

from war_env.engine.compiler.notice import announce_compiling
from war_env.engine.compiler.pipeline import INNER_PIPELINE, KERNEL_PIPELINE, LONG_LOOP_PIPELINE
from war_env.engine.compiler.shelf import Shelf

HAS_LANES = True
widen, unsigned = np.int64, np.uint64


class _CheckedCache(caching.NullCache):
    """numba's own cache trusts its files, and misses changes to functions in other modules."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._shelf = Shelf(function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        data = self._shelf.load(f"{signature} {context.codegen().magic_tuple()}")
        return data and compiler.CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses that hold in this process only
            variant = f"{signature} {result.codegen.magic_tuple()}"
            self._shelf.save(variant, serialize.dumps(result._reduce()))


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    is_narrow = isinstance(argument, types.Integer) and argument.bitwidth < 64
    return types.int64 if is_narrow else argument


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # Kernels allocate nothing, so they can do without reference counts, which cost more
    # than a battle does.
    options |= {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    # Left alone, numba compiles a function anew for every constant and integer width passed in.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    return compiled


def kernel(function: Callable[..., Any], long_loops: bool) -> Any:
    pipeline = LONG_LOOP_PIPELINE if long_loops else KERNEL_PIPELINE
    compiled = _compile(function, nogil=True, pipeline_class=pipeline)
    compiled._cache = _CheckedCache(function)
    return compiled


def inner(function: Callable[..., Any], merged: bool) -> Any:
    return _compile(
        function, no_cpython_wrapper=True, forceinline=merged, pipeline_class=INNER_PIPELINE
    )


@intrinsic(prefer_literal=True)
def stack_array(_context: Any, count: Any, dtype: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        item = context.get_data_type(dtype.dtype)
        length = cgutils.intp_t(count.literal_value)
        item_size = cgutils.intp_t(context.get_abi_sizeof(item))
        data = cgutils.alloca_once(builder, item, size=length)
        array = context.make_array(array_type)(context, builder)
        context.populate_array(
            array, data=data, shape=[length], strides=[item_size], itemsize=item_size, meminfo=None
        )
        return array._getvalue()

    return array_type(count, dtype), generate


@intrinsic
def lowest_bit(_context: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def count_bits(_context: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


announce_compiling()
