"""Gymnasium's vector interface on a `Batch`."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from war_env.engine.state import Array
from war_env.envs.adapter import GymnasiumAdapter, check_options, need_reset, refuse_late_setting
from war_env.envs.vector_adapter import VectorAdapter
from war_env.envs.vector_core import Report
from war_env.policy.names import AgentLike
from war_env.render.display import RENDER_FPS, RENDER_MODES
from war_env.ruleset import Rules
from war_env.support import checks

__all__ = ["WarVectorEnv"]

_MODES = {
    AutoresetMode.NEXT_STEP: "next_step",
    AutoresetMode.SAME_STEP: "same_step",
    AutoresetMode.DISABLED: "disabled",
}


_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED  # an enum is slow to read


def _autoreset_mode(given: Any) -> AutoresetMode:
    for mode, name in _MODES.items():
        if given in (mode, mode.value, name):
            return mode
    raise ValueError(checks.unknown("autoreset_mode", given, _MODES.values()))


class WarVectorEnv(VectorAdapter, GymnasiumAdapter, VectorEnv):
    """Many games, each with one learner against `opponent`. `gymnasium.make_vec` returns one.

    A step of all games is one compiled call. Gymnasium's own vectorization modes, "sync" and
    "async", work too, and wrap the single env.

    Args:
        preset: A name from `war_env.PRESETS`, `Rules`, or a list of rule sets with one shape.
        num_envs: The number of games.
        autoreset_mode: "next_step", "same_step" or "disabled", or Gymnasium's `AutoresetMode`.
            Under "same_step", the info of an episode's last step is in `final_info`.
        **options: The keywords of `war_env.envs.single_agent.WarEnv`, and these:
            `max_episode_steps` truncates an episode without a payoff, as `TimeLimit` does.
            `threads` is the number of threads that share a step, by default 1. More of them help
                from a few thousand envs on.
            `copy=False` lets later steps overwrite the arrays and infos that a step returns.

    Example:
        >>> import gymnasium
        >>> envs = gymnasium.make_vec("war_env:war/Classic-v0", num_envs=4)
        >>> observations, infos = envs.reset(seed=1)
        >>> observations, rewards, *ended, infos = envs.step(infos["action_mask"].argmax(axis=1))
        >>> observations.shape, rewards.shape
        ((4, 235), (4,))
    """

    metadata = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    _STATE: ClassVar[dict[str, str]] = {"copy": "_copy"}
    _REBUILT: ClassVar[tuple[str, ...]] = ("_kept_marks",)

    def __init__(
        self,
        preset: str | Rules | Sequence[str | Rules] = "classic",
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        if _autoreset_mode(options.get("autoreset", mode)) is not mode:
            raise ValueError("autoreset is a keyword of Batch; here it is autoreset_mode")
        autoreset = "same_step" if mode is AutoresetMode.SAME_STEP else "next_step"
        options = {"opponent": "random", **options, "autoreset": autoreset}
        self._copy = options.get("copy", True)
        self._make_games(preset, num_envs, None, options)
        games, self.num_envs = self.games, self.games.size
        self._kept_marks = _new_marks(self.num_envs)
        self.single_observation_space = games.layout.space()
        self.single_action_space = spaces.Discrete(self.rules.top_rank + 1)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _restored(self, saved: dict[str, Any]) -> None:
        super()._restored(saved)
        self._kept_marks = _new_marks(self.games.size)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When an env whose episode has ended starts its next."""
        mode: AutoresetMode = self.metadata["autoreset_mode"]
        return mode

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's result of a method, or its value of an attribute.

        Args:
            name: "action_masks", "render" or "set_opponent"; or an attribute, such as "seat",
                "rules", "action_space" or one that `set_attr` has set.
            *args, **kwargs: For the method.

        Example:
            >>> import gymnasium
            >>> gymnasium.make_vec("war/Classic-v0", 2).call("set_opponent", "counter")
            (None, None)
        """
        games = self.games
        if name == "set_opponent":
            self.set_opponent(*args, **kwargs)
            return (None,) * self.num_envs
        if args or kwargs:
            raise ValueError(f"of the envs' methods only set_opponent takes arguments, not {name}")
        if name in self._labels:
            return tuple(self._labels[name])
        if name == "action_masks":
            return tuple(self.action_masks())
        if name == "render":
            return tuple(self._render_row(row) for row in range(self.num_envs))
        if name == "seat":
            return tuple(games.last.seats.tolist())
        if name == "rules":
            return tuple(own.rules for own, start, stop in games.blocks for _ in range(start, stop))
        is_space = name in ("observation_space", "action_space")
        value = getattr(self, f"single_{name}" if is_space else name)
        if callable(value):
            raise ValueError(f"{name} works on all envs at once; call it on the vector env")
        return (value,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's value of an attribute.

        Args:
            name: As for `call`.

        Example:
            >>> import gymnasium
            >>> gymnasium.make_vec("war/Classic-v0", 2, seat=1).get_attr("seat")
            (1, 1)
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env.

        Args:
            name: "opponent" or "render_mode", which all envs share, or a name of your own.
            values: One for all envs, or a list or tuple with one for each.

        Example:
            >>> import gymnasium
            >>> gymnasium.make_vec("war/Classic-v0", 2).set_attr("opponent", "counter")
        """
        each = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(each) != self.num_envs:
            raise ValueError(f"{name} needs one value, or one for each of {self.num_envs} envs")
        if name in ("opponent", "render_mode"):
            if any(value != each[0] for value in each):
                raise ValueError(f"{name} must be the same in all envs")
            self.set_wrapper_attr(name, each[0])
            return
        refuse_late_setting(name)
        checks.no_near_miss("attribute", name, ["opponent", "render_mode"])
        if hasattr(self, name):
            raise ValueError(f"{name} belongs to all envs at once, and cannot be set")
        self._labels[name] = each

    def set_opponent(self, opponent: AgentLike | Sequence[AgentLike]) -> None:
        """Change the opponent, from each env's next game on.

        Args:
            opponent: As for a new env.

        Example:
            >>> import gymnasium
            >>> gymnasium.make_vec("war/Classic-v0", 4).set_opponent("3*counter + random")
        """
        self.games.set_opponent(opponent)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start new games; returns the observations, and infos with the single env's keys.

        Args:
            seed: With one, env `i` plays its games `i`, `i + num_envs`, ... With a list, each
                env plays the games 0, 1, ... of its own.
            options: "deal" is one deal for all envs, and "deals" has one for each. "reset_mask"
                says which envs to reset.
        """
        given = check_options(options, ["deal", "deals", "reset_mask"])
        deals, chosen = given.get("deals"), self._check_mask(given.get("reset_mask"))
        if given.get("deal") is not None:
            if deals is not None:
                raise ValueError("give one deal for all envs or deals for each, not both")
            deals = [given["deal"]] * self.num_envs
        one_each = isinstance(seed, list | tuple | np.ndarray)
        with self.games.lock:
            start = seed if one_each else self._seed_of_reset(seed, not self._was_reset)
            report = self.games.reset(start, deals, chosen)
            self._note_reset(None if one_each else seed)
            self._was_reset = True
            return report.observations, self._infos(report, chosen)

    def _check_mask(self, given: Any) -> Array | None:
        chosen = None if given is None else np.asarray(given)
        if chosen is not None and (chosen.shape != (self.num_envs,) or chosen.dtype != bool):
            raise ValueError(f"reset_mask must be {self.num_envs} booleans")
        return chosen

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play on to each learner's next decision, with Gymnasium's five results.

        Args:
            actions: Integers, of shape (num_envs,), as for `Game.apply`.
        """
        if not self._was_reset:
            raise need_reset("step()")
        games, mode = self.games, self.metadata["autoreset_mode"]
        with games.lock:
            if mode is _DISABLED and len(spent := games.spent_rows()):
                raise need_reset(f"step(), with a reset_mask for env {spent[0]}, which has ended")
            report = games.step(actions)
            terminated, truncated, infos = report.terminated, report.truncated, self._infos(report)
            if mode is _SAME_STEP:
                self._add_endings(infos, terminated | truncated, report)
            return report.observations, report.earned, terminated, truncated, infos

    def _infos(self, report: Report, present: Array | None = None) -> dict[str, Any]:
        if self._display.mode == "human":
            self._render_row(0)
        masks, seats, opponents = report.masks, report.seats, report.opponents
        if self._copy:
            masks, seats, opponents = masks.copy(), seats.copy(), opponents.copy()
        marks, infos = _new_marks(self.num_envs) if self._copy else self._kept_marks
        marks.fill(True)
        if present is not None:
            marks &= present
        return {
            "action_mask": masks,
            "illegal": report.illegal,
            "cut": report.cut,
            "seat": seats,
            "opponent": opponents,
            **infos,
        }

    def _add_endings(self, infos: dict[str, Any], ended: Array, report: Report) -> None:
        if not ended.any():
            return
        observations, masks = self.games.final_view(ended)
        final = np.full(self.num_envs, None, object)
        for row, observation in zip(np.flatnonzero(ended), observations, strict=True):
            final[row] = observation
        last = {
            "action_mask": np.zeros_like(infos["action_mask"]),
            "illegal": infos["illegal"] & ended,
            "cut": infos["cut"].copy(),
            "seat": report.acted * ended,
            "opponent": report.faced * ended,
        }
        last["action_mask"][ended] = masks
        # Where a game has ended, the info itself is that of the next game's reset.
        infos.update(illegal=infos["illegal"] & ~ended, cut=np.zeros_like(ended))
        last |= {f"_{key}": ended.copy() for key in last}
        infos.update(final_obs=final, _final_obs=ended, final_info=last, _final_info=ended.copy())

    def render(self) -> Any:
        """A tuple with each env's text or picture. The mode "human" shows env 0 in a window."""
        if self.render_mode in (None, "human"):
            return self._render_row(0)
        return tuple(self._render_row(row) for row in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window, if there is one. `close` calls this, and `kwargs` mean nothing here."""
        if hasattr(self, "_display"):  # Gymnasium also closes an env whose settings were refused
            self._display.close()


def _new_marks(count: int) -> tuple[Array, dict[str, Array]]:
    """Allocate Gymnasium's masks of the envs that have each info, as one array and by key."""
    marks = np.empty((5, count), bool)
    return marks, {
        "_opponent": marks[0],
        "_action_mask": marks[1],
        "_illegal": marks[2],
        "_seat": marks[3],
        "_cut": marks[4],
    }


def _batched(single: spaces.Box, count: int) -> spaces.Box:
    """Do `batch_space` without its four full-size arrays of bounds, 160 MB at 65,536 envs."""
    space = spaces.Box(single.low[None], single.high[None], dtype=single.dtype.type)
    space._shape = (count, *single.shape)
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, bound, np.broadcast_to(getattr(space, bound), space.shape))
    return space
