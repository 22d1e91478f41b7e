"""The kinds of experiment: each one's keys, and the `Job` that does its work.

A job's file imports the engine, so the keys stand here, and a wrong one is refused at once.
"""

import itertools
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from war_env import ruleset
from war_env.agents.training.config import TRAINERS, Training
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.task import BUDGETS, TRACKS, check_fresh_seed
from war_env.experiments.runs.config.keys import Config, Names, Rename, open_table, unused
from war_env.experiments.runs.kinds.ranges import read_ranges
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.modules import named_in
from war_env.support.settings import Whole, as_list, choice

if TYPE_CHECKING:
    from war_env.experiments.runs.kinds.job import Job

DEFAULT_TRAINER = "ppo"
SCORES = ("payoff", "win_rate")

AUTO, EXACT = "auto", "exact"

_FROZEN = ("preset", "rules", "games", "against")
_OF_TRAINING = ("trainer", "training", "budget", "seed", "method")
_SEEDS = 5


class StatisticsConfig(Config):
    against: Annotated[Names, unused('kind = "statistics" has no use for it')] = ()


class DecisionsConfig(Config):
    decisions: Whole = Field(0, ge=0, le=10**6)
    rollouts: Whole = Field(1000, ge=2, le=10**6, multiple_of=2)

    @property
    def sampled(self) -> int:
        """The decisions to sample. By default they follow `games`, so one key sizes the run."""
        return self.decisions or min(max(self.games // 40, 2), 10**6)


class SolveConfig(Config):
    against: Annotated[Names, unused('kind = "solve" has no use for it')] = ()


class EquilibriumConfig(Config):
    swept_keys: ClassVar[tuple[str, ...]] = ("iterations",)

    against: Annotated[Names, unused('kind = "equilibrium" has no use for it')] = ()
    iterations: Whole = Field(100, ge=1, le=100_000)

    @model_validator(mode="after")
    def _samples_nothing(self) -> Self:
        for key in ("games", "seed"):
            if getattr(self, key) != Config.model_fields[key].default:
                raise ValueError(
                    f'{key}: kind = "equilibrium" plays no games, so has no use for it'
                )
        return self


def _distinct_seeds(methods: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    for name, seeds in methods.items():
        if not seeds or len(set(seeds)) < len(seeds):
            raise ValueError(f"{name} needs at least one agent, and none twice")
    return methods


class MethodsConfig(Config):
    agents: Annotated[Names, unused("with this kind, name the opponents in `against`")] = ()
    methods: Annotated[dict[str, Names], AfterValidator(_distinct_seeds)] = Field(
        default_factory=dict, max_length=64
    )

    def contestants(self) -> list[str]:
        return [*super().contestants(), *itertools.chain(*self.methods.values())]

    def renamed(self, rename: Rename) -> Self:
        methods = {name: tuple(map(rename, seeds)) for name, seeds in self.methods.items()}
        return super().renamed(rename).model_copy(update={"methods": methods})


def with_helpers(training: Training, rename: Callable[[str], str]) -> Training:
    helpers = {
        "opponents": tuple(map(rename, training.opponents)),
        "teacher": rename(training.teacher),
        "eval_opponent": rename(training.eval_opponent),
    }
    return training.model_copy(update=helpers)


def trainer_name(given: Any) -> str:
    name = f"{given.__module__}:{given.__qualname__}" if hasattr(given, "__qualname__") else given
    if isinstance(name, str) and checks.plain_name(name) in TRAINERS:
        return checks.plain_name(name)
    name = "".join(name.split()) if isinstance(name, str) else ""
    if name.count(":") == 1 and "<" not in name and named_in(name):
        return name
    ours = ", ".join(f'"{own}"' for own in TRAINERS)
    raise ValueError(f'must be {ours} or "module:function", not {checks.shown(given)}')


def with_trainer(table: Any, trainer: str) -> Any:
    """Add the trainer's name to [training], which is how `Training` takes it."""
    if not isinstance(table, dict):
        return table
    named = [value for key, value in table.items() if checks.plain_name(str(key)) == "trainer"]
    if named and checks.plain_name(str(named[0])) != trainer:
        raise ValueError(
            f"trainer belongs at the top of the config, where it is {checks.shown(trainer)}, "
            "and not under [training]"
        )
    return table if named else table | {"trainer": trainer}


class TrainerConfig(Config):
    swept_keys: ClassVar[tuple[str, ...]] = ("trainer",)
    open_training: ClassVar[bool] = False  # whether [training] stays a table under ours, too

    agents: Annotated[Names, unused("with this kind, name the opponents in `against`")] = ()
    trainer: Annotated[str, BeforeValidator(trainer_name)] = DEFAULT_TRAINER
    # A `Training` if all points share one of our trainers and its defaults. Else the given table.
    training: Any = Training.parse({})

    @field_validator("training")
    @classmethod
    def _settings(cls, table: Any, info: ValidationInfo) -> Any:
        tables = [info.data.get("sweep", {}), *info.data.get("cases", ())]
        changed = {checks.plain_name(key) for changes in tables for key in changes}
        varies = changed & {"trainer", "training.trainer", "training.self_play"}
        table, trainer = {} if isinstance(table, Training) else table, info.data.get("trainer")
        if trainer in TRAINERS and not varies and not cls.open_training:
            return Training.model_validate(with_trainer(table, trainer))
        return open_table(table)

    def chosen(self) -> dict[str, Any]:
        keys = super().chosen()
        if isinstance(self.training, Training) and self.trainer != DEFAULT_TRAINER:
            keys["training"] = self.resolved()["training"]  # its defaults are not those declared
        return keys

    def open_tables(self) -> list[str]:
        return ["training"] if isinstance(self.training, dict) else []

    def agent_names(self) -> list[str]:
        if self.trainer not in TRAINERS:
            return super().agent_names()
        training = Training.parse(with_trainer(self.training, self.trainer))
        return [*super().agent_names(), *training.agent_names()]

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


def _responder(given: Any) -> str:
    if isinstance(given, str) and checks.plain_name(given) in (AUTO, EXACT):
        return checks.plain_name(given)
    try:
        return trainer_name(given)
    except ValueError as error:
        raise ValueError(str(error).replace("must be ", f'must be "{AUTO}", "{EXACT}", ')) from None


class LeagueConfig(TrainerConfig):
    swept_keys: ClassVar = ("trainer", "rounds")

    agents: Names = Field(("random",), min_length=1, max_length=20)
    trainer: Annotated[str, BeforeValidator(_responder)] = AUTO
    training: Any = Field(default_factory=dict)
    rounds: Whole = Field(20, ge=1, le=200)
    target: float = Field(0.0, ge=0, le=1)

    @model_validator(mode="before")
    @classmethod
    def _settings_mean_training(cls, data: Any) -> Any:
        if data.get("training") and data.get("trainer", AUTO) == AUTO:
            return data | {"trainer": DEFAULT_TRAINER}
        return data


def _pinned(name: Any) -> str:
    """Add the version to a task's name, so that a run folder keeps it when a later one comes."""
    return registry.task(name).id


class TaskConfig(TrainingConfig):
    swept_keys: ClassVar = ("trainer", "task", "budget", "track", "method")
    later_keys: ClassVar = ("track", "method", "fresh_seed")
    open_training: ClassVar = True  # the task fills in what the table leaves out

    agents: Names = ()
    task: Annotated[str, BeforeValidator(_pinned)] = "classic-v1"
    budget: Annotated[str, choice("budget", BUDGETS)] = "small"
    seeds: Whole = Field(0, ge=0, le=100)
    training: Any = Field(default_factory=dict)
    quick: bool = False
    exploit: bool = True
    track: Annotated[str, choice("track", TRACKS)] | None = None
    method: str | None = Field(None, min_length=1, max_length=200)
    fresh_seed: Annotated[int | None, BeforeValidator(check_fresh_seed)] = None

    @model_validator(mode="before")
    @classmethod
    def _trains_unless_given_agents(cls, data: Any) -> Any:
        given = data.get("agents") or data.get("methods")
        trains = not given or data.keys() & {"trainer", "training"}
        return {"seeds": _SEEDS} | data if trains else data

    @model_validator(mode="after")
    def _checked(self) -> Self:
        changed = [key for table in (self.sweep, *self.cases) for key in table]
        for key in [*sorted(self.model_fields_set), *changed]:
            if key.partition(".")[0] in (*_FROZEN, *ruleset.FIELDS):
                raise ValueError(f"{key}: a task is frozen, with its rules, opponents and games")
        if not self.seeds:
            self._require_no_training([key.partition(".")[0] for key in changed])
        # In place, as a frozen model has no other way, and these tables are its own copies.
        if "task" in self.sweep:
            is_all = as_list(self.sweep["task"]) == ["all"]
            tasks = registry.latest_tasks() if is_all else as_list(self.sweep["task"])
            self.sweep["task"] = list(map(_pinned, tasks))
        for case in self.cases:
            case |= {"task": _pinned(case["task"])} if "task" in case else {}
        names = [case.get("task", self.task) for case in self.cases]
        registry.require_one_version(map(registry.task, self.sweep.get("task", names)))
        return self

    def _require_no_training(self, changed: list[str]) -> None:
        if not (self.agents or self.methods):
            raise ValueError("seeds is 0 and there are no agents or methods, so nothing is scored")
        for key in _OF_TRAINING:
            default = TaskConfig.model_fields[key].get_default(call_default_factory=True)
            if key in changed or getattr(self, key) != default:
                raise ValueError(f"{key} is for training, and nothing is trained; set seeds")

    def resolved(self) -> dict[str, Any]:
        return {key: value for key, value in super().resolved().items() if key not in _FROZEN}

    def frozen_rules(self) -> Rules:
        return registry.task(self.task).training_rules[0]

    def agent_names(self) -> list[str]:
        return super().agent_names() if self.seeds else self.contestants()


class Kind(NamedTuple):
    settings: type[Config]
    job_path: str

    @property
    def job(self) -> type["Job"]:
        found: type[Job] = pkgutil.resolve_name(self.job_path)
        return found


KINDS = {
    "tournament": Kind(Config, f"{__package__}.tournament:Tournament"),
    "decisions": Kind(DecisionsConfig, f"{__package__}.decisions:Decisions"),
    "statistics": Kind(StatisticsConfig, f"{__package__}.statistics:Statistics"),
    "solve": Kind(SolveConfig, f"{__package__}.solve:Solving"),
    "equilibrium": Kind(EquilibriumConfig, f"{__package__}.equilibrium:Equilibrium"),
    "training": Kind(TrainingConfig, f"{__package__}.training:TrainAndEvaluate"),
    "methods": Kind(MethodsConfig, f"{__package__}.training:TrainAndEvaluate"),
    "tuning": Kind(TuningConfig, f"{__package__}.tuning:Tuning"),
    "league": Kind(LeagueConfig, f"{__package__}.league:League"),
    "task": Kind(TaskConfig, f"{__package__}.training:TrainAndScore"),
}
_IMPLIED_BY = {
    "task": "task",
    "ranges": "tuning",
    "rounds": "league",
    "trainer": "training",
    "methods": "methods",
}


def parse_config(data: dict[str, Any]) -> Config:
    """The keys as the settings of their kind."""
    implied = next((kind for key, kind in _IMPLIED_BY.items() if key in data), "tournament")
    try:
        kind = checks.one_of("kind", data.get("kind", implied), KINDS)
    except ValueError as error:
        raise ValueError(f"kind: {error}") from None
    _refuse_keys_of_others(kind, list(data))
    config = KINDS[kind].settings.parse(data | {"kind": kind})
    _refuse_keys_of_others(kind, [key for table in (config.sweep, *config.cases) for key in table])
    return config


def _refuse_keys_of_others(kind: str, keys: list[str]) -> None:
    for key in keys:
        table = key.partition(".")[0]
        owners = [name for name, own in KINDS.items() if table in own.settings.model_fields]
        if owners and kind not in owners:
            raise ValueError(f'{key} would need kind = "{owners[0]}", not "{kind}"')
