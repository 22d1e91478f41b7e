"""War for PettingZoo's Parallel API: all pick their prisoners in one step."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from pettingzoo import ParallelEnv

from war_env import migrations
from war_env.engine.state import ORDER, PLAY, Array
from war_env.envs.adapter import need_reset
from war_env.envs.all_seats import METADATA, AllSeats, rules_for
from war_env.envs.config import EnvConfig
from war_env.game.game_state import GameState, check_action
from war_env.game.state_batch import FIRST_ROW
from war_env.ruleset import Rules
from war_env.support import checks

__all__ = ["WarParallelEnv"]

Observations: TypeAlias = dict[str, dict[str, Array]]
Infos: TypeAlias = dict[str, dict[str, Any]]
Flags: TypeAlias = dict[str, bool]


@migrations.stored
class _Turn(NamedTuple):
    """What the next step is for."""

    deciders: tuple[int, ...] = ()
    # Rivals could count the steps of a secret order. So the action that would end one early is
    # held back, until it has taken as many as any order of that pot can.
    held_action: int = 0
    held_for: int = 0


@migrations.stored
class WarParallelEnv(AllSeats, ParallelEnv[str, dict[str, Array], Any]):
    """War in which all agents step together. `war_env.parallel_env` makes one.

    Actions, observations, games and rewards are those of `war_env.env`. Everyone with a choice of
    prisoners makes it in the same step, and is shown as the player to decide. Any other decision
    belongs to one agent, and the masks of the rest allow only action 0.

    Under `secret_order`, ordering `n` cards always takes `n - 1` steps, or else rivals could learn
    about the order by counting them. If the order is settled sooner, the other steps ask nobody.

    Args:
        rules, config, render_mode: As `war_env.parallel_env` puts them together.

    Example:
        >>> env = war_env.parallel_env("classic")
        >>> seen, infos = env.reset(options={"deal": [[13, 2], [5, 7]]})
        >>> [own["action_mask"].nonzero()[0].tolist() for own in seen.values()]
        [[5, 13], [0]]
    """

    metadata = {**METADATA, "is_parallelizable": True}  # noqa: RUF012
    _STATE: ClassVar[dict[str, str]] = {"turn": "_turn"}

    def __init__(self, rules: Rules, config: EnvConfig, render_mode: str | None) -> None:
        super().__init__(rules, config, render_mode)
        self._turn = _Turn()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start a game. Returns each agent's observation, and its info.

        Args:
            seed: Starts game 0 of this seed. Without, the next game of the last seed; but a
                copy of an env that has not been stepped or reset yet draws a new seed.
            options: `{"deal": ...}` replaces the shuffle; see `war_env.read_deal`.
        """
        agents = list(self.possible_agents)
        with self._lock:
            state = self._next_game(self._seed_of_reset(seed), options)
            seen, turn = self._observe_all(state, _Turn())
            infos = self._infos(set(), self._in_at_the_start(state), cut=False)
            (
                (self._state, self.agents, self._turn, self._is_unused_copy),
                (self._initial_shares, self._paid),
            ) = (state, agents, turn, False), self._init_rewards(state)
        if self._display.mode == "human":
            self.render()
        return seen, infos

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[Observations, dict[str, float], Flags, Flags, Infos]:
        """Take the decisions, and play on to the next ones.

        Args:
            actions: A rank or 0 for each agent. Those who have no choice may be left out,
                but leaving out a real decision raises an error.

        Returns:
            By agent: observations, rewards, terminations, truncations, and infos with "illegal",
            "cut" and "out".
        """
        with self._lock:
            state = self._state
            if not self.agents or state is None:
                raise need_reset("step(): no game is in progress")
            by_seat = self._by_seat(actions)
            before, self._is_unused_copy = state.snapshot(), False
            try:
                illegal, turn = self._take(state, by_seat)
                seen, turn = self._observe_all(state, turn)
                due, paid = [0.0] * len(self.agents), self._paid
                if state.over or self._pays_cards:
                    due, paid = self._rewards_due(state)
                rewards = dict(zip(self.agents, due, strict=True))
                infos = self._infos(illegal, state.still_in, state.is_cut)
                result = seen, rewards, *self._flags(state), infos
                agents = [] if state.over else self.agents
                self.agents, self._turn, self._paid = agents, turn, paid
            except BaseException:
                state.restore(before)
                raise
        if self._display.mode == "human":
            self.render()
        return result

    def _by_seat(self, actions: Any) -> dict[int, int]:
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must be a dict by agent, not {checks.shown(actions)}")
        for agent in actions.keys() - self._seats.keys():
            raise self._unknown(agent)
        by_seat = {}
        for agent, seat in self._seats.items():
            action, decides = actions.get(agent), seat in self._turn.deciders
            if action is None and decides:
                raise ValueError(f"{agent} has a decision to take, but no action")
            by_seat[seat] = 0 if action is None else check_action(action, self.rules.top_rank)
            if by_seat[seat] and self._config.strict and not decides:
                raise ValueError(f"{agent} has no decision, so its only legal action is 0")
        return by_seat

    def _take(self, state: GameState, actions: dict[int, int]) -> tuple[set[int], _Turn]:
        """Returns the seats whose actions were illegal, and what is held back."""
        turn, record = self._turn, state.record
        illegal = {seat for seat in actions if actions[seat] and seat not in turn.deciders}
        if turn.held_for > 1:
            return illegal, turn._replace(held_for=turn.held_for - 1)
        if turn.held_for:
            state.submit(turn.held_action, True)
            return illegal, _Turn()
        is_secret = self.rules.secret_order and record["phase"] == ORDER
        steps_to_come = int(record["pot_left"]) - 2 if is_secret else 0
        before = state.snapshot() if steps_to_come else None
        for seat in turn.deciders:
            if state.submit(actions[seat], self._config.strict):
                illegal.add(seat)
        if before and not record["ordered"]:
            last = state.actions[-1]
            state.restore(before)
            return illegal, _Turn((), last, steps_to_come)
        return illegal, _Turn()

    def _observe_all(self, state: GameState, turn: _Turn) -> tuple[Observations, _Turn]:
        """What each agent sees, and the `turn` with those who have a choice."""
        fields = self._layout
        views = [state.observe(seat, fields) for seat in self._seats.values()]
        if turn.held_for:
            mask = views[state.turn][1]
            mask[0], mask[1:] = 1, 0
        elif state.record["phase"] == PLAY:
            # The engine asks seat by seat, and shows no pick: any of them could be the first.
            asked = state.states.copy()
            for seat in range(state.turn + 1, self.rules.players):
                asked.games["player"] = seat
                seen, masks = asked.observe(FIRST_ROW, fields)
                if np.count_nonzero(masks) > 1:
                    views[seat] = seen[0], masks[0]
        deciders = tuple(seat for seat, own in enumerate(views) if np.count_nonzero(own[1]) > 1)
        observations = {
            agent: {"observation": seen, "action_mask": mask}
            for agent, (seen, mask) in zip(self._seats, views, strict=True)
        }
        return observations, turn._replace(deciders=deciders)

    def _infos(self, illegal: set[int], still_in: int, cut: bool) -> Infos:
        return {
            agent: {"illegal": seat in illegal, "cut": cut, "out": not still_in >> seat & 1}
            for agent, seat in self._seats.items()
        }


def parallel_env(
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
) -> WarParallelEnv:
    """War as a PettingZoo Parallel env, in which all pick their prisoners in one step.

    Args:
        preset: A name from `war_env.PRESETS`, or `Rules`.
        view, render_mode, history, reward, strict, stream, max_cycles, terminal_cut: As for
            `war_env.env`.
        dtype: "float32" shows shares from 0 to 1. "uint8", under "cards", shows whole numbers.
        **rule_overrides: Any field of `Rules`.

    Example:
        >>> env = war_env.parallel_env("prisoners", max_battles=50)
        >>> seen, infos = env.reset(seed=1)
        >>> while env.agents:
        ...     actions = {agent: seen[agent]["action_mask"].argmax() for agent in env.agents}
        ...     seen, rewards, terminations, truncations, infos = env.step(actions)
        >>> env.game.over
        True
    """
    rules = rules_for(parallel_env, preset, max_cycles, rule_overrides)
    config = EnvConfig(view, history, reward, strict, stream, terminal_cut, dtype)
    return WarParallelEnv(rules, config, render_mode)
