import dataclasses
import random

import numpy as np
import pytest

import war_env
from tests.agents.solver.test_solver import SMALL, Wavering, tiny_rules
from tests.support import Lowest
from war_env import agents, experiments
from war_env.agents.solver import expectation

FIXED = ["high_first", "seat_order", "own_first", "own_last", "latest_first", "counter", "exact"]


def numbers(found):
    return np.hstack(dataclasses.astuple(found))


@pytest.mark.parametrize("seed", range(22))
def test_for_fixed_strategies_it_is_the_census(seed):
    rules = war_env.rules(tiny_rules(seed), max_battles=10_000)
    players = random.Random(seed).choices([*FIXED, Lowest()], k=2)
    found, counted = agents.expectation(rules, players), experiments.census(rules, players)
    shares = np.array([*counted.wins, counted.draws, counted.cycles]) / counted.deals
    assert [*found.wins, found.draws, found.endless] == pytest.approx(shares)
    assert found.payoffs == pytest.approx([shares[0] - shares[1], shares[1] - shares[0]])
    assert found.battles == pytest.approx(counted.battles)


@pytest.mark.parametrize(
    "players",
    [
        ["random", "random"],
        ["counter", "random"],
        [Wavering(), "seat_order"],
        ["3*high_first + random", "random + counter"],
        ["exact:epsilon=0.3", "random"],
    ],
)
def test_for_random_ones_it_is_the_mean_of_many_games(players):
    found = agents.expectation("mini", players)
    games = war_env.simulate(war_env.rules("mini", max_battles=1000), players, 30_000)
    ended = games.outcome != "cut"
    for exact, sample in (
        (found.payoffs[0], games.payoffs[:, 0]),
        (found.battles, games.battles[ended]),
        (found.endless, ~ended),
    ):
        assert abs(exact - sample.mean()) <= 4 * sample.std() / len(sample) ** 0.5 + 1e-9


def test_a_best_response_can_expect_its_value():
    response = agents.best_response("mini", "random")
    assert agents.expectation("mini", [response, "random"]).payoffs[0] == pytest.approx(
        0.422457, abs=1e-6
    )


@pytest.mark.parametrize("players", ["random", ["own_first", "own_last"]])
def test_the_method_for_large_chains_gives_the_same(players, monkeypatch):
    factored = agents.expectation("mini", players)
    monkeypatch.setattr(expectation, "MAX_FACTORED", 0)
    assert numbers(agents.expectation("mini", players)) == pytest.approx(
        numbers(factored), abs=1e-9
    )


@pytest.mark.parametrize(
    ("rules", "players", "message"),
    [
        ("classic", "random", "would need about .* `war simulate`"),
        (war_env.rules(ranks=4), "random", "Markov chain .* `war simulate`"),
        (SMALL, ["random", "search + counter"], "search has no exact expectation"),
        (SMALL, ["random"], "must be 2 here, not 1"),
        (war_env.rules(SMALL, players=3), "random", "players=2"),
    ],
)
def test_what_has_no_exact_expectation_is_refused(rules, players, message):
    with pytest.raises(ValueError, match=message):
        agents.expectation(rules, players)
