"""Taking an outside action and reporting back: the compiled half of `Game` and `Batch`."""

import numpy as np

from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import inline, inner, kernel, stack_array
from war_env.engine.dice import SEAT_ROLL, below, roll
from war_env.engine.drivers.play import BATTLES_PER_CALL, FINISHED, PAUSED, WAITING, play_on
from war_env.engine.fast.battles import quick_battles
from war_env.engine.fast.choice import observe_rows, quick_order
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.dealing import deal
from war_env.engine.rules.phases import apply, is_waiting, write_mask
from war_env.engine.rules.piles import card_at, count_seats, has, prisoner_at
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.state import CAPTURE, CUT, ORDER, OVER, Array, Record, numbers
from war_env.ruleset import MAX_PLAYERS, MAX_RANKS

SPARSE, CARDS = range(2)
REWARD_NAMES = ("sparse", "cards")

_ACTIONS = MAX_RANKS + 1
_QUICK_BATTLES = 64  # few enough to need no place in a call's budget

# What a batch does when a game ends.
SAME_STEP, NEXT_STEP = range(2)
# `learner` of a batch in which every seat is played from outside, or a new seat in each game.
EVERY_SEAT, ANY_SEAT = -1, -2

SETTINGS = np.dtype(
    [
        *numbers("reward", "autoreset", "learner", "terminal_cut"),
        *numbers("step_limit"),  # of an episode; 0 for none
        # Of the seats after the learner, clockwise; of all seats in order if there is none.
        ("strategy", np.int16, (MAX_PLAYERS,)),
        ("memory", np.int16, (MAX_PLAYERS,)),
    ],
    align=True,
)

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
def payoff(rules: Record, game: Record, seat: int) -> float:
    """What a seat gets when the game is over, or it is out."""
    if game.phase == OVER and has(game.sharers, seat):
        return (rules.players / count_seats(game.sharers) - 1) / (rules.players - 1)
    return -1 / (rules.players - 1)


@inner
def holding(rules: Record, game: Record, cards: Array, seat: int, by_worth: bool) -> float:
    """A seat's cards, counted or by their worth, with the pot that it has just won."""
    has_pot = seat == game.player and (game.phase == CAPTURE or game.phase == ORDER)
    own = game.size[seat] + game.won[seat]
    if not by_worth:
        return float(own + game.prisoners[seat] + game.pot_left * has_pot)
    worth = 0.0
    for place in range(own):
        worth += rules.worth[card_at(rules, game, cards, seat, place)]
    for index in range(game.prisoners[seat]):
        worth += rules.worth[prisoner_at(rules, cards, seat, index)]
    for index in range(game.pot_size * has_pot):
        if in_pot(rules, game, cards, index):
            worth += rules.worth[pot_rank(rules, cards, index)]
    return worth


@inner
def write_standings(rules: Record, game: Record, cards: Array, by_worth: bool, out: Array) -> None:
    """Each seat's share of the cards, or of their worth, on the scale of the payoffs."""
    total = 0.0
    for seat in range(rules.players):
        out[seat] = holding(rules, game, cards, seat, by_worth)
        total += out[seat]
    for seat in range(rules.players):
        out[seat] = (rules.players * out[seat] / total - 1) / (rules.players - 1) if total else 0


@inline
def nearest_legal(rules: Record, game: Record, cards: Array, action: int) -> int:
    """The legal action nearest to `action`, the lower of two."""
    if game.phase == ORDER:
        found = False
        for index in range(game.pot_size):
            found |= in_pot(rules, game, cards, index) & (pot_rank(rules, cards, index) == action)
        if found:
            return action
    mask = stack_array(_ACTIONS, np.int8)
    write_mask(rules, game, cards, game.player, mask)
    nearest = -1
    for candidate in range(rules.ranks + 1):
        if mask[candidate] and (nearest < 0 or abs(candidate - action) < abs(nearest - action)):
            nearest = candidate
    return nearest


