"""The one loop that runs shards, for every kind of experiment."""

import hashlib
import json
import warnings
from collections.abc import Iterator

from war_env.experiments.kinds.job import Job, Row, Stored
from war_env.experiments.measures.matches import Progress
from war_env.experiments.runs.folder import read_shard, shard_folder, write_shard
from war_env.experiments.runs.task import Failure, Task, Workers
from war_env.support import checks
from war_env.support.rundir import RunDir

RESULT = "agent-point"  # in a sweep; else the run folder itself becomes the agent that it makes


def run_rounds(
    jobs: list[Job], stamps: list[str], run: RunDir, workers: Workers, progress: Progress
) -> list[Row]:
    """Do what `run` lacks of each point's job, and of the rounds that follow from it.

    All points take a round together, so that the workers are shared among them.
    """
    rounds = [_tasks(point, 0, job, stamps[point]) for point, job in enumerate(jobs)]
    rows: list[Row] = []
    total = 0
    while rounds:
        missing = [task for tasks in rounds for task in tasks if read_shard(run, task) is None]
        total += sum(map(len, rounds))
        done, to_come = total - len(missing), sum(tasks[0].job.shards_to_come for tasks in rounds)
        progress(done, total + to_come)
        failures = {}
        for task, result in workers(missing) if missing else ():
            if isinstance(result, Failure):
                failures[task.name] = result
            else:
                write_shard(run, task, result)
            done += 1
            progress(done, total + to_come)
        _settle(run, rounds, failures)
        for tasks in rounds:
            found = tasks[0].job.rows(_results(run, tasks))
            rows += ({"point": tasks[0].point, **row} for row in found)
            own = f"{RESULT}{tasks[0].point}" if len(jobs) > 1 else ""
            with run.staged() as stage:
                tasks[0].job.leave_agent(stage / own)
        rounds = [following for tasks in rounds if (following := _next_round(run, tasks))]
    return sorted(rows, key=lambda row: row["point"])


def _settle(run: RunDir, rounds: list[list[Task]], failures: dict[str, Failure]) -> None:
    """Store what stands in for each failed shard, or raise the first that nothing does."""
    fatal = []
    for tasks in rounds:
        failed = [task for task in tasks if task.name in failures]
        for task in failed:
            line = failures[task.name].line
            if (result := task.job.instead(task.shard, line, failed == tasks)) is None:
                fatal.append(task.name)
            else:
                write_shard(run, task, result)
                warnings.warn(f"{task.name}: {line}", checks.WarWarning, stacklevel=2)
    if fatal:
        more = f"; so did {len(fatal) - 1} more" * (len(fatal) > 1)
        error = ValueError(f"{fatal[0]}: {failures[fatal[0]].line}{more}; all other work is kept")
        error.add_note(failures[fatal[0]].details)
        raise error


def _tasks(point: int, round: int, job: Job, stamp: str) -> list[Task]:
    return [Task(point, round, job, shard, stamp) for shard in job.shards()]


def _results(run: RunDir, tasks: list[Task]) -> Iterator[Stored]:
    """Read one at a time, so that memory does not grow with the run."""
    for task in tasks:
        if (result := read_shard(run, task)) is None:
            raise OSError(f"{task.name} has gone from {run.path}; run this again to resume")
        yield result


def _next_round(run: RunDir, tasks: list[Task]) -> list[Task]:
    first, folders = tasks[0], [shard_folder(run, task) for task in tasks]
    job = first.job.next_round(_results(run, tasks), folders)
    if job is None:
        return []
    # If a shard is redone with another result, the rounds that followed from it are redone too.
    stamp = hashlib.sha256(first.stamp.encode())
    for result in _results(run, tasks):
        stamp.update(json.dumps(result).encode())
    return _tasks(first.point, first.round + 1, job, stamp.hexdigest())
