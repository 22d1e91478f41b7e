"""Running kernels side by side. They release the GIL, so threads are enough."""

import _thread
import contextlib
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from war_env.support import checks

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 256
_WAKE_SECONDS = 0.1  # on Windows, Ctrl-C does not end a wait, and is only noticed after it


class _InterruptSafeLock(_thread.RLock):  # type: ignore[misc]
    """Python 3.14 handles signals between a built-in lock's `__enter__` and the block, so Ctrl-C
    can leave that lock taken. It handles none on the return from a method like this one."""

    def __enter__(self) -> bool:  # type: ignore[override]
        try:
            return self.acquire()
        except BaseException:
            try:  # noqa: SIM105, since `suppress` could itself be interrupted
                self.release()
            except RuntimeError:  # it was still waiting
                pass
            raise


# A reentrant lock that `with` always frees, whenever an interrupt comes.
new_lock = _InterruptSafeLock if sys.version_info >= (3, 14) else threading.RLock


def check_threads(threads: int | None, name: str = "threads") -> int:
    """A number of threads; None stands for every core that this process may use."""
    if threads is not None:
        return checks.whole_number(name, threads, 1, MAX_THREADS)
    from loky import cpu_count  # which knows a container's quota, and is slow to import

    return min(int(cpu_count()), MAX_THREADS)


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Kept by process id, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="war_env")


@contextlib.contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """An interrupt inside a pool's own code can leave a lock taken, and its threads stuck."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or not callable(handler := signal.getsignal(signal.SIGINT)):
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda *details: pressed.append(details))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            handler(*pressed[0])


def as_finished(
    pool: Executor, job: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[tuple[int, Result], None, None]:
    """Yield each item's index and result as it finishes. Closing cancels the jobs not begun."""
    finished: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
    waiting = {}
    try:
        with _ctrl_c_held_back():
            for index, item in enumerate(items):
                waiting[future := pool.submit(job, item)] = index
                future.add_done_callback(finished.put)
        while waiting:
            try:
                future = finished.get(timeout=_WAKE_SECONDS)
            except queue.Empty:
                continue
            yield waiting.pop(future), future.result()
    finally:
        if waiting:
            with _ctrl_c_held_back():
                for future in waiting:
                    future.cancel()


def in_threads(job: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Map `job` over `items`. Jobs must be short, as Ctrl-C waits for those that are running."""
    if threads == 1:
        return [job(item) for item in items]
    with contextlib.closing(as_finished(_pool(threads, os.getpid()), job, items)) as finished:
        results = dict(finished)
    return [results[index] for index in range(len(results))]
