"""kind = "solve": the deck under perfect play, and the exploitability of `agents`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from war_env.agents.solver.space import covered
from war_env.experiments.evaluation.measures.solved_deck import SolvedDeckPlan
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import Job, Row, Stored, TableSpec, row

_DECK = ["deals", "won", "drawn", "lost", "positions", "longest_win", "decisions", "decisive"]


class Solving(Job):
    """The first shard is the deck, and each other one an agent."""

    tables = (
        TableSpec("Perfect play", "", _DECK),
        TableSpec("Exploitability", "", ["exploitability"]),
    )

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        rules = covered(point.rules) if point.begun_before_format_3 else point.rules
        self.analysis = SolvedDeckPlan.plan(rules, resolver.load(point.config.agents))

    def shards(self) -> range:
        return self.analysis.shards()

    def describe(self) -> str:
        return f"the exact solution, and {len(self.analysis.agents)} agents' exploitability"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        return self.analysis.play(shard)

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        deck, *agents = results
        for name, value in deck.items():
            yield row(name, value, None)
        for result in agents:
            yield row("exploitability", result["exploitability"], None, result["agent"])
