"""kind = "equilibrium": a small game with secrets, solved by CFR+.

On the public tree it takes rounds of iterations, each with a checkpoint, and a last round that
measures the agents. Rules that the tree does not cover go to OpenSpiel, as one shard.
"""

import contextlib
import copy
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

from war_env.agents.recipes.writing import save
from war_env.agents.solver.tree.cfr import CfrPlus
from war_env.agents.solver.tree.positions import why_not_covered
from war_env.agents.solver.tree.response import (
    exploitability_on_tree,
    require_exact,
    why_no_probabilities,
)
from war_env.agents.solver.tree.sequences import MAX_BYTES, survey, tree_of
from war_env.engine.state import Array
from war_env.experiments.evaluation.exploiting.exploit import exploit
from war_env.experiments.evaluation.measures.equilibrium import CFR, SmallGame
from war_env.experiments.evaluation.measures.tree_equilibrium import measure
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import Job, Row, Stored, TableSpec, row
from war_env.experiments.runs.kinds.registry import EquilibriumConfig
from war_env.policy.agent import Agent
from war_env.policy.names import load, load_for
from war_env.ruleset import Rules
from war_env.support import files

_CHECKPOINT = "checkpoint.npz"
_BYTES_PER_ROUND = 10**11  # the tree's size times its iterations: about half a minute


class Equilibrium(Job):
    """One round of iterations."""

    tables = (
        TableSpec("Exploitability", "", ["exploitability"]),
        TableSpec("Lower bounds on the exploitability", "games", ["exploitability_at_least"]),
        TableSpec("Decisions at which CFR mixes, against itself", "", ["mixing_rate"]),
        TableSpec("CFR's first pot", "", ["high_first_rate"]),
    )

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        self.rules, self.agents = point.rules, resolver.load(point.config.agents)
        self.iterations = cast(EquilibriumConfig, point.config).iterations
        self.openspiel = None
        if why_not_covered(self.rules):
            self.openspiel = SmallGame.plan(self.rules, self.agents, self.iterations)
            return
        self.size = survey(self.rules, False)[1]
        for agent in self.agents:
            if not why_no_probabilities(load_for(agent, [self.rules])):
                require_exact(self.rules, agent)
        self.start, self.step = 0, _BYTES_PER_ROUND // max(self.size.bytes, 1)
        self.state: dict[str, Array] | None = None
        self.checkpoint: Path | None = None  # of the round before
        self.shards_to_come = (self.iterations - 1) // self.step + 1 + len(self.agents)

    def shards(self) -> range:
        return range(1) if self.openspiel else range(self.start + 1, self.start + 2)

    def describe(self) -> str:
        if self.openspiel:
            return self.openspiel.describe()
        states = self.size.information_states
        return f"{self.iterations:,} iterations of CFR+ on {states:,} information states"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        if self.openspiel:
            return self.openspiel.solve()
        solver = CfrPlus(tree_of(self.rules, False), self.state)
        self.state = None
        solver.iterate_to(stop := min(self.start + self.step, self.iterations))
        folder.mkdir(parents=True, exist_ok=True)
        if stop < self.iterations:
            files.write_arrays(folder / _CHECKPOINT, solver.state)
            return {}
        save(solver.agent(), folder)
        return measure(solver)

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job | None:
        if self.openspiel:
            return None
        if self.checkpoint:
            self.checkpoint.unlink(missing_ok=True)
        (found,), (folder,) = results, folders
        if self.start + self.step >= self.iterations:
            return _Measuring(self.rules, [load(folder), *self.agents], found)
        following = copy.copy(self)
        following.start, following.checkpoint = self.start + self.step, folder / _CHECKPOINT
        following.shards_to_come, following.state, self.state = self.shards_to_come - 1, None, None
        # Without it the round starts from the first iteration, and comes to the same result.
        with contextlib.suppress(FileNotFoundError, ValueError):
            following.state = files.read_arrays(following.checkpoint, MAX_BYTES)
        return following

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        return _rows(*results) if self.openspiel else iter(())


class _Measuring(Job):
    """A shard is one agent's exploitability. The first agent is the average strategy of CFR+."""

    shard_word = "agent"

    def __init__(self, rules: Rules, agents: list[Agent], found: Stored) -> None:
        self.rules, self.agents, self.found = rules, agents, found
        agents[0].name = CFR

    def shards(self) -> range:
        return range(len(self.agents))

    def describe(self) -> str:
        return f"the exploitability of {len(self.agents)} agents"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        if why_no_probabilities(agent := self.agents[shard]):
            match = exploit(self.rules, agent, threads=threads).match
            return {"at_least": match.payoff, "games": match.games}
        return {"exact": exploitability_on_tree(self.rules, agent)}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        named = list(zip((agent.name for agent in self.agents), results, strict=True))
        cfr, *others = ((name, own["exact"]) for name, own in named if "exact" in own)
        *optima, likeliest = self.found["exploitability"]
        yield from _rows(self.found | {"exploitability": [*optima, cfr, likeliest, *others]})
        for name, own in named:
            if "at_least" in own:
                yield row("exploitability_at_least", Estimate(*own["at_least"]), own["games"], name)

    def leave_agent(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        save(self.agents[0], folder)


def _rows(found: Stored) -> Iterator[Row]:
    for name, value in found["exploitability"]:
        yield row("exploitability", value, None, name)
    yield row("mixing_rate", found["mixing"], None, CFR)
    for pot, chance in found["first_pots"]:
        yield row("high_first_rate", chance, None, CFR, pot)
