"""The keys of kind = "league"."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, model_validator

from war_env.experiments.configs.config import Names
from war_env.experiments.configs.kind_keys import OURS, TrainerConfig, trainer_name
from war_env.support import checks
from war_env.support.settings import Whole

AUTO, EXACT = "auto", "exact"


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
            return data | {"trainer": OURS}
        return data
