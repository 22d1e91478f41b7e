"""War for PettingZoo: every seat is an agent."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from war_env.engine.state import Array
from war_env.engine.turns import SPARSE
from war_env.envs.session import Session, need_reset, rules_of_env
from war_env.game import Game
from war_env.observation import layout
from war_env.render.display import RENDER_FPS, RENDER_MODES
from war_env.ruleset import Rules


class WarAECEnv(AECEnv[str, dict[str, Array], Any]):
    """The card game War, whose actions are its real decisions. The manual is docs/envs/war.md.

    Actions are `Discrete(ranks + 1)`. When ordering a pot, `r` puts a card of rank `r` under
    the pile next. When capturing, `r` takes a prisoner of that rank and 0 none. When playing,
    `r` plays a prisoner of that rank and 0 the top of the pile.

    An observation is `{"observation": float32 vector, "action_mask": int8 vector}`. Payoffs sum
    to zero. Players who are out stay in `agents`, unasked, until the game ends for everyone.
    """

    metadata = {  # noqa: RUF012
        "name": "war_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.rules = rules = session.rules
        self.render_mode = session.display.mode
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(rules.ranks + 1) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=session.layout.space(),
                action_mask=spaces.Box(0, 1, (rules.ranks + 1,), np.int8),
            )
            for agent in self._seats
        }
        self._whole = layout(rules, "open")
        self.state_space = self._whole.space()
        self.agents: list[str] = []
        self._still_in = 0

    @property
    def game(self) -> Game:
        return self._session.game

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        game = self._session.next_game(seed, options)
        self._session.begin(game)
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"illegal": False, "out": False} for agent in self.agents}
        self._skip_agent_selection = None
        self._still_in = (1 << self.rules.players) - 1
        self.agent_selection = self.agents[game.player or 0]
        if not game.over:
            self._mark_who_is_out(game)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        session = self._session
        if agent not in self._seats:
            raise ValueError(f"unknown agent {agent!r}; the agents are {self.possible_agents}")
        seen, mask = session.game._look(self._seats[agent], session.layout)
        return {"observation": seen, "action_mask": mask}

    def state(self) -> Array:
        """Every card, as seat 0 sees the game under the `open` view."""
        return self.game._look(0, self._whole)[0]

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        _ = self.game  # raises before the first reset
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> Any:
        if not self.agents:
            raise need_reset("last()")
        return super().last(observe)

    def step(self, action: Any) -> None:
        if not self.agents:
            raise need_reset("step(): no game is in progress")
        agent, session = self.agent_selection, self._session
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        game = session.game
        illegal = game._submit(action, session.strict)
        if illegal != self.infos[agent]["illegal"]:
            self.infos[agent] = {**self.infos[agent], "illegal": illegal}
        self._mark_who_is_out(game)
        player = game.player
        if player is None or session.reward != SPARSE:
            self._cumulative_rewards[agent] = 0.0
            self.rewards = dict(zip(self.agents, session.pay(), strict=True))
            self._accumulate_rewards()
        if player is None:
            self.truncations = dict.fromkeys(self.agents, game.truncated)
            self.terminations = dict.fromkeys(self.agents, not game.truncated)
        self.agent_selection = self.possible_agents[player or 0]
        if self.render_mode == "human":
            self.render()

    def _mark_who_is_out(self, game: Game) -> None:
        still_in = game._still_in
        if still_in != self._still_in:
            self._still_in = still_in
            for agent, seat in self._seats.items():
                self.infos[agent] = {**self.infos[agent], "out": not still_in >> seat & 1}

    def render(self) -> Any:
        return self._session.render()

    def close(self) -> None:
        self._session.display.close()


def env(
    preset: str | Rules = "classic",
    view: str = "counting",
    render_mode: str | None = None,
    *,
    history: int = 0,
    reward: str = "sparse",
    strict: bool = False,
    stream: str = "evaluation",
    max_cycles: int | None = None,
    **rule_overrides: Any,
) -> WarAECEnv:
    """A PettingZoo AEC env. `max_cycles` is PettingZoo's name for `max_battles`."""
    if max_cycles is not None:
        rule_overrides.setdefault("max_battles", max_cycles)
    rules = rules_of_env(preset, rule_overrides, env)
    return WarAECEnv(Session(rules, view, history, reward, strict, stream, render_mode))
