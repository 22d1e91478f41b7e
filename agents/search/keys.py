"""A number for all that the deciding seat knows of a game, and for nothing else."""

import numpy as np

from war_env.engine.compiler import inline, kernel, widen
from war_env.engine.dice import nth
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.knowledge import is_joined, recall_put
from war_env.engine.rules.piles import card_at, prisoner_at
from war_env.engine.rules.secrets import resample
from war_env.engine.state import MOST_CARDS, NOBODY, SEES_ALL, Array, Record


@inline
def _with_seat(rules: Record, game: Record, cards: Array, seat: int, key: np.uint64) -> np.uint64:
    for count in (game.size[seat], game.unseen[seat], game.won[seat], game.prisoners[seat]):
        key = nth(key, count)
    for place in range(game.size[seat] + game.won[seat]):
        joined = is_joined(rules, game, cards, seat, place)
        key = nth(key, 2 * card_at(rules, game, cards, seat, place) + widen(joined))
    for index in range(game.prisoners[seat]):
        key = nth(key, prisoner_at(rules, cards, seat, index))
    return key


@inline
def _key_of(rules: Record, game: Record, cards: Array, history: int) -> np.uint64:
    key = nth(np.uint64(game.phase), game.battles * (rules.at_limit == MOST_CARDS))
    for number in (game.player, game.known_mix, game.underdog_won, game.pot_size):
        key = nth(key, number)
    for seat in range(rules.players):
        key = _with_seat(rules, game, cards, seat, key)
    for index in range(game.pot_size):
        for section in (rules.pot_ranks_at, rules.pot_seats_at, rules.pot_marks_at):
            key = nth(key, cards[section + index])
    for age in range(min(history, rules.history)):
        owner, rank = recall_put(rules, game, cards, SEES_ALL, age)
        key = nth(nth(nth(key, owner), rank), recall_put(rules, game, cards, NOBODY, age)[1])
    return key


@kernel
def write_keys(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    history: int,
    copies: Array,
    copied: Array,
    keys: Array,
) -> None:
    """What is hidden is redrawn with the same dice for all `rows`, in `copies`, a scratch row."""
    rules, copy = rule_sets[0], copies[0]
    for index in range(len(rows)):
        copy_game(rules, games, cards, rows[index], copies, copied, 0)
        resample(rules, copy, copied[0], copy.player, np.uint64(0))
        keys[index] = _key_of(rules, copy, copied[0], history)
