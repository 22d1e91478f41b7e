"""What the `war` command needs before its `main` runs.

Python imports `war_env` first, and that imports Gymnasium to register the env ids, which is most
of the command's start-up. No entry point runs earlier, so the command is recognized by `sys.argv`.
"""

import os
import signal
import sys
import threading

INTERRUPTED = 130  # the shell's exit status for Ctrl-C


def _is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python is still importing the module that it is to run
        return sys.orig_argv[-len(sys.argv)] in ("war_env", "-mwar_env")
    return os.path.basename("".join(sys.argv[:1])) in ("war", "war.exe")


def only_asks_for_help() -> bool:
    """Whether this is `war --help`, `war COMMAND --help` or `war --version`."""
    return (
        _is_the_command()
        and len(sys.argv) in (2, 3)
        and sys.argv[-1] in ("-h", "--help", "--version")
    )


def _exit(*_details: object) -> None:
    os._exit(INTERRUPTED)


def exit_quietly_on_ctrl_c() -> None:
    """Print no traceback until `restore_ctrl_c`. In any other program this does nothing."""
    is_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if _is_the_command() and is_default and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, _exit)


def restore_ctrl_c() -> None:
    """Let Ctrl-C raise `KeyboardInterrupt` again."""
    if signal.getsignal(signal.SIGINT) is _exit:
        signal.signal(signal.SIGINT, signal.default_int_handler)
