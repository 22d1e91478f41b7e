"""Writing what a seat may see. `war_env.observation` says what goes where, and why."""

import numpy as np

from war_env.engine.compiler import inline, inner, stack_array, widen
from war_env.engine.rules.contest import strength
from war_env.engine.rules.knowledge import (
    known_card,
    knows_orders,
    packet_at,
    recall_put,
    tally_unseen,
)
from war_env.engine.rules.phases import is_waiting, write_mask
from war_env.engine.rules.piles import card_at, held, prisoner_at
from war_env.engine.rules.pot import in_pot, pot_rank, pot_seat
from war_env.engine.rules.seats import clockwise, has, steps_from
from war_env.engine.state import BEST_CARD, CAPTURE, MOST_CARDS, SEES_ALL, Array, Record, numbers
from war_env.engine.views.forecast import FORECAST_SIZE, forecast, write_forecast, write_rivals

TABLE, CARDS_VIEW, COUNTING, OPEN = range(4)
MAX_RULE_NUMBERS, MAX_FIELDS = 64, 64
MAX_SIMD_SIZE = 2560  # more numbers than any table shows that fast/observe.py takes
_WORTH = BEST_CARD - 1

FIELD_NAMES = (
    *("phase", "player", "held", "pile_sizes", "odd", "pot", "pot_size", "pot_range"),
    *("capturable", "prisoners"),
    *("unseen_sizes", "unseen", "known_mix", "unseen_by_seat", "won", "strength", "best_cards"),
    *("tops", "meets", "rival", "face_down", "decides", "high_wins", "high_ties", "low_wins"),
    *("low_ties", "stake", "next_pot", "lead", "piles", "history_ranks", "history_seats"),
    *("packets", "joined", "ordered", "battles_left", "rules"),
)
# Where each field starts, or -1 if these rules and this view do without it.
VIEW_LAYOUT = np.dtype(
    [
        *numbers("shows", "history", "size", "places", *FIELD_NAMES),
        *numbers("rule_count", "has_extras"),
        ("rule_numbers", np.float32, (MAX_RULE_NUMBERS,)),
        # For observations as bytes: each field's end and unit.
        *numbers("field_count"),
        *((name, np.int32, (MAX_FIELDS,)) for name in ("field_stops", "field_units")),
        # For SIMD: the whole numbers that never change, and for each number two parts of the
        # reciprocal of its unit. The coarse one has so few bits that its products are exact.
        *numbers("counts_end"),  # of the fields from `phase` on that are no piles and no history
        ("blank", np.uint8, (MAX_SIMD_SIZE,)),
        *((name, np.float32, (MAX_SIMD_SIZE,)) for name in ("coarse", "fine")),
    ],
    align=True,
)


@inline
def knowing_seat(layout: Record, seat: int) -> int:
    """Return the seat whose knowledge of secret orders a view shows, or SEES_ALL."""
    return SEES_ALL if layout.shows == OPEN else seat


@inline
def _count_card(rules: Record, out: Array, at: int, rank: int) -> None:
    """Add a card to counts that are stored as shares, without letting rounding errors grow."""
    out[at + rank - 1] = (widen(out[at + rank - 1] * rules.most_alike + 0.5) + 1) * rules.per_suit


@inline
def _write_counts(
    rules: Record, game: Record, seat: int, layout: Record, out: Array, steps: int
) -> None:
    out[layout.held + steps] = rules.card_share[held(rules, game, seat)]
    out[layout.pile_sizes + steps] = rules.card_share[game.size[seat]]
    if layout.odd >= 0:
        out[layout.odd + steps] = game.size[seat] & 1


@inline
def write_seats(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array
) -> None:
    # Two players need no loop.
    _write_counts(rules, game, seat, layout, out, 0)
    _write_counts(rules, game, clockwise(rules, seat, 1), layout, out, 1)
    for steps in range(2, rules.players):
        _write_counts(rules, game, clockwise(rules, seat, steps), layout, out, steps)
    for steps in range(rules.players * rules.prisoners):
        other = clockwise(rules, seat, steps)
        for index in range(game.prisoners[other]):
            rank = prisoner_at(rules, cards, other, index)
            _count_card(rules, out, layout.prisoners + steps * rules.top_rank, rank)
    if is_waiting(game):
        out[layout.phase + game.phase] = 1
        out[layout.player + steps_from(rules, seat, game.player)] = 1


@inline
def write_pot(
    rules: Record, game: Record, cards: Array, layout: Record, out: Array
) -> tuple[int, int]:
    """Returns the most and the least strength in the pot, or zeros."""
    high, low = 0, rules.top_rank if game.pot_left else 0
    for index in range(game.pot_size):
        if in_pot(rules, game, cards, index):
            rank = pot_rank(rules, cards, index)
            high, low = max(high, strength(rules, rank)), min(low, strength(rules, rank))
            _count_card(rules, out, layout.pot, rank)
            if game.phase == CAPTURE and pot_seat(rules, cards, index) != game.player:
                _count_card(rules, out, layout.capturable, rank)
    return high, low


