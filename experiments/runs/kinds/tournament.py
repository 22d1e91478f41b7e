"""kind = "tournament": each of `agents` meets each of `against`, or else each other."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from war_env.experiments.evaluation.measures import comparison, population
from war_env.experiments.evaluation.measures.match_up import MatchUp
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.measures.ranking import MatchSummary, both_ways, ranking
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.stats.sums import Sums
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
from war_env.policy.names import load_seats

MATCH_UPS = TableSpec(
    "Match-ups",
    "games",
    ["wins", "draws", "losses", "cut", "cycles", "win_rate", "payoff", "battles"],
)
_TOTALS = ["mean_payoff", "all_cut"]
_DIFFERENCES = ["win_rate_difference", "payoff_difference", "cut_difference"]


def match_rows(matches: list[MatchUp], sums: Sums, **more: Any) -> Iterator[Row]:
    for match, tally in zip(matches, sums.tallies, strict=True):
        measures = {k: v for k, v in vars(match).items() if k not in ("agent", "against", "games")}
        measures |= {f"period_{name}": value for name, value in tally.period_quantiles().items()}
        for name, value in measures.items():
            games = match.finished if name == "battles" else match.games
            yield row(name, value, games, match.agent, match.against, **more)


def _total_rows(matches: list[MatchUp]) -> Iterator[Row]:
    """Yield each agent's totals over all its two-player games, on either side."""
    for total in ranking(both_ways([MatchSummary.of(match) for match in matches])):
        yield row("mean_payoff", total.payoff, total.games, total.agent)
        yield row("all_cut", total.cut, total.games, total.agent)


def _population_rows(found: comparison.Comparison) -> Iterator[Row]:
    if misfit := population.elo_misfit(found.matches, found.elo):
        yield row("elo_misfit", str(misfit), None, misfit.agent, misfit.against)
    for measure, weights in population.mixtures(found.matches).items():
        yield from (row(measure, weight, None, name) for name, weight in weights.items())
    for circle in found.cycles:
        yield row("circle", population.in_words(circle), None, ", ".join(circle))


class Tournament(Job):
    """A shard is a span of the deals, for all match-ups."""

    tables: ClassVar[Sequence[TableSpec]] = (
        MATCH_UPS,
        TableSpec("Ratings", "games", ["elo", *_TOTALS]),
        TableSpec("Elo fits these results badly", "", ["elo_misfit"]),
        TableSpec("Population", "", ["nash", "alpha_rank", *_TOTALS]),
        TableSpec(
            "Population of opponents", "", ["opponent_nash", "opponent_alpha_rank", *_TOTALS]
        ),
        TableSpec("Agents that beat each other in a circle", "", ["circle"]),
        TableSpec("Differences on the same deals", "games", _DIFFERENCES),
        PERIODS,
    )
    blames, ranks = "agents", True

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        rules, config = point.rules, point.config
        named = resolver.load(config.agents)
        if not config.against:
            self.matches = comparison.plan(rules, named, config.games, config.seed)
            return
        named = named or resolver.load(comparison.default_agents(rules))
        against = resolver.load(config.against)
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
        sums = functools.reduce(Sums.add, map(Sums.from_json, results))
        found = comparison.read_comparison(self.matches, sums)
        yield from match_rows(found.matches, sums)
        for match, tally in zip(found.matches, sums.tallies, strict=True):
            yield from histogram_rows(tally, match.agent, match.against)
        for (one, own), (two, other) in itertools.combinations(enumerate(found.matches), 2):
            if own.against == other.against:
                who = (f"{own.agent} minus {other.agent}", own.against)
                leads = sums.win_difference(one, two), sums.payoff_difference(one, two)
                for measure, lead in zip(_DIFFERENCES, (*leads, own.cut - other.cut), strict=True):
                    yield row(measure, lead, sums.games, *who)
        for name, rating in found.elo.items():
            played = sum(m.games for m in found.matches if name in (m.agent, m.against))
            yield row("elo", Estimate(*(round(x, 1) for x in rating)), played, name)
        if found.elo:
            yield from _total_rows(found.matches)
            yield from _population_rows(found)
