"""A limit on battles is heeded or refused."""

import pytest
from typer.testing import CliRunner

import war_env
from war_env import experiments
from war_env.experiments.cli import app

REFUSAL = "cannot heed max_battles=2; leave that out"


def solve(*arguments):
    return CliRunner().invoke(app, ["solve", *arguments], catch_exceptions=False).stdout


@pytest.mark.parametrize("arguments", [[], ["counter"], ["--deal", "A K J Q / K Q A J"]])
def test_war_solve_refuses_a_limit_on_battles(arguments):
    with pytest.raises(ValueError, match=REFUSAL):
        solve(*arguments, "--max-battles", "2")


def test_war_solve_takes_a_limit_that_stops_only_endless_games():
    deck = ["counter", "--ranks", "3", "--suits", "2"]
    title, *figures = solve(*deck, "--max-battles", "100000").splitlines()
    assert "90 deals" in title
    assert figures == solve(*deck).splitlines()[1:]


def test_a_census_heeds_a_limit_on_battles():
    found = experiments.census(war_env.rules("mini", max_battles=2), "high_first")
    assert found.longest.battles == 2
    assert (found.cut > found.deals / 2, found.cycles) == (True, 0)
