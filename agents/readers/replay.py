"""Logged decisions are made again in a reader's worlds, many of them side by side.

A *world* is one guess at all of the rivals' packets. `guesses[world, owner, place]` has its rank
for each place of today's piles, or 0 where it has none. A logged position is rebuilt in a world
by determinizing it, and then arranging the rivals' packets: the cards that have been shown since
as they came, and the others by the guess.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from war_env.agents.readers.game_log import GameLog, unpack
from war_env.engine.compiler import inline, inner, kernel, widen
from war_env.engine.rng import fold_in, fraction
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.phases import REAL_CHOICE, apply, only_action
from war_env.engine.rules.piles import card_at
from war_env.engine.rules.pot import pot_rank
from war_env.engine.rules.secrets import (
    ALL_SECRETS,
    arrange_packets,
    card_put_since,
    determinize,
    drawn_since,
    reveal_packets,
)
from war_env.engine.state import ORDER, Array, Record, numbers
from war_env.game.state_batch import StateBatch
from war_env.ruleset import MAX_PLAYERS

# What is known today of a logged decision.
ENTRY = np.dtype(
    [
        *numbers("log", "seat"),  # whose log it is in, and that reader's seat
        *numbers("player"),  # who decided
        *numbers("place"),  # of the card that it put under next; negative once that has been shown
        *numbers("shown"),  # that card, once it has been shown
        ("drawn", np.int64, (MAX_PLAYERS,)),  # from each pile since
    ],
    align=True,
)
_CURSOR = np.dtype(
    [
        *numbers("next", "stop"),  # its span of the list of entries to replay
        *numbers("entry"),  # at which it stands
        *numbers("world", "number"),  # its row of `guesses`, and its number among its log's cursors
        ("key", np.uint64),  # of the entry, which all of those share
        ("uniform", np.float64),  # to sample the decision with
    ],
    align=True,
)


class Past:
    """The logs of several games, each of which ends with a decision of the reader in `seats`."""

    def __init__(self, states: StateBatch, logs: Sequence[GameLog], seats: Array) -> None:
        self.states = unpack(states, logs)
        lengths = np.array([len(log.positions) for log in logs])
        self.stops = lengths.cumsum()
        self.starts = self.stops - lengths
        self.entries = np.zeros(len(self.states), ENTRY)
        self.entries["log"] = np.arange(len(logs)).repeat(lengths)
        self.entries["seat"] = seats.repeat(lengths)
        self._arrays = (states.rule_sets, self.states.games, self.states.cards, self.entries)
        _fill_entries(*self._arrays)

    def advance(self, guesses: Array, made_at: Array) -> Array:
        """Bring `guesses[log]` from the entry `made_at[log]`, unless that is -1, up to today.

        Returns whether the cards shown since contradict each world.
        """
        contradicted = np.zeros(guesses.shape[:2], np.bool_)
        _advance(*self._arrays, made_at, guesses, contradicted)
        return contradicted


class Replay:
    """Takes each of `count` cursors for each log through the `entries` from its `starts` on.

    Iterating gives the rows of `states` that wait for a decision. The caller writes it to
    `actions`. If it orders a card that is still hidden, the cursor plays on to the end of the pot,
    which becomes its world's guess. Any other action is dropped, as the true one is known.
    """

    def __init__(self, past: Past, entries: Array, starts: Array, guesses: Array) -> None:
        logs, self._count = starts.shape
        self.states = past.states.scratch(starts.size)
        self.actions = np.full(starts.size, -1)
        self.cursors = np.zeros(starts.size, _CURSOR)
        log, number = np.divmod(np.arange(starts.size), self._count)
        self.cursors["next"] = entries.searchsorted(starts.ravel())
        self.cursors["stop"] = entries.searchsorted(past.stops)[log]
        self.cursors["number"], worlds = number, guesses.shape[1]
        self.cursors["world"] = log * worlds + number % worlds
        self._guesses = guesses.reshape(logs * worlds, *guesses.shape[2:])
        self._sources = (*past._arrays, entries)

    def __iter__(self) -> Iterator[Array]:
        active, orders = np.arange(len(self.states)), np.zeros_like(self._guesses[0])
        own = (self.cursors, self._count, self._guesses, orders)
        games = (self.states.games, self.states.cards)
        while num_waiting := _step(*self._sources, *own, *games, active, self.actions):
            active = active[:num_waiting]
            yield active


@kernel
def _fill_entries(rule_sets: Array, games: Array, cards: Array, entries: Array) -> None:
    rules = rule_sets[0]
    for index in range(len(entries) - 1, -1, -1):
        entry, game = entries[index], games[index]
        has_next = index + 1 < len(entries) and entries[index + 1].log == entry.log
        for owner in range(rules.players if has_next else 0):
            drawn = drawn_since(rules, game, games[index + 1], owner)
            entry.drawn[owner] = drawn + entries[index + 1].drawn[owner]
        entry.player, entry.place = game.player, game.size[game.player] - entry.drawn[game.player]
        if entry.place < 0:
            entry.shown = card_put_since(rules, game, cards[index + 1], game.player)


@kernel
def _advance(
    rule_sets: Array,
    games: Array,
    cards: Array,
    entries: Array,
    made_at: Array,
    guesses: Array,
    contradicted: Array,
) -> None:
    rules = rule_sets[0]
    for log in range(len(made_at)):
        index = made_at[log]
        for world in range(guesses.shape[1] if index >= 0 else 0):
            for owner in range(rules.players):
                guess, drawn = guesses[log, world, owner], entries[index].drawn[owner]
                for place in range(min(drawn, games[index].size[owner])):
                    shown = card_at(rules, games[index], cards[index], owner, place)
                    contradicted[log, world] |= guess[place] != 0 and guess[place] != shown
                for place in range(len(guess)):
                    guess[place] = guess[place + drawn] if place + drawn < len(guess) else 0


@kernel
def _step(
    rule_sets: Array,
    logged_games: Array,
    logged_cards: Array,
    entries: Array,
    to_replay: Array,
    cursors: Array,
    count: int,
    guesses: Array,
    orders: Array,
    games: Array,
    cards: Array,
    active: Array,
    actions: Array,
) -> int:
    """Take the `active` cursors to their next decisions, after their `actions` unless those are -1.

    Those that have one move to the front of `active`, and their number is returned.
    """
    rules, num_waiting = rule_sets[0], 0
    for position in range(len(active)):
        row = active[position]
        cursor, game = cursors[row], games[row]
        entry, guess = entries[cursor.entry], guesses[cursor.world]
        is_guessing = actions[row] >= 0 and game.phase == ORDER and entry.place >= 0
        if is_guessing:
            _order_on(rules, game, cards[row], actions[row])
        if is_guessing and game.phase != ORDER:
            owner, drawn = entry.player, entry.drawn[entry.player]
            for place in range(entry.place, min(game.size[owner] - drawn, rules.deck_size)):
                guess[owner, place] = card_at(rules, game, cards[row], owner, place + drawn)
        if not (is_guessing and game.phase == ORDER):
            if cursor.next == cursor.stop:
                continue
            index = cursor.entry = to_replay[cursor.next]
            cursor.next += 1
            copy_game(rules, logged_games, logged_cards, index, games, cards, row)
            _rebuild(rules, game, cards[row], entries[index], cursor, guess, orders)
        cursor.uniform = _stratified(fold_in(cursor.key, game.pot_left), cursor.number, count)
        active[num_waiting] = row
        num_waiting += 1
    return num_waiting


@inline
def _order_on(rules: Record, game: Record, cards: Array, action: int) -> None:
    """Put a card under, and then the rest of the pot if that leaves no choice."""
    while action != REAL_CHOICE:
        apply(rules, game, cards, action)
        action = only_action(rules, game, cards) if game.phase == ORDER else REAL_CHOICE


@inner
def _rebuild(
    rules: Record,
    game: Record,
    cards: Array,
    entry: Record,
    cursor: Record,
    guess: Array,
    orders: Array,
) -> None:
    """Turn the copy of a logged position into that of a world. `orders` is scratch."""
    for owner in range(rules.players):
        for place in range(game.size[owner]):
            today = place - entry.drawn[owner]
            is_shown = today < 0
            orders[owner, place] = (
                card_at(rules, game, cards, owner, place) if is_shown else guess[owner, today]
            )
    cursor.key, size = _key_of(rules, game, cards, entry.seat), game.size[game.player]
    determinize(rules, game, cards, entry.seat, cursor.key, cursor.number, ALL_SECRETS)
    arrange_packets(rules, game, cards, entry.seat, orders)
    # That has undone a rival's unfinished order. It is replayed only if its cards have been shown.
    for place in range(game.size[game.player], size):
        apply(rules, game, cards, orders[game.player, place])


@inline
def _key_of(rules: Record, game: Record, cards: Array, seat: int) -> np.uint64:
    """A hash of what `seat` knows. The game's own keys would tell it of the rivals' draws."""
    key = fold_in(fold_in(np.uint64(game.phase), game.player), game.battles)
    for index in range(game.pot_size):
        key = fold_in(key, pot_rank(rules, cards, index))
    for place in range(game.unseen[seat], game.size[seat]):
        key = fold_in(key, card_at(rules, game, cards, seat, place))
    return fold_in(key, 0)


@inline
def _stratified(key: np.uint64, number: int, count: int) -> float:
    """Return sample `number` of `count` stratified uniform samples from [0, 1)."""
    stratum, own = 0, fold_in(key, number)
    for other in range(count):
        stratum += widen(fold_in(key, other) < own)
    return (stratum + fraction(fold_in(key, count + number))) / count


@kernel
def reveal_rows(rule_sets: Array, games: Array, cards: Array) -> None:
    """Let the deciding seat of each world know the order of the rivals' packets in it."""
    for row in range(len(games)):
        reveal_packets(rule_sets[0], games[row], cards[row], games[row].player)
