"""TOML as people write it, within limits."""

import re
import tomllib
from pathlib import Path
from typing import Any

from war_env.support import checks, files

MAX_CONFIG_BYTES = 256 * 1024
MAX_KEY_PARTS = 16
MAX_KEY_LENGTH = 200
_OF_USERS = ("training", "ranges", "methods")  # tables whose keys keep their spelling

# The closing quotes are optional, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"{3}(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'{3}(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#.*"
)
_TOO_MANY_PARTS = re.compile(rf"(?:\.[\w \t-]++){{{MAX_KEY_PARTS}}}")


def parse_toml(text: str) -> dict[str, Any]:
    # tomllib's memory grows with the square of a key's parts: 16 KB of one key take 250 MB.
    # So the limit is checked first, on the text without its strings and comments.
    if _TOO_MANY_PARTS.search(_STRING_OR_COMMENT.sub("x", text)):
        raise ValueError(f"a key is past the limit of {MAX_KEY_PARTS} dotted parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("its lists or tables are nested too deeply") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = files.read_text(path, MAX_CONFIG_BYTES)
    try:
        data = parse_toml(text.replace("\N{NO-BREAK SPACE}", " "))
    except ValueError as error:
        message = f"{path} is not valid TOML: {error}"
        if "Invalid value" in message:  # tomllib's errors have no kind but their text
            message += '; text needs straight quotes, as in preset = "classic"'
        raise ValueError(message) from None
    if not data:
        raise ValueError(f"{path} is empty")
    return data


def flatten(table: Any, prefix: str = "") -> Any:
    """Turn nested tables into dotted keys, since TOML reads `counter.memory` as nested."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = prefix + str(key).strip()
        owner, dot, inner = name.partition(".")
        owner = checks.plain_name(owner)
        is_users = owner in _OF_USERS or ":" in owner  # or a class's setting
        name = owner + dot + (inner if is_users else checks.plain_name(inner))
        if len(name) > MAX_KEY_LENGTH:
            raise ValueError(
                f"the key {checks.shown(name)} is past the limit of {MAX_KEY_LENGTH} characters"
            )
        found = flatten(value, f"{name}.") if isinstance(value, dict) else {name: value}
        for twice in sorted(flat.keys() & found.keys()):
            raise ValueError(f"{twice} is given twice, in two spellings")
        flat |= found
    return flat


def with_key(table: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """A copy with a dotted key set. A key that it has already keeps its spelling."""
    spelt = {checks.plain_name(own): own for own in table}
    head, dot, inner = key.partition(".")
    if not dot or checks.plain_name(key) in spelt:
        return table | {spelt.get(checks.plain_name(key), key): value}
    if key.count(".") >= MAX_KEY_PARTS:
        raise ValueError(f"a key is past the limit of {MAX_KEY_PARTS} dotted parts")
    head = spelt.get(checks.plain_name(head), head)
    if not isinstance(table.get(head, {}), dict):
        raise ValueError(f"cannot set {key}: {head} is not a table")
    return table | {head: with_key(table.get(head, {}), inner, value)}
