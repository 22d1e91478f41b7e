"""The chance that a seed of one method does better than a seed of another."""

from collections.abc import Sequence

import numpy as np

from war_env.experiments.stats.intervals import Estimate


def probability_of_improvement(ones: Sequence[float], others: Sequence[float]) -> Estimate:
    """Mann and Whitney's share of all pairs of seeds, with a tie as half.

    The interval is Newcombe's score interval, with Student's quantile for few seeds. Unlike a
    bootstrap, it keeps its width when each of a few seeds beats all the others.
    """
    from scipy import optimize, special

    critical = special.stdtrit(max(len(ones) + len(others) - 2, 1), 0.975)
    share = float((1 + np.sign(np.subtract.outer(ones, others))).mean() / 2)
    more = (len(ones) + len(others)) / 2 - 1

    def excess(chance: float) -> float:
        shape = (1 - chance) / (2 - chance) + chance / (1 + chance)
        variance = chance * (1 - chance) * (1 + more * shape) / (len(ones) * len(others))
        return (share - chance) ** 2 - critical**2 * variance

    inside = min(max(share, 1e-9), 1 - 1e-9)
    low, high = (end if share == end else optimize.brentq(excess, end, inside) for end in (0, 1))
    return Estimate(share, float(low), float(high))
