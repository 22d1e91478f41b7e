"""What does each kind of experiment do? A kind is one file here, and one line of `KINDS`."""

from typing import Any

from war_env.experiments.configs.config import Config
from war_env.experiments.kinds.job import Job
from war_env.experiments.kinds.solve import Solving
from war_env.experiments.kinds.statistics import Statistics
from war_env.experiments.kinds.tournament import Tournament
from war_env.experiments.kinds.training import Learning
from war_env.support import checks

KINDS: dict[str, type[Job]] = {
    "tournament": Tournament,
    "statistics": Statistics,
    "solve": Solving,
    "training": Learning,
}


def parse_config(data: dict[str, Any]) -> Config:
    """The keys as the settings of their kind."""
    try:
        kind = checks.one_of("kind", data.get("kind", "tournament"), KINDS)
    except ValueError as error:
        raise ValueError(f"kind: {error}") from None
    _refuse_keys_of_others(kind, list(data))
    config = KINDS[kind].settings.parse(data | {"kind": kind})
    _refuse_keys_of_others(kind, [key for table in (config.sweep, *config.cases) for key in table])
    return config


def _refuse_keys_of_others(kind: str, keys: list[str]) -> None:
    for key in keys:
        table = key.partition(".")[0]
        owners = [name for name, job in KINDS.items() if table in job.settings.model_fields]
        if owners and kind not in owners:
            raise ValueError(f'{key} would need kind = "{owners[0]}", not "{kind}"')
