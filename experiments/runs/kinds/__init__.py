"""The kinds of experiment. A kind is one file here, and one line of `KINDS`.

Its keys are in `configs/`, so that they can be checked before the engine is imported.
"""

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple

from war_env.experiments.runs.config.keys import Config
from war_env.experiments.runs.config.kind_keys import (
    DecisionsConfig,
    EquilibriumConfig,
    LeagueConfig,
    MethodsConfig,
    SolveConfig,
    StatisticsConfig,
    TaskConfig,
    TrainingConfig,
    TuningConfig,
)
from war_env.support import checks

if TYPE_CHECKING:
    from war_env.experiments.runs.kinds.job import Job


class Kind(NamedTuple):
    settings: type[Config]
    job_path: str

    @property
    def job(self) -> type["Job"]:
        found: type[Job] = pkgutil.resolve_name(self.job_path)
        return found


KINDS = {
    "tournament": Kind(Config, f"{__name__}.tournament:Tournament"),
    "decisions": Kind(DecisionsConfig, f"{__name__}.decisions:Decisions"),
    "statistics": Kind(StatisticsConfig, f"{__name__}.statistics:Statistics"),
    "solve": Kind(SolveConfig, f"{__name__}.solve:Solving"),
    "equilibrium": Kind(EquilibriumConfig, f"{__name__}.equilibrium:Equilibrium"),
    "training": Kind(TrainingConfig, f"{__name__}.training:Learning"),
    "methods": Kind(MethodsConfig, f"{__name__}.methods:Methods"),
    "tuning": Kind(TuningConfig, f"{__name__}.tuning:Tuning"),
    "league": Kind(LeagueConfig, f"{__name__}.league:League"),
    "task": Kind(TaskConfig, f"{__name__}.scoring:Scoring"),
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
