"""The known piles, run on place by place: a longer forecast than that of the observation.

It is a guess and no rule. Nobody uses a prisoner, and unseen cards go back to their owners. A pot
goes under as a bag, from which a rule of thumb picks each card when its place comes up.

All of it lies in one array, the *sketch*: a state that is small enough to copy, then each pile
as a bag for each place, and a log of each place that has been played.
"""

from war_env.agents.master.bags import SEEN, UNSEEN, above, count_of, one, strongest, weakest
from war_env.engine.compiler import inline, lowest_bit, shared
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

MOST_SEATS, MOST_CARDS = 4, 64
LAST_PLACE = 120
_ROOM = 256  # for a pile, which ends at most a deck behind the last place

# The state. MINE are the seen cards of the seat that looks ahead, and STAKED those of them in
# the POT. HIDDEN counts the face-down places to come, and HAND is what is left of a bag.
PLACE, POT, POT_SIZE, HIDDEN, JACKS, MINE, STAKED, ENDED = range(8)
NEXT, END, HAND = 8, 8 + MOST_SEATS, 8 + 2 * MOST_SEATS
STATE_SIZE = HAND + MOST_SEATS
BAGS = STATE_SIZE
WON_AT = MOST_SEATS * _ROOM  # added to a bag's index: when its order is chosen
FIXED, NOW, LATER = range(3)  # LATER plus the place at which the pot is won

LOG = BAGS + 2 * WON_AT
OWN_CARD, OWN_BAG, RIVAL_CARD, RIVAL_BAG, RIVAL_WON_AT, ROLE = range(6)
LOG_WIDTH = 6
OPENING, FACE_DOWN, DECIDING = range(3)  # the roles of a place
SKETCH_SIZE = LOG + LOG_WIDTH * LAST_PLACE


@inline
def append(sketch: Array, seat: int, bag: int, count: int, won_at: int) -> None:
    end = sketch[END + seat]
    for index in range(end, end + count):
        sketch[index], sketch[index + WON_AT] = bag, won_at
    sketch[END + seat] = end + count


@inline
def cards_left(sketch: Array, seat: int) -> int:
    return int(sketch[END + seat] - sketch[NEXT + seat])


@inline
def lay_out(rules: Record, game: Record, cards: Array, owner: int, sketch: Array) -> int:
    """Sketch a pile as the deciding seat knows it. Returns its seen cards."""
    start = BAGS + owner * _ROOM + 1  # with room for a prisoner on top
    sketch[NEXT + owner], sketch[END + owner], sketch[HAND + owner] = start, start, 0
    place, size, seen = game.unseen[owner] + 0, game.size[owner], 0
    append(sketch, owner, UNSEEN, place, FIXED)
    if knows_orders(rules, game.player, owner):
        for known in range(place, size):
            bag = one(strength(rules, card_at(rules, game, cards, owner, known)))
            sketch[start + known], sketch[start + known + WON_AT] = bag, FIXED
            seen += bag
        sketch[END + owner] = start + size
        return seen
    while place < size:
        bag, stop = 0, possible_places(rules, game, cards, game.player, owner, place)[1]
        for other in range(place, stop):
            bag += one(strength(rules, card_at(rules, game, cards, owner, other)))
        append(sketch, owner, bag, stop - place, FIXED)
        place, seen = stop, seen + bag
    return seen


@inline
def _pick(rules: Record, hand: int, hidden: bool, to_beat: int) -> int:
    """Who orders last wins as cheaply as it can. `to_beat` is -1 for the others."""
    if at_most_one(hand):
        return weakest(hand)
    if hidden:
        jack = strength(rules, max(rules.ranks - 3, 0))
        return jack if rules.underdog and count_of(hand, jack) else weakest(hand)
    if to_beat < 0:
        return strongest(hand)
    winners = above(hand, to_beat)
    return weakest(winners if winners else hand)


@inline
def _award(sketch: Array, me: int, winner: int) -> None:
    append(sketch, winner, sketch[POT], sketch[POT_SIZE], LATER + sketch[PLACE])
    sketch[MINE] += (sketch[POT] * (winner == me) & SEEN) - (sketch[STAKED] & SEEN)
    sketch[POT] = sketch[POT_SIZE] = sketch[STAKED] = sketch[JACKS] = 0


