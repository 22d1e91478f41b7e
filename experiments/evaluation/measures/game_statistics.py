"""How games end and how long they take: `game_statistics`, and what it returns."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from war_env import migrations, ruleset
from war_env.experiments.evaluation.measures.matches import Progress, shard_size
from war_env.experiments.evaluation.measures.sizes import MAX_GAMES, STATISTICS_GAMES
from war_env.experiments.evaluation.stats.intervals import Estimate, share_interval
from war_env.experiments.evaluation.stats.tallies import Tally, mean_of
from war_env.experiments.evaluation.tables import (
    Block,
    Table,
    blocks_text,
    interval_text,
    percent_text,
)
from war_env.game.deals import Deal, read_deal
from war_env.game.seeds import check_seed
from war_env.policy.agent import Agent
from war_env.policy.names import AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.simulation import simulate
from war_env.support import checks


@dataclasses.dataclass(frozen=True)
class SeriesPlan:
    """The plan of a series, which is played a shard at a time."""

    rules: Rules
    agents: list[Agent]
    games: int
    seed: int
    deal: list[list[int]] | None = None

    @classmethod
    def plan(
        cls,
        rules: Rules | str,
        agents: AgentLike | Sequence[AgentLike],
        games: int,
        seed: int,
        deal: Deal | None = None,
    ) -> "SeriesPlan":
        """Check the arguments. `agents` has one for each seat, one for all, or none for random."""
        rules, games = ruleset.rules(rules), checks.whole_number("games", games, 1, MAX_GAMES)
        piles = None if deal is None else read_deal(deal, rules)
        if isinstance(agents, list | tuple) and len(agents) < 2:
            agents = [*agents, "random"][0]
        return cls(rules, load_seats(agents, rules.players, rules), games, check_seed(seed), piles)

    def shards(self) -> range:
        """Return the first game of each shard."""
        return range(0, self.games, shard_size(self.rules, [self.agents]))

    def play(self, first: int, threads: int | None) -> Tally:
        count = min(self.shards().step, self.games - first)
        results = simulate(
            self.rules, self.agents, count, self.seed, self.deal, threads, first=first
        )
        return Tally.of(results)

    def play_all(self, threads: int | None, progress: Progress | None = None) -> Tally:
        tally = Tally()
        for first in self.shards():
            tally.add(self.play(first, threads))
            if progress:
                progress(tally.games, self.games)
        return tally


@migrations.stored
@dataclasses.dataclass(frozen=True)
class GameStatistics:
    """What `game_statistics` returns. Printed, it is the tables of `war simulate`.

    Args:
        rules, agents, seed, games: What was played. `agents` has a name for each seat.
        finished: The games that were won or drawn. `battles` and `wars` are of these alone.
        outcomes: Counts of "seat_0_wins", "seat_1_wins", ..., "draws", "cut" and "cycles".
            They add up to `games`.
        rates: The same as shares, each an `Estimate`.
        battles: Their "mean", an `Estimate`, and "min", "median", "p90", "p99" and "max".
            If no game finished, they are NaN and None.
        wars: Their "mean" in a game.
        period: The "min", "median" and "max" of the battles in a cycle. Empty without cycles.

    Example:
        >>> from war_env import experiments
        >>> found = experiments.game_statistics("classic", ["own_first", "own_last"], games=100)
        >>> found.finished < found.outcomes["cycles"], found.period["min"]
        (True, 52)
    """

    rules: Rules
    agents: list[str]
    seed: int
    games: int
    finished: int
    outcomes: dict[str, int]
    rates: dict[str, Estimate]
    battles: dict[str, Any]
    wars: dict[str, Any]
    period: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data, with the keys of `war simulate --json`."""
        return vars(self) | {"rules": ruleset.to_fields(self.rules)}

    def __str__(self) -> str:
        return blocks_text(statistics_blocks(self))


def statistics_blocks(found: GameStatistics) -> list[Block]:
    """Return the output of `war simulate`."""
    title = f"{ruleset.describe(found.rules)}: {' v '.join(found.agents)}, {found.games:,} games"
    outcomes = [
        [name.replace("_", " "), f"{count:,}", percent_text(found.rates[name])]
        for name, count in found.outcomes.items()
    ]
    outcome_table = Table(f"{title}, seed {found.seed}", ["outcome", "games", "% (95%)"], outcomes)
    columns = ["min", "median", "p90", "p99", "max"]
    parts = {"battles": found.battles, "wars": found.wars} if found.finished else {}
    lengths = [
        [
            name,
            interval_text(part["mean"], ",.1f") if "mean" in part else "",
            *(f"{part[key]:,}" if key in part else "" for key in columns),
        ]
        for name, part in (parts | {"period": found.period}).items()
        if part
    ]
    title = f"Lengths of the {found.finished:,} finished games"
    if found.period:
        title += ", and of cycles"
    return [outcome_table, "", Table(title, ["", "mean (95%)", *columns], lengths)]


def statistics_from_tally(series: SeriesPlan, tally: Tally) -> GameStatistics:
    """Estimate the statistics from the tally of a played series."""
    outcomes = tally.outcomes(series.rules.players)
    return GameStatistics(
        series.rules,
        [agent.name for agent in series.agents],
        series.seed,
        tally.games,
        tally.finished,
        outcomes,
        rates={name: share_interval(count, tally.games) for name, count in outcomes.items()},
        battles={"mean": mean_of(tally.battles), **tally.length_quantiles()},
        wars={"mean": mean_of(tally.wars)},
        period=tally.period_quantiles(),
    )


def game_statistics(
    rules: Rules | str = "classic",
    agents: AgentLike | Sequence[AgentLike] = "random",
    games: int = STATISTICS_GAMES,
    seed: int = 0,
    deal: Deal | None = None,
    threads: int | None = None,
    *,
    progress: Progress | None = None,
) -> GameStatistics:
    """Summarize the games of `war_env.simulate`, in memory that does not grow with their number.

    Args:
        rules: `Rules`, or the name of a preset.
        agents: One for each seat, or one for all. They keep their seats.
        games: The number of games.
        seed: The seed of the deals and of the agents' random choices.
        deal: The piles that every game starts with, in any form that `read_deal` takes.
        threads: By default one for each core. They change no result.
        progress: Called with the games played so far, and the number of all.

    Example:
        >>> from war_env import experiments
        >>> found = experiments.game_statistics("classic", games=10, deal="A K / Q J")
        >>> found.outcomes["seat_0_wins"], found.battles["max"]
        (10, 2)
    """
    series = SeriesPlan.plan(rules, agents, games, seed, deal)
    return statistics_from_tally(series, series.play_all(threads, progress))
