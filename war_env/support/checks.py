"""Checks on what users pass in. Each error names the argument and what it takes.

They take numpy's numbers without importing it, which `war --help` would have to wait for.
"""

import difflib
import importlib.util
import inspect
import numbers
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

# Control codes but the line feed, overrides of the writing direction, and halves of characters.
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_WHOLE, _REAL = (int, numbers.Integral), (float, numbers.Real)  # the quick test first


def printable(text: str) -> str:
    r"""Users' text made safe to show: an escape code is spelt out, as in `\x1b[2J`.

    Line feeds stay, and a tab becomes a space.
    """
    text = text.replace("\r\n", "\n").replace("\t", " ")
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)


def shown(value: object) -> str:
    """A value as it appears in a message, however long it is."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int in `low..high`."""
    is_whole = isinstance(value, _WHOLE) and not isinstance(value, bool)
    if is_whole and low <= value and (high is None or value <= high):
        return operator.index(value)
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise ValueError(f"{name} must be a whole number {span}, not {shown(value)}")


def number(name: str, value: Any, low: float, high: float) -> float:
    """`value` as a finite float in `low..high`."""
    is_number = isinstance(value, _REAL)
    if is_number and not isinstance(value, bool) and low <= value <= min(high, 1e300):
        return float(value)
    span = f"of at least {low:g}" if high > 1e300 else f"from {low:g} to {high:g}"
    raise ValueError(f"{name} must be a number {span}, not {shown(value)}")


def flag(name: str, value: object) -> bool:
    if type(value).__name__ != "bool":  # Python's or numpy's
        raise ValueError(f"{name} must be true or false, not {shown(value)}")
    return bool(value)


def instance_of(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, not {shown(value)}")


def plain_name(text: str) -> str:
    """A name as people type it (`Three-Cards`), in the form we use (`three_cards`)."""
    return text.strip().lower().replace("-", "_").replace(" ", "_")


def unknown(kind: str, value: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest ones."""
    names = list(known)
    nearest = difflib.get_close_matches(plain_name(str(value)[:200]), names, n=3, cutoff=0.55)
    hint = f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
    choices = f" It takes: {', '.join(names)}." if names else " There is none to choose from."
    return f"unknown {kind} {shown(value)}.{hint}{choices}"


def keywords_of(function: Callable[..., object]) -> list[str]:
    """The arguments that a function or class may be given by name."""
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.default is not parameter.empty]


def one_of(kind: str, value: object, known: Iterable[str]) -> str:
    """The member of `known` that `value` spells."""
    names = list(known)
    if isinstance(value, str) and plain_name(value) in names:
        return plain_name(value)
    raise ValueError(unknown(kind, value, names))


def resembles(name: object, known: list[str]) -> bool:
    """Return whether a name is among `known`, or could be a misspelling of one of them."""
    return bool(difflib.get_close_matches(plain_name(str(name)), known, 1, 0.7))


def no_near_miss(kind: str, name: str, known: list[str]) -> None:
    """Refuse a name that looks like a misspelling of ours, and let a user's own names pass."""
    if name not in known and resembles(name, known):
        raise ValueError(unknown(kind, name, known))


class WarWarning(UserWarning):
    """The work goes on, but with something that the user should know."""


class TooLargeError(ValueError):
    """Work that cannot fit. A caller with better `advice` raises the `cause` again with its own."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause}; {advice}" if advice else cause)
        self.cause = cause


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def require_extra(module: str, extra: str) -> None:
    """Say how to get a module that comes with one of our extras, if it is missing."""
    if importlib.util.find_spec(module) is None:
        raise MissingExtraError(
            f"this needs {module}, from the '{extra}' extra: "
            f'run pip install ".[{extra}]" in a clone of war-env'
        )
