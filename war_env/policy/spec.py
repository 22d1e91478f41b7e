"""The grammar of agents' names: `3*search:rollouts=4,epsilon=0.1 + random`."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from war_env import ruleset
from war_env.ruleset import Rules
from war_env.support import checks

Setting: TypeAlias = int | float | bool | str

MAX_NAME = 100_000

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WEIGHTED = re.compile(rf"\s*({_NUMBER})\s*\*(.*)", re.DOTALL)
_NEXT_SETTING = re.compile(r"[,:](?=[\w\s-]+=)")


class Part(NamedTuple):
    """One member of a mixture, or the whole of a name that is no mixture."""

    weight: float
    base: str  # a built-in name, a folder or `module:Class`
    settings: dict[str, Setting]


def split_settings(text: str) -> tuple[str, str]:
    """Split a name into the agent and its settings. `module:Class` has a colon of its own."""
    found = re.fullmatch(r"(.+?):([\w\s-]+=.*)", text)
    return (found[1], found[2]) if found and not os.path.exists(text) else (text, "")


def _value(text: str) -> Setting:
    if re.fullmatch(r"[-+]?\d{1,18}", text):
        return int(text)
    if re.fullmatch(_NUMBER, text):
        return float(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _part(text: str) -> Part:
    weighted = None if os.path.exists(text) else _WEIGHTED.fullmatch(text)
    base, listed = split_settings(weighted[2].strip() if weighted else text)
    if not base:
        raise ValueError("an agent's name is missing")
    settings: dict[str, Setting] = {}
    for setting in filter(None, (own.strip(" ,:") for own in _NEXT_SETTING.split(listed))):
        key, _, value = map(str.strip, setting.partition("="))
        if key in settings and settings[key] != _value(value):
            raise ValueError(f"{base} is given two values for {key}")
        settings[key] = _value(value)
    return Part(float(weighted[1]) if weighted else 1.0, base, settings)


def parts_of(text: str) -> list[Part]:
    """Split a name into the members of its mixture.

    Within a setting or a path, a `+` separates members only beside a space or before a weight.
    """
    if len(text := text.strip()) > MAX_NAME:
        raise ValueError(f"{checks.shown(text)} is longer than the limit of {MAX_NAME:,} letters")
    base = split_settings(text)[0]
    first, *rest = [text] if "+" in base and os.path.exists(base) else text.split("+")
    pieces = [first]
    for piece in rest:
        last = pieces[-1]
        is_exponent = re.search(r"(?:^|[\s=])[\d.]+[eE]$", last[-40:])
        is_set_off = last[-1:].isspace() or piece[:1].isspace() or _WEIGHTED.fullmatch(piece)
        if not is_exponent and (is_set_off or not re.search(r"[=/\\]", last)):
            pieces.append(piece)
        else:
            pieces[-1] += f"+{piece}"
    return [_part(piece.strip()) for piece in pieces]


def spelt(parts: Iterable[Part]) -> str:
    """The text that `parts_of` reads as these."""

    def one(part: Part) -> str:
        settings = (
            f"{key}={str(value).lower() if isinstance(value, bool) else value}"
            for key, value in part.settings.items()
        )
        weight = "" if part.weight == 1 else f"{part.weight:.15g}*"
        return weight + part.base + (":" if part.settings else "") + ",".join(settings)

    return " + ".join(map(one, parts))


def as_name(agent: Any) -> Any:
    """A path, or a mixture's table of weights, as the text that is stored. All else stays."""
    if not isinstance(agent, Mapping):
        return os.fspath(agent) if isinstance(agent, os.PathLike) else agent
    members = []
    for member, weight in agent.items():
        if not isinstance(name := as_name(member), str):
            raise ValueError(f"agents are stored by name, not as {checks.shown(member)}")
        if isinstance(weight, Mapping):  # as TOML reads a name that has a dot
            raise ValueError(f"put the name that starts with {checks.shown(name)} in quotes")
        number = _value(weight.strip()) if isinstance(weight, str) else weight
        share, parts = checks.number(f"the weight of {name}", number, 0, 1e300), parts_of(name)
        total = sum(part.weight for part in parts) or 1
        members += [part._replace(weight=share * part.weight / total) for part in parts]
    if not members:
        raise ValueError("a mixture needs a member, as in {counter = 3, random = 1}")
    return spelt(members)


def spelt_rules(also_rules: Iterable[Rules], first: Rules) -> list[str]:
    """Each rule set as `war train --also-rules` takes it, with the `first`'s limit left out."""
    texts = []
    for rules in also_rules:
        preset = ruleset.nearest_preset(rules)
        base = ruleset.rules(preset, max_battles=first.max_battles)
        texts.append(spelt([Part(1, preset, ruleset.differences(rules, base))]))
    return texts


def parse_rules(texts: Iterable[str], first: Rules) -> list[Rules]:
    """Undo `spelt_rules`. A rule set has the `first`'s `max_battles` unless it names its own."""
    parts = (part for text in texts for part in parts_of(text))
    limit: dict[str, Any] = {"max_battles": first.max_battles}
    return [ruleset.from_fields(limit | part.settings, ruleset.rules(part.base)) for part in parts]
