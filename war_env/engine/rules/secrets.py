"""Determinization: all that one seat does not know is erased, and sampled anew."""

import numpy as np

from war_env.engine.compiler import inline, inner, kernel, stack_array, widen
from war_env.engine.rng import fold_in, next_below, shuffle
from war_env.engine.rules.blanks import blank_unseen, fill_blanks
from war_env.engine.rules.knowledge import clear_tally, conceal_order, is_joined, packet_at
from war_env.engine.rules.phases import write_mask
from war_env.engine.rules.piles import card_at, slot
from war_env.engine.state import PLAY, PUT_IN_SECRET, Array, Record
from war_env.ruleset import MAX_ACTIONS

# What is hidden from a seat. The secrets are the unseen cards, the picks and the rivals' orders.
NOTHING, ALL_BUT_ORDERS, ALL_SECRETS = range(3)


@inner
def _rearrange_packets(
    rules: Record, game: Record, cards: Array, seat: int, shuffled: bool
) -> None:
    """Sort the packets of the rivals of `seat` from the highest rank down, then perhaps shuffle."""
    for owner in range(rules.players):
        start = game.unseen[owner]
        while owner != seat and start < game.size[owner]:
            stop = packet_at(rules, game, cards, owner, start)[1]
            clear_tally(rules, game)
            for place in range(start, stop):
                game.tally[card_at(rules, game, cards, owner, place)] += 1
            rank = rules.top_rank
            for index in range(stop - start):
                while game.tally[rank] == 0:
                    rank -= 1
                game.tally[rank] -= 1
                cards[rules.plan_at + index] = rank
            if shuffled:
                shuffle(game, cards, rules.plan_at, stop - start)
            for place in range(start, stop):
                cards[slot(rules, game, owner, place)] = cards[rules.plan_at + place - start]
            start = stop


@inner
def _match_history_to_piles(rules: Record, game: Record, cards: Array) -> None:
    """Rewrite the history to match the piles. Cards drawn since are public, and stay."""
    for owner in range(rules.players):
        place = game.size[owner] - game.ordered * (owner == game.player)
        for age in range(min(game.cards_put, rules.history)):
            entry = rules.history_at + 2 * ((game.cards_put - 1 - age) % rules.history)
            if cards[entry] == owner and cards[entry + 1] and place > game.unseen[owner]:
                place -= 1
                cards[entry + 1] = card_at(rules, game, cards, owner, place)


@kernel
def forget_orders(rules: Record, game: Record, cards: Array, seat: int, shuffled: bool) -> None:
    """Undo a rival's unfinished order, and sort or shuffle the rivals' packets."""
    if rules.secret_order:
        conceal_order(rules, game, cards, seat)
        for index in range(game.pot_size):
            cards[rules.pot_marks_at + index] &= 0xFF ^ PUT_IN_SECRET
        _rearrange_packets(rules, game, cards, seat, shuffled)
        _match_history_to_piles(rules, game, cards)


@inner
def determinize(
    rules: Record, game: Record, cards: Array, seat: int, key: np.uint64, number: int, hidden: int
) -> None:
    """Make a game the determinization `number` of `key`: what is `hidden` from `seat` is sampled
    anew, and so are the game's RNG keys."""
    if hidden != NOTHING:
        blank_unseen(rules, game, cards)
    game.shuffle_key, game.strategy_key = fold_in(key, 2 * number), fold_in(key, 2 * number + 1)
    if hidden != NOTHING:
        fill_blanks(rules, game, cards)
    if hidden == ALL_SECRETS:
        forget_orders(rules, game, cards, seat, True)


@inline
def _pick_at_random(rules: Record, game: Record, cards: Array, seat: int) -> int:
    mask, waiting = stack_array(MAX_ACTIONS, np.int8), game.player
    game.player = seat
    write_mask(rules, game, cards, seat, mask)
    game.player = waiting
    picked = count = 0
    for action in range(rules.top_rank + 1):
        count += mask[action]
        if mask[action] and next_below(game, count) == 0:
            picked = action
    return picked


@inner
def pick_for_earlier_seats(rules: Record, game: Record, cards: Array) -> None:
    """In a determinized game, give a random pick to each seat that has made its own."""
    for earlier in range(game.player if game.phase == PLAY else 0):
        if game.prisoners[earlier]:
            game.choice[earlier] = _pick_at_random(rules, game, cards, earlier)


@inline
def _wipe(cards: Array, start: int, stop: int) -> None:
    for index in range(start, stop):
        cards[index] = 0


@inner
def _wipe_scratch(rules: Record, game: Record, cards: Array) -> None:
    """Zero the unused bytes, which could still reveal the original game."""
    for owner in range(rules.players):
        for place in range(game.size[owner] + game.won[owner], rules.ring):
            cards[slot(rules, game, owner, place)] = 0
    _wipe(cards, rules.plan_at, rules.plan_at + rules.deck_size)
    remembered = min(game.cards_put, rules.history)
    _wipe(cards, rules.history_at + 2 * remembered, rules.history_at + 2 * rules.history)
    clear_tally(rules, game)


@kernel
def resample(rules: Record, game: Record, cards: Array, seat: int, key: np.uint64) -> None:
    """Determinize a game for `seat`, with new RNG keys and random picks for earlier seats."""
    own_pick = game.choice[seat]
    determinize(rules, game, cards, seat, key, 0, ALL_SECRETS)
    pick_for_earlier_seats(rules, game, cards)
    game.choice[seat] = own_pick
    _wipe_scratch(rules, game, cards)


# For a seat that infers its rivals' orders.


@inner
def arrange_packets(rules: Record, game: Record, cards: Array, seat: int, orders: Array) -> None:
    """Bring the rank `orders[owner, place]` to each place of the packets of the rivals of `seat`.

    Cards only change places within their packet. A rank that is not left there is passed over.
    """
    for owner in range(rules.players):
        for place in range(game.unseen[owner], game.size[owner] * (owner != seat)):
            rank, other = orders[owner, place], place
            while card_at(rules, game, cards, owner, other) != rank and is_joined(
                rules, game, cards, owner, other + 1
            ):
                other += 1
            here, there = slot(rules, game, owner, place), slot(rules, game, owner, other)
            if cards[there] == rank:
                cards[here], cards[there] = cards[there], cards[here]
    _match_history_to_piles(rules, game, cards)


@inner
def reveal_packets(rules: Record, game: Record, cards: Array, seat: int) -> None:
    """Split the packets of the rivals of `seat` into single cards, whose places are then known."""
    for owner in range(rules.players):
        for place in range(game.size[owner] * (owner != seat) * rules.secret_order):
            cards[rules.joined_at + slot(rules, game, owner, place)] = 0


@inline
def drawn_since(rules: Record, earlier: Record, later: Record, owner: int) -> int:
    """How many cards have left a pile from one decision of a game to the next."""
    return widen(later.top[owner] - earlier.top[owner]) & (rules.ring - 1)


@inline
def card_put_since(rules: Record, earlier: Record, later_cards: Array, owner: int) -> int:
    """The first card that went under a pile from one decision to the next, even if it was drawn."""
    return card_at(rules, earlier, later_cards, owner, earlier.size[owner])
