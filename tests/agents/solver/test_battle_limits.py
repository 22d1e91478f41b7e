"""A limit on battles is heeded or refused."""

import pytest
from typer.testing import CliRunner

import war_env
from war_env import agents, experiments
from war_env.experiments.cli import app

REFUSAL = "cannot heed max_battles=2; leave that out"


def solve(*arguments):
    return CliRunner().invoke(app, ["solve", *arguments], catch_exceptions=False).stdout


@pytest.mark.parametrize("arguments", [[], ["counter"], ["--deal", "A K J Q / K Q A J"]])
def test_war_solve_refuses_a_limit_on_battles(arguments):
    with pytest.raises(ValueError, match=REFUSAL):
        solve(*arguments, "--max-battles", "2")


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (agents.solve, []),
        (agents.solve_deal, ["A K / Q J"]),
        (agents.best_response, ["counter"]),
        (agents.exploitability, ["counter"]),
        (agents.expectation, ["counter"]),
    ],
)
def test_the_solvers_functions_refuse_a_limit_on_battles(function, arguments):
    with pytest.raises(ValueError, match=REFUSAL):
        function(war_env.rules("mini", max_battles=2), *arguments)


@pytest.mark.parametrize("kind", ["solve", "league"])
def test_a_config_that_solves_refuses_a_limit_on_battles_at_any_point(kind):
    config = {"kind": kind, "preset": "mini", "sweep": {"max_battles": [10_000, 2]}}
    with pytest.raises(ValueError, match=REFUSAL):
        experiments.dry_run(config)


def test_a_study_of_decisions_gives_no_exact_payoff_under_a_limit_on_battles():
    config = {"kind": "decisions", "preset": "mini", "sweep": {"max_battles": [10_000, 2]}}
    work = experiments.dry_run(config)["work"]
    assert ["the best response" in each["work"] for each in work] == [True, False]


def test_war_solve_takes_a_limit_that_stops_only_endless_games():
    deck = ["counter", "--ranks", "3", "--suits", "2"]
    title, *figures = solve(*deck, "--max-battles", "100000").splitlines()
    assert "90 deals" in title
    assert figures == solve(*deck).splitlines()[1:]


def test_a_census_heeds_a_limit_on_battles():
    found = experiments.census(war_env.rules("mini", max_battles=2), "high_first")
    assert found.longest.battles == 2
    assert (found.cut > found.deals / 2, found.cycles) == (True, 0)
