"""Expert iteration, and the file of the network that it trains."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from scipy import sparse

import war_env
from tests.support import war_json
from war_env import agents
from war_env.agents.master import expert_iteration, storage
from war_env.agents.master.network import SCORE_SCALE, init_weights, layers_of
from war_env.agents.recipes.writing import has_recipe
from war_env.game.state_batch import StateBatch
from war_env.policy import asking

SMALL = war_env.rules(ranks=6, max_battles=500)


def outputs(weights, features):
    layer_1, layer_2, heads = layers_of(weights)
    hidden = np.maximum(np.maximum(features @ layer_1, 0) @ layer_2[:-1] + layer_2[-1], 0)
    return hidden @ heads[:, :-1].T + heads[:, -1]


def test_expert_iteration_learns_to_beat_counter_from_random_weights():
    def wins(decisions):
        expert = agents.iterate(SMALL, f"{decisions}.npz", decisions, learning_rate=0.005)
        return (war_env.simulate(SMALL, [expert, "counter"], 400).payoffs[:, 0] == 1).mean()

    assert wins(1) < 0.4 < 0.6 < wins(50_000)


@pytest.mark.parametrize("preset", ["underdog", "prisoners"])
def test_expert_trains_on_the_features_that_it_plays_with(preset):
    states, rows = StateBatch(war_env.rules(preset), 64), np.arange(64)
    weights, dealt = storage.of_preset(preset).weights, 0
    for _ in range(20):
        dealt = expert_iteration.self_play(states, weights, 0.01, np.uint64(1), dealt)
    legal = states.masks(rows) != 0
    scores = outputs(weights, expert_iteration.feature_matrix(states, legal))[:, 0] / SCORE_SCALE
    played = asking.values(agents.load("expert"), states, rows)[legal]
    assert scores == pytest.approx(played, abs=1e-4)


def test_the_loss_gradient_matches_finite_differences():
    rng, weights = np.random.default_rng(0), init_weights(0).astype(float)
    features = sparse.csr_array(rng.random((6, len(layers_of(weights)[0]))) < 0.05) * 1.0
    returns, step = rng.random(6), 1e-6 * rng.normal(size=len(weights))

    def loss(weights):
        scores, values = outputs(weights, features).T
        score_errors = (scores - SCORE_SCALE * returns).reshape(2, 3)
        return (score_errors.var(axis=1).mean() / 4 + np.mean((values - returns) ** 2)) / 2

    grad = expert_iteration.loss_gradient(weights, features, np.repeat([0, 1], 3), returns)
    assert loss(weights + step) - loss(weights - step) == pytest.approx(2 * grad @ step, rel=1e-3)


def test_the_command_saved_with_a_network_reproduces_its_weights():
    agents.iterate("mini", "first.npz", 600, seed=3)
    agents.iterate(SMALL, "second.npz", 600, start="first.npz")
    made = storage.read(Path("second.npz"))
    assert len(made.commands) == 2
    Path("second.npz").unlink()
    names = war_json(*made.commands[1].split()[1:])
    assert np.array_equal(storage.read(Path("second.npz")).weights, made.weights)
    assert len(war_env.simulate(SMALL, [names["expert"], names["master"]], 1)) == 1
    assert not has_recipe(agents.load(names["expert"]))
    with pytest.raises(ValueError, match="made for other rules"):
        war_env.simulate("classic", names["master"], 1)


def test_iterate_never_replaces_a_network():
    agents.iterate("mini", "mine.npz", 512)
    made = Path("mine.npz").read_bytes(), Path("mine.npz").stat().st_mtime_ns
    agents.iterate("mini", Path("mine.npz").absolute(), 512)
    for rules, start in ((SMALL, None), ("mini", "mine.npz")):
        with pytest.raises(ValueError, match="left alone"):
            agents.iterate(rules, "mine.npz", 512, start)
    assert (Path("mine.npz").read_bytes(), Path("mine.npz").stat().st_mtime_ns) == made


def test_an_interrupted_iterate_resumes_to_the_same_weights_on_one_thread(monkeypatch):
    monkeypatch.setattr("war_env.agents.master.iterate._CHECKPOINT_STEPS", 2, raising=False)
    reports = []

    def report(done, total):
        pools = [own for own in threadpoolctl.threadpool_info() if own["user_api"] == "blas"]
        reports.append((done // 512, {pool["num_threads"] for pool in pools}))
        if len(reports) == 3:
            raise KeyboardInterrupt

    agents.iterate("mini", "start.npz", 512)
    with threadpoolctl.threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        agents.iterate("mini", "mine.npz", 2048, "start.npz", progress=report)
    with pytest.raises(ValueError, match=r"holds the work of `war iterate .*--seed 0"):
        agents.iterate("mini", "mine.npz", 2048, "start.npz", seed=1)
    Path("start.npz").rename("kept.npz")
    agents.iterate("mini", "start.npz", 512, seed=1)
    with pytest.raises(ValueError, match=r"start.npz has changed"):
        agents.iterate("mini", "mine.npz", 2048, "start.npz")
    Path("kept.npz").replace("start.npz")
    agents.iterate("mini", "mine.npz", 2048, "start.npz", progress=report)
    assert reports == [(step, {1}) for step in (1, 2, 3, 3, 4)]
    agents.iterate("mini", "whole.npz", 2048, "start.npz")
    assert np.array_equal(*(storage.read(Path(f"{n}.npz")).weights for n in ("mine", "whole")))
    assert sorted(os.listdir()) == ["mine.npz", "start.npz", "whole.npz"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": "bettelmann"}, "nothing to learn"),
        ({"rules": war_env.rules(players=5)}, "at most 4 players"),
        ({"decisions": 0}, "decisions must be"),
        ({"learning_rate": -1}, "learning_rate must be"),
        ({"start": "clasic"}, "no file clasic"),
        ({"out": "nowhere/mine.npz"}, "cannot write"),
        ({"out": "notes.txt"}, "left alone"),
    ],
)
def test_iterate_refuses_bad_input_before_any_work(arguments, message):
    Path("notes.txt").write_text("mine")
    with pytest.raises(ValueError, match=message):
        agents.iterate(**{"rules": "mini", "out": "mine.npz", "decisions": 10**9} | arguments)
    assert Path("notes.txt").read_text() == "mine"


def about(**changes):
    stored = {"kind": "war-env expert", "format": 1, "rules": {}, "commands": []} | changes
    return {"about": np.frombuffer(json.dumps(stored).encode(), np.uint8)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"about": np.zeros(3)}, "not a file of `war iterate`"),
        (about(format=2), "later war-env"),
        (about(rules=None), "rules or commands are missing"),
        ({"layer_1": np.zeros((3, 3), np.float16)}, "layer 1"),
        ({"layer_2": np.full((2, 33), np.nan, np.float16)}, "layer 2"),
    ],
)
def test_a_damaged_network_file_is_refused(changes, message):
    np.savez("mine.npz", **dict(np.load(storage.SHIPPED_EXPERTS / "mini.npz")) | changes)
    with pytest.raises(ValueError, match=message):
        agents.load("master:weights=mine.npz")
