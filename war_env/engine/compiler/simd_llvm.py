"""LLVM IR for the SIMD intrinsics: what is one instruction in AVX-512, built from narrower ones.

A load that spans two recent stores stalls, so the AVX2 code shuffles registers and avoids memory.
"""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

_BYTE, _INDEX, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_BLOCK = 16  # bytes; AVX2 picks bytes only within one


def shuffle_vector(builder: Any, lanes: Any, order: Iterable[int], others: Any = None) -> Any:
    """Pick lanes at constant indices. Those of `others` are numbered after `lanes`."""
    places = list(order)
    second = lanes if others is None else others
    return builder.shuffle_vector(lanes, second, ir.VectorType(_INDEX, len(places))(places))


def address_in(builder: Any, data: Any, at: Any, vector: Any) -> Any:
    first = builder.bitcast(data, vector.element.as_pointer())
    return builder.bitcast(builder.gep(first, [at]), vector.as_pointer())


def call_x86(builder: Any, name: str, *values: Any) -> Any:
    """Call an x86 intrinsic whose result has the type of its first operand."""
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
    return builder.call(function, values)


def _concatenate(builder: Any, first: Any, second: Any) -> Any:
    return shuffle_vector(builder, first, range(2 * first.type.count), second)


def _plus(builder: Any, numbers: Any, number: Any) -> Any:
    own = builder.insert_element(numbers, builder.trunc(number, numbers.type.element), _WORD(0))
    return builder.add(numbers, shuffle_vector(builder, own, [0] * numbers.type.count))


def look_up_by_halves(builder: Any, table: Any, indices: Any) -> Any:
    """Permute sixteen 32-bit lanes with AVX2, eight at a time."""
    halves, found = (range(8), range(8, 16)), []
    lower, upper = (shuffle_vector(builder, table, half) for half in halves)
    for own in (shuffle_vector(builder, indices, half) for half in halves):
        entries = [call_x86(builder, "avx2.permd", half, own) for half in (upper, lower)]
        found.append(builder.select(builder.icmp_signed(">", own, own.type([7] * 8)), *entries))
    return _concatenate(builder, *found)


def _places_from(builder: Any, first: Any, item: Any) -> Any:
    """Return the sixteen indices from `first` on, modulo 16."""
    kind = ir.VectorType(item, 16)
    return builder.and_(_plus(builder, kind(list(range(16))), first), kind([15] * 16))


def _rotate_words(builder: Any, ring: Any, first: Any) -> Any:
    """Rotate 64 bytes by `first` 32-bit words."""
    places = _places_from(builder, first, _INDEX)
    words = look_up_by_halves(builder, builder.bitcast(ring, places.type), places)
    return builder.bitcast(words, ring.type)


def _rotate_bytes(builder: Any, ring: Any, first: Any) -> Any:
    """Rotate 64 bytes: first by whole blocks, then by bytes from each block and the next."""
    blocks = _rotate_words(builder, ring, builder.shl(builder.lshr(first, _WORD(4)), _WORD(2)))
    shift, half = builder.and_(first, _WORD(_BLOCK - 1)), range(2 * _BLOCK)

    def picked(block: int, offset: int) -> Any:  # a place below 0 or from 128 on gives 0
        two = shuffle_vector(
            builder, blocks, [(block * _BLOCK + lane) % (4 * _BLOCK) for lane in half]
        )
        places = _plus(builder, two.type([lane % _BLOCK + offset for lane in half]), shift)
        return call_x86(builder, "avx2.pshuf.b", two, places)

    halves = (builder.or_(picked(own, 128 - _BLOCK), picked(own + 1, -_BLOCK)) for own in (0, 2))
    return _concatenate(builder, *halves)


def rotate_vector(builder: Any, ring: Any, first: Any, has_avx2: bool) -> Any:
    """Rotate a vector, so that lane `first` becomes lane 0."""
    kind = ring.type.count, ring.type.element
    if has_avx2 and kind == (_BLOCK, _BYTE):
        return call_x86(builder, "ssse3.pshuf.b.128", ring, _places_from(builder, first, _BYTE))
    if has_avx2 and kind == (4 * _BLOCK, _BYTE):
        return _rotate_bytes(builder, ring, first)
    if has_avx2 and kind == (16, ir.FloatType()):
        return _rotate_words(builder, ring, first)
    copy = cgutils.alloca_once_value(builder, _concatenate(builder, ring, ring))
    return builder.load(address_in(builder, copy, first, ring.type), align=1)


def store_in_pieces(
    builder: Any, values: Any, address: Any, count: Any, size: int, has_avx2: bool
) -> None:
    """Store the first `count` lanes as two overlapping pieces, of the largest `size` that fits."""
    with builder.if_else(builder.icmp_signed(">=", count, _WORD(size))) as (fits, too_large):
        with fits:
            piece = shuffle_vector(builder, values, range(size))
            builder.store(piece, builder.bitcast(address, piece.type.as_pointer()), align=1)
            if 1 < size < values.type.count:
                at = builder.sub(count, _WORD(size))
                last = shuffle_vector(
                    builder, rotate_vector(builder, values, at, has_avx2), range(size)
                )
                builder.store(last, address_in(builder, address, at, piece.type), align=1)
        with too_large:
            if size > 1:
                store_in_pieces(builder, values, address, count, size // 2, has_avx2)
