import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from war_env.support.locks import held

fcntl = pytest.importorskip("fcntl")

HOLDER = """
import fcntl, pathlib, sys
from war_env.support.locks import held

def flock(*_):
    raise OSError({code}, "no flock")

if {code}:
    fcntl.flock = flock
with held(pathlib.Path(), "busy"):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.filterwarnings("ignore:flock")
@pytest.mark.parametrize("code", [0, errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_lock_excludes_others_ends_with_a_kill_and_leaves_no_file(code, monkeypatch):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    if code:
        monkeypatch.setattr(fcntl, "flock", flock)
    command = [sys.executable, "-W", "ignore", "-c", HOLDER.format(code=code)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(ValueError, match="busy"), held(Path(), "busy"):
            pass
        holder.send_signal(signal.SIGKILL)
    with held(Path(), "busy"):
        assert os.listdir()
    assert not os.listdir()
