"""Writing what a seat may see. `war_env.observation` says what goes where, and why."""

import numpy as np

from war_env.engine import forecast as ahead
from war_env.engine.blanks import tally_unseen
from war_env.engine.flow import is_waiting, write_mask
from war_env.engine.forecast import FORECAST_SIZE, forecast
from war_env.engine.jit import inline, inner, kernel, stack_array, widen
from war_env.engine.lanes import LANES
from war_env.engine.piles import (
    card_at,
    clockwise,
    has,
    held,
    prisoner_at,
    recall_put,
    seen_card,
    strength,
)
from war_env.engine.pot import in_pot, pot_rank, pot_seat
from war_env.engine.quick_view import (
    is_quick_to_see,
    points_of,
    quick_forecast,
    read_pile,
    write_pile,
)
from war_env.engine.state import BEST_CARD, CAPTURE, Array, Record, numbers

TABLE, COUNTING, OPEN = range(3)
_HALVES = np.array([0, 0.5, 1], np.float32)
_WORTH = BEST_CARD - 1

FIELD_NAMES = (
    *("phase", "player", "held", "pile_sizes", "odd", "pot", "pot_size", "pot_range"),
    *("capturable", "prisoners"),
    *("unseen_sizes", "unseen", "known_mix", "unseen_by_seat", "won", "strength", "best_cards"),
    *("tops", "meets", "rival", "face_down", "decides", "high_wins", "high_ties", "low_wins"),
    *("low_ties", "stake", "next_pot", "lead", "piles", "history_ranks", "history_seats"),
)
# Where each field starts, or -1 if these rules and this view do without it.
SIGHT = np.dtype(
    numbers("shows", "history", "size", "places", "meeting_places", *FIELD_NAMES), align=True
)


@inline
def _count_card(rules: Record, out: Array, at: int, rank: int) -> None:
    """Add a card to counts that are stored as shares, without letting rounding errors grow."""
    out[at + rank - 1] = (widen(out[at + rank - 1] * rules.suits + 0.5) + 1) * rules.per_suit


@inline
def _write_table(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array
) -> tuple[int, int]:
    """Returns the most and the least strength in the pot, or zeros."""
    for steps in range(rules.players):
        other = clockwise(rules, seat, steps)
        out[sight.player + steps] = is_waiting(game) and other == game.player
        out[sight.held + steps] = held(rules, game, other) * rules.per_card
        out[sight.pile_sizes + steps] = game.size[other] * rules.per_card
        out[sight.odd + steps] = game.size[other] & 1
        for index in range(game.prisoners[other]):
            rank = prisoner_at(rules, cards, other, index)
            _count_card(rules, out, sight.prisoners + steps * rules.ranks, rank)
    if is_waiting(game):
        out[sight.phase + game.phase] = 1
    high, low = 0, rules.ranks if game.pot_left else 0
    for index in range(game.pot_size):
        if in_pot(rules, game, cards, index):
            rank = pot_rank(rules, cards, index)
            high, low = max(high, strength(rules, rank)), min(low, strength(rules, rank))
            _count_card(rules, out, sight.pot, rank)
            if game.phase == CAPTURE and pot_seat(rules, cards, index) != game.player:
                _count_card(rules, out, sight.capturable, rank)
    out[sight.pot_size] = game.pot_left * rules.per_card
    out[sight.pot_range] = high * rules.per_rank
    out[sight.pot_range + 1] = low * rules.per_rank
    return high, low


