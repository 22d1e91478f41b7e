"""The fast path of observing: two piles that hold a full deck, and are known to the last card.

It works on sets of places, since a loop over a pile is mispredicted at its end and at every
war. It gives the same numbers as the general path.
"""

from numba.cpython.unsafe.numbers import trailing_zeros

from war_env.engine import forecast as ahead
from war_env.engine.jit import inline, widen
from war_env.engine.lanes import (
    LANES,
    SHARES,
    count_places,
    places_higher,
    places_of,
    unroll,
    write_shares,
)
from war_env.engine.piles import strength
from war_env.engine.state import Array, Record

_NOWHERE = LANES - 1  # no pile reaches this place, as the other one has a card
_TWO = 1


@inline
def is_quick_to_see(rules: Record, game: Record) -> bool:
    whole_deck = game.size[0] + game.size[1] + game.pot_left == rules.deck_size
    known = game.unseen[0] + game.unseen[1] == 0
    both_in = game.size[0] * game.size[1] > 0
    return bool((rules.quick != 0) & (rules.ring == LANES) & whole_deck & known & both_in)


@inline
def read_pile(game: Record, cards: Array, seat: int, pile: Array) -> None:
    """Copy a seat's pile to an array of LANES cards."""
    unroll(cards, seat * LANES, game.top[seat], game.size[seat], pile)


@inline
def points_of(rules: Record, pile: Array) -> int:
    points = 0
    for rank in range(1, rules.ranks + 1):
        points += count_places(places_of(pile, rank)) * rules.points[rank]
    return points


@inline
def write_pile(rules: Record, pile: Array, out: Array, at: int) -> None:
    for start in range(0, LANES, SHARES):
        place = min(start, rules.deck_size - SHARES)
        write_shares(pile, place, rules.ranks, out, at + place)


@inline
def _before(place: int) -> int:
    return (1 << place) - 1


@inline
def _first(places: int) -> int:
    return widen(trailing_zeros(places | 1 << _NOWHERE))


@inline
def _without_first(places: int, count: int) -> int:
    """A binary search for where the first `count` places of a set end."""
    end = 0
    for step in (16, 8, 4, 2, 1):
        end += step * (count_places(places & _before(end + step)) < count)
    return places & ~_before(end + (count > 0))


@inline
def _range_at(rules: Record, own: Array, other: Array, place: int) -> tuple[int, int]:
    """The most and the least strength at a place, or zeros."""
    first, second = strength(rules, widen(own[place])), strength(rules, widen(other[place]))
    return max(first, second) * (place != _NOWHERE), min(first, second) * (place != _NOWHERE)


@inline
def quick_forecast(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    places: int,
    own: Array,
    other: Array,
    out: Array,
) -> None:
    """`forecast`, from the copies that `read_pile` made. It writes over their wars."""
    own_end, other_end = widen(game.size[seat]), widen(game.size[1 - seat])
    decided = shortest = min(own_end, other_end)
    higher, lower = places_higher(own, other), places_higher(other, own)
    mine = lower if rules.low_wins else higher
    wars = ~(higher | lower)
    if rules.automatic_war:
        wars |= places_of(own, _TWO) | places_of(other, _TWO)
    wars &= _before(shortest)

    out[ahead.DECIDING_PLACE], out[ahead.STAKE] = -1, 0
    while wars:
        start = last = _first(wars)
        while wars >> last & 1:
            last += rules.face_down + 1
        high, low, worth = ahead.pot_range(rules, game, cards, 3, start, min(last + 1, shortest))
        if last >= shortest:
            out[ahead.DECIDING_PLACE], out[ahead.STAKE], decided = last - own_end, worth, start
            break
        # Every place of the war goes to its winner, and stands for the whole pot.
        war = _before(last + 1) & ~_before(start)
        mine, wars = mine & ~war | war * (mine >> last & 1), wars & ~war
        for place in range(start, last + 1):
            own[place], other[place] = strength(rules, high), strength(rules, low)

    mine, theirs = mine & _before(decided), ~mine & _before(decided)
    out[ahead.LEAD] = own_end + 2 * count_places(mine) - decided
    out[ahead.NEXT_HIGH], out[ahead.NEXT_LOW] = _range_at(rules, own, other, _first(mine))
    # Each place that the rival wins puts two cards behind the end of the pile.
    theirs = _without_first(theirs, max(own_end - other_end, 0) >> 1)
    for place in range(places):
        behind = own_end + place - other_end
        lies_there = -widen(behind < 0)
        card = strength(rules, widen(other[min(own_end + place, _NOWHERE)]))
        high, low = _range_at(rules, own, other, _first(theirs))
        out[ahead.AT_MOST + place] = high ^ (high ^ card) & lies_there
        out[ahead.AT_LEAST + place] = low ^ (low ^ card) & lies_there
        theirs &= theirs - (behind & 1 & ~lies_there)
