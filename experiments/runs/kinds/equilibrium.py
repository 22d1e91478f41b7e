"""kind = "equilibrium": a small game with secrets, by OpenSpiel's CFR+ and best response."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from war_env.experiments.evaluation.measures.equilibrium import CFR, SmallGame
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import Job, Row, Stored, TableSpec, row
from war_env.experiments.runs.kinds.registry import EquilibriumConfig


class Equilibrium(Job):
    """One shard, as all the work shares one tree."""

    tables = (
        TableSpec("Exploitability", "", ["exploitability"]),
        TableSpec("Decisions at which CFR mixes, against itself", "", ["mixing_rate"]),
        TableSpec("CFR's first pot", "", ["high_first_rate"]),
    )
    blames = "equilibrium"

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        iterations = cast(EquilibriumConfig, point.config).iterations
        self.game = SmallGame.plan(point.rules, resolver.load(point.config.agents), iterations)

    def shards(self) -> range:
        return range(1)

    def describe(self) -> str:
        return self.game.describe()

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        return self.game.solve()

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        (found,) = results
        for name, value in found["exploitability"]:
            yield row("exploitability", value, None, name)
        yield row("mixing_rate", found["mixing"], None, CFR)
        for pot, chance in found["first_pots"]:
            yield row("high_first_rate", chance, None, CFR, pot)
