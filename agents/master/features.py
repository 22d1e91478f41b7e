"""The network's input: sparse features of a decision, made only of what the deciding seat knows.

`encode` lists the features that are not zero, as `feature_indices` and `feature_values` (`indices`
and `values` in its helpers). The state's features come first, and those of each legal action
follow. The network's input for one action is the state's features together with that action's.
"""

import numpy as np

from war_env.agents.master import forecast as fc
from war_env.agents.master.forecast import (
    FORECAST_SIZE,
    HEADER_SIZE,
    MAX_SEATS,
    advance,
    cards_left,
    count_of,
    init_pile,
    log_entry,
    put_under,
    singleton,
    stronger_than,
    strongest,
    weakest,
)
from war_env.engine.compiler import inline, inner, shared, stack_array
from war_env.engine.rules.contest import strength
from war_env.engine.rules.payoffs import cards_of
from war_env.engine.rules.phases import write_mask
from war_env.engine.rules.piles import prisoner_at
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.state import CAPTURE, ORDER, PLAY, Array, Record

# The sizes of one-hot encodings.
CARDS = fc.STRENGTHS
_COUNTS = 8  # of a count from 0 to 7
_SIGNS = 3  # of a comparison: less, equal or more
_ROLES = 3  # of a place: opening, face down or deciding
_CERTAINTIES = 4  # see `_certainty`
_SHARE_BINS, _LEAD_BINS = 17, 25

_WINDOW = 4  # how many places, from that of the action's card on, are encoded one by one
_MATCHUP_SIZE = _ROLES * (2 * CARDS + 2 * _SIGNS * _SIGNS)

_num_features = 0


def _block(size: int) -> int:
    """Reserve the next `size` features, and return the index of the first."""
    global _num_features
    _num_features += size
    return _num_features - size


# The state's features. The three *horizons* are now, the end of the shortest rival pile, and the
# place at which the action's card comes up. Stored weights depend on the order of all the blocks.
_PHASE = _block(3)
_LIVE_SEATS = _block(_COUNTS)
_UNSEEN_CARDS = _block(_COUNTS)
_POT_CARDS = _block(12)
_CERTAINTY = _block(_CERTAINTIES)  # how well the cards are known that the action's card will meet
_LEAD = _block(_LEAD_BINS)  # by how much the own pile is longer than the shortest rival pile
_SHARE = _block(3)  # the own share of the deck at each horizon
_SHARE_BIN = _block(3 * _SHARE_BINS)
_SHORT_PILES = _block(6 * _COUNTS)  # the own and the shortest rival pile's size at each horizon
_HOLDINGS = _block(3 * CARDS)  # own cards above a fair share now, and the change to each horizon
_BEST_CARDS = _block(2 * _COUNTS)  # own aces and kings at the end of the shortest rival pile
_RIVALS = _block(12)  # each rival's share and best cards, the richest rival first
_PRISONERS = _block(2 * CARDS)  # the own prisoners, and those of all rivals
_TOP_CARDS = _block(3 * CARDS)  # the own top card, the rivals' best one, and their best prisoner
# An action's features.
_ACTION_CARD = _block(3 * CARDS)  # for each phase
_POT_REST = _block(2 * CARDS)  # the strongest and the weakest card that it leaves in the pot
_MATCHUPS = _block(2 * _WINDOW * _MATCHUP_SIZE)  # the cards that meet, for ordering and playing
_GAINS = _block((_CERTAINTIES + 1) * (CARDS + 1))  # the cards won and lost at those places
_TIES = _block(2 * _CERTAINTIES * _SIGNS * CARDS)  # the wars that another order would start
_SHORT_PILES_AFTER = _block(2 * _COUNTS)  # as _SHORT_PILES, after those places
_THREAT = _block(2 * _SIGNS * _SIGNS)  # the card played, against the rivals' tops and prisoners
NUM_FEATURES = _num_features

# The sizes of `feature_values` and `feature_indices`, whose last entry counts the features listed.
VALUES_SIZE = 2048
INDICES_SIZE = VALUES_SIZE + 1
_NUM_LISTED = VALUES_SIZE

# The array `legal` holds the number of legal actions, each one's action, and where each one's
# features start in the lists. An *option* is the index of an action among the legal ones.
NUM_OPTIONS, ACTION, FEATURES_START = 0, 1, 1 + CARDS
LEGAL_SIZE = FEATURES_START + CARDS + 1


