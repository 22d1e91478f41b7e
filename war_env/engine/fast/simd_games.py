"""Operations on SIMD_WIDTH games at once, with one game in each SIMD lane. They need `HAS_AVX2`.

A lane has 32 bits. A wide one, which takes twice the work, has 64: an RNG key, or a word that packs
sixteen cards or places of four bits each.
"""

import numpy as np

from war_env.engine.compiler import inline, unsigned, widen
from war_env.engine.compiler.simd import (
    Vector,
    as_bytes,
    convert,
    interleave,
    load,
    reduce_max,
    store,
    where,
    zeros,
)
from war_env.engine.rng import COINS_PER_WORD, lcg_step, simd_battle_keys
from war_env.engine.state import NUMBER_LANES, Array, Record, numbers

SIMD_WIDTH = NUMBER_LANES
PLACES_IN_A_WORD = 16
_LONGEST_STAY = 1 << 20  # battles in a lane, so that its counters fit


def per_game(
    seats: int, *names: str, dtype: type = np.uint32
) -> list[tuple[str, type, tuple[int]]]:
    """Return fields of a record dtype that hold a lane per game for each of `seats` seats."""
    return [(name, dtype, (seats * SIMD_WIDTH,)) for name in names]


# The last fields of every record of games in lanes.
COMMON_FIELDS = [
    *per_game(1, "start", dtype=np.uint64),  # the battles before those that the lane counts
    *per_game(1, "key", dtype=np.uint64),  # the RNG key for strategies, advanced to `start`
    *per_game(1, "battles", "wars"),
    *per_game(1, "limit"),  # the `battles` at which the general path has to look at the game
    *numbers("seated"),  # a bit mask of the lanes that hold a game
]


@inline
def take_lane(simd: Record, row: int, game: Record, limit: int) -> None:
    start = game.battles & -COINS_PER_WORD
    simd.start[row], simd.key[row] = start, simd_battle_keys(game.strategy_key, unsigned(start))
    simd.battles[row], simd.wars[row] = game.battles - start, 0
    simd.limit[row] = min(max(limit, game.battles) - start, _LONGEST_STAY)
    simd.seated |= 1 << row


@inline
def battles_in(simd: Record, row: int) -> int:
    return widen(simd.start[row]) + widen(simd.battles[row])


@inline
def leave_lane(simd: Record, row: int, game: Record) -> None:
    game.battles, game.wars = battles_in(simd, row), game.wars + widen(simd.wars[row])
    simd.seated &= ~(1 << row)


@inline
def read(field: Array, seat: int) -> Vector:
    return load(field, seat * SIMD_WIDTH, SIMD_WIDTH)


@inline
def write(lanes: Vector, field: Array, seat: int) -> None:
    store(lanes, field, seat * SIMD_WIDTH)


@inline
def broadcast(number: int) -> Vector:
    return zeros(np.uint32) + number


@inline
def wide(lanes: Vector) -> Vector:
    return convert(lanes, np.uint64)


@inline
def narrow(lanes: Vector) -> Vector:
    return convert(lanes, np.uint32)


@inline
def keys_at(simd: Record, battles: Vector) -> Vector:
    """Return each game's RNG key for the moment at which its lane has counted `battles`."""
    return simd_battle_keys(read(simd.key, 0), wide(battles))


@inline
def each_before(places: Vector) -> Vector:
    """Return, in each lane, the bit mask of the places before the given one, which is below 32."""
    return (broadcast(1) << places) - 1


@inline
def each_below(bits: Vector, limits: Vector) -> Vector:
    """Map the upper halves of random bits to integers below small limits, as `below` does."""
    return ((bits >> 16) * limits + ((bits & 0xFFFF) * limits >> 16)) >> 16


@inline
def shuffled(words: Vector, counts: Vector, bits: Vector) -> Vector:
    """Shuffle the first `counts` cards of each word as `random` does, from its first `bits`."""
    for place in range(1, reduce_max(counts)):
        bits = lcg_step(bits) if place > 1 else bits
        there = ((bits >> 32) * ((place + 1) & 31) >> 32) << 2
        change = where(wide(counts) > place, ((words >> there) ^ (words >> 4 * place)) & 15, 0)
        words = words ^ (change << there) ^ (change << 4 * place)
    return words


@inline
def unpacked(word: int) -> Vector:
    """Unpack the sixteen cards or places of a word into a vector of bytes."""
    return interleave(as_bytes(word), as_bytes(word >> 4)) & 15
