"""kind = "decisions": a tournament, which shows what all of a game's decisions are worth, and
then what a single one is."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from war_env.agents import exploitability
from war_env.experiments.evaluation.measures import stakes
from war_env.experiments.runs.config.agent_resolver import AgentResolver
from war_env.experiments.runs.config.sweeps import Point
from war_env.experiments.runs.kinds.job import Job, Row, Stored, TableSpec, row
from war_env.experiments.runs.kinds.league import is_quick
from war_env.experiments.runs.kinds.registry import DecisionsConfig
from war_env.experiments.runs.kinds.tournament import Tournament
from war_env.policy.names import load
from war_env.ruleset import Rules

BEST = "best response"
_GAMES_IN_A_SHARD = 50
_CHANGES = ["win_rate_change_rms", "win_rate_change_at_most"]


class Decisions(Tournament):
    """The first round is the tournament's."""

    tables = (
        TableSpec("One decision", "decisions", [*_CHANGES, "pots_to_order", "rollouts_cut"]),
        TableSpec("The best response, exactly", "", ["exact_payoff"]),
        *Tournament.tables,
    )

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        self.single = _Single(point, resolver)
        self.shards_to_come = len(self.single.shards())
        super().__init__(point, resolver)

    def describe(self) -> str:
        return f"{super().describe()}; {self.single.describe()}"

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job:
        return self.single


class _Single(Job):
    """A shard is a span of the games, each of which gives one decision. A deck that is quick to
    solve has one more, for the best response to `random`."""

    shard_word = "decision"

    def __init__(self, point: Point, resolver: AgentResolver) -> None:
        assert isinstance(point.config, DecisionsConfig)
        stakes.check_rules(point.rules)
        self.rules, self.config = point.rules, point.config
        is_uncut = self.rules.max_battles >= Rules.max_battles
        self.solves = is_uncut and is_quick(self.rules, [load("random")])

    def shards(self) -> range:
        stop = self.config.sampled + _GAMES_IN_A_SHARD * self.solves
        return range(0, stop, _GAMES_IN_A_SHARD)

    def describe(self) -> str:
        sampled = f"{self.config.sampled:,} decisions x 2 x {self.config.rollouts:,} rollouts"
        return f"{sampled}; the best response" if self.solves else sampled

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        config = self.config
        if shard >= config.sampled:
            return {"games": [], "best": exploitability(self.rules, "random")}
        span = range(shard, min(shard + _GAMES_IN_A_SHARD, config.sampled))
        return {
            "games": [stakes.measure(self.rules, config.seed, i, config.rollouts) for i in span]
        }

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        games = []
        for result in results:
            games += result["games"]
            if "best" in result:
                yield row("exact_payoff", round(result["best"], 9), None, BEST, "random")
        yield row("pots_to_order", stakes.mean_of([game["pots"] for game in games]), len(games))
        if len(drawn := [game for game in games if game["pots"]]) > 1:
            changes = stakes.changes([game["leads"] for game in drawn])
            for measure, change in zip(_CHANGES, changes, strict=True):
                yield row(measure, change, len(drawn))
            yield row("rollouts_cut", sum(game["cut"] for game in drawn), len(drawn))
