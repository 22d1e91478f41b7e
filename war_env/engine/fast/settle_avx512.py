"""A game's new piles after a run, with shuffles of whole piles. It needs `HAS_VBMI2`."""

import numpy as np

from war_env.engine.compiler import inline, widen
from war_env.engine.compiler.simd import (
    Vector,
    compress_pairs,
    load,
    multishift,
    permute,
    store,
    where,
)
from war_env.engine.fast.run_games import pile_at, pots_of
from war_env.engine.fast.simd_games import SIMD_WIDTH
from war_env.engine.state import CARD_LANES, Record

_FOURS = np.arange(-4 * CARD_LANES, 4 * CARD_LANES, 4).astype(np.uint8)


@inline
def _renew(simd: Record, row: int, side: int, pots: Vector) -> None:
    own, at = side * SIMD_WIDTH + row, pile_at(row, side)
    store(load(simd.piles, at + widen(simd.played[row]), CARD_LANES), simd.piles, at)
    store(compress_pairs(pots, simd.won[own]), simd.piles, at + widen(simd.kept[own]))


@inline
def settle(simd: Record, row: int) -> None:
    """Each pile loses the cards that were played, and gains the pots that it won."""
    pots, start = pots_of(simd, row), 2 * widen(simd.run[row])
    places = multishift(simd.order[row], load(_FOURS, CARD_LANES - start, CARD_LANES)) & 15
    pots = where(0xFFFF << start, permute(pots, places + start), pots)
    _renew(simd, row, 0, pots)
    _renew(simd, row, 1, pots)
