"""How kernels are compiled, cached and announced."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils, event
from numba.extending import intrinsic

from war_env.engine.compiler.pipeline import INNER_PIPELINE, KERNEL_PIPELINE, LONG_LOOP_PIPELINE
from war_env.files import cache_folder

# numba's `int` keeps a byte unsigned, and unsigned mixed with signed would make a float.
widen: Callable[[Any], int] = cast(Any, np.int64)

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def source_hash(folder: Path = Path(__file__).parent) -> str:
    """A hash of the engine's sources, and of the files with kernels in `folder`."""
    engine = Path(__file__).parents[1]
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    digest.update((engine.parent / "ruleset.py").read_bytes())
    for path in sorted(engine.rglob("*.py")) + sorted(folder.glob("*.py")):
        source = path.read_bytes()
        if engine in path.parents or b"engine.compiler" in source:
            digest.update(source)
    return digest.hexdigest()[:16]


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    is_narrow = isinstance(argument, types.Integer) and argument.bitwidth < 64
    return types.int64 if is_narrow else argument


def _compile(function: Function, **options: Any) -> Function:
    # Kernels allocate nothing, so they can do without reference counts, which cost more
    # than a battle does.
    compiled = numba.njit(_nrt=False, error_model="numpy", **options)(function)
    # Left alone, numba compiles a function anew for every constant and integer width passed in.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    return cast(Function, compiled)


def kernel(function: Function, pipeline: Any = KERNEL_PIPELINE) -> Function:
    """A compiled function that Python calls. It is compiled on first use and cached."""
    # numba's own key misses changes to functions in other files, so the folder carries a hash.
    folder = cache_folder() / "kernels" / source_hash(Path(function.__code__.co_filename).parent)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        return _compile(
            function, cache=True, nogil=True, no_cfunc_wrapper=True, pipeline_class=pipeline
        )
    finally:
        numba.config.CACHE_DIR = users_folder


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose loops are long enough to gain from vector instructions."""
    return kernel(function, LONG_LOOP_PIPELINE)


def inner(function: Function, forceinline: bool = False) -> Function:
    """A compiled function that only other compiled functions call.

    No two arguments of a compiled function may share memory that it writes to.
    """
    return _compile(
        function,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        forceinline=forceinline,
        pipeline_class=INNER_PIPELINE,
    )


def inline(function: Function) -> Function:
    """A small `inner` function, merged into its callers."""
    return inner(function, forceinline=True)


@intrinsic(prefer_literal=True)
def stack_array(_context: Any, count: Any, dtype: Any) -> Any:
    """An uninitialised array of a constant `count` of numbers, for the calling function only."""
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


class _Announcer(event.Listener):
    """Says once why the first run is slow."""

    announced = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("war_env.")
        if ours and not self.announced and sys.stderr:
            self.announced = True
            print("war-env: compiling what this needs; that happens only once.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
