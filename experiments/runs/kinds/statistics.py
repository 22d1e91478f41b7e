"""kind = "statistics": lengths, wars and cycles, with `agents` in their seats."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from war_env.experiments.evaluation.measures.game_statistics import (
    SeriesPlan,
    statistics_from_tally,
)
from war_env.experiments.evaluation.stats.tallies import Tally
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import (
    PERIODS,
    Job,
    Row,
    Stored,
    TableSpec,
    histogram_rows,
    row,
)

_SEAT_RATES = [f"seat_{seat}_wins_rate" for seat in range(8)]
_LENGTHS = ["battles_median", "battles", "battles_p90", "battles_p99", "battles_max", "wars"]


class Statistics(Job):
    """A shard is a span of the games."""

    tables = (
        TableSpec("Outcomes", "games", [*_SEAT_RATES, "draws_rate", "cut_rate", "cycles_rate"]),
        TableSpec("Lengths", "finished games", _LENGTHS),
        PERIODS,
    )
    blames = "agents"

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        config = point.config
        self.series = SeriesPlan.plan(
            point.rules, resolver.load(config.agents), config.games, config.seed
        )

    def shards(self) -> range:
        return self.series.shards()

    def describe(self) -> str:
        return f"{self.series.games:,} games"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        return self.series.play(shard, threads).to_json()

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        tally = Tally()
        for result in results:
            tally.add(Tally.from_json(result))
        found = statistics_from_tally(self.series, tally)
        table, rates = " v ".join(found.agents), {f"{k}_rate": v for k, v in found.rates.items()}
        for name, value in (found.outcomes | rates | {"finished": found.finished}).items():
            yield row(name, value, found.games, table)
        for part in ("battles", "wars", "period"):
            games = found.games if part == "period" else found.finished
            for name, value in getattr(found, part).items():
                yield row(f"{part}_{name}".removesuffix("_mean"), value, games, table)
        yield from histogram_rows(tally, table)
