"""How many threads there are, and waiting for them."""

import _thread
import io
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from loky.backend import context

from war_env.support import threads


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux has these limits")
@pytest.mark.parametrize(
    ("cpu_max", "allowed_cores", "expected"),
    [("max 100000", 64, 64), ("250000 100000", 64, 3), ("800000 100000", 5, 5)],
)
def test_threads_keep_to_a_quota_of_cores(monkeypatch, cpu_max, allowed_cores, expected):
    """A machine with 64 cores, as a process in a container sees it."""
    cgroup, exists = {"/sys/fs/cgroup/cpu.max": cpu_max}, os.path.exists
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(allowed_cores)))
    monkeypatch.setattr(os.path, "exists", lambda path: path in cgroup or exists(path))
    monkeypatch.setattr(context, "open", lambda path: io.StringIO(cgroup[path]), raising=False)
    assert threads.check_threads(None) == expected


def test_ctrl_c_does_not_wait_for_a_long_job():
    """`interrupt_main` wakes no waiting thread, like Ctrl-C on Windows."""
    noticed, was_noticed_in_time = threading.Event(), []

    def job(_):
        time.sleep(0.2)  # so that the main thread is waiting
        _thread.interrupt_main()
        was_noticed_in_time.append(noticed.wait(20))

    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyboardInterrupt):
            list(threads.as_finished(pool, job, [0]))
        noticed.set()
    assert was_noticed_in_time == [True]
