"""The call that a batch or a vector env makes at every step."""

import numpy as np

from war_env.engine.compiler import inline, kernel
from war_env.engine.drivers.learner import (
    SPARSE,
    init_rewards,
    nearest_legal,
    take_seats,
    write_rewards,
)
from war_env.engine.drivers.play import BATTLES_PER_CALL, FINISHED, PAUSED, WAITING, play_on
from war_env.engine.fast.battles import fast_battles
from war_env.engine.fast.dispatch import simd_order
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.dealing import deal
from war_env.engine.rules.phases import apply, is_waiting
from war_env.engine.state import CUT, ORDER, Array, Record, numbers
from war_env.ruleset import MAX_PLAYERS

_FAST_BATTLES = 64  # few enough not to count against a call's budget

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
def _decides_again(rules: Record, game: Record, cards: Array, reward: int) -> bool:
    """After `simd_order`, play on fast. Return whether that reached the learner's next decision."""
    if game.phase != ORDER and reward == SPARSE:
        fast_battles(rules, game, cards, min(game.battles + _FAST_BATTLES, rules.max_battles))
    return bool(game.phase == ORDER and not _is_opponents_turn(game))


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
    actions: Array,
    start: int,
    stop: int,
) -> int:
    """Take rows as far through a step as they go without Python. Returns how many are not done.

    `actions` begin the step, and are empty in the calls that continue it. `flags` holds
    terminated, truncated, illegal and cut. A row of `deals` is used once.
    """
    rules, settings = rule_sets[0], all_settings[0]
    unfinished = 0
    budget = 4 * BATTLES_PER_CALL
    for index in range(start, stop):
        game, own_cards, row = games[index], cards[index], rows[index]
        action = row.opponent_action
        row.opponent_action = -1
        row.steps += len(actions) > 0
        is_last_step = 0 < settings.step_limit <= row.steps
        if len(actions) and row.stage == SPENT:
            row.stage = DEALING
        elif len(actions) and simd_order(rules, game, own_cards, actions[index]):
            if not is_last_step and _decides_again(rules, game, own_cards, settings.reward):
                continue
            action, row.stage = -1, ANSWERING
        elif len(actions):
            legal = nearest_legal(rules, game, own_cards, actions[index])
            flags[ILLEGAL, index] = legal != actions[index]
            action = legal if is_waiting(game) else -1
            row.stage = ANSWERING
        elif row.stage >= READY:
            continue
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
            opening = row.stage == OPENING
            row.stage = READY
            if opening:
                row.steps = 0
                init_rewards(rules, game, own_cards, settings.reward, row.start, row.paid)
                break
            if status == FINISHED or settings.reward != SPARSE:
                done = status == FINISHED
                write_rewards(rules, game, own_cards, done, row.start, row.paid, rewards[index])
            if status == FINISHED or is_last_step:
                is_cut, reported = game.outcome == CUT, settings.terminal_cut
                only_truncated = is_cut and reported == ONLY_TRUNCATED
                flags[TERMINATED, index] = status == FINISHED and not only_truncated
                flags[TRUNCATED, index] = is_last_step or (is_cut and reported != ONLY_TERMINATED)
                flags[WAS_CUT, index] = is_cut
                row.games_ended += 1
                row.stage = DEALING if settings.autoreset == SAME_STEP else SPENT
                copy_game(rules, games, cards, index, final_games, final_cards, index)

    if not unfinished:
        for index in range(start, stop):
            game = games[index]
            seats[index] = game.learner if game.learner >= 0 else max(game.player, 0)
            opponents[index] = game.opponent
    return unfinished
