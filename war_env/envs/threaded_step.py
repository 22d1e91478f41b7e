"""One step of many games, shared among threads, in a way that no interrupt can tear."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from war_env.engine.state import Array
from war_env.support.threads import in_threads

NO_ACTIONS = np.zeros(0, np.int64)


class Job(NamedTuple):
    """Rows under one rule set: the kernels that step and observe them, and their arguments."""

    step: Callable[..., int]
    stepped: tuple[Any, ...]
    observe: Callable[..., None]
    observed: tuple[Any, ...]
    start: int
    stop: int


class Shares:
    """Each `run` takes the rows as far as they go without Python, and gives none its action twice.

    After an interrupt, threads may still be at work or about to begin. A lock for each share
    keeps them apart from those of the next `run`, and they do nothing once their share is done.
    """

    def __init__(self, jobs: list[Job], actions: Array, threads: int) -> None:
        self._threads, self._abandoned = threads, False
        if threads > 1:
            length = -(-jobs[-1].stop // threads)
            jobs = [
                job._replace(start=first, stop=min(first + length, job.stop))
                for job in jobs
                for first in range(job.start, job.stop, length)
            ]
            self._locks = [threading.Lock() for _ in jobs]
        self._jobs = jobs
        self._to_give: list[Array | None] = [actions] * len(jobs)  # None once a share is done

    def run(self) -> int:
        """Returns how many rows are not done."""
        if len(self._jobs) == 1:
            return self._run_share(0)
        if self._threads == 1:
            return sum(map(self._run_share, range(len(self._jobs))))
        self._abandoned = False
        return sum(in_threads(self._run_locked, range(len(self._jobs)), self._threads))

    def _run_locked(self, share: int) -> int:
        with self._locks[share]:
            return 0 if self._abandoned else self._run_share(share)

    def _run_share(self, share: int) -> int:
        step, stepped, observe, observed, start, stop = self._jobs[share]
        actions = self._to_give[share]
        if actions is None:
            return 0
        # Python handles no signal between this line and the kernel.
        self._to_give[share] = NO_ACTIONS
        unfinished = step(*stepped, actions, start, stop)
        if not unfinished:
            observe(*observed, start, stop)
            self._to_give[share] = None
        return unfinished

    def abandon(self) -> None:
        """From here on no thread touches the games, unless `run` is called again."""
        self._abandoned = True
        for lock in self._locks if self._threads > 1 else ():
            with lock:
                pass