@kernel
def take_seats(rules: Record, game: Record, settings: Record) -> None:
    """Seat the learner of a new game, and its opponents clockwise from it."""
    game.learner = settings.learner
    if settings.learner == ANY_SEAT:
        game.learner = below(roll(game.strategy_dice, 0, SEAT_ROLL), rules.players)
    for steps in range(rules.players):
        seat = (game.learner + 1 + steps) % rules.players
        game.strategy[seat] = EXTERNAL if seat == game.learner else settings.strategy[steps]
        game.memory[seat] = settings.memory[steps]


@inline
def _pay(
    rules: Record, game: Record, cards: Array, row: Record, reward: int, done: bool, out: Array
) -> None:
    if not done and reward == SPARSE:
        return
    due = stack_array(MAX_PLAYERS, np.float64)
    if not done:
        write_standings(rules, game, cards, False, due)
    for seat in range(rules.players):
        total = payoff(rules, game, seat) if done else due[seat] - row.start[seat]
        out[seat] = total - row.paid[seat]
        row.paid[seat] = total


@inline
def _is_opponents_turn(game: Record) -> bool:
    return bool(0 <= game.learner != game.player)


@inline
def _decides_again(rules: Record, game: Record, cards: Array, reward: int) -> bool:
    """After `quick_order`: whether the fast path reaches the next decision, with nothing to pay."""
    if game.phase != ORDER and reward == SPARSE:
        quick_battles(rules, game, cards, min(game.battles + _QUICK_BATTLES, rules.max_battles))
    return bool(game.phase == ORDER and not _is_opponents_turn(game))


@kernel
def find_illegal(rules: Record, games: Array, cards: Array, rows: Array, actions: Array) -> int:
    """The first row whose action is not legal, or -1."""
    for index in range(len(games)):
        nearest = nearest_legal(rules, games[index], cards[index], actions[index])
        if nearest != actions[index] and rows[index].stage == READY:
            return index
    return -1


@kernel
def run_rows(
    specs: Array,
    all_settings: Array,
    sights: Array,
    games: Array,
    cards: Array,
    rows: Array,
    deals: Array,
    final_games: Array,
    final_cards: Array,
    observations: Array,
    masks: Array,
    seats: Array,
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
    rules, settings = specs[0], all_settings[0]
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
        elif len(actions) and quick_order(rules, game, own_cards, actions[index]):
            if not is_last_step and _decides_again(rules, game, own_cards, settings.reward):
                continue
            action, row.stage = -1, ANSWERING
        elif len(actions):
            legal = nearest_legal(rules, game, own_cards, actions[index])
            flags[2, index] = legal != actions[index]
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
                for seat in range(rules.players):
                    row.paid[seat] = 0
                if settings.reward != SPARSE:
                    write_standings(rules, game, own_cards, False, row.paid)
                    for seat in range(rules.players):
                        row.start[seat], row.paid[seat] = row.paid[seat], 0
                break
            _pay(rules, game, own_cards, row, settings.reward, status == FINISHED, rewards[index])
            if status == FINISHED or is_last_step:
                flags[3, index] = game.outcome == CUT
                cut_short = game.outcome == CUT and not settings.terminal_cut
                flags[0, index] = status == FINISHED and not cut_short
                flags[1, index] = cut_short or is_last_step
                row.games_ended += 1
                row.stage = DEALING if settings.autoreset == SAME_STEP else SPENT
                copy_game(rules, games, cards, index, final_games, final_cards, index)

    # In a loop of its own, since reading a pile whole has to wait for the last card written.
    if not unfinished:
        for index in range(start, stop):
            game = games[index]
            seats[index] = game.learner if game.learner >= 0 else max(game.player, 0)
        own = slice(start, stop)
        outputs = observations[own], masks[own]
        observe_rows(specs, games[own], cards[own], seats[:0], seats[own], sights, *outputs)
    return unfinished
