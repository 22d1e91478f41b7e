"""The card game War as a reinforcement-learning and game-theory environment."""

from collections.abc import Sequence as _Sequence
from pathlib import Path as _Path
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from war_env.support import startup as _startup

_startup.end_quietly()  # before the slow imports

from war_env.support import lazy as _lazy
from war_env.support import moved as _moved

if _TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

    from war_env.batch.batch import Batch, Step
    from war_env.envs.aec import env
    from war_env.envs.parallel import parallel_env
    from war_env.game.deals import read_deal
    from war_env.game.events import Event
    from war_env.game.game import Game
    from war_env.game.replays import load_replay, save_replay
    from war_env.observation import decode
    from war_env.policy.agent import Agent
    from war_env.policy.names import AgentLike as _AgentLike
    from war_env.policy.users import FunctionPolicy, Policy
    from war_env.render.animation import save_gif
    from war_env.render.telling import tell
    from war_env.ruleset import PRESETS, Rules, rules
    from war_env.simulation import Results, play_game, simulate

__version__ = "0.3.0"
__all__ = [
    "PRESETS",
    "Agent",
    "Batch",
    "Event",
    "FunctionPolicy",
    "Game",
    "Policy",
    "Results",
    "Rules",
    "Step",
    "decode",
    "env",
    "load_replay",
    "parallel_env",
    "play_game",
    "read_deal",
    "rules",
    "save_gif",
    "save_replay",
    "sb3_vec_env",
    "simulate",
    "tell",
]

# In a checkout, agents/ and experiments/ lie beside this package and not inside it.
_package = _Path(__file__).parent
if not (_package / "agents").is_dir() and (_package.parent / "pyproject.toml").is_file():
    __path__.append(str(_package.parent))


def sb3_vec_env(
    preset: "str | Rules | _Sequence[str | Rules]" = "classic",
    n_envs: int = 256,
    opponent: "_AgentLike | _Sequence[_AgentLike]" = "random",
    seed: int | None = 0,
    **options: _Any,
) -> "VecEnv":
    """Learners against an opponent, as a Stable-Baselines3 `VecEnv`. Needs the `train` extra.

    Args:
        preset: A name from `PRESETS`, or `Rules`.
        n_envs: How many games are played side by side.
        opponent: An agent, or one for each other seat.
        seed: Which deals and dice. None draws one.
        **options: The keywords of `war_env.envs.vector.WarVectorEnv`.

    Example:
        >>> envs = war_env.sb3_vec_env("classic", n_envs=4, opponent="counter")
        >>> envs.reset().shape, envs.action_masks().shape
        ((4, 235), (4, 14))
    """
    from war_env.support import checks

    checks.require_extra("stable_baselines3", "train")
    from war_env.envs.sb3 import WarVecEnv

    return WarVecEnv(preset, n_envs, opponent, seed, **options)


__getattr__, __dir__ = _lazy.attributes(__name__)
restore = _moved.restore  # for pickles alone
_moved.serve_gone_modules()
if not _startup.only_asks_for_help():  # Gymnasium is slow to import
    from war_env.envs.registration import register as _register

    _register()
