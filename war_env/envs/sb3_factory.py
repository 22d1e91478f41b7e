"""`sb3_vec_env`, apart from the adapter so that it imports without Stable-Baselines3."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from war_env.support import checks

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

    from war_env.policy.names import AgentLike
    from war_env.ruleset import Rules


def sb3_vec_env(
    preset: "str | Rules | Sequence[str | Rules]" = "classic",
    n_envs: int = 256,
    opponent: "AgentLike | Sequence[AgentLike]" = "random",
    seed: int | None = 0,
    **options: Any,
) -> "VecEnv":
    """Learners against an opponent, as a Stable-Baselines3 `VecEnv`. Needs the `train` extra.

    Args:
        preset: A name from `PRESETS`, or `Rules`.
        n_envs: How many games are played side by side.
        opponent: An agent, or one for each other seat.
        seed: The seed of the deals and of all random choices. None draws one.
        **options: The keywords of `war_env.envs.vector.WarVectorEnv`. `copy=False` is refused,
            since SB3 keeps the arrays that it is given.

    Example:
        >>> envs = war_env.sb3_vec_env("classic", n_envs=4, opponent="counter")
        >>> envs.reset().shape, envs.action_masks().shape
        ((4, 235), (4, 14))
    """
    checks.require_extra("stable_baselines3", "train")
    from war_env.envs.sb3 import WarVecEnv

    return WarVecEnv(preset, n_envs, opponent, seed, **options)
