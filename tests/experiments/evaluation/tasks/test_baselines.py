import csv

import pytest

from war_env import agents, experiments
from war_env.experiments.evaluation.tasks.registry import TASKS
from war_env.experiments.runs.config.reading import STUDIES
from war_env.experiments.runs.config.toml import read_toml


# The tasks cards_small and cards_medium are cases in the configs of their memory tasks.
@pytest.mark.parametrize("name", sorted({task.name.replace("cards_", "memory_") for task in TASKS}))
def test_each_task_ships_five_seeds_of_its_baselines_at_the_small_budget(name):
    config = read_toml(STUDIES / f"baselines_{name}.toml")
    assert (experiments.task(config["task"]).name, config["budget"]) == (name, "small")
    work = experiments.dry_run(f"baselines_{name}")["work"]
    assert len(work) == len(config["cases"])
    assert all("5 seeds of" in str(point) for point in work)


@pytest.mark.usefixtures("short_ladders")
def test_the_baselines_of_a_task_train_and_are_scored(monkeypatch):
    monkeypatch.setattr("war_env.experiments.runs.execution.write_page", lambda run, vector: None)
    shrunk = {"seeds": 1, "training.steps": 512, "training.n_envs": 8}
    with experiments.run("baselines_memory", "out", overrides=shrunk, workers=1).open() as file:
        scores = [row for row in csv.DictReader(file) if row["measure"] == "score"]
    assert [(row["case"], row["against"]) for row in scores] == [
        ("ppo", "memory-v1"),
        ("recurrent", "memory-v1"),
    ]
    assert agents.load("out/agents/point1-seed0").stateful


def test_the_self_play_baseline_has_five_seeds_of_the_large_budget_and_no_teacher():
    config = read_toml(STUDIES / "baselines_self_play.toml")
    assert (config["task"], config["budget"]) == ("classic-v1", "large")
    assert "imitate" not in config["training"]
    assert "5 seeds of" in str(experiments.dry_run("baselines_self_play")["work"])


@pytest.mark.parametrize("name", ["classic", "cards", "memory", "secret", "prisoners", "transfer"])
def test_each_task_on_52_cards_ships_five_seeds_from_scratch_at_the_large_budget(name):
    config = read_toml(STUDIES / f"baselines_{name}_large.toml")
    assert (config["task"], config["track"]) == (experiments.task(name).id, "scratch")
    assert "5 seeds of 99,9" in str(experiments.dry_run(f"baselines_{name}_large")["work"])
