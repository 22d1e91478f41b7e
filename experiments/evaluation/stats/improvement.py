"""The probability that a seed of one method scores higher than a seed of another."""

from collections.abc import Sequence

import numpy as np

from war_env.experiments.evaluation.stats.intervals import Estimate


def probability_of_improvement(ones: Sequence[float], others: Sequence[float]) -> Estimate:
    """Return the Mann-Whitney share of all pairs of seeds, with a tie as half.

    The measure is that of Agarwal et al., 2021, "Deep Reinforcement Learning at the Edge of the
    Statistical Precipice". The interval is Newcombe's score interval, with Student's quantile for
    few seeds. Unlike a bootstrap, it keeps its width when each of a few seeds beats all others.
    """
    from scipy import optimize, special

    critical = special.stdtrit(max(len(ones) + len(others) - 2, 1), 0.975)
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
