"""Saying once why the first run is slow."""

import contextlib
import functools
import sys
from typing import Any

from numba.core import event  # numba documents this one


@functools.cache
def _say_once() -> None:
    with contextlib.suppress(OSError):  # it may be a file on a full disk
        print("war-env: compiling what this needs; that happens only once.", file=sys.stderr)


def announce(function: Any) -> None:
    """That it is about to be compiled, by this process or by one that it will wait for."""
    if function.__module__.startswith("war_env.") and sys.stderr:
        _say_once()


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        announce(started.data["dispatcher"].py_func)

    def on_end(self, ended: Any) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _Announcer())
