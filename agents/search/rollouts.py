"""The compiled rollouts of `Search` and `Lookahead`, and the steps that they and `master` share.

Both use common random numbers: all actions of a decision are tried in the same determinizations
and from the same random state, so that luck cancels in the differences of their values.
"""

import numpy as np

from war_env.engine.baselines.strategies import COUNTER, EXTERNAL, RANDOM, choose
from war_env.engine.compiler import inline, inner, kernel, stack_array, widen
from war_env.engine.drivers.learner import take_seats
from war_env.engine.drivers.play import PAUSED, WAITING, play_on
from war_env.engine.rng import decision_key, fold_in
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.knowledge import is_joined, recall_put
from war_env.engine.rules.payoffs import payoff, write_standings
from war_env.engine.rules.phases import apply, ask_for_openings, write_mask
from war_env.engine.rules.piles import card_at, held, prisoner_at
from war_env.engine.rules.pot import is_marked, mark
from war_env.engine.rules.seats import clockwise
from war_env.engine.rules.secrets import determinize, resample
from war_env.engine.state import (
    CAPTURED,
    CUT_SHORT,
    MOST_CARDS,
    NOBODY,
    ORDER,
    OVER,
    PLAY,
    SEES_ALL,
    TAKEN,
    Array,
    Record,
    numbers,
)
from war_env.ruleset import MAX_ACTIONS, MAX_CARDS, MAX_PLAYERS

# The shared steps.


@inline
def begin_rollout(rules: Record, game: Record, seat: int) -> None:
    """Prepare a determinized game for a rollout of `seat`, once every seat has its strategy."""
    game.learner, game.landmark_sign = seat, NOBODY
    if rules.at_limit == CUT_SHORT:  # no view shows the count then, so it must change no value
        game.battles = 0
    if game.phase == PLAY:  # the picks before this one are secret, so their seats pick again
        ask_for_openings(rules, game, 0)


@inline
def _replan_rest_of_pot(rules: Record, game: Record, cards: Array) -> None:
    """Have a baseline take over an order that has begun.

    A baseline plans the whole pot but for captured cards, so the cards taken are marked as such.
    """
    for index in range(game.pot_size):
        if is_marked(rules, cards, index, TAKEN):
            mark(rules, cards, index, CAPTURED)


@inline
def _heuristic_value(rules: Record, game: Record, cards: Array, seat: int) -> float:
    """The value of an unfinished game: the seat's share of the cards' worth, as a payoff."""
    standings = stack_array(MAX_PLAYERS, np.float64)
    write_standings(rules, game, cards, True, standings)
    return float(standings[seat])


# `Search`, whose rollouts run one after another and never leave the engine.

# A rollout lasts until the cards at stake have been played, and for this many battles more.
_FURTHER_BATTLES = 24


@kernel
def value_actions(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    rollouts: int,
    sees_all: bool,
    sample_games: Array,
    sample_cards: Array,
    rollout_games: Array,
    rollout_cards: Array,
    values: Array,
) -> None:
    """Fill `values` with the mean return of each legal action, and the rest with minus infinity.

    The `sample_` arrays hold one determinization, and the `rollout_` arrays a copy to play in.
    """
    rules, mask = rule_sets[0], stack_array(MAX_ACTIONS, np.int8)
    # A rollout among counters that drew no random number would repeat itself, so it is kept.
    known_returns = stack_array(MAX_ACTIONS, np.float64)
    for index in range(len(rows)):
        game = games[rows[index]]
        seat = game.player
        write_mask(rules, game, cards[rows[index]], seat, mask)
        key = decision_key(game)
        for action in range(rules.top_rank + 1):
            values[index, action] = 0 if mask[action] else -np.inf
            known_returns[action] = np.inf

        for rollout in range(rollouts):
            copy_game(rules, games, cards, rows[index], sample_games, sample_cards, 0)
            sample = sample_games[0]
            sample.shuffle_key = initial_rng_state = fold_in(key, 2 * rollout)
            sample.strategy_key = fold_in(key, 2 * rollout + 1)
            if not sees_all:
                determinize(rules, sample, sample_cards[0], seat, sample.shuffle_key)
            sample.learner = sample.landmark_sign = NOBODY
            # The rivals play as `counter` in every other rollout, and as `random` in the rest.
            all_counters = (rollout + widen(key)) & 1
            for other in range(rules.players):
                sample.choice[other], sample.memory[other] = 0, MAX_CARDS
                sample.strategy[other] = COUNTER if all_counters or other == seat else RANDOM
            for action in range(rules.top_rank + 1):
                if not mask[action]:
                    continue
                result = known_returns[action]
                if not (all_counters and result < np.inf):
                    copy_game(rules, sample_games, sample_cards, 0, rollout_games, rollout_cards, 0)
                    result = _baseline_rollout(rules, rollout_games[0], rollout_cards[0], action)
                    if all_counters and rollout_games[0].shuffle_key == initial_rng_state:
                        known_returns[action] = result
                values[index, action] += result / rollouts


