"""95% confidence intervals. Games on one deal are correlated, so the deal is the sampling unit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from war_env import migrations
from war_env.engine.state import Array

_UPPER_QUANTILE = 0.975
_RESAMPLES = 10_000
_MIN_BOOTSTRAP_SEEDS = 6
_ELO_PER_LOGIT = 400 / math.log(10)
_MEAN_ELO = 1500


@migrations.stored
class Estimate(NamedTuple):
    """A measured value with its 95% interval.

    Args:
        value: What was measured.
        low, high: The ends of the interval.

    Example:
        >>> from war_env import experiments
        >>> rate = experiments.compare("mini", ["counter"], games=100).matches[0].win_rate
        >>> value, low, high = rate
        >>> low < rate.value < high
        True
    """

    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)  # the mean of no samples


def are_apart(one: Estimate, other: Estimate) -> bool:
    """Return whether two intervals have no point in common."""
    return one.low > other.high or other.low > one.high


def _critical_t(samples: int) -> float:
    from scipy import special  # here, because most commands start faster without it

    return float(special.stdtrit(max(samples - 1, 1), _UPPER_QUANTILE))


def share_interval(
    count: int, games: int, variance: float | None = None, deals: int = 0
) -> Estimate:
    """Return Wilson's score interval for a proportion (Wilson, 1927).

    Given the `variance` of the share over `deals`, it uses the effective sample size: the number
    of independent games that would vary as much.
    """
    share, effective = count / games, float(deals or games)
    if variance is not None and 0 < count < games and deals > 1:
        # The added term keeps a sample that has no variance from getting no width.
        effective = share * (1 - share) / (variance + 1 / games**2)
    spread = _critical_t(deals or games) ** 2 / effective
    middle = (share + spread / 2) / (1 + spread)
    half_width = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return Estimate(
        share, max(min(middle - half_width, share), 0.0), min(max(middle + half_width, share), 1.0)
    )


def mean_interval(
    mean: float, variance: float, samples: int, bounds: tuple[float, float]
) -> Estimate:
    """Return the interval of a mean of samples within `bounds`, from that mean's variance.

    Each end allows for one more sample at its bound, so equal samples still give a width. This is
    Gaffke's interval (2005), with a beta distribution of the same two moments in place of his
    Dirichlet weights. For samples of 0 and 1 it is exactly the Clopper-Pearson interval.
    """
    from scipy import special

    least, span = bounds[0], bounds[1] - bounds[0]
    share = min(max((mean - least) / span, 0.0), 1.0)
    squares = max(variance, 0) / span**2 * samples * (samples - 1)

    def limit(bound: float, quantile: float) -> float:
        middle = (share * samples + bound) / (samples + 1)
        spread = (squares + (bound - share) ** 2 * samples / (samples + 1)) / (samples + 1)
        if share == bound or not 0 < middle < 1:
            return least + span * bound
        weight = max(middle * (1 - middle) / spread, 1) * (samples + 2) - 1
        found = special.betaincinv(middle * weight, (1 - middle) * weight, quantile)
        return least + span * float(found)

    return Estimate(
        mean, min(limit(0, 1 - _UPPER_QUANTILE), mean), max(limit(1, _UPPER_QUANTILE), mean)
    )


def length_interval(mean: float, variance: float, samples: int, longest: int) -> Estimate:
    """Return the interval of a mean of battles or wars.

    Their tail is about exponential and has no useful bound, so the expected next record, the
    `longest` so far plus the mean, serves as one.
    """
    if samples == 1:
        return Estimate(mean, 0.0, math.inf)
    return mean_interval(mean, variance, samples, (0.0, longest + max(mean, 1)))


def variance_of_mean(count: int, total: float, squares: float) -> float:
    """Return the variance of the mean of independent samples, from their sums."""
    return (squares - total * total / count) / max(count - 1, 1) / count


def student_interval(samples: Array) -> tuple[Array, Array, Array]:
    """Return each column's mean and Student's interval, ignoring NaN.

    A column with one sample gets no width.
    """
    from scipy import special

    counts, means = (~np.isnan(samples)).sum(axis=0), np.nanmean(samples, axis=0)
    degrees = np.maximum(counts - 1, 1)
    errors = np.sqrt(np.nansum((samples - means) ** 2, axis=0) / degrees / counts)
    half_widths = special.stdtrit(degrees, _UPPER_QUANTILE) * errors
    return means, means - half_widths, means + half_widths


def mean_of_sums(count: int, total: float, squares: float, bounds: tuple[float, float]) -> Estimate:
    """Return `mean_interval` from the samples' count, sum and sum of squares."""
    return mean_interval(total / count, variance_of_mean(count, total, squares), count, bounds)


def mean_of_shares(shares: Sequence[Estimate]) -> Estimate:
    """Return the mean of independent proportions.

    Their distances to each end add in quadrature, as in Newcombe's interval, so a proportion of
    0 or 1 keeps its one-sided width.
    """
    values = np.array(shares)
    down, up = np.linalg.norm(values[:, 1:] - values[:, :1], axis=0) / len(shares)
    mean = math.fsum(values[:, 0]) / len(shares)
    return Estimate(mean, max(mean - float(down), 0.0), min(mean + float(up), 1.0))


