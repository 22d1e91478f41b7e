"""Clears the terminal's screen or line. Output to a pipe or a file is never cleared."""

import contextlib
import sys
from collections.abc import Iterator

_ENTER_ALTERNATE, _LEAVE_ALTERNATE = "\x1b[?1049h", "\x1b[?1049l"
_CLEAR_SCREEN, _CLEAR_LINE = "\x1b[2J\x1b[H", "\r\x1b[K"

_is_alternate = False


def _send(codes: str, otherwise: str = "") -> None:
    if sys.platform == "win32":
        import colorama

        colorama.just_fix_windows_console()  # which would otherwise print the codes as text
    print(codes if sys.stdout.isatty() else otherwise, end="", flush=True)


def wipe(heading: str = "") -> None:
    _send(_CLEAR_SCREEN + (f"{heading}\n\n" if heading else ""))


def clear_line() -> None:
    _send(_CLEAR_LINE, otherwise="\n")


@contextlib.contextmanager
def alternate_screen() -> Iterator[None]:
    """Use the terminal's alternate screen, which leaves nothing to scroll back to."""
    global _is_alternate
    was_alternate, _is_alternate = _is_alternate, True
    try:
        _send(_CLEAR_SCREEN if was_alternate else _ENTER_ALTERNATE + _CLEAR_SCREEN)
        yield
    finally:
        _is_alternate = was_alternate
        # Cleared as well, for terminals without an alternate screen.
        _send(_CLEAR_SCREEN if was_alternate else _CLEAR_SCREEN + _LEAVE_ALTERNATE)
