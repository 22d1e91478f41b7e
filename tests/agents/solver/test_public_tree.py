"""Exact exploitability with perfect recall, under `secret_order`."""

import json

import numpy as np
import pyspiel
import pytest
from typer.testing import CliRunner

import war_env
from tests.support import ROOT, SLOW
from war_env import agents
from war_env.envs.openspiel import as_policy
from war_env.experiments.cli import app

MOST_CARDS = {"at_limit": "most_cards"}


def secret(ranks, suits, max_battles, **more):
    return war_env.rules(
        ranks=ranks, suits=suits, max_battles=max_battles, secret_order=True, **more
    )


def solve(*arguments):
    return CliRunner().invoke(app, ["solve", "--secret-order", *arguments], catch_exceptions=False)


class Arbitrary:
    """A random policy: its probabilities are a fixed and jagged function of its observation."""

    def __init__(self, history=0):
        self.history = history

    def probabilities(self, observations, masks):
        mix = np.random.default_rng(0).normal(size=(observations.shape[1], masks.shape[1]))
        weights = np.exp(2 * np.sin(9 * observations @ mix)) * masks
        return weights / weights.sum(axis=1, keepdims=True)

    def act(self, observations, masks):
        return self.probabilities(observations, masks).argmax(axis=1)


class Tabulated:
    """Asks an agent for its probabilities at each of OpenSpiel's states, one at a time."""

    def __init__(self, agent):
        self.agent = agents.load(agent)

    def action_probabilities(self, state):
        if state._node.over:  # a game without a decision still takes one action in OpenSpiel
            return {0: 1.0}
        states, row = state._node.states.copy(), np.zeros(1, np.int64)
        chances = self.agent._probabilities(states, row)[0]
        return {action: chances[action] for action in state.legal_actions()}


def openspiels(rules, policy_for):
    game = pyspiel.load_game("war_classic", vars(rules))
    policy, table, stack = policy_for(game), {}, [game.new_initial_state()]
    while stack:
        state = stack.pop()
        if state.current_player() >= 0 and (key := state.information_state_string()) not in table:
            table[key] = list(policy.action_probabilities(state).items())
        stack += [state.child(action) for action in state.legal_actions()]
    return pyspiel.exploitability(game, pyspiel.TabularPolicy(table))


@pytest.mark.parametrize(
    ("rules", "states", "value"),
    [
        (secret(3, 2, 6), 378, 0.119444),
        (secret(3, 2, 7, **MOST_CARDS), 648, 0.108333),
        (secret(4, 2, 6), 513_420, 0.061659),
        (secret(4, 2, 8, **MOST_CARDS), 6_997_460, 0.115061),
    ],
)
def test_the_response_to_random_has_the_figures_of_an_independent_program(rules, states, value):
    options = [
        f"--{k.replace('_', '-')}={vars(rules)[k]}" for k in ("ranks", "max_battles", "at_limit")
    ]
    found = json.loads(solve("random", "--json", *options).stdout)
    assert found["information_states"] == states
    assert round(found["exploitability"]["random"], 6) == value


@pytest.mark.parametrize(
    ("rules", "agent"),
    [
        pytest.param(secret(3, 2, 5, face_down=0, **MOST_CARDS), Arbitrary(), marks=SLOW),
        pytest.param(secret(3, 2, 5, face_down=0, split="colours"), Arbitrary(6), marks=SLOW),
        (secret(3, 2, 4, face_down=0, split="colours", **MOST_CARDS), "own_last:epsilon=0.2"),
        (secret(2, 2, 5, jokers=1, leftovers="dealt", out_of_cards="borrow"), Arbitrary(6)),
        (secret(5, 1, 5, weakest_beats_strongest=True, **MOST_CARDS), "seat_order"),
    ],
)
def test_openspiels_best_response_wins_the_same(rules, agent):
    expected = openspiels(rules, lambda _: Tabulated(agent))
    assert expected > 0.001
    assert agents.exploitability(rules, agent) == pytest.approx(expected, abs=1e-7)


