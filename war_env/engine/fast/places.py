"""Sets of places in a pile or the pot, one bit for each, as comparing lanes gives them."""

import numpy as np

from war_env.engine.compiler import inline, lowest_bit, widen
from war_env.engine.compiler.lanes import count_places, leading_zeros, load
from war_env.engine.state import CARD_LANES

_LAST = CARD_LANES - 1
_HALF = CARD_LANES // 2
_UP_TO = np.array([(2 << place) - 1 for place in range(_HALF)], np.uint32)


@inline
def before(place: int) -> int:
    """The places before one, which must be a place itself: not CARD_LANES."""
    return (1 << place) - 1


@inline
def first_place(places: int) -> int:
    """The last lane stands in for none."""
    return lowest_bit(places | 1 << _LAST)


@inline
def last_place(places: int) -> int:
    """The first lane stands in for none."""
    return _LAST - widen(leading_zeros(places | 1))


@inline
def without_first(places: int, count: int) -> int:
    """A set of places in the first half of the lanes, less its first `count`."""
    return places & (count_places(load(_UP_TO, 0, _HALF) & places) > count)
