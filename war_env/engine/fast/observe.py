"""`observe` with vector instructions wherever the rules allow. It gives the same numbers."""

from typing import Any

import numpy as np

from war_env.engine.compiler import inline, stack_array, widen
from war_env.engine.compiler.lanes import (
    Lanes,
    converted,
    count_places,
    highest,
    load,
    look_up,
    lowest,
    part,
    store,
    store_first,
    total,
    turned,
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
    """`strength` of one rank or of lanes of them, in a deck without jokers."""
    return (ranks ^ rules.strength_flip) + rules.strength_shift


@inline
def count_pot(rules: Record, game: Record, cards: Array, counts: Lanes) -> tuple[Lanes, int, int]:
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
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> tuple[int, int, int]:
    """Returns the most and the least strength in the pot, or zeros, and its points."""
    counts, ranks, points = count_pot(rules, game, cards, zeros(np.float32))
    store_first(counts / rules.suits, out, sight.pot, rules.top_rank)
    write_order_mask(rules, game, seat, ranks, mask)
    first, last = (
        plain_strength(rules, first_place(ranks)),
        plain_strength(rules, last_place(ranks)),
    )
    return max(first, last) * (ranks != 0), min(first, last) * (ranks != 0), points


@inline
def has_plain_piles(rules: Record, game: Record) -> bool:
    """Whether two piles and the pot hold the whole deck, and both are unseen alike."""
    whole_deck = game.size[0] + game.size[1] + game.pot_left == rules.deck_size
    alike = (game.unseen[0] == game.unseen[1]) & (game.unseen[0] * game.known_mix == 0)
    return bool(whole_deck & alike & (game.size[0] * game.size[1] > 0))


@inline
def read_pile(game: Record, cards: Array, seat: int) -> Lanes:
    """A seat's pile from its top, with zeros for unseen cards and behind it."""
    pile = turned(load(cards, seat * CARD_LANES, CARD_LANES), game.top[seat])
    return where(before(game.size[seat]) & ~before(game.unseen[0]), pile, 0)


@inline
def _write_cards(rules: Record, ranks: Lanes, out: Array, at: int, count: int) -> Lanes:
    store_first(converted(ranks, np.float32) / rules.top_rank, out, at, min(count, NUMBER_LANES))
    return look_up(rules.points, ranks)


@inline
def write_pile(rules: Record, pile: Lanes, out: Array, at: int) -> int:
    """Returns the pile's points. The deck has more than 32 cards."""
    points: int = total(
        _write_cards(rules, part(pile, 0), out, at, NUMBER_LANES)
        + _write_cards(rules, part(pile, 16), out, at + 16, NUMBER_LANES)
        + _write_cards(rules, part(pile, 32), out, at + 32, rules.deck_size - 32)
        + _write_cards(rules, part(pile, 48), out, at + 48, rules.deck_size - 48)
    )
    return points


@inline
def _forecast_rivals(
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
    store(converted(most, np.int16), out, AT_MOST)
    store(converted(least, np.int16), out, AT_LEAST)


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
        highs = where(war, highest(where(war, highs, 0)), highs)
        lows = where(war, lowest(where(war, lows, rules.top_rank)), lows)
    out[LEAD] = own_end + 2 * count_places(mine & before(decided)) - (decided - unseen)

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
    sight: Record,
    out: Array,
    piles: tuple[Lanes, Lanes],
    pot_points: int,
) -> None:
    """`write_holdings` on the fast path."""
    own = write_pile(rules, piles[0], out, sight.piles)
    other = write_pile(rules, piles[1], out, sight.piles + rules.deck_size)
    unseen, worth = game.unseen[0], 0.0
    if unseen:
        worth = unseen * write_unseen_ranks(rules, game, cards, sight, out, 2 * unseen)
        out[sight.unseen_sizes] = out[sight.unseen_sizes + 1] = rules.card_share[unseen]
    else:
        other = rules.deck_points - pot_points - own  # spares the sum
    write_strength(rules, sight, out, 0, own, worth)
    write_strength(rules, sight, out, 1, other, worth)


@inline
def _write_chances(out: Array, at: int, places: int, against_most: int, against_least: int) -> None:
    half = where(against_most | against_least, 0.5, zeros(np.float32))
    store_first(where(against_most & against_least, 1, half), out, at, places)


@inline
def _write_rivals(
    rules: Record, sight: Record, seen: Array, out: Array, high: int, low: int
) -> None:
    most, least = load(seen, AT_MOST, NUMBER_LANES), load(seen, AT_LEAST, NUMBER_LANES)
    places, known = sight.places, most > 0
    means = converted(most + least, np.float32) / (2 * rules.top_rank)
    store_first(means, out, sight.rival, places)
    _write_chances(out, sight.high_wins, places, known & (most < high), known & (least < high))
    _write_chances(out, sight.high_ties, places, known & (most == high), known & (least == high))
    _write_chances(out, sight.low_wins, places, known & (most < low), known & (least < low))
    _write_chances(out, sight.low_ties, places, known & (most == low), known & (least == low))


@inline
def quick_observe(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> bool:
    """Returns False, having done nothing, for what it leaves to `observe`."""
    if not (rules.in_lanes and has_plain_piles(rules, game)):
        return False
    seen = stack_array(FORECAST_SIZE, np.int16)
    own, other = read_pile(game, cards, seat), read_pile(game, cards, 1 - seat)
    if sight.places:
        # First, since each of its steps waits for the last: the rest is done meanwhile.
        quick_forecast(rules, game, cards, seat, sight.places, own, other, seen)
    for index in range(sight.size):
        out[index] = 0
    write_seats(rules, game, cards, seat, sight, out)
    high, low, pot_points = write_pot_and_mask(rules, game, cards, seat, sight, out, mask)
    write_pot_summary(rules, game, sight, out, high, low)
    if sight.shows != TABLE:
        _write_plain_piles(rules, game, cards, sight, out, (own, other), pot_points)
    if sight.places:
        write_forecast(rules, sight, seen, out)
        _write_rivals(rules, sight, seen, out, high, low)
    if sight.has_extras:
        write_extras(rules, game, cards, seat, sight, out)
    return True


@inline
def observe(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> None:
    """For any game."""
    seen = stack_array(FORECAST_SIZE, np.int16)
    high, low = observe_but_rivals(rules, game, cards, seat, sight, out, mask, seen)
    if sight.places and rules.plain_view:
        _write_rivals(rules, sight, seen, out, high, low)
    else:
        write_rivals(rules, sight, seen, out, high, low)


@inline
def quick_whole_numbers(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array, mask: Array
) -> bool:
    """Returns False, having done nothing, for what it leaves to the general path."""
    if not (rules.in_lanes and has_plain_piles(rules, game)) or sight.history:
        return False
    # Each pile writes past its end, where the next part then begins.
    store(read_pile(game, cards, seat), out, 0)
    store(read_pile(game, cards, 1 - seat), out, rules.deck_size)
    rest = 2 * rules.deck_size
    for start in range(rest, sight.size, CARD_LANES):
        blank = load(sight.blank, start - rest, CARD_LANES)
        store_first(blank, out, start, min(sight.size - start, CARD_LANES))

    if is_waiting(game):
        out[sight.phase + game.phase] = out[sight.player + (game.player ^ seat)] = 1
    out[sight.held] = out[sight.pile_sizes] = game.size[seat]
    out[sight.held + 1] = out[sight.pile_sizes + 1] = game.size[1 - seat]
    counts, ranks, _ = count_pot(rules, game, cards, zeros(np.uint8))
    store_first(counts, out, sight.pot, rules.top_rank)
    write_order_mask(rules, game, seat, ranks, mask)
    out[sight.pot_size], out[sight.battles_left] = game.pot_left, battles_left(rules, game)
    if game.unseen[0]:
        out[sight.unseen_sizes] = out[sight.unseen_sizes + 1] = game.unseen[0]
        tally_unseen(rules, game, cards, 0)
        for rank in range(rules.top_rank):
            out[sight.unseen + rank] = game.tally[rank + 1]
    return True
