"""A game's new piles after a run, sixteen bytes at a time, which is all that AVX2 can shuffle."""

import numpy as np

from war_env.engine.compiler import count_bits, inline, widen
from war_env.engine.compiler.lanes import Lanes, load, paired, part, picked, store
from war_env.engine.fast.places import before
from war_env.engine.fast.run_games import ordered_war, pile_at, pots_of
from war_env.engine.fast.simd_games import TOGETHER, unpacked
from war_env.engine.state import CARD_LANES, NUMBER_LANES, Array, Record

COMPARED = CARD_LANES // 2  # the shorter pile has no more

# For each set of eight places: the bytes of the pairs in it, and then the others.
_SETS = np.arange(256)[:, None] >> np.arange(NUMBER_LANES) // 2 & 1
_CLOSED_UP = np.argsort(-_SETS, kind="stable").astype(np.uint8).ravel()


@inline
def _append(piles: Array, end: int, pots: Lanes, won: int) -> int:
    """Those of eight pots that were won. Returns the pile's new end."""
    store(picked(pots, load(_CLOSED_UP, NUMBER_LANES * (won & 255), NUMBER_LANES)), piles, end)
    return end + 2 * count_bits(won & 255)


@inline
def _renew(hall: Record, row: int, side: int, pots: Lanes) -> int:
    """Up to the war. Returns the pile's new end."""
    own, at, run = side * TOGETHER + row, pile_at(row, side), widen(hall.run[row])
    store(load(hall.piles, at + widen(hall.played[row]), CARD_LANES), hall.piles, at)
    end, won = at + widen(hall.kept[own]), widen(hall.won[own]) & before(run)
    end = _append(hall.piles, end, part(pots, 0), won)
    end = _append(hall.piles, end, part(pots, 16), won >> 8)
    end = _append(hall.piles, end, part(pots, 32), won >> 16)
    return _append(hall.piles, end, part(pots, 48), won >> 24) if run > 24 else end


@inline
def settle(
    rules: Record, hall: Record, row: int, game: Record, cards: Array, unordered: int
) -> None:
    """Each pile loses the cards that were played, and gains the pots that it won."""
    pots, run = pots_of(hall, row), widen(hall.run[row])
    first, second = pile_at(row, 0) + run, pile_at(row, 1) + run
    # The war's pot goes under both piles, and only the winner's has grown to include it.
    if unordered:
        laid = paired(load(hall.piles, first, CARD_LANES), load(hall.piles, second, CARD_LANES))
        war = ordered_war(rules, hall, row, game, cards, laid)
        store(war, hall.piles, _renew(hall, row, 0, pots))
        store(war, hall.piles, _renew(hall, row, 1, pots))
        return
    few = paired(load(hall.piles, first, NUMBER_LANES), load(hall.piles, second, NUMBER_LANES))
    shuffled = picked(few, unpacked(widen(hall.order[row])))
    store(shuffled, hall.piles, _renew(hall, row, 0, pots))
    store(shuffled, hall.piles, _renew(hall, row, 1, pots))
