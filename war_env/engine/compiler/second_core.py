"""A process that compiles the parts of the engine that this one will come to last.

The two meet on the shelf. The other one ends with this one, and nothing depends on it.
"""

import atexit
import contextlib
import functools
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numba

from war_env.engine.compiler.shelf import claimed
from war_env.support import files, threads

_MODULE = "war_env.engine.drivers.ahead"  # it lies above the compiler, and calls `work`


def _token() -> Any:
    """Whoever has this claim is the one helper of all processes that share a cache."""
    return claimed(files.cache_folder() / "kernels" / "ahead", patience=0)


@functools.cache
def start() -> None:
    """Once in a process, and only if it has a core to spare and a shelf that it can write to."""
    with _token() as is_free:
        if not is_free or getattr(sys, "frozen", False) or threads.check_threads(None) < 2:
            return
    settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    settings["WAR_ENV_CACHE"] = str(files.cache_folder())
    with contextlib.suppress(OSError, TypeError):  # an embedded Python may have no executable
        helper = subprocess.Popen(
            [sys.executable, "-P", "-m", _MODULE, str(os.getpid())],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(_stop, helper, os.getpid())


def _stop(helper: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        helper.kill()
        helper.wait()


def _end_with(parent: int) -> None:
    """Reading a pipe would tell it too, but on Windows that blocks the import of scipy."""
    import psutil  # which only the other process needs

    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(0)


def work(calls: Iterable[tuple[Callable[..., Any], tuple[Any, ...]]]) -> None:
    """In the other process: compile each function for arguments like these."""
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    with _token() as is_mine:
        for function, arguments in calls if is_mine else ():
            function.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]
