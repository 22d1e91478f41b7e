"""The back end that compiles: our own pipeline, cache and intrinsics."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic

from war_env.engine.compiler.kernels import Kernel
from war_env.engine.compiler.notice import announce_compiling
from war_env.engine.compiler.pairs import able as able
from war_env.engine.compiler.pairs import is_compiled_for as is_compiled_for
from war_env.engine.compiler.pipeline import INNER_PIPELINE, KERNEL_PIPELINE, LONG_LOOP_PIPELINE
from war_env.engine.compiler.shelf import Shelf

HAS_LANES = True
widen, unsigned = np.int64, np.uint64


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    is_narrow = isinstance(argument, types.Integer) and argument.bitwidth < 64
    return types.int64 if is_narrow else argument


def _compile(kind: type, function: Callable[..., Any], pipeline: Any, **options: Any) -> Any:
    # Kernels allocate nothing, so they can do without reference counts, which cost more
    # than a battle does.
    options |= {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = kind(function, targetoptions=options, pipeline_class=pipeline)
    # Left alone, numba compiles a function anew for every constant and integer width passed in.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    return compiled


def kernel(function: Callable[..., Any], long_loops: bool, for_python: bool = True) -> Any:
    pipeline = LONG_LOOP_PIPELINE if long_loops else KERNEL_PIPELINE
    compiled = _compile(Kernel, function, pipeline, nogil=True, no_cpython_wrapper=not for_python)
    compiled.keep_on(Shelf(function))
    return compiled


def unchecked(compiled: Any) -> Any:
    return compiled.latest_entry or compiled


def shared(function: Callable[..., Any], long_loops: bool) -> Any:
    return kernel(function, long_loops, for_python=False)


def inner(function: Callable[..., Any], merged: bool) -> Any:
    options = {"no_cpython_wrapper": True, "forceinline": merged}
    return _compile(registry.CPUDispatcher, function, INNER_PIPELINE, **options)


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
