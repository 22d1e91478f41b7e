"""`observe` with vector instructions wherever the rules allow. It gives the same numbers."""

import numpy as np

from war_env.engine.compiler import inline, stack_array
from war_env.engine.compiler.lanes import Lanes, converted, load, store_first, where, zeros
from war_env.engine.fast.forecast import quick_forecast
from war_env.engine.fast.piles import has_plain_piles, read_pile, write_pile, write_pot_and_mask
from war_env.engine.state import NUMBER_LANES, Array, Record
from war_env.engine.views import forecast as ahead
from war_env.engine.views.forecast import FORECAST_SIZE
from war_env.engine.views.observe import (
    TABLE,
    observe_but_rivals,
    write_extras,
    write_pot_summary,
    write_seats,
    write_strength,
    write_unseen_ranks,
)
from war_env.engine.views.outlook import write_forecast, write_rivals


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
    most, least = load(seen, ahead.AT_MOST, NUMBER_LANES), load(seen, ahead.AT_LEAST, NUMBER_LANES)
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
