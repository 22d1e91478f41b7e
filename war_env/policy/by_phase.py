"""An agent made of others, one for each kind of decision."""

import numpy as np

from war_env.engine.state import Array
from war_env.game.positions import Positions
from war_env.observation import VIEWS
from war_env.policy.agent import Agent
from war_env.ruleset import Rules
from war_env.support import moved


@moved.stored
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
