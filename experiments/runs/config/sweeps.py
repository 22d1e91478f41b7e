"""The points of a config: every case, with every combination of the swept values."""

import dataclasses
import itertools
import math
from pathlib import Path
from typing import Any

from war_env import ruleset
from war_env.experiments.runs.config.agent_resolver import bases_of, with_parts
from war_env.experiments.runs.config.keys import Config
from war_env.experiments.runs.config.toml import with_key
from war_env.policy.registry import AGENTS
from war_env.policy.spec import Part
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.settings import Settings, as_list

MAX_POINTS = 1000


@dataclasses.dataclass(frozen=True)
class Point:
    labels: dict[str, str]  # what sets it apart from the others: the columns of results.csv
    rules: Rules
    config: Config  # with this point's changes to its agents and tables
    # Such a run goes on as it began: with a solver that ignores `max_battles`, and with a trainer
    # that is not told a task's view.
    begun_before_format_3: bool = False

    @property
    def name(self) -> str:
        return ", ".join(v if k == "case" else f"{k}={v}" for k, v in self.labels.items())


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
    is_a_choice = key in ("preset", "budget", "track", "training.view")
    return checks.plain_name(value) if is_a_choice else label_of(value)


def _tables(config: Config) -> dict[str, Settings]:
    """Return the tables that the config's kind adds, such as [training]."""
    return {name: value for name, value in config if isinstance(value, Settings)}


def _key(config: Config, table: str, key: str) -> str:
    """A rule field, "preset", "TABLE.SETTING" or "AGENT.SETTING"."""
    key = key.removeprefix("rules.")
    owner = key.partition(".")[0]
    known = ["preset", *ruleset.FIELDS, *config.swept_keys]
    if "." in key and owner in config.open_tables():
        return key
    if "." in key:
        tables, whole = _tables(config), key.rpartition(".")[0]
        sides = (*config.agents, *config.against)
        callers = {word for name in sides for base in bases_of(name) for word in _words_for(base)}
        if whole in callers - {*AGENTS, *tables}:  # its own class or folder checks the setting
            return key
        owner = checks.one_of(
            f"agent in {table}", owner, [*AGENTS, *tables, *sorted(callers - {*AGENTS})]
        )
        if owner not in (*AGENTS, *tables):
            raise ValueError(f"{table}: {key} must be an agent and one setting")
        names = type(tables[owner]).model_fields if owner in tables else _settings_of(owner)
        known = [f"{owner}.{name}" for name in names]
    return checks.one_of(f"key in {table}", key, known)


def _settings_of(agent: str) -> list[str]:
    from war_env.policy.names import settings_of  # which imports the engine

    return settings_of(agent)


def _point(config: Config, changes: dict[str, Any]) -> Point:
    fields = config.rules | {key: value for key, value in changes.items() if key in ruleset.FIELDS}
    try:
        rules = ruleset.from_fields(fields, ruleset.rules(changes.get("preset", config.preset)))
    except ValueError as error:
        raise ValueError(f"rules: {error}") from None
    for key, value in changes.items():
        owner, dot, setting = key.partition(".")
        if owner in config.open_tables():
            config = config.model_copy(
                update={owner: with_key(getattr(config, owner), setting, value)}
            )
        elif key in config.swept_keys:
            checked = getattr(config.parse({key: value}), key)
            config = config.model_copy(update={key: checked})
        elif dot and owner not in _tables(config):
            config = _with_agent_setting(config, key, value)
    for name, table in _tables(config).items():
        own = {k.partition(".")[2]: v for k, v in changes.items() if k.startswith(f"{name}.")}
        try:
            config = config.model_copy(update={name: table.parse(table.model_dump() | own)})
        except ValueError as error:
            raise ValueError(f"{name}.{error}") from None
    return Point({}, config.frozen_rules() or rules, config)


def _with_agent_setting(config: Config, key: str, value: Any) -> Config:
    """Set `counter.memory` or the like in each agent or member that the key names."""
    owner, _, setting = key.rpartition(".")

    def changed(part: Part) -> Part:
        if owner not in _words_for(part.base):
            return part
        return part._replace(settings=with_key(part.settings, setting, value))

    sides = {"agents": config.agents, "against": config.against}
    bases = [base for own in sides.values() for name in own for base in bases_of(name)]
    if not any(owner in _words_for(base) for base in bases):
        raise ValueError(f"{key}: {owner} is not among the agents")
    if isinstance(value, list):
        raise ValueError(f"{key}: a setting of an agent cannot be a list")
    update = {side: tuple(with_parts(name, changed) for name in own) for side, own in sides.items()}
    return config.model_copy(update=update)


def _words_for(base: str) -> set[str]:
    """What a sweep may call an agent: its name, its class, or the last part of its folder."""
    words = [Path(base).name] if Path(base).is_absolute() else [base, base.rpartition(":")[2]]
    return set(map(checks.plain_name, words))
