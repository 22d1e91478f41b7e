import dataclasses

import pytest

from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.task import Rung


@pytest.fixture
def short_ladders(monkeypatch):
    """The tasks with three cheap rungs, and a second version of `cards`."""
    ladder = (Rung("random", 96, 24), Rung("high_first", 48, 24), Rung("counter", 24, 24))
    tasks = [dataclasses.replace(task, ladder=task.ladder and ladder) for task in registry.TASKS]
    later = dataclasses.replace(tasks[1], version=2, seed=7)
    monkeypatch.setattr(registry, "TASKS", (*tasks, later))
    monkeypatch.setattr(
        "war_env.experiments.evaluation.tasks.ladder._EXPLOIT_GAMES", {False: 8, True: 4}
    )


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("war_env.experiments.runs.execution.write_page", lambda run, vector: None)
