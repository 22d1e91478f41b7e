"""Agents as a population: what their payoffs say that one rating for each cannot."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from war_env.engine.state import Array
from war_env.experiments.measures.match_up import MatchUp
from war_env.experiments.stats import equilibria
from war_env.experiments.stats.intervals import Estimate, payoff_by_elo
from war_env.experiments.tables import interval_text

# Elo fits badly if it is off by this many half-widths of a payoff's interval, which chance all
# but never is in 240 match-ups, and by enough to matter: one game in a hundred.
_HALF_WIDTHS, _LEAST_MISS = 2, 0.02


class Misfit(NamedTuple):
    """The match-up that the ratings get most wrong."""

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
    """Of each agent against each, in the order of `names_in`; NaN where two did not meet."""
    place = {name: number for number, name in enumerate(names_in(matches))}
    payoffs = np.full((len(place), len(place)), np.nan)
    # Where a pair met only one way round it had two players, so the other way is the negative.
    for match in matches:
        payoffs[place[match.against], place[match.agent]] = 0.0 - match.payoff.value
    for match in matches:
        payoffs[place[match.agent], place[match.against]] = match.payoff.value
    np.fill_diagonal(payoffs, 0)
    return payoffs


def weights_by_name(names: Sequence[str], weights: Array) -> dict[str, float]:
    """Less the last bits, in which versions of scipy may differ."""
    return dict(zip(names, weights.round(12).tolist(), strict=True))


def mixtures(matches: Sequence[MatchUp]) -> dict[str, dict[str, float]]:
    """Of two-player match-ups. If not all met all, the agents and their opponents are two sides."""
    names, payoffs = names_in(matches), payoff_matrix(matches)
    if not np.isnan(payoffs).any():
        return {
            "nash": weights_by_name(names, equilibria.nash_mixture(payoffs)),
            "alpha_rank": weights_by_name(names, equilibria.alpha_rank(payoffs)),
        }
    agents = list(dict.fromkeys(match.agent for match in matches))
    others = list(dict.fromkeys(match.against for match in matches))
    if 1 in (len(agents), len(others)):  # against one opponent there is nothing to mix
        return {}
    table = payoffs[np.ix_(*([names.index(name) for name in side] for side in (agents, others)))]
    shares = equilibria.alpha_rank_of_sides(table)
    return {
        "nash": weights_by_name(agents, equilibria.nash_mixture(table)),
        "alpha_rank": weights_by_name(agents, shares.sum(axis=1)),
        "opponent_nash": weights_by_name(others, equilibria.nash_mixture(-table.T)),
        "opponent_alpha_rank": weights_by_name(others, shares.sum(axis=0)),
    }


def circles(matches: Sequence[MatchUp]) -> list[tuple[str, str, str]]:
    """Each three of which one beats the next and the last the first, with every payoff's
    interval clear of 0. The circle whose closest match-up is clearest comes first."""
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
    misses = {}
    for match in matches if elo else ():
        predicted = payoff_by_elo(elo[match.agent].value - elo[match.against].value)
        value, low, high = match.payoff
        miss, reach = abs(predicted - value), high - value if predicted > value else value - low
        if miss > max(_HALF_WIDTHS * reach, _LEAST_MISS):
            misses[Misfit(match.agent, match.against, match.payoff, predicted)] = miss
    return max(misses, key=misses.__getitem__, default=None)