def test_a_mixture_is_met_as_a_whole_by_a_response_that_learns_who_plays():
    from open_spiel.python.algorithms.policy_aggregator import PolicyAggregator

    rules, members = secret(4, 1, 6, **MOST_CARDS), ["high_first", "low_first"]

    def aggregated(game):
        policies = [as_policy(game, member) for member in members]
        return PolicyAggregator(game).aggregate([0, 1], [policies] * 2, [[0.25, 0.75]] * 2)

    found = agents.exploitability(rules, "high_first + 3*low_first")
    assert found == pytest.approx(openspiels(rules, aggregated), abs=1e-7)
    assert found < min(agents.exploitability(rules, member) for member in members)


def test_a_recurrent_network_is_taken_through_its_earlier_decisions():
    import torch

    rules = secret(2, 2, 5, jokers=1, leftovers="dealt", out_of_cards="borrow")
    size = war_env.env(rules).observation_space("player_0")["observation"].shape[0]

    class Recurrent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.cell = torch.nn.Linear(size + 4, 4)

        def initial_state(self, rows):
            return torch.zeros(rows, 4)

        def forward(self, observations, state):
            state = torch.sin(9 * self.cell(torch.cat([observations, state], 1)))
            return state, state

    torch.manual_seed(0)
    agents.export(Recurrent(), "net", rules)
    agent = agents.load("net")
    assert agent.stateful
    expected = openspiels(rules, lambda game: as_policy(game, agent, samples=1))
    assert expected > 0.001
    assert agents.exploitability(rules, agent) == pytest.approx(expected, abs=1e-7)


def test_an_agent_without_a_memory_is_asked_in_batches_and_once_for_each_observation():
    batches, policy, reports = [], Arbitrary(), []
    answer = policy.probabilities
    policy.probabilities = lambda seen, masks: batches.append(seen) or answer(seen, masks)
    rules = secret(4, 2, 7, **MOST_CARDS)
    agents.exploitability(rules, policy, progress=lambda *told: reports.append(told))
    seen = np.concatenate(batches)
    assert len(seen) < 1.01 * len({row.tobytes() for row in seen})
    assert len(batches) < len(seen) / 100
    assert [done for done, _, _ in reports] == list(range(reports[0][1]))


@pytest.mark.parametrize(
    ("rules", "agent", "message"),
    [
        (secret(4, 2, 10_000), "random", r"=10 has [\d,]+ information states.* that fits is 9;"),
        (
            war_env.rules("secret"),
            "random",
            "different battles; no max_battles fits; `war exploit`",
        ),
        (secret(3, 2, 5, players=3), "random", "players=2"),
        (secret(3, 2, 5, prisoners=True), "random", "prisoners"),
        (secret(3, 2, 5), "search", "no exact best response to search: .* lower bound"),
        (secret(3, 2, 5), "counter + search", "probabilities are unknown"),
    ],
)
def test_what_has_no_exact_exploitability_is_refused_with_the_cause(rules, agent, message):
    with pytest.raises(ValueError, match=message):
        agents.exploitability(rules, agent)


def test_solve_sends_a_short_secret_game_to_what_can_solve_it():
    with pytest.raises(ValueError, match='kind = "equilibrium" solves it'):
        agents.solve(secret(3, 2, 7, **MOST_CARDS))


def test_war_solve_names_the_rules_of_a_table_that_is_given_without_them():
    done = CliRunner().invoke(app, ["solve", str(ROOT / "tests/stored/format_5/cfr")])
    assert "was made for other rules" in str(done.exception)


def test_war_solve_calls_the_figure_of_an_agent_without_probabilities_a_bound():
    shown = solve("random", "search:rollouts=1", "--ranks", "2", "--max-battles", "3").stdout
    exact, bounds = shown.split("Lower bounds")
    assert ("random" in exact, "search" in exact, "search" in bounds) == (True, False, True)
