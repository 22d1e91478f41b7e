"""What an agent is: the protocol for users' policies, and how agents are called inside."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from war_env import checks
from war_env.engine import strategies
from war_env.engine.state import MAX_HISTORY, Array
from war_env.game import Game
from war_env.observation import VIEWS, decode, layout
from war_env.positions import FIRST_ROW, Positions
from war_env.ruleset import MAX_CARDS, Rules, describe, same_game
from war_env.ruleset import rules as make_rules


@runtime_checkable
class Policy(Protocol):
    """A user's agent. docs/agents.md lists the optional members."""

    def act(self, observations: Array, masks: Array) -> Any:
        """One legal action for each row."""


class Agent:
    """A strategy compiled into the kernel, or a chooser called once per batch of waiting games."""

    name = "agent"
    view = "counting"
    history = 0
    deterministic = True
    stateful = False
    strategy = strategies.EXTERNAL
    memory = MAX_CARDS
    thread_safe = True
    solves = False  # whether getting ready means solving the deck
    seats_differ = False  # whether it plays one position differently in another seat
    origin: Path | None = None  # the user's file that it comes from
    batch_limit = 1 << 20  # rows in one call; a slow agent takes few, so that Ctrl-C is heard

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    def decide(self, game: Game) -> int:
        """This agent's action for the seat that is to decide; 0 if the game is over."""
        if game.over:
            return 0
        self._prepare(game.rules)
        return int(self._choose(game._positions, FIRST_ROW)[0])

    def _prepare(self, rules: Rules) -> None:
        """Get ready to play under `rules`, or raise a ValueError that says why not."""

    def _choose(self, positions: Positions, rows: Array) -> Array:
        """A legal action for each of `rows`, all of which wait for a real decision."""
        raise NotImplementedError

    def _probabilities(self, positions: Positions, rows: Array) -> Array:
        """The chance of each action, for exact analysis."""
        return np.eye(positions.rules.ranks + 1)[self._choose(positions, rows)]

    def _why_not_analysable(self) -> str | None:
        """Why its choices are no fixed function of the `counting` view, if they are not."""
        if self.stateful or self.history:
            return "it remembers earlier decisions, so a position does not fix its choice"
        if self.view == "open":
            return "it sees unseen cards, which makes the game one of imperfect information"
        if not self.deterministic:
            return "it is not declared `deterministic` and has no `probabilities` method"
        return None

    def _forget(self, episodes: Array) -> None:
        """These episodes have ended."""


class Valuer(Agent):
    """An agent that puts a value on every action and takes the best. It can teach a network."""

    def _values(self, positions: Positions, rows: Array) -> Array:
        """Shape (rows, actions), with minus infinity for the illegal ones."""
        raise NotImplementedError

    def _choose(self, positions: Positions, rows: Array) -> Array:
        return np.asarray(self._values(positions, rows).argmax(axis=1))


