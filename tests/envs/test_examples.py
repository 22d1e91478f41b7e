"""The example trainer takes what a task gives it, and the example of a memory remembers."""

import runpy

import pytest

import war_env
from tests.support import ROOT
from war_env import agents, experiments
from war_env.policy.composite import forgetful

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


def test_the_memory_by_hand_gains_from_its_state_unless_the_history_shows_everything():
    by_hand = runpy.run_path(str(ROOT / "docs" / "examples" / "memory_by_hand.py"))["ByHand"]
    rules = war_env.rules("pyanitsa", ranks=8, suits=3, max_battles=200)

    def wins(history):
        agent = agents.load(by_hand(history=history))
        played = (
            war_env.simulate(rules, [own, "random"], 300) for own in (agent, forgetful(agent))
        )
        return [int((results.payoffs[:, 0] > 0).sum()) for results in played]

    (short, short_wiped), (long, long_wiped) = wins(6), wins(48)
    assert short_wiped + 20 < short < long == long_wiped
