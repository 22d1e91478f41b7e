"""The work of one point, for each kind of experiment: its shards, and the rows that they make."""

import abc
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from war_env.agent import Agent
from war_env.agents.training import job as training_job
from war_env.experiments.configs.config import Config
from war_env.experiments.configs.entrants import Entrants
from war_env.experiments.configs.sweeps import Point
from war_env.experiments.measures import comparison
from war_env.experiments.measures.analysis import Analysis
from war_env.experiments.measures.matches import Matches
from war_env.experiments.measures.series import Series, period_statistics, summarise
from war_env.experiments.stats.intervals import Estimate, interquartile_mean
from war_env.experiments.stats.sums import Sums, payoff_bounds
from war_env.experiments.stats.tallies import Tally
from war_env.policy import load_seats

Stored = dict[str, Any]  # a shard's result, as JSON holds it
Row = dict[str, Any]


def row(
    measure: str, value: Any, n: int | None, agent: str = "", against: str = "", **more: Any
) -> Row:
    value, low, high = value if isinstance(value, Estimate) else (value, None, None)
    names = {"agent": agent, "against": against, "measure": measure}
    return {**names, "value": value, "low": low, "high": high, "n": n, **more}


def _histograms(tally: Tally, agent: str, against: str = "") -> Iterator[Row]:
    """Rows whose value is a list go to the report alone."""
    for name in ("battles", "periods"):
        if histogram := getattr(tally, name):
            yield row(f"{name}_histogram", sorted(histogram.items()), tally.games, agent, against)


class Job(abc.ABC):
    trains = False

    @abc.abstractmethod
    def shards(self) -> range: ...

    @abc.abstractmethod
    def describe(self) -> str: ...

    @abc.abstractmethod
    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        """Do one shard. `folder` is its own, and need not exist."""

    @abc.abstractmethod
    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        """The measurements, from the result of every shard in order."""


def _match_rows(matches: Matches, sums: Sums, **more: Any) -> Iterator[Row]:
    names = comparison.distinct_names(matches.agents)
    for place, (first, second) in enumerate(matches.pairs):
        who, tally = (names[first], names[second]), sums.tallies[place]
        measures = vars(comparison.MatchUp.read(sums, place, *who))
        measures = {name: measures[name] for name in list(measures)[3:]}
        measures |= {f"period_{name}": value for name, value in period_statistics(tally).items()}
        for name, value in measures.items():
            yield row(
                name, value, tally.finished if name == "battles" else sums.games, *who, **more
            )


class Tournament(Job):
    def __init__(self, config: Config, point: Point, entrants: Entrants) -> None:
        rules, named = point.rules, entrants.load(point.agents)
        if not point.against:
            self.matches = comparison.plan(rules, named, config.games, config.seed)
            return
        named = named or entrants.load(comparison.default_agents(rules))
        against = entrants.load(point.against)
        agents = list(dict.fromkeys([*named, *against]))
        load_seats(agents, len(agents), rules)
        places = (map(agents.index, side) for side in (named, against))
        pairs = list(dict.fromkeys((one, other) for one, other in itertools.product(*places)))
        self.matches = Matches(rules, agents, pairs, config.games, config.seed)

    def shards(self) -> range:
        return self.matches.shards()

    def describe(self) -> str:
        return f"{len(self.matches.pairs)} x {self.matches.games:,} games"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        return self.matches.play(shard, threads).to_json()

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        matches, sums = self.matches, functools.reduce(Sums.add, map(Sums.from_json, results))
        names = comparison.distinct_names(matches.agents)
        yield from _match_rows(matches, sums)
        for (first, second), tally in zip(matches.pairs, sums.tallies, strict=True):
            yield from _histograms(tally, names[first], names[second])
        for (one, own), (two, other) in itertools.combinations(enumerate(matches.pairs), 2):
            if own[1] == other[1]:
                who = (f"{names[own[0]]} minus {names[other[0]]}", names[own[1]])
                yield row("win_rate_difference", sums.win_difference(one, two), sums.games, *who)
        for name, rating in comparison.read_comparison(matches, sums).elo.items():
            played = sum(names.index(name) in pair for pair in matches.pairs)
            yield row("elo", Estimate(*(round(x, 1) for x in rating)), played * sums.games, name)


