"""The call that `simulate` makes: whole games, one after another."""

import numpy as np

from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import inline, inner, kernel
from war_env.engine.cycles import skip_landmarks
from war_env.engine.drivers.learner import take_seats
from war_env.engine.drivers.play import BATTLES_PER_CALL, FINISHED, play_on
from war_env.engine.rules.dealing import deal
from war_env.engine.rules.payoffs import cards_of
from war_env.engine.rules.phases import apply
from war_env.engine.state import NOBODY, Array, Record

_BATTLES_PER_CARD = 6  # few games that end take longer


@inner
def first_landmark(rules: Record, game: Record) -> int:
    """Return the battles after which a game that is first played begins to look for cycles."""
    for seat in range(rules.players):
        if game.strategy[seat] == EXTERNAL:  # whose agent must not see a game twice
            return 0
    # The second landmark has to come before the cut, to show that the first has found nothing.
    first, least = 0, min(_BATTLES_PER_CARD * rules.deck_size, (rules.max_battles + 1) >> 2)
    while first < least:
        first = 2 * first + 1
    return first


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
    is_replay: bool,
) -> None:
    deal(rules, game, cards, stream, first + index, given[index * (len(given) > 1)])
    if settings.mixed or game.agent[0] == NOBODY:  # else the last game's seating still holds
        take_seats(rules, game, settings)
    if rules.detect_cycles and not is_replay:
        skip_landmarks(game, first_landmark(rules, game))


@inline
def record_result(rules: Record, game: Record, results: Array, counts: Array, index: int) -> bool:
    """Return whether the result is final. If not, the game needs a replay with all landmarks."""
    result = results[index]
    is_late = game.period > 0 and 0 < game.landmark_battles == first_landmark(rules, game)
    is_final = not is_late or result.period > 0  # which only a replay finds there
    result.outcome, result.sharers = game.outcome, game.sharers
    result.battles, result.wars, result.period = game.battles, game.wars, game.period
    for seat in range(rules.players):
        counts[index, seat] = cards_of(game, seat)
    return is_final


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

    `given` has a row for each game, or one for all. `results` start as zeros, and `counts` gets
    each seat's cards at the end.
    `playing` holds the result that each row is busy with, or -1, and `actions` the answer for
    a row that was waiting, or -1. Returns how many games have been `started` by now.
    """
    rules, settings, budget = rule_sets[0], all_settings[0], BATTLES_PER_CALL
    for row in range(len(games)):
        game, own_cards = games[row], cards[row]
        if actions[row] >= 0:
            apply(rules, game, own_cards, actions[row])
            actions[row] = -1
        is_replay = False
        while is_replay or (budget > 0 and (playing[row] >= 0 or started < len(results))):
            if is_replay or playing[row] < 0:
                index = playing[row] = playing[row] if is_replay else started
                start_game(rules, settings, game, own_cards, stream, given, first, index, is_replay)
                started += not is_replay
            before = game.battles
            status = play_on(rules, game, own_cards, budget)
            budget -= game.battles - before
            if status != FINISHED:
                break
            is_replay = not record_result(rules, game, results, counts, playing[row])
            playing[row] = playing[row] if is_replay else -1
    return started
