"""Numbers of TOGETHER games side by side, one game in each lane. This needs `HAS_RUNS`.

Up to sixteen cards or places share a number, four bits each.
"""

import numpy as np

from war_env.engine.compiler import inline, widen
from war_env.engine.compiler.lanes import (
    Lanes,
    as_bytes,
    count_places,
    load,
    paired,
    store,
    where,
    zeros,
)
from war_env.engine.dice import COIN_ROLL, COINS_PER_ROLL, ORDER_ROLL, reroll, rolls
from war_env.engine.state import CARD_LANES, NUMBER_LANES, Array

TOGETHER = NUMBER_LANES
PLACES_IN_A_WORD = 16
PILE_ROOM = 2 * CARD_LANES  # a pile lies from its top, and whole lanes are written behind it


def for_each(seats: int, *names: str) -> list[tuple[str, type, tuple[int]]]:
    """Fields of a record, with a number for each of so many seats in each game."""
    return [(name, np.uint64, (seats * TOGETHER,)) for name in names]


@inline
def read(field: Array, seat: int) -> Lanes:
    return load(field, seat * TOGETHER, TOGETHER)


@inline
def write(numbers: Lanes, field: Array, seat: int) -> None:
    store(numbers, field, seat * TOGETHER)


@inline
def all_at(number: int) -> Lanes:
    return zeros(np.uint64) + number


@inline
def each_before(places: Lanes) -> Lanes:
    return (all_at(1) << places) - 1


@inline
def each_first(places: Lanes) -> Lanes:
    """64 for none."""
    return count_places((places - 1) & (places ^ -1))


@inline
def each_below(bits: Lanes, limits: Lanes) -> Lanes:
    return (bits >> 32) * (limits & 0xFF) >> 32


@inline
def next_coins(dice: Lanes, battles: Lanes) -> Lanes:
    """One bit for each of the battles after so many."""
    used = battles & (COINS_PER_ROLL - 1)
    these = rolls(dice, battles - used, COIN_ROLL)
    later = rolls(dice, battles - used + COINS_PER_ROLL, COIN_ROLL)
    return (these >> used) | (later << 1 << (used ^ (COINS_PER_ROLL - 1)))


@inline
def shuffled(words: Lanes, counts: Lanes, dice: Lanes, battles: Lanes) -> Lanes:
    """The first `counts` places of each, in `random`'s order for more than two cards."""
    first, place = rolls(dice, battles, ORDER_ROLL), 1
    # A reroll multiplies and adds. So those of 0 and 1 give all others, with no wait for the last.
    zero, one = np.uint64(0), np.uint64(1)
    while counts > place:
        there = each_below(first * (one - zero) + zero, all_at(place + 1)) << 2
        change = where(counts > place, ((words >> there) ^ (words >> 4 * place)) & 15, 0)
        words = words ^ (change << there) ^ (change << 4 * place)
        zero, one, place = reroll(zero), reroll(one), place + 1
    return words


@inline
def unpacked(word: int) -> Lanes:
    """The places of one number, as bytes."""
    return paired(as_bytes(word), as_bytes(word >> 4)) & 15


@inline
def renew_pile(piles: Array, at: int, drawn: int, kept: int, gained: Lanes) -> None:
    store(load(piles, at + widen(drawn), CARD_LANES), piles, at)
    store(gained, piles, at + widen(kept))
