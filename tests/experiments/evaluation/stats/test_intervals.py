import json
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import war_env
from war_env import experiments
from war_env.experiments import cli
from war_env.experiments.evaluation.measures import comparison
from war_env.experiments.evaluation.stats import intervals, tallies

AGENTS = ["counter", "high_first", "random"]


def estimates(games, seed):
    """On `mini` the deal decides much, so games on one deal are far from independent."""
    matches = comparison.plan("mini", AGENTS, games, seed)
    sums, *others = (matches.play(first, 1) for first in matches.shards())
    for other in others:
        sums.add(other)
    return {
        "win rate": sums.share(1, "wins"),
        "payoff": sums.payoff(1),
        "battles": sums.battles(1),
        "difference": sums.win_difference(1, 2),
        "elo": sums.ratings(matches.pairs)[0],
    }


def test_intervals_cover_the_truth_about_95_times_in_100():
    truth = estimates(1_000_000, seed=10**6)
    samples = [estimates(400, seed) for seed in range(600)]
    for name, (value, _, _) in truth.items():
        covered = np.mean([sample[name].low <= value <= sample[name].high for sample in samples])
        # Those two agents seldom differ, so the allowance for an unseen deal weighs more.
        assert 0.925 < covered < (0.995 if name == "difference" else 0.98), name


def test_pairing_makes_the_interval_narrower_than_that_of_independent_games():
    match = experiments.compare("mini", ["counter", "random"], 4000).matches[0]
    unpaired = intervals.share_interval(match.wins, match.games)
    assert match.win_rate.high - match.win_rate.low < 0.8 * (unpaired.high - unpaired.low)


@pytest.mark.parametrize("wins", [0, 3, 2500, 5000])
def test_independent_games_get_wilsons_interval(wins):
    expected = stats.binomtest(wins, 5000).proportion_ci(method="wilson")
    assert intervals.share_interval(wins, 5000)[1:] == pytest.approx(tuple(expected), abs=1e-5)


def over_seeds(values, bounds=(-1000, 1000)):
    return intervals.interquartile_mean([intervals.Estimate(v, v, v) for v in values], bounds)


def test_the_interquartile_mean_ignores_outliers():
    assert over_seeds([0, 5, 7, 100]).value == 6
    assert math.isnan(over_seeds([1.0]).low)


@pytest.mark.parametrize("seeds", [2, 3, 8])
def test_the_interval_over_training_seeds_covers(seeds):
    found = map(over_seeds, np.random.default_rng(0).normal(size=(200, seeds)))
    assert 0.91 < np.mean([low < 0 < high for _, low, high in found]) < 0.99


def test_the_interval_of_seeds_that_agree_keeps_the_noise_of_their_deals():
    unbeaten = intervals.share_interval(100, 100)
    assert intervals.interquartile_mean([unbeaten] * 8, (0, 1)) == pytest.approx(unbeaten)


def test_a_sample_without_spread_has_an_interval_with_a_width():
    rules = war_env.rules(ranks=26, max_battles=10**6)
    match = experiments.compare(rules, ["counter", "random"], 100).matches[0]
    assert (match.wins, match.payoff.high) == (100, 1)
    assert 0.8 < match.payoff.low < 0.95
    mirror = experiments.compare(war_env.rules(ranks=1, suits=2), ["random"] * 2, 100).matches[0]
    assert mirror.payoff.low < mirror.payoff.value == 0 < mirror.payoff.high
    assert mirror.battles.low < mirror.battles.value == 1 < mirror.battles.high


def of_sample(sample, bounds):
    return intervals.mean_interval(sample.mean(), stats.sem(sample) ** 2, len(sample), bounds)


@pytest.mark.parametrize("wins", [0, 1, 20, 49, 50])
def test_wins_and_losses_alone_get_clopper_and_pearsons_interval(wins):
    expected = tuple(stats.binomtest(wins, 50).proportion_ci())
    assert of_sample(1.0 * (np.arange(50) < wins), (0, 1))[1:] == pytest.approx(expected)


@pytest.mark.parametrize(("usual", "rare"), [(1, -1), (1, 0), (-1, 1), (0, 1), (0, -0.5)])
@pytest.mark.parametrize("deals", [10, 200])
def test_a_mean_is_covered_however_rare_its_other_value(usual, rare, deals):
    counts = np.arange(deals + 1)
    samples = (np.where(np.arange(deals) < count, rare, usual) for count in counts)
    _, low, high = np.array([of_sample(sample, (-1, 1)) for sample in samples]).T
    for chance in np.geomspace(0.01 / deals, 0.5, 100):
        truth = usual + chance * (rare - usual)
        assert stats.binom.pmf(counts, deals, chance) @ ((low <= truth) & (truth <= high)) > 0.94


@pytest.mark.parametrize(("mean", "games"), [(0.01, 100), (0.1, 20), (400, 10), (400, 100)])
def test_a_mean_of_rare_wars_or_of_a_few_long_games_is_covered(mean, games):
    samples = np.random.default_rng(0).geometric(1 / (mean + 1), (1000, games)) - 1
    found = [tallies.mean_of(Counter(sample.tolist())) for sample in samples]
    assert np.mean([low <= mean <= high for _, low, high in found]) > 0.94


def test_ratings_give_back_the_strengths_that_made_the_scores():
    elo, pairs = [1700, 1500, 1300], [(0, 1), (0, 2), (1, 2)]
    scores = np.array([1 / (1 + 10 ** ((elo[b] - elo[a]) / 400)) for a, b in pairs])
    ratings = intervals.elo_ratings(pairs, scores, np.zeros((3, 3)), 10**9, 10**9)
    assert [rating.value for rating in ratings] == pytest.approx(elo)


def test_a_few_hands_of_casino_war_that_all_lose_still_cover_the_edge():
    shown = CliRunner().invoke(cli.app, ["casino", "--hands", "3", "--json"]).stdout
    exact, simulated = (json.loads(shown)[key]["tie_bet"] for key in ("exact", "simulated"))
    assert simulated["low"] < exact < simulated["value"] == simulated["high"] == 100
