"""Observations with SIMD. They equal those of `views/observe.py`.

This covers the piles, the pot, the forecast, and the `cards` view as bytes. The forecast works on
bit masks, since a loop over a pile is mispredicted at its end and at every war.
"""

from typing import Any

import numpy as np

from war_env.engine.compiler import inline, stack_array, widen
from war_env.engine.compiler.simd import (
    Vector,
    convert,
    extract,
    load,
    look_up,
    popcount,
    reduce_add,
    reduce_max,
    reduce_min,
    rotate,
    store,
    store_first,
    where,
    zeros,
)
from war_env.engine.fast.places import before, first_place, last_place, without_first
from war_env.engine.rules.knowledge import tally_unseen
from war_env.engine.rules.phases import is_waiting
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.state import CARD_LANES, NUMBER_LANES, ORDER, TWO, Array, Record
from war_env.engine.views.forecast import (
    AT_LEAST,
    AT_MOST,
    DECIDING_PLACE,
    FORECAST_SIZE,
    LEAD,
    NEXT_HIGH,
    NEXT_LOW,
    STAKE,
    pot_range,
    write_forecast,
    write_rivals,
)
from war_env.engine.views.observe import (
    TABLE,
    observe_but_rivals,
    write_extras,
    write_pot_summary,
    write_seats,
    write_strength,
    write_unseen_ranks,
)
from war_env.engine.views.whole_numbers import battles_left


@inline
def plain_strength(rules: Record, ranks: Any) -> Any:
    """Return the `strength` of a rank or a vector of ranks, in a deck without jokers."""
    return (ranks ^ rules.strength_flip) + rules.strength_shift


@inline
def count_pot(rules: Record, game: Record, cards: Array, counts: Vector) -> tuple[Vector, int, int]:
    """Returns `counts` plus the pot's cards of each rank from 1, its ranks, and its points."""
    ranks = points = 0
    for index in range(game.pot_size):
        rank = pot_rank(rules, cards, index) * in_pot(rules, game, cards, index)
        counts = where(1 << rank >> 1, counts + 1, counts)
        ranks |= 1 << rank
        points += rules.points[rank]
    return counts, ranks & ~1, points


@inline
def write_order_mask(rules: Record, game: Record, seat: int, ranks: int, mask: Array) -> None:
    legal = ranks if (game.phase == ORDER) & (game.player == seat) else 1
    store_first(where(legal, 1, zeros(np.int8)), mask, 0, rules.top_rank + 1)


