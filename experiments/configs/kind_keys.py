"""The keys of the kinds that train."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from war_env.agents.training.config import Training
from war_env.experiments.configs.config import Config, Names, Rename, open_table, unused
from war_env.experiments.configs.measuring_keys import MethodsConfig
from war_env.experiments.configs.ranges import read_ranges
from war_env.support import checks
from war_env.support.modules import named_in
from war_env.support.settings import Whole, choice

OURS = "ppo"
SCORES = ("payoff", "win_rate")


def with_helpers(training: Training, rename: Callable[[str], str]) -> Training:
    helpers = {
        "opponents": tuple(map(rename, training.opponents)),
        "teacher": rename(training.teacher),
        "eval_opponent": rename(training.eval_opponent),
    }
    return training.model_copy(update=helpers)


def trainer_name(given: Any) -> str:
    name = f"{given.__module__}:{given.__qualname__}" if hasattr(given, "__qualname__") else given
    if isinstance(name, str) and checks.plain_name(name) == OURS:
        return OURS
    name = "".join(name.split()) if isinstance(name, str) else ""
    if name.count(":") == 1 and "<" not in name and named_in(name):
        return name
    raise ValueError(f'must be "{OURS}" or "module:function", not {checks.shown(given)}')


class TrainerConfig(Config):
    swept_keys: ClassVar[tuple[str, ...]] = ("trainer",)
    open_training: ClassVar[bool] = False  # whether [training] stays a table under ours, too

    agents: Annotated[Names, unused("with this kind, name the opponents in `against`")] = ()
    trainer: Annotated[str, BeforeValidator(trainer_name)] = OURS
    # A `Training` if ours is the only trainer, and else the table as it was given.
    training: Any = Training.parse({})

    @field_validator("training")
    @classmethod
    def _settings(cls, table: Any, info: ValidationInfo) -> Any:
        tables = [info.data.get("sweep", {}), *info.data.get("cases", ())]
        varies = any("trainer" in changes for changes in tables)
        if info.data.get("trainer") == OURS and not varies and not cls.open_training:
            return Training.model_validate(table)
        return {} if isinstance(table, Training) else open_table(table)

    def open_tables(self) -> list[str]:
        return ["training"] * isinstance(self.training, dict)

    def agent_names(self) -> list[str]:
        if self.trainer != OURS:
            return super().agent_names()
        return [*super().agent_names(), *Training.parse(self.training).agent_names()]

    def renamed(self, rename: Rename) -> Self:
        config = super().renamed(rename)
        if isinstance(self.training, dict):
            return config
        return config.model_copy(update={"training": with_helpers(self.training, rename)})


class TrainingConfig(TrainerConfig, MethodsConfig):
    seeds: Whole = Field(3, ge=1, le=100)


class TuningConfig(TrainerConfig):
    open_training: ClassVar = True

    seeds: Whole = Field(1, ge=1, le=100)
    trials: Whole = Field(20, ge=1, le=10_000)
    at_once: Whole = Field(4, ge=1, le=256)
    score: Annotated[str, choice("score", SCORES)] = "payoff"
    prune: bool = True
    ranges: dict[str, Any] = Field(default_factory=dict)

    @field_validator("ranges", mode="before")
    @classmethod
    def _readable(cls, table: Any) -> Any:
        read_ranges(table)
        return open_table(table)
