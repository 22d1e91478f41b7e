"""Stable-Baselines3's vector interface on a `Batch`."""

import time
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from war_env import migrations
from war_env.engine.state import Array
from war_env.envs.adapter import check_options, need_reset, refuse_late_setting
from war_env.envs.vector_adapter import VectorAdapter
from war_env.envs.vector_core import Report
from war_env.game.seeds import check_seed, fresh_seed
from war_env.policy.names import AgentLike
from war_env.render.display import RENDER_FPS, RENDER_MODES
from war_env.ruleset import Rules
from war_env.support import checks

_UNSET = Ellipsis  # one object even after pickling


@migrations.stored
class WarVecEnv(VectorAdapter, VecEnv):
    _STATE: ClassVar[dict[str, str]] = {
        "next_seed": "_next_seed",
        "actions": "_actions",
        "returns": "_returns",
        "lengths": "_lengths",
        "started": "_started",
    }
    _REBUILT: ClassVar[tuple[str, ...]] = ("_counted",)

    def __init__(
        self,
        preset: str | Rules | Sequence[str | Rules],
        n_envs: int,
        opponent: AgentLike | Sequence[AgentLike],
        seed: int | None,
        **options: Any,
    ) -> None:
        if options.setdefault("autoreset", "same_step") != "same_step":
            raise ValueError("autoreset must be same_step, which is how SB3 resets")
        if not checks.flag("copy", options.get("copy", True)):
            raise ValueError("copy must be True here, as SB3 keeps the arrays that it is handed")
        self._make_games(preset, n_envs, seed, {**options, "opponent": opponent})
        size = self.games.size
        super().__init__(size, self.games.layout.space(), spaces.Discrete(self.rules.top_rank + 1))
        self.metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
        self._next_seed = seed
        self._actions: Any = None
        self._returns, self._lengths = np.zeros(size), np.zeros(size, np.int64)
        self._counted: Array | None = None  # the flags of the last step that those two take in
        self._started = time.time()

    def __getstate__(self) -> dict[str, Any]:
        with self.games.lock:
            self._count_interrupted_step()
            return super().__getstate__()

    def _restored(self, saved: dict[str, Any]) -> None:
        super()._restored(saved)
        self._counted = self.games.last.flags

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._next_seed = fresh_seed() if seed is None else check_seed(seed)
        return [self._next_seed] * self.num_envs

    def set_options(self, options: Any = None) -> None:
        is_one_each = isinstance(options, list | tuple)
        if is_one_each and len(options) != self.num_envs:
            raise ValueError(f"options must be one dict, or one for each of {self.num_envs} envs")
        each = [check_options(own, ["deal"]) for own in (options if is_one_each else [options])]
        super().set_options([dict(own) for own in each] if is_one_each else dict(each[0]))

    def reset(self) -> Array:
        with self.games.lock:
            report = self.games.reset(self._next_seed, [own.get("deal") for own in self._options])
            totals = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64), report.flags
            self._returns, self._lengths, self._counted = totals
            self._next_seed, self._was_reset, self.reset_infos = None, True, _infos(report)
            self._reset_options()
            return report.observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        if not self._was_reset:
            raise need_reset("step()")
        with self.games.lock:
            self._count_interrupted_step()
            report = self.games.step(self._actions)
            rewards, dones, returns, lengths = self._count(report)
            infos = _infos(report)
            if dones.any():
                self._add_endings(infos, report, np.flatnonzero(dones), returns, lengths)
            return report.observations, rewards, dones, infos

    def _count(self, report: Report) -> tuple[Array, Array, Array, Array]:
        """The rewards and dones of a step, and the returns and lengths that it leads to."""
        rewards, dones = report.earned, report.terminated | report.truncated
        returns, lengths, going = self._returns + rewards, self._lengths + 1, ~dones
        self._returns, self._lengths, self._counted = returns * going, lengths * going, report.flags
        return rewards, dones, returns, lengths

    def _count_interrupted_step(self) -> None:
        if self._was_reset and self.games.last.flags is not self._counted:
            self._count(self.games.last)

    def _add_endings(
        self,
        infos: list[dict[str, Any]],
        report: Report,
        rows: Array,
        returns: Array,
        lengths: Array,
    ) -> None:
        """Give each ended game its last info, and put the next game's in `reset_infos`."""
        elapsed = round(time.time() - self._started, 6)
        for row, seen, mask in zip(rows.tolist(), *self.games.final_view(rows), strict=True):
            self.reset_infos[row] = {**infos[row], "illegal": False}
            infos[row] |= {
                "action_mask": mask,
                "seat": int(report.acted[row]),
                "opponent": int(report.faced[row]),
                "cut": bool(report.cut[row]),
                "terminal_observation": seen,
                "TimeLimit.truncated": bool(report.truncated[row] and not report.terminated[row]),
                "episode": {"r": float(returns[row]), "l": int(lengths[row]), "t": elapsed},
            }

    def set_opponent(self, opponent: Any, indices: VecEnvIndices = None) -> None:
        """Change the opponent, from each env's next game on."""
        if len(set(self._rows(indices))) < self.num_envs:
            raise ValueError("the opponent is set for all envs at once; for several, use a mixture")
        self.games.set_opponent(opponent)

    def _rows(self, indices: VecEnvIndices) -> Sequence[int]:
        if indices is None:
            return range(self.num_envs)
        listed = np.ravel(indices if np.isscalar(indices) else list(indices))  # type: ignore[arg-type]
        span = -self.num_envs, self.num_envs - 1
        return [checks.whole_number("an index", row, *span) % self.num_envs for row in listed]

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "set_opponent":
            self.set_opponent(*args, **kwargs | {"indices": indices})
            return [None] * self.num_envs
        if method_name not in ("action_masks", "render"):
            raise AttributeError(f"the games of a War VecEnv have no method {method_name!r}")
        if args or kwargs:
            raise ValueError(f"{method_name} takes no arguments")
        if method_name == "render":
            return [self._render_row(row) for row in self._rows(indices)]
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._rows(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._rows(indices)
        if attr_name == "seat":
            return self.games.last.seats[list(rows)].tolist()
        if attr_name not in self._labels:
            return [getattr(self, attr_name)] * len(rows)
        values = [self._labels[attr_name][row] for row in rows]
        if any(value is _UNSET for value in values):
            raise AttributeError(f"{attr_name} has not been set in all of these envs")
        return values

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        rows = self._rows(indices)
        if attr_name == "opponent":
            self.set_opponent(value, rows)
            return
        refuse_late_setting(attr_name)
        checks.no_near_miss("attribute", attr_name, ["opponent", "render_mode"])
        if attr_name == "render_mode" and len(set(rows)) == self.num_envs:
            self.render_mode = value
        elif attr_name not in self._labels and hasattr(self, attr_name):
            raise ValueError(f"{attr_name} belongs to all envs at once, and cannot be set")
        else:
            values = self._labels.setdefault(attr_name, [_UNSET] * self.num_envs)
            for row in rows:
                values[row] = value
            if indices is None:
                setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # It reports episodes as SB3's Monitor does.
        return [wrapper_class.__name__ == "Monitor" for _ in self._rows(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.env_method("render")

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "rgb_array":
            return super().render(mode)
        if mode not in (None, self.render_mode):
            raise ValueError(f"render(mode={mode!r}) needs an env with that render_mode")
        return self._render_row(0)

    def close(self) -> None:
        self._display.close()


def _infos(report: Report) -> list[dict[str, Any]]:
    numbers = report.illegal.tolist(), report.seats.tolist(), report.opponents.tolist()
    return [
        {"action_mask": mask, "illegal": illegal, "seat": seat, "opponent": opponent}
        for mask, illegal, seat, opponent in zip(report.masks.copy(), *numbers, strict=True)
    ]
