import csv

import numpy as np
import pytest

import war_env
from war_env import experiments
from war_env.experiments.evaluation.measures import stakes


def test_noise_does_not_pass_for_a_change():
    noise = np.random.default_rng(0).normal(0, 0.05, (20_000, 2))
    root_mean_square, at_most = stakes.changes((noise + 0.02).tolist())
    assert root_mean_square.low < 0.02 < root_mean_square.high < 0.022 < at_most.low


def test_one_order_changes_about_ten_points_with_twelve_cards():
    games = [stakes.measure(war_env.rules(ranks=3), 0, index, 1000) for index in range(300)]
    _, mean = stakes.changes([game["leads"] for game in games if game["pots"]])
    assert mean.value == pytest.approx(0.10, abs=0.025)


def test_a_small_deck_also_gets_its_best_response():
    config = {"kind": "decisions", "preset": "mini", "rules": {"ranks": 3}, "games": 800}
    results = experiments.run(config | {"agents": ["counter"], "rollouts": 10}, "out")
    rows = {row["measure"]: row for row in csv.DictReader(results.read_text().splitlines())}
    assert float(rows["exact_payoff"]["value"]) == pytest.approx(0.228307, abs=1e-6)
    assert rows["pots_to_order"]["n"] == "20"
    assert rows["payoff"]["n"] == "800"


def test_rules_with_more_to_a_position_than_its_piles_are_refused():
    with pytest.raises(ValueError, match="no prisoners"):
        experiments.dry_run({"kind": "decisions", "rules": {"prisoners": True}})
