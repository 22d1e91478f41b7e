"""What networks of every format do with their logits, and which rules they play."""

import copy
import math
from typing import Any, ClassVar, Self

import numpy as np

from war_env import ruleset
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.observation import Layout, layout
from war_env.policy.agent import Valuer
from war_env.ruleset import Rules
from war_env.support import checks

# What an illegal action's logit means: nothing, or a vote for the action that the envs play for it.
ILLEGAL = ("masked", "nearest")

_SAMPLING_INDEX = 1 << 40  # an RNG index apart from those of searches and of `EpsilonGreedy`

_PORTABLE_VIEW = "cards"  # its numbers mean the same under all rules


def nearest_legal(masks: Array) -> Array:
    """Return, for each row and action, the legal action that the envs play in its place."""
    actions, legal = np.arange(masks.shape[1], dtype=np.int16), masks != 0
    far = 2 * len(actions)
    lower = np.maximum.accumulate(np.where(legal, actions, -far), axis=1)
    higher = np.minimum.accumulate(np.where(legal, actions, far)[:, ::-1], axis=1)[:, ::-1]
    return np.where(actions - lower <= higher - actions, lower, higher).clip(0, actions[-1])


def _gather(combine: np.ufunc, start: float, votes: Array, masks: Array) -> Array:
    gathered = np.full(votes.size, start)
    places = nearest_legal(masks) + np.arange(0, votes.size, masks.shape[1])[:, None]
    combine.at(gathered, places.ravel(), votes.ravel())
    return gathered.reshape(votes.shape)


def values(logits: Array, masks: Array, illegal: str) -> Array:
    """Return each legal action's logit, and minus infinity for the rest."""
    if illegal == "nearest":
        return _gather(np.maximum, -np.inf, logits, masks)
    return np.where(masks, logits, -np.inf)


def chances(logits: Array, masks: Array, illegal: str, temperature: float) -> Array:
    """The softmax at `temperature`. At 0, the best legal action has it all."""
    if not temperature:
        return np.eye(masks.shape[1])[values(logits, masks, illegal).argmax(axis=1)]
    if illegal == "masked":
        logits = values(logits, masks, illegal)
    with np.errstate(over="ignore"):
        weights = np.exp((logits - logits.max(axis=1, keepdims=True)) / temperature)
    if illegal == "nearest":
        weights = _gather(np.add, 0.0, weights, masks)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def draw(chances: Array, uniform: Array) -> Array:
    """Sample an action for each row from `chances`, given a uniform number in [0, 1) for each."""
    totals = chances.cumsum(axis=1)
    return np.asarray((totals > uniform[:, None] * totals[:, -1:]).argmax(axis=1))


def uniform_draws(states: StateBatch, rows: Array) -> Array:
    """A number from 0 to below 1 for each row's decision, out of its game's own random numbers."""
    return states.uniform(rows, _SAMPLING_INDEX)


class Tunable(Valuer):
    """The settings that a network takes, as in `runs/mine:temperature=0.5`."""

    temperature = 0.0
    any_rules = False

    def tuned(self, temperature: Any, any_rules: Any) -> Self:
        """A copy with these settings, which shares the weights."""
        twin = copy.copy(self)
        twin.temperature = checks.number("temperature", temperature, 0, math.inf)
        twin.any_rules = checks.flag("any_rules", any_rules)
        twin.deterministic = not (temperature or self.stateful)
        return twin

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        if not self.temperature:
            return super()._choose(states, rows)
        return draw(self._probabilities(states, rows), uniform_draws(states, rows))

    def _why_not_analysable(self) -> str | None:
        has_chances = not (self.stateful or self.history or self.view == "open")
        return None if has_chances else super()._why_not_analysable()


