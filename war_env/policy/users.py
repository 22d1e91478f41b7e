"""Users' own agents: objects with `act` or `decide`, and how they are called and checked."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from war_env import migrations
from war_env.choices import MAX_HISTORY, VIEWS
from war_env.engine.state import Array
from war_env.game.game import Game, game_of
from war_env.game.game_state import check_action, resampled
from war_env.game.state_batch import StateBatch
from war_env.observation import decode, layout
from war_env.policy.agent import Agent, check_actions, check_dtype, require_declared_rules
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks

_WORLD_INDEX = 1 << 33  # an RNG index past those of any search and of `EpsilonGreedy`


@runtime_checkable
class Policy(Protocol):
    """An agent of your own: any object with `act`. It works wherever an agent is asked for.

    It is shown its view and nothing else. These members are optional:

    Attributes:
        name: Its name in tables.
        view, history, dtype: What it is shown. The defaults are "counting", 0 and "float32".
        rules: The `Rules` or preset that it was made for, or a list of them. Others are refused.
        deterministic: True if the same observation always gets the same action. That allows
            cycle detection and exact analysis.
        probabilities(observations, masks): Returns the chance of each action, in the shape
            (rows, actions). That allows exact analysis of a random policy.
        stateful: If true, `act` gets a third argument, `episodes`, with an id for each row's game
            and seat. Keep your state by these ids, since the rows differ from call to call.
        forget(episodes): Is called with the ids of a stateful policy's episodes that have ended.

    Example:
        >>> class LowestFirst:
        ...     def act(self, observations, masks):
        ...         return masks.argmax(axis=1)
        >>> len(war_env.simulate("mini", [LowestFirst(), "random"], games=10))
        10
    """

    def act(self, observations: Array, masks: Array) -> Any:
        """One legal action for each row, as integers of shape (rows,).

        Args:
            observations: Of its `dtype`, (rows, observation size); see `war_env.decode`.
            masks: int8 (rows, actions): 1 for the legal actions.
        """


@migrations.stored
class PolicyAgent(Agent):
    """Shows a user's policy its view and nothing else, and checks what it answers."""

    thread_safe = False

    def __init__(self, policy: Any, name: str) -> None:
        self.policy = policy
        self.name = name
        self.view = checks.one_of(f"view of {name}", getattr(policy, "view", "counting"), VIEWS)
        history = getattr(policy, "history", 0)
        self.history = checks.whole_number(f"history of {name}", history, 0, MAX_HISTORY)
        self.dtype = check_dtype(f"dtype of {name}", getattr(policy, "dtype", "float32"))
        self.stateful = bool(getattr(policy, "stateful", False))
        self.deterministic = bool(getattr(policy, "deterministic", False)) and not self.stateful

    def _prepare(self, rules: Rules) -> None:
        require_declared_rules(self.name, self.policy, rules)
        if self.dtype == "uint8":
            layout(rules, self.view, self.history, self.dtype)  # raises unless it fits in bytes

    def _show(self, states: StateBatch, rows: Array) -> tuple[Array, Array]:
        return states.observe(rows, layout(states.rules, self.view, self.history, self.dtype))

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        observations, masks = self._show(states, rows)
        episodes = (states.episode_ids(rows),) if self.stateful else ()
        answer = self.policy.act(observations, masks.copy(), *episodes)
        actions = check_actions(answer, len(rows), states.rules.top_rank, f"{self.name}'s actions")
        illegal = np.flatnonzero(masks[np.arange(len(rows)), actions] == 0)
        if len(illegal):
            raise ValueError(
                f"{self.name} chose the illegal action {actions[illegal[0]]} where its mask "
                f"allowed {np.flatnonzero(masks[illegal[0]]).tolist()}"
            )
        return actions

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        if self.deterministic:
            return super()._probabilities(states, rows)
        observations, masks = self._show(states, rows)
        chances = np.asarray(self.policy.probabilities(observations, masks.copy()), np.float64)
        if chances.shape != masks.shape:
            raise ValueError(
                f"{self.name}'s probabilities must have shape {masks.shape}, not {chances.shape}"
            )
        legal = (chances * masks).sum(axis=1, keepdims=True)
        sound = (chances >= 0).all() and np.allclose([legal[:, 0], chances.sum(axis=1)], 1, 0, 1e-4)
        if not sound:
            raise ValueError(f"{self.name}'s probabilities must add up to 1 on the legal actions")
        return np.asarray(chances * masks / legal)

    def _why_not_analysable(self) -> str | None:
        gives_chances = hasattr(self.policy, "probabilities")
        if gives_chances and not (self.stateful or self.history or self.view == "open"):
            return None
        return super()._why_not_analysable()

    def _forget(self, episodes: Array) -> None:
        if hasattr(self.policy, "forget"):
            self.policy.forget(episodes)


