"""kind = "tuning"."""

import importlib.util
import sys
import time
import tomllib
from pathlib import Path

import pytest

from tests.experiments.trainers import CONFIG, calls_in, write_trainer
from tests.experiments.watching import TINY_TRAINING, read_rows, shards_of, start_run
from war_env import experiments
from war_env.game import seeds
from war_env.support.checks import MissingExtraError

RANGES = {
    "skill": {"low": 0.0, "high": 1.0},
    "rate": {"low": 1e-4, "high": 1, "log": True},
    "net": {"depth": {"low": 1, "high": 3}},
    "layers": [[8], [8, 8]],
}
TUNING = CONFIG | {"kind": "tuning", "trials": 12, "ranges": RANGES}


def tune(out="out", **keys):
    trials = {}
    for row in read_rows(experiments.run(TUNING | keys, out, workers=1)):
        trials.setdefault(row["agent"], {})[row["measure"]] = row["value"]
    return list(trials.values())


def test_the_best_trial_is_plotted_and_written_as_a_config_that_runs():
    trials = tune(training={"fixed": 1.0}, rules={"face_down": 2})
    assert len(trials) == 12
    assert {trial["training.net.depth"] for trial in trials} == {"1", "2", "3"}
    assert {trial["training.layers"] for trial in trials} == {"8", "8 8"}
    assert sum(float(trial["training.rate"]) < 0.1 for trial in trials) > 6
    best = max(trials, key=lambda trial: float(trial.get("validation_payoff", "-inf")))
    assert best["best_score"] == best["validation_payoff"]
    settings = tomllib.loads(Path("out/best.toml").read_text())["training"]
    assert settings["skill"] == pytest.approx(float(best["training.skill"]))
    assert settings["net"] == {"depth": int(best["training.net.depth"])}
    assert repr(settings["fixed"]) == "1.0"
    assert {path.stem for path in Path("out/plots").iterdir()} == {"trials_0", "settings_0"}

    Path("mine.py").unlink()
    assert "face_down=2" in experiments.dry_run("out/best.toml")["work"][0]["rules"]
    rows = read_rows(experiments.run("out/best.toml", "best", workers=1))
    assert {row["seed"] for row in rows if row["measure"] == "wins"} == {"1", "2", "3"}


def test_trials_below_the_median_are_pruned():
    trials = tune()
    skills = sorted(float(trial["training.skill"]) for trial in trials[:4])
    expected = [float(t["training.skill"]) < (skills[1] + skills[2]) / 2 for t in trials[4:8]]
    assert [trial["state"] == "pruned" for trial in trials[:8]] == [False] * 4 + expected
    assert any(expected)
    assert {trial["state"] for trial in tune("all", prune=False, trials=8)} == {"complete"}


def test_a_killed_tuning_loses_no_finished_trial():
    write_trainer(
        "import time\n"
        "def slow(rules, seed, folder, settings, report):\n"
        "    if 'trial5' in str(folder) and pathlib.Path('hang').exists():\n"
        "        pathlib.Path('hang').unlink()\n"
        "        time.sleep(250)\n"
        "    return train(rules, seed, folder, settings, report)\n"
    )
    config = 'trainer = "mine:slow"\npreset = "mini"\ngames = 40\ntrials = 10\n'
    Path("tune.toml").write_text(config + "[ranges]\nskill = {low = 0.0, high = 1}")
    expected = experiments.run("tune.toml", "whole", workers=1).read_bytes()
    Path("hang").touch()
    with start_run("tune.toml", "out", "--workers", "1") as process:
        while Path("hang").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    finished = shards_of("out")
    assert len(finished) == 5
    assert experiments.run("out", "out", workers=1).read_bytes() == expected
    assert finished.items() < shards_of("out").items()
    assert list(calls_in("out").values()) == [1] * 10


def test_no_evaluation_deal_is_ever_dealt(monkeypatch):
    streams = []

    def watching(seed, stream):
        streams.append(stream)
        return key_of(seed, stream)

    key_of = seeds.key_for
    for module in list(sys.modules.values()):
        if module.__name__.startswith("war_env") and vars(module).get("key_for") is key_of:
            monkeypatch.setattr(module, "key_for", watching)
    ours = TINY_TRAINING | {
        "kind": "tuning",
        "seeds": 1,
        "trials": 1,
        "against": ["mine:Sometimes"],
    }
    experiments.run(ours | {"ranges": {"gamma": {"low": 0.9, "high": 1}}}, "out", workers=1)
    assert set(streams) == {"training", "validation"}
    experiments.run("out/best.toml", "best", overrides={"seeds": 1}, workers=1)
    assert "evaluation" in streams


def test_a_trial_that_raises_is_recorded_unless_all_of_the_first_do():
    with pytest.warns(UserWarning, match="trial.*out of luck"):
        trials = tune(training={"most": 0.7}, trials=8)
    failed = [trial["state"] == "failed" for trial in trials]
    assert failed == [float(trial["training.skill"]) > 0.7 for trial in trials]
    with pytest.raises(ValueError, match=r"out of luck.*so did 3 more"):
        tune("none", training={"most": -1})


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({}, r"give \[ranges\]"),
        ({"gamma": 0.9}, "gamma: .*belongs under"),
        ({"gamma": []}, "from 1 to 256 choices"),
        ({"gamma": {"low": 1, "high": 0.5}}, "low must be below high"),
        ({"gamma": {"low": 0.5, "hihg": 1}}, "Did you mean 'high'"),
        ({"gamma": {"low": "x", "high": 1}}, "low: must be a number"),
        ({"gamma": {"low": 0, "high": 1, "log": True}}, "above 0"),
        ({"gamma": {"low": 0.5, "high": 2}}, "gamma: Input should be less"),
        ({"gama": [0.5]}, "Did you mean 'gamma'"),
        ({"n_epochs": {"low": 1.5, "high": 3}}, "must be whole numbers"),
        ({"view": {"choices": ["table", "opne"]}}, "Did you mean 'open'"),
        ({"steps": [1, 2]}, r"a value under \[training\] as well"),
    ],
)
def test_a_wrong_range_is_refused_before_any_trial(ranges, message):
    with pytest.raises(ValueError, match=message):
        experiments.dry_run({"kind": "tuning", "training": {"steps": 9}, "ranges": ranges})


def test_without_optuna_the_extra_is_named(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "optuna" else find(n))
    with pytest.raises(MissingExtraError, match="'tune' extra"):
        experiments.dry_run(TUNING)
