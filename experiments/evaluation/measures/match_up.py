"""The result of one match-up."""

import dataclasses
from typing import Any

from war_env import migrations
from war_env.engine.state import CYCLE
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.stats.intervals import Estimate
from war_env.experiments.evaluation.stats.sums import Sums


@migrations.stored
@dataclasses.dataclass(frozen=True)
class MatchUp(migrations.ExplicitState):
    """How one agent did against copies of another: an entry of `Comparison.matches`.

    Args:
        agent, against: Their names.
        games: How many were played, with `agent` in each seat in turn.
        wins, draws, losses, cut: The counts for `agent`. They add up to `games`.
        cycles: Those of the cut games that would never have ended.
        win_rate, draw_rate, loss_rate, cut_rate: Shares of all games, each an `Estimate`.
        payoff: The mean payoff of `agent`, as an `Estimate`. A win pays 1, a loss pays
            -1 / (players - 1), and a cut game pays like a draw.
        battles: The mean length of the finished games, or NaN if there is none.
        finished: The games that were not cut.

    Example:
        >>> from war_env import experiments
        >>> match = experiments.compare("classic", ["counter", "random"], games=100).matches[0]
        >>> match.wins + match.draws + match.losses == match.finished
        True
        >>> match.win_rate.low > 0.8
        True
    """

    agent: str
    against: str
    games: int
    wins: int
    draws: int
    losses: int
    cut: int
    cycles: int
    win_rate: Estimate
    draw_rate: Estimate
    loss_rate: Estimate
    cut_rate: Estimate
    payoff: Estimate
    battles: Estimate
    finished: int


def match_up_from_json(stored: dict[str, Any]) -> MatchUp:
    """Return the match-up whose `vars` have been stored."""
    fields: dict[str, Any] = {
        key: Estimate(*own) if isinstance(own, list | tuple) else own for key, own in stored.items()
    }
    return MatchUp(**fields)


def match_ups_from_sums(matches: Matches, sums: Sums) -> list[MatchUp]:
    """Estimate each match-up from the sums of the played matches."""
    names = matches.names
    return [
        MatchUp(
            agent=names[agent],
            against=names[against],
            games=sums.games,
            wins=sums.count(index, "wins"),
            draws=sums.count(index, "draws"),
            losses=sums.count(index, "losses"),
            cut=sums.count(index, "cut"),
            cycles=sums.tallies[index].count(CYCLE),
            win_rate=sums.share(index, "wins"),
            draw_rate=sums.share(index, "draws"),
            loss_rate=sums.share(index, "losses"),
            cut_rate=sums.share(index, "cut"),
            payoff=sums.payoff(index),
            battles=sums.battles(index),
            finished=sums.count(index, "finished"),
        )
        for index, (agent, against) in enumerate(matches.pairs)
    ]
