"""A JAX policy plays wherever an agent does."""

import pickle

import cloudpickle
import jax.numpy as jnp
import numpy as np
import pytest

import war_env
import war_env.jax
from tests.support import Lowest, same_results
from war_env import agents, experiments
from war_env.jax import as_agent

RULES = war_env.rules("mini", max_battles=30)
LOWEST = -np.arange(5.0)


def constant(params, observations):
    return jnp.broadcast_to(params, (len(observations), len(params)))


class Alternating:
    """Its highest card at a seat's first decision, its lowest at the second, and so on."""

    stateful = True

    def __init__(self):
        self.turns = {}

    def act(self, observations, masks, episodes):
        turns = np.array([self.turns.get(episode, 0) for episode in episodes])
        self.turns |= dict(zip(episodes, turns + 1, strict=True))
        return np.where(turns % 2, masks.argmax(1), 4 - masks[:, ::-1].argmax(1))


def alternating(params, observations, state):
    """With a count that float32 could not hold, and a state that does not start at zero."""
    logits = jnp.where(state["turns"][:, None] % 2, -params, params) * state["signs"][:, :1]
    return logits, "a value", state | {"turns": state["turns"] + 1}


ALTERNATING = {"initial_state": {"turns": 2**30 + 1, "signs": np.ones(3, np.float16)}}


def results(agent, **options):
    return war_env.simulate(RULES, [agent, "random"], 150, **options)


def test_it_reads_the_view_of_the_env_and_is_compiled_for_one_batch_size():
    weights, shapes = np.random.default_rng(0).normal(size=(81, 5)).round(), []

    def apply(params, observations):
        shapes.append((observations.shape, observations.dtype))
        return params["activation"](observations @ params["weights"]), "a value"

    class InNumpy:
        view, history, dtype = "cards", 2, "uint8"

        def act(self, observations, masks):
            return np.where(masks, -(observations @ weights), -np.inf).argmax(1)

    params = {"weights": weights.copy(), "activation": jnp.negative}
    agent = as_agent(apply, params, "mini", history=2, dtype="uint8")
    params["weights"][:] = 0  # the agent has a copy
    assert same_results(results(agent, threads=2), results(InNumpy()))
    assert shapes == [((64, 81), np.uint8)]


def test_a_recurrent_policy_has_a_state_for_each_game_and_seat():
    agent = as_agent(alternating, LOWEST, "mini", **ALTERNATING)
    assert same_results(results(agent), results(Alternating()))
    ours, theirs = (war_env.simulate(RULES, own, 100) for own in (agent, Alternating()))
    assert same_results(ours, theirs)


def test_a_pickled_agent_goes_on_with_its_state_and_workers_take_a_lambda():
    agent = as_agent(alternating, LOWEST, "mini", **ALTERNATING)
    seen, masks = np.zeros((1, 77), np.float32), np.ones((1, 5))
    assert agent.act(seen, masks, [7]) == 4
    assert pickle.loads(pickle.dumps(agent)).act(seen, masks, [7]) == 0
    sent = cloudpickle.dumps(as_agent(lambda *given: constant(*given), LOWEST, "mini"))
    assert same_results(results(pickle.loads(sent)), results(Lowest()))


def test_its_probabilities_follow_the_temperature_and_allow_exact_analysis():
    agent = as_agent(constant, np.log([9, 1, 2, 9, 3.0]), "mini", temperature=0.5)
    chances = agent.probabilities(np.zeros((1, 77), np.float32), [[0, 1, 1, 0, 1]])
    assert chances[0] == pytest.approx(np.array([0, 1, 4, 0, 9]) / 14)
    rules = war_env.rules(ranks=3, suits=2)
    uniform = as_agent(constant, np.zeros(4), rules, temperature=1)
    assert agents.exploitability(rules, uniform) == pytest.approx(0.228307, abs=1e-6)


def test_it_enters_compare_and_exploit_and_other_weights_are_other_work():
    agent = as_agent(constant, LOWEST, "mini", name="mine")
    (ours,), (theirs,) = (
        experiments.compare(RULES, [own, "counter"], games=100).matches for own in (agent, Lowest())
    )
    assert (ours.agent, ours.wins, ours.losses) == ("mine", theirs.wins, theirs.losses)
    assert experiments.exploit(RULES, agent, 200, rollouts=1, out="found").match.payoff.value > 0
    with pytest.raises(ValueError, match="mine"):
        other = as_agent(constant, -LOWEST, "mini", name="mine")
        experiments.exploit(RULES, other, 200, rollouts=1, out="found")


def test_it_enters_evaluate_only_with_the_view_and_the_rules_that_a_task_allows():
    rules = experiments.task("secret_small").test_rules[0]
    scores = [
        experiments.evaluate(own, "secret_small").exploitability
        for own in (as_agent(constant, LOWEST, rules), Lowest())
    ]
    assert scores[0] == pytest.approx(scores[1])
    with pytest.raises(ValueError, match="cards"):
        experiments.evaluate(as_agent(constant, np.zeros(14)), "memory")
    with pytest.raises(ValueError, match="holds out"):
        experiments.evaluate(as_agent(constant, np.zeros(14), ["classic", "peace"]), "transfer")


@pytest.mark.parametrize(
    ("apply", "options", "message"),
    [
        (LOWEST, {}, "apply must be a function"),
        (constant, {"rules": "classic"}, r"logits of shape \(64, 14\), not \(64, 5\)"),
        (lambda params, seen: {"logits": params}, {}, "not dict"),
        (lambda params, seen: seen[:, :5] - seen[:, :5].mean(0), {}, "depend on the other rows"),
        (lambda params, seen, state: seen[:, :5], {"initial_state": 0}, "a next state of shape"),
        (lambda params, seen: seen @ np.ones((80, 5)), {}, "77 numbers of view='cards' with hist"),
        (constant, {"temperature": -1}, "temperature must be"),
        (constant, {"rules": ["mini", "classic"]}, "one shape"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused_at_once(apply, options, message):
    with pytest.raises(ValueError, match=message):
        as_agent(apply, LOWEST, **{"rules": "mini"} | options)
