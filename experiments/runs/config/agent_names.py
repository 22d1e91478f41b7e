"""The members, folders and files within an agent's name."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from war_env.policy.spec import Part, parts_of, spelt
from war_env.support import checks


def as_text(agent: Any) -> Any:
    """A path, or a mixture's table of weights, as a name."""
    if isinstance(agent, os.PathLike):
        return os.fspath(agent)
    if not isinstance(agent, Mapping):
        return agent
    members = []
    for name, weight in agent.items():
        if isinstance(weight, Mapping):
            raise ValueError(f"put the name that starts with {checks.shown(name)} in quotes")
        weight = checks.number(f"the weight of {name}", plain_number(weight), 0, 1e300)
        parts = parts_of(str(name))
        total = sum(part.weight for part in parts) or 1
        members += [part._replace(weight=weight * part.weight / total) for part in parts]
    if not members:
        raise ValueError("a mixture needs a member, as in {counter = 3, random = 1}")
    return spelt(members)


def plain_number(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def bases_of(name: str) -> list[str]:
    return [part.base for part in parts_of(name)]


def with_parts(name: str, change: Callable[[Part], Part]) -> str:
    """It keeps its spelling if nothing changes."""
    parts = parts_of(name)
    changed = list(map(change, parts))
    return name if changed == parts else spelt(changed)


def respelt(
    name: str,
    base: Callable[[str], str],
    setting: Callable[[str, Any], Any] = lambda key, value: value,
) -> str:
    """With a change to the base of each member, and to the value of each of its settings."""

    def change(part: Part) -> Part:
        settings = {key: setting(key, value) for key, value in part.settings.items()}
        return Part(part.weight, base(part.base), settings)

    return with_parts(name, change)
