"""Sets of places in a pile or the pot: as bit masks, which comparisons give, and as vectors."""

import numpy as np

from war_env.engine.compiler import inline, lowest_bit, widen
from war_env.engine.compiler.simd import Vector, leading_zeros, load
from war_env.engine.state import CARD_LANES, NUMBER_LANES

_LAST = CARD_LANES - 1
_EDGE = 2 * CARD_LANES
_ONES_THEN_ZEROS = np.array([255, 0], np.uint8).repeat(_EDGE)
_ONE = (np.arange(2 * _EDGE) == _EDGE).astype(np.uint8)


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
def first_lanes(stop: int) -> Vector:
    """Return NUMBER_LANES bytes: 255 before the place `stop`, and zeros from there on.

    Here and below, a place may lie up to CARD_LANES outside the vector.
    """
    return load(_ONES_THEN_ZEROS, _EDGE - stop, NUMBER_LANES)


@inline
def one_hot(place: int) -> Vector:
    """Return NUMBER_LANES bytes: 1 at `place`, and zeros elsewhere."""
    return load(_ONE, _EDGE - place, NUMBER_LANES)
