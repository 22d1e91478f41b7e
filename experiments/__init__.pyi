# The names that lazy_loader imports on first use. Type checkers read this file too.

from .benchmarks import benchmark as benchmark, benchmark_against as benchmark_against
from .benchmarks.against import Contest as Contest
from .benchmarks.timing import Figure as Figure
from .runs.compiling import compile_all as compile_all
from .datasets import write_dataset as write_dataset
from .evaluation.exploiting.exploit import exploit as exploit
from .evaluation.exploiting.result import Exploit as Exploit
from .evaluation.measures.casino_edges import casino_edges as casino_edges
from .evaluation.measures.census import Census as Census, census as census
from .evaluation.measures.comparison import Comparison as Comparison, compare as compare
from .evaluation.measures.game_statistics import (
    GameStatistics as GameStatistics,
    game_statistics as game_statistics,
)
from .evaluation.measures.match_up import MatchUp as MatchUp
from .runs.report import write_report as write_report
from .runs.plan import dry_run as dry_run
from .runs.runner import run as run
from .evaluation.stats.intervals import Estimate as Estimate
from .evaluation.tasks.registry import task as task
from .evaluation.tasks.scoring import evaluate as evaluate
from .evaluation.tasks.result import Evaluation as Evaluation
from .evaluation.tasks.task import Task as Task
