"""Agents beyond the baselines: search, trained networks, the exact solver, and training."""

from typing import TYPE_CHECKING

from war_env.support import lazy

if TYPE_CHECKING:
    from war_env.agents.exact.expectation import Expectation, expectation
    from war_env.agents.exact.line import Line, solve_deal
    from war_env.agents.exact.response import best_response, exploitability
    from war_env.agents.exact.solution import Solution, solve
    from war_env.agents.master.job import iterate
    from war_env.agents.network.exporting import export
    from war_env.agents.training.job import train
    from war_env.policy.agent import Agent
    from war_env.policy.names import load
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "Agent",
    "Expectation",
    "Line",
    "Solution",
    "best_response",
    "expectation",
    "exploitability",
    "export",
    "iterate",
    "load",
    "solve",
    "solve_deal",
    "train",
]
