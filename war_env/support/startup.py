"""Ctrl-C or a refusal while the `war` command is still importing, and cannot catch it itself."""

import os
import signal
import sys
import threading
from typing import Any

INTERRUPTED = 130
HELP_FLAGS = ("-h", "--help", "--version")


def _quit(*_details: object) -> None:
    os._exit(INTERRUPTED)


def _refuse_in_one_line(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    """For a bad environment variable, which is read on import."""
    if kind is ValueError and not os.environ.get("WAR_ENV_DEBUG"):
        print(f"error: {error}", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)


def _is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python is still importing the module that it is to run
        return sys.orig_argv[-len(sys.argv)] in ("war_env", "-mwar_env")
    return os.path.basename("".join(sys.argv[:1])) in ("war", "war.exe")


def only_asks_for_help() -> bool:
    """Whether this is `war --help`, `war COMMAND --help` or `war --version`."""
    return _is_the_command() and len(sys.argv) in (2, 3) and sys.argv[-1] in HELP_FLAGS


def end_quietly() -> None:
    """Until `hand_over`. In any other program this does nothing."""
    if not _is_the_command():
        return
    sys.excepthook = _refuse_in_one_line
    is_untouched = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_untouched and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, _quit)


def hand_over() -> None:
    if sys.excepthook is _refuse_in_one_line:
        sys.excepthook = sys.__excepthook__
    if signal.getsignal(signal.SIGINT) is _quit:
        signal.signal(signal.SIGINT, signal.default_int_handler)
