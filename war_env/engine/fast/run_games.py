"""The SIMD record that `runs.py` plays on, with one game in each lane, and its conversions.

It does not keep packets, so it serves only games that nobody observes.
"""

import numpy as np

from war_env.engine.baselines.strategies import COUNTER, EXTERNAL
from war_env.engine.compiler import count_bits, inline, inner, lowest_bit, widen
from war_env.engine.compiler.simd import Vector, interleave, load, rotate, store, where
from war_env.engine.cycles import next_landmark
from war_env.engine.fast.battles import plan_war, swaps_of
from war_env.engine.fast.simd_games import PILE_ROOM, SIMD_WIDTH, per_game
from war_env.engine.rules.piles import holders
from war_env.engine.state import BETWEEN, CARD_LANES, Array, Record, numbers

# A game's two sides are its last two seats, in seat order. A set of places has one bit for each.
SIMD_GAMES = np.dtype(
    [
        ("piles", np.uint8, (SIMD_WIDTH * 2 * PILE_ROOM,)),
        *per_game(1, "key"),  # the game's RNG key for strategies
        *per_game(1, "battles", "wars", "drawn", "sign"),
        *per_game(1, "limit"),  # the battles after which the general path must look at the game
        *per_game(2, "seat", "size"),
        *per_game(2, "tosses", "sorts", "flips"),  # a side's order of two cards, as bit masks
        # The rest is for one run. Sets of places, as the two piles compare:
        *per_game(1, "ties", "higher", "upsets", "stops"),
        *per_game(2, "jacks"),
        *per_game(1, "run", "played"),  # places before the war, and with it
        *per_game(1, "swaps", "shuffled", "order"),
        *per_game(2, "won", "kept"),
        *numbers("seated"),  # a bit mask of the lanes that hold a game
        *numbers("is_plain"),  # whether ties and ranks decide everything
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


@inline
def ordered_war(
    rules: Record, simd: Record, row: int, game: Record, cards: Array, pot: Vector
) -> Vector:
    """Order the pot of a run's war with scalar code, where the SIMD code could not."""
    run, played = widen(simd.run[row]), widen(simd.played[row])
    side = widen(simd.won[SIMD_WIDTH + row]) >> run & 1
    game.battles = simd.battles[row]
    store(pot, cards, rules.plan_at)
    plan_war(rules, game, cards, simd.seat[side * SIMD_WIDTH + row], side, 2 * (played - run))
    return load(cards, rules.plan_at, CARD_LANES)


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
        pile = rotate(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
        store(pile, simd.piles, pile_at(row, side))
        simd.seat[own], simd.size[own] = seat, game.size[seat]
        simd.flips[own] = flips = swaps_of(game.strategy[seat], side, 0, 0)
        simd.tosses[own] = flips ^ swaps_of(game.strategy[seat], side, -1, 0)
        simd.sorts[own] = flips ^ swaps_of(game.strategy[seat], side, 0, -1)
    simd.key[row], simd.battles[row], simd.wars[row] = game.strategy_key, game.battles, game.wars
    simd.drawn[row], simd.sign[row], simd.limit[row] = 0, game.landmark_sign, rules.max_battles
    if rules.detect_cycles:
        simd.limit[row] = max(min(next_landmark(game), rules.max_battles), game.battles)
    special = rules.automatic_war | rules.weakest_beats_strongest | rules.underdog
    simd.is_plain = not (special | rules.detect_cycles)
    simd.seated |= 1 << row


@inner
def store_game(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    """Copy the game in lane `row` back to its record and cards, and free the lane."""
    for side in range(2):
        own = side * SIMD_WIDTH + row
        seat, pile = widen(simd.seat[own]), load(simd.piles, pile_at(row, side), CARD_LANES)
        store(pile, cards, seat * CARD_LANES)
        game.top[seat], game.size[seat], simd.size[own] = 0, simd.size[own], 0
        game.unseen[seat] = max(game.unseen[seat] - widen(simd.drawn[row]), 0)
    game.battles, game.wars = simd.battles[row], simd.wars[row]
    simd.seated &= ~(1 << row)
