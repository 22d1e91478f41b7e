"""SIMD intrinsics. LLVM maps a `Vector` to whatever vector instructions the processor has.

Arithmetic works lane by lane, and a scalar is broadcast to every lane. A comparison gives a bit
mask, one bit for each lane, which the engine calls a set of places. Integers are unsigned. No index
is checked, even under NUMBA_BOUNDSCHECK.

On CARD_LANES bytes, `compress_pairs`, `permute` and `multishift` are one instruction each with
VBMI2. Without it they are slow loops, with which WAR_ENV_PIPELINE=avx512 tests their callers on any
machine.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from war_env.engine.compiler.simd_llvm import (
    address_in,
    call_x86,
    count_bytes,
    rotate_vector,
    shuffle_vector,
    store_in_pieces,
    translate_bytes,
)
from war_env.engine.compiler.target import LIKE_AVX512, has_vbmi2
from war_env.engine.state import CARD_LANES, NUMBER_LANES

Vector: TypeAlias = Any

_INDEX, _WORD = ir.IntType(32), ir.IntType(64)


class _VectorType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        item = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, kind: _VectorType) -> Any:
    if given == kind:
        return value
    number = context.cast(builder, value, given, kind.dtype)
    first = builder.insert_element(context.get_value_type(kind)(None), number, _WORD(0))
    return shuffle_vector(builder, first, [0] * kind.count)


def _has(context: Any, feature: str) -> bool:
    if LIKE_AVX512 and feature in ("avx512f", "avx512bw"):  # LLVM can emulate these anywhere
        return True
    return f"+{feature}" in context.codegen().magic_tuple()[2]


def _keeps_flags(context: Any, kind: _VectorType) -> bool:
    """Whether LLVM handles these masks well: in mask registers, or as lanes of whole games."""
    return _has(context, "avx512bw") or kind.dtype == types.uint32 or kind.dtype.bitwidth == 64


def _flags(context: Any, builder: Any, places: Any, kind: _VectorType) -> Any:
    """Convert a bit mask to a vector of one-bit flags."""
    count = kind.count
    if _keeps_flags(context, kind):
        bits = builder.trunc(places, ir.IntType(count))
        return builder.bitcast(bits, ir.VectorType(ir.IntType(1), count))
    # Without mask registers, LLVM would move them one by one.
    eights = builder.bitcast(places, ir.VectorType(ir.IntType(8), 8))
    spread = shuffle_vector(builder, eights, [lane // 8 for lane in range(count)])
    own_bits = spread.type([1 << lane % 8 for lane in range(count)])
    return builder.icmp_unsigned("==", builder.and_(spread, own_bits), own_bits)


def _places(context: Any, builder: Any, flags: Any, kind: _VectorType) -> Any:
    """Convert a vector of one-bit flags to a bit mask."""
    places = builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _WORD)
    if kind.count <= NUMBER_LANES and _keeps_flags(context, kind):
        return places
    # Empty assembly hides their origin, or LLVM would keep them as flags, which can be slow.
    return builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [places], side_effect=False)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any) -> Any:
    return address_in(builder, context.make_array(kind)(context, builder, array).data, at, vector)


def _call(builder: Any, name: str, result: Any, lanes: Any, *rest: Any) -> Any:
    """Call the version of an LLVM intrinsic that is for this vector type."""
    kind = ir.FunctionType(result, [value.type for value in (lanes, *rest)])
    name = f"llvm.{name}.v{lanes.type.count}{lanes.type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, [lanes, *rest])


def _define_operator(function: Any, on_whole: str, on_floats: str, compares: str = "") -> None:
    def result(first: Any, second: Any) -> Any:
        if isinstance(first, _VectorType) and (second == first or isinstance(second, types.Number)):
            return types.int64 if compares else first
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, given = signature.args
        both = arguments[0], _broadcast(context, builder, arguments[1], given, kind)
        write = getattr(builder, on_floats if isinstance(kind.dtype, types.Float) else on_whole)
        if not compares:
            return write(*both)
        return _places(context, builder, write(compares, *both), kind)

    type_callable(function)(lambda _context: result)
    if not compares:  # numba lowers `+=` on an immutable value as `+`
        type_callable(getattr(operator, f"i{function.__name__.rstrip('_')}"))(lambda _: result)
    for second in (_VectorType, types.Number):
        lower_builtin(function, _VectorType, second)(generate)


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")
_define_operator(operator.truediv, "udiv", "fdiv")
_define_operator(operator.and_, "and_", "and_")
_define_operator(operator.xor, "xor", "xor")
_define_operator(operator.or_, "or_", "or_")
_define_operator(operator.lshift, "shl", "shl")
_define_operator(operator.rshift, "lshr", "lshr")
for _function, _sign in ((operator.lt, "<"), (operator.eq, "=="), (operator.gt, ">")):
    _define_operator(_function, "icmp_unsigned", "fcmp_ordered", _sign)


@intrinsic(prefer_literal=True)
def load(_context: Any, array: Any, _at: Any, count: Any) -> Any:
    """Load `count` items of an array, from index `at`. `count` must be a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = _VectorType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (source, at, _), vector = arguments, context.get_value_type(kind)
        return builder.load(_address(context, builder, array, source, at, vector), align=1)

    return kind(array, types.int64, count), generate


