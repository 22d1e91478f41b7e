"""Doing tasks on this machine. Games run in threads; training, which seeds global generators,
runs in processes of its own, which do not import the user's main script again."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from war_env.experiments.runs.jobs import Stored, Task
from war_env.threads import as_finished


def agent_folder(folder: Path, task: Task) -> Path:
    return folder / "agents" / task.name


def run_here(
    tasks: Iterable[Task], folder: Path, workers: int, trains: bool
) -> Iterator[tuple[Task, Stored]]:
    if workers == 1 or not trains:
        for task in tasks:
            yield task, task.job.run(task.shard, workers, agent_folder(folder, task))
        return
    children: list[subprocess.Popen[bytes]] = []

    def in_child(task: Task) -> tuple[Task, Stored]:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-Pc", f"import {__name__} as local; local._serve_parent()"]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True
        ) as child:
            children.append(child)
            assert child.stdin and child.stdout
            pickle.dump((task, agent_folder(folder, task)), child.stdin)
            child.stdin.flush()
            answer = child.stdout.read()
        if not answer:
            raise OSError(f"the process that trained {task.name} died; run this again to resume")
        result = pickle.loads(answer)
        if isinstance(result, Exception):
            raise result
        return task, result

    pool = ThreadPoolExecutor(workers)
    try:
        for _, done in as_finished(pool, in_child, tasks):
            yield done
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for child in children:
            child.kill()


def _serve_parent() -> None:
    task, folder = pickle.load(sys.stdin.buffer)
    answer, sys.stdout = sys.stdout.buffer, sys.stderr

    def end_with_parent() -> None:
        os.read(0, 1)  # returns when the pipe closes, even after kill -9
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        result = task.job.run(task.shard, 1, folder)
    except Exception as error:
        result = error
    answer.write(pickle.dumps(result))
    answer.flush()
    os._exit(0)
