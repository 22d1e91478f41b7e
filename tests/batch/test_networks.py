"""Networks that the engine plays itself choose as they do when Python asks them."""

import itertools
import pickle

import numpy as np
import pytest

import war_env
from tests.support import random_legal
from war_env import agents
from war_env.agents.networks.network import Network
from war_env.engine.drivers import networks
from war_env.game.state_batch import StateBatch
from war_env.observation import layout
from war_env.policy.seating import Seating


def network(rules, widths, view="counting", history=0, seed=0):
    rules, rng = war_env.rules(rules), np.random.default_rng(seed)
    sizes = [layout(rules, view, history).size, *widths, rules.top_rank + 1]
    layers = [rng.normal(size=(a + 1, b)) for a, b in itertools.pairwise(sizes)]
    return Network(rules, view, history, layers)


def in_fixed_order(layers, numbers):
    for layer in layers:
        active, sums = np.flatnonzero(numbers > 0), layer[-1].copy()
        terms = [*(numbers[active, None] * layer[active]), 0, 0, 0]
        for at in range(0, len(active), 4):
            sums += (terms[at] + terms[at + 1]) + (terms[at + 2] + terms[at + 3])
        numbers = sums
    return numbers


@pytest.mark.parametrize("widths", [[], [1], [63, 64], [65, 16, 200], [128, 17, 80, 3]])
def test_logits_are_summed_in_one_order(widths):
    own, (seen, masks, _) = network("classic", widths), war_env.Batch("classic", 8).observe()
    expected = [in_fixed_order(own.layers, row) for row in seen]
    assert np.array_equal(own.scores(seen, masks), np.where(masks, expected, -np.inf))


def opponents():
    league = [network("classic", [20], seed=1), network("classic", [9, 70], "table", 5)]
    return [
        ("classic", "trained", {}),
        ("classic", dict.fromkeys([*league, "trained", "counter"], 1), {"threads": 2}),
        ("prisoners", ["trained", network("prisoners", [8])], {"seat": 1, "reward": "cards"}),
        (["classic", "peace"], network("classic", [8], "cards"), {"view": "cards"}),
    ]


@pytest.mark.parametrize("case", range(4))
def test_a_batch_plays_the_same_without_python(case, monkeypatch):
    rules, opponent, options = opponents()[case]
    with monkeypatch.context() as patch:
        patch.setattr(Seating, "networks", lambda *_: None)
        asked = war_env.Batch(rules, 16, opponent=opponent, **options)
    compiled = war_env.Batch(rules, 16, opponent=opponent, **options)
    rng, masks = np.random.default_rng(0), asked.observe()[1]
    for step in range(400):
        actions = random_legal(masks, rng)
        with monkeypatch.context() as patch:
            patch.setattr(Network, "_network", lambda *_: None)
            expected = asked.step(actions)
        with monkeypatch.context() as patch:
            patch.delattr(Seating, "answer")
            patch.delattr(StateBatch, "copy")
            got = compiled.step(actions)
        assert all(map(np.array_equal, got, expected)), step
        masks = got.masks
        if step == 200:
            compiled = pickle.loads(pickle.dumps(compiled))


def test_opponents_can_change_between_networks_and_python():
    batches = [war_env.Batch("mini", 8, opponent="trained") for _ in range(2)]
    asked = agents.load("trained:temperature=1e-9")
    for both in [("counter", "counter"), ("trained", asked), (asked, "trained")]:
        for batch, opponent in zip(batches, both, strict=True):
            batch.set_opponent(opponent)
        for _ in range(100):
            actions = batches[0].observe()[1].argmax(axis=1)
            assert all(map(np.array_equal, *(batch.step(actions) for batch in batches)))


def test_a_step_of_a_large_network_takes_several_calls(monkeypatch):
    large = network("classic", [2048, 2048])
    size = 4 * networks.WEIGHTS_PER_CALL // sum(layer.size for layer in large.layers)
    got = war_env.Batch("classic", size, opponent=large).observe()
    monkeypatch.setattr(Seating, "networks", lambda *_: None)
    assert all(map(np.array_equal, got, war_env.Batch("classic", size, opponent=large).observe()))


@pytest.mark.parametrize("case", range(3))
def test_a_simulation_plays_the_same_without_python(case, monkeypatch):
    rules, own, _ = opponents()[case]
    table = [*own, "random"] if isinstance(own, list) else ["own_last", own]
    with monkeypatch.context() as patch:
        patch.setattr(Seating, "networks", lambda *_: None)
        expected = war_env.simulate(rules, table, 40, first=5)
    monkeypatch.delattr(Seating, "answer")
    got = war_env.simulate(rules, table, 40, first=5)
    for name in ("payoffs", "outcome", "battles", "period", "cards"):
        assert np.array_equal(getattr(got, name), getattr(expected, name)), name
