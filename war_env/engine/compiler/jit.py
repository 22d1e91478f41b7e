"""The back end that compiles: numba's dispatcher with our pipeline and our cache.

This uses numba's internals.
"""

import contextlib
import functools
import gc
import hashlib
import importlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba import types
from numba.core import caching, cgutils, compiler, event, registry, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from war_env.engine.compiler import second_core
from war_env.engine.compiler.kernel_cache import KernelCache, compile_lock
from war_env.engine.compiler.pipeline import (
    INNER_PIPELINE,
    KERNEL_PIPELINE,
    LONG_LOOP_PIPELINE,
    UNROLLED_PIPELINE,
    Export,
)


@functools.cache
def _say_once() -> None:
    with contextlib.suppress(OSError):  # it may be a file on a full disk
        print("war-env: compiling what this needs; that happens only once.", file=sys.stderr)


def announce(function: Any) -> None:
    """Say, once per process, that the wait for this function is due to compiling."""
    if function.__module__.startswith("war_env.") and sys.stderr:
        _say_once()


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        announce(started.data["dispatcher"].py_func)

    def on_end(self, ended: Any) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _Announcer())


class _CheckedCache(caching.NullCache):
    """Replaces numba's cache, which has no checksums and misses edits of other modules."""

    def __init__(self, cache: KernelCache) -> None:
        self.disk = cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        if not (data := self.disk.load(variant_for(signature, context))):
            return None
        callees, parts = pickle.loads(data)
        for callee in callees:
            getattr(importlib.import_module(callee.module), callee.name).compile(callee.arguments)
        return compiler.CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses that hold in this process only
            data = serialize.dumps((result.library.callees, result._reduce()))
            self.disk.save(variant_for(signature, result.target_context), data)


def variant_for(signature: Any, context: Any) -> str:
    """Describe the argument types and the processor, each of which needs its own code."""
    return f"{signature} {context.codegen().magic_tuple()}"


@contextlib.contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause the garbage collector, which would keep scanning the compiler's many objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Kernel(registry.CPUDispatcher):
    """A function that is compiled once and cached, and whose code other kernels link to."""

    latest_entry: Any = None

    def use_cache(self, cache: KernelCache) -> None:
        self._cache = _CheckedCache(cache)

    def compile(self, signature: Any) -> Any:
        if (known := self.overloads.get(signature)) is not None:
            return known.entry_point
        cache, variant = self._cache.disk, variant_for(signature, self.targetctx)
        lock: Any = contextlib.nullcontext()
        if not os.path.exists(cache.path(variant)):
            announce(self.py_func)
            lock = compile_lock(cache.path(variant))
            if self.py_func.__module__.startswith("war_env.engine."):
                second_core.start()
        with global_compiler_lock, lock, _gc_paused():
            return super().compile(signature)

    def add_overload(self, result: Any) -> None:
        """Export the code to other kernels, under a symbol that is the same in every process."""
        function, arguments = self.py_func, result.signature.args
        place = self._cache.disk.path(variant_for(arguments, self.targetctx))
        symbol = f"war_env_{hashlib.sha256(place.name.encode()).hexdigest()[:32]}"
        own_name = result.fndesc.mangled_name
        llvm.add_symbol(symbol, result.library.get_pointer_to_function(own_name))
        result.library.export = Export(
            function.__module__, function.__name__, arguments, own_name, symbol
        )
        super().add_overload(result)
        self.latest_entry = result.entry_point


HAS_SIMD = True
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


def kernel(
    function: Callable[..., Any],
    vectorize: bool,
    unroll: bool = False,
    nogil: bool = True,
    for_python: bool = True,
) -> Any:
    pipeline = LONG_LOOP_PIPELINE if vectorize else UNROLLED_PIPELINE if unroll else KERNEL_PIPELINE
    compiled = _compile(Kernel, function, pipeline, nogil=nogil, no_cpython_wrapper=not for_python)
    compiled.use_cache(KernelCache(function))
    return compiled


def unchecked(compiled: Any) -> Any:
    return compiled.latest_entry or compiled


def shared(function: Callable[..., Any], vectorize: bool) -> Any:
    return kernel(function, vectorize, for_python=False)


def inner(function: Callable[..., Any], inlined: bool) -> Any:
    options = {"no_cpython_wrapper": True, "forceinline": inlined}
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
