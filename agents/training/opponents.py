"""Whom a learner meets: a fixed agent, or a mixture that may include its own past."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from war_env.agents.training.config import SELF, Training
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy.agent import Agent
from war_env.policy.composite import CompositeAgent, Mixture
from war_env.policy.names import load_for
from war_env.policy.spec import parts_of, spelt
from war_env.ruleset import Rules


class _PastSelves(CompositeAgent):
    """The learner's snapshots, each in an equal share of the games. `past` may change."""

    name = SELF

    def __init__(self, past: list[Agent]) -> None:
        super().__init__(past)
        self._agents, self.deterministic, self.thread_safe = past, False, False

    def _who_decides(self, states: StateBatch, rows: Array) -> Array:
        return np.asarray(states.games["strategy_key"][rows] % np.uint64(len(self._agents)))


class Opponents:
    """The weighted members of one mixture, among which None stands for the past selves."""

    def __init__(self, members: Sequence[tuple[Agent | None, float]]) -> None:
        self._members = members
        self.include_self = any(agent is None for agent, _ in members)

    @classmethod
    def named(cls, rule_sets: list[Rules], training: Training) -> "Opponents":
        """All entries of the setting `opponents`."""
        members: list[tuple[Agent | None, float]] = []
        for part in (part for name in training.opponents for part in parts_of(name)):
            if part.base == SELF and part.settings:
                raise ValueError(f"opponents: {SELF} takes no settings")
            name = spelt([part._replace(weight=1)])
            members.append((None if part.base == SELF else load_for(name, rule_sets), part.weight))
        opponents = cls(members)
        opponents.agent([load_for("random", rule_sets)])  # which checks the weights
        return opponents

    def agent(self, past: list[Any]) -> Agent:
        """The agent that plays for them all, given the list of past selves."""
        members = [(own or _PastSelves(past), weight) for own, weight in self._members]
        mixture = Mixture(members)
        return mixture if len(members) > 1 else members[0][0]
