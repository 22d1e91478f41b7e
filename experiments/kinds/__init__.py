"""What does each kind of experiment do? A kind is one file here, and one line of `KINDS`."""

from typing import Any

from war_env.experiments.configs.config import Config
from war_env.experiments.kinds.job import Job
from war_env.experiments.kinds.methods import Methods
from war_env.experiments.kinds.solve import Solving
from war_env.experiments.kinds.statistics import Statistics
from war_env.experiments.kinds.tournament import Tournament
from war_env.experiments.kinds.training import Learning
from war_env.experiments.kinds.tuning import Tuning
from war_env.support import checks

KINDS: dict[str, type[Job]] = {
    "tournament": Tournament,
    "statistics": Statistics,
    "solve": Solving,
    "training": Learning,
    "methods": Methods,
    "tuning": Tuning,
}
_IMPLIED_BY = {"ranges": "tuning", "trainer": "training", "methods": "methods"}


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
        owners = [name for name, job in KINDS.items() if table in job.settings.model_fields]
        if owners and kind not in owners:
            raise ValueError(f'{key} would need kind = "{owners[0]}", not "{kind}"')
