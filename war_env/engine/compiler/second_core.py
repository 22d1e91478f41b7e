"""A helper process that compiles, on a second core, the kernels that this one will need last.

The two share only the cache. The helper ends with its parent, and nothing depends on it.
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

from war_env.engine.compiler.kernel_cache import compile_lock
from war_env.support import files, threads

_MODULE = "war_env.engine.drivers.ahead"  # it lies above the compiler, and calls `work`


def _helper_lock() -> Any:
    """Return the lock that admits one helper among all processes that share a cache."""
    return compile_lock(files.cache_folder() / "kernels" / "ahead", timeout=0)


@functools.cache
def start() -> None:
    """Start the helper, at most once, and only with a spare core and a writable cache."""
    with _helper_lock() as is_free:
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
    """Exit when the parent does. Waiting on a pipe would block scipy's import on Windows."""
    import psutil  # which only the other process needs

    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(0)


def work(calls: Iterable[tuple[Callable[..., Any], tuple[Any, ...]]]) -> None:
    """Run the helper: compile each function for the types of its example arguments."""
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    with _helper_lock() as is_mine:
        for function, arguments in calls if is_mine else ():
            function.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]
