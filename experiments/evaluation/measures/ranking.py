"""The ranking of agents by their mean payoff over their match-ups."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.tables import Table, interval_text, percent_text


class MatchSummary(NamedTuple):
    """An agent's results against one opponent or, if `against` is "", against all."""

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
    def of(cls, match: Any) -> "MatchSummary":
        """Take the fields from a `MatchUp`."""
        return cls(*(getattr(match, name) for name in cls._fields))

    def for_opponent(self) -> "MatchSummary":
        """Return the same two-player games from the opponent's side."""
        value, low, high = self.payoff
        return self._replace(
            agent=self.against,
            against=self.agent,
            wins=self.losses,
            losses=self.wins,
            win_rate=self.loss_rate,
            loss_rate=self.win_rate,
            payoff=Estimate(0.0 - value, 0.0 - high, 0.0 - low),  # never -0.0
        )

    def won_lost_cut(self) -> str:
        """Return the games won, lost and cut in percent, as in "27-1-72"."""
        counts = (self.wins, self.losses, self.cut)
        # Never rounded to 0 or 100, so that those mean none and all.
        shares = (
            min(max(round(100 * n / self.games), n > 0), 100 - (n < self.games)) for n in counts
        )
        return "-".join(f"{share:d}" for share in shares)


def is_round_robin(pairs: Iterable[tuple[str, str]]) -> bool:
    """Return whether every two agents met, and in one order only."""
    met = sorted(tuple(sorted(pair)) for pair in pairs)
    return met == list(itertools.combinations(sorted({*itertools.chain(*met)}), 2))


def both_ways(summaries: Sequence[MatchSummary]) -> list[MatchSummary]:
    """Add the opponent's side of each match-up in a two-player round robin."""
    return [*summaries, *(summary.for_opponent() for summary in summaries)]


def ranking(summaries: Iterable[MatchSummary]) -> list[MatchSummary]:
    """Return each agent's total, the best payoff first.

    An agent's match-ups share their deals, so the ends of their intervals are averaged too. That
    is the widest that the interval of the mean can be.
    """
    by_agent: dict[str, list[MatchSummary]] = {}
    for summary in summaries:
        by_agent.setdefault(summary.agent, []).append(summary)
    totals = [_total(agent, own) for agent, own in by_agent.items()]
    return sorted(totals, key=lambda total: -round(total.payoff.value, 12))


def _total(agent: str, summaries: Sequence[MatchSummary]) -> MatchSummary:
    """Add up an agent's counts, and average its estimates with the games as weights."""
    games = [summary.games for summary in summaries]
    fields: dict[str, Any] = {}
    for name in ("games", "wins", "draws", "losses", "cut"):
        fields[name] = sum(getattr(summary, name) for summary in summaries)
    for name in ("win_rate", "loss_rate", "payoff"):
        estimates = [getattr(summary, name) for summary in summaries]
        fields[name] = Estimate(*np.average(estimates, axis=0, weights=games).tolist())
    return MatchSummary(agent, against="", **fields)


def ranking_table(title: str, totals: Sequence[MatchSummary]) -> Table:
    shares = {"lost %": "losses", "drawn %": "draws", "cut %": "cut"}
    if not any(total.draws for total in totals):
        del shares["drawn %"]
    rows = [
        [
            *(str(rank), total.agent),
            interval_text(total.payoff, "z.2f"),
            percent_text(total.win_rate),
            *(_share(getattr(total, name), total.games) for name in shares.values()),
        ]
        for rank, total in enumerate(totals, 1)
    ]
    return Table(title, ["", "agent", "payoff (95%)", "won % (95%)", *shares], rows, text_columns=2)


def _share(count: int, games: int) -> str:
    return "<0.1" if 0 < 2000 * count < games else f"{100 * count / games:.1f}"
