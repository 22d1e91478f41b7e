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


def translate_bytes(builder: Any, indices: Any, table: Any, has_avx2: bool) -> Any:
    """Look up each byte of `indices` in a table of one block."""
    count = indices.type.count
    if count > (2 * _BLOCK if has_avx2 else _BLOCK):
        halves = range(count // 2), range(count // 2, count)
        parts = (shuffle_vector(builder, indices, half) for half in halves)
        return _concatenate(builder, *(translate_bytes(builder, p, table, has_avx2) for p in parts))
    if has_avx2:
        tables = shuffle_vector(builder, table, [lane % _BLOCK for lane in range(count)])
        name = "ssse3.pshuf.b.128" if count == _BLOCK else "avx2.pshuf.b"
        return call_x86(builder, name, tables, indices)
    found = table  # LLVM makes one instruction of all these where there is one, as on ARM
    for lane in map(_WORD, range(count)):
        entry = builder.extract_element(table, builder.extract_element(indices, lane))
        found = builder.insert_element(found, entry, lane)
    return found


def count_bytes(builder: Any, lanes: Any, has_avx2: bool) -> Any:
    """Compare each of the first eight bytes with 1 to 16, two at a time, and add up the matches."""
    first = builder.bitcast(shuffle_vector(builder, lanes, range(8)), ir.VectorType(_WORD, 1))
    kind = ir.VectorType(_BYTE, 2 * _BLOCK)
    words, counts = builder.bitcast(shuffle_vector(builder, first, [0] * 4), kind), kind(None)
    if has_avx2:  # empty assembly hides the copies, or LLVM would shuffle across the halves
        words = builder.asm(ir.FunctionType(kind, [kind]), "", "=x,0", [words], side_effect=False)
    for pair in range(0, 8, 2):
        two = shuffle_vector(builder, words, [pair] * _BLOCK + [_BLOCK + pair + 1] * _BLOCK)
        matches = builder.icmp_unsigned("==", two, kind([*range(1, _BLOCK + 1)] * 2))
        counts = builder.sub(counts, builder.sext(matches, kind))
    halves = range(_BLOCK), range(_BLOCK, 2 * _BLOCK)
    return builder.add(*(shuffle_vector(builder, counts, half) for half in halves))


def _look_up_by_halves(builder: Any, table: Any, indices: Any) -> Any:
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
    words = _look_up_by_halves(builder, builder.bitcast(ring, places.type), places)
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
