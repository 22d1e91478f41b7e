"""A forecast of which cards will meet, made by playing the known piles ahead.

It looks further than the forecast in the observation, and is a heuristic: nobody plays a prisoner,
unseen cards go back to their owners, and a pot is ordered by a rule of thumb. Time is counted in
*places*. At each place, every seat that has cards lays one, face up or face down.

A pot whose order is open goes under its winner's pile as a multiset, from which the rule of thumb
picks one card as each of its places comes up.
"""

from war_env.engine.compiler import count_bits, inline, lowest_bit, shared
from war_env.engine.rules.contest import (
    FIRST,
    NO_CARDS,
    duel,
    forces_war,
    is_war,
    leaders_of,
    strength,
    turn_up,
)
from war_env.engine.rules.knowledge import knows_orders, possible_places
from war_env.engine.rules.piles import card_at
from war_env.engine.rules.seats import at_most_one, clockwise, has
from war_env.engine.state import Array, Record

# A multiset of cards is one integer, in which four bits count each strength, so that `+` and `-`
# add and remove cards. Here a card is its strength, and strength 0 is an unseen card.
STRENGTHS = 15
_ONE_UNSEEN = 1
_SEEN_MASK = ~15
_ONE_OF_EACH = 0x111111111111111


@inline
def singleton(card: int) -> int:
    return 1 << 4 * card


@inline
def count_of(multiset: int, card: int) -> int:
    return multiset >> 4 * card & 15


@inline
def weakest(multiset: int) -> int:
    """The weakest card of a multiset, which must not be empty."""
    return lowest_bit(multiset) >> 2


@inline
def strongest(multiset: int) -> int:
    """The strongest card of a multiset, or 0 if it is empty."""
    # Set one bit for each strength up to the strongest, and count those above strength 0.
    multiset |= multiset >> 1
    multiset = (multiset | multiset >> 2) & _ONE_OF_EACH
    multiset |= multiset >> 4
    multiset |= multiset >> 8
    multiset |= multiset >> 16
    return count_bits((multiset | multiset >> 32) >> 4)


@inline
def stronger_than(multiset: int, card: int) -> int:
    return multiset & -16 << 4 * card


MAX_SEATS, MAX_DECK_SIZE = 4, 64
_MAX_PLACES = 120
_PILE_CAPACITY = 256  # a pile ends at most one deck behind the last place

# A forecast is one array of integers: a header, the piles, and a log. "Own" means of `me`, the
# seat that decides. The header is small, so that it can be saved and restored for each action.
PLACE = 0  # how many places have been played
POT, POT_SIZE = 1, 2
FACE_DOWN_LEFT = 3  # the face-down places that the current war still needs
JACK_SEATS = 4  # for the underdog rule: a bit for each seat with a jack face down in this war
OWN_SEEN = 5  # the multiset of all the own cards that have been seen
OWN_STAKE = 6  # the multiset of the own cards in the pot
ENDED = 7
TOP = 8  # for each seat, the index of its pile's top
END = TOP + MAX_SEATS  # for each seat, the index after its pile's bottom
REMAINING = END + MAX_SEATS  # for each seat, what is left of the multiset that it is laying
HEADER_SIZE = REMAINING + MAX_SEATS

# Each entry of a pile is the multiset of the cards that can lie there. ORDER_TIME further on is
# when their order is chosen: it is FIXED, chosen NOW, or chosen at LATER plus a place.
_PILES = HEADER_SIZE
ORDER_TIME = MAX_SEATS * _PILE_CAPACITY
FIXED, NOW, LATER = range(3)

# The log has an entry for each place played, with the own card and the strongest rival's card.
_LOG = _PILES + 2 * ORDER_TIME
OWN_CARD, OWN_MULTISET, RIVAL_CARD, RIVAL_MULTISET, RIVAL_ORDER_TIME, ROLE = range(6)
_LOG_WIDTH = 6
OPENING, FACE_DOWN, DECIDING = range(3)  # the roles of a place in a battle
FORECAST_SIZE = _LOG + _LOG_WIDTH * _MAX_PLACES


@inline
def log_entry(place: int) -> int:
    """The index at which the log's entry for a place begins."""
    return _LOG + _LOG_WIDTH * place


@inline
def cards_left(forecast: Array, seat: int) -> int:
    return int(forecast[END + seat] - forecast[TOP + seat])


