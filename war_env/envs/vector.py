"""Gymnasium's vector interface on a `Batch`."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from war_env import checks
from war_env.engine.state import Array
from war_env.envs.learners import Learners
from war_env.envs.session import need_reset
from war_env.render.display import RENDER_FPS, RENDER_MODES
from war_env.ruleset import Rules

_MODES = {AutoresetMode.NEXT_STEP: "next_step", AutoresetMode.SAME_STEP: "same_step"}


def _autoreset_mode(given: Any) -> AutoresetMode:
    for mode, name in _MODES.items():
        if given in (mode, mode.value, name):
            return mode
    raise ValueError(checks.unknown("autoreset_mode", given, _MODES.values()))


class WarVectorEnv(VectorEnv):
    """`num_envs` learners, each in a game of its own. It takes the single env's keywords."""

    metadata = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        preset: str | Rules = "classic",
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        options = {"opponent": "random", **options, "autoreset": _MODES[mode]}
        self._learners = Learners(preset, num_envs, None, options)
        batch = self._learners.batch
        self.rules, self.num_envs = batch.rules, batch.size
        self.render_mode = self._learners.display.mode
        self.single_observation_space = batch._layout.space()
        self.single_action_space = spaces.Discrete(self.rules.ranks + 1)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._in_every_env = np.ones(self.num_envs, bool)
        self._was_reset = False

    def action_masks(self) -> Array:
        return self._learners.masks.astype(bool)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`options` may hold one `deal` for all, `deals` for each, and a `reset_mask`."""
        options = options or {}
        checks.no_near_miss("option", options, ["deal", "deals", "reset_mask"])
        deals = [options["deal"]] * self.num_envs if "deal" in options else options.get("deals")
        chosen = options.get("reset_mask")
        if chosen is not None and (np.shape(chosen) != (self.num_envs,) or chosen.dtype != bool):
            raise ValueError(f"reset_mask must be {self.num_envs} booleans")
        observations = self._learners.reset(seed, deals, chosen)
        super().reset(seed=int(seed) if isinstance(seed, int | np.integer) else None)
        self._was_reset = True
        return observations, self._infos(np.zeros(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._was_reset:
            raise need_reset("step()")
        seats = self._learners.seats
        step, rewards = self._learners.step(actions)
        infos = self._infos(self._learners.batch.illegal)
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            self._add_endings(infos, step.terminated | step.truncated, seats)
        return step.observations, rewards, step.terminated, step.truncated, infos

    def _infos(self, illegal: Array) -> dict[str, Any]:
        if self.render_mode == "human":
            self._learners.render(0)
        return {
            "action_mask": self._learners.masks.copy(),
            "illegal": illegal,
            "seat": self._learners.seats.copy(),
            "_action_mask": self._in_every_env.copy(),
            "_illegal": self._in_every_env.copy(),
            "_seat": self._in_every_env.copy(),
        }

    def _add_endings(self, infos: dict[str, Any], ended: Array, seats: Array) -> None:
        if not ended.any():
            return
        observations, masks = self._learners.batch._final_view(ended)
        final = np.full(self.num_envs, None, object)
        for row, observation in zip(np.flatnonzero(ended), observations, strict=True):
            final[row] = observation
        last = {
            "action_mask": np.zeros_like(infos["action_mask"]),
            "illegal": infos["illegal"] & ended,
            "seat": seats * ended,
        }
        last["action_mask"][ended] = masks
        last |= {f"_{key}": ended.copy() for key in last}
        infos.update(final_obs=final, _final_obs=ended, final_info=last, _final_info=ended.copy())

    def render(self) -> Any:
        if self.render_mode in (None, "human"):
            return self._learners.render(0)
        return tuple(self._learners.render(row) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._learners.display.close()


def _batched(single: spaces.Box, count: int) -> spaces.Box:
    """`batch_space` without its four full-size arrays of bounds: 160 MB at 65,536 envs."""
    space = spaces.Box(single.low[None], single.high[None], dtype=np.float32)
    space._shape = (count, *single.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, bound, np.broadcast_to(getattr(space, bound), space.shape))
    return space
