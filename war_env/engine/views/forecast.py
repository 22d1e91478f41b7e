"""What a card counter can read off the known piles about the battles to come.

This is a feature for learners and no rule: it assumes plain battles, in which everyone draws
from the pile, and it looks no further than the shortest pile or a rival's first packet.
"""

import numpy as np

from war_env.engine.compiler import inline, inner, lowest_bit, stack_array, widen
from war_env.engine.rules.contest import (
    BOTH,
    FIRST,
    NO_CARDS,
    duel,
    forces_war,
    is_war,
    leaders_of,
    strength,
    turn_up,
)
from war_env.engine.rules.knowledge import known_card, knows_orders, possible_places
from war_env.engine.rules.piles import card_at
from war_env.engine.rules.seats import everyone, has
from war_env.engine.state import Array, Record
from war_env.ruleset import MAX_PLAYERS

MAX_PLACES, MEETING_PLACES = 16, 3

# The forecast is one array. For each of the places ahead it holds the best rival's strength at
# most and at least (0 if unknown). A war that reaches them is decided at DECIDING_PLACE.
AT_MOST, AT_LEAST = 0, MAX_PLACES
DECIDING_PLACE, STAKE, NEXT_HIGH, NEXT_LOW, LEAD = range(2 * MAX_PLACES, 2 * MAX_PLACES + 5)
FORECAST_SIZE = LEAD + 1


@inline
def pot_range(
    rules: Record, game: Record, cards: Array, seats: int, start: int, stop: int
) -> tuple[int, int, float]:
    """The most and least strength, and the worth, of the known cards in a span of places."""
    high, low, worth = 0, rules.top_rank, 0.0
    for seat in range(rules.players):
        if has(seats, seat):
            for place in range(start, stop):
                rank = card_at(rules, game, cards, seat, place)
                high, low = max(high, strength(rules, rank)), min(low, strength(rules, rank))
                worth += rules.worth[rank]
    return high, low, worth


@inline
def _leader(
    rules: Record, game: Record, cards: Array, seats: int, place: int, duel: bool
) -> tuple[int, bool]:
    """Whose card at `place` is the strongest, and whether there is a war all the same."""
    contest, forced = NO_CARDS, False
    for seat in range(2 if duel else rules.players):
        if duel or has(seats, seat):
            rank = card_at(rules, game, cards, seat, place)
            contest = turn_up(rules, contest, seat, rank)
            forced |= forces_war(rules, rank)
    leaders = leaders_of(rules, contest)
    return lowest_bit(leaders), is_war(leaders, forced)


@inline
def _note_place(out: Array, ahead: int, high: int, low: int) -> None:
    out[AT_MOST + ahead] = max(out[AT_MOST + ahead], high)
    out[AT_LEAST + ahead] = max(out[AT_LEAST + ahead], low)


@inline
def _note_pot(out: Array, begin: int, end: int, places: int, high: int, low: int) -> None:
    """A rival will put a pot from `begin` to `end` of the places ahead."""
    for ahead in range(max(begin, 0), min(end, places)):
        _note_place(out, ahead, high, low)


@inner
def _first_secret(
    rules: Record, game: Record, cards: Array, knower: int, seats: int, start: int, stop: int
) -> int:
    """The first place at which a card of `seats` is not known, or `stop`."""
    for place in range(start, stop):
        for owner in range(rules.players):
            if has(seats, owner) and not known_card(rules, game, cards, knower, owner, place):
                return place
    return stop


@inline
def _play_ahead(
    rules: Record,
    game: Record,
    cards: Array,
    seat: int,
    knower: int,
    places: int,
    out: Array,
    duel: bool,
) -> None:
    """Play out the known battles, and write their results to the forecast.

    `duel` must be a constant. True compiles a version for two players that stays in registers.
    """
    own_end = game.size[seat]
    ends = stack_array(MAX_PLAYERS, np.int64)  # of the piles, counted from my first new place
    seats = count = first = 0
    shortest = rules.deck_size
    for other in range(2 if duel else rules.players):
        ends[other] = game.size[other] - own_end
        if game.size[other]:
            seats |= 1 << other
            count += 1
            first, shortest = max(first, game.unseen[other]), min(shortest, game.size[other])
    if count < 2:
        out[LEAD] = own_end
        return
    gained, rival_end = 0, ends[1 - seat] if duel else 0
    # Behind unseen cards, wars can be foreseen but not who has won how much.
    wanted = everyone(rules) if first == 0 else 0
    start = place = first
    horizon = shortest
    if rules.secret_order:
        horizon = _first_secret(rules, game, cards, knower, seats, first, shortest)
    while place < horizon:
        winner, war = _leader(rules, game, cards, seats, place, duel)
        if war:
            place += rules.face_down + 1
            continue
        place += 1
        pot = (2 if duel else count) * (place - start)
        mine = winner == seat
        gained += pot * mine
        if duel:
            rival_end += pot - pot * mine
        else:
            rival_end = ends[winner] = ends[winner] + pot
        if (wanted >> winner) & (mine | (rival_end > 0)):
            high, low, _ = pot_range(rules, game, cards, seats, start, place)
            if mine:
                out[NEXT_HIGH], out[NEXT_LOW] = high, low
            else:
                _note_pot(out, rival_end - pot, rival_end, places, high, low)
            wanted ^= (mine | (rival_end >= places)) << winner
        start = place
    out[LEAD] = max(own_end + gained - (start - first), 0)
    if start < horizon == shortest:
        out[DECIDING_PLACE] = place - own_end
        out[STAKE] = pot_range(rules, game, cards, seats, start, shortest)[2]


