"""How Python becomes machine code. Nothing else in the project imports numba or llvmlite.

Two back ends offer the names below, and play the same games:

- `tuned` compiles. It rests on numba's internals, so it refuses a version that is not tested.
- `interpreted` compiles nothing. It serves NUMBA_DISABLE_JIT=1.

`lanes` needs `tuned` and a CPU. Only fast paths import it, and only if HAS_LANES.
`pairs` is for HAS_RUNS, which takes AVX2. Its wide shuffles are for HAS_VBMI2: AVX-512 with that
extension, or in tests WAR_ENV_PIPELINE=avx512.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from war_env.engine.compiler.target import LIKE_AVX512, able, is_compiled_for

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
HAS_LANES: bool = _back_end.HAS_LANES
HAS_VBMI2: bool = HAS_LANES and (LIKE_AVX512 or able())
HAS_RUNS: bool = HAS_VBMI2 or (HAS_LANES and is_compiled_for("avx2"))
if LIKE_AVX512 and not HAS_VBMI2:
    raise ValueError(
        "WAR_ENV_PIPELINE=avx512 compiles code, so it cannot go with NUMBA_DISABLE_JIT"
    )

# numba's `int` keeps a byte unsigned, and unsigned mixed with signed would make a float.
widen: Callable[[Any], int] = _back_end.widen
unsigned: Callable[[int], Any] = _back_end.unsigned
# An uninitialised array of a constant count of numbers, for the calling function only.
stack_array: Callable[[int, Any], Any] = _back_end.stack_array
# Of a set of seats or places, one bit each; `lowest_bit` needs a set that is not empty.
lowest_bit: Callable[[int], int] = _back_end.lowest_bit
count_bits: Callable[[int], int] = _back_end.count_bits


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. It is compiled on first use and cached.

    Other kernels can call it too, and share its machine code.
    """
    return cast(Function, _back_end.kernel(function, long_loops=False))


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose loops are long enough to gain from vector instructions."""
    return cast(Function, _back_end.kernel(function, long_loops=True))


def dice_kernel(function: Function) -> Function:
    """A `kernel` whose loops roll dice. Only AVX-512 multiplies many of those at once."""
    return cast(Function, _back_end.kernel(function, long_loops=HAS_VBMI2))


def shared(function: Function) -> Function:
    """A large function that only compiled code calls. Like a kernel, it is compiled just once."""
    return cast(Function, _back_end.shared(function, long_loops=False))


def unrolled(function: Function) -> Function:
    """A `shared` function whose loops gain from being unrolled, or from vector instructions."""
    return cast(Function, _back_end.shared(function, long_loops=True))


def inner(function: Function) -> Function:
    """A compiled function that only other compiled functions call.

    No two arguments of a compiled function may share memory that it writes to.
    """
    return cast(Function, _back_end.inner(function, merged=False))


def inline(function: Function) -> Function:
    """A small `inner` function, merged into its callers."""
    return cast(Function, _back_end.inner(function, merged=True))


def unchecked(function: Function) -> Function:
    """A kernel without its look at the types of the arguments, once it has been called.

    That look takes longer than a battle. It is for a caller that always passes the same types.
    """
    return cast(Function, _back_end.unchecked(function))
