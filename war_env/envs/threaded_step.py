"""One step of many games, shared among threads, in a way that no interrupt can tear."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from war_env.engine.state import Array
from war_env.support.threads import in_threads

NO_ACTIONS = np.zeros(0, np.int64)


class RowSpan(NamedTuple):
    """Rows under one rule set: the kernels that step and observe them, and their arguments."""

    step: Callable[..., int]
    step_arguments: tuple[Any, ...]
    observe: Callable[..., None]
    observe_arguments: tuple[Any, ...]
    start: int
    stop: int


class ThreadedStep:
    """Each `run` takes the rows as far as they go without Python, and gives none its action twice.

    After an interrupt, threads may still be at work or about to begin. A lock for each span
    keeps them apart from those of the next `run`, and they do nothing once their span is done.
    """

    def __init__(self, spans: list[RowSpan], actions: Array, threads: int) -> None:
        self._threads, self._abandoned = threads, False
        if threads > 1:
            length = -(-spans[-1].stop // threads)
            spans = [
                span._replace(start=first, stop=min(first + length, span.stop))
                for span in spans
                for first in range(span.start, span.stop, length)
            ]
            self._locks = [threading.Lock() for _ in spans]
        self._spans = spans
        self._to_give: list[Array | None] = [actions] * len(spans)  # None once a span is done

    def run(self) -> int:
        """Returns how many rows are not done."""
        if len(self._spans) == 1:
            return self._run_span(0)
        if self._threads == 1:
            return sum(map(self._run_span, range(len(self._spans))))
        self._abandoned = False
        return sum(in_threads(self._run_locked, range(len(self._spans)), self._threads))

    def _run_locked(self, index: int) -> int:
        with self._locks[index]:
            return 0 if self._abandoned else self._run_span(index)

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
        """From here on no thread touches the games, unless `run` is called again."""
        self._abandoned = True
        for lock in self._locks if self._threads > 1 else ():
            with lock:
                pass
