"""A solved deck and its agents' exploitability, as `war solve` and configs report them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from war_env.agents import exploitability, solve
from war_env.agents.solver.layout import TableLayout
from war_env.agents.solver.response import check_analysable, require_room
from war_env.agents.solver.solution import Solution
from war_env.agents.solver.space import Space, fresh_deal, without_early_cut
from war_env.agents.solver.stages import Progress
from war_env.policy.agent import Agent
from war_env.policy.names import AgentLike, load, load_seats
from war_env.ruleset import Rules

_NUMBERS = [field.name for field in dataclasses.fields(Solution)][1:-1]


@dataclasses.dataclass(frozen=True)
class SolvedDeckPlan:
    """The plan to solve a deck and to compute the exact exploitability of some agents."""

    rules: Rules
    agents: list[Agent]

    @classmethod
    def plan(cls, rules: Rules, agents: Sequence[AgentLike]) -> "SolvedDeckPlan":
        """Load the agents, and raise before any work if a part of it would be refused."""
        space = TableLayout(Space(without_early_cut(rules), fresh_deal(rules))).space
        if agents:
            require_room(space)
        loaded = [load(agent) for agent in agents]
        for agent in loaded:
            if not agent.solves:
                load_seats(agent, 1, rules)
            check_analysable(agent, value_only=True)
        return cls(rules, loaded)

    def shards(self) -> range:
        """Return the shards: 0 solves the deck, and each later one evaluates an agent."""
        return range(1 + len(self.agents))

    def play(self, shard: int, progress: Progress | None = None) -> dict[str, Any]:
        if shard == 0:
            solution = solve(self.rules, progress=progress)
            return {name: getattr(solution, name) for name in _NUMBERS}
        agent = self.agents[shard - 1]
        return {"agent": agent.name, "exploitability": exploitability(self.rules, agent)}