@inline
def write_strength(
    rules: Record, layout: Record, out: Array, steps: int, points: int, unseen_worth: float
) -> None:
    if layout.strength < 0:
        return
    out[layout.strength + steps] = ((points & _WORTH) + unseen_worth) * rules.per_point
    out[layout.best_cards + steps] = (points // BEST_CARD) * rules.per_suit


@inner
def write_unseen_ranks(
    rules: Record, game: Record, cards: Array, layout: Record, out: Array, unseen: int
) -> float:
    """Returns the mean worth of the `unseen` cards."""
    tally_unseen(rules, game, cards, 0)
    worth = 0
    for rank in range(1, rules.top_rank + 1):
        out[layout.unseen + rank - 1] = game.tally[rank] * rules.per_suit
        worth += game.tally[rank] * (rules.points[rank] & _WORTH)
    return worth / unseen


@inner
def write_packets(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array
) -> None:
    """Write every pile's packets, as all but its owner know them."""
    for steps in range(rules.players):
        owner = clockwise(rules, seat, steps)
        ranks_at = layout.packets + steps * rules.deck_size
        start = game.unseen[owner]
        while start < game.size[owner]:
            stop = packet_at(rules, game, cards, owner, start)[1]
            for end in range(start, stop if stop - start > 1 else start):
                out[layout.joined + steps * rules.deck_size + end] = end > start
                # An insertion sort, from the highest rank down.
                share, place = rules.rank_share[card_at(rules, game, cards, owner, end)], end
                while place > start and out[ranks_at + place - 1] < share:
                    out[ranks_at + place] = out[ranks_at + place - 1]
                    place -= 1
                out[ranks_at + place] = share
            start = stop


@inner
def blank_packets(
    rules: Record, game: Record, cards: Array, seat: int, owner: int, out: Array, at: int
) -> None:
    """In a pile that is written from `at` on, wipe the cards whose places `seat` does not know."""
    for place in range(game.unseen[owner], game.size[owner]):
        if not known_card(rules, game, cards, seat, owner, place):
            out[at + place] = 0


@inline
def write_holdings(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array
) -> None:
    knower, unseen = knowing_seat(layout, seat), rules.deck_size - game.pot_left
    for other in range(rules.players):
        unseen -= game.size[other] - game.unseen[other] + game.won[other] + game.prisoners[other]
    unseen_worth = write_unseen_ranks(rules, game, cards, layout, out, unseen) if unseen else 0.0

    for steps in range(rules.players):
        other = clockwise(rules, seat, steps)
        by_rank = steps * rules.top_rank
        out[layout.unseen_sizes + steps] = rules.card_share[game.unseen[other]]
        points = 0
        at = layout.piles + steps * rules.deck_size
        for place in range(game.unseen[other], game.size[other]):
            rank = card_at(rules, game, cards, other, place)
            out[at + place] = rules.rank_share[rank]
            points += rules.points[rank]  # the same in any order
        if not knows_orders(rules, knower, other):
            blank_packets(rules, game, cards, knower, other, out, at)
        for place in range(game.size[other], game.size[other] + game.won[other]):
            rank = card_at(rules, game, cards, other, place)
            _count_card(rules, out, layout.won + by_rank, rank)
            points += rules.points[rank]
        for index in range(game.prisoners[other]):
            rank = prisoner_at(rules, cards, other, index)
            points += rules.points[rank]
        if game.unseen[other] and has(game.known_mix, other):
            out[layout.known_mix + steps] = 1
            for place in range(game.unseen[other]):
                rank = card_at(rules, game, cards, other, place)
                _count_card(rules, out, layout.unseen_by_seat + by_rank, rank)
        write_strength(rules, layout, out, steps, points, unseen_worth * game.unseen[other])
        if layout.tops >= 0 and known_card(rules, game, cards, knower, other, 0):
            out[layout.tops + by_rank + card_at(rules, game, cards, other, 0) - 1] = 1


@inner
def _write_unseen_cards(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array
) -> None:
    for steps in range(rules.players):
        other = clockwise(rules, seat, steps)
        for place in range(game.unseen[other]):
            rank = card_at(rules, game, cards, other, place)
            out[layout.piles + steps * rules.deck_size + place] = rules.rank_share[rank]


@inline
def write_pot_summary(
    rules: Record, game: Record, layout: Record, out: Array, high: int, low: int
) -> None:
    out[layout.pot_size] = rules.card_share[game.pot_left]
    if layout.pot_range >= 0:
        out[layout.pot_range] = rules.rank_share[high]
        out[layout.pot_range + 1] = rules.rank_share[low]


@inner
def write_extras(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array
) -> None:
    """Write the fields that only some rules and views have, and the history."""
    if rules.at_limit == MOST_CARDS:
        out[layout.battles_left] = (rules.max_battles - game.battles) / rules.max_battles
    for index in range(layout.rule_count):
        out[layout.rules + index] = layout.rule_numbers[index]
    if layout.shows == OPEN:
        _write_unseen_cards(rules, game, cards, seat, layout, out)
    for age in range(layout.history):
        owner, rank = recall_put(rules, game, cards, knowing_seat(layout, seat), age)
        if rank:
            out[layout.history_ranks + age] = rules.rank_share[rank]
            steps = steps_from(rules, seat, owner)
            out[layout.history_seats + age] = (steps + 1) / rules.players


@inline
def observe(
    rules: Record, game: Record, cards: Array, seat: int, layout: Record, out: Array, mask: Array
) -> None:
    """Write the observation of `seat`, and its mask."""
    for index in range(layout.size):
        out[index] = 0
    write_seats(rules, game, cards, seat, layout, out)
    high, low = write_pot(rules, game, cards, layout, out)
    write_mask(rules, game, cards, seat, mask)
    write_pot_summary(rules, game, layout, out, high, low)
    if layout.shows != TABLE:
        write_holdings(rules, game, cards, seat, layout, out)
    if layout.places:
        predicted = stack_array(FORECAST_SIZE, np.int16)
        forecast(rules, game, cards, seat, knowing_seat(layout, seat), layout.places, predicted)
        write_forecast(rules, layout, predicted, out)
        write_rivals(rules, layout, predicted, out, high, low)
    if layout.ordered >= 0:
        out[layout.ordered] = rules.card_share[game.ordered]
    if layout.packets >= 0:
        write_packets(rules, game, cards, seat, layout, out)
    if layout.has_extras:
        write_extras(rules, game, cards, seat, layout, out)
