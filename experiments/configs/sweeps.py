"""The points of a config: every case, with every combination of the swept values."""

import dataclasses
import itertools
import math
from typing import Any

from war_env import ruleset
from war_env.experiments.configs.config import Config
from war_env.policy.names import AGENTS, settings_of
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.settings import Settings, as_list

MAX_POINTS = 1000


@dataclasses.dataclass(frozen=True)
class Point:
    labels: dict[str, str]  # what sets it apart from the others: the columns of results.csv
    rules: Rules
    config: Config  # with this point's changes to its agents and tables


def label_of(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(label_of, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def points(config: Config) -> list[Point]:
    sweep = {_key(config, "sweep", key): as_list(values) for key, values in config.sweep.items()}
    for key, values in sweep.items():
        if len(set(map(label_of, values))) < max(len(values), 1):
            raise ValueError(f"sweep.{key}: it needs at least one value, and none twice")
    count = math.prod(map(len, sweep.values())) * max(len(config.cases), 1)
    if count > MAX_POINTS:
        raise ValueError(f"sweep: its {count:,} points are past the limit of {MAX_POINTS:,}")
    found = []
    for case, *values in itertools.product(config.cases or [{}], *sweep.values()):
        changes = {
            _key(config, "cases", key): value for key, value in case.items() if key != "name"
        }
        described = ", ".join(f"{key}={label_of(value)}" for key, value in changes.items())
        labels = {"case": label_of(case.get("name", described))} if config.cases else {}
        for key in sorted(changes.keys() & sweep.keys()):
            raise ValueError(f"cases: {key} is swept as well")
        swept = dict(zip(sweep, values, strict=True))
        point = _point(config, changes | swept)
        labels |= {key: _label(point, key, value) for key, value in swept.items()}
        found.append(dataclasses.replace(point, labels=labels))
    if len({tuple(point.labels.values()) for point in found}) < len(found):
        raise ValueError("two cases or swept values have the same name")
    return found


def _label(point: Point, key: str, value: Any) -> str:
    """A swept value in its usual spelling."""
    if key in ruleset.FIELDS:
        return label_of(getattr(point.rules, key))
    return checks.plain_name(value) if key in ("preset", "training.view") else label_of(value)


def _tables(config: Config) -> dict[str, Settings]:
    """Those that its kind adds, such as [training]."""
    return {name: value for name, value in config if isinstance(value, Settings)}


def _key(config: Config, table: str, key: str) -> str:
    """A rule field, "preset", "TABLE.SETTING" or "AGENT.SETTING"."""
    key = key.removeprefix("rules.")
    owner = key.partition(".")[0]
    known = ["preset", *ruleset.FIELDS]
    if "." in key:
        tables = _tables(config)
        owner = checks.one_of(f"agent in {table}", owner, [*AGENTS, *tables])
        names = type(tables[owner]).model_fields if owner in tables else settings_of(owner)
        known = [f"{owner}.{name}" for name in names]
    return checks.one_of(f"key in {table}", key, known)


def _point(config: Config, changes: dict[str, Any]) -> Point:
    fields = config.rules | {key: value for key, value in changes.items() if key in ruleset.FIELDS}
    try:
        rules = ruleset.from_fields(fields, ruleset.rules(changes.get("preset", config.preset)))
    except ValueError as error:
        raise ValueError(f"rules: {error}") from None
    for key, value in changes.items():
        owner, dot, setting = key.partition(".")
        if dot and owner not in _tables(config):
            config = _with_agent_setting(config, owner, setting, value)
    for name, table in _tables(config).items():
        own = {k.partition(".")[2]: v for k, v in changes.items() if k.startswith(f"{name}.")}
        try:
            config = config.model_copy(update={name: table.parse(table.model_dump() | own)})
        except ValueError as error:
            raise ValueError(f"{name}.{error}") from None
    return Point({}, rules, config)


def _with_agent_setting(config: Config, owner: str, setting: str, value: Any) -> Config:
    def changed(name: str) -> str:
        joint = "," if ":" in name else ":"
        return f"{name}{joint}{setting}={value}" if _family(name) == owner else name

    if owner not in map(_family, config.agents + config.against):
        raise ValueError(f"{owner}.{setting}: {owner} is not among the agents")
    sides = {"agents": config.agents, "against": config.against}
    return config.model_copy(update={key: tuple(map(changed, own)) for key, own in sides.items()})


def _family(name: str) -> str:
    return checks.plain_name(name.partition(":")[0])
