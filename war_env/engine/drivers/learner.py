"""What every door does for a seat that is played from outside: seating, actions and rewards."""

import numpy as np

from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import inline, inner, kernel, stack_array
from war_env.engine.dice import SEAT_ROLL, below, roll
from war_env.engine.rules.payoffs import payoff, write_standings
from war_env.engine.rules.phases import write_mask
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.rules.seats import clockwise
from war_env.engine.state import ORDER, Array, Record, numbers
from war_env.ruleset import MAX_ACTIONS, MAX_PLAYERS

SPARSE, CARDS = range(2)
REWARD_NAMES = ("sparse", "cards")

# `learner` of games in which every seat is played from outside, or a new seat in each game.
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


@kernel
def take_seats(rules: Record, game: Record, settings: Record) -> None:
    """Seat the learner of a new game, and its opponents clockwise from it."""
    game.learner = settings.learner
    if settings.learner == ANY_SEAT:
        game.learner = below(roll(game.strategy_dice, 0, SEAT_ROLL), rules.players)
    for chair in range(rules.players):
        seat = clockwise(rules, game.learner + 1, chair)
        game.chair[seat] = chair
        game.strategy[seat] = EXTERNAL if seat == game.learner else settings.strategy[chair]
        game.memory[seat] = settings.memory[chair]


@inline
def nearest_legal(rules: Record, game: Record, cards: Array, action: int) -> int:
    """The legal action nearest to `action`, the lower of two."""
    if game.phase == ORDER:
        found = False
        for index in range(game.pot_size):
            found |= in_pot(rules, game, cards, index) & (pot_rank(rules, cards, index) == action)
        if found:
            return action
    mask = stack_array(MAX_ACTIONS, np.int8)
    write_mask(rules, game, cards, game.player, mask)
    nearest = -1
    for candidate in range(rules.top_rank + 1):
        if mask[candidate] and (nearest < 0 or abs(candidate - action) < abs(nearest - action)):
            nearest = candidate
    return nearest


@inner
def open_account(
    rules: Record, game: Record, cards: Array, reward: int, start: Array, paid: Array
) -> None:
    """At a game's first decision."""
    for seat in range(rules.players):
        paid[seat] = 0
    if reward != SPARSE:
        write_standings(rules, game, cards, False, start)


@inner
def pay(
    rules: Record, game: Record, cards: Array, done: bool, start: Array, paid: Array, due: Array
) -> None:
    """Each seat's gain in standing since it was last paid; when `done`, the rest of its payoff."""
    standings = stack_array(MAX_PLAYERS, np.float64)
    if not done:
        write_standings(rules, game, cards, False, standings)
    for seat in range(rules.players):
        total = payoff(rules, game, seat) if done else standings[seat] - start[seat]
        due[seat] = total - paid[seat]
        paid[seat] = total