@shared
def encode(
    rules: Record,
    game: Record,
    cards: Array,
    legal: Array,
    feature_indices: Array,
    feature_values: Array,
) -> None:
    """Fill `legal` with the deciding seat's actions, and list the state's and their features."""
    indices, values = feature_indices, feature_values
    forecast = stack_array(FORECAST_SIZE, np.int64)
    header = stack_array(HEADER_SIZE, np.int64)
    mask, num_options = stack_array(CARDS, np.int8), 0
    write_mask(rules, game, cards, game.player, mask)
    pot, certainty = _encode_state(rules, game, cards, forecast, indices, values)
    for index in range(HEADER_SIZE):
        header[index] = forecast[index]
    for action in range(rules.top_rank + 1):
        legal[ACTION + num_options] = action
        num_options += mask[action]
    for option in range(num_options):
        legal[FEATURES_START + option] = indices[_NUM_LISTED]
        card = strength(rules, legal[ACTION + option])
        for index in range(HEADER_SIZE):  # rewinds the forecast to the action's place
            forecast[index] = header[index]
        _one_hot(indices, values, _ACTION_CARD + game.phase * CARDS + _card_index(rules, card))
        if game.phase == PLAY:
            _encode_opening(rules, game, cards, forecast, card, indices, values)
        else:
            rest = pot - singleton(card) * (card > 0)
            _one_hot(indices, values, _POT_REST + _card_index(rules, strongest(rest)))
            weakest_left = weakest(rest) if rest else 0
            _one_hot(indices, values, _POT_REST + CARDS + _card_index(rules, weakest_left))
            if game.phase == ORDER and not forecast[fc.ENDED]:
                _put_first(forecast, game.player, card, rest, game.pot_left)
        if game.phase != CAPTURE:
            _encode_outcome(rules, game, forecast, certainty, indices, values)
    legal[NUM_OPTIONS], legal[FEATURES_START + num_options] = num_options, indices[_NUM_LISTED]


# The state's features.


