"""The keys that every kind of experiment has."""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field

from war_env import ruleset
from war_env.experiments.evaluation.measures.sizes import COMPARISON_GAMES, MAX_GAMES
from war_env.experiments.runs.config.toml import flatten
from war_env.policy.spec import as_name
from war_env.support import checks
from war_env.support.numerals import as_number
from war_env.support.settings import Listed, Settings, Whole

FORMAT = 1
CONFIG_FILE = "config.toml"  # in a run folder


def plain_value(value: Any) -> Any:
    """A value as it is meant: "3" and 3.0 are 3, and "True" is true."""
    if isinstance(value, str):
        value = {"true": True, "false": False}.get(value.strip().lower(), value.strip())
    return [plain_value(each) for each in value] if isinstance(value, list) else as_number(value)


def _plain_table(table: Any) -> Any:
    return (
        {k: plain_value(v) for k, v in flatten(table).items()} if isinstance(table, dict) else table
    )


def open_table(table: Any) -> dict[str, Any]:
    """Check a table whose keys are the user's own. It may hold only what TOML and JSON can."""

    def stored(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): stored(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [stored(each) for each in value]
        value = value.item() if hasattr(value, "item") else value  # a number of numpy's
        if isinstance(value, str | int | os.PathLike) or (
            isinstance(value, float) and math.isfinite(value)
        ):
            return os.fspath(value) if isinstance(value, os.PathLike) else value
        raise ValueError(f"{checks.shown(value)} is no finite number, text, list or table")

    if not isinstance(table, Mapping):
        raise ValueError(f"must be a table, not {checks.shown(table)}")
    return dict(stored(table))


def _inside(name: str) -> str:
    if PurePath(name).anchor or ".." in PurePath(name).parts or not PurePath(name).parts:
        raise ValueError(f"{checks.shown(name)} must lie within the config's folder")
    return name


def unused(message: str) -> Any:
    """Marks a list of agents that a kind has no use for."""

    def check(names: Any) -> Any:
        if names:
            raise ValueError(message)
        return names

    return BeforeValidator(check)


Rename = Callable[[str], str]
FlatTable = Annotated[dict[str, Any], BeforeValidator(_plain_table)]
Names = Annotated[
    tuple[Annotated[str, BeforeValidator(as_name)], ...], Listed, Field(max_length=100)
]


class Config(Settings):
    """The keys that all kinds share, as docs/experiments.md describes them."""

    swept_keys: ClassVar[tuple[str, ...]] = ()  # of its kind, which a sweep or case may set
    # Those that a finished run may still change, since they change no training. None is unset.
    later_keys: ClassVar[tuple[str, ...]] = ()

    format: Whole = FORMAT
    title: str = Field("Experiment", max_length=200)
    description: str = Field("", max_length=10_000)
    kind: str = "tournament"
    preset: Annotated[str, BeforeValidator(ruleset.check_preset)] = "classic"
    games: Whole = Field(COMPARISON_GAMES, ge=1, le=MAX_GAMES)
    seed: Whole = Field(0, ge=0, lt=2**63)
    agents: Names = ()
    against: Names = ()
    keep: Annotated[tuple[Annotated[str, AfterValidator(_inside)], ...], Listed] = ()
    rules: FlatTable = Field(default_factory=dict)
    sweep: FlatTable = Field(default_factory=dict)
    cases: Annotated[tuple[FlatTable, ...], Listed] = ()

    def resolved(self) -> dict[str, Any]:
        """Return every key, defaults included, in a form that TOML can hold."""
        return self.model_dump(mode="json", exclude_none=True)

    def chosen(self) -> dict[str, Any]:
        """The keys that decide the work and are no defaults, as run.json holds them."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"title", "description"})

    def without_later_keys(self) -> Self:
        later = dict.fromkeys(self.later_keys)
        cases = tuple({k: v for k, v in case.items() if k not in later} for case in self.cases)
        return self.model_copy(update=later | {"cases": cases})

    def frozen_rules(self) -> ruleset.Rules | None:
        """Return the rules that this kind puts in place of `preset` and [rules], if any."""
        return None

    def open_tables(self) -> list[str]:
        """Name the tables in which a sweep or a case may set any key."""
        return []

    def contestants(self) -> list[str]:
        """The agents whose matches are reported."""
        return [*self.agents, *self.against]

    def agent_names(self) -> list[str]:
        """Name all agents that take part."""
        return self.contestants()

    def renamed(self, rename: Rename) -> Self:
        """The config with `rename` applied to every agent's name."""
        keys = ("agents", "against")
        return self.model_copy(update={key: tuple(map(rename, getattr(self, key))) for key in keys})