class Statistics(Job):
    def __init__(self, config: Config, point: Point, entrants: Entrants) -> None:
        self.series = Series.plan(
            point.rules, entrants.load(point.agents), config.games, config.seed
        )

    def shards(self) -> range:
        return self.series.shards()

    def describe(self) -> str:
        return f"{self.series.games:,} games"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        return self.series.play(shard, threads).to_json()

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        tally, table = Tally(), " v ".join(agent.name for agent in self.series.agents)
        for result in results:
            tally.add(Tally.from_json(result))
        summary = summarise(tally, self.series.rules.players)
        measures = summary["outcomes"] | {f"{k}_rate": v for k, v in summary["rates"].items()}
        for name, value in (measures | {"finished": tally.finished}).items():
            yield row(name, value, tally.games, table)
        for part in ("battles", "wars", "period"):
            games = tally.games if part == "period" else tally.finished
            for name, value in summary[part].items():
                yield row(f"{part}_{name}".removesuffix("_mean"), value, games, table)
        yield from _histograms(tally, table)


class Solving(Job):
    def __init__(self, config: Config, point: Point, entrants: Entrants) -> None:
        self.analysis = Analysis.plan(point.rules, entrants.load(point.agents))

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


class Learning(Job):
    """A shard is one seed: its training, then its matches on deals that it has not met."""

    trains = True
    _NAME = "learner"

    def __init__(self, config: Config, point: Point, entrants: Entrants) -> None:
        self.config, self.point = config, point
        self.cast = training_job.prepare(point.rules, point.training)
        against = entrants.load(point.against or ["random"])
        self.opponents = load_seats(against, len(against), point.rules)

    def shards(self) -> range:
        return range(self.config.seed, self.config.seed + self.config.seeds)

    def describe(self) -> str:
        steps = self.point.training.steps + self.point.training.imitate
        seeds, games = self.config.seeds, self.config.games
        return f"{seeds} seeds of {steps:,} steps, then {games:,} games a match-up"

    def _matches(self, learner: Agent) -> Matches:
        learner.name = self._NAME
        pairs = [(0, 1 + place) for place in range(len(self.opponents))]
        agents = [learner, *self.opponents]
        return Matches(self.point.rules, agents, pairs, self.config.games, self.config.seed)

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        matches = self._matches(
            training_job.carry_out(
                self.point.rules, self.point.training, shard, self.cast, folder, None
            )
        )
        sums = functools.reduce(Sums.add, (matches.play(at, threads) for at in matches.shards()))
        return {"sums": sums.to_json(), "curve": training_job.read_record(folder)[3]}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        matches = self._matches(Agent())
        rows: list[Row] = []
        for seed, result in zip(self.shards(), results, strict=True):
            rows += _match_rows(matches, Sums.from_json(result["sums"]), seed=seed)
            judge = self.point.training.eval_opponent
            rows.append(row("learning_curve", result["curve"], None, self._NAME, judge, seed=seed))
        yield from rows
        bounds = {"win_rate": (0.0, 1.0), "payoff": payoff_bounds(self.point.rules.players)}
        for against, measure in itertools.product(
            comparison.distinct_names(matches.agents)[1:], bounds
        ):
            seeds = [
                Estimate(r["value"], r["low"], r["high"])
                for r in rows
                if (r["against"], r["measure"]) == (against, measure)
            ]
            mean = interquartile_mean(seeds, bounds[measure])
            yield row(f"{measure}_iqm", mean, len(seeds), self._NAME, against)


JOBS: dict[str, Callable[[Config, Point, Entrants], Job]] = {
    "tournament": Tournament,
    "statistics": Statistics,
    "solve": Solving,
    "training": Learning,
}


@dataclasses.dataclass(frozen=True)
class Task:
    """One shard of one point's job."""

    point: int
    job: Job
    shard: int
    stamp: str  # of its origin

    @property
    def name(self) -> str:
        return f"point{self.point}-{'seed' if self.job.trains else 'from'}{self.shard}"
