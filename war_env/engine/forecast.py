"""What a card counter can read off the known piles about the battles to come.

This is a feature for learners and no rule: it assumes plain battles, in which everyone draws
from the pile, and it looks no further than the shortest pile.
"""

import numpy as np

from war_env.engine.jit import inline, inner, stack_array
from war_env.engine.piles import card_at, held, seen_card, strength
from war_env.engine.state import Array, Record
from war_env.ruleset import MAX_PLAYERS

MAX_PLACES = 16

# The forecast is one array. For each of the places ahead it holds the best rival's strength at
# most and at least (0 if unknown), and whether the card will lie face down or decide a war.
AT_MOST, AT_LEAST, FACE_DOWN, DECIDES = (part * MAX_PLACES for part in range(4))
STAKE, NEXT_HIGH, NEXT_LOW, LEAD, FORECAST_SIZE = range(4 * MAX_PLACES, 4 * MAX_PLACES + 5)


@inline
def _pot_range(
    rules: Record, game: Record, cards: Array, seats: int, start: int, stop: int
) -> tuple[int, int, float]:
    """The most and least strength, and the worth, of the known cards in a span of places."""
    high, low, worth = 0, rules.ranks, 0.0
    for seat in range(rules.players):
        if seats >> seat & 1:
            for place in range(start, stop):
                rank = card_at(rules, game, cards, seat, place)
                high, low = max(high, strength(rules, rank)), min(low, strength(rules, rank))
                worth += rules.worth[rank]
    return high, low, worth


@inline
def _play_ahead(
    rules: Record, game: Record, cards: Array, seat: int, places: int, out: Array, duel: bool
) -> None:
    """`duel` is a constant, which compiles the loop for exactly two players."""
    ends = stack_array(MAX_PLAYERS, np.int64)
    seats = count = first = 0
    shortest = rules.deck_size
    for other in range(rules.players):
        ends[other] = game.size[other]
        if game.size[other]:
            seats |= 1 << other
            count += 1
            first, shortest = max(first, game.unseen[other]), min(shortest, game.size[other])
    if duel and count < 2:
        return
    own_end = game.size[seat]
    # Behind unseen cards, wars can be foreseen but not who has won how much.
    wanted = (1 << rules.players) - 1 if first == 0 else 0
    start = place = first
    while place < shortest:
        best = winner = 0
        tied = has_two = False
        for other in range(2 if duel else rules.players):
            if duel or seats >> other & 1:
                rank = card_at(rules, game, cards, other, place)
                power = strength(rules, rank)
                tied = (power == best) | (tied & (power < best))
                has_two |= rank == 1
                winner += (other - winner) * (power > best)
                best = max(best, power)
        if tied | (has_two & (rules.automatic_war != 0)):
            place += rules.face_down + 1
            continue
        place += 1
        begin = ends[winner]
        ends[winner] = end = begin + count * (place - start)
        if (wanted >> winner) & (end > own_end):
            high, low, _ = _pot_range(rules, game, cards, seats, start, place)
            if winner == seat:
                out[NEXT_HIGH], out[NEXT_LOW] = high, low
            else:
                for ahead in range(max(begin - own_end, 0), min(end - own_end, places)):
                    out[AT_MOST + ahead] = max(out[AT_MOST + ahead], high)
                    out[AT_LEAST + ahead] = max(out[AT_LEAST + ahead], low)
            if winner == seat or end >= own_end + places:
                wanted ^= 1 << winner
        start = place
    out[LEAD] = ends[seat] - (start if seats >> seat & 1 else 0) + first
    if start < shortest:
        for ahead in range(min(place - own_end, places)):
            out[FACE_DOWN + ahead] = 1
        if 0 <= place - own_end < places:
            out[DECIDES + place - own_end] = 1
        out[STAKE] = _pot_range(rules, game, cards, seats, start, shortest)[2]


@inner
def forecast(rules: Record, game: Record, cards: Array, seat: int, places: int, out: Array) -> None:
    """Fill `out` for the next `places` under the pile of `seat`."""
    for index in range(FORECAST_SIZE):
        out[index] = 0
    for other in range(rules.players):
        if other != seat and held(rules, game, other):
            for ahead in range(places):
                rank = seen_card(rules, game, cards, other, game.size[seat] + ahead)
                if rank:
                    best = max(out[AT_MOST + ahead], strength(rules, rank))
                    out[AT_MOST + ahead] = out[AT_LEAST + ahead] = best
    if rules.players == 2:
        _play_ahead(rules, game, cards, seat, places, out, True)
    else:
        _play_ahead(rules, game, cards, seat, places, out, False)