@intrinsic
def store(_context: Any, lanes: Any, array: Any, _at: Any) -> Any:
    """Store a vector in an array whose items have the same width, from index `at`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        values, target, at = arguments
        builder.store(values, _address(context, builder, array, target, at, values.type), align=1)

    fits = lanes.dtype.bitwidth == array.dtype.bitwidth
    return (types.void(lanes, array, types.int64), generate) if fits else None


@intrinsic
def store_first(_context: Any, lanes: Any, array: Any, _at: Any, _count: Any) -> Any:
    """Store only the first `count` lanes. `count` may be 0 or less, but not more than all."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        values, target, at, count = arguments
        address = _address(context, builder, array, target, at, values.type)
        if not _has(context, "avx512bw"):  # elsewhere, writing under a mask is slow
            store_in_pieces(builder, values, address, count, lanes.count, _has(context, "avx2"))
            return
        some = builder.icmp_signed(">", count, _WORD(0))
        places = builder.lshr(_WORD(-1), builder.sub(_WORD(64), count))
        flags = _flags(context, builder, builder.select(some, places, _WORD(0)), lanes)
        _call(builder, "masked.store", ir.VoidType(), values, address, _INDEX(1), flags)

    fits = lanes.dtype.bitwidth == array.dtype.bitwidth
    return (types.void(lanes, array, types.int64, types.int64), generate) if fits else None


@intrinsic
def where(_context: Any, _places: Any, chosen: Any, others: Any) -> Any:
    """Select `chosen` in the lanes of a bit mask, and `others` in the rest."""
    kind = chosen if isinstance(chosen, _VectorType) else others

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = _broadcast(context, builder, arguments[1], chosen, kind)
        second = _broadcast(context, builder, arguments[2], others, kind)
        return builder.select(_flags(context, builder, arguments[0], kind), first, second)

    return kind(types.int64, chosen, others), generate


@intrinsic
def zeros(_context: Any, dtype: Any) -> Any:
    """Return a vector of NUMBER_LANES zeros."""
    kind = _VectorType(dtype.dtype, NUMBER_LANES)
    return kind(dtype), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def convert(_context: Any, lanes: Any, dtype: Any) -> Any:
    """Convert a vector of integers to floats, or to integers of another width."""
    kind = _VectorType(dtype.dtype, lanes.count)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        convert = builder.uitofp if isinstance(kind.dtype, types.Float) else builder.zext
        convert = builder.trunc if kind.dtype.bitwidth < lanes.dtype.bitwidth else convert
        return convert(arguments[0], context.get_value_type(kind))

    return kind(lanes, dtype), generate


@intrinsic
def as_number(_context: Any, lanes: Any) -> Any:
    """Reinterpret a vector of eight bytes as one integer."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], _WORD)

    return types.int64(lanes), generate


@intrinsic
def as_bytes(_context: Any, _number: Any) -> Any:
    """Reinterpret an integer as a vector of its eight bytes, followed by eight zeros."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        words = builder.insert_element(ir.VectorType(_WORD, 2)(None), arguments[0], _WORD(0))
        return builder.bitcast(words, ir.VectorType(ir.IntType(8), NUMBER_LANES))

    return _VectorType(types.uint8, NUMBER_LANES)(types.int64), generate


