"""The compiled half of `Lookahead`: each action, tried in imagined games side by side."""

import numpy as np

from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import inline, inner, kernel, stack_array
from war_env.engine.dice import nth
from war_env.engine.drivers.learner import take_seats
from war_env.engine.drivers.play import PAUSED, WAITING, play_on
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.payoffs import payoff, write_standings
from war_env.engine.rules.phases import apply, ask_for_openings
from war_env.engine.rules.piles import held
from war_env.engine.rules.pot import is_marked, mark
from war_env.engine.rules.seats import clockwise
from war_env.engine.rules.secrets import resample
from war_env.engine.state import (
    CAPTURED,
    CUT_SHORT,
    NOBODY,
    ORDER,
    PLAY,
    TAKEN,
    Array,
    Record,
    numbers,
)
from war_env.ruleset import MAX_PLAYERS

TRIAL = np.dtype(
    [
        *numbers("row", "rollout"),  # whose decision it serves, and in which imagined game
        *numbers("action"),  # that is tried, until it has been taken
        *numbers("strategy"),  # of the searcher's seat from then on
        *numbers("start", "stop"),  # in battles
        ("result", np.float64),
    ],
    align=True,
)
TAKEN_ALREADY = -1

# Of two wins the nearer is better, or a search that is sure to win might never get on with it.
_WORTH_A_BATTLE = 1e-4


@inline
def _move_chairs(rules: Record, values: Array, seat: int) -> None:
    by_chair = stack_array(MAX_PLAYERS, np.int64)
    for chair in range(rules.players):
        by_chair[chair] = values[chair]
    for chair in range(rules.players):
        values[clockwise(rules, seat, chair)] = by_chair[chair]


@inner
def _imagine(rules: Record, settings: Record, game: Record, cards: Array, dice: np.uint64) -> None:
    """Draw anew all that the deciding seat does not know, and give it the first chair."""
    seat = game.player
    resample(rules, game, cards, seat, dice)
    take_seats(rules, game, settings)
    _move_chairs(rules, game.strategy, seat)
    _move_chairs(rules, game.memory, seat)
    _move_chairs(rules, game.agent, seat)
    game.learner, game.landmark_sign = seat, NOBODY
    if rules.at_limit == CUT_SHORT:  # no view shows the count then, so it must change no choice
        game.battles = 0
    if game.phase == PLAY:  # the picks before this one are secret, so their seats pick again
        ask_for_openings(rules, game, 0)


@kernel
def open_trials(
    rule_sets: Array,
    all_settings: Array,
    sources: Array,
    source_cards: Array,
    keys: Array,
    further: int,
    trials: Array,
    games: Array,
    cards: Array,
) -> None:
    """Fill a row of `games` for each of `trials`, from its `row` of the `sources`.

    Trials of one `row` and `rollout` meet the same cards and dice, so luck cancels between them.
    """
    rules = rule_sets[0]
    for index in range(len(trials)):
        trial, game = trials[index], games[index]
        copy_game(rules, sources, source_cards, trial.row, games, cards, index)
        _imagine(rules, all_settings[0], game, cards[index], nth(keys[trial.row], trial.rollout))
        trial.start = game.battles
        trial.stop = game.battles + held(rules, game, game.learner) + game.pot_left + further
        trial.strategy, game.strategy[game.learner] = game.strategy[game.learner], EXTERNAL


@inline
def _take_first_action(rules: Record, game: Record, cards: Array, trial: Record) -> None:
    apply(rules, game, cards, trial.action)
    trial.action, game.strategy[game.learner] = TAKEN_ALREADY, trial.strategy
    if game.phase == ORDER and trial.strategy != EXTERNAL:
        # A baseline plans the pot as it was laid, less a prisoner: have it plan what is left.
        for index in range(game.pot_size):
            if is_marked(rules, cards, index, TAKEN):
                mark(rules, cards, index, CAPTURED)


@inline
def _result(rules: Record, game: Record, cards: Array, trial: Record, status: int) -> float:
    if status != PAUSED:
        patience = 1 + _WORTH_A_BATTLE * (game.battles - trial.start)
        return float(payoff(rules, game, game.learner) / patience)
    standings = stack_array(MAX_PLAYERS, np.float64)
    write_standings(rules, game, cards, True, standings)
    return float(standings[game.learner])


@kernel
def play_trials(
    rule_sets: Array, trials: Array, games: Array, cards: Array, playing: Array, actions: Array
) -> int:
    """Play the rows in `playing` on, each after its entry in `actions` if that is not -1.

    Those that wait for an agent in Python move to the front of `playing`. Returns how many.
    """
    rules, waiting = rule_sets[0], 0
    for place in range(len(playing)):
        index = playing[place]
        trial, game, own_cards = trials[index], games[index], cards[index]
        if actions[index] >= 0:
            apply(rules, game, own_cards, actions[index])
        while True:
            status = play_on(rules, game, own_cards, trial.stop - game.battles)
            if status != WAITING or game.player != game.learner or trial.action == TAKEN_ALREADY:
                break
            _take_first_action(rules, game, own_cards, trial)
        if status == WAITING:
            playing[waiting] = index
            waiting += 1
        else:
            trial.result = _result(rules, game, own_cards, trial, status)
    return waiting
