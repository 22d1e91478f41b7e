"""The SIMD record that `runs.py` plays on, with one game in each lane, and its conversions.

It does not keep packets, so it serves only games that nobody observes.
"""

import numpy as np

from war_env.engine.baselines.strategies import COUNTER, EXTERNAL, RANDOM
from war_env.engine.compiler import count_bits, inline, inner, lowest_bit, widen
from war_env.engine.compiler.simd import Vector, interleave, load, rotate, store, where
from war_env.engine.cycles import landmark_cards_at, next_landmark
from war_env.engine.fast.battles import swaps_of
from war_env.engine.fast.simd_games import (
    COMMON_FIELDS,
    SIMD_WIDTH,
    leave_lane,
    per_game,
    take_lane,
)
from war_env.engine.rules.piles import card_at, holders, slot
from war_env.engine.state import BETWEEN, CARD_LANES, Array, Record, numbers

PILE_ROOM = 2 * CARD_LANES  # since whole vectors are stored behind a pile's last card
COMPARED = CARD_LANES // 2  # the shorter pile has no more

# A game's two sides are its last two seats, in seat order. A set of places has one bit for each.
SIMD_GAMES = np.dtype(
    [
        ("piles", np.uint8, (SIMD_WIDTH * 2 * PILE_ROOM,)),
        ("landmarks", np.uint8, (SIMD_WIDTH * 2 * COMPARED,)),  # the tops of the piles there
        *per_game(2, "seat", "strategy", "size"),
        *per_game(2, "tosses", "sorts", "flips"),  # a side's order of two cards, as bit masks
        *per_game(1, "drawn"),  # from each pile, in this lane
        # The rest is for one run. Sets of places, as the two piles compare:
        *per_game(1, "ties", "higher", "upsets"),
        *per_game(2, "jacks"),
        *per_game(1, "first_tie", "stop"),  # places; the game may be at its landmark at `stop`
        *per_game(1, "run", "played"),  # places before the war, and with it
        *per_game(1, "swaps"),
        *per_game(2, "won", "kept"),
        *per_game(1, "order", dtype=np.uint64),  # of the war's pot
        *COMMON_FIELDS,
        *numbers("tossing", "watched"),  # the lanes with a `random` side, and with a landmark
    ],
    align=True,
)


@inline
def pile_at(row: int, side: int) -> int:
    return (2 * row + side) * PILE_ROOM


@inline
def pots_of(simd: Record, row: int) -> Vector:
    """Return a run's cards, a pair for each place. Those before its war are in final order."""
    first = load(simd.piles, pile_at(row, 0), CARD_LANES)
    second = load(simd.piles, pile_at(row, 1), CARD_LANES)
    swaps = simd.swaps[row]
    return interleave(where(swaps, second, first), where(swaps, first, second))


@inner
def _load_landmark(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    for side in range(2):
        first = side * (game.landmark_sign >> 16)  # the second pile follows the first
        for place in range(min(COMPARED, rules.deck_size - first)):
            rank = cards[landmark_cards_at(rules) + first + place]
            simd.landmarks[(2 * row + side) * COMPARED + place] = rank
    simd.watched |= 1 << row


@inner
def load_game(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    """Copy a game into lane `row`, if runs can play it."""
    seats = holders(rules, game)
    if game.phase != BETWEEN or count_bits(seats) != 2:
        return
    pair = lowest_bit(seats), lowest_bit(seats & (seats - 1))
    for seat in pair:
        if game.strategy[seat] == COUNTER or game.strategy[seat] == EXTERNAL:
            return
    for side in range(2):
        seat, own = pair[side], side * SIMD_WIDTH + row
        if rules.ring == CARD_LANES:
            pile = rotate(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
            store(pile, simd.piles, pile_at(row, side))
        else:
            for place in range(game.size[seat]):
                simd.piles[pile_at(row, side) + place] = card_at(rules, game, cards, seat, place)
        simd.seat[own], simd.size[own] = seat, game.size[seat]
        simd.strategy[own] = game.strategy[seat]
        simd.tossing |= (game.strategy[seat] == RANDOM) << row
        simd.flips[own] = flips = swaps_of(game.strategy[seat], side, 0, 0)
        simd.tosses[own] = flips ^ swaps_of(game.strategy[seat], side, -1, 0)
        simd.sorts[own] = flips ^ swaps_of(game.strategy[seat], side, 0, -1)
    simd.drawn[row], simd.stop[row], limit = 0, COMPARED, rules.max_battles
    take_lane(simd, row, game, min(limit, next_landmark(game)) if rules.detect_cycles else limit)
    if game.landmark_sign >= 0:
        _load_landmark(rules, simd, row, game, cards)


@inner
def store_game(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    """Copy the game in lane `row` back to its record and cards, and free the lane."""
    for side in range(2):
        own = side * SIMD_WIDTH + row
        seat, at = widen(simd.seat[own]), pile_at(row, side)
        game.top[seat], game.size[seat], simd.size[own] = 0, simd.size[own], 0
        if rules.ring == CARD_LANES:
            store(load(simd.piles, at, CARD_LANES), cards, seat * CARD_LANES)
        else:
            for place in range(game.size[seat]):
                cards[slot(rules, game, seat, place)] = simd.piles[at + place]
        game.unseen[seat] = max(game.unseen[seat] - widen(simd.drawn[row]), 0)
    leave_lane(simd, row, game)
    simd.tossing &= simd.seated
    simd.watched &= simd.seated
