"""Which settings a tuning tries, and what a trial keeps through a kill."""

import errno
import itertools
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import optuna
import pytest

from tests.experiments.trainers import CONFIG, write_trainer
from tests.experiments.watching import read_rows
from tests.support import ROOT
from war_env import experiments
from war_env.experiments.runs.kinds import trials as decisions
from war_env.experiments.runs.plan import make_plan

STORED = ROOT / "tests" / "stored" / "trial_log_1"
SKILL = {"skill": {"low": 0.0, "high": 1.0}}
# Its curve peaks early, so a trial that forgets its first reports looks bad.
RESUMING = """
import json, os

def resuming(rules, seed, folder, settings, report):
    skill, checkpoint = settings["skill"], folder / "checkpoint"
    done, began_with = json.loads(checkpoint.read_text()) if checkpoint.exists() else (0, skill)
    report(0, 0)
    for step in range(done + 1, 10):
        if os.environ.get("KILL_AT") == f"{folder.parent.name} {step}":
            raise KeyboardInterrupt
        report(step, began_with * (9 if step == 1 else 1))
        if step % 2 == 0:
            checkpoint.write_text(json.dumps([step, began_with]))
    return Sometimes(began_with, seed)
"""
RESUMED = {"trainer": "mine:resuming", "trials": 6, "ranges": SKILL}


def tune(out="out", **keys):
    trials = {}
    for row in read_rows(experiments.run(CONFIG | {"kind": "tuning"} | keys, out, workers=1)):
        trials.setdefault(row["agent"], {})[row["measure"]] = row["value"]
    return list(trials.values())


def all_rows(folder):
    return json.loads(Path(folder, "results.json").read_text())["rows"]


def kill_at(step, trial="point0-round1-trial4"):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("KILL_AT", f"{trial} {step}")
        tune(**RESUMED)
    return Path("out/agents", trial)


@pytest.mark.filterwarnings("ignore:.*out of luck")
def test_the_sampler_keeps_away_from_settings_that_fail_though_the_best_lie_beside_them():
    trials = tune(trials=60, training={"most": 0.6}, ranges=SKILL)
    assert np.mean([trial["state"] == "failed" for trial in trials[20:]]) <= 0.1
    assert max(float(t["training.skill"]) for t in trials if t["state"] == "complete") > 0.55


def test_one_failed_trial_at_the_start_does_not_end_a_tuning():
    ranges = {"skill": [0.5, 0.6, 0.7, 0.8]}
    with pytest.warns(UserWarning, match="out of luck"):
        trials = tune(trials=4, at_once=1, training={"most": 0.5}, ranges=ranges)
    assert trials[0]["state"] == "failed"
    assert [trial["settings"] for trial in trials if trial["state"] != "failed"] == ["skill=0.5"]
    with pytest.raises(ValueError, match=r"trial3: .*out of luck"), pytest.warns(UserWarning):
        tune("none", at_once=1, training={"most": 0}, ranges=ranges)


@pytest.mark.parametrize(
    ("ranges", "settings", "at_once"),
    [
        ({"skill": [0.0, 0.3, 0.6, 0.9]}, 4, 4),
        ({"skill": [0.1, 0.5, 0.9], "layers": [[1], [2], [3], [4]]}, 12, 4),
        ({"skill": [0.1, 0.9], "depth": {"low": 1, "high": 8, "log": True}}, 16, 3),
    ],
)
def test_no_setting_runs_twice_while_another_is_untried(ranges, settings, at_once):
    trials = tune(trials=settings + 2, at_once=at_once, ranges=ranges)
    assert len(trials) == settings + 2
    assert len({trial["settings"] for trial in trials[:settings]}) == settings