@inner
def _baseline_rollout(rules: Record, game: Record, cards: Array, action: int) -> float:
    """Take `action`, have the baselines play on, and return what the deciding seat gets."""
    seat = game.player
    battles = held(rules, game, seat) + game.pot_left + _FURTHER_BATTLES
    if game.phase == PLAY:  # the picks before this one are secret, so their seats pick again
        for earlier in range(seat):
            game.player = earlier
            if game.prisoners[game.player]:
                game.choice[game.player] = choose(rules, game, cards, game.strategy[game.player])
        game.player = seat
    apply(rules, game, cards, action)
    if game.phase == ORDER:
        _replan_rest_of_pot(rules, game, cards)
    play_on(rules, game, cards, battles)
    if game.phase == OVER:
        return payoff(rules, game, seat)
    return _heuristic_value(rules, game, cards, seat)


# `Lookahead`, whose rollouts run side by side and pause whenever an agent in Python must act.

ROLLOUT = np.dtype(
    [
        *numbers("row"),  # of the decision that it serves
        *numbers("sample"),  # the number of its determinization
        *numbers("action"),  # that it tries, or _ACTION_TAKEN once it has
        *numbers("strategy"),  # of the searching seat after that action
        *numbers("first_battle", "last_battle"),
        ("result", np.float64),
    ],
    align=True,
)
_ACTION_TAKEN = -1

# Payoffs are discounted, or a search that is sure to win might put the win off for ever.
_DISCOUNT_RATE = 1e-4  # for each battle


@kernel
def init_rollouts(
    rule_sets: Array,
    all_settings: Array,
    root_games: Array,
    root_cards: Array,
    keys: Array,
    further: int,
    rollouts: Array,
    games: Array,
    cards: Array,
) -> None:
    """Fill a row of `games` for each of `rollouts`, with a determinization of its root."""
    rules = rule_sets[0]
    for index in range(len(rollouts)):
        rollout, game = rollouts[index], games[index]
        copy_game(rules, root_games, root_cards, rollout.row, games, cards, index)
        key = fold_in(keys[rollout.row], rollout.sample)
        _determinize_game(rules, all_settings[0], game, cards[index], key)
        seat = game.learner
        rollout.first_battle = game.battles
        rollout.last_battle = game.battles + held(rules, game, seat) + game.pot_left + further
        # The engine must stop at the searching seat, so that the rollout's action can be taken.
        rollout.strategy, game.strategy[seat] = game.strategy[seat], EXTERNAL


@inner
def _determinize_game(
    rules: Record, settings: Record, game: Record, cards: Array, key: np.uint64
) -> None:
    """Resample all that the deciding seat does not know, and seat the agents from that seat on."""
    seat = game.player
    resample(rules, game, cards, seat, key)
    take_seats(rules, game, settings)
    _rotate_seats(rules, game.strategy, seat)
    _rotate_seats(rules, game.memory, seat)
    _rotate_seats(rules, game.agent, seat)
    begin_rollout(rules, game, seat)


@inline
def _rotate_seats(rules: Record, by_seat: Array, first: int) -> None:
    """Move each seat's entry clockwise, so that the entry of seat 0 comes to seat `first`."""
    before = stack_array(MAX_PLAYERS, np.int64)
    for seat in range(rules.players):
        before[seat] = by_seat[seat]
    for seat in range(rules.players):
        by_seat[clockwise(rules, first, seat)] = before[seat]


