"""Orders the pot of a run's war where it lies, as it was laid, at the bottom of the winner's pile.

A fixed order of up to sixteen cards is a sorting network or one permutation. It needs `HAS_AVX2`.
"""

import numpy as np

from war_env.engine.baselines.strategies import LATEST_FIRST, SEAT_ORDER
from war_env.engine.compiler import inline, widen
from war_env.engine.compiler.simd import Vector, load, maximum, minimum, permute, store, where
from war_env.engine.fast.battles import plan_war
from war_env.engine.fast.run_games import pile_at
from war_env.engine.fast.simd_games import SIMD_WIDTH, battles_in
from war_env.engine.state import NUMBER_LANES, Array, Record

_PLACES = np.arange(NUMBER_LANES, dtype=np.uint8)
_FIRST = np.repeat(np.array([0xFF, 0], np.uint8), NUMBER_LANES)  # from 16 - n: a mask of n bytes


def _by_layout(layers: int, is_latest_first: bool) -> Array:
    """Return the places of the laid cards in an order in which side 0's cards lead."""
    laid = np.arange(2 * layers, dtype=np.uint8).reshape(layers, 2)
    return np.resize(laid[::-1] if is_latest_first else laid.T, NUMBER_LANES)


_LAYOUTS = np.ravel(
    [_by_layout(n, latest) for n in range(1, NUMBER_LANES // 2 + 1) for latest in (False, True)]
)


@inline
def _exchange(cards: Vector, gap: int, earlier: int) -> Vector:
    """Pair each place with `place ^ gap`, and give the higher card to the `earlier` of the two."""
    others = permute(cards, load(_PLACES, 0, NUMBER_LANES) ^ gap)
    return where(earlier, maximum(cards, others), minimum(cards, others))


@inline
def _sorted(cards: Vector, count: int) -> Vector:
    """Sort the first `count` cards from high to low, by a bitonic network (Batcher, 1968)."""
    cards = _exchange(cards & load(_FIRST, NUMBER_LANES - count, NUMBER_LANES), 1, 0x5555)
    cards = _exchange(_exchange(cards, 3, 0x3333), 1, 0x5555)
    cards = _exchange(_exchange(_exchange(cards, 7, 0x0F0F), 2, 0x3333), 1, 0x5555)
    if count <= NUMBER_LANES // 2:
        return cards
    cards = _exchange(_exchange(cards, 15, 0x00FF), 4, 0x0F0F)
    return _exchange(_exchange(cards, 2, 0x3333), 1, 0x5555)


@inline
def order_war(rules: Record, simd: Record, row: int, game: Record, cards: Array) -> None:
    """Order a pot that the run has not shuffled: any by a fixed order, and a long one at random."""
    run = widen(simd.run[row])
    side, layers = widen(simd.won[SIMD_WIDTH + row]) >> run & 1, widen(simd.played[row]) - run
    own, count = side * SIMD_WIDTH + row, 2 * layers
    at = pile_at(row, side) + widen(simd.size[own]) - count
    if count > NUMBER_LANES:
        game.battles = battles_in(simd, row)
        for place in range(count):
            cards[rules.plan_at + place] = simd.piles[at + place]
        plan_war(rules, game, cards, widen(simd.seat[own]), side, count)
        for place in range(count):
            simd.piles[at + place] = cards[rules.plan_at + place]
        return
    # `flips` is all ones if side 1's card or the lower one goes first.
    pot, flips = load(simd.piles, at, NUMBER_LANES), simd.flips[own]
    strategy = widen(simd.strategy[own])
    if SEAT_ORDER <= strategy <= LATEST_FIRST:
        layout = NUMBER_LANES * (count - 2 + (strategy == LATEST_FIRST))
        store(permute(pot, load(_LAYOUTS, layout, NUMBER_LANES) ^ (flips & 1)), simd.piles, at)
    else:
        store(_sorted(pot ^ flips, count) ^ flips, simd.piles, at)
