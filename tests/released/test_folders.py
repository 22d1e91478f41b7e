"""What release 0.2.0 was stopped in is finished elsewhere, to that release's results."""

import csv
import json
import shutil
from pathlib import Path

import minari
import numpy as np
import pytest

import war_env
from tests.released import folders
from tests.support import ROOT
from war_env import experiments
from war_env.agents.training.train import read_record

STORED = ROOT / "tests" / "stored" / "release_0.2.0" / "folders"


@pytest.fixture(autouse=True)
def _with_no_module_of_another_sample():
    yield
    folders.forget_modules()


def copy(name, part=""):
    """Into the current folder: the whole project, or only its `part`."""
    shutil.copytree(STORED / name / part, Path(part), dirs_exist_ok=True)


def rows_of(path):
    with open(path, newline="") as file:
        return [tuple(row.items()) for row in csv.DictReader(file)]


def missing_rows(name, results, is_compared=lambda row: True):
    """Later versions may measure more."""
    released = [row for row in rows_of(STORED / name / "finished.csv") if is_compared(dict(row))]
    assert released
    return set(released) - set(rows_of(results))


def resume(config="out"):
    """The results, and how many shards were found to be done."""
    reports = []
    results = experiments.run(
        config, "out", workers=1, progress=lambda done, _: reports.append(done)
    )
    return results, reports[0]


def trained(capfd):
    """The folders that the user's trainer says it was called for."""
    lines = "".join(capfd.readouterr()).splitlines()
    return [line.split()[1] for line in lines if line.startswith("training ")]


def networks():
    return {path: path.stat().st_mtime_ns for path in Path("out/agents").rglob("*_0.npz")}


def finished(name):
    return json.loads((STORED / name / "finished.json").read_text())


@pytest.mark.parametrize("name", ["run_with_inputs", "run_of_own_trainer", "run_of_solve"])
@pytest.mark.parametrize(("part", "config"), [("out", "out"), ("", "config.toml")])
def test_a_released_run_is_finished_alone_and_beside_its_originals(name, part, config):
    copy(name, part)
    results, done = resume(config)
    assert done == folders.RUNS[name][2]
    assert not missing_rows(name, results)


@pytest.mark.parametrize("name", ["run_with_inputs", "run_of_own_trainer"])
def test_a_released_run_is_repeated_from_its_copies(name):
    copy(name, "out")
    assert not missing_rows(name, experiments.run("out", "again", workers=1))


def test_a_released_run_on_a_task_trains_only_its_missing_seed(capfd):
    copy("run_of_task", "out")
    assert not missing_rows("run_of_task", resume()[0])
    assert trained(capfd) == ["point0-seed1"]
    assert Path("out/agents/point0-seed0/notes.txt").read_text() == "seed 0"


def test_a_released_run_of_ppo_keeps_its_finished_seed():
    copy("run_of_ppo", "out")
    results, done = resume()
    assert done == 1
    assert not missing_rows("run_of_ppo", results, lambda row: row["seed"] == "0")
    assert "1" in {dict(row)["seed"] for row in rows_of(results)}


def test_a_released_tuning_keeps_its_finished_trials_and_runs_the_others(capfd):
    copy("tuning", "out")
    results, done = resume()[0], {f"trial {number}" for number in range(6)}
    assert not missing_rows("tuning", results, lambda row: row["agent"] in done)
    assert len(trained(capfd)) == 12 - len(done)
    assert Path("out/best.toml").is_file()


@pytest.mark.parametrize(
    ("name", "is_compared"),
    [
        ("exact_league", lambda row: True),
        # What torch makes of the second round depends on the processor.
        ("league_of_ppo", lambda row: row["agent"] == "round 1" and "payoff" in row["measure"]),
    ],
    ids=["exact", "ppo"],
)
def test_a_released_league_keeps_its_finished_round(name, is_compared):
    copy(name, "out")
    before = networks()
    assert not missing_rows(name, resume()[0], is_compared)
    assert before
    assert before.items() <= networks().items()
    assert len(war_env.simulate(folders.RUNS[name][1].get("preset") or small(), "out", 4)) == 4


def small():
    return war_env.rules(**folders.SMALL)


def weights_in(path):
    with np.load(path) as arrays:
        return np.concatenate([arrays[f"layer_{at}"].ravel() for at in range(2)])


@pytest.mark.parametrize("name", folders.TRAININGS)
def test_a_released_training_goes_on_from_its_checkpoint(name):
    copy(name)
    reports, goal = [], weights_in("finished.npz")
    way_to_go = np.linalg.norm(weights_in("out/weights.npz") - goal)
    folders.train(name, lambda *report: reports.append(report))
    assert [done for done, _, _ in reports] == [768, 1024]
    assert reports[-1][2][:2] == finished(name)[:2]
    # Torch rounds differently on other processors, and 0.2.0 drew from a list of opponents with
    # other random numbers.
    share = 1 if len(read_record(Path("out")).training.opponents) > 1 else 0.1
    left = np.linalg.norm(weights_in("out/weights.npz") - goal)
    assert left < share * way_to_go


def counts_of(match):
    return [match[key] for key in ("agent", "against", "games", "wins", "draws", "losses", "cut")]


@pytest.mark.parametrize("name", ["exploit", "exploit_of_own_agent"])
def test_a_released_exploit_is_finished(name):
    copy(name)
    reports, released = [], finished(name)
    found = folders.exploit(name, lambda *report: reports.append(report)).to_dict()
    assert reports[0][0] > 0  # games that were played already
    assert [*map(counts_of, [found["match"], *found["tried"]])] == [
        *map(counts_of, [released["match"], *released["tried"]])
    ]
    assert len(war_env.simulate(small(), ["out", "random"], 4)) == 4


def test_a_released_exploit_goes_on_with_its_training():
    copy(name := "exploit_with_training")
    reports = []
    found = folders.exploit(name, lambda *report: reports.append(report)).to_dict()
    steps = [(done, total) for done, total, what in reports if what == "steps of training"]
    assert [done == total for done, total in steps] == [True]
    tried, released = (
        {match["agent"]: counts_of(match) for match in each["tried"]}
        for each in (found, finished(name))
    )
    assert tried.pop("trained exploiter")[:3] == released.pop("trained exploiter")[:3]
    assert tried == released


def test_a_cache_with_a_released_half_solve_gives_the_right_solution():
    """A later solver may start anew, as this is only a cache."""
    copy("solve")
    assert folders.read_solution(folders.solve(folders.ignore)) == finished("solve")


def test_a_released_dataset_is_played_again_by_its_own_env(tmp_path):
    pytest.importorskip("minari", "0.6", reason="Minari refuses the datasets of a later Minari")
    shutil.copytree(STORED / "dataset", tmp_path / "minari")
    dataset = minari.load_dataset("war/mini/counter-v0")
    env = dataset.recover_environment()
    assert dataset.total_episodes == 3
    for episode in dataset:
        seen = [env.reset(seed=None if episode.id else 0)[0]]
        steps = [env.step(action) for action in episode.actions]
        assert np.array_equal(seen + [step[0] for step in steps], episode.observations)
        assert [step[1] for step in steps] == episode.rewards.tolist()
