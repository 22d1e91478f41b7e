"""Doing tasks on this machine. Games run in threads; training, which seeds global generators,
runs in processes of its own."""

import pickle
from pathlib import Path

from war_env.experiments.kinds.job import Stored
from war_env.experiments.runs.folder import shard_folder
from war_env.experiments.runs.task import Done, Failure, Task
from war_env.experiments.runs.workers import worker_pool
from war_env.support.threads import as_finished

_DIED = (
    "a training process died, perhaps for lack of memory; "
    "run this again to resume, with fewer --workers if it happens again"
)


def run_here(folder: Path, workers: int, tasks: list[Task]) -> Done:
    if workers == 1 or not any(task.job.trains for task in tasks):
        for task in tasks:
            yield task, task.do(workers, shard_folder(folder, task))
        return
    import cloudpickle

    # As bytes, so that a task that a worker cannot load gives its own error and no broken pool.
    parcels = [cloudpickle.dumps((task, shard_folder(folder, task))) for task in tasks]
    with worker_pool(min(workers, len(tasks)), _DIED) as pool:
        for place, result in as_finished(pool, _in_worker, parcels):
            yield tasks[place], result


def _in_worker(parcel: bytes) -> Stored | Failure:
    task: Task
    task, folder = pickle.loads(parcel)
    return task.do(1, folder)
