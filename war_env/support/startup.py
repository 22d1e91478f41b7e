"""Ctrl-C while the `war` command is still importing, when no code of its own can catch it."""

import os
import signal
import sys
import threading

INTERRUPTED = 130


def _quit(*_details: object) -> None:
    os._exit(INTERRUPTED)


def _is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python is still importing the module that it is to run
        return sys.orig_argv[-len(sys.argv)] in ("war_env", "-mwar_env")
    return os.path.basename("".join(sys.argv[:1])) in ("war", "war.exe")


def quit_quietly_on_ctrl_c() -> None:
    """Until `hand_over_ctrl_c`. In any other program this does nothing."""
    is_untouched = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_untouched and threading.current_thread() is threading.main_thread() and _is_the_command():
        signal.signal(signal.SIGINT, _quit)


def hand_over_ctrl_c() -> None:
    if signal.getsignal(signal.SIGINT) is _quit:
        signal.signal(signal.SIGINT, signal.default_int_handler)
