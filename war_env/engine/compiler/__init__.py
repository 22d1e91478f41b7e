"""The decorators that compile Python. Only this package imports numba and llvmlite.

Two back ends implement them, and play the same games:

- `jit` compiles. It and `pipeline` use numba's internals, so an untested numba is refused.
- `interpreted` compiles nothing. It serves NUMBA_DISABLE_JIT=1.

The SIMD intrinsics in `simd` use only numba's documented extension API. Import them only if
HAS_SIMD. Their byte permutations also need HAS_AVX2, and HAS_VBMI2 on 64 bytes at once.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba

from war_env.engine.compiler.target import LIKE_AVX512, has_vbmi2, is_compiled_for

Function = TypeVar("Function", bound=Callable[..., Any])

OLDEST_NUMBA, FIRST_UNTESTED_NUMBA = (0, 62), (0, 69)  # the same bounds as in pyproject.toml


def _choose_back_end() -> Any:
    if numba.config.DISABLE_JIT:
        from war_env.engine.compiler import interpreted

        return interpreted
    version = tuple(part or 0 for part in numba.version_info.short)
    if not OLDEST_NUMBA <= version < FIRST_UNTESTED_NUMBA:
        wanted = "numba>={}.{},<{}.{}".format(*OLDEST_NUMBA, *FIRST_UNTESTED_NUMBA)
        raise ValueError(
            f"this war-env does not work with numba {numba.__version__}; "
            f'run pip install "{wanted}", or upgrade war-env'
        )
    from war_env.engine.compiler import jit

    return jit


_back_end = _choose_back_end()
HAS_SIMD: bool = _back_end.HAS_SIMD
HAS_VBMI2: bool = HAS_SIMD and (LIKE_AVX512 or has_vbmi2())
HAS_AVX2: bool = HAS_VBMI2 or (HAS_SIMD and is_compiled_for("avx2"))
if LIKE_AVX512 and not HAS_VBMI2:
    raise ValueError(
        "WAR_ENV_PIPELINE=avx512 compiles code, so it cannot go with NUMBA_DISABLE_JIT"
    )

# numba's `int` keeps a byte unsigned, and unsigned mixed with signed would make a float.
widen: Callable[[Any], int] = _back_end.widen
unsigned: Callable[[int], Any] = _back_end.unsigned
# Allocates an uninitialised array of constant length on the calling function's stack.
stack_array: Callable[[int, Any], Any] = _back_end.stack_array
# These take a bit set of seats or places. `lowest_bit` needs one that is not empty.
lowest_bit: Callable[[int], int] = _back_end.lowest_bit
count_bits: Callable[[int], int] = _back_end.count_bits


@overload
def kernel(function: Function) -> Function: ...
@overload
def kernel(
    *, vectorize: bool = False, unroll: bool = False, nogil: bool = True
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, *, vectorize: bool = False, unroll: bool = False, nogil: bool = True
) -> Any:
    """Decorate a function that Python calls. It is compiled on first use, and cached.

    Compiled code can call it too, and shares its machine code. `vectorize=True` lets LLVM unroll
    and vectorise its loops, which pays only for long ones, and `unroll=True` lets it only unroll.
    `nogil=False` is for a call so short that releasing the GIL would be much of it.
    """
    decorate = functools.partial(_back_end.kernel, vectorize=vectorize, unroll=unroll, nogil=nogil)
    return decorate if function is None else decorate(function)


@overload
def shared(function: Function) -> Function: ...
@overload
def shared(*, vectorize: bool) -> Callable[[Function], Function]: ...
def shared(function: Any = None, *, vectorize: bool = False) -> Any:
    """Like `kernel`, for a function that only compiled code calls, so no wrapper is compiled."""
    decorate = functools.partial(_back_end.shared, vectorize=vectorize)
    return decorate if function is None else decorate(function)


def inner(function: Function) -> Function:
    """Decorate a function that is compiled anew as part of each kernel that calls it.

    No two arguments of any compiled function may share memory that it writes to.
    """
    return cast(Function, _back_end.inner(function, inlined=False))


def inline(function: Function) -> Function:
    """Like `inner`, for a small function that is always inlined into its callers."""
    return cast(Function, _back_end.inner(function, inlined=True))


def unchecked(function: Function) -> Function:
    """Return the entry point of a kernel that has been called, bypassing numba's dispatch.

    Dispatch on the arguments' types takes longer than a battle. The caller must always pass the
    same types. A kernel that has not been called yet is returned as it is.
    """
    return cast(Function, _back_end.unchecked(function))
