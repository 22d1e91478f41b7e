"""Comparing agents, and running whole experiments from configs.

`compare` and `game_statistics` answer at once, in memory, and `evaluate` scores an agent on a
frozen task. `run` carries out a config into a folder, and can be stopped and resumed. `benchmark`
measures the package itself.

Each layer here imports only those after it: cli, benchmarks, runs, report, kinds, configs,
tasks, exploiting, measures, tables, stats.
"""

from typing import TYPE_CHECKING

from war_env.support import lazy

if TYPE_CHECKING:
    from war_env.experiments.benchmarks import benchmark, benchmark_against
    from war_env.experiments.benchmarks.against import Contest
    from war_env.experiments.benchmarks.timing import Figure
    from war_env.experiments.compiling import compile_all
    from war_env.experiments.datasets import write_dataset
    from war_env.experiments.exploiting.job import exploit
    from war_env.experiments.exploiting.result import Exploit
    from war_env.experiments.measures.casino_edges import casino_edges
    from war_env.experiments.measures.census import Census, census
    from war_env.experiments.measures.comparison import Comparison, compare
    from war_env.experiments.measures.game_statistics import GameStatistics, game_statistics
    from war_env.experiments.measures.match_up import MatchUp
    from war_env.experiments.report import write_report
    from war_env.experiments.runs.plan import dry_run
    from war_env.experiments.runs.runner import run
    from war_env.experiments.stats.intervals import Estimate
    from war_env.experiments.tasks.catalogue import task
    from war_env.experiments.tasks.climb import evaluate
    from war_env.experiments.tasks.result import Evaluation
    from war_env.experiments.tasks.task import Task
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = [
    "Census",
    "Comparison",
    "Contest",
    "Estimate",
    "Evaluation",
    "Exploit",
    "Figure",
    "GameStatistics",
    "MatchUp",
    "Task",
    "benchmark",
    "benchmark_against",
    "casino_edges",
    "census",
    "compare",
    "compile_all",
    "dry_run",
    "evaluate",
    "exploit",
    "game_statistics",
    "run",
    "task",
    "write_dataset",
    "write_report",
]
