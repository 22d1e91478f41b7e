"""Everything that decides what a training run produces."""

from typing import Annotated

from pydantic import Field

from war_env.engine.drivers.learner import REWARD_NAMES
from war_env.engine.state import MAX_HISTORY
from war_env.observation import VIEWS
from war_env.support.settings import Listed, Settings, Whole, choice

SELF = "self"


class Training(Settings):
    """How to train. Each field is also an option of `war train` and a key under [training]."""

    steps: Whole = Field(2_000_000, ge=0, le=10**12, description="Decisions to learn from by PPO.")
    opponents: Annotated[tuple[str, ...], Listed] = Field(
        ("random",),
        min_length=1,
        max_length=32,
        description="Whom to train against; several are a mix, and 'self' is frozen past selves.",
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
    teacher: str = Field("search:rollouts=2", description="search, exact or a trained agent.")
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
    eval_opponent: str = Field("random", description="Whom the best network is chosen against.")
    eval_games: Whole = Field(1000, ge=1, le=10**7, description="Games of each evaluation.")
    threads: Whole = Field(1, ge=1, le=256, description="Torch's threads; they affect rounding.")
