"""Single keys from a terminal, or characters from a pipe."""

import contextlib
import os
import sys
from collections.abc import Iterator

_END_OF_INPUT = ("", "\x04", "\x1a")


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
    if sys.platform == "win32" and sys.stdin.isatty():
        import msvcrt

        return msvcrt.getwch()
    return os.read(sys.stdin.fileno(), 1).decode(errors="replace")


def read_key() -> str:
    """The next key that is no white space. Raises EOFError at the end of input."""
    sys.stdout.flush()
    while (key := _read_character()).isspace():
        pass
    if key in _END_OF_INPUT:
        raise EOFError
    if key == "\x03":
        raise KeyboardInterrupt
    if key == "\x1b" and sys.platform != "win32":
        _skip_escape_sequence()
    return key


def _skip_escape_sequence() -> None:
    """An arrow key sends several characters, and the last of Up is the A of an ace."""
    import select

    while select.select([sys.stdin], [], [], 0.02)[0]:
        key = _read_character()
        if not key or (key not in "[O" and "@" <= key <= "~"):
            return
