from unittest import mock

import numpy as np
import pytest
from typer.testing import CliRunner

import war_env
from war_env.agents.solver import iteration
from war_env.agents.solver.nodes import FIRST_NODE, WON_NODE
from war_env.experiments.cli import app
from war_env.experiments.evaluation.measures.comparison import default_agents
from war_env.support.checks import WarWarning


def solve(*arguments):
    return CliRunner().invoke(app, ["solve", *arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["--preset", "classic", "--deal", "2 3 4 5 6 7 8 / 9 10 J Q K A"],
            "this deal of 13 cards",
        ),
        (["--preset", "classic"], "13 ranks x 4 suits would need .* `war exploit`"),
        (["counter", "--ranks", "4", "--suits", "4"], "would need .* `war exploit`"),
        (["--deal", "A K 2 / Q 5"], "add --preset classic"),
    ],
)
def test_a_refusal_names_what_is_too_large(arguments, message):
    with pytest.raises(ValueError, match=message):
        solve(*arguments)


def test_a_deck_that_leaves_a_card_out_says_so():
    with pytest.warns(WarWarning, match="leaves out 1"):
        assert solve("random", "--ranks", "3", "--suits", "1").exit_code == 0


@pytest.mark.filterwarnings("error::war_env.support.checks.WarWarning")
def test_a_deck_whose_last_card_is_dealt_is_solved_whole_and_without_a_warning():
    deck = ["--ranks", "3", "--suits", "1", "--jokers", "2", "--leftovers", "dealt"]
    assert "60 deals" in solve("random", *deck).output


@pytest.mark.parametrize(
    ("agent", "rules", "instead"),
    [
        ("exact", war_env.rules("mini", secret_order=True), "hides information"),
        ("exact", war_env.rules("mini", at_limit="most_cards"), "use at_limit='cut'"),
        ("trained", war_env.rules("secret", face_down=2), "war train"),
    ],
)
def test_an_agent_that_cannot_play_the_rules_says_what_to_use(agent, rules, instead):
    with pytest.raises(ValueError, match=instead):
        war_env.simulate(rules, agent)


@pytest.mark.parametrize("preset", ["secret", "pyanitsa"])
def test_a_comparison_leaves_trained_out_where_none_is_shipped(preset):
    assert "trained" in default_agents(war_env.rules(preset))
    assert "trained" not in default_agents(war_env.rules(preset, face_down=2))


def a_loop_that_is_left_for_a_win(chance):
    """One node between battles, which leads back to itself unless the responder wins."""
    edges = np.array([[2 * FIRST_NODE, 2 * WON_NODE]] * 2, np.uint32)
    offsets, weights = np.array([0] * (FIRST_NODE + 1) + [2]), np.array([1 - chance, chance])
    return iteration.Mdp(offsets, edges, weights, np.ones(FIRST_NODE + 1, bool))


@pytest.mark.parametrize(("chance", "factored"), [(1e-9, iteration.MAX_FACTORED), (2e-4, 0)])
def test_values_that_rise_slowly_are_found(chance, factored, monkeypatch):
    monkeypatch.setattr(iteration, "MAX_FACTORED", factored)
    value, _ = iteration.respond(a_loop_that_is_left_for_a_win(chance), FIRST_NODE, FIRST_NODE, 0)
    assert value == pytest.approx(1)


def test_too_many_values_that_would_not_settle_are_refused_after_few_sweeps(monkeypatch):
    sweep = mock.Mock(wraps=iteration._raise_values)
    monkeypatch.setattr(iteration, "_raise_values", sweep)
    monkeypatch.setattr(iteration, "MAX_FACTORED", 0)
    with pytest.raises(ValueError, match=r"do not settle.*temperature=0"):
        iteration.respond(a_loop_that_is_left_for_a_win(1e-7), FIRST_NODE, FIRST_NODE, 0)
    assert sweep.call_count <= 2000


def test_the_response_to_a_sharp_network_can_expect_the_value_that_it_claims():
    response = war_env.agents.best_response("mini", sharp := "trained:temperature=1")
    found = war_env.agents.expectation("mini", [response, sharp])
    assert response.value == pytest.approx(found.payoffs[0], abs=1e-8)


def test_an_expectation_that_rounding_would_decide_is_refused():
    response = war_env.agents.best_response("mini", sharp := "trained:temperature=0.3")
    with pytest.raises(ValueError, match=r"does not settle.*`war simulate`"):
        war_env.agents.expectation("mini", [response, sharp])
