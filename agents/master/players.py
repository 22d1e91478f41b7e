"""`expert`, which is the network alone, and `master`, which is the search that it guides."""

from functools import lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from war_env import migrations, ruleset
from war_env.agents.master import storage
from war_env.agents.master.network import score_actions
from war_env.agents.master.search import playing_config, policy_temperature, run_search
from war_env.agents.networks.base import uniform_draws
from war_env.agents.search.rollouts import sample_rows, softmax
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy.agent import Valuer
from war_env.ruleset import Rules
from war_env.support import checks

_UNSEARCHED_PENALTY = 0.1  # puts an action so far below all searched ones that it is never sampled


@lru_cache(maxsize=256)
def _shipped_weights(name: str, rules: Rules, any_rules: bool) -> Array:
    preset = storage.nearest_preset(rules)
    if not (any_rules or ruleset.same_game(ruleset.PRESETS[preset], rules)):
        raise ValueError(
            f"no `{name}` is shipped for {ruleset.describe(rules)}, only for the presets; "
            f"{name}:any_rules=true plays it with the network of {preset}, "
            "and `war iterate` makes one"
        )
    return storage.of_preset(preset).weights


def sample_actions(states: StateBatch, rows: Array, values: Array) -> Array:
    """An action for each of `rows`, from the softmax of its `values` and its game's RNG."""
    actions = np.empty(len(rows), np.int64)
    sample_rows(values, policy_temperature(states.rules), uniform_draws(states, rows), actions)
    return actions


@migrations.stored
class Expert(Valuer):
    """Scores each legal action by a network, and samples from a softmax at a low temperature.

    `weights` is a file of `war iterate`, by default the shipped one for the rules. With `any_rules`
    it also plays rules that the network was not trained for.
    """

    _STATE: ClassVar = {"own": "_own"}
    name = "expert"
    deterministic = False

    def __init__(self, weights: str | None = None, any_rules: bool = False) -> None:
        self.any_rules = checks.flag("any_rules", any_rules)
        self.origin = None if weights is None else Path(str(weights)).expanduser()
        saved = storage.read(self.origin) if self.origin else None
        self._own = (saved.rules, saved.weights) if saved else None

    def _weights_for(self, rules: Rules) -> Array:
        if self._own is None:
            return _shipped_weights(type(self).name, rules, self.any_rules)
        made_for, weights = self._own
        if not (self.any_rules or ruleset.same_game(made_for, rules)):
            raise ValueError(
                f"{self.origin} was made for other rules: {ruleset.describe(made_for)}, not "
                f"{ruleset.describe(rules)}; with any_rules=true it plays them anyway"
            )
        return weights

    def _prepare(self, rules: Rules) -> None:
        if rules.has_decisions:
            storage.require_supported(rules)
            self._weights_for(rules)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        values = np.full((len(rows), states.rules.top_rank + 1), -np.inf)
        games = (states.rule_sets, states.games, states.cards, rows)
        score_actions(*games, self._weights_for(states.rules), values)
        return values

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        values = self._values(states, rows)
        probabilities = np.empty_like(values)
        softmax(values, policy_temperature(states.rules), probabilities)
        return probabilities

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        return sample_actions(states, rows, self._values(states, rows))

    def _why_not_analysable(self) -> str | None:
        return None


@migrations.stored
class Master(Expert):
    """Searches the actions that `expert` scores best, with `rollouts` determinized rollouts each.

    It samples its action as `expert` does, but from the values of the search.
    """

    name = "master"

    def __init__(
        self, rollouts: int = 4, weights: str | None = None, any_rules: bool = False
    ) -> None:
        super().__init__(weights, any_rules)
        self.rollouts = checks.whole_number("rollouts", rollouts, 1, 1000)
        self.batch_limit = max(1, 256 // self.rollouts)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        """Each action's mean return, plus a part of the network's advantage for it as a prior."""
        rules = states.rules
        config, weights = playing_config(rules, self.rollouts), self._weights_for(rules)
        found = run_search(states, rows, weights, config, self.batch_limit)
        advantages = found.scores - found.scores.max(axis=1, keepdims=True)
        # The prior counts as this many rollouts. Secret orders make each rollout noisier.
        prior_weight = 8 if rules.secret_order else 1
        values = found.returns + prior_weight / self.rollouts * advantages
        lowest = np.fmin.reduce(values, axis=1, keepdims=True)
        return np.where(np.isnan(values), lowest - _UNSEARCHED_PENALTY + advantages, values)

    def _why_not_analysable(self) -> str:
        return "its choices rest on random rollouts, whose probabilities are unknown"
