"""The keys of kind = "task"."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from war_env import ruleset
from war_env.experiments.configs.config import Names
from war_env.experiments.configs.kind_keys import OURS, TrainerConfig
from war_env.experiments.configs.measuring_keys import MethodsConfig
from war_env.experiments.tasks import registry
from war_env.experiments.tasks.task import BUDGETS
from war_env.ruleset import Rules
from war_env.support.settings import Whole, as_list, choice

_FROZEN = ("preset", "rules", "games", "against")
_OF_TRAINING = ("trainer", "training", "budget", "seed")
_SEEDS = 5


def _pinned(name: Any) -> str:
    """With its version, so that a run folder stays with that when a later one comes."""
    return registry.task(name).id


class TaskConfig(TrainerConfig, MethodsConfig):
    swept_keys: ClassVar = ("trainer", "task", "budget")
    open_training: ClassVar = True  # the task fills in what the table leaves out

    agents: Names = ()
    task: Annotated[str, BeforeValidator(_pinned)] = "classic-v1"
    budget: Annotated[str, choice("budget", BUDGETS)] = "small"
    seeds: Whole = Field(0, ge=0, le=100)
    training: Any = Field(default_factory=dict)
    quick: bool = False
    exploit: bool = True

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
            self.sweep["task"] = list(map(_pinned, as_list(self.sweep["task"])))
        for case in self.cases:
            case |= {"task": _pinned(case["task"])} if "task" in case else {}
        names = [case.get("task", self.task) for case in self.cases]
        registry.require_one_version(map(registry.task, self.sweep.get("task", names)))
        return self

    def _require_no_training(self, changed: list[str]) -> None:
        if not (self.agents or self.methods):
            raise ValueError("seeds is 0 and there are no agents or methods, so nothing is scored")
        usual = {"trainer": OURS, "training": {}, "budget": "small", "seed": 0}
        for key in _OF_TRAINING:
            if key in changed or getattr(self, key) != usual[key]:
                raise ValueError(f"{key} is for training, and nothing is trained; set seeds")

    def resolved(self) -> dict[str, Any]:
        return {key: value for key, value in super().resolved().items() if key not in _FROZEN}

    def frozen_rules(self) -> Rules:
        return registry.task(self.task).training_rules[0]

    def agent_names(self) -> list[str]:
        return super().agent_names() if self.seeds else self.contestants()