@kernel
def step_rollouts(
    rule_sets: Array, rollouts: Array, games: Array, cards: Array, active: Array, actions: Array
) -> int:
    """Play on in the `active` rows, each after its entry in `actions` unless that is -1.

    A row that ends gets its `result`. The rows that wait for an agent in Python move to the front
    of `active`, and their number is returned.
    """
    rules, num_waiting = rule_sets[0], 0
    for place in range(len(active)):
        index = active[place]
        rollout, game, own_cards = rollouts[index], games[index], cards[index]
        if actions[index] >= 0:
            apply(rules, game, own_cards, actions[index])
        while True:
            status = play_on(rules, game, own_cards, rollout.last_battle - game.battles)
            if status != WAITING or game.player != game.learner or rollout.action == _ACTION_TAKEN:
                break
            _take_first_action(rules, game, own_cards, rollout)
        if status == WAITING:
            active[num_waiting] = index
            num_waiting += 1
        elif status == PAUSED:
            rollout.result = _heuristic_value(rules, game, own_cards, game.learner)
        else:
            battles = game.battles - rollout.first_battle
            rollout.result = payoff(rules, game, game.learner) / (1 + _DISCOUNT_RATE * battles)
    return num_waiting


@inline
def _take_first_action(rules: Record, game: Record, cards: Array, rollout: Record) -> None:
    """Take the action that the rollout tries, and give the seat back to its own strategy."""
    apply(rules, game, cards, rollout.action)
    rollout.action, game.strategy[game.learner] = _ACTION_TAKEN, rollout.strategy
    if game.phase == ORDER and rollout.strategy != EXTERNAL:
        _replan_rest_of_pot(rules, game, cards)


# The keys by which `Lookahead` seeds its rollouts and caches their values.


@kernel
def hash_information_states(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    history: int,
    scratch_games: Array,
    scratch_cards: Array,
    keys: Array,
) -> None:
    """Fill `keys` with a hash of all that each row's deciding seat knows, and of nothing else.

    Each game is determinized with one fixed key, so games that look alike to the seat hash alike.
    """
    rules, copy = rule_sets[0], scratch_games[0]
    for index in range(len(rows)):
        copy_game(rules, games, cards, rows[index], scratch_games, scratch_cards, 0)
        resample(rules, copy, scratch_cards[0], copy.player, np.uint64(0))
        keys[index] = _hash_game(rules, copy, scratch_cards[0], history)


@inline
def _hash_game(rules: Record, game: Record, cards: Array, history: int) -> np.uint64:
    key = fold_in(np.uint64(game.phase), game.battles * (rules.at_limit == MOST_CARDS))
    for number in (game.player, game.known_mix, game.underdog_won, game.pot_size):
        key = fold_in(key, number)
    for seat in range(rules.players):
        key = _hash_seat(rules, game, cards, seat, key)
    for index in range(game.pot_size):
        for section in (rules.pot_ranks_at, rules.pot_seats_at, rules.pot_marks_at):
            key = fold_in(key, cards[section + index])
    for age in range(min(history, rules.history)):
        owner, rank = recall_put(rules, game, cards, SEES_ALL, age)
        _owner, public_rank = recall_put(rules, game, cards, NOBODY, age)
        key = fold_in(fold_in(fold_in(key, owner), rank), public_rank)
    return key


@inline
def _hash_seat(rules: Record, game: Record, cards: Array, seat: int, key: np.uint64) -> np.uint64:
    for count in (game.size[seat], game.unseen[seat], game.won[seat], game.prisoners[seat]):
        key = fold_in(key, count)
    for place in range(game.size[seat] + game.won[seat]):
        joined = is_joined(rules, game, cards, seat, place)
        key = fold_in(key, 2 * card_at(rules, game, cards, seat, place) + widen(joined))
    for index in range(game.prisoners[seat]):
        key = fold_in(key, prisoner_at(rules, cards, seat, index))
    return key
