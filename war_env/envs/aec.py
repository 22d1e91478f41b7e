"""War for PettingZoo: every seat is an agent."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar

from pettingzoo import AECEnv
from pettingzoo.utils.env import AECIterable

from war_env.engine.state import Array
from war_env.envs.adapter import need_reset
from war_env.envs.all_seats import METADATA, AllSeats, rules_for
from war_env.envs.config import EnvConfig
from war_env.game.game_state import GameState
from war_env.ruleset import Rules

__all__ = ["WarAECEnv"]

_CHANGED_BY_LEAVING = (
    *("agents", "agent_selection", "_skip_agent_selection", "rewards", "_cumulative_rewards"),
    *("terminations", "truncations", "infos"),
)


class _Turns(AECIterable[str, dict[str, Array], Any]):
    def __iter__(self) -> Iterator[str]:
        """Yield the acting agent, in a third of the time that PettingZoo's iterator takes."""
        env, left = self.env, self.max_iter
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection


class WarAECEnv(AllSeats, AECEnv[str, dict[str, Array], Any]):
    """The card game War, whose actions are its real decisions. `war_env.env` makes one.

    Actions are `Discrete(ranks + 1)`, and one more with jokers. When ordering a pot, `r` puts a
    card of rank `r` under the pile next. When capturing, `r` takes a prisoner of that rank and 0
    none. When playing, `r` plays a prisoner of that rank and 0 the top of the pile.

    An observation is `{"observation": float32 vector, "action_mask": int8 vector}`. Payoffs sum
    to zero. Players who are out stay in `agents` without being asked. When the game ends, all
    agents are terminated together.

    Args:
        rules, config, render_mode: As `war_env.env` puts them together.

    Example:
        >>> env = war_env.env("classic")
        >>> env.reset(options={"deal": [[13, 2], [5, 7]]})
        >>> env.agent_selection, env.observe("player_0")["observation"].shape
        ('player_0', (235,))
    """

    metadata = {**METADATA, "is_parallelizable": False}  # noqa: RUF012
    _STATE: ClassVar[dict[str, str]] = {"still_in": "_still_in"}

    def __init__(self, rules: Rules, config: EnvConfig, render_mode: str | None) -> None:
        super().__init__(rules, config, render_mode)
        self._still_in = 0

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game.

        Args:
            seed: Starts game 0 of this seed. Without, the next game of the last seed; but a
                copy of an env that has not been stepped or reset yet draws a new seed.
            options: `{"deal": ...}` replaces the shuffle; see `war_env.read_deal`.
        """
        agents = list(self.possible_agents)
        with self._lock:
            state = self._next_game(self._seed_of_reset(seed), options)
            still_in = self._in_at_the_start(state)
            infos = {agent: {"illegal": False, "cut": False, "out": False} for agent in agents}
            scores = dict.fromkeys(agents, 0.0), dict.fromkeys(agents, 0.0)
            flags = dict.fromkeys(agents, False), dict.fromkeys(agents, False)
            turn = agents, agents[max(state.turn, 0)], None
            seats = state, self._with_who_is_out(infos, still_in), still_in
            rewards = self._init_rewards(state)
            (
                (self.rewards, self._cumulative_rewards),
                (self.terminations, self.truncations),
                (self.agents, self.agent_selection, self._skip_agent_selection),
                (self._state, self.infos, self._still_in),
                (self._initial_shares, self._paid),
                self._is_unused_copy,
            ) = scores, flags, turn, seats, rewards, False
        if self._display.mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """What `agent` sees, and its mask. Out of turn that allows action 0 alone."""
        if agent not in self._seats:
            raise self._unknown(agent)
        with self._lock:
            seen, mask = self._in_progress().observe(self._seats[agent], self._layout)
        return {"observation": seen, "action_mask": mask}

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """The agent that is to act, again and again, at most `max_iter` times."""
        self._in_progress()  # raises before the first reset
        return _Turns(self, max_iter)

    def last(self, observe: bool = True) -> Any:
        """The acting agent's observation (None unless `observe`), reward, two flags and info.

        The flags are terminated and truncated, and `info` has "illegal", "cut" and "out".
        """
        observation = None
        with self._lock:
            if not self.agents or self._state is None:
                raise need_reset("last()")
            agent = self.agent_selection
            if observe:  # without `self.observe`, whose call and lock are a tenth of a step
                seen, mask = self._state.observe(self._seats[agent], self._layout)
                observation = {"observation": seen, "action_mask": mask}
            return (
                observation,
                self._cumulative_rewards[agent],
                self.terminations[agent],
                self.truncations[agent],
                self.infos[agent],
            )

    def step(self, action: Any) -> None:
        """Take the acting agent's decision, and play on to the next one.

        Args:
            action: A rank, or 0. It is None for an agent that is terminated or truncated.
        """
        with self._lock:
            state = self._state
            if not self.agents or state is None:
                raise need_reset("step(): no game is in progress")
            agent, self._is_unused_copy = self.agent_selection, False
            if self.terminations[agent] or self.truncations[agent]:
                self._dead_step(action)
                return
            before = state.snapshot()
            try:
                illegal = state.submit(action, self._config.strict)
                if (
                    state.turn >= 0
                    and state.still_in == self._still_in
                    and illegal == self.infos[agent]["illegal"]
                    and not self._pays_cards
                ):
                    self.agent_selection = self.possible_agents[state.turn]
                else:
                    self._report(state, agent, illegal)
            except BaseException:
                state.restore(before)
                raise
        if self._display.mode == "human":
            self.render()

    def _report(self, state: GameState, agent: str, illegal: bool) -> None:
        """Update the infos, rewards and flags after a step that changes more than the turn."""
        infos = self.infos
        if illegal != infos[agent]["illegal"]:
            infos = {**infos, agent: {**infos[agent], "illegal": illegal}}
        if state.still_in != self._still_in:
            infos = self._with_who_is_out(infos, state.still_in)
        if state.turn < 0 and state.is_cut:
            infos = {name: {**info, "cut": True} for name, info in infos.items()}
        turn = infos, state.still_in, self.possible_agents[max(state.turn, 0)]
        if state.turn >= 0 and not self._pays_cards:
            self.infos, self._still_in, self.agent_selection = turn
            return
        due, paid = self._rewards_due(state)
        (
            (self.infos, self._still_in, self.agent_selection),
            (self.rewards, self._cumulative_rewards),
            (self.terminations, self.truncations),
            self._paid,
        ) = turn, self._scores(agent, due), self._flags(state), paid

    def _scores(self, acted: str, due: list[float]) -> tuple[dict[str, float], dict[str, float]]:
        rewards = dict(zip(self.agents, due, strict=True))
        earlier = {**self._cumulative_rewards, acted: 0.0}
        return rewards, {agent: earlier[agent] + reward for agent, reward in rewards.items()}

    def _dead_step(self, action: Any) -> None:
        """Remove a finished agent. PettingZoo takes many statements, so an error undoes all."""
        # Not through `__dict__`, after which Python would find every attribute more slowly.
        before = {name: copy.copy(getattr(self, name)) for name in _CHANGED_BY_LEAVING}
        try:
            self._was_dead_step(action)
        except BaseException:
            self.__dict__.update(before)
            raise


def env(
    preset: str | Rules = "classic",
    view: str = "counting",
    render_mode: str | None = None,
    *,
    history: int = 0,
    reward: str = "sparse",
    strict: bool = False,
    stream: str = "training",
    max_cycles: int | None = None,
    terminal_cut: bool | None = None,
    dtype: Any = "float32",
    **rule_overrides: Any,
) -> WarAECEnv:
    """War as a PettingZoo AEC env, in which every seat is an agent.

    Args:
        preset: A name from `war_env.PRESETS`, or `Rules`.
        view: "table" is what lies on the table, "cards" adds all that a perfect memory knows,
            "counting" a forecast from that, and "open" shows the unseen cards too.
        render_mode: "ansi", or with the `render` extra "rgb_array" or "human".
        history: Adds the last so many cards put under any pile to the observation; at most 128.
        reward: "sparse" pays at the end. "cards" pays each change in `(n * share - 1) / (n - 1)`,
            where `n` counts the players and `share` is the agent's share of the cards. It pays the
            rest of the payoff at the end, so the return is the same.
        strict: Raise at an illegal action. Otherwise the nearest legal one replaces it.
        stream: "training", "validation" or "evaluation": three unrelated sequences of a seed.
        max_cycles: PettingZoo's name for `max_battles`.
        terminal_cut: A game that reaches `max_battles` is both terminated and truncated. True
            reports it only as terminated, and False only as truncated.
        dtype: "float32" shows shares from 0 to 1. "uint8", under "cards", shows whole numbers.
        **rule_overrides: Any field of `Rules`.

    Example:
        >>> env = war_env.env("mini")
        >>> env.reset(seed=1)
        >>> for agent in env.agent_iter():
        ...     seen, reward, terminated, truncated, info = env.last()
        ...     env.step(None if terminated or truncated else seen["action_mask"].argmax())
        >>> env.game.over
        True
    """
    rules = rules_for(env, preset, max_cycles, rule_overrides)
    config = EnvConfig(view, history, reward, strict, stream, terminal_cut, dtype)
    return WarAECEnv(rules, config, render_mode)