@inline
def put_under(forecast: Array, seat: int, multiset: int, count: int, order_time: int) -> None:
    """Put `count` cards under a pile, each of which can be any card of `multiset`."""
    end = forecast[END + seat]
    for index in range(end, end + count):
        forecast[index], forecast[index + ORDER_TIME] = multiset, order_time
    forecast[END + seat] = end + count


@inline
def init_pile(rules: Record, game: Record, cards: Array, owner: int, forecast: Array) -> int:
    """Fill in a pile as the deciding seat knows it, and return the multiset of its seen cards."""
    start = _PILES + owner * _PILE_CAPACITY + 1  # leaves room for a prisoner on top
    forecast[TOP + owner], forecast[END + owner], forecast[REMAINING + owner] = start, start, 0
    place, size, seen = game.unseen[owner] + 0, game.size[owner], 0
    put_under(forecast, owner, _ONE_UNSEEN, place, FIXED)
    if knows_orders(rules, game.player, owner):
        for known in range(place, size):
            multiset = singleton(strength(rules, card_at(rules, game, cards, owner, known)))
            forecast[start + known], forecast[start + known + ORDER_TIME] = multiset, FIXED
            seen += multiset
        forecast[END + owner] = start + size
        return seen
    while place < size:
        packet, stop = 0, possible_places(rules, game, cards, game.player, owner, place)[1]
        for other in range(place, stop):
            packet += singleton(strength(rules, card_at(rules, game, cards, owner, other)))
        put_under(forecast, owner, packet, stop - place, FIXED)
        place, seen = stop, seen + packet
    return seen


@inline
def _pick_card(rules: Record, multiset: int, face_down: bool, to_beat: int) -> int:
    """The rule of thumb for which card of a multiset comes next.

    Face down, it is the weakest card, or a jack under the underdog rule. Face up, a seat that knows
    the card `to_beat` lays its weakest winner, or its weakest card if none wins. For other seats
    `to_beat` is -1, and they lay their strongest card.
    """
    if at_most_one(multiset):
        return weakest(multiset)
    if face_down:
        jack = strength(rules, max(rules.ranks - 3, 0))
        return jack if rules.underdog and count_of(multiset, jack) else weakest(multiset)
    if to_beat < 0:
        return strongest(multiset)
    winners = stronger_than(multiset, to_beat)
    return weakest(winners if winners else multiset)


@inline
def _clear_pot(forecast: Array) -> None:
    forecast[POT] = forecast[POT_SIZE] = forecast[OWN_STAKE] = forecast[JACK_SEATS] = 0


@inline
def _award_pot(forecast: Array, me: int, winner: int) -> None:
    put_under(forecast, winner, forecast[POT], forecast[POT_SIZE], LATER + forecast[PLACE])
    won = forecast[POT] * (winner == me)
    forecast[OWN_SEEN] += (won & _SEEN_MASK) - (forecast[OWN_STAKE] & _SEEN_MASK)
    _clear_pot(forecast)


@inline
def _play_place(
    rules: Record, forecast: Array, me: int, players: int, live_seats: int, last_to_order: int
) -> None:
    """Have each live seat lay a card, and log them. `last_to_order` knows the others' cards."""
    entry, face_down = log_entry(forecast[PLACE]), forecast[FACE_DOWN_LEFT] > 0
    forecast[entry + ROLE] = FACE_DOWN if face_down else DECIDING * (forecast[POT_SIZE] > 0)
    contest, forced, any_unseen = NO_CARDS, False, False
    jack_seats, rival_card, rival_order_time = 0, -1, 0
    for steps in range(1, players + 1):
        seat = clockwise(rules, last_to_order, steps)
        if players == 2 or has(live_seats, seat):
            top = forecast[TOP + seat]
            multiset = forecast[REMAINING + seat] if forecast[REMAINING + seat] else forecast[top]
            knows_others = steps == players and not rules.secret_order
            card = _pick_card(rules, multiset, face_down, contest[0] if knows_others else -1)
            forecast[TOP + seat], forecast[REMAINING + seat] = top + 1, multiset - singleton(card)
            forecast[POT] += singleton(card)
            forecast[POT_SIZE] += 1
            rank = strength(rules, card)  # `strength` is its own inverse
            contest = turn_up(rules, contest, seat, rank)
            forced, any_unseen = forced | forces_war(rules, rank), any_unseen | (card == 0)
            jack_seats |= (rank == rules.ranks - 3) << seat
            if seat == me:
                forecast[OWN_STAKE] += singleton(card)
                forecast[entry + OWN_CARD], forecast[entry + OWN_MULTISET] = card, forecast[top]
            else:
                rival_order_time = max(rival_order_time, forecast[top + ORDER_TIME])
                if card > rival_card:
                    rival_card, forecast[entry + RIVAL_MULTISET] = card, forecast[top]
    forecast[entry + RIVAL_CARD], forecast[entry + RIVAL_ORDER_TIME] = rival_card, rival_order_time
    forecast[PLACE] += 1
    leaders = leaders_of(rules, contest)
    if face_down:
        forecast[FACE_DOWN_LEFT] -= 1
        forecast[JACK_SEATS] |= jack_seats * rules.underdog
    elif any_unseen:  # the winner is unknown, so each live seat gets one unseen card back
        for seat in range(players):
            put_under(forecast, seat, _ONE_UNSEEN, live_seats >> seat & 1, FIXED)
        _clear_pot(forecast)
    elif is_war(leaders, forced):
        forecast[FACE_DOWN_LEFT], forecast[JACK_SEATS] = rules.face_down, 0
    else:
        underdogs = forecast[JACK_SEATS] & live_seats & ~leaders
        _award_pot(forecast, me, lowest_bit(underdogs if underdogs else leaders))


