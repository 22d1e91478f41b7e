"""Operations on SIMD_WIDTH games at once, with one game in each SIMD lane. They need `HAS_AVX2`.

A lane is a 64-bit word, which can pack sixteen cards or places of four bits each.
"""

import numpy as np

from war_env.engine.compiler import inline, widen
from war_env.engine.compiler.simd import (
    Vector,
    as_bytes,
    interleave,
    load,
    popcount,
    store,
    where,
    zeros,
)
from war_env.engine.rng import COINS_PER_WORD, FOR_COINS, FOR_ORDER, lcg_step, simd_random_bits
from war_env.engine.state import CARD_LANES, NUMBER_LANES, Array

SIMD_WIDTH = NUMBER_LANES
PLACES_IN_A_WORD = 16
PILE_ROOM = 2 * CARD_LANES  # since whole vectors are stored behind a pile's last card


def per_game(seats: int, *names: str) -> list[tuple[str, type, tuple[int]]]:
    """Return fields of a record dtype that hold a word per game for each of `seats` seats."""
    return [(name, np.uint64, (seats * SIMD_WIDTH,)) for name in names]


@inline
def read(field: Array, seat: int) -> Vector:
    return load(field, seat * SIMD_WIDTH, SIMD_WIDTH)


@inline
def write(numbers: Vector, field: Array, seat: int) -> None:
    store(numbers, field, seat * SIMD_WIDTH)


@inline
def broadcast(number: int) -> Vector:
    return zeros(np.uint64) + number


@inline
def each_before(places: Vector) -> Vector:
    """Return, in each lane, the bit mask of the places before the given one."""
    return (broadcast(1) << places) - 1


@inline
def each_first(places: Vector) -> Vector:
    """Return the index of each lane's lowest set bit, or 64 if it has none."""
    return popcount((places - 1) & (places ^ -1))


@inline
def each_below(bits: Vector, limits: Vector) -> Vector:
    """Map each lane's random bits to an integer below its limit, as `below` does."""
    return (bits >> 32) * (limits & 0xFF) >> 32


@inline
def next_coins(key: Vector, battles: Vector) -> Vector:
    """Return, in each lane, a random bit for each of the 64 battles after `battles`."""
    used = battles & (COINS_PER_WORD - 1)
    these = simd_random_bits(key, battles - used, FOR_COINS)
    later = simd_random_bits(key, battles - used + COINS_PER_WORD, FOR_COINS)
    return (these >> used) | (later << 1 << (used ^ (COINS_PER_WORD - 1)))


@inline
def shuffled(words: Vector, counts: Vector, key: Vector, battles: Vector) -> Vector:
    """Shuffle the first `counts` cards of each word, as `random` does with three or more."""
    first, place = simd_random_bits(key, battles, FOR_ORDER), 1
    # An LCG step is affine, so the steps from 0 and 1 give those from any start, without a chain.
    zero, one = np.uint64(0), np.uint64(1)
    while counts > place:
        there = each_below(first * (one - zero) + zero, broadcast(place + 1)) << 2
        change = where(counts > place, ((words >> there) ^ (words >> 4 * place)) & 15, 0)
        words = words ^ (change << there) ^ (change << 4 * place)
        zero, one, place = lcg_step(zero), lcg_step(one), place + 1
    return words


@inline
def unpacked(word: int) -> Vector:
    """Unpack the sixteen cards or places of a word into a vector of bytes."""
    return interleave(as_bytes(word), as_bytes(word >> 4)) & 15


@inline
def renew_pile(piles: Array, at: int, drawn: int, kept: int, gained: Vector) -> None:
    """Drop the `drawn` cards of a pile, and write `gained` behind the `kept` ones."""
    store(load(piles, at + widen(drawn), CARD_LANES), piles, at)
    store(gained, piles, at + widen(kept))
