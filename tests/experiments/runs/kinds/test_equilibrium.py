"""kind = "equilibrium", on which the study `secrecy_small` rests."""

import csv
import shutil
from pathlib import Path

import pytest

import war_env
from tests.support import ROOT, python
from war_env import agents, experiments
from war_env.experiments.evaluation.measures import equilibrium
from war_env.experiments.runs.kinds import equilibrium as kind

SIX_CARDS = {"kind": "equilibrium", "rules": {"ranks": 3, "suits": 2}}
SECRET = {"ranks": 3, "suits": 2, "secret_order": True, "max_battles": 7, "at_limit": "most_cards"}
PRISONERS = {"ranks": 2, "suits": 2, "prisoners": True, "max_battles": 3}


def measures(config, out="run", **options):
    results = experiments.run({"kind": "equilibrium"} | config, out, workers=1, **options)
    rows = csv.DictReader(results.read_text().splitlines())
    return {(row["measure"], row["against"] or row["agent"]): float(row["value"]) for row in rows}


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


def test_the_run_folder_is_the_agent_whose_exploitability_is_reported():
    found, rules = measures({"rules": SECRET, "iterations": 30}), war_env.rules(**SECRET)
    assert 0 < found["exploitability", "cfr"] < 0.003
    assert agents.exploitability(rules, "run") == pytest.approx(
        found["exploitability", "cfr"], 1e-5
    )
    assert found["exploitability", "cfr, likeliest action"] == pytest.approx(7 / 90)
    assert war_env.simulate(rules, ["run", "random"], 20_000).payoffs[:, 0].mean() > 0.03
    with pytest.raises(ValueError, match="made for other rules"):
        war_env.simulate(war_env.rules(**SECRET | {"max_battles": 6}), "run")


def test_the_tree_needs_no_openspiel():
    config = {"kind": "equilibrium", "rules": SECRET, "iterations": 1}
    code = "import sys; sys.modules['pyspiel'] = None; import war_env; "
    assert "648 information" in python(f"{code}print(war_env.experiments.dry_run({config}))")


@pytest.mark.parametrize("secret_order", [False, True])
def test_the_public_optimum_and_agents_have_the_figures_of_openspiel(secret_order):
    rules = {"ranks": 5, "suits": 1, "max_battles": 5, "secret_order": secret_order}
    found = measures({"rules": rules, "agents": ["random"], "iterations": 1})
    game = equilibrium.SmallGame.plan(war_env.rules(**rules), [agents.load("random")], 1)
    for name, value in game.solve()["exploitability"]:
        assert "cfr" in name or found["exploitability", name] == pytest.approx(value, abs=1e-8)


def test_a_stopped_run_goes_on_from_its_checkpoint_to_the_same_result(monkeypatch):
    config, begun = {"rules": SECRET, "iterations": 20}, []
    whole = measures(config, "whole")
    monkeypatch.setattr(kind, "_BYTES_PER_ROUND", 10**6)  # five iterations
    iterate_to = kind.CfrPlus.iterate_to

    def watched(solver, iterations):
        begun.append(int(solver.state["iterations"]))
        if begun == [0, 5, 10]:
            raise KeyboardInterrupt
        iterate_to(solver, iterations)

    monkeypatch.setattr(kind.CfrPlus, "iterate_to", watched)
    with pytest.raises(KeyboardInterrupt):
        measures(config)
    assert measures(config) == measures(config) == whole
    assert begun == [0, 5, 10, 10, 15]
    assert not list(Path("run").rglob("checkpoint.npz"))


def test_an_agent_without_probabilities_gets_a_bound_that_is_called_one():
    rules = SECRET | {"ranks": 2, "max_battles": 3}
    found = measures({"rules": rules, "agents": ["search:rollouts=1"], "iterations": 1})
    assert [key[0] for key in found if "search" in key[1]] == ["exploitability_at_least"]


def test_prisoners_go_to_openspiel():
    found = measures({"rules": PRISONERS, "agents": ["random"], "iterations": 20})
    assert found["exploitability", "cfr"] < 0.01 < found["exploitability", "random"]


def test_a_stored_table_is_as_exploitable_as_it_was_and_a_damaged_one_is_refused():
    shutil.copytree(ROOT / "tests" / "stored" / "format_5" / "cfr", "cfr")
    assert round(agents.exploitability(war_env.rules(**SECRET), "cfr"), 6) == 0.002115
    described = Path("cfr/agent.json")
    described.write_text(described.read_text().replace('"ranks": 3', '"ranks": 4'))
    with pytest.raises(ValueError, match="table is damaged, or of another deck"):
        agents.load("cfr")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rules": SECRET | {"ranks": 4, "max_battles": 12}}, "that fits is 9"),
        ({"rules": {"prisoners": True}}, "over .* states.*lower max_battles"),
        ({"rules": {"ranks": 3, "suits": 1, "players": 3}}, "2 players"),
        ({"rules": PRISONERS, "agents": ["counter + random"]}, "policy_aggregator"),
        ({"agents": ["trained"]}, "no `trained` agent"),
        ({"against": ["random"]}, "no use"),
        ({"rules": PRISONERS | {"ranks": 3}, "iterations": 10**5}, "ask for at most"),
        ({"seed": 1}, "seed: .*no use"),
        ({"iterations": 0}, "iterations"),
    ],
)
def test_what_it_cannot_do_is_refused_before_any_work(changes, message):
    with pytest.raises(ValueError, match=message):
        experiments.dry_run({"kind": "equilibrium", "rules": SECRET} | changes)


def test_a_tree_that_outgrows_its_estimate_is_given_up(monkeypatch):
    monkeypatch.setattr(equilibrium, "_MAX_MOVES", 3)
    with pytest.raises(ValueError, match="longer games"):
        measures({"rules": PRISONERS})
