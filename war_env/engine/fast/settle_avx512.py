"""A game's new piles after a run, with shuffles of whole piles. It needs `HAS_VBMI2`."""

import numpy as np

from war_env.engine.compiler import inline, widen
from war_env.engine.compiler.simd import (
    Vector,
    compress_pairs,
    load,
    multishift,
    permute,
    rotate,
    where,
)
from war_env.engine.fast.places import before
from war_env.engine.fast.run_games import ordered_war, pile_at, pots_of
from war_env.engine.fast.simd_games import SIMD_WIDTH, renew_pile
from war_env.engine.state import CARD_LANES, Array, Record

COMPARED = CARD_LANES
_FOURS = np.arange(-4 * CARD_LANES, 4 * CARD_LANES, 4).astype(np.uint8)


@inline
def _renew(simd: Record, row: int, side: int, pots: Vector) -> None:
    own = side * SIMD_WIDTH + row
    gained = compress_pairs(pots, simd.won[own])
    renew_pile(simd.piles, pile_at(row, side), simd.played[row], simd.kept[own], gained)


@inline
def settle(
    rules: Record, simd: Record, row: int, game: Record, cards: Array, unordered: int
) -> None:
    """Each pile loses the cards that were played, and gains the pots that it won."""
    pots, start = pots_of(simd, row), 2 * widen(simd.run[row])
    places = multishift(simd.order[row], load(_FOURS, CARD_LANES - start, CARD_LANES)) & 15
    pots = where(simd.shuffled[row], permute(pots, places + start), pots)
    if unordered:
        war = ordered_war(rules, simd, row, game, cards, rotate(pots, start))
        pots = where(before(start), pots, rotate(war, -start))
    _renew(simd, row, 0, pots)
    _renew(simd, row, 1, pots)
