"""Speed and memory, beside peers in the same run. docs/benchmarks.md gives the method."""

import importlib
from pathlib import Path

from war_env.experiments.benchmarks.timing import Figure

GROUPS = {
    "simulate": "engine.simulate_speed",
    "startup": "engine.startup",
    "envs": "envs.loops",
    "vector": "envs.vector",
    "round_robin": "costs.round_robin",
    "replays": "costs.replays",
    "agents": "players.agent_speed",
    "solve": "players.solve_speed",
    "training": "players.training_speed",
    "solve_large": "players.solve_large",
    "run": "engine.long_run",
    "round_robin_large": "costs.large_round_robin",
}
SLOW_GROUPS = ("solve_large", "run", "round_robin_large")


def run_group(group: str, c_baseline: Path | None) -> list[Figure]:
    module, _, name = GROUPS[group].partition(".")
    measure = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return list(measure(c_baseline) if group == "simulate" else measure())