@intrinsic
def rotate(_context: Any, lanes: Any, _first: Any) -> Any:
    """Rotate a vector, so that lane `first` becomes lane 0."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        ring, first = arguments
        if _has(context, "avx512vbmi"):
            start = _broadcast(context, builder, first, types.int64, lanes)
            order = builder.add(ring.type(list(range(lanes.count))), start)
            return call_x86(builder, "avx512.permvar.qi.512", ring, order)
        return rotate_vector(builder, ring, first, _has(context, "avx2"))

    return lanes(lanes, types.int64), generate


@intrinsic(prefer_literal=True)
def extract(_context: Any, lanes: Any, start: Any) -> Any:
    """Return NUMBER_LANES lanes of a vector, from the constant index `start`."""
    if not isinstance(start, types.IntegerLiteral):
        return None
    places = range(start.literal_value, start.literal_value + NUMBER_LANES)

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return shuffle_vector(builder, arguments[0], places)

    return _VectorType(lanes.dtype, NUMBER_LANES)(lanes, start), generate


@intrinsic(prefer_literal=True)
def extract_every(_context: Any, lanes: Any, start: Any, step: Any) -> Any:
    """Return half the lanes of a vector: from `start` on, by `step`. Both must be constants."""
    if not (isinstance(start, types.IntegerLiteral) and isinstance(step, types.IntegerLiteral)):
        return None
    places = [start.literal_value + index * step.literal_value for index in range(lanes.count // 2)]

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return shuffle_vector(builder, arguments[0], places)

    return _VectorType(lanes.dtype, len(places))(lanes, start, step), generate


@intrinsic(prefer_literal=True)
def shift(_context: Any, lanes: Any, by: Any) -> Any:
    """Move each lane up `by` a constant, which may be negative. Zeros move in."""
    if not isinstance(by, types.IntegerLiteral):
        return None
    sources = (place - by.literal_value for place in range(lanes.count))
    places = [source if 0 <= source < lanes.count else lanes.count for source in sources]

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return shuffle_vector(builder, arguments[0], places, arguments[0].type(None))

    return lanes(lanes, by), generate


@intrinsic
def multiply_add(_context: Any, lanes: Any, factors: Any, _addends: Any) -> Any:
    """Return `lanes * factors + addends`. The product is rounded or not, whichever is faster."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first, second, third = arguments
        second = _broadcast(context, builder, second, factors, lanes)
        return _call(builder, "fmuladd", first.type, first, second, third)

    return lanes(lanes, factors, lanes), generate


@intrinsic
def lanes_before(_context: Any, _stop: Any) -> Any:
    """Return CARD_LANES bytes: 255 before the lane `stop`, which is below 128, and then zeros."""
    kind = _VectorType(types.uint8, CARD_LANES)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        stop = _broadcast(context, builder, arguments[0], types.int64, kind)
        return builder.sext(
            builder.icmp_signed(">", stop, stop.type([*range(CARD_LANES)])), stop.type
        )

    return kind(types.int64), generate


@intrinsic
def lane(_context: Any, lanes: Any, _index: Any) -> Any:
    """Return one lane of a vector of narrow integers."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.extract_element(*arguments), _WORD)

    return types.int64(lanes, types.int64), generate


@intrinsic
def translate(_context: Any, indices: Any, table: Any) -> Any:
    """Look up each byte of a vector in a vector of NUMBER_LANES bytes."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return translate_bytes(builder, arguments[0], arguments[1], _has(context, "avx2"))

    return indices(indices, table), generate


@intrinsic
def histogram(_context: Any, lanes: Any) -> Any:
    """Count how many of a vector's first eight bytes are 1, 2, ... and NUMBER_LANES."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return count_bytes(builder, arguments[0], _has(context, "avx2"))

    return _VectorType(lanes.dtype, NUMBER_LANES)(lanes), generate


@intrinsic
def prefetch(_context: Any, array: Any, _at: Any) -> Any:
    """Ask for the cache line `at` bytes into an array. That may lie outside it."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(array, types.int64), generate


