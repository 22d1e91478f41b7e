"""kind = "solve": the deck under perfect play, and the exploitability of `agents`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from war_env.agents.exact.space import covered
from war_env.experiments.configs.agent_resolver import Entrants
from war_env.experiments.configs.sweeps import Point
from war_env.experiments.kinds.job import Job, Row, Stored, Table, row
from war_env.experiments.measures.solved_deck import Analysis

_DECK = ["deals", "won", "drawn", "lost", "positions", "longest_win", "decisions", "decisive"]


class Solving(Job):
    """The first shard is the deck, and each other one an agent."""

    tables = (Table("Perfect play", "", _DECK), Table("Exploitability", "", ["exploitability"]))
    blames = "solve"

    def __init__(self, point: Point, entrants: Entrants) -> None:
        rules = covered(point.rules) if point.solves_without_limit else point.rules
        self.analysis = Analysis.plan(rules, entrants.load(point.config.agents))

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
