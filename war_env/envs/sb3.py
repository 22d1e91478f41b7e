"""Stable-Baselines3's vector interface on a `Batch`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from war_env.engine.state import Array
from war_env.envs.learners import Learners
from war_env.envs.session import need_reset
from war_env.policy import AgentLike
from war_env.render.display import RENDER_FPS, RENDER_MODES
from war_env.ruleset import Rules
from war_env.seeds import check_seed, fresh_seed


class WarVecEnv(VecEnv):
    def __init__(
        self,
        preset: str | Rules,
        n_envs: int,
        opponent: AgentLike | Sequence[AgentLike],
        seed: int | None,
        **options: Any,
    ) -> None:
        options = {"stream": "training", **options, "opponent": opponent, "autoreset": "same_step"}
        self._learners = Learners(preset, n_envs, seed, options)
        batch = self._learners.batch
        self.rules = batch.rules
        self.render_mode = self._learners.display.mode
        super().__init__(batch.size, batch._layout.space(), spaces.Discrete(self.rules.ranks + 1))
        self.metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
        self._next_seed = seed
        self._actions: Any = None
        self._was_reset = False
        self._returns = np.zeros(batch.size)
        self._lengths = np.zeros(batch.size, np.int64)
        self._started = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._next_seed = fresh_seed() if seed is None else check_seed(seed)
        return [self._next_seed] * self.num_envs

    def reset(self) -> Array:
        deals = [options.get("deal") for options in self._options]
        observations = self._learners.reset(self._next_seed, deals)
        self._next_seed, self._was_reset = None, True
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        if not self._was_reset:
            raise need_reset("step()")
        step, rewards = self._learners.step(self._actions)
        batch, dones = self._learners.batch, step.terminated | step.truncated
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{"illegal": illegal} for illegal in batch.illegal.tolist()]
        ended = np.flatnonzero(dones)
        if len(ended):
            elapsed = round(time.time() - self._started, 6)
            for row, observation in zip(ended, batch.final_observations(ended), strict=True):
                episode = {"r": float(self._returns[row]), "l": int(self._lengths[row])}
                infos[row]["terminal_observation"] = observation
                infos[row]["TimeLimit.truncated"] = bool(step.truncated[row])
                infos[row]["episode"] = {**episode, "t": elapsed}
            self._returns[ended] = self._lengths[ended] = 0
        return step.observations, rewards, dones, infos

    def action_masks(self) -> Array:
        return self._learners.masks.astype(bool)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        if method_name == "render":
            return [self._learners.render(row) for row in self._get_indices(indices)]
        raise AttributeError(f"the games of a War VecEnv have no method {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # It reports episodes as SB3's Monitor does.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.env_method("render")

    def render(self, mode: str | None = None) -> Any:
        return super().render(mode) if self.render_mode == "rgb_array" else self._learners.render(0)

    def close(self) -> None:
        self._learners.display.close()
