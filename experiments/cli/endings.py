"""How a command that goes wrong ends: with one line that names the cause, never a traceback."""

import contextlib
import functools
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from war_env.support import checks, startup


class _HiddenError(Exception):
    """Carries an error past typer, which would take it for the user's wish to leave."""


def _raised_by_us(error: BaseException) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return str(frames[-1].f_globals.get("__name__")).startswith("war_env.")


def _reader_has_gone() -> bool:
    try:
        sys.stdout.flush()
        os.write(sys.stdout.fileno(), b"")
    except BrokenPipeError:
        return True
    except OSError:  # as where standard output is no file
        pass
    return False


def guard(command: Callable[..., None]) -> Callable[..., None]:
    """Report an agent's EOFError, SystemExit or BrokenPipeError, at which typer would just exit."""

    @functools.wraps(command)
    def guarded(*args: Any, **kwargs: Any) -> None:
        try:
            command(*args, **kwargs)
        except EOFError as error:
            raise _HiddenError from error
        except (SystemExit, BrokenPipeError) as error:
            if _raised_by_us(error) or _reader_has_gone():
                raise
            raise _HiddenError from error

    return guarded


def _explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror and (error.filename or _raised_by_us(error)):
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    is_refusal = isinstance(error, ValueError | OSError | checks.MissingExtraError)
    if is_refusal and _raised_by_us(error):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{place.filename}, line {place.lineno}; WAR_ENV_DEBUG=1 shows the traceback"
    return f"{type(error).__name__}: {error} ({where})"


def _line(kind: str, text: object) -> str:
    return f"{kind}: {checks.printable(' '.join(str(text).splitlines()))}"


def _show_warning(message: object, *_details: Any, **_more: Any) -> None:
    print(_line("warning", message), file=sys.stderr)


def _exit_interrupted() -> None:
    """Python would wait for a thread that is still compiling, which can take many seconds."""
    timer = threading.Timer(0.3, os._exit, [startup.INTERRUPTED])
    timer.daemon = True
    timer.start()
    sys.exit(startup.INTERRUPTED)


@contextlib.contextmanager
def in_one_line() -> Iterator[None]:
    """Print each warning and error as one line, and exit quietly on Ctrl-C or a closed pipe."""
    try:
        try:
            startup.restore_ctrl_c()
            warnings.showwarning = _show_warning
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        _exit_interrupted()
    except SystemExit as ending:
        if ending.code == startup.INTERRUPTED:  # typer has caught the interrupt
            _exit_interrupted()
        raise
    except Exception as error:
        if os.environ.get("WAR_ENV_DEBUG"):
            raise
        cause = error.__cause__ if isinstance(error, _HiddenError) else None
        sys.exit(_line("error", _explain(cause or error)))
