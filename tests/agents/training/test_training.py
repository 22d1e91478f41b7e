import contextlib
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

import war_env
from tests.support import WAR, war, war_json
from war_env import agents, experiments
from war_env.agents.training import progress, snapshots
from war_env.agents.training.config import Training
from war_env.agents.training.loop import TrainingLoop
from war_env.agents.training.train import prepare
from war_env.experiments.cli import app
from war_env.support.rundir import FolderKind, RunDir

TINY = {"steps": 2048, "n_envs": 32, "n_steps": 16, "checkpoint_steps": 512, "eval_games": 20}
TINY_OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]


def same_weights(first, second):
    return all(map(np.array_equal, first.layers, second.layers))


def test_training_really_learns(tmp_path):
    agent = agents.train("classic", tmp_path / "out", steps=500_000, eval_games=200)
    assert experiments.compare("classic", [agent, "random"], 1000).matches[0].win_rate.low > 0.8


def test_imitation_really_learns(tmp_path):
    settings = {"steps": 0, "imitate": 200_000, "teacher": "exact", "checkpoint_steps": 25_000}
    assert agents.exploitability("mini", agents.train("mini", tmp_path / "out", **settings)) < 0.2


def test_a_seed_fixes_the_weights():
    first, again, other = (
        agents.train("mini", name, seed, opponents=["self", "random"], **TINY)
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_the_export_picks_the_models_actions_and_past_selves_stay_frozen(tmp_path):
    rules, training = war_env.rules("prisoners"), Training(opponents="self", history=3, **TINY)
    trainer = TrainingLoop(rules, training, 0, *prepare(rules, training))
    snapshot = trainer.past[0]
    frozen = [layer.copy() for layer in snapshot.layers]
    with RunDir.open(tmp_path / "out", FolderKind("test.json", "test", 1)) as run:
        trainer.run(run, lambda done, total: None)
    network = snapshots.take(trainer.learner)
    assert all(map(np.array_equal, snapshot.layers, frozen))
    assert not same_weights(network, snapshot)
    batch, model = war_env.Batch(rules, 100, history=3), trainer.learner._ppo
    for _ in range(30):
        observations, masks, _ = batch.observe()
        expected = model.predict(observations, deterministic=True, action_masks=masks > 0)
        assert np.array_equal(network.act(observations, masks), expected[0])
        batch.step(expected[0])


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    settings = TINY | {"steps": 20_480, "imitate": 1024, "opponents": "self", "teacher": "exact"}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    command = ["train", "--preset", "mini", "--out", "killed", *options]
    with subprocess.Popen([*WAR, *command]) as process:
        while process.poll() is None and not (tmp_path / "killed" / "agent.json").exists():
            time.sleep(0.01)
        process.kill()
    curve = json.loads((tmp_path / "killed" / "training.json").read_text())["curve"]
    assert len(curve) < 42
    resumed = war_json("train", "--resume", "killed")
    assert len(resumed["curve"]) == 42
    assert same_weights(agents.load("killed"), agents.train("mini", "whole", **settings))
    assert resumed["validation"]["payoff"] == max(point["payoff"] for point in resumed["curve"])
    assert (tmp_path / "killed" / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert list((tmp_path / "killed" / "tensorboard").glob("events.*"))
    assert "other settings" in war(*command, "--seed", 5, check=False).stderr


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("bettelmann", {}, "no decisions"),
        ("mini", {"stpes": 5}, "Did you mean 'steps'"),
        ("mini", {"learning_rate": -1}, "learning_rate"),
        ("mini", {"opponents": ["countr"]}, "Did you mean 'counter'"),
        ("mini", {"imitate": 5, "teacher": "random"}, "teacher must be"),
        ("mini", {"trainer": "fastppo"}, "Did you mean 'fast_ppo'"),
        ("mini", {"self_play": True}, "self_play is a setting of the trainer fast_ppo"),
        ("mini", {"device": "cuda"}, "device is a setting of the trainer fast_ppo"),
        ("mini", {"network": "gru"}, "ppo has no network 'gru'"),
        ("mini", {"trainer": "fast_ppo", "self_play": True, "opponents": "self"}, "no opponents"),
        ("mini", {"network": "convolutional", "view": "table"}, "shows no piles"),
        ("classic", {"n_envs": 65_536, "n_steps": 65_536}, "would need"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(preset, settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        agents.train(preset, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(ValueError, match="not empty"):
        agents.train("mini", tmp_path, **TINY)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def weights_in(folder):
    return np.load(Path(folder, "checkpoint.npz"))["model/action_net.weight"]


FEW = {"n_envs": 8, "n_steps": 8, "checkpoint_steps": 128, "eval_games": 12, "layers": [8]}


def test_a_finished_run_is_extended_and_its_command_makes_the_same_weights():
    agents.train("mini", "a", steps=256, keep_checkpoints=True, **FEW)
    early = Path("a/checkpoints/256/weights.npz").read_bytes()
    done = CliRunner().invoke(app, ["train", "--resume", "a", "--steps", "512"])
    assert done.exit_code == 0, done.exception
    assert Path("a/checkpoints/256/weights.npz").read_bytes() == early
    kept = {int(folder.name): agents.load(folder) for folder in Path("a/checkpoints").iterdir()}
    assert sorted(kept) == [128, 256, 384, 512]
    assert not np.array_equal(kept[256].layers[0], kept[512].layers[0])
    command = json.loads(Path("a/agent.json").read_text())["training"]["command"]
    assert CliRunner().invoke(app, [*shlex.split(command)[1:], "--out", "b"]).exit_code == 0
    assert np.array_equal(weights_in("a"), weights_in("b"))
    with pytest.raises(ValueError, match="steps=512, not 384"):
        agents.train("mini", "a", steps=384, keep_checkpoints=True, **FEW)


def test_weighted_opponents_with_past_selves_and_a_baseline_as_teacher():
    settings = {"steps": 128, "imitate": 128, "teacher": "counter", **FEW}
    agents.train("mini", "a", opponents={"self": 3, "counter:epsilon=0.5": 1}, **settings)
    agents.train("mini", "b", opponents=["3*self", "counter:epsilon=0.5"], **settings)
    agents.train("mini", "c", opponents="self + 3*counter:epsilon=0.5", **settings)
    assert np.array_equal(weights_in("a"), weights_in("b"))
    assert not np.array_equal(weights_in("a"), weights_in("c"))


def test_one_network_trains_on_some_rule_sets_and_plays_others():
    small = [war_env.rules("mini", low_wins=low, max_battles=50) for low in (False, True)]
    agent = agents.train(small, "a", view="cards", steps=128, **FEW)
    agents.train(small[:1] * 2, "b", view="cards", steps=128, **FEW)
    assert not np.array_equal(weights_in("a"), weights_in("b"))
    assert len(war_env.simulate(war_env.rules("mini", face_down=0), agent, 5)) == 5
    presets = ["--preset", "classic", "--preset", "peace"]
    assert "view='cards'" in str(CliRunner().invoke(app, ["train", *presets]).exception)
    with pytest.raises(ValueError, match="differ in ranks"):
        agents.train(["mini", "classic"], "c", view="cards")


def test_the_command_shows_its_speed_the_time_left_and_the_curve_apart_from_its_result():
    options = ["--preset", "mini", "--out", "a", "--json", *TINY_OPTIONS]
    done = CliRunner().invoke(app, ["train", *options])
    first, *_, last = json.loads(done.stdout)["curve"]
    header, *rows = (line.split() for line in done.stderr.splitlines() if "compiling" not in line)
    assert header[:6] == ["steps", "steps/s", "left", "payoff", "cut", "won"]
    assert " ".join(header[6:]) == "of 20 validation games against random"
    for row, point in ((rows[0], first), (rows[-1], last)):
        assert [row[0], row[5]] == [f"{point['steps']:,}", str(point["wins"])]
        assert row[6].count("#") == point["wins"]  # the whole bar has 20 places
    assert rows[-1][2] == "0:00:00"


def test_the_time_left_of_a_resumed_run_follows_from_its_own_steps(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", mock.Mock(monotonic=iter([0, 10, 10.5, 30]).__next__))
    table = progress.ProgressTable("random", done=5000)
    for steps in (6000, 7000, 8000):
        point = {"steps": steps, "games": 4, "wins": 1, "cut": 0, "win_rate": 0.25, "payoff": -0.5}
        table.add(20_000, point | {"exploitability": 0.125})
    rows = [line.split() for line in capsys.readouterr().err.splitlines()[1:]]
    assert [row[:3] for row in rows] == [["6,000", "100", "0:02:20"], ["8,000", "100", "0:02:00"]]
    assert rows[0][-2:] == ["exploitability", "0.1250"]


@pytest.mark.parametrize("trainer", ["ppo", "fast_ppo"])
def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_its_last_checkpoint(trainer):
    def spoil(module, inputs, output):
        if isinstance(module, torch.nn.Linear) and output.requires_grad:
            output.register_hook(lambda grad: grad * torch.nan)

    settings = TINY | {"trainer": trainer}
    with contextlib.ExitStack() as hooks, pytest.raises(ValueError) as error:

        def after_a_checkpoint(*_):
            hooks.enter_context(torch.nn.modules.module.register_module_forward_hook(spoil))

        agents.train("mini", "a", progress=after_a_checkpoint, **settings)
    error.match("diverged between steps 512 and 1,024: .* finite.* last checkpoint is kept")
    assert len(war_env.simulate("mini", "a", 4)) == 4
    assert same_weights(*(agents.train("mini", name, **settings) for name in "ab"))


@pytest.mark.parametrize("trainer", ["ppo", "fast_ppo"])
def test_tensorboard_gets_the_losses_the_speed_and_each_evaluation(trainer):
    agents.train("mini", "a", trainer=trainer, **TINY)
    log = EventAccumulator("a/tensorboard").Reload()
    curve = json.loads(Path("a/training.json").read_text())["curve"]
    logged = [(event.step, pytest.approx(event.value)) for event in log.Scalars("eval/payoff")]
    assert logged == [(point["steps"], point["payoff"]) for point in curve]
    assert len(log.Scalars("time/steps_per_second")) == len(curve)
    assert any("loss" in tag for tag in log.Tags()["scalars"])


def test_a_trainer_has_its_own_defaults_which_its_command_leaves_out():
    training = Training.parse({"Trainer": "fast-ppo", "self-play": True, "n_envs": 256})
    assert (training.n_envs, training.keep) == (256, "last")
    assert training.checkpoint_steps > Training().checkpoint_steps
    assert training.chosen() == {"trainer": "fast_ppo", "n_envs": 256, "self_play": True}
    assert Training.parse(training.model_dump()) == training


OWN_NETWORK = """
import torch

class Net(torch.nn.Module):
    def __init__(self, layout, layers):
        super().__init__()
        self.heads = torch.nn.Linear(layout.size, layout.actions + 1)

    def forward(self, observations):
        outputs = self.heads(observations)
        return outputs[:, :-1], outputs[:, -1]

class Branching(Net):
    def forward(self, observations):
        return super().forward(observations if observations.sum() > 0 else -observations)
"""


@pytest.fixture
def own_network(monkeypatch):
    Path("own_network.py").write_text(OWN_NETWORK)
    monkeypatch.syspath_prepend(Path.cwd())
    yield Path("own_network.py")
    sys.modules.pop("own_network", None)


@pytest.mark.usefixtures("own_network")
def test_a_users_network_that_cannot_be_exported_is_refused_before_it_is_trained():
    with pytest.raises(ValueError, match=r"cannot export .* use torch.where"):
        agents.train("mini", "a", trainer="fast_ppo", network="own_network:Branching", **TINY)
    assert not Path("a").exists()


@pytest.mark.usefixtures("own_network")
def test_the_command_exports_a_users_network_once_to_try_it_and_once_to_keep_it(monkeypatch):
    monkeypatch.setattr(snapshots.TorchNetwork, "save", save := mock.Mock())  # it takes seconds
    monkeypatch.setattr("war_env.agents.training.train.load_network", mock.Mock())
    options = ["--trainer=fast_ppo", "--network=own_network:Net", *TINY_OPTIONS]
    done = CliRunner().invoke(app, ["train", "--preset=mini", "--out=a", *options])
    assert (done.exit_code, save.call_count) == (0, 2)


def test_the_command_ends_with_the_exploitability_where_that_is_exact():
    rules = ["--ranks=3", "--suits=2", "--secret-order", "--max-battles=6"]
    options = ["--trainer=fast_ppo", "--self-play", *TINY_OPTIONS]
    done = CliRunner().invoke(app, ["train", *rules, "--out=a", *options])
    exact = agents.exploitability(agents.load("a").rules, "a")
    assert f"Its exact exploitability is {exact:.4f}." in done.stdout


def test_a_run_does_not_go_on_once_the_code_of_its_network_has_changed(own_network, monkeypatch):
    monkeypatch.setattr(snapshots.TorchNetwork, "save", lambda *_: None)  # which takes seconds
    settings = TINY | {"trainer": "fast_ppo", "network": "own_network:Net"}
    with pytest.raises(InterruptedError):
        agents.train("mini", "a", progress=mock.Mock(side_effect=InterruptedError), **settings)
    own_network.write_text(OWN_NETWORK.replace("(observations)", "(2 * observations)"))
    with pytest.raises(ValueError, match=r"own_network.* has changed"):
        agents.train("mini", "a", **settings)


def test_the_best_checkpoint_is_the_least_exploitable_where_that_is_measured(monkeypatch):
    measured = [(0.9, 0.3), (0.1, 0.1), (0.5, 0.2), (0.8, 0.4)]
    points = [{"payoff": payoff, "exploitability": exact} for payoff, exact in measured]
    monkeypatch.setattr("war_env.agents.training.loop.evaluate", mock.Mock(side_effect=points))
    agent = agents.train("mini", "a", trainer="fast_ppo", keep_checkpoints=True, **TINY)
    assert same_weights(agent, agents.load("a/checkpoints/1024"))
    assert not same_weights(agent, agents.load("a/checkpoints/512"))
