"""Doing tasks on this machine. Games run in threads; training, which seeds global generators,
runs in processes of its own, which do not import the user's main script again."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from war_env.experiments.kinds.job import Stored
from war_env.experiments.runs.folder import shard_folder
from war_env.experiments.runs.task import Done, Failure, Task
from war_env.support.threads import as_finished


def run_here(folder: Path, workers: int, tasks: list[Task]) -> Done:
    if workers == 1 or not any(task.job.trains for task in tasks):
        for task in tasks:
            yield task, task.do(workers, shard_folder(folder, task))
        return
    import cloudpickle
    import loky

    # As bytes, so that a task that a worker cannot load gives its own error and no broken pool.
    parcels = [cloudpickle.dumps((task, shard_folder(folder, task))) for task in tasks]
    pool = loky.ProcessPoolExecutor(
        min(workers, len(tasks)),
        initializer=_start_worker,
        initargs=(os.getpid(),),
        env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"},  # it would take loading torch for a leak
    )
    try:
        with _ctrl_c_not_inherited():
            pool.submit(int)  # the first task starts the workers
        for place, result in as_finished(pool, _in_worker, parcels):
            yield tasks[place], result
    except loky.BrokenProcessPool:
        raise OSError(
            "a training process died, perhaps for lack of memory; "
            "run this again to resume, with fewer --workers if it happens again"
        ) from None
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
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """Even after kill -9, which leaves the parent no time to end its workers."""
    if sys.platform == "win32" and (process := multiprocessing.parent_process()):
        process.join()  # there a process keeps the id of a dead parent
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
    os._exit(1)


def _in_worker(parcel: bytes) -> Stored | Failure:
    task: Task
    task, folder = pickle.loads(parcel)
    return task.do(1, folder)
