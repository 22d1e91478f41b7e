import csv
import json

import numpy as np
import pytest

import war_env
from war_env import experiments
from war_env.experiments.evaluation.tables import json_ready

CIRCLE = ["high_first", "low_first", "own_last"]


@pytest.fixture(scope="module")
def circle():
    return experiments.compare("classic", CIRCLE, games=6000)


def test_the_circle_of_fixed_orders_is_found(circle):
    assert circle.cycles == [tuple(CIRCLE)]
    assert min(circle.nash.values()) > 0.1
    assert circle.payoffs @ list(circle.nash.values()) == pytest.approx([0, 0, 0], abs=1e-9)
    assert "A circle: high_first beats low_first, which beats own_last, which" in str(circle)
    assert "Elo fits badly" in str(circle)


def test_the_matrix_and_the_json_follow_the_match_ups(circle):
    payoffs = circle.payoffs
    assert payoffs[np.triu_indices(3, 1)].tolist() == [m.payoff.value for m in circle.matches]
    assert (payoffs == -payoffs.T).all()
    stored = json.loads(json.dumps(json_ready(circle.to_dict())))
    assert (stored["agents"], stored["cycles"]) == (CIRCLE, [CIRCLE])
    assert (stored["payoffs"], stored["alpha_rank"]) == (payoffs.tolist(), circle.alpha_rank)
    assert abs(stored["elo_misfit"]["predicted"] - stored["elo_misfit"]["payoff"]["value"]) > 0.05


def test_a_circle_that_may_be_luck_is_not_reported():
    few = [experiments.compare("classic", CIRCLE, games=100, seed=seed) for seed in range(8)]
    assert any((each.payoffs[[0, 1, 2], [1, 2, 0]] > 0).all() for each in few)
    assert not any(each.cycles or each.to_dict()["elo_misfit"] for each in few)


def test_a_copy_of_an_agent_does_not_change_the_nash_mixture(circle):
    copied = experiments.compare("classic", [*CIRCLE, "high_first"], games=6000).nash
    copied["high_first"] += copied.pop("high_first (2)")
    assert copied == pytest.approx(circle.nash)


def test_a_comparison_of_more_than_two_players_has_payoffs_but_no_mixtures():
    found = experiments.compare(war_env.rules("mini", players=4), ["counter", "random"], games=200)
    assert [found.payoffs[0, 1], found.payoffs[1, 0]] == [m.payoff.value for m in found.matches]
    assert (found.nash, found.alpha_rank, found.cycles) == ({}, {}, [])


def measures(config, folder):
    found = {}
    for row in csv.DictReader(experiments.run(config, folder).read_text().splitlines()):
        found.setdefault(row["measure"], {})[row["agent"]] = row["value"]
    return found


def test_a_tournament_reports_its_population(circle, tmp_path):
    found = measures({"agents": CIRCLE, "games": 6000}, tmp_path / "run")
    for measure in ("nash", "alpha_rank"):
        weights = {name: float(weight) for name, weight in found[measure].items()}
        assert weights == pytest.approx(getattr(circle, measure))
    page = (tmp_path / "run" / "report.html").read_text()
    assert found["circle"][", ".join(CIRCLE)] in page
    assert "Elo fits these results badly" in page
    assert (tmp_path / "run" / "plots" / "win_rates_0.png").exists()


def test_agents_and_their_opponents_are_two_populations(tmp_path):
    sides = {"agents": ["low_first", "exact"], "against": ["random", "counter"]}
    found = measures({"preset": "mini", **sides}, tmp_path / "run")
    assert found["nash"] == {"low_first": "0", "exact": "1"}
    assert found["opponent_nash"] == {"random": "0", "counter": "1"}
    assert float(found["opponent_alpha_rank"]["counter"]) > 0.99
