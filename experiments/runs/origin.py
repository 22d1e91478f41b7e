"""What a run's work comes from, so that it is never taken for that of another config or agent."""

import dataclasses
import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

from war_env.experiments.configs.agent_names import bases_of
from war_env.experiments.configs.config import Config
from war_env.experiments.configs.entrants import anywhere
from war_env.experiments.configs.sweeps import Point
from war_env.experiments.configs.toml import flatten
from war_env.experiments.kinds import parse_config
from war_env.experiments.measures.fingerprints import code_hash, file_hash, play_hash
from war_env.experiments.runs.inputs import Inputs
from war_env.policy.names import AGENTS
from war_env.ruleset import Rules
from war_env.support import checks


def changes(before: Config, after: Config) -> str:
    """In words; empty if there are none."""
    old, new = flatten(before.resolved()), flatten(after.resolved())

    def shown(values: dict[str, Any], key: str) -> str:
        return checks.shown(values[key]) if key in values else "not set"

    changed = [key for key in old | new if old.get(key) != new.get(key)]
    return "; ".join(f"{key} was {shown(old, key)}, is {shown(new, key)}" for key in changed[:5])


@dataclasses.dataclass(frozen=True)
class Origin:
    """As run.json holds it."""

    config: dict[str, Any]  # the keys that differ from their defaults and can change a result
    agents: dict[str, str]  # a hash of each one's file, of each trainer, and of all they read
    play: dict[str, str | None]

    @classmethod
    def of(cls, inputs: Inputs) -> "Origin":
        plan = inputs.plan
        played: dict[str, dict[Rules, None]] = {}
        for point in plan.points:
            for name in point.config.agent_names():
                played.setdefault(name, {})[point.rules] = None
        agents, play = {}, {}
        for (name, rule_sets), agent in zip(
            played.items(), plan.entrants.load([*played]), strict=True
        ):
            if own_file := file_hash(agent):
                agents[agent.name] = own_file
            if own_file or any(checks.plain_name(base) not in AGENTS for base in bases_of(name)):
                play[agent.name] = play_hash(
                    plan.entrants.locate(name), sorted(rule_sets, key=repr)
                )
        for trainer in {getattr(point.config, "trainer", "") for point in plan.points}:
            if ":" in trainer:
                agents[trainer] = code_hash(trainer)
        agents |= {name: found for name, found in inputs.hashes().items() if name not in agents}
        keys = anywhere(plan.config).model_dump(
            mode="json", exclude_defaults=True, exclude={"title", "description"}
        )
        return cls(keys, agents, play)

    def stamp(self, point: Point) -> str:
        """What the shards of a point are sealed with."""
        text = json.dumps([self.config, self.agents, self.play, point.labels], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def require_same(self, record: dict[str, Any], folder: Path) -> None:
        """Refuse the run of `record` if anything differs. Format 1 has only `agents`."""
        advice = "undo that, or choose another --out"
        began = parse_config(record.get("config", self.config))
        if changed := changes(began, parse_config(self.config)):
            raise ValueError(
                f"the config has changed since the run in {folder} ({changed}); {advice}"
            )
        for what, key in (("its file", "agents"), ("its play", "play")):
            for name, now in getattr(self, key).items():
                if record.get(key, {}).get(name, now) != now:
                    raise ValueError(
                        f"{name} has changed since the run in {folder} ({what} differs); {advice}"
                    )
        for name in (name for name, play in self.play.items() if play is None):
            warnings.warn(
                f"{name} never plays the same games twice, so only its own file is known to be "
                f"the same as when the run in {folder} began",
                checks.WarWarning,
                stacklevel=2,
            )
