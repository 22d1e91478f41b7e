"""The agent that plays a solved strategy from a table."""

import numpy as np

from war_env import migrations
from war_env.agents.networks.base import draw, uniform_draws
from war_env.choices import MAX_HISTORY
from war_env.engine.compiler import kernel, widen
from war_env.engine.rng import fold_in
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.observation import layout
from war_env.policy import asking
from war_env.policy.agent import Agent, require_same_game
from war_env.policy.baselines import Baseline
from war_env.ruleset import Rules

_VIEW = "cards"  # it has no sums, which another processor might round otherwise


@kernel
def _hash_rows(words: Array, keys: Array) -> None:
    for row in range(len(words)):
        key = np.uint64(0)
        for column in range(words.shape[1]):
            if words[row, column]:
                key = fold_in(key, column << 32 | widen(words[row, column]))
        keys[row] = key


def history_for(rules: Rules) -> int:
    """Return a history that reaches back to the deal, or the longest that there is."""
    return min((rules.deck_size - 1) * rules.max_battles, MAX_HISTORY)


def keys_of(states: StateBatch, rows: Array) -> Array:
    """Return a 64-bit hash of all that the deciding seat sees and remembers in each game."""
    observations, _ = states.observe(rows, layout(states.rules, _VIEW, history_for(states.rules)))
    _hash_rows(observations.view(np.uint32), keys := np.empty(len(rows), np.uint64))
    return keys


def find_keys(stored: Array, keys: Array) -> tuple[Array, Array]:
    """Return which of `keys` are among the sorted `stored` ones, and their places there."""
    places = np.searchsorted(stored, keys)
    found = np.flatnonzero(places < len(stored))
    found = found[stored[places[found]] == keys[found]]
    return found, places[found]


@migrations.stored
class TabularAgent(Agent):
    """Plays by a table of `probabilities`, which is sorted by the `keys` of the observations.

    Where the table has no entry, every order is equally likely.
    """

    name = "cfr"
    view = _VIEW
    deterministic = False

    def __init__(self, rules: Rules, keys: Array, probabilities: Array) -> None:
        self.rules, self.history = rules, history_for(rules)
        self.keys, self.probabilities = keys, probabilities
        kinds = keys.dtype, keys.ndim, probabilities.dtype
        if (
            kinds != (np.uint64, 1, np.float32)
            or probabilities.shape != (len(keys), rules.top_rank + 1)
            or (keys[1:] <= keys[:-1]).any()
            or not ((probabilities >= 0) & (probabilities <= 1)).all()
        ):
            raise ValueError("its table is damaged, or of another deck")

    def _prepare(self, rules: Rules) -> None:
        require_same_game(self.name, self.rules, rules, same_cut=True)

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        chances = asking.probabilities(Baseline("random"), states, rows).astype(np.float64)
        found, places = find_keys(self.keys, keys_of(states, rows))
        stored = self.probabilities[places] * (chances[found] > 0)
        if not stored.any(axis=1).all():
            raise ValueError(f"the table of {self.name} is damaged: it has no legal action")
        chances[found] = stored
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def _values(self, states: StateBatch, rows: Array) -> Array:
        return np.where(states.masks(rows), self._probabilities(states, rows), -np.inf)

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        return draw(self._probabilities(states, rows), uniform_draws(states, rows))

    def _why_not_analysable(self) -> str | None:
        return super()._why_not_analysable() if self.history else None
