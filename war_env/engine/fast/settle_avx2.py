"""A game's new piles after a run, sixteen bytes at a time, which is all that AVX2 can shuffle."""

import numpy as np

from war_env.engine.compiler import count_bits, inline, widen
from war_env.engine.compiler.simd import Vector, extract, interleave, load, permute, store
from war_env.engine.fast.places import before
from war_env.engine.fast.run_games import pile_at, pots_of
from war_env.engine.fast.simd_games import SIMD_WIDTH, unpacked
from war_env.engine.state import CARD_LANES, NUMBER_LANES, Array, Record

# For each set of eight places: the bytes of the pairs in it, and then the others.
_SETS = np.arange(256)[:, None] >> np.arange(NUMBER_LANES) // 2 & 1
_COMPRESS = np.argsort(-_SETS, kind="stable").astype(np.uint8).ravel()


@inline
def _append(piles: Array, end: int, pots: Vector, won: int) -> int:
    """Append those of eight pots that were won to a pile. Return the pile's new end."""
    store(permute(pots, load(_COMPRESS, NUMBER_LANES * (won & 255), NUMBER_LANES)), piles, end)
    return end + 2 * count_bits(won & 255)


@inline
def _renew(simd: Record, row: int, side: int, pots: Vector) -> int:
    """Rebuild a pile with the pots that it won before the war. Return its new end."""
    own, at, run = side * SIMD_WIDTH + row, pile_at(row, side), widen(simd.run[row])
    store(load(simd.piles, at + widen(simd.played[row]), CARD_LANES), simd.piles, at)
    end, won = at + widen(simd.kept[own]), widen(simd.won[own]) & before(run)
    end = _append(simd.piles, end, extract(pots, 0), won)
    end = _append(simd.piles, end, extract(pots, 16), won >> 8)
    end = _append(simd.piles, end, extract(pots, 32), won >> 16)
    return _append(simd.piles, end, extract(pots, 48), won >> 24) if run > 24 else end


@inline
def settle(simd: Record, row: int) -> None:
    """Each pile loses the cards that were played, and gains the pots that it won."""
    pots, run = pots_of(simd, row), widen(simd.run[row])
    first, second = pile_at(row, 0) + run, pile_at(row, 1) + run
    # The war's pot goes under both piles, and only the winner's has grown to include it.
    if widen(simd.played[row]) - run > NUMBER_LANES // 2:
        laid = interleave(load(simd.piles, first, CARD_LANES), load(simd.piles, second, CARD_LANES))
        store(laid, simd.piles, _renew(simd, row, 0, pots))
        store(laid, simd.piles, _renew(simd, row, 1, pots))
        return
    few = interleave(load(simd.piles, first, NUMBER_LANES), load(simd.piles, second, NUMBER_LANES))
    shuffled = permute(few, unpacked(widen(simd.order[row])))
    store(shuffled, simd.piles, _renew(simd, row, 0, pots))
    store(shuffled, simd.piles, _renew(simd, row, 1, pots))