class Baseline(Agent):
    """One of the compiled strategies."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.strategy = getattr(strategies, name.upper())
        self.deterministic = self.strategy != strategies.RANDOM
        self.seats_differ = self.strategy == strategies.SEAT_ORDER
        self.view = "counting" if self.strategy == strategies.COUNTER else "table"

    def _choose(self, positions: Positions, rows: Array) -> Array:
        actions = np.empty(len(rows), np.int64)
        strategies.choose_rows(
            positions.spec,
            positions.games,
            positions.cards,
            rows,
            self.strategy,
            self.memory,
            actions,
        )
        return actions

    def _probabilities(self, positions: Positions, rows: Array) -> Array:
        # Only `random` is asked, and only for its order: each card is as likely to be next.
        observations, _ = positions.observe(rows, layout(positions.rules, "table"))
        pot = decode(observations, positions.rules, "table").pot
        return np.pad(pot / pot.sum(axis=1, keepdims=True), ((0, 0), (1, 0)))

    def _why_not_analysable(self) -> str | None:
        return None


class Counter(Baseline):
    """The card counter, which recalls only the last `memory` cards under each pile."""

    def __init__(self, memory: int = MAX_CARDS) -> None:
        super().__init__("counter")
        self.memory = min(checks.whole_number("memory", memory, 0), MAX_CARDS)


class ByPhase(Agent):
    """An agent with some kinds of decision handed to others, to see what each kind is worth."""

    def __init__(self, agents: list[Agent]) -> None:
        self._agents = agents  # in the order of the phases
        self.history = max(agent.history for agent in agents)
        self.view = max((agent.view for agent in agents), key=VIEWS.index)
        self.batch_limit = min(agent.batch_limit for agent in agents)
        self.deterministic = all(agent.deterministic for agent in agents)
        self.thread_safe = all(agent.thread_safe for agent in agents)
        self.stateful = any(agent.stateful for agent in agents)
        self.origin = next((agent.origin for agent in agents if agent.origin), None)

    def _prepare(self, rules: Rules) -> None:
        for agent in self._agents:
            agent._prepare(rules)

    def _choose(self, positions: Positions, rows: Array) -> Array:
        actions = np.empty(len(rows), np.int64)
        for phase, agent in enumerate(self._agents):
            its = positions.games["phase"][rows] == phase
            if its.any():
                actions[its] = agent._choose(positions, rows[its])
        return actions

    def _why_not_analysable(self) -> str:
        return "it is a blend of agents; analyse the one that orders the pots"

    def _forget(self, episodes: Array) -> None:
        for agent in set(self._agents):
            agent._forget(episodes)


def require_same_game(name: str, made_for: Rules, rules: Rules) -> None:
    if not same_game(made_for, rules):
        raise ValueError(
            f"agent {name} was made for other rules: {describe(made_for)}, not {describe(rules)}"
        )


class PolicyAgent(Agent):
    """Shows a user's policy its view and nothing else, and checks what it answers."""

    thread_safe = False

    def __init__(self, policy: Any, name: str) -> None:
        self.policy = policy
        self.name = name
        self.view = checks.one_of(f"view of {name}", getattr(policy, "view", "counting"), VIEWS)
        history = getattr(policy, "history", 0)
        self.history = checks.whole_number(f"history of {name}", history, 0, MAX_HISTORY)
        self.stateful = bool(getattr(policy, "stateful", False))
        self.deterministic = bool(getattr(policy, "deterministic", False)) and not self.stateful

    def _prepare(self, rules: Rules) -> None:
        made_for = getattr(self.policy, "rules", None)
        if isinstance(made_for, Rules):
            require_same_game(self.name, made_for, rules)

    def _show(self, positions: Positions, rows: Array) -> tuple[Array, Array]:
        return positions.observe(rows, layout(positions.rules, self.view, self.history))

    def _choose(self, positions: Positions, rows: Array) -> Array:
        observations, masks = self._show(positions, rows)
        episodes = (positions.episode_ids(rows),) if self.stateful else ()
        answer = self.policy.act(observations, masks.copy(), *episodes)
        actions = check_actions(answer, len(rows), positions.rules.ranks, f"{self.name}'s actions")
        illegal = np.flatnonzero(masks[np.arange(len(rows)), actions] == 0)
        if len(illegal):
            raise ValueError(
                f"{self.name} chose the illegal action {actions[illegal[0]]} where its mask "
                f"allowed {np.flatnonzero(masks[illegal[0]]).tolist()}"
            )
        return actions

    def _probabilities(self, positions: Positions, rows: Array) -> Array:
        if self.deterministic:
            return super()._probabilities(positions, rows)
        observations, masks = self._show(positions, rows)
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


class FunctionPolicy:
    """A policy made of `function(seen, legal) -> action` on one decoded observation."""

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
        fields = vars(decode(observations, self.rules, self.view, self.history))
        return [
            self.function(
                SimpleNamespace(**{name: values[row] for name, values in fields.items()}),
                np.flatnonzero(mask).tolist(),
            )
            for row, mask in enumerate(masks)
        ]


def check_actions(answer: Any, count: int, highest: int, name: str = "actions") -> Array:
    """A batch of actions as the kernels take it, if all are in the action space."""
    try:
        actions = np.asarray(answer)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} must be an array of {count} integers ({error})") from None
    if actions.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), not {actions.shape}")
    if actions.dtype.kind not in "iu":
        raise ValueError(f"{name} must be integers, not of dtype {actions.dtype}")
    checked = actions.astype(np.int64)
    # Read as unsigned, a negative number is too large as well.
    if count and checked.view(np.uint64).max() > highest:
        wrong = actions[checked.view(np.uint64) > highest][0]
        raise ValueError(f"{name} must be from 0 to {highest}, not {wrong}")
    return checked
