"""What the rollouts of `Search`, `Lookahead` and `master` share: the determinizer and the sampler.

All three use common random numbers: the actions of a decision are tried in the same
determinizations and from the same random state, so that luck cancels in their differences.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from war_env.engine.compiler import inline, inner, kernel, stack_array
from war_env.engine.rules.blanks import copy_game
from war_env.engine.rules.payoffs import write_standings
from war_env.engine.rules.phases import ask_for_openings
from war_env.engine.rules.pot import is_marked, mark
from war_env.engine.rules.secrets import determinize
from war_env.engine.state import CAPTURED, CUT_SHORT, NOBODY, PLAY, TAKEN, Array, Record
from war_env.game.state_batch import StateBatch
from war_env.ruleset import MAX_PLAYERS


def search_rows(
    search: Callable[..., None],
    states: StateBatch,
    rows: Array,
    batch_size: int,
    settings: tuple[Any, ...],
    outputs: tuple[Array, ...],
) -> None:
    """Call a compiled search on `batch_size` rows at a time, so that Ctrl-C is heard between them.

    It gets the rules, the games, their cards, the rows, two scratch games with their cards, the
    `settings`, and its rows of the `outputs`. The scratch games are SAMPLE and PLAYED.
    """
    # These keep no history or landmarks, which lie at the end of a row, and so take the fast path.
    scratch = StateBatch(states.rules, 2)
    for start in range(0, len(rows), batch_size):
        part = slice(start, start + batch_size)
        games = (states.games, states.cards, rows[part], scratch.games, scratch.cards)
        search(scratch.rule_sets, *games, *settings, *(output[part] for output in outputs))


SAMPLE, PLAYED = range(2)  # a determinization, and the copy of it in which a rollout is played


@inner
def determinize_row(
    rules: Record,
    roots: Array,
    root_cards: Array,
    row: int,
    games: Array,
    cards: Array,
    to: int,
    key: np.uint64,
    number: int,
    hidden: int,
) -> None:
    """Copy a root to the row `to`, and `determinize` it there for the seat that is to decide."""
    copy_game(rules, roots, root_cards, row, games, cards, to)
    determinize(rules, games[to], cards[to], games[to].player, key, number, hidden)
    games[to].learner = games[to].landmark_sign = NOBODY


@inline
def begin_rollout(rules: Record, game: Record, seat: int) -> None:
    """Prepare a determinized game for a rollout that ends if `seat` is out."""
    game.learner = seat
    if rules.at_limit == CUT_SHORT:  # no view shows the count then, so it must change no value
        game.battles = 0
    if game.phase == PLAY:  # the picks before this one are secret, so their seats pick again
        ask_for_openings(rules, game, 0)


@inline
def replan_rest_of_pot(rules: Record, game: Record, cards: Array) -> None:
    """Have a baseline take over an order that has begun.

    A baseline plans the whole pot but for captured cards, so the cards taken are marked as such.
    """
    for index in range(game.pot_size):
        if is_marked(rules, cards, index, TAKEN):
            mark(rules, cards, index, CAPTURED)


@inline
def heuristic_value(rules: Record, game: Record, cards: Array, seat: int) -> float:
    """The value of an unfinished game: the seat's share of the cards' worth, as a payoff."""
    standings = stack_array(MAX_PLAYERS, np.float64)
    write_standings(rules, game, cards, True, standings)
    return float(standings[seat])


# The softmax policy of `expert` and `master`, in their games and in rollouts.


@inline
def _softmax_weight(gap: float, temperature: float) -> float:
    """Approximate exp(-x) by (1 - x / 16) ** 16, where x is `gap` / `temperature`.

    Unlike `exp`, this rounds alike on all machines. It is exactly 0 from x = 16 on.
    """
    if gap <= 0 or gap >= 16 * temperature:
        return 1.0 * (gap <= 0)
    weight = 1 - gap / (16 * temperature)
    for _ in range(4):
        weight *= weight
    return weight


@inline
def _softmax_terms(values: Array, count: int, temperature: float) -> tuple[int, float]:
    """The index of the best of the first `count` values, and the sum of their weights."""
    best, total = 0, 0.0
    for index in range(count):
        best = index if values[index] > values[best] else best
    for index in range(count):
        total += _softmax_weight(values[best] - values[index], temperature)
    return best, total


@inline
def sample_softmax(values: Array, count: int, temperature: float, uniform: float) -> int:
    """Sample an index from the softmax of the first `count` values, given a number in [0, 1)."""
    best, total = _softmax_terms(values, count, temperature)
    left = uniform * total
    for index in range(count):
        left -= _softmax_weight(values[best] - values[index], temperature)
        if left < 0:
            return index
    return best


@kernel
def sample_rows(values: Array, temperature: float, uniforms: Array, actions: Array) -> None:
    """Fill `actions` with a sample from the softmax of each row of `values`."""
    for row in range(len(values)):
        actions[row] = sample_softmax(values[row], values.shape[1], temperature, uniforms[row])


@kernel
def softmax(values: Array, temperature: float, probabilities: Array) -> None:
    """Fill `probabilities` with the softmax of each row of `values`."""
    for row in range(len(values)):
        best, total = _softmax_terms(values[row], values.shape[1], temperature)
        for action in range(values.shape[1]):
            weight = _softmax_weight(values[row, best] - values[row, action], temperature)
            probabilities[row, action] = weight / total
