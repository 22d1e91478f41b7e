"""The keys that every kind of experiment has."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from war_env import ruleset
from war_env.experiments.configs.toml import flatten
from war_env.experiments.measures.comparison import DEFAULT_GAMES
from war_env.experiments.measures.matches import MAX_GAMES
from war_env.support.settings import Listed, Settings, Whole, as_number, choice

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


Table = Annotated[dict[str, Any], BeforeValidator(_plain_table)]
Names = Annotated[tuple[str, ...], Listed, Field(max_length=64)]


class Config(Settings):
    """docs/experiments.md describes each key. A kind adds its own in a subclass."""

    format: Whole = FORMAT
    title: str = Field("Experiment", max_length=200)
    description: str = Field("", max_length=10_000)
    kind: str = "tournament"
    preset: Annotated[str, choice("preset", ruleset.PRESETS)] = "classic"
    games: Whole = Field(DEFAULT_GAMES, ge=1, le=MAX_GAMES)
    seed: Whole = Field(0, ge=0, lt=2**63)
    agents: Names = ()
    against: Names = ()
    rules: Table = Field(default_factory=dict)
    sweep: Table = Field(default_factory=dict)
    cases: Annotated[tuple[Table, ...], Listed] = ()

    def resolved(self) -> dict[str, Any]:
        """Every key, defaults included, as TOML can hold it."""
        return self.model_dump(mode="json")

    def agent_names(self) -> list[str]:
        """Of all that take part."""
        return [*self.agents, *self.against]

    def renamed(self, rename: Callable[[str], str]) -> Self:
        """The config with `rename` applied to every agent's name."""
        keys = ("agents", "against")
        return self.model_copy(update={key: tuple(map(rename, getattr(self, key))) for key in keys})
