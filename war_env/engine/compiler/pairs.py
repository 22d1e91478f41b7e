"""What whole runs of battles need of bytes.

On CARD_LANES of them, each is one instruction with VBMI2. Without, it is a slow loop, with which
WAR_ENV_PIPELINE=avx512 lets any machine test the paths that are built on these.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from war_env.engine.compiler.simd_llvm import call_x86, shuffled
from war_env.engine.state import CARD_LANES, NUMBER_LANES

_WORD = ir.IntType(64)
_BYTES = ir.VectorType(ir.IntType(8), CARD_LANES)
_PAIRS = ir.VectorType(ir.IntType(16), CARD_LANES // 2)
_WORDS = ir.VectorType(_WORD, CARD_LANES // 8)


def is_compiled_for(*wanted: str) -> bool:
    """Whether the code may use all these features of a processor."""
    features = numba.config.CPU_FEATURES
    if features is None and numba.config.ENABLE_AVX:
        try:
            features = binding.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM does not know this processor
            return False
    return {f"+{feature}" for feature in wanted} <= set((features or "").split(","))


def able() -> bool:
    """Whether the code is compiled for AVX-512 with VBMI2: Ice Lake, Zen 4 and later."""
    return is_compiled_for("avx512vbmi", "avx512vbmi2")


def _lane_by_lane(builder: Any, places: Any, find: Callable[[Any], Any]) -> Any:
    found = cgutils.alloca_once_value(builder, places)
    each = builder.bitcast(found, _BYTES.element.as_pointer())
    with cgutils.for_range(builder, _WORD(CARD_LANES)) as loop:
        own = builder.gep(each, [loop.index])
        place = builder.zext(builder.load(own), _WORD)
        builder.store(find(builder.and_(place, _WORD(CARD_LANES - 1))), own)
    return builder.load(found)


def _closed_up(builder: Any, pairs: Any, flags: Any) -> Any:
    kept, count = cgutils.alloca_once_value(builder, pairs), _WORD(0)
    each = builder.bitcast(kept, _PAIRS.element.as_pointer())
    for lane in map(_WORD, range(_PAIRS.count)):
        builder.store(builder.extract_element(pairs, lane), builder.gep(each, [count]))
        count = builder.add(count, builder.zext(builder.extract_element(flags, lane), _WORD))
    return builder.load(kept)


@intrinsic
def paired(_context: Any, firsts: Any, seconds: Any) -> Any:
    """The first halves of both, by turns."""
    order = [lane // 2 + lane % 2 * firsts.count for lane in range(firsts.count)]

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return shuffled(builder, arguments[0], order, arguments[1])

    return firsts(firsts, seconds), generate


@intrinsic
def only_pairs(_context: Any, lanes: Any, _places: Any) -> Any:
    """The pairs at a set of places, moved up to close the gaps. The rest means nothing."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[1], ir.IntType(_PAIRS.count))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), _PAIRS.count))
        pairs = builder.bitcast(arguments[0], _PAIRS)
        if not able():
            return builder.bitcast(_closed_up(builder, pairs, flags), _BYTES)
        # Zeros in the rest would make Zen 4 wait for the register's last value.
        kept = call_x86(builder, "avx512.mask.compress.v32i16", pairs, pairs, flags)
        return builder.bitcast(kept, _BYTES)

    return lanes(lanes, types.int64), generate


@intrinsic
def picked(_context: Any, lanes: Any, places: Any) -> Any:
    """For each lane of `places`, the one of `lanes` at that place."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if lanes.count == NUMBER_LANES:
            return call_x86(builder, "ssse3.pshuf.b.128", *arguments)
        if not able():
            pick = functools.partial(builder.extract_element, arguments[0])
            return _lane_by_lane(builder, arguments[1], pick)
        return call_x86(builder, "avx512.permvar.qi.512", *arguments)

    return lanes(lanes, places), generate


@intrinsic
def bytes_of(_context: Any, _word: Any, starts: Any) -> Any:
    """For each lane of `starts`, the eight bits of a number from that bit on."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def byte_at(start: Any) -> Any:
            rest = builder.and_(builder.neg(start), _WORD(63))
            ring = builder.or_(builder.lshr(arguments[0], start), builder.shl(arguments[0], rest))
            return builder.trunc(ring, _BYTES.element)

        if not able():
            return _lane_by_lane(builder, arguments[1], byte_at)
        first = builder.insert_element(_WORDS(None), arguments[0], ir.IntType(32)(0))
        words = shuffled(builder, first, [0] * _WORDS.count)
        spread = builder.bitcast(words, _BYTES)
        return call_x86(builder, "avx512.pmultishift.qb.512", arguments[1], spread)

    return starts(types.int64, starts), generate
