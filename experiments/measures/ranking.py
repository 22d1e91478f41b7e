"""Who is ahead: each match-up from both sides, and each agent's mean over its own."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from war_env.experiments.stats.intervals import Estimate
from war_env.experiments.tables import Table, interval_text, percent_text


class Record(NamedTuple):
    """An agent's games against one opponent, or against all."""

    agent: str
    against: str
    games: int
    wins: int
    draws: int
    losses: int
    cut: int
    win_rate: Estimate
    loss_rate: Estimate
    payoff: Estimate

    @classmethod
    def of(cls, match: Any) -> "Record":
        return cls(*(getattr(match, name) for name in cls._fields))

    def turned(self) -> "Record":
        """As the opponent saw it, in a game of two."""
        value, low, high = self.payoff
        counts = (self.games, self.losses, self.draws, self.wins, self.cut)
        payoff = Estimate(0.0 - value, 0.0 - high, 0.0 - low)
        return Record(self.against, self.agent, *counts, self.loss_rate, self.win_rate, payoff)

    def in_percent(self) -> str:
        """Won, lost and cut, as in "27-1-72"."""
        counts = (self.wins, self.losses, self.cut)
        # Any at all show as 1, so that a 0 is none.
        shares = (
            min(max(round(100 * n / self.games), n > 0), 100 - (n < self.games)) for n in counts
        )
        return "-".join(f"{share:d}" for share in shares)


def is_round_robin(pairs: Iterable[tuple[str, str]]) -> bool:
    """Whether all met all, and each two only one way round."""
    met = sorted(tuple(sorted(pair)) for pair in pairs)
    return met == list(itertools.combinations(sorted({*itertools.chain(*met)}), 2))


def both_ways(records: Sequence[Record]) -> list[Record]:
    """Of a round robin of two players, in which each pair meets once."""
    return [*records, *(record.turned() for record in records)]


def ranking(records: Iterable[Record]) -> list[Record]:
    """Each agent's total, by payoff from the best down.

    Its match-ups share their deals, so the ends of their intervals are averaged too. That is as
    wide as the interval of the mean can be.
    """
    by_agent: dict[str, list[Record]] = {}
    for record in records:
        by_agent.setdefault(record.agent, []).append(record)
    totals = []
    for agent, own in by_agent.items():
        columns: list[Any] = list(zip(*own, strict=True))
        means = (np.average(column, 0, columns[2]).tolist() for column in columns[7:])
        parts: list[Any] = [*map(sum, columns[2:7]), *(Estimate(*mean) for mean in means)]
        totals.append(Record(agent, "", *parts))
    return sorted(totals, key=lambda total: -round(total.payoff.value, 12))


def ranking_table(title: str, totals: Sequence[Record]) -> Table:
    shares = {"lost %": "losses", "drawn %": "draws", "cut %": "cut"}
    if not any(total.draws for total in totals):
        del shares["drawn %"]
    rows = [
        [
            *(str(place), total.agent),
            interval_text(total.payoff, "z.2f"),
            percent_text(total.win_rate),
            *(_share(getattr(total, name), total.games) for name in shares.values()),
        ]
        for place, total in enumerate(totals, 1)
    ]
    return Table(title, ["", "agent", "payoff (95%)", "won % (95%)", *shares], rows, 2)


def _share(count: int, games: int) -> str:
    return "<0.1" if 0 < 2000 * count < games else f"{100 * count / games:.1f}"
