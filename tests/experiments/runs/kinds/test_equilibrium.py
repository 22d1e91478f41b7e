"""kind = "equilibrium", on which the study `secrecy_small` rests."""

import csv

import pytest

from war_env import experiments
from war_env.experiments.evaluation.measures import equilibrium

SIX_CARDS = {"kind": "equilibrium", "rules": {"ranks": 3, "suits": 2}}


def test_perfect_public_play_is_exploitable_only_in_secret_and_cfr_mixes(tmp_path):
    config = SIX_CARDS | {"iterations": 30, "agents": ["high_first"]}
    config["sweep"] = {"secret_order": [False, True]}
    results = experiments.run(
        config, tmp_path / "run", overrides={"rules.max_battles": 5}, workers=1
    )
    found = {
        (row["secret_order"], row["measure"], row["against"] or row["agent"]): float(row["value"])
        for row in csv.DictReader(results.read_text().splitlines())
    }
    assert found["false", "exploitability", "public optimum"] == 0
    assert found["true", "exploitability", "public optimum"] == pytest.approx(2 / 90)
    assert 0 < found["true", "exploitability", "cfr"] < 0.005
    assert found["true", "high_first_rate", "A over K"] == pytest.approx(0.5, abs=0.05)
    # A fixed order hides nothing from a best response.
    fixed = [found[secret, "exploitability", "high_first"] for secret in ("false", "true")]
    assert fixed[0] == fixed[1] > 0.1
    assert "first pot" in (results.parent / "report.html").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rules": {}}, "over .* states.*lower max_battles"),
        ({"rules": {"ranks": 4, "suits": 2, "max_battles": 9}}, "about .* states"),
        ({"rules": {"ranks": 3, "suits": 1, "players": 3}}, "2 players"),
        ({"agents": ["counter + random"]}, "policy_aggregator"),
        ({"against": ["random"]}, "no use"),
        ({"rules": {"ranks": 3, "suits": 2, "max_battles": 6}, "iterations": 10**5}, "at most 4"),
        ({"seed": 1}, "seed: .*no use"),
        ({"iterations": 0}, "iterations"),
    ],
)
def test_what_it_cannot_do_is_refused_before_any_work(changes, message):
    with pytest.raises(ValueError, match=message):
        experiments.dry_run(SIX_CARDS | {"rules": {"ranks": 2, "max_battles": 2}} | changes)


def test_a_tree_that_outgrows_its_estimate_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(equilibrium, "_MAX_MOVES", 3)
    with pytest.raises(ValueError, match="longer games"):
        experiments.run(SIX_CARDS, tmp_path / "run", overrides={"rules.max_battles": 3}, workers=1)
