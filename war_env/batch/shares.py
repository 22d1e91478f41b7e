"""One step of many games, shared among threads, in a way that no interrupt can tear."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from war_env.engine.drivers import many_games
from war_env.engine.state import Array
from war_env.support.threads import in_threads

NO_ACTIONS = np.zeros(0, np.int64)
run_rows: Callable[..., int] = many_games.run_rows


class Shares:
    """Each `run` takes the rows as far as they go without Python, and gives none its action twice.

    After an interrupt, threads may still be at work or about to begin. A lock for each share
    keeps them apart from those of the next `run`, and they do nothing once their share is done.
    """

    def __init__(self, arrays: tuple[Any, ...], actions: Array, size: int, threads: int) -> None:
        self._arrays, self._actions, self._size, self._threads = arrays, actions, size, threads
        if threads > 1:
            self._length = -(-size // threads)
            self._locks = {start: threading.Lock() for start in range(0, size, self._length)}
            self._to_give = dict.fromkeys(self._locks, actions)
            self._abandoned = False

    def run(self) -> int:
        """Returns how many rows are not done."""
        if self._threads > 1:
            self._abandoned = False
            return sum(in_threads(self._run_share, self._locks, self._threads))
        # Python handles no signal between this line and the kernel.
        actions, self._actions = self._actions, NO_ACTIONS
        return run_rows(*self._arrays, actions, 0, self._size)

    def _run_share(self, start: int) -> int:
        with self._locks[start]:
            if self._abandoned or start not in self._to_give:
                return 0
            stop = min(start + self._length, self._size)
            unfinished = run_rows(*self._arrays, self._to_give[start], start, stop)
            self._to_give[start] = NO_ACTIONS
            if not unfinished:
                del self._to_give[start]
            return unfinished

    def abandon(self) -> None:
        """From here on no thread touches the games, unless `run` is called again."""
        if self._threads > 1:
            self._abandoned = True
            for lock in self._locks.values():
                with lock:
                    pass