@inline
def _write_strength(
    rules: Record, sight: Record, out: Array, steps: int, points: int, unseen_worth: float
) -> None:
    out[sight.strength + steps] = ((points & _WORTH) + unseen_worth) * rules.per_point
    out[sight.best_cards + steps] = (points // BEST_CARD) * rules.per_suit


@inline
def _write_holdings(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array
) -> None:
    unseen_worth = 0.0
    unseen = rules.deck_size - game.pot_left
    for other in range(rules.players):
        unseen -= game.size[other] - game.unseen[other] + game.won[other] + game.prisoners[other]
    if unseen:
        tally_unseen(rules, game, cards, 0)
        for rank in range(1, rules.ranks + 1):
            out[sight.unseen + rank - 1] = game.tally[rank] * rules.per_suit
            unseen_worth += game.tally[rank] * (rules.points[rank] & _WORTH)
        unseen_worth /= unseen

    for steps in range(rules.players):
        other = clockwise(rules, seat, steps)
        by_rank = steps * rules.ranks
        out[sight.unseen_sizes + steps] = game.unseen[other] * rules.per_card
        points = 0
        at = sight.piles + steps * rules.deck_size
        for place in range(game.unseen[other], game.size[other]):
            rank = card_at(rules, game, cards, other, place)
            out[at + place] = rules.rank_share[rank]
            points += rules.points[rank]
        for place in range(game.size[other], game.size[other] + game.won[other]):
            rank = card_at(rules, game, cards, other, place)
            _count_card(rules, out, sight.won + by_rank, rank)
            points += rules.points[rank]
        for index in range(game.prisoners[other]):
            rank = prisoner_at(rules, cards, other, index)
            points += rules.points[rank]
        if game.unseen[other] and has(game.known_mix, other):
            out[sight.known_mix + steps] = 1
            for place in range(game.unseen[other]):
                rank = card_at(rules, game, cards, other, place)
                _count_card(rules, out, sight.unseen_by_seat + by_rank, rank)
        _write_strength(rules, sight, out, steps, points, unseen_worth * game.unseen[other])
        if sight.tops >= 0 and seen_card(rules, game, cards, other, 0):
            out[sight.tops + by_rank + card_at(rules, game, cards, other, 0) - 1] = 1


@inline
def _write_known_piles(
    rules: Record, game: Record, cards: Array, sight: Record, out: Array, own: Array, other: Array
) -> None:
    """`_write_holdings` on the fast path."""
    points = points_of(rules, own)
    rest = rules.deck_points - points
    for index in range(game.pot_size):
        rest -= rules.points[pot_rank(rules, cards, index)] * in_pot(rules, game, cards, index)
    _write_strength(rules, sight, out, 0, points, 0.0)
    _write_strength(rules, sight, out, 1, rest, 0.0)
    write_pile(rules, own, out, sight.piles)
    write_pile(rules, other, out, sight.piles + rules.deck_size)


@inline
def _write_forecast(
    rules: Record, sight: Record, seen: Array, out: Array, high: int, low: int
) -> None:
    for place in range(sight.places):
        most, least = widen(seen[ahead.AT_MOST + place]), widen(seen[ahead.AT_LEAST + place])
        # An unknown card gives zeros, by a product and not by a branch.
        known = widen(most > 0)
        out[sight.rival + place] = rules.mean_share[most + least]
        if place < sight.meeting_places:
            at = sight.meets + place * rules.ranks - 1
            out[at + strength(rules, most + 1 - known)] = _HALVES[known]
            out[at + strength(rules, least + 1 - known)] = _HALVES[known << (most == least)]
        out[sight.high_wins + place] = _HALVES[known * (widen(high > most) + (high > least))]
        out[sight.high_ties + place] = _HALVES[known * (widen(high == most) + (high == least))]
        out[sight.low_wins + place] = _HALVES[known * (widen(low > most) + (low > least))]
        out[sight.low_ties + place] = _HALVES[known * (widen(low == most) + (low == least))]
    # A war that reaches the first place covers it and the next, up to the deciding one.
    for place in range(min(seen[ahead.DECIDING_PLACE], sight.places)):
        out[sight.face_down + place] = 1
    if 0 <= seen[ahead.DECIDING_PLACE] < sight.places:
        out[sight.decides + seen[ahead.DECIDING_PLACE]] = 1
    out[sight.stake] = seen[ahead.STAKE] / (seen[ahead.STAKE] + 16)
    out[sight.next_pot] = seen[ahead.NEXT_HIGH] * rules.per_rank
    out[sight.next_pot + 1] = seen[ahead.NEXT_LOW] * rules.per_rank
    out[sight.lead] = min(seen[ahead.LEAD] * rules.per_card, 1)


@inner
def _write_unseen_cards(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array
) -> None:
    for steps in range(rules.players):
        other = clockwise(rules, seat, steps)
        for place in range(game.unseen[other]):
            rank = card_at(rules, game, cards, other, place)
            out[sight.piles + steps * rules.deck_size + place] = rules.rank_share[rank]


@kernel
def observe(
    rules: Record, game: Record, cards: Array, seat: int, sight: Record, out: Array
) -> None:
    for index in range(sight.size):
        out[index] = 0
    high, low = _write_table(rules, game, cards, seat, sight, out)
    if sight.shows != TABLE:
        seen = stack_array(FORECAST_SIZE, np.int16)
        if is_quick_to_see(rules, game):
            own, other = stack_array(LANES, np.uint8), stack_array(LANES, np.uint8)
            read_pile(game, cards, seat, own)
            read_pile(game, cards, 1 - seat, other)
            _write_known_piles(rules, game, cards, sight, out, own, other)
            quick_forecast(rules, game, cards, seat, sight.places, own, other, seen)
        else:
            _write_holdings(rules, game, cards, seat, sight, out)
            if sight.places:
                forecast(rules, game, cards, seat, sight.places, seen)
        if sight.places:
            _write_forecast(rules, sight, seen, out, high, low)
    if sight.shows == OPEN:
        _write_unseen_cards(rules, game, cards, seat, sight, out)
    for age in range(sight.history):
        owner, rank = recall_put(rules, game, cards, age)
        if rank:
            out[sight.history_ranks + age] = rules.rank_share[rank]
            steps = clockwise(rules, owner, rules.players - seat) if seat else owner
            out[sight.history_seats + age] = (steps + 1) / rules.players


@kernel
def observe_rows(
    specs: Array,
    games: Array,
    cards: Array,
    rows: Array,
    seats: Array,
    sights: Array,
    observations: Array,
    masks: Array,
) -> None:
    rules, sight = specs[0], sights[0]
    for index in range(len(rows)):
        game, own_cards = games[rows[index]], cards[rows[index]]
        observe(rules, game, own_cards, seats[index], sight, observations[index])
        write_mask(rules, game, own_cards, seats[index], masks[index])
