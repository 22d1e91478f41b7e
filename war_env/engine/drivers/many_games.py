"""The call that a batch or a vector env makes at every step."""

import numpy as np

from war_env.engine.compiler import HAS_SIMD, inline, kernel, lowest_bit
from war_env.engine.drivers.learner import (
    SPARSE,
    init_rewards,
    nearest_legal,
    take_seats,
    write_rewards,
)
from war_env.engine.drivers.play import BATTLES_PER_CALL, FINISHED, PAUSED, WAITING, play_on
from war_env.engine.fast.dispatch import order_rows, play_rows
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.dealing import deal
from war_env.engine.rules.phases import apply, is_waiting
from war_env.engine.state import CHUNK, CUT, ORDER, Array, Record, numbers
from war_env.ruleset import MAX_PLAYERS

# What a batch does when a game ends.
SAME_STEP, NEXT_STEP = range(2)

# Which flags a cut game sets: the setting `terminal_cut`.
ONLY_TRUNCATED, ONLY_TERMINATED, BOTH_FLAGS = range(3)

# The rows of `flags`.
TERMINATED, TRUNCATED, ILLEGAL, WAS_CUT = range(4)

# How far a row of a batch has come in the current step.
DEALING, OPENING, ANSWERING, READY, SPENT = range(5)

ROW = np.dtype(
    [
        ("stream", np.uint64),
        *numbers("next_index", "stride", "stage", "steps", "opponent_action"),
        *numbers("games_ended", "games_forgotten"),
        ("start", np.float64, (MAX_PLAYERS,)),  # standing at the first decision
        ("paid", np.float64, (MAX_PLAYERS,)),
    ],
    align=True,
)


@inline
def _is_opponents_turn(game: Record) -> bool:
    return bool(0 <= game.learner != game.player)


@inline
def _count_steps(settings: Record, rows: Array, start: int, stop: int) -> int:
    """Count a step if there is a limit to them. Return the rows, from `start`, that reach it."""
    at_the_limit = 0
    for index in range(start, stop if settings.step_limit else start):
        rows[index].steps += 1
        at_the_limit |= (rows[index].steps >= settings.step_limit) << index - start
    return at_the_limit


@inline
def _report_seats(games: Array, seats: Array, opponents: Array, start: int, stop: int) -> int:
    """Return the rows, from `start`, that do not wait for an order of the learner's."""
    others = 0
    for index in range(start, stop):
        game = games[index]
        seat = seats[index] = game.learner if game.learner >= 0 else max(game.player, 0)
        opponents[index] = game.opponent
        others |= ((game.phase != ORDER) | (game.player != seat)) << index - start
    return others


@kernel(vectorize=True, nogil=False)
def copy_actions(actions: Array, highest: int, out: Array) -> bool:
    """Copy actions, and return whether all of them are from 0 to `highest`."""
    outside = 0
    for index in range(len(out)):
        out[index] = actions[index]
        outside |= actions[index] | highest - actions[index]
    return bool(outside >= 0)


@kernel
def find_illegal(
    rules: Record, games: Array, cards: Array, rows: Array, actions: Array, start: int, stop: int
) -> int:
    """Return the first row whose action is not legal, or -1."""
    for index in range(start, stop):
        nearest = nearest_legal(rules, games[index], cards[index], actions[index])
        if nearest != actions[index] and rows[index].stage == READY:
            return index
    return -1


@kernel
def run_rows(
    rule_sets: Array,
    all_settings: Array,
    games: Array,
    cards: Array,
    rows: Array,
    deals: Array,
    final_games: Array,
    final_cards: Array,
    seats: Array,
    opponents: Array,
    rewards: Array,
    flags: Array,
    earned: Array,
    actions: Array,
    start: int,
    stop: int,
) -> int:
    """Take rows as far through a step as they go without Python. Returns how many are not done.

    `actions` begin the step, and are empty in the calls that continue it. `flags` holds
    terminated, truncated, illegal and cut, and `earned` the learner's part of the `rewards`.
    A row of `deals` is used once.
    """
    rules, settings = rule_sets[0], all_settings[0]
    unfinished, budget = 0, 4 * BATTLES_PER_CALL
    for first in range(start, stop, CHUNK):
        last = min(first + CHUNK, stop)
        left, untouched, late = (1 << last - first) - 1, 0, 0
        if len(actions):
            untouched, late = left, _count_steps(settings, rows, first, last)
        if len(actions) and HAS_SIMD and rules.uses_simd:
            untouched, ordered = order_rows(rules, games, cards, actions, first, last, left ^ late)
            if rules.plain_duel:
                play_rows(rules, games, cards, first, ordered)
            untouched |= late
            left = _report_seats(games, seats, opponents, first, last) | untouched
            left |= ordered * (settings.reward != SPARSE)
        while left:
            index, left = first + lowest_bit(left), left & left - 1
            game, own_cards, row = games[index], cards[index], rows[index]
            action, row.opponent_action = row.opponent_action, -1
            is_last_step = 0 < settings.step_limit <= row.steps
            if len(actions):
                row.stage = DEALING if row.stage == SPENT else ANSWERING
            if untouched >> index - first & 1 and row.stage == ANSWERING:
                legal = nearest_legal(rules, game, own_cards, actions[index])
                flags[ILLEGAL, index] = legal != actions[index]
                action = legal if is_waiting(game) else -1
            if action >= 0:
                apply(rules, game, own_cards, action)

            while row.stage < READY:
                if row.stage == DEALING:
                    deal(rules, game, own_cards, row.stream, row.next_index, deals[index])
                    deals[index, 0] = 0
                    take_seats(rules, game, settings)
                    row.next_index += row.stride
                    row.stage = OPENING
                before = game.battles
                status = play_on(rules, game, own_cards, budget) if budget > 0 else PAUSED
                budget -= game.battles - before
                if status == PAUSED or (status == WAITING and _is_opponents_turn(game)):
                    unfinished += 1
                    break
                opening, done = row.stage == OPENING, status == FINISHED
                row.stage = READY
                if opening:
                    row.steps = 0
                    init_rewards(rules, game, own_cards, settings.reward, row.start, row.paid)
                    break
                if done or settings.reward != SPARSE:
                    write_rewards(rules, game, own_cards, done, row.start, row.paid, rewards[index])
                    earned[index] = rewards[index, max(game.learner, 0)]
                if done or is_last_step:
                    is_cut, reported = game.outcome == CUT, settings.terminal_cut
                    flags[TERMINATED, index] = done and not (is_cut and reported == ONLY_TRUNCATED)
                    flags[TRUNCATED, index] = is_last_step or (
                        is_cut and reported != ONLY_TERMINATED
                    )
                    flags[WAS_CUT, index] = is_cut
                    row.games_ended += 1
                    row.stage = DEALING if settings.autoreset == SAME_STEP else SPENT
                    copy_game(rules, games, cards, index, final_games, final_cards, index)
            _report_seats(games, seats, opponents, index, index + 1)
    return unfinished
