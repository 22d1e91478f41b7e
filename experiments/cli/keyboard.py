"""Single keys from a terminal, or characters from a pipe."""

import contextlib
import os
import sys
from collections.abc import Iterator

from war_env.experiments.cli.terminal import clear_line

_END_OF_INPUT = ("", "\x04", "\x1a")
_ESCAPE = "\x1b"  # what every arrow or function key is read as
_WINDOWS_PREFIXES = ("\x00", "\xe0")  # such a key sends one of these, and then a letter

_put_back: list[str] = []


@contextlib.contextmanager
def single_keys() -> Iterator[None]:
    """Keys need no Enter and are not echoed. The terminal is restored however this ends."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin, termios.TCSANOW)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)


def _read_character() -> str:
    if _put_back:
        return _put_back.pop()
    if sys.platform == "win32" and sys.stdin.isatty():
        import msvcrt

        if (key := msvcrt.getwch()) not in _WINDOWS_PREFIXES:
            return key
        msvcrt.getwch()  # which key it was: that of Left is the K of a king
        return _ESCAPE
    return os.read(sys.stdin.fileno(), 1).decode(errors="replace")


def read_key(spaces: bool = False) -> str:
    """The next key; white space only with `spaces`, as " ". Raises EOFError at the end of input."""
    sys.stdout.flush()
    while (key := _read_character()).isspace():
        if spaces:
            return " "
    if key in _END_OF_INPUT:
        raise EOFError
    if key == "\x03":
        raise KeyboardInterrupt
    if key == _ESCAPE and sys.platform != "win32":
        _skip_escape_sequence()
    return key


def wait_for(keys: str, prompt: str = "") -> str:
    """A pause, which the space bar, Enter or one of `keys` ends.

    A pipe need not answer it: at its end, or at a key meant for the next question, this is "".
    """
    print(prompt, end="")
    try:
        while (key := read_key(spaces=True)).lower() not in f" {keys}":
            if not sys.stdin.isatty():
                _put_back.append(key)
                return ""
        return key.lower()
    except EOFError:
        if sys.stdin.isatty():
            raise
        return ""
    finally:
        if prompt:
            clear_line()


def _skip_escape_sequence() -> None:
    """An arrow key sends several characters, and the last of Up is the A of an ace."""
    import select

    while select.select([sys.stdin], [], [], 0.02)[0]:
        key = _read_character()
        if not key or (key not in "[O" and "@" <= key <= "~"):
            return
