"""The fast path of `forecast`, for two plain piles. It gives the same numbers.

It works on sets of places, since a loop over a pile is mispredicted at its end and at every war.
"""

import numpy as np

from war_env.engine.compiler import inline, stack_array, widen
from war_env.engine.compiler.lanes import (
    Lanes,
    converted,
    count_places,
    highest,
    lowest,
    part,
    store,
    turned,
    where,
)
from war_env.engine.fast.piles import plain_strength
from war_env.engine.fast.places import before, first_place, without_first
from war_env.engine.state import CARD_LANES, NUMBER_LANES, TWO, Array, Record
from war_env.engine.views import forecast as ahead


@inline
def _write_rivals(
    places: int, ahead_by: int, rest: Lanes, theirs: int, highs: Array, lows: Array, out: Array
) -> None:
    """My places meet the `rest` of the rival's pile, then two cards for each place that it wins.

    My pile is longer `ahead_by` so many cards, or shorter.
    """
    start, passed = min(max(-ahead_by, 0), NUMBER_LANES), max(ahead_by, 0)
    theirs = without_first(theirs, passed >> 1)
    most = least = rest
    for pair in range(places // 2 + 1):
        met = (3 << (start + 2 * pair)) >> (passed & 1)
        most = where(met, highs[first_place(theirs)], most)
        least = where(met, lows[first_place(theirs)], least)
        theirs &= theirs - 1
    store(converted(most, np.int16), out, ahead.AT_MOST)
    store(converted(least, np.int16), out, ahead.AT_LEAST)


@inline
def quick_forecast(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    places: int,
    own: Lanes,
    other: Lanes,
    out: Array,
) -> None:
    """`own` and `other` come from `read_pile`."""
    own_end, other_end = widen(game.size[seat]), widen(game.size[1 - seat])
    decided = shortest = min(own_end, other_end)
    unseen = widen(game.unseen[0])
    wars = own == other
    if rules.automatic_war:
        wars |= (own == TWO) | (other == TWO)
    wars &= before(shortest) & ~before(unseen)
    own, other = plain_strength(rules, own), plain_strength(rules, other)
    mine, rest = own > other, part(turned(other, shortest), 0)
    highs, lows = where(mine, own, other), where(mine, other, own)

    out[ahead.DECIDING_PLACE], out[ahead.STAKE] = -1, 0
    while wars:
        start = last = first_place(wars)
        while wars >> last & 1:
            last += rules.face_down + 1
        if last >= shortest:
            out[ahead.STAKE] = ahead.pot_range(rules, game, cards, 3, start, shortest)[2]
            out[ahead.DECIDING_PLACE], decided = last - own_end, start
            break
        # Every place of the war goes to its winner, and stands for the whole pot.
        war = before(last + 1) & ~before(start)
        mine, wars = mine & ~war | war * (mine >> last & 1), wars & ~war
        highs = where(war, highest(where(war, highs, 0)), highs)
        lows = where(war, lowest(where(war, lows, rules.top_rank)), lows)
    out[ahead.LEAD] = own_end + 2 * count_places(mine & before(decided)) - (decided - unseen)

    # Behind unseen cards, nobody knows where a pot will lie.
    pots = before(decided * (unseen == 0))
    high_at, low_at = stack_array(CARD_LANES, np.uint8), stack_array(CARD_LANES, np.uint8)
    store(where(pots, highs, 0), high_at, 0)
    store(where(pots, lows, 0), low_at, 0)
    next_pot = first_place(mine)
    out[ahead.NEXT_HIGH], out[ahead.NEXT_LOW] = high_at[next_pot], low_at[next_pot]
    _write_rivals(places, own_end - other_end, rest, ~mine & pots, high_at, low_at, out)
