"""Worker processes that end with their parent, and do not import the user's main script again.

This is loky itself. joblib's copy of it replaces a worker that has grown by 300 MB, as by importing
torch, and keeps idle workers for minutes after the run.
"""

import contextlib
import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor


@contextlib.contextmanager
def worker_pool(workers: int, if_one_dies: str) -> Iterator[Executor]:
    import loky

    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=_start_worker,
        initargs=(os.getpid(),),
        env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"},  # it would take loading torch for a leak
    )
    try:
        with _ctrl_c_not_inherited():
            pool.submit(int)  # the first task starts the workers
        yield pool
    except loky.BrokenProcessPool:
        raise OSError(if_one_dies) from None
    finally:
        pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def _ctrl_c_not_inherited() -> Iterator[None]:
    """A terminal sends it to the workers too, which would print tracebacks while they start."""
    with contextlib.ExitStack() as restore:
        if sys.platform != "win32":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    os.dup2(2, 1)  # standard output is for the parent's results
    sys.stdout = sys.stderr
    # torch draws progress bars, whose own lock is a semaphore that a killed worker would leak.
    with contextlib.suppress(ImportError):
        importlib.import_module("tqdm").tqdm.set_lock(threading.RLock())
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """End this worker when its parent has gone, since a killed parent cannot do that."""
    if sys.platform == "win32" and (process := multiprocessing.parent_process()):
        process.join()  # there a process keeps the id of a dead parent
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
    os._exit(1)
