# The names that lazy_loader imports on first use. Type checkers read this file too.

from .benchmarks import benchmark as benchmark, benchmark_against as benchmark_against
from .benchmarks.against import Contest as Contest
from .benchmarks.timing import Figure as Figure
from .compiling import compile_all as compile_all
from .datasets import write_dataset as write_dataset
from .exploiting.exploit import exploit as exploit
from .exploiting.result import Exploit as Exploit
from .measures.casino_edges import casino_edges as casino_edges
from .measures.census import Census as Census, census as census
from .measures.comparison import Comparison as Comparison, compare as compare
from .measures.game_statistics import (
    GameStatistics as GameStatistics,
    game_statistics as game_statistics,
)
from .measures.match_up import MatchUp as MatchUp
from .report import write_report as write_report
from .runs.plan import dry_run as dry_run
from .runs.runner import run as run
from .stats.intervals import Estimate as Estimate
from .tasks.registry import task as task
from .tasks.ladder import evaluate as evaluate
from .tasks.result import Evaluation as Evaluation
from .tasks.task import Task as Task
