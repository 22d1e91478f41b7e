"""Operations on 64 cards at once. LLVM turns them into whatever vector instructions there are.

A set of places is one bit for each. No index is checked, even under NUMBA_BOUNDSCHECK.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 64
SHARES = 16  # written by one `write_shares`

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_CARDS = ir.VectorType(_BYTE, LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _load(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any = _CARDS) -> Any:
    return builder.load(_address(context, builder, kind, array, at, vector), align=1)


def _in_every_lane(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, count)(None), value, _WORD(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), count)(None))


@intrinsic
def unroll(_context: Any, cards: Any, _ring: Any, _top: Any, _size: Any, out: Any) -> Any:
    """Copy the pile in the ring at `ring` to `out`, from its top, with zeros behind it."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        source, start, top, size, target = arguments
        pile, places = _load(context, builder, cards, source, start), range(LANES)
        top, size = (_in_every_lane(builder, builder.trunc(n, _BYTE), LANES) for n in (top, size))
        # A turn for each bit of `top`, as LLVM has shuffles by constants only.
        for turn in (1, 2, 4, 8, 16, 32):
            order = ir.VectorType(ir.IntType(32), LANES)([(p + turn) % LANES for p in places])
            turns = builder.icmp_unsigned("!=", builder.and_(top, _CARDS(turn)), _CARDS(None))
            pile = builder.select(turns, builder.shuffle_vector(pile, pile, order), pile)
        held = builder.icmp_unsigned("<", _CARDS(list(places)), size)
        pile = builder.select(held, pile, _CARDS(None))
        builder.store(pile, _address(context, builder, out, target, _WORD(0), _CARDS), align=1)

    return types.void(cards, types.int64, types.int64, types.int64, out), generate


@intrinsic
def places_higher(_context: Any, first: Any, second: Any) -> Any:
    """The places at which the first pile has the higher rank."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        piles = (_load(context, builder, first, pile, _WORD(0)) for pile in arguments)
        return builder.bitcast(builder.icmp_signed(">", *piles), _WORD)

    return types.int64(first, second), generate


@intrinsic
def places_of(_context: Any, pile: Any, _rank: Any) -> Any:
    """The places at which a pile has this rank."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        cards = _load(context, builder, pile, arguments[0], _WORD(0))
        ranks = _in_every_lane(builder, builder.trunc(arguments[1], _BYTE), LANES)
        return builder.bitcast(builder.icmp_unsigned("==", cards, ranks), _WORD)

    return types.int64(pile, types.int64), generate


@intrinsic
def count_places(_context: Any, _places: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def write_shares(_context: Any, pile: Any, _place: Any, _ranks: Any, out: Any, _at: Any) -> Any:
    """Write SHARES cards from `place`, divided by `ranks`, to the float32 array `out` at `at`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        source, place, ranks, target, at = arguments
        floats = ir.VectorType(ir.FloatType(), SHARES)
        cards = _load(context, builder, pile, source, place, ir.VectorType(_BYTE, SHARES))
        divisor = _in_every_lane(builder, builder.sitofp(ranks, ir.FloatType()), SHARES)
        shares = builder.fdiv(builder.uitofp(cards, floats), divisor)
        builder.store(shares, _address(context, builder, out, target, at, floats), align=1)

    return types.void(pile, types.int64, types.int64, out, types.int64), generate
