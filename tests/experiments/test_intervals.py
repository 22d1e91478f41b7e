import math

import numpy as np
import pytest
from scipy import stats

from war_env import experiments
from war_env.experiments import comparison, intervals

AGENTS = ["counter", "high_first", "random"]


def estimates(games, seed):
    """On `mini` the deal decides much, so games on one deal are far from independent."""
    matches = comparison.plan("mini", AGENTS, games, seed)
    sums, *others = (matches.play(first, 1) for first in matches.shards())
    for other in others:
        sums.add(other)
    return {
        "win rate": sums.share(1, "wins"),
        "payoff": sums.mean(1, "payoff"),
        "difference": sums.win_difference(1, 2),
        "elo": sums.ratings(matches.pairs)[0],
    }


def test_intervals_cover_the_truth_about_95_times_in_100():
    truth = estimates(1_000_000, seed=10**6)
    samples = [estimates(400, seed) for seed in range(600)]
    for name, (value, _, _) in truth.items():
        covered = np.mean([sample[name].low <= value <= sample[name].high for sample in samples])
        assert 0.925 < covered < 0.975, name


def test_pairing_makes_the_interval_narrower_than_that_of_independent_games():
    match = experiments.compare("mini", ["counter", "random"], 4000).matches[0]
    unpaired = intervals.share_interval(match.wins, match.games)
    assert match.win_rate.high - match.win_rate.low < 0.8 * (unpaired.high - unpaired.low)


@pytest.mark.parametrize("wins", [0, 3, 2500, 5000])
def test_independent_games_get_wilsons_interval(wins):
    expected = stats.binomtest(wins, 5000).proportion_ci(method="wilson")
    assert intervals.share_interval(wins, 5000)[1:] == pytest.approx(tuple(expected), abs=1e-5)


def test_the_interquartile_mean_ignores_outliers_and_its_interval_covers():
    assert intervals.interquartile_mean([0, 5, 7, 100]).value == 6
    assert math.isnan(intervals.interquartile_mean([1.0]).low)
    runs = np.random.default_rng(0).normal(size=(200, 8))
    found = [intervals.interquartile_mean(run) for run in runs]
    assert 0.91 < np.mean([low < 0 < high for _, low, high in found]) < 0.99


def test_ratings_give_back_the_strengths_that_made_the_scores():
    elo, pairs = [1700, 1500, 1300], [(0, 1), (0, 2), (1, 2)]
    scores = np.array([1 / (1 + 10 ** ((elo[b] - elo[a]) / 400)) for a, b in pairs])
    ratings = intervals.elo_ratings(pairs, scores, np.zeros((3, 3)), 10**9, 10**9)
    assert [rating.value for rating in ratings] == pytest.approx(elo)
