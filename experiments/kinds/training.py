"""kind = "training": one agent for each seed, which then meets `against`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from war_env.agents.training.config import Training
from war_env.experiments.configs.config import Config, Names, Rename, open_table
from war_env.experiments.configs.entrants import Entrants
from war_env.experiments.configs.modules import named_in
from war_env.experiments.configs.sweeps import Point
from war_env.experiments.kinds.job import Job, Row, Stored, row, unused
from war_env.experiments.kinds.methods import LEARNER, Exam, Methods, MethodsConfig
from war_env.experiments.kinds.trainer_calls import thinned
from war_env.experiments.kinds.trainers import (
    OURS,
    blamed_on,
    make_trainer,
    with_helpers,
)
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.settings import Whole


def _trainer_name(given: Any) -> str:
    name = f"{given.__module__}:{given.__qualname__}" if hasattr(given, "__qualname__") else given
    if isinstance(name, str) and checks.plain_name(name) == OURS:
        return OURS
    name = "".join(name.split()) if isinstance(name, str) else ""
    if name.count(":") == 1 and "<" not in name and named_in(name):
        return name
    raise ValueError(f'must be "{OURS}" or "module:function", not {checks.shown(given)}')


class TrainerConfig(Config):
    """The keys of the kinds that train."""

    swept_keys: ClassVar = ("trainer",)

    agents: Annotated[Names, unused("with this kind, name the opponents in `against`")] = ()
    trainer: Annotated[str, BeforeValidator(_trainer_name)] = OURS
    # A `Training` if ours is the only trainer, and else the table as it was given.
    training: Any = Training.parse({})

    @field_validator("training")
    @classmethod
    def _settings(cls, table: Any, info: ValidationInfo) -> Any:
        tables = [info.data.get("sweep", {}), *info.data.get("cases", ())]
        varies = any("trainer" in changes for changes in tables)
        if info.data.get("trainer") == OURS and not varies and "ranges" not in cls.model_fields:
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


def examine(exam: Exam, agent: Agent, rules: Rules, threads: int) -> Stored:
    with blamed_on("the trained agent"):
        return exam.matches(load_seats(agent, 1, rules)[0]).play_all(threads).to_json()


class Learning(Job):
    """A shard is one seed: its training, then its matches on deals that it has not met. Any
    `methods` follow in a second round."""

    settings = TrainingConfig
    tables = Methods.tables
    blames, shard_word, trains = "training", "seed", True

    def __init__(self, point: Point, entrants: Entrants) -> None:
        assert isinstance(point.config, TrainingConfig)
        self.rules, self.config = point.rules, point.config
        self.trainer = make_trainer(self.config.trainer, self.rules, self.config.training, entrants)
        self.exam = Exam(point, entrants)
        if LEARNER in self.config.methods:
            raise ValueError(f"{LEARNER} is what this run trains; give the method another name")
        self.methods = Methods(point, entrants) if self.config.methods else None

    def shards(self) -> range:
        return range(self.config.seed, self.config.seed + self.config.seeds)

    def describe(self) -> str:
        listed = f"; {self.methods.describe()}" if self.methods else ""
        seeds, games = self.config.seeds, self.config.games
        return (
            f"{seeds} seeds of {self.trainer.describe()}, then {games:,} games a match-up{listed}"
        )

    def run(self, shard: int, threads: int, folder: Path) -> Stored:
        agent, curve = self.trainer.train(shard, folder, lambda steps, value: None)
        return {"sums": examine(self.exam, agent, self.rules, threads), "curve": thinned(curve)}

    def rows(self, results: Iterable[Stored]) -> Iterator[Row]:
        by_seed = dict(zip(self.shards(), results, strict=True))
        yield from self.exam.rows(LEARNER, {seed: each["sums"] for seed, each in by_seed.items()})
        for seed, result in by_seed.items():
            if curve := result["curve"]:
                yield row("learning_curve", curve, None, LEARNER, self.trainer.judge, seed=seed)

    def next_round(self, results: Iterable[Stored], folders: Sequence[Path]) -> Job | None:
        return self.methods

    @classmethod
    def across(cls, points: Sequence[Point], rows: Sequence[Row]) -> Iterator[Row]:
        return Methods.across(points, rows)
