"""The forecast with SIMD. It equals that of `views/forecast.py`, as whole numbers.

All battles up to the shortest pile are played at once, one in each lane, since a loop over a pile
is mispredicted at its end and at every war.
"""

import numpy as np

from war_env.engine.compiler import inline, lowest_bit, stack_array, widen
from war_env.engine.compiler.simd import (
    Vector,
    lane,
    load,
    maximum,
    minimum,
    popcount,
    reduce_max,
    reduce_min,
    shift,
    store,
    translate,
    where,
    zeros,
)
from war_env.engine.fast.places import before, first_lanes, first_place, last_place, one_hot
from war_env.engine.rules.seats import clockwise
from war_env.engine.state import CARD_LANES, NUMBER_LANES, TWO, Array, Record
from war_env.engine.views.forecast import MEETING_PLACES, pot_range

_HALF = CARD_LANES // 2  # the shortest of two piles or more has no more cards
_TWO_PILES = 2 * CARD_LANES
_LAST_WINDOW = CARD_LANES - NUMBER_LANES


@inline
def strengths_of(rules: Record, ranks: Vector) -> Vector:
    """Return the `strength` of each rank, or the rank of each strength. Zeros stay."""
    return translate(ranks, load(rules.strength_bytes, 0, NUMBER_LANES))


@inline
def _spread(values: Vector, linked: Vector) -> Vector:
    """Raise each lane to its neighbours in its group. `linked` lanes are in one with the next."""
    return maximum(values, maximum(shift(values, -1) & linked, shift(values & linked, 1)))


@inline
def _negated(values: Vector) -> Vector:
    """Reverse the order of all bytes but zero, so that a maximum finds the least card."""
    return (values ^ 255) + 1


@inline
def _rivals_ahead(
    rules: Record, piles: Array, at: int, links: int, own_end: int, places: int
) -> tuple[Vector, Vector]:
    """Return the most and the least strength of a rival's cards at `places` from `own_end`."""
    window = min(own_end, _LAST_WINDOW)
    links &= before(first_place(~links & ~before(window + places - 1)))  # later packets can wait
    if not links >> max(window - 1, 0):
        strengths = strengths_of(rules, load(piles, at + window, NUMBER_LANES))
        return strengths, strengths
    highs = strengths_of(rules, load(piles, at, CARD_LANES))
    lows, linked = _negated(highs), where(links, highs | 255, 0)
    while links >> max(window - 1, 0):
        highs, lows, links = _spread(highs, linked), _spread(lows, linked), links & links << 1
    both = stack_array(_TWO_PILES, np.uint8)
    store(highs, both, 0)
    store(lows, both, CARD_LANES)
    return load(both, window, NUMBER_LANES), _negated(load(both, CARD_LANES + window, NUMBER_LANES))


@inline
def _find_wars(rules: Record, ties: int) -> int:
    """Return the places at which a battle is not decided: ties, and face-down cards."""
    round_of_war = before(rules.face_down + 1)
    while ties & ties * (round_of_war - 1):  # a tie among face-down cards is none
        ties ^= 1 << lowest_bit(ties & ties * (round_of_war - 1))
    return ties * round_of_war


@inline
def _with_wars(deciding: int, undecided: int) -> int:
    """Add to the places that decide battles those of the wars that lead up to them."""
    for doubling in range(5):
        deciding |= deciding >> (1 << doubling) & undecided
        undecided &= undecided >> (1 << doubling)
    return deciding


@inline
def _first_battle(places: int, undecided: int) -> int:
    """Return the places up to the first of `places` that decides a battle."""
    deciding = places & ~undecided
    return deciding ^ deciding - 1


@inline
def _range_of(highs: Vector, lows: Vector, battle: int) -> tuple[int, int]:
    """Return the most and the least strength at the places of a battle, or zeros if it has none."""
    if battle & battle - 1:
        return reduce_max(where(battle, highs, 0)), reduce_min(where(battle, lows, 255))
    place = first_place(battle) & _HALF - 1
    return lane(highs, place) * (battle != 0), lane(lows, place) * (battle != 0)


@inline
def _write_chances(out: Array, at: int, stop: int, most: Vector, least: Vector, first: int) -> None:
    """Count which of the rival's `most` and `least` lie from the strength `first` to `stop`."""
    table = (first_lanes(stop) ^ first_lanes(min(first, stop))) & 1
    store(translate(most, table) + translate(least, table), out, at)


