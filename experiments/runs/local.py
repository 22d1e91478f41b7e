"""Doing tasks on this machine. Games run in threads; training, which seeds global generators,
runs in processes of its own."""

import functools
import pickle
from pathlib import Path

from war_env.experiments.kinds.job import Stored
from war_env.experiments.runs.folder import shard_folder
from war_env.experiments.runs.task import Done, Failure, Task
from war_env.experiments.runs.workers import worker_pool
from war_env.support.modules import Module, importing
from war_env.support.reads import watching
from war_env.support.rundir import READS_LOG, RunDir
from war_env.support.threads import as_finished

_DIED = (
    "a training process died, perhaps for lack of memory; "
    "run this again to resume, with fewer --workers if it happens again"
)


def run_here(run: RunDir, modules: dict[str, Module], workers: int, tasks: list[Task]) -> Done:
    if workers == 1 or not any(task.job.trains for task in tasks):
        for task in tasks:
            yield task, task.do(workers, shard_folder(run, task))
        return
    import cloudpickle

    # As bytes, so that a task that a worker cannot load gives its own error and no broken pool.
    parcels = [cloudpickle.dumps((task, shard_folder(run, task))) for task in tasks]
    in_worker = functools.partial(_in_worker, modules, run.path / READS_LOG)
    with worker_pool(min(workers, len(tasks)), _DIED) as pool:
        for place, result in as_finished(pool, in_worker, parcels):
            yield tasks[place], result


def _in_worker(modules: dict[str, Module], log: Path, parcel: bytes) -> Stored | Failure:
    task: Task
    with importing(modules), watching() as reads:
        reads.log_to(log)
        task, folder = pickle.loads(parcel)
        return task.do(1, folder)
