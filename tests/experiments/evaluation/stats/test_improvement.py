import numpy as np
import pytest
from scipy import stats

from war_env.experiments.evaluation.stats.intervals import probability_of_improvement


def test_the_probability_of_improvement_is_the_mann_whitney_share():
    ones, others = [1, 3, 3, 7], [0, 3, 5]
    expected = stats.mannwhitneyu(ones, others).statistic / 12
    value, low, high = probability_of_improvement(ones, others)
    assert value == pytest.approx(expected)
    assert probability_of_improvement(others, ones) == pytest.approx((1 - value, 1 - high, 1 - low))


def test_three_seeds_that_beat_three_others_get_a_wide_interval():
    value, low, high = probability_of_improvement([4, 5, 6], [1, 2, 3])
    assert (value, high) == (1, 1)
    assert low < 0.5


@pytest.mark.parametrize(("sizes", "gap"), [((3, 3), 0), ((3, 3), 2), ((5, 10), 1), ((20, 20), 3)])
def test_the_interval_of_the_probability_of_improvement_covers_the_truth(sizes, gap):
    rng, truth = np.random.default_rng(0), stats.norm.cdf(gap / 2**0.5)
    found = [
        probability_of_improvement(rng.normal(gap, 1, sizes[0]), rng.normal(0, 1, sizes[1]))
        for _ in range(1000)
    ]
    assert np.mean([low <= truth <= high for _, low, high in found]) > 0.93
