"""Running kernels side by side. They release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from war_env import checks

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 256


def check_threads(threads: int | None) -> int:
    """A number of threads; None stands for every core that this process may use."""
    if threads is not None:
        return checks.whole_number("threads", threads, 1, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Kept by process id, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="war_env")


def in_threads(job: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`job` of every item. Jobs must be short, as Ctrl-C waits for those that are running."""
    if threads == 1:
        return [job(item) for item in items]
    return list(_pool(threads, os.getpid()).map(job, items))