@migrations.stored
class FunctionPolicy:
    """A `Policy` made of a function that takes one decision at a time. Simple, and slower.

    Args:
        function: `function(seen, legal) -> action`, where `seen` is one observation as
            `war_env.decode` gives it, and `legal` is the list of legal actions.
        rules: The `Rules` that it is for, or a preset's name.
        view: What it is shown: "table", "cards", "counting" or "open".
        history: Adds the last so many cards put under any pile.
        deterministic: Whether the same observation always gets the same action.

    Example:
        >>> highest = war_env.FunctionPolicy(lambda seen, legal: max(legal), "mini")
        >>> len(war_env.simulate("mini", [highest, "random"], games=10))
        10
    """

    def __init__(
        self,
        function: Callable[[SimpleNamespace, list[int]], int],
        rules: Rules | str = "classic",
        *,
        view: str = "counting",
        history: int = 0,
        deterministic: bool = False,
    ) -> None:
        self.function = function
        self.name = getattr(function, "__name__", "function")
        self.rules = make_rules(rules)
        self.view, self.history, self.deterministic = view, history, deterministic

    def act(self, observations: Array, masks: Array) -> list[int]:
        """The function's action for each row.

        Args:
            observations: float32 (rows, observation size).
            masks: int8 (rows, actions): 1 for the legal actions.
        """
        fields = vars(decode(observations, self.rules, self.view, self.history))
        return [
            self.function(
                SimpleNamespace(**{name: values[row] for name, values in fields.items()}),
                np.flatnonzero(mask).tolist(),
            )
            for row, mask in enumerate(masks)
        ]


class Searcher(Protocol):
    def decide(self, game: Game) -> int: ...


@migrations.stored
class SearcherAgent(Agent):
    """Hands a searcher a resampled game, so that whatever it reads there, it cannot peek."""

    thread_safe = False
    history = MAX_HISTORY
    batch_limit = 64

    def __init__(self, searcher: Any, name: str) -> None:
        self.policy, self.name = searcher, name
        self.deterministic = bool(getattr(searcher, "deterministic", False))
        if getattr(searcher, "view", "counting") not in ("counting", "cards"):
            raise ValueError(f"{name} has decide, which knows what counting does; it takes no view")
        if getattr(searcher, "stateful", False):
            raise ValueError(
                f"{name} has decide, which is told of no episodes; give it act instead"
            )

    def _prepare(self, rules: Rules) -> None:
        require_declared_rules(self.name, self.policy, rules)

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        actions, keys = np.empty(len(rows), np.int64), states.random_bits(rows, _WORLD_INDEX)
        for index, (row, key) in enumerate(zip(rows.tolist(), keys, strict=True)):
            game = game_of(resampled(states, row, int(states.games["player"][row]), key))
            legal, answer = game.legal_actions(), self.policy.decide(game)
            try:
                actions[index] = check_action(answer, states.rules.top_rank)
            except ValueError as error:
                raise ValueError(f"{self.name}: {error}") from None
            if actions[index] not in legal:
                raise ValueError(
                    f"{self.name} chose the illegal action {answer}, not one of {legal}"
                )
        return actions

    def _why_not_analysable(self) -> str:
        return "it decides on resampled games, so its probabilities are unknown"