@inline
def forecast(
    rules: Record, game: Record, cards: Array, seat: int, knower: int, places: int, out: Array
) -> None:
    """Fill `out` for the next `places` under the pile of `seat`, from what `knower` knows."""
    for index in range(FORECAST_SIZE):
        out[index] = 0
    out[DECIDING_PLACE] = -1
    own_end = game.size[seat]
    for other in range(rules.players):
        first = max(own_end, game.unseen[other])
        for place in range(first, min(own_end + places, game.size[other])):
            high = low = strength(rules, card_at(rules, game, cards, other, place))
            if not knows_orders(rules, knower, other):
                start, stop = possible_places(rules, game, cards, knower, other, place)
                high, low, _ = pot_range(rules, game, cards, 1 << other, start, stop)
            _note_place(out, place - own_end, high, low)
    if rules.players == 2:
        _play_ahead(rules, game, cards, seat, knower, places, out, True)
    else:
        _play_ahead(rules, game, cards, seat, knower, places, out, False)


_HALVES = np.array([0, 0.5, 1], np.float32)


@inline
def write_forecast(rules: Record, layout: Record, predicted: Array, out: Array) -> None:
    """Write the forecast to an observation, except how the pot compares with rivals' cards."""
    for place in range(MEETING_PLACES):
        upper, lower = widen(predicted[AT_MOST + place]), widen(predicted[AT_LEAST + place])
        # An unknown card gives zeros, by a product and not by a branch.
        known = widen(upper > 0)
        at = layout.meets + place * rules.top_rank - 1
        out[at + strength(rules, upper + 1 - known)] = _HALVES[known]
        out[at + strength(rules, lower + 1 - known)] = _HALVES[known << (upper == lower)]
    # A war that reaches the first place covers it and the next, up to the deciding one.
    for place in range(min(predicted[DECIDING_PLACE], layout.places)):
        out[layout.face_down + place] = 1
    if 0 <= predicted[DECIDING_PLACE] < layout.places:
        out[layout.decides + predicted[DECIDING_PLACE]] = 1
    out[layout.stake] = predicted[STAKE] / (predicted[STAKE] + 16)
    out[layout.next_pot] = rules.rank_share[predicted[NEXT_HIGH]]
    out[layout.next_pot + 1] = rules.rank_share[predicted[NEXT_LOW]]
    out[layout.lead] = rules.card_share[min(predicted[LEAD], rules.deck_size)]


@inline
def _write_duels(
    rules: Record, out: Array, wins_at: int, ties_at: int, own: int, most: int, least: int
) -> None:
    """Write a card's chances to win and tie. The rival's `most` and `least` count half each."""
    for rival in (most, least):
        leaders = duel(rules, strength(rules, own), strength(rules, rival))
        out[wins_at] += 0.5 * (leaders == FIRST)
        out[ties_at] += 0.5 * (leaders == BOTH)


@inner
def write_rivals(
    rules: Record, layout: Record, predicted: Array, out: Array, high: int, low: int
) -> None:
    """`high` and `low` are the most and the least strength in the pot, or zeros."""
    for at in range(layout.places):
        most, least = widen(predicted[AT_MOST + at]), widen(predicted[AT_LEAST + at])
        out[layout.rival + at] = (most + least) / (2 * rules.top_rank)
        if most and high:
            _write_duels(
                rules, out, layout.high_wins + at, layout.high_ties + at, high, most, least
            )
            _write_duels(rules, out, layout.low_wins + at, layout.low_ties + at, low, most, least)
