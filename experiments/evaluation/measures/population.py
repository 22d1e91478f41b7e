"""Empirical game theory on a set of agents: Nash mixture, alpha-rank and intransitive triples."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from war_env.engine.state import Array
from war_env.experiments.evaluation.measures.match_up import MatchUp
from war_env.experiments.evaluation.stats import equilibria
from war_env.experiments.evaluation.stats.intervals import Estimate, payoff_by_elo
from war_env.experiments.evaluation.tables import interval_text

# Elo fits badly if it misses a payoff by this many half-widths of its interval, which hardly
# ever happens by chance in 240 match-ups, and by at least one game in a hundred.
_HALF_WIDTHS, _MIN_ERROR = 2, 0.02


class Misfit(NamedTuple):
    """The match-up that the Elo ratings predict worst."""

    agent: str
    against: str
    payoff: Estimate
    predicted: float

    def __str__(self) -> str:
        return (
            f"by the ratings, {self.agent} would get {self.predicted:.3f} from {self.against}, "
            f"and it got {interval_text(self.payoff, '.3f')}"
        )


def names_in(matches: Sequence[MatchUp]) -> list[str]:
    return list(dict.fromkeys(name for match in matches for name in (match.agent, match.against)))


def payoff_matrix(matches: Sequence[MatchUp]) -> Array:
    """Return the mean payoffs in the order of `names_in`, with NaN where two did not meet."""
    index = {name: number for number, name in enumerate(names_in(matches))}
    payoffs = np.full((len(index), len(index)), np.nan)
    # A pair that met in one order only had two players, so the other order is the negative.
    for match in matches:
        payoffs[index[match.against], index[match.agent]] = 0.0 - match.payoff.value
    for match in matches:
        payoffs[index[match.agent], index[match.against]] = match.payoff.value
    np.fill_diagonal(payoffs, 0)
    return payoffs


def _weights_by_name(names: Sequence[str], weights: Array) -> dict[str, float]:
    """Name the weights, rounding off the last bits, in which versions of scipy differ."""
    return dict(zip(names, weights.round(12).tolist(), strict=True))


def mixtures(matches: Sequence[MatchUp]) -> dict[str, dict[str, float]]:
    """Return the Nash and alpha-rank weights of two-player match-ups.

    If not all agents met, the agents and their opponents count as two populations.
    """
    names, payoffs = names_in(matches), payoff_matrix(matches)
    if not np.isnan(payoffs).any():
        return {
            "nash": _weights_by_name(names, equilibria.nash_mixture(payoffs)),
            "alpha_rank": _weights_by_name(names, equilibria.alpha_rank(payoffs)),
        }
    agents = list(dict.fromkeys(match.agent for match in matches))
    others = list(dict.fromkeys(match.against for match in matches))
    if 1 in (len(agents), len(others)):  # against one opponent there is nothing to mix
        return {}
    table = payoffs[np.ix_(*([names.index(name) for name in side] for side in (agents, others)))]
    shares = equilibria.alpha_rank_of_sides(table)
    return {
        "nash": _weights_by_name(agents, equilibria.nash_mixture(table)),
        "alpha_rank": _weights_by_name(agents, shares.sum(axis=1)),
        "opponent_nash": _weights_by_name(others, equilibria.nash_mixture(-table.T)),
        "opponent_alpha_rank": _weights_by_name(others, shares.sum(axis=0)),
    }


def circles(matches: Sequence[MatchUp]) -> list[tuple[str, str, str]]:
    """Return the intransitive triples, in which each beats the next and the last the first.

    Every payoff's interval must exclude 0. The triple with the largest least margin comes first.
    """
    lead = {(m.agent, m.against): m.payoff.low for m in matches if m.payoff.low > 0}
    lead |= {(m.against, m.agent): -m.payoff.high for m in matches if m.payoff.high < 0}
    found = {
        (a, b, c): min(lead[a, b], lead[b, c], lead[c, a])
        for a, *others in itertools.combinations(names_in(matches), 3)
        for b, c in (others, others[::-1])
        if (a, b) in lead and (b, c) in lead and (c, a) in lead
    }
    return sorted(found, key=lambda circle: -found[circle])


def in_words(circle: Sequence[str]) -> str:
    return "{0} beats {1}, which beats {2}, which beats {0}".format(*circle)


def elo_misfit(matches: Sequence[MatchUp], elo: Mapping[str, Estimate]) -> Misfit | None:
    """Return the match-up that the ratings predict worst, or None if they fit all."""
    errors = {}
    for match in matches if elo else ():
        predicted = payoff_by_elo(elo[match.agent].value - elo[match.against].value)
        value, low, high = match.payoff
        error = abs(predicted - value)
        half_width = high - value if predicted > value else value - low
        if error > max(_HALF_WIDTHS * half_width, _MIN_ERROR):
            errors[Misfit(match.agent, match.against, match.payoff, predicted)] = error
    return max(errors, key=errors.__getitem__, default=None)
