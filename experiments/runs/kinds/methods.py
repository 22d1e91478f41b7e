"""kind = "methods": agents that were trained elsewhere, as the seeds of their methods."""

import copy
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from war_env.experiments.evaluation.measures.match_up import match_ups_from_sums
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.stats.intervals import (
    interquartile_mean,
    probability_of_improvement,
)
from war_env.experiments.evaluation.stats.sums import Sums, payoff_bounds
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import PERIODS, Job, Row, Stored, TableSpec, row
from war_env.experiments.runs.kinds.registry import MethodsConfig
from war_env.experiments.runs.kinds.tournament import MATCH_UPS, match_rows
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats

LEARNER = "learner"  # the method that a run trains itself
_ALL_PAIRS = 16  # more methods than this are each set against the first only


class HeldOutMatches:
    """The matches that each seed of a method plays against `against`, all on the same deals."""

    def __init__(self, point: Point, resolver: AgentResolver, stream: str = "evaluation") -> None:
        self.rules, self.config, self.stream = point.rules, point.config, stream
        against = resolver.load(self.config.against or ["random"])
        self.opponents = load_seats(against, len(against), self.rules)

    def matches(self, agent: Agent, name: str = LEARNER) -> Matches:
        agent = copy.copy(agent)  # it may be an opponent too
        agent.name = name
        pairs = [(0, 1 + place) for place in range(len(self.opponents))]
        games, seed = self.config.games, self.config.seed
        return Matches(self.rules, [agent, *self.opponents], pairs, games, seed, self.stream)

    def rows(self, method: str, sums_by_seed: Mapping[int, Stored]) -> Iterator[Row]:
        matches, by_seed = self.matches(Agent(), method), []
        for seed, stored in sums_by_seed.items():
            sums = Sums.from_json(stored)
            by_seed.append(match_ups_from_sums(matches, sums))
            for match, tally in zip(by_seed[-1], sums.tallies, strict=True):
                yield from match_rows(match, tally, seed=seed)
        measures = {"win_rate": (0.0, 1.0), "payoff": payoff_bounds(self.rules.players)}
        for seeds in zip(*by_seed, strict=True):
            for measure, bounds in measures.items():
                mean = interquartile_mean([getattr(match, measure) for match in seeds], bounds)
                yield row(f"{measure}_iqm", mean, len(seeds), method, seeds[0].against)
            cut = sum(match.cut_rate.value for match in seeds) / len(seeds)
            yield row("mean_cut_rate", cut, len(seeds), method, seeds[0].against)


class Methods(Job):
    """A shard is one agent's matches."""

    tables = (
        TableSpec("Over training seeds", "seeds", ["win_rate_iqm", "payoff_iqm", "mean_cut_rate"]),
        TableSpec("One method over another", "seeds of both", ["probability_of_improvement"]),
        MATCH_UPS,
        PERIODS,
    )
    blames, shard_word, ranks = "methods", "agent", True

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        assert isinstance(point.config, MethodsConfig)
        self.held_out_matches, self.methods = HeldOutMatches(point, resolver), point.config.methods
        if not self.methods:
            raise ValueError('list each one\'s agents, as in ppo = ["runs/ppo0", "runs/ppo1"]')
        agents = resolver.load([*itertools.chain(*self.methods.values())])
        self.agents = load_seats(agents, len(agents), point.rules)

    def shards(self) -> range:
        return range(len(self.agents))

    def describe(self) -> str:
        return f"{len(self.agents)} agents, {self.held_out_matches.config.games:,} games a match-up"

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        agent = self.agents[shard]
        return self.held_out_matches.matches(agent, agent.name).play_all(threads).to_json()

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        results = iter(results)
        for method, seeds in self.methods.items():
            yield from self.held_out_matches.rows(
                method, dict(enumerate(itertools.islice(results, len(seeds))))
            )

    @classmethod
    def across(cls, points: Sequence[Point], rows: Sequence[Row]) -> Iterator[Row]:
        return improvements(points, (each for each in rows if each["measure"] == "payoff"))


def improvements(points: Sequence[Point], rows: Iterable[Row]) -> Iterator[Row]:
    """From a row for each seed: every two methods that met the same opponent under the same rules.
    The learner of each point is a method of its own."""
    fields: dict[Any, dict[tuple[str, int], list[float]]] = {}
    first_met: dict[Any, int] = {}
    for each in rows:
        point, name = each["point"], each["agent"]
        field = (points[point].rules, each["against"])
        if first_met.setdefault((field, name), point) == point or name == LEARNER:
            payoffs = fields.setdefault(field, {}).setdefault((name, point), [])
            payoffs.append(each["value"])
    for (_, against), methods in fields.items():
        several = sum(name == LEARNER for name, _ in methods) > 1
        shown = {
            (name, point): points[point].name if several and name == LEARNER else name
            for name, point in methods
        }
        pairs = list(itertools.combinations(methods, 2))
        for one, other in pairs if len(methods) <= _ALL_PAIRS else pairs[: len(methods) - 1]:
            chance = probability_of_improvement(methods[one], methods[other])
            who = f"{shown[one]} over {shown[other]}"
            seeds = len(methods[one]) + len(methods[other])
            yield row("probability_of_improvement", chance, seeds, who, against, point=one[1])
