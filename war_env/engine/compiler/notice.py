"""Saying once why the first run is slow."""

import contextlib
import sys
from typing import Any

from numba.core import event  # numba documents this one


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("war_env.")
        if ours and not self.announced and sys.stderr:
            self.announced = True
            with contextlib.suppress(OSError):  # it may be a file on a full disk
                message = "war-env: compiling what this needs; that happens only once."
                print(message, file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


def announce_compiling() -> None:
    event.register("numba:compile", _Announcer())
