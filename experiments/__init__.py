"""Comparing agents, and running whole experiments from configs."""

from war_env.experiments.measures.comparison import compare
from war_env.experiments.report import write_report
from war_env.experiments.runs.runner import run

__all__ = ["compare", "run", "write_report"]
