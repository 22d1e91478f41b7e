"""The call that `simulate` makes: whole games, one after another."""

import numpy as np

from war_env.engine.compiler import inline, inner, kernel
from war_env.engine.drivers.learner import take_seats
from war_env.engine.drivers.play import BATTLES_PER_CALL, FINISHED, play_on
from war_env.engine.rules.dealing import deal
from war_env.engine.rules.payoffs import cards_of
from war_env.engine.rules.phases import apply
from war_env.engine.state import NOBODY, Array, Record


@inner
def start_game(
    rules: Record,
    settings: Record,
    game: Record,
    cards: Array,
    stream: np.uint64,
    given: Array,
    first: int,
    index: int,
) -> None:
    deal(rules, game, cards, stream, first + index, given[index * (len(given) > 1)])
    if settings.mixed or game.agent[0] == NOBODY:  # else the last game's seating still holds
        take_seats(rules, game, settings)


@inline
def record_result(rules: Record, game: Record, results: Array, counts: Array, index: int) -> None:
    result = results[index]
    result.outcome, result.sharers = game.outcome, game.sharers
    result.battles, result.wars, result.period = game.battles, game.wars, game.period
    for seat in range(rules.players):
        counts[index, seat] = cards_of(game, seat)


@kernel
def play_series(
    rule_sets: Array,
    all_settings: Array,
    games: Array,
    cards: Array,
    playing: Array,
    actions: Array,
    stream: np.uint64,
    given: Array,
    first: int,
    started: int,
    results: Array,
    counts: Array,
) -> int:
    """Play the games from number `first` on, one for each of `results`, in the rows of `games`.

    `given` has a row for each game, or one for all. `counts` gets each seat's cards at the end.
    `playing` holds the result that each row is busy with, or -1, and `actions` the answer for
    a row that was waiting, or -1. Returns how many games have been `started` by now.
    """
    rules, settings, budget = rule_sets[0], all_settings[0], BATTLES_PER_CALL
    for row in range(len(games)):
        game, own_cards = games[row], cards[row]
        if actions[row] >= 0:
            apply(rules, game, own_cards, actions[row])
            actions[row] = -1
        while budget > 0 and (playing[row] >= 0 or started < len(results)):
            if playing[row] < 0:
                start_game(rules, settings, game, own_cards, stream, given, first, started)
                playing[row] = started
                started += 1
            before = game.battles
            status = play_on(rules, game, own_cards, budget)
            budget -= game.battles - before
            if status != FINISHED:
                break
            record_result(rules, game, results, counts, playing[row])
            playing[row] = -1
    return started