@inline
def write_pot_and_mask(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> tuple[int, int, int]:
    """Returns the most and the least strength in the pot, or zeros, and its points."""
    counts, ranks, points = count_pot(rules, game, cards, zeros(np.float32))
    store_first(counts / rules.suits, out, layout.pot, rules.top_rank)
    write_order_mask(rules, game, seat, ranks, mask)
    first, last = (
        plain_strength(rules, first_place(ranks)),
        plain_strength(rules, last_place(ranks)),
    )
    return max(first, last) * (ranks != 0), min(first, last) * (ranks != 0), points


@inline
def has_plain_piles(rules: Record, game: Record) -> bool:
    """Whether two piles and the pot hold the whole deck, with as many unseen in each pile."""
    whole_deck = game.size[0] + game.size[1] + game.pot_left == rules.deck_size
    alike = (game.unseen[0] == game.unseen[1]) & (game.unseen[0] * game.known_mix == 0)
    return bool(whole_deck & alike & (game.size[0] * game.size[1] > 0))


@inline
def read_pile(game: Record, cards: Array, seat: int) -> Vector:
    """Return a seat's pile from its top, with zeros for unseen cards and past its end."""
    pile = rotate(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
    return where(before(game.size[seat]) & ~before(game.unseen[0]), pile, 0)


@inline
def _write_cards(rules: Record, ranks: Vector, out: Array, at: int, count: int) -> Vector:
    store_first(convert(ranks, np.float32) / rules.top_rank, out, at, min(count, NUMBER_LANES))
    return look_up(rules.points, ranks)


@inline
def write_pile(rules: Record, pile: Vector, out: Array, at: int) -> int:
    """Write a pile, and return its points. The deck must have more than 32 cards."""
    points: int = reduce_add(
        _write_cards(rules, extract(pile, 0), out, at, NUMBER_LANES)
        + _write_cards(rules, extract(pile, 16), out, at + 16, NUMBER_LANES)
        + _write_cards(rules, extract(pile, 32), out, at + 32, rules.deck_size - 32)
        + _write_cards(rules, extract(pile, 48), out, at + 48, rules.deck_size - 48)
    )
    return points


@inline
def _forecast_rivals(
    places: int, ahead_by: int, rest: Vector, theirs: int, highs: Array, lows: Array, out: Array
) -> None:
    """Write the most and the least strength that each of the seat's next places will meet.

    They meet the `rest` of the rival's pile, then two cards for each place that the rival wins. The
    seat's pile is longer by `ahead_by` cards, which may be negative.
    """
    start, passed = min(max(-ahead_by, 0), NUMBER_LANES), max(ahead_by, 0)
    theirs = without_first(theirs, passed >> 1)
    most = least = rest
    for pair in range(places // 2 + 1):
        met = (3 << (start + 2 * pair)) >> (passed & 1)
        most = where(met, highs[first_place(theirs)], most)
        least = where(met, lows[first_place(theirs)], least)
        theirs &= theirs - 1
    store(convert(most, np.int16), out, AT_MOST)
    store(convert(least, np.int16), out, AT_LEAST)


@inline
def simd_forecast(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    places: int,
    own: Vector,
    other: Vector,
    out: Array,
) -> None:
    """Do as `forecast` does, for two plain piles that come from `read_pile`."""
    own_end, other_end = widen(game.size[seat]), widen(game.size[1 - seat])
    decided = shortest = min(own_end, other_end)
    unseen = widen(game.unseen[0])
    wars = own == other
    if rules.automatic_war:
        wars |= (own == TWO) | (other == TWO)
    wars &= before(shortest) & ~before(unseen)
    own, other = plain_strength(rules, own), plain_strength(rules, other)
    mine, rest = own > other, extract(rotate(other, shortest), 0)
    highs, lows = where(mine, own, other), where(mine, other, own)

    out[DECIDING_PLACE], out[STAKE] = -1, 0
    while wars:
        start = last = first_place(wars)
        while wars >> last & 1:
            last += rules.face_down + 1
        if last >= shortest:
            out[STAKE] = pot_range(rules, game, cards, 3, start, shortest)[2]
            out[DECIDING_PLACE], decided = last - own_end, start
            break
        # Every place of the war goes to its winner, and stands for the whole pot.
        war = before(last + 1) & ~before(start)
        mine, wars = mine & ~war | war * (mine >> last & 1), wars & ~war
        highs = where(war, reduce_max(where(war, highs, 0)), highs)
        lows = where(war, reduce_min(where(war, lows, rules.top_rank)), lows)
    out[LEAD] = own_end + 2 * popcount(mine & before(decided)) - (decided - unseen)

    # Behind unseen cards, nobody knows where a pot will lie.
    pots = before(decided * (unseen == 0))
    high_at, low_at = stack_array(CARD_LANES, np.uint8), stack_array(CARD_LANES, np.uint8)
    store(where(pots, highs, 0), high_at, 0)
    store(where(pots, lows, 0), low_at, 0)
    next_pot = first_place(mine)
    out[NEXT_HIGH], out[NEXT_LOW] = high_at[next_pot], low_at[next_pot]
    _forecast_rivals(places, own_end - other_end, rest, ~mine & pots, high_at, low_at, out)


@inline
def _write_plain_piles(
    rules: Record,
    game: Record,
    cards: Array,
    layout: Record,
    out: Array,
    piles: tuple[Vector, Vector],
    pot_points: int,
) -> None:
    """Do as `write_holdings` does, for two plain piles."""
    own = write_pile(rules, piles[0], out, layout.piles)
    other = write_pile(rules, piles[1], out, layout.piles + rules.deck_size)
    unseen, worth = game.unseen[0], 0.0
    if unseen:
        worth = unseen * write_unseen_ranks(rules, game, cards, layout, out, 2 * unseen)
        out[layout.unseen_sizes] = out[layout.unseen_sizes + 1] = rules.card_share[unseen]
    else:
        other = rules.deck_points - pot_points - own  # spares the sum
    write_strength(rules, layout, out, 0, own, worth)
    write_strength(rules, layout, out, 1, other, worth)


@inline
def _write_chances(out: Array, at: int, places: int, against_most: int, against_least: int) -> None:
    half = where(against_most | against_least, 0.5, zeros(np.float32))
    store_first(where(against_most & against_least, 1, half), out, at, places)


@inline
def _write_rivals(
    rules: Record, layout: Record, predicted: Array, out: Array, high: int, low: int
) -> None:
    most, least = load(predicted, AT_MOST, NUMBER_LANES), load(predicted, AT_LEAST, NUMBER_LANES)
    places, known = layout.places, most > 0
    means = convert(most + least, np.float32) / (2 * rules.top_rank)
    store_first(means, out, layout.rival, places)
    _write_chances(out, layout.high_wins, places, known & (most < high), known & (least < high))
    _write_chances(out, layout.high_ties, places, known & (most == high), known & (least == high))
    _write_chances(out, layout.low_wins, places, known & (most < low), known & (least < low))
    _write_chances(out, layout.low_ties, places, known & (most == low), known & (least == low))


@inline
def simd_observe(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> bool:
    """Observe two plain piles and return True. For other games, do nothing and return False."""
    if not (rules.uses_simd and has_plain_piles(rules, game)):
        return False
    predicted = stack_array(FORECAST_SIZE, np.int16)
    own, other = read_pile(game, cards, seat), read_pile(game, cards, 1 - seat)
    if layout.places:
        # First, since each of its steps waits for the last: the rest is done meanwhile.
        simd_forecast(rules, game, cards, seat, layout.places, own, other, predicted)
    for index in range(layout.size):
        out[index] = 0
    write_seats(rules, game, cards, seat, layout, out)
    high, low, pot_points = write_pot_and_mask(rules, game, cards, seat, layout, out, mask)
    write_pot_summary(rules, game, layout, out, high, low)
    if layout.shows != TABLE:
        _write_plain_piles(rules, game, cards, layout, out, (own, other), pot_points)
    if layout.places:
        write_forecast(rules, layout, predicted, out)
        _write_rivals(rules, layout, predicted, out, high, low)
    if layout.has_extras:
        write_extras(rules, game, cards, seat, layout, out)
    return True


@inline
def observe(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> None:
    """Observe any game, with SIMD only for comparing the pot with the rivals' cards."""
    predicted = stack_array(FORECAST_SIZE, np.int16)
    high, low = observe_but_rivals(rules, game, cards, seat, layout, out, mask, predicted)
    if layout.places and rules.plain_view:
        _write_rivals(rules, layout, predicted, out, high, low)
    else:
        write_rivals(rules, layout, predicted, out, high, low)


@inline
def simd_whole_numbers(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> bool:
    """Do as `simd_observe` does, for the `cards` view as bytes."""
    if not (rules.uses_simd and has_plain_piles(rules, game)) or layout.history:
        return False
    # Each pile writes past its end, where the next part then begins.
    store(read_pile(game, cards, seat), out, 0)
    store(read_pile(game, cards, 1 - seat), out, rules.deck_size)
    rest = 2 * rules.deck_size
    for start in range(rest, layout.size, CARD_LANES):
        blank = load(layout.blank, start - rest, CARD_LANES)
        store_first(blank, out, start, min(layout.size - start, CARD_LANES))

    if is_waiting(game):
        out[layout.phase + game.phase] = out[layout.player + (game.player ^ seat)] = 1
    out[layout.held] = out[layout.pile_sizes] = game.size[seat]
    out[layout.held + 1] = out[layout.pile_sizes + 1] = game.size[1 - seat]
    counts, ranks, _ = count_pot(rules, game, cards, zeros(np.uint8))
    store_first(counts, out, layout.pot, rules.top_rank)
    write_order_mask(rules, game, seat, ranks, mask)
    out[layout.pot_size], out[layout.battles_left] = game.pot_left, battles_left(rules, game)
    if game.unseen[0]:
        out[layout.unseen_sizes] = out[layout.unseen_sizes + 1] = game.unseen[0]
        tally_unseen(rules, game, cards, 0)
        for rank in range(rules.top_rank):
            out[layout.unseen + rank] = game.tally[rank + 1]
    return True