@inline
def _write_places(
    rules: Record, layout: Record, out: Array, rivals: Vector, deciding: int, high: int, low: int
) -> None:
    """Write the fields with a number for each place. Each overwrites what the last has spilt."""
    most, least = rivals
    uppers, lowers = strengths_of(rules, most), strengths_of(rules, least)
    for place in range(MEETING_PLACES):
        ranks = one_hot(lane(uppers, place) - 1) + one_hot(lane(lowers, place) - 1)
        store(ranks, out, layout.meets + place * rules.top_rank)
    store(most + least, out, layout.rival)
    store(first_lanes(deciding) & 1, out, layout.face_down)
    store(one_hot(deciding), out, layout.decides)
    _write_chances(out, layout.high_wins, high, most, least, 1)
    _write_chances(out, layout.high_ties, high + 1, most, least, max(high, 1))
    _write_chances(out, layout.low_wins, low, most, least, 1)
    _write_chances(out, layout.low_ties, low + 1, most, least, max(low, 1))


@inline
def write_forecast(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    layout: Record,
    piles: Array,
    secrets: Array,
    out: Array,
    high: int,
    low: int,
) -> int:
    """Write all of the forecast but the stake, and return the worth of that.

    From `seat` on, `piles` has each one's known cards, and `secrets` the links of its packets
    whose order the view hides. `high` and `low` are the pot's most and least strength, or zeros.
    """
    own_end, shortest = widen(game.size[seat]), _HALF
    most = least = zeros(np.uint8)
    best = second = lows = load(piles, 0, _HALF) & 0
    seats = first = hidden = forced = 0
    for steps in range(rules.players):
        other, at = clockwise(rules, seat, steps), steps * CARD_LANES
        ranks, size = load(piles, at, _HALF), game.size[other]
        strengths = strengths_of(rules, ranks)
        keys = strengths << 4 | steps  # so that the maximum also says whose card it is
        best, second = maximum(best, keys), maximum(second, minimum(best, keys))
        lows = maximum(lows, _negated(strengths))
        forced |= ranks == TWO
        seats |= (size > 0) << other
        first, shortest = max(first, game.unseen[other]), min(shortest, size if size else _HALF)
        if steps:
            highest, lowest = _rivals_ahead(
                rules, piles, at, secrets[steps], own_end, layout.places
            )
            most, least = maximum(most, highest), maximum(least, lowest)
            hidden |= secrets[steps]

    count, first = popcount(seats), min(first, _HALF)
    horizon = min(first_place((hidden | hidden << 1) & ~before(first)), shortest) * (count > 1)
    known = before(horizon) & ~before(first)
    undecided = _find_wars(rules, (((best ^ second) < 16) | forced & -rules.automatic_war) & known)
    end = max(last_place((known & ~undecided) << 1), first)
    played = known & before(end)

    highs, lows, winners, links = best >> 4, _negated(lows), best & 15, undecided & played
    mine = _with_wars((winners == 0) & played & ~links, links)
    pots = played * (first == 0)  # behind unseen cards, nobody knows where a pot will lie
    for steps in range(1, rules.players):
        theirs = pots & ~mine
        if rules.players > 2:
            theirs = _with_wars((winners == steps) & pots & ~links, links)
        start = game.size[clockwise(rules, seat, steps)] - own_end
        if (start < layout.places) & (start + count * popcount(theirs) > 0):
            while (theirs != 0) & (start < layout.places):
                battle = theirs & _first_battle(theirs, links)
                stop, theirs = start + count * popcount(battle), theirs ^ battle
                if stop > 0:
                    covered = first_lanes(min(stop, NUMBER_LANES)) ^ first_lanes(start)
                    highest, lowest = _range_of(highs, lows, battle)
                    most = maximum(most, covered & highest)
                    least = maximum(least, covered & lowest)
                start = stop

    deciding, stake = -1, 0
    if (end < horizon) & (horizon == shortest):
        deciding = first_place(~undecided & ~before(end)) - own_end
        stake = widen(pot_range(rules, game, cards, seats, end, shortest)[2])
    _write_places(rules, layout, out, (most, least), deciding, high, low)
    highest, lowest = _range_of(highs, lows, mine & pots & _first_battle(mine, links))
    out[layout.next_pot], out[layout.next_pot + 1] = highest, lowest
    lead = own_end + count * popcount(mine) - popcount(played)
    out[layout.lead] = min(max(lead, 0), rules.deck_size)
    return stake
