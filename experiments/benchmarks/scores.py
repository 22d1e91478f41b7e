"""Benchmarks of `war evaluate`. Each is the whole life of a new process."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from war_env.agents.networks.network import Network
from war_env.experiments.benchmarks.timing import Figure, run_python, seconds
from war_env.experiments.evaluation.tasks.registry import latest_tasks
from war_env.experiments.evaluation.tasks.task import Task
from war_env.observation import layout

_WIDTH = 128


def evaluate_speed() -> Iterator[Figure]:
    for task in latest_tasks():
        with tempfile.TemporaryDirectory() as folder:
            has_trained = task.view == "counting" and not task.is_exact
            agent = "trained" if has_trained else _untrained(task, Path(folder))
            detail = agent if agent == "trained" else "an untrained network"
            _evaluate(agent, task, "--quick")  # which may compile
            for flags, most in ((["--quick"], 30), ([], 300)):
                what = " ".join(["war evaluate --task", task.id, *flags])
                yield Figure(what, _evaluate(agent, task, *flags), " s", under=most, detail=detail)


def _evaluate(agent: str, task: Task, *flags: str) -> float:
    command = ["-m", "war_env", "evaluate", agent, "--task", task.id, "--threads", "2", *flags]
    return seconds(lambda: run_python(*command))


def _untrained(task: Task, folder: Path) -> str:
    """Save a random network as large as `trained`, which sees more than this task shows."""
    rules, rng = task.training_rules[0], np.random.default_rng(0)
    inputs = [layout(rules, task.view, task.history).size, _WIDTH, _WIDTH]
    outputs = [_WIDTH, _WIDTH, rules.top_rank + 1]
    layers = [rng.normal(size=(a + 1, b)) for a, b in zip(inputs, outputs, strict=True)]
    Network(rules, task.view, task.history, layers).save(folder, {})
    return str(folder)
