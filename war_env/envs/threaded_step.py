"""One step of many games, shared among threads, in a way that no interrupt can tear."""

import functools
import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from war_env.engine.state import Array
from war_env.support.threads import new_lock

NO_ACTIONS = np.zeros(0, np.int64)
_FEWEST_ROWS = 256  # that are worth two calls
_Results = dict[int, Any]  # of each span: how many of its rows are not done, or an exception


class RowSpan(NamedTuple):
    """Rows under one rule set: the kernels that step and observe them, and their arguments."""

    step: Callable[..., int]
    step_arguments: tuple[Any, ...]
    observe: Callable[..., None]
    observe_arguments: tuple[Any, ...]
    start: int
    stop: int


def share_out(spans: list[RowSpan], threads: int) -> list[RowSpan]:
    """Cut the spans into ever smaller pieces, so that the threads finish at the same time.

    This is guided self-scheduling (Polychronopoulos and Kuck, 1987).
    """
    if threads == 1:
        return spans
    size, pieces = spans[-1].stop, []
    fewest = min(_FEWEST_ROWS, -(-size // threads))
    for span in spans:
        start = span.start
        while start < span.stop:
            stop = min(start + max((size - start) // (2 * threads), fewest), span.stop)
            pieces.append(span._replace(start=start, stop=stop))
            start = stop
    return pieces


def _help(jobs: "queue.SimpleQueue[Callable[[], None]]") -> None:
    while True:
        jobs.get()()


@functools.cache
def _helpers(count: int, _process: int) -> "queue.SimpleQueue[Callable[[], None]]":
    """The queue of threads that help with steps. A pool's futures would cost a tenth of a step.

    They are kept by process id, because a forked child has none of its parent's threads.
    """
    jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
    for _ in range(count):
        threading.Thread(target=_help, args=[jobs], name="war_env", daemon=True).start()
    return jobs


class ThreadedStep:
    """Each `run` takes the rows as far as they go without Python, and gives none its action twice.

    The caller and its helpers take whichever span is free. After an interrupt, helpers may still be
    at work or about to begin. A lock for each span keeps them apart from those of the next `run`,
    and they do nothing once their span is done.
    """

    __slots__ = ("_abandoned", "_locks", "_spans", "_threads", "_to_give")

    def __init__(self, spans: list[RowSpan], actions: Array, threads: int) -> None:
        self._spans, self._threads, self._abandoned = spans, threads, False
        self._locks = [new_lock() for _ in spans] if threads > 1 else ()
        self._to_give: list[Array | None] = [actions] * len(spans)  # None once a span is done

    def run(self) -> int:
        """Returns how many rows are not done."""
        if len(self._spans) == 1:
            return self._run_span(0)
        if self._threads == 1:
            return sum(map(self._run_span, range(len(self._spans))))
        self._abandoned, count = False, len(self._spans)
        unfinished: _Results = {}
        free, jobs = iter(range(count)), _helpers(self._threads - 1, os.getpid())
        for _ in range(self._threads - 1):
            jobs.put(functools.partial(self._run_free, free, unfinished))
        self._run_free(free, unfinished)
        for index in range(count):
            self._run_once(index, unfinished)
        for result in unfinished.values():
            if isinstance(result, Exception):
                raise result
        return sum(unfinished.values())

    def _run_free(self, free: Iterator[int], unfinished: _Results) -> None:
        for index in free:
            self._run_once(index, unfinished)

    def _run_once(self, index: int, unfinished: _Results) -> None:
        with self._locks[index]:
            if index not in unfinished and not self._abandoned:
                try:
                    unfinished[index] = self._run_span(index)
                except Exception as error:  # which the caller is to raise, whoever has met it
                    unfinished[index] = error

    def _run_span(self, index: int) -> int:
        step, step_arguments, observe, observe_arguments, start, stop = self._spans[index]
        actions = self._to_give[index]
        if actions is None:
            return 0
        # Python handles no signal between this line and the kernel.
        self._to_give[index] = NO_ACTIONS
        unfinished = step(*step_arguments, actions, start, stop)
        if not unfinished:
            observe(*observe_arguments, start, stop)
            self._to_give[index] = None
        return unfinished

    def abandon(self) -> None:
        """Stop all threads from touching the games, until `run` is called again."""
        self._abandoned = True
        for lock in self._locks:
            with lock:
                pass
