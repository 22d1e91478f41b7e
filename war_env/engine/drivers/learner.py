"""What every env does for a seat that is played from outside: seating, actions and rewards."""

import numpy as np

from war_env.choices import REWARD_NAMES
from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import inline, inner, kernel, stack_array
from war_env.engine.rng import FOR_MIXTURE, FOR_SEAT, below, fraction, random_bits
from war_env.engine.rules.payoffs import payoff, write_standings
from war_env.engine.rules.phases import write_mask
from war_env.engine.rules.pot import in_pot, pot_rank
from war_env.engine.rules.seats import clockwise
from war_env.engine.state import NOBODY, ORDER, Array, Record, numbers
from war_env.ruleset import MAX_ACTIONS, MAX_PLAYERS

SPARSE, CARDS = range(len(REWARD_NAMES))

# `learner` of games in which every seat is played from outside, or a new seat in each game.
EVERY_SEAT, ANY_SEAT = -1, -2

MAX_MEMBERS = 1024  # of all the mixtures at one table

OPTIONS = ("reward", "autoreset", "terminal_cut", "step_limit")  # a limit of 0 is none
SETTINGS = np.dtype(
    [
        *numbers(*OPTIONS, "learner"),
        # Chairs count clockwise from the learner, or from seat 0 if there is none. Each has the
        # members from its `first` to the next chair's, and draws one at the RNG index `draw`.
        ("first", np.int64, (MAX_PLAYERS + 1,)),
        ("draw", np.int64, (MAX_PLAYERS,)),
        *numbers("mixed", "reported"),  # whether any chair has a choice, and the first that has
        ("up_to", np.float64, (MAX_MEMBERS,)),  # cumulative probabilities of the members
        *((name, np.int16, (MAX_MEMBERS,)) for name in ("strategy", "memory", "agent")),
    ],
    align=True,
)


@inline
def _draw_member(game: Record, up_to: Array, first: int, stop: int, draw: int) -> int:
    uniform, member = fraction(random_bits(game.strategy_key, 0, FOR_MIXTURE + draw)), first
    while member < stop - 1 and uniform >= up_to[member]:
        member += 1
    return member


@kernel
def draw_members(games: Array, rows: Array, up_to: Array, members: Array) -> None:
    """Draw the member of a mixture that plays each row's deciding seat, without a learner."""
    for index in range(len(rows)):
        game = games[rows[index]]
        members[index] = _draw_member(game, up_to, 0, len(up_to), game.player)


@kernel
def take_seats(rules: Record, game: Record, settings: Record) -> None:
    """Seat the learner of a new game, and its opponents clockwise from it."""
    game.learner = settings.learner
    if settings.learner == ANY_SEAT:
        game.learner = below(random_bits(game.strategy_key, 0, FOR_SEAT), rules.players)
    game.opponent = 0
    for chair in range(rules.players):
        seat = clockwise(rules, game.learner + 1, chair)
        first, stop = settings.first[chair], settings.first[chair + 1]
        game.strategy[seat], game.memory[seat], game.agent[seat] = EXTERNAL, 0, NOBODY
        if first < stop:
            member = _draw_member(game, settings.up_to, first, stop, settings.draw[chair])
            game.strategy[seat] = settings.strategy[member]
            game.memory[seat], game.agent[seat] = settings.memory[member], settings.agent[member]
            game.opponent += (member - first) * (chair == settings.reported)


@inline
def nearest_legal(rules: Record, game: Record, cards: Array, action: int) -> int:
    """Return the legal action nearest to `action`; of two as near, the lower."""
    if game.phase == ORDER:
        found = False
        for index in range(game.pot_size):
            found |= in_pot(rules, game, cards, index) & (pot_rank(rules, cards, index) == action)
        if found:
            return action
    mask = stack_array(MAX_ACTIONS, np.int8)
    write_mask(rules, game, cards, game.player, mask)
    if 0 <= action <= rules.top_rank and mask[action]:
        return action
    nearest = -1
    for candidate in range(rules.top_rank + 1):
        if mask[candidate] and (nearest < 0 or abs(candidate - action) < abs(nearest - action)):
            nearest = candidate
    return nearest


@inner
def init_rewards(
    rules: Record, game: Record, cards: Array, reward: int, start: Array, paid: Array
) -> None:
    """At a game's first decision, zero `paid` and record the standings in `start`."""
    for seat in range(rules.players):
        paid[seat] = 0
    if reward != SPARSE:
        write_standings(rules, game, cards, False, start)


@inner
def write_rewards(
    rules: Record, game: Record, cards: Array, done: bool, start: Array, paid: Array, due: Array
) -> None:
    """Write each seat's reward to `due`, and add it to `paid`.

    The reward is the gain in standing since the last one or, when `done`, the rest of the payoff.
    """
    standings = stack_array(MAX_PLAYERS, np.float64)
    if not done:
        write_standings(rules, game, cards, False, standings)
    for seat in range(rules.players):
        total = payoff(rules, game, seat) if done else standings[seat] - start[seat]
        due[seat] = total - paid[seat]
        paid[seat] = total
