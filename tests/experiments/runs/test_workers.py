"""The processes that train a run's seeds side by side."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.experiments.watching import TINY_TRAINING, read_rows
from war_env.experiments.runs.workers import worker_pool

SESSION = f"""
import sys
from war_env import experiments

class Lowest:
    def act(self, observations, masks):
        return masks.argmax(1)

config = {TINY_TRAINING} | {{"against": ["__main__:Lowest", sys.argv[1]]}}
try:
    experiments.run(config, "out", workers=2)
except KeyboardInterrupt:
    sys.exit(130)
"""
CHATTY = """
import os, tqdm
list(tqdm.tqdm([1]))
print("from Python")
os.write(1, b"from C\\n")

class Agent:
    def act(self, observations, masks):
        return masks.argmax(1)
"""
STUCK = """
import multiprocessing, os, pathlib, time
if multiprocessing.parent_process():
    pathlib.Path(f"{os.getpid()}.worker").touch()
    time.sleep(250)
"""


def start(module):
    Path("mine.py").write_text(module)
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", SESSION, "mine:Agent"]
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes)


def test_a_notebooks_class_and_a_module_that_prints_both_work():
    with start(CHATTY) as session:
        printed, complaints = session.communicate()
    assert session.returncode == 0, complaints
    assert "leaked" not in complaints
    assert printed.count("from") == 2  # the parent's own import
    assert {row["against"] for row in read_rows("out/results.csv")} == {
        "__main__:Lowest",
        "mine:Agent",
    }


@pytest.mark.parametrize("ending", ["kill", "Ctrl-C"])
def test_workers_end_with_their_parent(ending):
    with start(CHATTY + STUCK) as session:
        while len(found := list(Path().glob("*.worker"))) < 2:
            assert session.poll() is None, session.stderr.read()
            time.sleep(0.05)
        workers = [psutil.Process(int(path.stem)) for path in found]
        session.kill() if ending == "kill" else os.killpg(session.pid, signal.SIGINT)
        complaints = session.communicate(timeout=60)[1]  # the pipes close with the last worker
    assert "Traceback" not in complaints
    assert session.returncode == (-9 if ending == "kill" else 130)
    assert not [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE]


def test_a_worker_that_grows_is_kept_and_ends_with_its_pool():
    def grow():
        os.held = b"x" * 320_000_000
        time.sleep(1.1)  # loky looks at a worker's memory once a second
        return os.getpid()

    with worker_pool(1, "it died") as pool:
        worker = pool.submit(grow).result()
        assert pool.submit(os.getpid).result() == worker
    assert not psutil.pid_exists(worker)
