"""A game's new piles after a run, with shuffles of whole piles. It needs `HAS_VBMI2`."""

import numpy as np

from war_env.engine.compiler import inline, widen
from war_env.engine.compiler.lanes import Lanes, bytes_of, load, only_pairs, picked, turned, where
from war_env.engine.fast.places import before
from war_env.engine.fast.run_games import ordered_war, pile_at, pots_of
from war_env.engine.fast.simd_games import TOGETHER, renew_pile
from war_env.engine.state import CARD_LANES, Array, Record

COMPARED = CARD_LANES
_FOURS = np.arange(-4 * CARD_LANES, 4 * CARD_LANES, 4).astype(np.uint8)


@inline
def _renew(hall: Record, row: int, side: int, pots: Lanes) -> None:
    own = side * TOGETHER + row
    gained = only_pairs(pots, hall.won[own])
    renew_pile(hall.piles, pile_at(row, side), hall.played[row], hall.kept[own], gained)


@inline
def settle(
    rules: Record, hall: Record, row: int, game: Record, cards: Array, unordered: int
) -> None:
    """Each pile loses the cards that were played, and gains the pots that it won."""
    pots, start = pots_of(hall, row), 2 * widen(hall.run[row])
    places = bytes_of(hall.order[row], load(_FOURS, CARD_LANES - start, CARD_LANES)) & 15
    pots = where(hall.shuffled[row], picked(pots, places + start), pots)
    if unordered:
        war = ordered_war(rules, hall, row, game, cards, turned(pots, start))
        pots = where(before(start), pots, turned(war, -start))
    _renew(hall, row, 0, pots)
    _renew(hall, row, 1, pots)
