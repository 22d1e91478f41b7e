"""A series of games in fixed seats, for statistics of length, wars and cycles."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from war_env.agent import Agent
from war_env.experiments.measures.matches import shard_size
from war_env.experiments.stats.intervals import share_interval
from war_env.experiments.stats.tallies import Tally, mean_of, quantile_of
from war_env.policy import AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.simulation import simulate


@dataclasses.dataclass(frozen=True)
class Series:
    rules: Rules
    agents: list[Agent]
    games: int
    seed: int
    deal: list[list[int]] | None = None

    @classmethod
    def plan(
        cls,
        rules: Rules,
        agents: Sequence[AgentLike],
        games: int,
        seed: int,
        deal: list[list[int]] | None = None,
    ) -> "Series":
        """`agents` are one for each seat, one for all, or none for `random`."""
        given = agents if len(agents) > 1 else [*agents, "random"][0]
        return cls(rules, load_seats(given, rules.players, rules), games, seed, deal)

    def shards(self) -> range:
        """The first game of each."""
        return range(0, self.games, shard_size(self.rules, [self.agents]))

    def play(self, first: int, threads: int | None) -> Tally:
        count = min(self.shards().step, self.games - first)
        results = simulate(
            self.rules, self.agents, count, self.seed, self.deal, threads, first=first
        )
        return Tally.of(results)


def period_statistics(tally: Tally) -> dict[str, int | None]:
    shares = {"min": 0, "median": 0.5, "max": 1} if tally.periods else {}
    return {name: quantile_of(tally.periods, share) for name, share in shares.items()}


def summarise(tally: Tally, players: int) -> dict[str, Any]:
    counts = tally.outcomes(players)
    return {
        "games": tally.games,
        "finished": tally.finished,
        "outcomes": counts,
        "rates": {name: share_interval(count, tally.games) for name, count in counts.items()},
        "battles": {"mean": mean_of(tally.battles), **tally.length_quantiles()},
        "wars": {"mean": mean_of(tally.wars)},
        "period": period_statistics(tally),
    }