@inline
def _play_simple_duels(rules: Record, forecast: Array, me: int, stop: int) -> None:
    """A fast path of `_play_place` for two seats with known cards and no war. It logs nothing."""
    own, rival, place = forecast[TOP + me], forecast[TOP + 1 - me], forecast[PLACE]
    own_end, rival_end, own_seen = forecast[END + me], forecast[END + 1 - me], forecast[OWN_SEEN]
    while place < stop and own < own_end and rival < rival_end:
        first, second = forecast[own], forecast[rival]
        if not (at_most_one(first) & at_most_one(second)) or (first | second) & _ONE_UNSEEN:
            break
        own_rank, rival_rank = strength(rules, weakest(first)), strength(rules, weakest(second))
        leaders = duel(rules, own_rank, rival_rank)
        if is_war(leaders, forces_war(rules, own_rank) | forces_war(rules, rival_rank)):
            break
        wins, pot = leaders & FIRST, first + second
        own, rival, place = own + 1, rival + 1, place + 1
        end = rival_end + (own_end - rival_end) * wins
        forecast[end] = forecast[end + 1] = pot
        forecast[end + ORDER_TIME] = forecast[end + 1 + ORDER_TIME] = LATER + place
        own_end, rival_end = own_end + 2 * wins, rival_end + 2 - 2 * wins
        own_seen += pot * wins - first
    forecast[TOP + me], forecast[TOP + 1 - me], forecast[PLACE] = own, rival, place
    forecast[END + me], forecast[END + 1 - me], forecast[OWN_SEEN] = own_end, rival_end, own_seen


@inline
def _advance(
    rules: Record, forecast: Array, me: int, stop: int, finish_war: bool, players: int
) -> None:
    while not forecast[ENDED] and (forecast[PLACE] < stop or (finish_war and forecast[POT_SIZE])):
        if players == 2 and not (
            forecast[POT_SIZE] | forecast[REMAINING] | forecast[REMAINING + 1] | finish_war
        ):
            # The features read the log of the last places before `stop`, so those go the slow way.
            _play_simple_duels(rules, forecast, me, stop - rules.face_down - 1)
        live_seats, last_to_order, latest = 0, 0, -1
        for seat in range(players):
            if cards_left(forecast, seat):
                order_time = forecast[forecast[TOP + seat] + ORDER_TIME]
                live_seats |= 1 << seat
                last_to_order = seat if order_time > latest else last_to_order
                latest = max(order_time, latest)
        if forecast[PLACE] >= _MAX_PLACES or not live_seats:
            forecast[ENDED] = True
        elif at_most_one(live_seats) or not has(live_seats, me):
            _award_pot(forecast, me, lowest_bit(live_seats))
            forecast[ENDED] = True
        else:
            _play_place(rules, forecast, me, players, live_seats, last_to_order)


@shared
def advance(rules: Record, forecast: Array, me: int, stop: int, finish_war: bool) -> None:
    """Play the places before `stop`, and with `finish_war` also the rest of a war in progress."""
    if rules.players == 2:  # a constant lets the compiler unroll the loops over seats
        _advance(rules, forecast, me, stop, finish_war, 2)
    else:
        _advance(rules, forecast, me, stop, finish_war, rules.players)