@inline
def _turn_cards(rules: Record, sketch: Array, me: int, players: int, live: int, last: int) -> None:
    """Each of the `live` seats lays a card, and `last` may answer the others."""
    log, hidden = LOG + LOG_WIDTH * sketch[PLACE], sketch[HIDDEN] > 0
    sketch[log + ROLE] = FACE_DOWN if hidden else DECIDING * (sketch[POT_SIZE] > 0)
    contest, forced, blind, jacks, best_rival, won_at = NO_CARDS, False, False, 0, -1, 0
    for steps in range(1, players + 1):
        seat = clockwise(rules, last, steps)
        if players == 2 or has(live, seat):
            at = sketch[NEXT + seat]
            hand = sketch[HAND + seat] if sketch[HAND + seat] else sketch[at]
            answers = steps == players and not rules.secret_order
            card = _pick(rules, hand, hidden, contest[0] if answers else -1)
            sketch[NEXT + seat], sketch[HAND + seat] = at + 1, hand - one(card)
            sketch[POT] += one(card)
            sketch[POT_SIZE] += 1
            rank = strength(rules, card)
            contest = turn_up(rules, contest, seat, rank)
            forced, blind = forced | forces_war(rules, rank), blind | (card == 0)
            jacks |= (rank == rules.ranks - 3) << seat
            if seat == me:
                sketch[STAKED] += one(card)
                sketch[log + OWN_CARD], sketch[log + OWN_BAG] = card, sketch[at]
            else:
                won_at = max(won_at, sketch[at + WON_AT])
                if card > best_rival:
                    best_rival, sketch[log + RIVAL_BAG] = card, sketch[at]
    sketch[log + RIVAL_CARD], sketch[log + RIVAL_WON_AT] = best_rival, won_at
    sketch[PLACE] += 1
    leaders = leaders_of(rules, contest)
    if hidden:
        sketch[HIDDEN] -= 1
        sketch[JACKS] |= jacks * rules.underdog
    elif blind:
        for seat in range(players):
            append(sketch, seat, UNSEEN, live >> seat & 1, FIXED)
        sketch[POT] = sketch[POT_SIZE] = sketch[STAKED] = sketch[JACKS] = 0
    elif is_war(leaders, forced):
        sketch[HIDDEN], sketch[JACKS] = rules.face_down, 0
    else:
        underdogs = sketch[JACKS] & live & ~leaders
        _award(sketch, me, lowest_bit(underdogs if underdogs else leaders))


@inline
def _plain_duels(rules: Record, sketch: Array, me: int, stop: int) -> None:
    """What `_turn_cards` does with single seen cards and no war, but faster and with no log."""
    own, rival, place = sketch[NEXT + me], sketch[NEXT + 1 - me], sketch[PLACE]
    own_end, rival_end, mine = sketch[END + me], sketch[END + 1 - me], sketch[MINE]
    while place < stop and own < own_end and rival < rival_end:
        first, second = sketch[own], sketch[rival]
        if not (at_most_one(first) & at_most_one(second)) or (first | second) & UNSEEN:
            break
        ranks = strength(rules, weakest(first)), strength(rules, weakest(second))
        leaders = duel(rules, *ranks)
        if is_war(leaders, forces_war(rules, ranks[0]) | forces_war(rules, ranks[1])):
            break
        wins, pot = leaders & FIRST, first + second
        own, rival, place = own + 1, rival + 1, place + 1
        end = rival_end + (own_end - rival_end) * wins
        sketch[end] = sketch[end + 1] = pot
        sketch[end + WON_AT] = sketch[end + 1 + WON_AT] = LATER + place
        own_end, rival_end = own_end + 2 * wins, rival_end + 2 - 2 * wins
        mine += pot * wins - first
    sketch[NEXT + me], sketch[NEXT + 1 - me], sketch[PLACE] = own, rival, place
    sketch[END + me], sketch[END + 1 - me], sketch[MINE] = own_end, rival_end, mine


@inline
def _run(rules: Record, sketch: Array, me: int, stop: int, settle: bool, players: int) -> None:
    while not sketch[ENDED] and (sketch[PLACE] < stop or (settle and sketch[POT_SIZE])):
        if players == 2 and not (sketch[POT_SIZE] | sketch[HAND] | sketch[HAND + 1] | settle):
            _plain_duels(rules, sketch, me, stop - rules.face_down - 1)
        live, last, latest = 0, 0, -1
        for seat in range(players):
            if cards_left(sketch, seat):
                won_at = sketch[sketch[NEXT + seat] + WON_AT]
                live |= 1 << seat
                last, latest = seat if won_at > latest else last, max(won_at, latest)
        if sketch[PLACE] >= LAST_PLACE or not live:
            sketch[ENDED] = True
        elif at_most_one(live) or not has(live, me):
            _award(sketch, me, lowest_bit(live))
            sketch[ENDED] = True
        else:
            _turn_cards(rules, sketch, me, players, live, last)


@shared
def run_to(rules: Record, sketch: Array, me: int, stop: int, settle: bool) -> None:
    """Play the places before `stop`, and with `settle` also the rest of a war."""
    if rules.players == 2:
        _run(rules, sketch, me, stop, settle, 2)
    else:
        _run(rules, sketch, me, stop, settle, rules.players)
