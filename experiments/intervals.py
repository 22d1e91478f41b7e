"""95% intervals. Games on one deal are not independent, so the deal is the unit of sampling."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from war_env.engine.state import Array

_UPPER = 0.975
_RESAMPLES = 10_000
_ELO_PER_LOGIT = 400 / math.log(10)
_MEAN_ELO = 1500


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _critical_t(samples: int) -> float:
    from scipy import special  # here, because most commands start faster without it

    return float(special.stdtrit(max(samples - 1, 1), _UPPER))


def share_interval(
    count: int, games: int, variance: float | None = None, deals: int = 0
) -> Estimate:
    """Wilson's interval. Given the `variance` of the share over `deals`, it takes the number of
    independent games that would vary as much."""
    share, effective = count / games, float(deals or games)
    if variance is not None and 0 < count < games and deals > 1:
        # The added term keeps a sample that shows no spread from claiming to be exact.
        effective = share * (1 - share) / (variance + 1 / games**2)
    spread = _critical_t(deals or games) ** 2 / effective
    middle = (share + spread / 2) / (1 + spread)
    reach = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return Estimate(
        share, max(min(middle - reach, share), 0.0), min(max(middle + reach, share), 1.0)
    )


def mean_interval(
    mean: float, variance: float, samples: int, bounds: tuple[float, float] = (-math.inf, math.inf)
) -> Estimate:
    """Student's interval from the variance of the mean. One sample says nothing beyond `bounds`."""
    reach = _critical_t(samples) * math.sqrt(max(variance, 0)) if samples > 1 else math.inf
    return Estimate(mean, max(mean - reach, bounds[0]), min(mean + reach, bounds[1]))


def mean_of_sums(count: int, total: float, squares: float) -> Estimate:
    """The mean of independent numbers, from their sum and that of their squares."""
    variance = (squares - total * total / count) / max(count - 1, 1) / count
    return mean_interval(total / count, variance, count)


def interquartile_mean(values: Sequence[float]) -> Estimate:
    """Over training seeds, with a bootstrap interval.

    The percentiles are Hesterberg's expanded ones, as the usual ones are too narrow for few seeds.
    """
    from scipy import stats

    middle, count = float(stats.trim_mean(values, 0.25)), len(values)
    if count == 1:
        return Estimate(middle, math.nan, math.nan)
    tail = stats.norm.sf(math.sqrt(count / (count - 1)) * _critical_t(count))
    resamples = np.random.default_rng(0).choice(np.array(values), (_RESAMPLES, count))
    low, high = np.quantile(stats.trim_mean(resamples, 0.25, axis=1), [tail, 1 - tail])
    return Estimate(middle, float(low), float(high))


def elo_ratings(
    pairs: list[tuple[int, int]], scores: Array, covariance: Array, games: int, deals: int
) -> list[Estimate]:
    """Bradley-Terry ratings from the first agent's share of the points in each pair.

    One drawn game is added to each pair, so that an unbeaten agent has a finite rating.
    """
    from scipy import optimize, special

    design = np.zeros((len(pairs), max(map(max, pairs)) + 1))
    for row, (first, second) in zip(design, pairs, strict=True):
        row[first] += 1
        row[second] -= 1
    scores = (scores * games + 0.5) / (games + 1)

    def gradient(strengths: Array) -> Array:
        return design.T @ (special.expit(design @ strengths) - scores) + strengths.mean()

    def hessian(strengths: Array) -> Array:
        chances = special.expit(design @ strengths)
        return (design.T * chances * (1 - chances)) @ design + 1 / len(strengths)

    strengths = optimize.root(gradient, np.zeros(design.shape[1]), jac=hessian, tol=1e-13).x
    response = np.linalg.pinv(hessian(strengths)) @ design.T
    variances = np.diag(response @ (covariance + np.eye(len(pairs)) / games**2) @ response.T)
    return [
        mean_interval(_MEAN_ELO + _ELO_PER_LOGIT * strength, _ELO_PER_LOGIT**2 * variance, deals)
        for strength, variance in zip(strengths.tolist(), variances.tolist(), strict=True)
    ]
