"""How agents are called inside the package, and those that the engine plays itself."""

from pathlib import Path
from typing import Any

import numpy as np

from war_env.engine.baselines import strategies
from war_env.engine.state import Array
from war_env.game.game import Game
from war_env.game.positions import FIRST_ROW, Positions
from war_env.observation import VIEWS, decode, layout
from war_env.ruleset import MAX_CARDS, Rules, describe, same_game
from war_env.support import checks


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
        with game.course.lock:
            if game.over:
                return 0
            self._prepare(game.rules)
            return int(self._choose(game.course.positions, FIRST_ROW)[0])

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
    # Read as unsigned, a negative number is too large as well. `argmax` starts faster than `max`.
    if count and not 0 <= checked[worst := checked.view(np.uint64).argmax()] <= highest:
        raise ValueError(f"{name} must be from 0 to {highest}, not {actions[worst]}")
    return checked
