"""Bit masks of places in a pile or the pot, as SIMD comparisons give them."""

import numpy as np

from war_env.engine.compiler import inline, lowest_bit, widen
from war_env.engine.compiler.simd import leading_zeros, load, popcount
from war_env.engine.state import CARD_LANES

_LAST = CARD_LANES - 1
_HALF = CARD_LANES // 2
_UP_TO = np.array([(2 << place) - 1 for place in range(_HALF)], np.uint32)


@inline
def before(place: int) -> int:
    """Return the mask of the places before `place`, which must be below CARD_LANES."""
    return (1 << place) - 1


@inline
def first_place(places: int) -> int:
    """Return the first place of a mask, or the last lane if it is empty."""
    return lowest_bit(places | 1 << _LAST)


@inline
def last_place(places: int) -> int:
    """Return the last place of a mask, or 0 if it is empty."""
    return _LAST - widen(leading_zeros(places | 1))


@inline
def without_first(places: int, count: int) -> int:
    """Clear the first `count` places of a mask, which must lie in the lower half of the lanes."""
    return places & (popcount(load(_UP_TO, 0, _HALF) & places) > count)
