import numpy as np
import pytest
import torch

import war_env
from war_env import agents
from war_env.agents.learners import convolutional, recurrent
from war_env.agents.training.aligned import Actor, FeatureExtractor
from war_env.observation import layout

TINY = {"steps": 600, "n_envs": 8}


def last_weights(folder):
    return np.load(folder / "checkpoint.npz")["model/mlp_extractor.forward_actor.worths.weight"]


@pytest.mark.parametrize(
    "stage", [{"steps": 32_768}, {"steps": 0, "imitate": 32_768, "teacher": "counter"}]
)
def test_the_convolutional_network_learns(stage, tmp_path):
    settings = {"n_envs": 128, "n_steps": 16, "batch_size": 256, "learning_rate": 0.01}
    settings |= {"network": "convolutional", "view": "cards", "reward": "cards", "layers": 32}
    curve = stopped_after(1, agents.train, "mini", tmp_path / "a", **settings, **stage)
    assert curve[-1]["payoff"] > 0.1  # chance gives 0, within about 0.03


def stopped_after(checkpoints, train, *arguments, **settings):
    """The curve of a training that is stopped there, before its slow export."""

    def progress(done, total, curve):
        torch.rand(len(curve))  # which must not bear on the training
        if len(curve) == checkpoints:
            raise KeyboardInterrupt(curve)

    with pytest.raises(KeyboardInterrupt) as stop:
        train(*arguments, progress=progress, **settings)
    return stop.value.args[0]


@pytest.mark.parametrize(("opponent", "checkpoints"), [("self", 3), ("random", 1), ("random", 3)])
def test_a_recurrent_network_resumes_to_the_same_weights(opponent, checkpoints, tmp_path):
    settings = {"network": "recurrent", "view": "table", "history": 8, "layers": 8, "n_envs": 8}
    settings |= {"opponents": opponent, "imitate": 512, "teacher": "counter", "n_steps": 16}
    settings |= {"steps": 300, "checkpoint_steps": 256, "eval_games": 20}
    stopped_after(checkpoints, agents.train, "mini", tmp_path / "stopped", **settings)
    curves = [
        stopped_after(4, agents.train, "mini", tmp_path / name, seed, **settings)
        for name, seed in (("stopped", 0), ("whole", 0), ("other", 2**40))
    ]
    assert curves[0] == curves[1]
    assert [point["steps"] for point in curves[0]] == [256, 512, 768, 896]
    assert np.array_equal(last_weights(tmp_path / "stopped"), last_weights(tmp_path / "whole"))
    assert not np.array_equal(last_weights(tmp_path / "other"), last_weights(tmp_path / "whole"))


def test_a_stopped_learner_goes_on_in_a_folder_with_other_files_and_leaves_no_checkpoint(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    settings = {"steps": 1100, "n_envs": 8, "n_steps": 8}

    def stop(point):
        if point["steps"]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recurrent("mini", 0, tmp_path, settings, stop)
    with pytest.raises(ValueError, match="seed=0, not 1"):
        recurrent("mini", 1, tmp_path, settings)
    _, curve = recurrent("mini", 0, tmp_path, settings)
    assert [point["steps"] for point in curve] == [0, 512, 1024, 1088]
    assert all(abs(point["payoff"]) < 0.9 for point in curve) and curve[1]["payoff"]
    left = {path.name for path in tmp_path.iterdir()}
    assert left == {"notes.txt", "agent.json", "network.onnx", "tensorboard"}


def test_the_convolutional_one_trains_on_several_rule_sets_and_plays_another(tmp_path):
    told, rule_sets = [], ["mini", war_env.rules("mini", low_wins=True)]
    opponent = agents.load("random")  # an object, where other tests give names
    settings = TINY | {"opponent": opponent}
    folder, curve = convolutional(rule_sets, 0, tmp_path / "a", settings, told.append)
    assert told == curve
    assert [(point["steps"], point["against"]) for point in curve] == [
        (0, opponent),
        (512, opponent),
    ]
    assert len(war_env.simulate(war_env.rules("mini", face_down=0), [folder, "random"], 8)) == 8


@pytest.mark.parametrize(
    ("trainer", "rules", "settings", "cause"),
    [
        (convolutional, "three_player", {}, "players=2"),
        (convolutional, war_env.rules("prisoners", players=2), {}, "winnings=bottom"),
        (convolutional, [], {}, "empty"),
        (convolutional, "classic", {"view": "table"}, "shows no piles"),
        (convolutional, "classic", {"pool_size": 5}, "pool_size"),
        (convolutional, "classic", {"imitate": 5}, "16,384"),
        (convolutional, "classic", {"imitate": 1e5, "teacher": "random"}, "to teach"),
        (convolutional, "classic", {"layers": [8, 8]}, "one width"),
        (convolutional, "classic", {"steps": 100}, "16,384"),
        (convolutional, "classic", {"gamma": 2}, "gamma"),
        (convolutional, "classic", {"opponent": "nobody"}, "nobody"),
        (recurrent, "classic", {"history": 0}, "at least 1"),
        (recurrent, "secret", {}, "secret_order"),
    ],
)
def test_what_it_cannot_learn_is_refused(trainer, rules, settings, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        trainer(rules, 0, tmp_path / "agent", settings)
    assert not (tmp_path / "agent").exists()


def test_an_untrained_network_draws_evenly_as_the_start_of_its_curve_assumes():
    extractor = FeatureExtractor(layout(war_env.rules("classic"), "cards"))
    assert not Actor(extractor, 8)(torch.rand(5, extractor.size)).any()