def assumption(fields: tuple[tuple[str, int], ...]) -> Any:
    """Make an intrinsic that promises these values of a record's fields, which must be int64.

    LLVM then compiles the code that reads them as if they were constants.
    """

    def assume_fields(_context: Any, record: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            for name, value in fields:
                field = cgutils.get_record_member(builder, arguments[0], record.offset(name), _WORD)
                builder.assume(builder.icmp_signed("==", builder.load(field), _WORD(value)))

        return types.void(record), generate

    return intrinsic(assume_fields)


def _reduction(name: str) -> Any:
    def reduce(_context: Any, lanes: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            item = arguments[0].type.element
            return builder.zext(_call(builder, f"vector.reduce.{name}", item, *arguments), _WORD)

        return types.int64(lanes), generate

    reduce.__name__ = reduce.__qualname__ = name
    return intrinsic(reduce)


reduce_add, reduce_max, reduce_min = map(_reduction, ("add", "umax", "umin"))


def _extreme(name: str) -> Any:
    def extreme(_context: Any, lanes: Any, _others: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return _call(builder, name, arguments[0].type, *arguments)

        return lanes(lanes, lanes), generate

    extreme.__name__ = extreme.__qualname__ = name
    return intrinsic(extreme)


maximum, minimum = map(_extreme, ("umax", "umin"))  # of two vectors of integers, lane by lane


@intrinsic
def popcount(_context: Any, places: Any) -> Any:
    """Count the set bits of an integer, or of each lane of a vector."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if places == types.int64:
            return builder.ctpop(arguments[0])
        return _call(builder, "ctpop", arguments[0].type, arguments[0])

    return places(places), generate


@intrinsic
def leading_zeros(_context: Any, _places: Any) -> Any:
    """Count the zero bits above the highest set bit of an integer."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


_BYTES = ir.VectorType(ir.IntType(8), CARD_LANES)
_PAIRS = ir.VectorType(ir.IntType(16), CARD_LANES // 2)
_WORDS = ir.VectorType(_WORD, CARD_LANES // 8)


def _lane_by_lane(builder: Any, places: Any, find: Callable[[Any], Any]) -> Any:
    found = cgutils.alloca_once_value(builder, places)
    each = builder.bitcast(found, _BYTES.element.as_pointer())
    with cgutils.for_range(builder, _WORD(CARD_LANES)) as loop:
        own = builder.gep(each, [loop.index])
        place = builder.zext(builder.load(own), _WORD)
        builder.store(find(builder.and_(place, _WORD(CARD_LANES - 1))), own)
    return builder.load(found)


def _compress_by_loop(builder: Any, pairs: Any, flags: Any) -> Any:
    kept, count = cgutils.alloca_once_value(builder, pairs), _WORD(0)
    each = builder.bitcast(kept, _PAIRS.element.as_pointer())
    for lane in map(_WORD, range(_PAIRS.count)):
        builder.store(builder.extract_element(pairs, lane), builder.gep(each, [count]))
        count = builder.add(count, builder.zext(builder.extract_element(flags, lane), _WORD))
    return builder.load(kept)


@intrinsic
def interleave(_context: Any, firsts: Any, seconds: Any) -> Any:
    """Interleave the lower halves of two vectors."""
    order = [lane // 2 + lane % 2 * firsts.count for lane in range(firsts.count)]

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return shuffle_vector(builder, arguments[0], order, arguments[1])

    return firsts(firsts, seconds), generate


@intrinsic
def compress_pairs(_context: Any, lanes: Any, _places: Any) -> Any:
    """Pack the byte pairs that a bit mask selects at the front. Later lanes are undefined."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[1], ir.IntType(_PAIRS.count))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), _PAIRS.count))
        pairs = builder.bitcast(arguments[0], _PAIRS)
        if not has_vbmi2():
            return builder.bitcast(_compress_by_loop(builder, pairs, flags), _BYTES)
        # Zeros in the rest would make Zen 4 wait for the register's last value.
        kept = call_x86(builder, "avx512.mask.compress.v32i16", pairs, pairs, flags)
        return builder.bitcast(kept, _BYTES)

    return lanes(lanes, types.int64), generate


@intrinsic
def permute(_context: Any, lanes: Any, places: Any) -> Any:
    """Return the vector whose lane `i` is `lanes[places[i]]`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if lanes.count == NUMBER_LANES:
            return call_x86(builder, "ssse3.pshuf.b.128", *arguments)
        if not has_vbmi2():
            pick = functools.partial(builder.extract_element, arguments[0])
            return _lane_by_lane(builder, arguments[1], pick)
        return call_x86(builder, "avx512.permvar.qi.512", *arguments)

    return lanes(lanes, places), generate


@intrinsic
def multishift(_context: Any, _word: Any, starts: Any) -> Any:
    """For each lane of `starts`, return the eight bits of an integer from that bit on."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def byte_at(start: Any) -> Any:
            rest = builder.and_(builder.neg(start), _WORD(63))
            ring = builder.or_(builder.lshr(arguments[0], start), builder.shl(arguments[0], rest))
            return builder.trunc(ring, _BYTES.element)

        if not has_vbmi2():
            return _lane_by_lane(builder, arguments[1], byte_at)
        first = builder.insert_element(_WORDS(None), arguments[0], ir.IntType(32)(0))
        words = shuffle_vector(builder, first, [0] * _WORDS.count)
        spread = builder.bitcast(words, _BYTES)
        return call_x86(builder, "avx512.pmultishift.qb.512", arguments[1], spread)

    return starts(types.int64, starts), generate
