"""What the two PettingZoo envs share, in which every seat is an agent."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from war_env.engine.state import Array
from war_env.envs.adapter import rules_of_env
from war_env.envs.config import EnvConfig
from war_env.envs.single_core import SingleGameCore
from war_env.game.game_state import GameState
from war_env.game.seeds import fresh_seed
from war_env.observation import layout
from war_env.render.display import RENDER_FPS, RENDER_MODES
from war_env.ruleset import Rules
from war_env.support import checks

METADATA = {"name": "war_v0", "render_modes": RENDER_MODES, "render_fps": RENDER_FPS}


def rules_for(
    maker: Callable[..., Any],
    preset: str | Rules,
    max_cycles: int | None,
    overrides: dict[str, Any],
) -> Rules:
    if max_cycles is not None and overrides.setdefault("max_battles", max_cycles) != max_cycles:
        raise ValueError("max_cycles is another name for max_battles; give only one of them")
    return rules_of_env(preset, overrides, checks.keywords_of(maker))


class AllSeats(SingleGameCore):
    """The agents, their spaces, and the methods that only read the game."""

    _STATE: ClassVar[dict[str, str]] = {"is_unused_copy": "_is_unused_copy"}
    _REBUILT: ClassVar[tuple[str, ...]] = ("_seats",)

    def __init__(self, rules: Rules, config: EnvConfig, render_mode: str | None) -> None:
        super().__init__(rules, config, render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(rules.top_rank + 1) for agent in self._seats
        }
        self.observation_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Dict(
                observation=self._layout.space(),
                action_mask=spaces.Box(0, 1, (rules.top_rank + 1,), np.int8),
            )
            for agent in self._seats
        }
        self.state_space = layout(rules, "open").space()
        self.agents: list[str] = []
        self._is_unused_copy = False  # pickled or copied, and not stepped or reset since

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"is_unused_copy": True}

    def _restored(self, saved: dict[str, Any]) -> None:
        super()._restored(saved)
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """A `Dict` of "observation" and "action_mask", the same for each `agent`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """A `Discrete` with an action for each rank, and 0; the same for each `agent`."""
        return self.action_spaces[agent]

    def state(self) -> Array:
        """Every card, as seat 0 sees the game under the `open` view."""
        with self._lock:
            return self._in_progress().observe(0, layout(self.rules, "open"))[0]

    def _unknown(self, agent: Any) -> ValueError:
        return ValueError(f"unknown agent {agent!r}; the agents are {self.possible_agents}")

    def _seed_of_reset(self, seed: int | None) -> int | None:
        """SuperSuit makes a vector env from copies of one env, which must not all deal alike."""
        return fresh_seed() if seed is None and self._is_unused_copy else seed

    def _in_at_the_start(self, state: GameState) -> int:
        """Return the seats that are in at a reset: all, if the first step must report the end."""
        return (1 << self.rules.players) - 1 if state.over else state.still_in

    def _flags(self, state: GameState) -> tuple[dict[str, bool], dict[str, bool]]:
        terminated, truncated, _ = self._ending(state)
        return dict.fromkeys(self.agents, terminated), dict.fromkeys(self.agents, truncated)

    def _with_who_is_out(self, infos: dict[str, Any], still_in: int) -> dict[str, Any]:
        return {
            agent: {**infos[agent], "out": not still_in >> seat & 1}
            for agent, seat in self._seats.items()
        }
