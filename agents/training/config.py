"""Everything that decides what a training run produces."""

import math
import os
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_serializer

from war_env import ruleset
from war_env.choices import MAX_HISTORY, REWARD_NAMES, VIEWS
from war_env.policy.spec import parts_of, spelt, spelt_rules
from war_env.ruleset import Rules
from war_env.support import checks
from war_env.support.settings import Listed, Settings, Whole, choice

SELF = "self"

_LATER_FIELDS = ("also_rules", "keep_checkpoints", "extended_from")


def _as_text(agent: Any) -> Any:
    """A mixture or a folder, spelt as it is stored."""
    if not isinstance(agent, Mapping):
        return os.fspath(agent) if isinstance(agent, os.PathLike) else agent
    parts = []
    for member, weight in agent.items():
        if not isinstance(text := _as_text(member), str):
            raise ValueError(f"a training stores its agents by name, not as {checks.shown(member)}")
        own, share = parts_of(text), checks.number(f"the weight of {text}", weight, 0, math.inf)
        total = sum(part.weight for part in own) or 1
        parts += [part._replace(weight=share * part.weight / total) for part in own]
    return spelt(parts)


Name = Annotated[str, BeforeValidator(_as_text)]


class Training(Settings):
    """How to train. Each field is also an option of `war train` and a key under [training]."""

    steps: Whole = Field(2_000_000, ge=0, le=10**12, description="Decisions to learn from by PPO.")
    opponents: Annotated[tuple[Name, ...], Listed] = Field(
        ("random",),
        min_length=1,
        max_length=32,
        description="Whom to train against; several are a mixture, and 'self' is past selves.",
    )
    view: Annotated[str, choice("view", VIEWS)] = Field("counting", description="What it sees.")
    history: Whole = Field(0, ge=0, le=MAX_HISTORY, description="Cards put under that it sees.")
    reward: Annotated[str, choice("reward", REWARD_NAMES)] = Field(
        "sparse", description="sparse or cards."
    )
    layers: Annotated[tuple[Annotated[Whole, Field(ge=1, le=2048)], ...], Listed] = Field(
        (64, 64), min_length=1, max_length=8, description="Widths of the hidden layers."
    )
    imitate: Whole = Field(
        0, ge=0, le=10**12, description="Decisions of the teacher to imitate before PPO."
    )
    teacher: Name = Field("search:rollouts=2", description="Any agent; its values are learnt.")
    pool_size: Whole = Field(4, ge=1, le=64, description="Past selves kept for self-play.")

    n_envs: Whole = Field(256, ge=1, le=65_536, description="Games played side by side.")
    n_steps: Whole = Field(64, ge=2, le=65_536, description="PPO: steps of each per update.")
    batch_size: Whole = Field(2048, ge=2, le=1 << 20, description="PPO: minibatch size.")
    n_epochs: Whole = Field(2, ge=1, le=100, description="Passes over each lot of data.")
    learning_rate: float = Field(2e-3, gt=0, le=1, description="At the start; it falls to zero.")
    gamma: float = Field(0.995, gt=0, le=1, description="PPO: discount.")
    gae_lambda: float = Field(0.98, ge=0, le=1, description="PPO: lambda of the advantages.")
    clip_range: float = Field(0.2, gt=0, le=10, description="PPO: clipping.")
    ent_coef: float = Field(0.0, ge=0, le=10, description="PPO: weight of the entropy bonus.")

    checkpoint_steps: Whole = Field(
        131_072, ge=1, le=1 << 24, description="Decisions between evaluations and checkpoints."
    )
    eval_opponent: Name = Field("random", description="Whom the best network is chosen against.")
    eval_games: Whole = Field(1000, ge=1, le=10**7, description="Games of each evaluation.")
    threads: Whole = Field(1, ge=1, le=256, description="Torch's threads; they affect rounding.")

    also_rules: Annotated[tuple[str, ...], Listed] = Field(
        (), max_length=64, description="More rule sets of the same shape, as in peace:face_down=3."
    )
    keep_checkpoints: bool = Field(False, description="Keep an agent of each in checkpoints/.")
    extended_from: Annotated[tuple[Annotated[Whole, Field(ge=0)], ...], Listed] = Field(
        (), description="Earlier values of steps, at which the learning rate starts anew."
    )

    @model_serializer(mode="wrap")
    def _without_later_defaults(self, dump: Any) -> dict[str, Any]:
        """So that a run which does not use them is stored as it always was."""
        return {key: own for key, own in dump(self).items() if own or key not in _LATER_FIELDS}

    def rule_sets(self, first: Rules) -> list[Rules]:
        """A line of `also_rules` takes the `max_battles` of the first, unless it names its own."""
        parts = (part for text in self.also_rules for part in parts_of(text))
        limit = {"max_battles": first.max_battles}
        return [first, *(ruleset.rules(part.base, **limit | part.settings) for part in parts)]

    def agent_names(self) -> list[str]:
        """All that it loads: each member of a mixture, and not its own past."""
        names = [*self.opponents, self.eval_opponent, *([self.teacher] if self.imitate else [])]
        parts = (part._replace(weight=1) for name in names for part in parts_of(name))
        return list(dict.fromkeys(spelt([part]) for part in parts if part.base != SELF))


def plan_segments(training: Training) -> list[tuple[str, int, int]]:
    """For each stage its name, its number of segments and the decisions in one."""
    stages, done = [], 0

    def add(stage: str, total: int, unit: int) -> int:
        if total <= 0:
            return 0
        segment = -(-min(training.checkpoint_steps, total) // unit) * unit
        stages.append((stage, -(-total // segment), segment))
        return stages[-1][1] * segment

    add("imitation", training.imitate, training.n_envs)
    for steps in (*training.extended_from, training.steps):
        done += add("ppo", steps - done, training.n_envs * training.n_steps)
    return stages


def with_rule_sets(rule_sets: list[Rules], training: Training) -> Training:
    """With all but the first added to `also_rules`."""
    texts = spelt_rules(rule_sets[1:], rule_sets[0])
    return Training.parse(training.model_dump() | {"also_rules": [*training.also_rules, *texts]})