class NetworkAgent(Tunable):
    """Plays by the logits that a subclass computes from observations and masks."""

    name = "network"
    illegal = "masked"  # one of `ILLEGAL`
    also_rules: tuple[Rules, ...] = ()  # those besides `rules` that it was made for
    _rng: np.random.Generator | None = None
    _STATE: ClassVar = {"layout": "_layout", "dice": "_rng"}

    def __init__(self, rules: Rules, view: str, history: int, dtype: str = "float32") -> None:
        self.rules = rules
        self._layout = seen = layout(rules, view, history, dtype)
        self.view, self.history, self.dtype = seen.view, seen.history, seen.dtype.name

    def _logits(self, observations: Array, masks: Array) -> Array:
        """Shape (rows, actions). Those that can be played are finite."""
        raise NotImplementedError

    def _logits_at(self, states: StateBatch, rows: Array) -> tuple[Array, Array]:
        observations, masks = states.observe(rows, self._layout_under(states.rules))
        return self._logits(observations, masks), masks

    def _values(self, states: StateBatch, rows: Array) -> Array:
        return self._worth(*self._logits_at(states, rows))

    def _worth(self, logits: Array, masks: Array) -> Array:
        return values(logits, masks, self.illegal)

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        return chances(*self._logits_at(states, rows), self.illegal, self.temperature)

    # On bare observations

    def act(self, observations: Array, masks: Array) -> Array:
        """As a `Policy`: a legal action for each row."""
        return self._pick(self.probabilities(observations, masks))

    def probabilities(self, observations: Array, masks: Array) -> Array:
        """As a `Policy`: the chance of each action, for each row."""
        observations, masks = self._checked(observations, masks)
        logits = self._logits(observations, masks)
        return chances(logits, masks, self.illegal, self.temperature)

    def _checked(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        observations = np.asarray(observations)
        if (observations.dtype.kind in "iu") != (self.dtype == "uint8"):
            raise ValueError(
                f"{self.name} reads the observations of an env with dtype={self.dtype!r}, "
                f"and these are {observations.dtype}"
            )
        observations = np.array(observations, np.float32, order="C")
        masks = np.array(masks, np.int8, order="C")
        shapes = [(len(masks), self._layout.size), (len(masks), self.rules.top_rank + 1)]
        if [observations.shape, masks.shape] != shapes:
            raise ValueError(f"observations and masks must have the shapes {shapes}")
        return observations, masks

    def _pick(self, chances: Array) -> Array:
        if not self.temperature:
            return np.asarray(chances.argmax(axis=1))
        # There is no game to take random numbers from.
        self._rng = self._rng or np.random.default_rng(0)
        return draw(chances, self._rng.random(len(chances)))

    # Other rules

    def _layout_under(self, rules: Rules) -> Layout:
        is_own = rules is self.rules or rules == self.rules  # `layout` takes longer to ask
        return self._layout if is_own else layout(rules, self.view, self.history, self.dtype)

    def misfit(self, rules: Rules) -> str | None:
        """Why it cannot read the observations of `rules`, or name their actions."""
        if rules.top_rank != self.rules.top_rank:
            return f"it has {self.rules.top_rank + 1} actions, and they have {rules.top_rank + 1}"
        own, other = (
            {field.name: field.shape for field in each.fields}
            for each in (self._layout, self._layout_under(rules))
        )
        differing = [name for name in own | other if own.get(name) != other.get(name)]
        return f"their observation differs in {', '.join(differing)}" if differing else None

    def _prepare(self, rules: Rules) -> None:
        if ruleset.same_game(self.rules, rules):
            return
        misfit = self.misfit(rules)
        plays_any = self.any_rules or self.view == _PORTABLE_VIEW
        if misfit or not (plays_any or any(ruleset.same_game(r, rules) for r in self.also_rules)):
            raise ValueError(
                f"agent {self.name} was made for other rules: {ruleset.describe(self.rules)}, not "
                f"{ruleset.describe(rules)}; {misfit or 'with any_rules=true it plays them anyway'}"
            )