def mean_over_seeds(seeds: Sequence[Estimate], bounds: tuple[float, float]) -> Estimate:
    """Return the mean with Student's interval, widened by the noise of the shared deals."""
    values, count = np.array(seeds), len(seeds)
    mean = float(values[:, 0].mean())
    if count == 1:
        return Estimate(mean, math.nan, math.nan)
    half_width = _critical_t(count) * values[:, 0].std(ddof=1) / math.sqrt(count)
    down, up = np.hypot(half_width, values[:, 1:].mean(axis=0) - mean).tolist()
    return Estimate(mean, max(mean - down, bounds[0]), min(mean + up, bounds[1]))


def interquartile_mean(seeds: Sequence[Estimate], bounds: tuple[float, float]) -> Estimate:
    """Return the interquartile mean (IQM) over training seeds (Agarwal et al., 2021).

    The interval is a bootstrap with Hesterberg's expanded percentiles, as the usual ones are too
    narrow. A bootstrap stays within the seeds' range, so a few seeds get Student's interval. All
    seeds play the same deals, so the noise of those is added.
    """
    from scipy import stats

    values, count = np.array([seed.value for seed in seeds]), len(seeds)
    middle = float(stats.trim_mean(values, 0.25))
    if count == 1:
        return Estimate(middle, math.nan, math.nan)
    if count < _MIN_BOOTSTRAP_SEEDS:
        half_widths = np.full(2, _critical_t(count) * stats.sem(values))
    else:
        tail = stats.norm.sf(math.sqrt(count / (count - 1)) * _critical_t(count))
        resamples = np.random.default_rng(0).choice(values, (_RESAMPLES, count))
        half_widths = (
            np.quantile(stats.trim_mean(resamples, 0.25, axis=1), [tail, 1 - tail]) - middle
        )
    deal_noise = stats.trim_mean(np.array(seeds)[:, 1:] - values[:, None], 0.25)
    down, up = np.hypot(half_widths, deal_noise).tolist()
    return Estimate(middle, max(middle - down, bounds[0]), min(middle + up, bounds[1]))


def probability_of_improvement(ones: Sequence[float], others: Sequence[float]) -> Estimate:
    """Return the Mann-Whitney share of all pairs of seeds, with a tie as half.

    The measure is that of Agarwal et al., 2021, "Deep Reinforcement Learning at the Edge of the
    Statistical Precipice". The interval is Newcombe's score interval, with Student's quantile for
    few seeds. Unlike a bootstrap, it keeps its width when each of a few seeds beats all others.
    """
    from scipy import optimize

    critical = _critical_t(len(ones) + len(others) - 1)
    share = float((1 + np.sign(np.subtract.outer(ones, others))).mean() / 2)
    extra_seeds = (len(ones) + len(others)) / 2 - 1

    def excess(probability: float) -> float:
        shape = (1 - probability) / (2 - probability) + probability / (1 + probability)
        variance = (
            probability * (1 - probability) * (1 + extra_seeds * shape) / (len(ones) * len(others))
        )
        return (share - probability) ** 2 - critical**2 * variance

    inside = min(max(share, 1e-9), 1 - 1e-9)
    low, high = (end if share == end else optimize.brentq(excess, end, inside) for end in (0, 1))
    return Estimate(share, float(low), float(high))


def payoff_by_elo(lead: float) -> float:
    """Return the expected payoff of an agent whose Elo rating is higher by `lead`."""
    return math.tanh(lead / _ELO_PER_LOGIT / 2)


def elo_ratings(
    pairs: list[tuple[int, int]], scores: Array, covariance: Array, games: int, deals: int
) -> list[Estimate]:
    """Fit Elo ratings to the first agent's share of the points in each pair.

    They are the maximum-likelihood strengths of Bradley and Terry (1952), with intervals by the
    delta method. One drawn game is added to each pair, so an unbeaten agent has a finite rating.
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
        probabilities = special.expit(design @ strengths)
        return (design.T * probabilities * (1 - probabilities)) @ design + 1 / len(strengths)

    strengths = optimize.root(gradient, np.zeros(design.shape[1]), jac=hessian, tol=1e-13).x
    sensitivity = np.linalg.pinv(hessian(strengths)) @ design.T
    variances = np.diag(sensitivity @ (covariance + np.eye(len(pairs)) / games**2) @ sensitivity.T)
    ratings = _MEAN_ELO + _ELO_PER_LOGIT * strengths
    half_widths = _critical_t(deals) * _ELO_PER_LOGIT * np.sqrt(variances.clip(0))
    return [
        Estimate(rating, rating - half_width, rating + half_width)
        if deals > 1
        else Estimate(rating, -math.inf, math.inf)
        for rating, half_width in zip(ratings.tolist(), half_widths.tolist(), strict=True)
    ]