@shared
def _encode_state(
    rules: Record, game: Record, cards: Array, forecast: Array, indices: Array, values: Array
) -> tuple[int, int]:
    """List the features that all actions share, and advance `forecast` to the action's place.

    Returns the multiset of the pot, and the `_certainty` of that place.
    """
    me, seen = game.player, stack_array(MAX_SEATS, np.int64)
    all_seen, live_seats, unseen = 0, 0, 0
    for index in range(fc.TOP):
        forecast[index] = 0
    pot = 0 if game.phase == PLAY else _pot_multiset(rules, game, cards)
    for seat in range(rules.players):
        seen[seat] = init_pile(rules, game, cards, seat, forecast) + pot * (seat == me)
        all_seen, unseen = all_seen + seen[seat], max(unseen, game.unseen[seat])
        live_seats += cards_of(game, seat) > 0
    action_place = 0 if game.phase == PLAY else cards_left(forecast, me)
    shortest = _shortest_rival_pile(rules, forecast, me)
    lead = min(max(cards_left(forecast, me) - shortest + _LEAD_BINS // 2, 0), _LEAD_BINS - 1)
    put_under(forecast, me, pot, game.pot_left * (pot != 0), fc.NOW)
    forecast[fc.OWN_SEEN] = own_seen = seen[me]

    indices[_NUM_LISTED] = 0
    _one_hot(indices, values, _PHASE + game.phase)
    _one_hot(indices, values, _LIVE_SEATS + live_seats)
    _one_hot(indices, values, _UNSEEN_CARDS + min((unseen + 3) >> 2, _COUNTS - 1))
    _one_hot(indices, values, _POT_CARDS + min(game.pot_left, 11))
    _one_hot(indices, values, _LEAD + lead)
    for card in range(1, rules.top_rank + 1):
        surplus = rules.players * count_of(own_seen, card) - count_of(all_seen, card)
        _add(indices, values, _HOLDINGS + _card_index(rules, card), surplus / (2 * rules.players))
    if rules.players > 2:
        _encode_rivals(rules, game, seen, indices, values)
    if rules.prisoners:
        _encode_prisoners(rules, game, cards, forecast, indices, values)

    _encode_horizon(rules, forecast, me, 0, indices, values)
    for horizon in range(1, 3):
        stop = min(shortest, action_place) if horizon == 1 else action_place
        advance(rules, forecast, me, stop, False)
        block = _HOLDINGS + horizon * CARDS
        _add_difference(rules, indices, values, block, own_seen, forecast[fc.OWN_SEEN])
        _encode_horizon(rules, forecast, me, horizon, indices, values)
        own_seen = forecast[fc.OWN_SEEN]
        for from_top in range(2 if horizon == 1 else 0):
            count = count_of(own_seen, max(rules.top_rank - from_top, 0))
            _one_hot(indices, values, _BEST_CARDS + from_top * _COUNTS + min(count, _COUNTS - 1))
    certainty = _certainty(rules, game, forecast, shortest)
    _one_hot(indices, values, _CERTAINTY + certainty)
    return pot, certainty


@inner
def _encode_horizon(
    rules: Record, forecast: Array, me: int, horizon: int, indices: Array, values: Array
) -> None:
    """The own share of the deck and the short piles, where the forecast stands."""
    size = min(cards_left(forecast, me), rules.deck_size)
    _add(indices, values, _SHARE + horizon, 4 * (size / rules.deck_size - 1 / rules.players))
    share_bin = size * (_SHARE_BINS - 1) // rules.deck_size
    _one_hot(indices, values, _SHARE_BIN + horizon * _SHARE_BINS + share_bin)
    _encode_short_piles(rules, forecast, me, _SHORT_PILES + horizon * 2 * _COUNTS, indices, values)


@inline
def _encode_short_piles(
    rules: Record, forecast: Array, me: int, block: int, indices: Array, values: Array
) -> None:
    """The sizes of the own pile and of the shortest rival pile, each only if it is nearly spent."""
    own, rival = cards_left(forecast, me), _shortest_rival_pile(rules, forecast, me)
    _add(indices, values, block + min(own, _COUNTS - 1), 1.0 * (own < _COUNTS))
    _add(indices, values, block + _COUNTS + min(rival, _COUNTS - 1), 1.0 * (rival < _COUNTS))


@inner
def _encode_rivals(rules: Record, game: Record, seen: Array, indices: Array, values: Array) -> None:
    """Each rival's share of the deck, and how many it has of each of the three best ranks."""
    for seat in range(rules.players):
        if seat != game.player:
            block, size = _RIVALS, cards_of(game, seat)
            for other in range(rules.players):
                is_richer = cards_of(game, other) * MAX_SEATS + other > size * MAX_SEATS + seat
                block += 4 * (is_richer and other != game.player)
            _add(indices, values, block, 4 * size / rules.deck_size)
            for from_top in range(min(3, rules.top_rank)):
                count = count_of(seen[seat], rules.top_rank - from_top)
                _add(indices, values, block + 1 + from_top, count / 2)


@inner
def _encode_prisoners(
    rules: Record, game: Record, cards: Array, forecast: Array, indices: Array, values: Array
) -> None:
    """Everyone's prisoners, and the top cards that a prisoner could replace or meet."""
    own, rivals = _prisoners(rules, game, cards, True), _prisoners(rules, game, cards, False)
    _add_difference(rules, indices, values, _PRISONERS, 0, own)
    _add_difference(rules, indices, values, _PRISONERS + CARDS, 0, rivals)
    own_top = _best_top_card(rules, forecast, game.player, True)
    rival_top = _best_top_card(rules, forecast, game.player, False)
    _one_hot(indices, values, _TOP_CARDS + _card_index(rules, own_top))
    _one_hot(indices, values, _TOP_CARDS + CARDS + _card_index(rules, rival_top))
    _one_hot(indices, values, _TOP_CARDS + 2 * CARDS + _card_index(rules, strongest(rivals)))


@inline
def _certainty(rules: Record, game: Record, forecast: Array, known_places: int) -> int:
    """How well the rivals' next cards in the forecast are known, from 0 (best) to 3.

    0: they lie in the piles already. 1: they come from pots won within `known_places`, whose cards
    are certain. 2: they depend on orders yet to be chosen. 3: they depend on unseen cards.
    """
    order_time = unseen = 0
    for seat in range(rules.players):
        unseen += game.unseen[seat]
        if seat != game.player and cards_left(forecast, seat):
            order_time = max(order_time, forecast[forecast[fc.TOP + seat] + fc.ORDER_TIME])
    if order_time == fc.FIXED and _best_top_card(rules, forecast, game.player, False):
        return 0
    return 3 if unseen else 1 + (order_time > fc.LATER + known_places)


# An action's features.


@inner
def _encode_opening(
    rules: Record,
    game: Record,
    cards: Array,
    forecast: Array,
    prisoner: int,
    indices: Array,
    values: Array,
) -> None:
    """Put `prisoner` on top unless it is 0, and compare the top card with what rivals can play."""
    me = game.player
    if prisoner:
        top = forecast[fc.TOP + me] = forecast[fc.TOP + me] - 1
        forecast[top], forecast[top + fc.ORDER_TIME] = singleton(prisoner), fc.FIXED
        forecast[fc.OWN_SEEN] += singleton(prisoner)
    own = _best_top_card(rules, forecast, me, True)
    rival_prisoner = strongest(_prisoners(rules, game, cards, False))
    rival_top = _best_top_card(rules, forecast, me, False)
    signs = _compare(own, rival_top) * _SIGNS + _compare(own, rival_prisoner)
    _add(indices, values, _THREAT + (prisoner > 0) * _SIGNS * _SIGNS + signs, 1.0 * (own > 0))


@inline
def _put_first(forecast: Array, me: int, card: int, rest: int, pot_size: int) -> None:
    """Order the pot, which the forecast has on top by now: `card` first, and then the `rest`."""
    top = forecast[fc.TOP + me]
    forecast[top], forecast[top + fc.ORDER_TIME] = singleton(card), fc.FIXED
    for index in range(top + 1, top + pot_size):
        forecast[index] = rest


@inner
def _encode_outcome(
    rules: Record, game: Record, forecast: Array, certainty: int, indices: Array, values: Array
) -> None:
    """Play the action's cards in the forecast, and encode what they meet, win and lose."""
    me, first, own_seen = game.player, forecast[fc.PLACE], forecast[fc.OWN_SEEN]
    size, war_places, is_play = cards_left(forecast, me), rules.face_down + 1, game.phase == PLAY
    advance(rules, forecast, me, first + max(game.pot_left, 2) + war_places, True)
    stop = forecast[fc.PLACE]
    for place in range(first, min(first + _WINDOW, stop)):
        block = _MATCHUPS + (is_play * _WINDOW + place - first) * _MATCHUP_SIZE
        _encode_matchup(rules, forecast, place, block, indices, values)
    for place in range(max(first - war_places, 0), min(first + _WINDOW, stop - war_places)):
        _encode_tie(rules, forecast, place, _TIES + certainty * 2 * _SIGNS * CARDS, indices, values)
    block = _GAINS + (_CERTAINTIES if is_play else certainty) * (CARDS + 1)
    _add_difference(rules, indices, values, block, own_seen, forecast[fc.OWN_SEEN])
    _add(indices, values, block + CARDS, (cards_left(forecast, me) - size) / 4)
    _encode_short_piles(rules, forecast, me, _SHORT_PILES_AFTER, indices, values)


@inline
def _encode_matchup(
    rules: Record, forecast: Array, place: int, block: int, indices: Array, values: Array
) -> None:
    """The two cards at a place, and how the own one compares with those the rival could lay."""
    entry = log_entry(place)
    role, own = forecast[entry + fc.ROLE], forecast[entry + fc.OWN_CARD]
    rival_multiset = forecast[entry + fc.RIVAL_MULTISET]
    _one_hot(indices, values, block + role * CARDS + _card_index(rules, own))
    rival = _card_index(rules, forecast[entry + fc.RIVAL_CARD])
    _one_hot(indices, values, block + (_ROLES + role) * CARDS + rival)
    against_best = _compare(own, strongest(rival_multiset))
    signs = against_best * _SIGNS + _compare(own, weakest(rival_multiset))
    order_is_open = forecast[entry + fc.RIVAL_ORDER_TIME] != fc.FIXED
    index = block + 2 * _ROLES * CARDS + (2 * role + order_is_open) * _SIGNS * _SIGNS + signs
    _add(indices, values, index, 1.0 * (own > 0 and rival > 0))


@inline
def _encode_tie(
    rules: Record, forecast: Array, place: int, block: int, indices: Array, values: Array
) -> None:
    """The war that another order would start at a place, if there is one.

    The feature tells who could start it, who would win it, and the best card that the loser loses.
    """
    entry, deciding_place = log_entry(place), place + rules.face_down + 1
    own, rival = forecast[entry + fc.OWN_CARD], forecast[entry + fc.RIVAL_CARD]
    can_tie = count_of(forecast[entry + fc.OWN_MULTISET], rival) > 0
    rival_can_tie = count_of(forecast[entry + fc.RIVAL_MULTISET], own) > 0
    if own == rival or not (can_tie or rival_can_tie) or forecast[entry + fc.ROLE] == fc.FACE_DOWN:
        return
    own_best = rival_best = 0
    for later in range(place + 1, deciding_place + 1):
        own_best = max(own_best, forecast[log_entry(later) + fc.OWN_CARD])
        rival_best = max(rival_best, forecast[log_entry(later) + fc.RIVAL_CARD])
    own_deciding = strongest(forecast[log_entry(deciding_place) + fc.OWN_MULTISET])
    rival_deciding = strongest(forecast[log_entry(deciding_place) + fc.RIVAL_MULTISET])
    result = _compare(own_deciding, rival_deciding)
    lost = max(rival_best, rival) if own_deciding > rival_deciding else max(own_best, own)
    index = block + (rival_can_tie * _SIGNS + result) * CARDS + _card_index(rules, lost)
    _one_hot(indices, values, index)


# Reading the game and the forecast.


@inline
def _pot_multiset(rules: Record, game: Record, cards: Array) -> int:
    pot = 0
    for index in range(game.pot_size):
        card = strength(rules, pot_rank(rules, cards, index))
        pot += singleton(card) * in_pot(rules, game, cards, index)
    return pot


@inner
def _prisoners(rules: Record, game: Record, cards: Array, own: bool) -> int:
    """The multiset of the deciding seat's prisoners if `own`, or else of all its rivals'."""
    multiset = 0
    for seat in range(rules.players):
        for index in range(game.prisoners[seat] * ((seat == game.player) == own)):
            multiset += singleton(strength(rules, prisoner_at(rules, cards, seat, index)))
    return multiset


@inner
def _best_top_card(rules: Record, forecast: Array, me: int, own: bool) -> int:
    """The strongest card that can lie on top of the own pile if `own`, or else of any rival's."""
    best = 0
    for seat in range(rules.players):
        if (seat == me) == own and cards_left(forecast, seat):
            best = max(best, strongest(forecast[forecast[fc.TOP + seat]]))
    return best


@inline
def _shortest_rival_pile(rules: Record, forecast: Array, me: int) -> int:
    """The size of the shortest rival pile that is not empty, or 0 if all are."""
    shortest = rules.deck_size + 1
    for seat in range(rules.players):
        if seat != me and cards_left(forecast, seat):
            shortest = min(shortest, cards_left(forecast, seat))
    return shortest * (shortest <= rules.deck_size)


# Listing features.


@inline
def _add(indices: Array, values: Array, index: int, value: float) -> None:
    """List a feature unless it is zero. It is written in any case, which avoids a branch."""
    count = indices[_NUM_LISTED]
    indices[count], values[count] = index, value
    indices[_NUM_LISTED] = count + (value != 0)


@inline
def _one_hot(indices: Array, values: Array, index: int) -> None:
    _add(indices, values, index, 1.0)


@inline
def _add_difference(
    rules: Record, indices: Array, values: Array, block: int, before: int, after: int
) -> None:
    """List by how much the count of each card differs between two multisets."""
    differing = before ^ after
    while differing:
        card = weakest(differing)
        change = count_of(after, card) - count_of(before, card)
        _add(indices, values, block + _card_index(rules, card), change / 2)
        differing = stronger_than(differing, card)


@inline
def _card_index(rules: Record, card: int) -> int:
    """A card's index in a block of CARDS, or 0 for an unseen card or none.

    The strongest card is always last, so that a feature means the same in decks of any size.
    """
    return min(card + (CARDS - 1 - rules.top_rank) * (card > 0), CARDS - 1)


@inline
def _compare(first: int, second: int) -> int:
    """0, 1 or 2, as `first` is less than, equal to or more than `second`."""
    return (first >= second) + (first > second)
