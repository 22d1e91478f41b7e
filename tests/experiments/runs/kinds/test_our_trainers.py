"""Our trainers in configs: `fast_ppo` beside `ppo`."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import war_env
from tests.experiments.watching import read_rows
from war_env import experiments
from war_env.experiments.runs.plan import make_plan
from war_env.support import checks
from war_env.support.rundir import RunDir

FAST = {"trainer": "fast_ppo", "preset": "mini", "games": 20}
TINY = {"steps": 256, "n_envs": 16, "n_steps": 8, "batch_size": 64, "eval_games": 10}
TINY |= {"checkpoint_steps": 128}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"trainer": "ppo", "training": {"magnet": 0.1}}, "magnet is a setting of .* fast_ppo"),
        ({"task": "classic", "training": {"self_play": True}}, "self_play is a setting of"),
        ({"ranges": {"magnet": {"low": 0, "high": 1}}}, "magnet is a setting of"),
        ({"trainer": "ppo", "training": {"trainer": "fast_ppo"}}, "belongs at the top"),
        ({"trainer": "ppo", "sweep": {"training.trainer": ["fast_ppo"]}}, "belongs at the top"),
        (FAST | {"training": {"magnet": -1}}, "training.magnet: Input should be greater"),
        (FAST | {"rounds": 2, "training": {"self_play": True}}, "self_play cannot be set"),
        (FAST | {"rounds": 2, "training": {"opponents": "counter"}}, "opponents cannot be set"),
        (
            {"task": "classic", "trainer": "fast_ppo", "training": {"steps": 3e6}},
            "3,000,000 steps are past the small budget",
        ),
    ],
)
def test_a_dry_run_refuses_settings_that_do_not_fit_the_trainer(config, message):
    with pytest.raises(ValueError, match=message):
        experiments.dry_run(config)


@pytest.mark.parametrize(
    ("training", "message"),
    [
        ({"device": "cuda:99"}, "cuda"),
        ({"network": "gur"}, "gru"),
        ({"network": "conv", "view": "table"}, "view"),
    ],
)
def test_a_dry_run_refuses_a_missing_device_and_a_network_that_does_not_fit(training, message):
    with pytest.raises(ValueError, match=message):
        experiments.dry_run(FAST | {"training": training})


def stored_training(folder):
    return json.loads(Path(folder, "training.json").read_text())


def test_a_run_that_is_stopped_in_a_seed_resumes_to_the_same_weights(monkeypatch):
    config = FAST | {"seeds": 1, "training": TINY | {"self_play": True}}
    whole, save_record = experiments.run(config, "whole", workers=1), RunDir.save_record

    def stop_at_a_checkpoint(run, record):
        save_record(run, record)
        if record.get("curve"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunDir, "save_record", stop_at_a_checkpoint)
        experiments.run(config, "out", workers=1)
    assert len(stored_training("out/agents/point0-seed0")["curve"]) == 1
    assert experiments.run("out", "out", workers=1).read_bytes() == whole.read_bytes()
    one, other = (np.load(f"{run}/agents/point0-seed0/weights.npz") for run in ("whole", "out"))
    with one, other:
        assert all(np.array_equal(one[name], other[name]) for name in one)


def test_an_edit_of_a_runs_config_to_the_other_trainers_default_is_noticed():
    experiments.run(FAST | {"seeds": 1, "training": TINY}, "out", workers=1)
    config = Path("out/config.toml")
    edited = tomllib.loads(config.read_text())
    edited["training"]["reward"] = "sparse"
    config.write_text(tomli_w.dumps(edited))
    with pytest.raises(ValueError, match="reward was 'cards', is 'sparse'"):
        experiments.run("out", "out", workers=1)


def test_each_point_of_a_sweep_gets_the_defaults_of_its_own_trainer_and_mode():
    cases = [{"trainer": "ppo"}, {"name": "fast"}, {"training.self_play": True}]
    found = [job.trainer.training for job in make_plan(FAST | {"cases": cases}).jobs]
    assert [(own.trainer, own.reward, own.keep) for own in found] == [
        ("ppo", "sparse", "best"),
        ("fast_ppo", "cards", "best"),
        ("fast_ppo", "cards", "last"),
    ]


@pytest.mark.parametrize(("budget", "most"), [("small", 2 * 10**6), ("large", 10**8)])
def test_a_task_gives_fast_ppo_all_whole_updates_within_its_budget(budget, most):
    training = {"self_play": True, "n_envs": 100, "n_steps": 30}
    config = {"task": "classic", "trainer": "fast_ppo", "budget": budget, "training": training}
    (work,) = experiments.dry_run(config)["work"]
    assert work["work"].startswith(f"5 seeds of {most // 3000 * 3000:,} steps")


def test_a_tuning_goes_on_after_a_trial_that_diverges(monkeypatch):
    from war_env.agents.training.fast_ppo import FastPPO

    def diverge(learner, *_):
        if learner.training.magnet:
            raise FloatingPointError("the loss is not finite")
        return reinforce(learner, *_)

    reinforce = FastPPO.reinforce
    monkeypatch.setattr(FastPPO, "reinforce", diverge)
    config = FAST | {"trials": 2, "training": TINY, "ranges": {"magnet": [0, 0.1]}}
    with pytest.warns(checks.WarWarning, match="the training diverged"):
        rows = read_rows(experiments.run(config, "out", workers=1))
    assert {row["value"] for row in rows if row["measure"] == "state"} == {"complete", "failed"}
    best = experiments.dry_run("out/best.toml")["config"]
    assert (best["trainer"], best["training"]["magnet"]) == ("fast_ppo", 0)


def test_a_league_trains_its_responses_with_fast_ppo():
    experiments.run(FAST | {"rounds": 2, "training": TINY}, "out", workers=1)
    settings = stored_training("out/agents/point0-round2-response0/training")["settings"]
    assert settings["trainer"] == "fast_ppo"
    assert Path(settings["opponents"][0]).name == "opponent"
    assert len(war_env.simulate("mini", "out", 4)) == 4