@pytest.mark.parametrize("steps", [[3], [4, 8]])
def test_a_killed_trial_that_resumes_from_its_checkpoint_ends_as_without_the_kill(steps):
    write_trainer(RESUMING)
    assert tune("whole", **RESUMED)[4]["state"] == "complete"
    for step in steps:
        kill_at(step)
    tune(**RESUMED)
    assert all_rows("out") == all_rows("whole")


@pytest.mark.parametrize("damage", ["cut short", "another digit", "deleted"])
def test_a_trial_with_a_damaged_log_of_reports_ends_as_without_the_kill(damage):
    write_trainer(RESUMING)
    tune("whole", **RESUMED)
    log = kill_at(4) / "reports.log"
    text = log.read_bytes()
    log.write_bytes(text[:-4] if damage == "cut short" else text.replace(b"[1, ", b"[1, 1"))
    if damage == "deleted":
        log.unlink()
    tune(**RESUMED)
    assert all_rows("out") == all_rows("whole")
    kept = [path.read_text()[:2] for path in log.parent.glob("abandoned-*/seed0/checkpoint")]
    assert kept == ([] if damage == "cut short" else ["[2"])


def test_a_trial_does_not_resume_from_the_checkpoint_of_other_settings():
    write_trainer(RESUMING)
    tune("whole", **RESUMED)
    folder = kill_at(4)
    shutil.rmtree(folder)
    shutil.copytree("out/agents/point0-trial0", folder)
    tune(**RESUMED)
    assert all_rows("out") == all_rows("whole")


def test_a_stored_log_of_reports_opens():
    from war_env.experiments.runs.kinds.trials import TrialLog

    shutil.copytree(STORED, "trial")
    earlier = TrialLog(Path("trial"), {"skill": 0.25, "layers": 1}).earlier
    assert earlier == [[0, 0.0], [100, 0.5], [150.5, -0.25]]


def test_a_full_disk_under_the_log_of_reports_fails_no_trial(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("war_env.experiments.runs.kinds.trials.TrialLog.add", full)
        with pytest.raises(OSError, match="No space left"):
            tune(trials=2, ranges=SKILL)
    assert [trial["state"] for trial in tune(trials=2, ranges=SKILL)] == ["complete"] * 2


def test_one_study_hears_of_each_trial_once(monkeypatch):
    told, add_trial = [], optuna.Study.add_trial
    monkeypatch.setattr(optuna.Study, "add_trial", lambda *a: told.append(a[0]) or add_trial(*a))
    tune(trials=16, ranges=SKILL)
    assert told == [told[0]] * 12


def test_a_late_trial_carries_no_more_to_its_worker_than_an_earlier_one():
    config = CONFIG | {"kind": "tuning", "trials": 999, "at_once": 2, "ranges": SKILL}
    (job,), sizes = make_plan(config).jobs, []
    curve = [{"steps": step, "value": step / 7} for step in range(200)]
    trial = {"state": "complete", "draw": {"skill": 0.5}, "score": 0.5, "curve": curve}
    for _ in range(2):
        job = job.next_round([json.loads(json.dumps(trial)) for _ in range(70)], [])
        sizes.append(len(pickle.dumps(job)))
    assert sizes[1] == sizes[0]


def test_the_pruner_agrees_with_optunas_on_curves_with_steps_of_their_own():
    rng, verdicts = np.random.default_rng(0), []
    curves = [np.array([np.sort(rng.random(n) * 90 - 5), rng.random(n)]) for n in range(1, 12)]
    for steps, best in itertools.product(np.linspace(0, 90, 16), (0.4, 0.6)):
        study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(3))
        for at, values in curves:
            if max(at[0], at[-1] / 3) <= steps < at[-1]:
                then = {0: np.interp(steps, at, values)}
                study.add_trial(optuna.create_trial(value=0, intermediate_values=then))
        (running := study.ask()).report(best, 0)
        verdicts.append(decisions.MedianPruner(curves).should_prune(steps, best))
        assert verdicts[-1] == running.should_prune()
    assert set(verdicts) == {False, True}
