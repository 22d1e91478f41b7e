"""The example trainer takes what a task gives it."""

import runpy

import pytest

from tests.support import ROOT
from war_env import agents, experiments

pytest.importorskip("torch")
pytest.importorskip("onnxscript")


@pytest.mark.parametrize("task", ["memory", "transfer"])
def test_the_example_trainer_keeps_to_a_tasks_view_history_and_budget(task):
    train = runpy.run_path(str(ROOT / "docs" / "examples" / "cleanrl_trainer.py"))["train"]
    task = experiments.task(task)
    settings = {"view": task.view, "history": task.history, "steps": 5000, "width": 4}
    folder, curve = train(task.env_settings["preset"], 0, "net", lambda *_: None, **settings)
    agent = agents.load(folder)
    assert (agent.view, agent.history) == (task.view, task.history)
    assert curve[-1][0] == 4096
