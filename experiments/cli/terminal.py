"""Taking back what a terminal has shown. A pipe or a file keeps it all."""

import contextlib
import sys
from collections.abc import Iterator

_TO_SECOND_SCREEN, _TO_FIRST_SCREEN = "\x1b[?1049h", "\x1b[?1049l"
_WIPE_SCREEN, _WIPE_LINE = "\x1b[2J\x1b[H", "\r\x1b[K"

_is_apart = False


def _send(codes: str, otherwise: str = "") -> None:
    if sys.platform == "win32":
        import colorama

        colorama.just_fix_windows_console()  # which would otherwise print the codes as text
    print(codes if sys.stdout.isatty() else otherwise, end="", flush=True)


def wipe(heading: str = "") -> None:
    _send(_WIPE_SCREEN + heading + "\n\n" * bool(heading))


def wipe_line() -> None:
    _send(_WIPE_LINE, otherwise="\n")


@contextlib.contextmanager
def screen_apart() -> Iterator[None]:
    """An empty screen that nobody can scroll back to, however this ends."""
    global _is_apart
    was_apart, _is_apart = _is_apart, True
    try:
        _send(_TO_SECOND_SCREEN * (not was_apart) + _WIPE_SCREEN)
        yield
    finally:
        _is_apart = was_apart
        # Wiped as well, for terminals that have only one screen.
        _send(_WIPE_SCREEN + _TO_FIRST_SCREEN * (not was_apart))
