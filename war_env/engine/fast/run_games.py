"""Where games sit while runs play them: side by side, so that one vector holds a number of each.

Packets are not kept here, so this serves games that nobody looks at.
"""

import numpy as np

from war_env.engine.baselines.strategies import COUNTER, EXTERNAL
from war_env.engine.compiler import count_bits, inline, inner, lowest_bit, widen
from war_env.engine.compiler.lanes import Lanes, load, paired, store, turned, where
from war_env.engine.cycles import next_landmark
from war_env.engine.fast.battles import plan_war, swaps_of
from war_env.engine.fast.simd_games import PILE_ROOM, TOGETHER, for_each
from war_env.engine.rules.piles import holders
from war_env.engine.state import BETWEEN, CARD_LANES, Array, Record, numbers

# A game's two sides are its last two seats, in seat order. A set of places has one bit for each.
HALL = np.dtype(
    [
        ("piles", np.uint8, (TOGETHER * 2 * PILE_ROOM,)),
        *for_each(1, "dice", "battles", "wars", "drawn", "sign"),
        *for_each(1, "limit"),  # the battles after which the general path must look at the game
        *for_each(2, "seat", "size"),
        *for_each(2, "tosses", "sorts", "flips"),  # what its swaps of two cards are made of
        # The rest is for one run. Sets of places, as the two piles compare:
        *for_each(1, "ties", "higher", "upsets", "stops"),
        *for_each(2, "jacks"),
        *for_each(1, "run", "played"),  # places before the war, and with it
        *for_each(1, "swaps", "shuffled", "order"),
        *for_each(2, "won", "kept"),
        *numbers("seated"),  # a set of rows
        *numbers("is_plain"),  # whether ties and ranks decide everything
    ],
    align=True,
)


@inline
def pile_at(row: int, side: int) -> int:
    return (2 * row + side) * PILE_ROOM


@inline
def pots_of(hall: Record, row: int) -> Lanes:
    """The cards of a run, a pair for each place. Those before its war are in their final order."""
    first = load(hall.piles, pile_at(row, 0), CARD_LANES)
    second = load(hall.piles, pile_at(row, 1), CARD_LANES)
    swaps = hall.swaps[row]
    return paired(where(swaps, second, first), where(swaps, first, second))


@inline
def ordered_war(
    rules: Record, hall: Record, row: int, game: Record, cards: Array, pot: Lanes
) -> Lanes:
    """The pot of a run's war in its winner's order, where the hall has not worked that out."""
    run, played = widen(hall.run[row]), widen(hall.played[row])
    side = widen(hall.won[TOGETHER + row]) >> run & 1
    game.battles = hall.battles[row]
    store(pot, cards, rules.plan_at)
    plan_war(rules, game, cards, hall.seat[side * TOGETHER + row], side, 2 * (played - run))
    return load(cards, rules.plan_at, CARD_LANES)


@inner
def enter_hall(rules: Record, hall: Record, row: int, game: Record, cards: Array) -> None:
    """If it is a game that runs can play."""
    seats = holders(rules, game)
    if game.phase != BETWEEN or count_bits(seats) != 2:
        return
    pair = lowest_bit(seats), lowest_bit(seats & (seats - 1))
    for seat in pair:
        if game.strategy[seat] == COUNTER or game.strategy[seat] == EXTERNAL:
            return
    for side in range(2):
        seat, own = pair[side], side * TOGETHER + row
        pile = turned(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
        store(pile, hall.piles, pile_at(row, side))
        hall.seat[own], hall.size[own] = seat, game.size[seat]
        hall.flips[own] = flips = swaps_of(game.strategy[seat], side, 0, 0)
        hall.tosses[own] = flips ^ swaps_of(game.strategy[seat], side, -1, 0)
        hall.sorts[own] = flips ^ swaps_of(game.strategy[seat], side, 0, -1)
    hall.dice[row], hall.battles[row], hall.wars[row] = game.strategy_dice, game.battles, game.wars
    hall.drawn[row], hall.sign[row], hall.limit[row] = 0, game.landmark_sign, rules.max_battles
    if rules.detect_cycles:
        hall.limit[row] = max(min(next_landmark(game), rules.max_battles), game.battles)
    special = rules.automatic_war | rules.weakest_beats_strongest | rules.underdog
    hall.is_plain = not (special | rules.detect_cycles)
    hall.seated |= 1 << row


@inner
def leave_hall(rules: Record, hall: Record, row: int, game: Record, cards: Array) -> None:
    for side in range(2):
        own = side * TOGETHER + row
        seat, pile = widen(hall.seat[own]), load(hall.piles, pile_at(row, side), CARD_LANES)
        store(pile, cards, seat * CARD_LANES)
        game.top[seat], game.size[seat], hall.size[own] = 0, hall.size[own], 0
        game.unseen[seat] = max(game.unseen[seat] - widen(hall.drawn[row]), 0)
    game.battles, game.wars = hall.battles[row], hall.wars[row]
    hall.seated &= ~(1 << row)
