"""War for Gymnasium: one learner against other agents."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
from gymnasium import spaces

from war_env.engine.state import Array
from war_env.envs.adapter import GymnasiumAdapter, need_reset, rules_of_env
from war_env.envs.config import EnvConfig
from war_env.envs.single_core import SingleGameCore
from war_env.game.game_state import GameState
from war_env.policy.names import AgentLike
from war_env.policy.seating import Seating
from war_env.render.display import RENDER_FPS, RENDER_MODES
from war_env.ruleset import Rules
from war_env.support import checks

__all__ = ["WarEnv"]


class WarEnv(SingleGameCore, GymnasiumAdapter, gymnasium.Env[Array, Any]):
    """One seat of a game of War, with the AEC env's actions. `gymnasium.make` gives one.

    An observation is a vector of what the seat knows, by the `view`. Action `r` puts a card of
    rank `r` under the pile next, or captures or plays a prisoner of that rank; `info` has the
    "action_mask". The rewards of an episode add up to 1 for a win and, between two players, to -1
    for a loss. The episode ends when the game does, or as soon as the learner is out.

    Args:
        preset: A name from `war_env.PRESETS`, or `Rules`.
        opponent: An agent, or one for each other seat: in seat order if `seat` is given, else
            clockwise from the learner.
        seat: The learner's; by default drawn for each game.
        view: What observations show: "table", "cards", "counting" or "open".
        history: Adds the last so many cards put under any pile to them; at most 128.
        reward: "sparse" or "cards", as for `war_env.env`.
        strict: Raise at an illegal action. Otherwise the nearest legal one replaces it.
        stream: "training", "validation" or "evaluation": three unrelated sequences of a seed.
        render_mode: "ansi", or with the `render` extra "rgb_array" or "human".
        terminal_cut: A game that reaches `max_battles` is both terminated and truncated. True
            reports it only as terminated, and False only as truncated.
        dtype: "float32" shows shares from 0 to 1. "uint8", under "cards", shows whole numbers.
        **rule_overrides: Any field of `Rules`.

    Example:
        >>> import gymnasium
        >>> env = gymnasium.make("war_env:war/Classic-v0", opponent="counter")
        >>> observation, info = env.reset(seed=1)
        >>> observation, reward, *ended, info = env.step(info["action_mask"].argmax())
        >>> observation.shape
        (235,)
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    _STATE: ClassVar[dict[str, str]] = {
        "seating": "_seating",
        "next_seating": "_next_seating",
        "running": "_running",
        "opponent": "_opponent",
    }

    def __init__(
        self,
        preset: str | Rules = "classic",
        *,
        opponent: AgentLike | Sequence[AgentLike] = "random",
        seat: int | None = None,
        view: str = "counting",
        history: int = 0,
        reward: str = "sparse",
        strict: bool = False,
        stream: str = "training",
        render_mode: str | None = None,
        terminal_cut: bool | None = None,
        dtype: Any = "float32",
        **rule_overrides: Any,
    ) -> None:
        rules = rules_of_env(preset, rule_overrides, checks.keywords_of(WarEnv))
        config = EnvConfig(view, history, reward, strict, stream, terminal_cut, dtype)
        super().__init__(rules, config, render_mode)
        self._seating = self._next_seating = Seating.against(opponent, seat, rules)
        self.observation_space = self._layout.space()
        self.action_space = spaces.Discrete(rules.top_rank + 1)
        self.seat = seat or 0  # the learner's, in the current game
        self._running, self._opponent = False, 0

    def set_opponent(self, opponent: AgentLike | Sequence[AgentLike]) -> None:
        """Change the opponent, from the next reset on.

        Args:
            opponent: As for a new env.

        Example:
            >>> import gymnasium
            >>> gymnasium.make("war/Classic-v0").unwrapped.set_opponent("3*counter + random")
        """
        self._next_seating = self._seating.replaced(opponent, [self.rules])

    def action_masks(self) -> Array:
        """The learner's legal actions: bool (actions,)."""
        with self._lock:
            return self._in_progress().observe(self.seat, self._layout)[1].astype(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a game; returns the observation and the info.

        An info has "action_mask", "illegal", "cut", "seat" and "opponent".

        Args:
            seed: Starts game 0 of this seed. Without, the next game of the last seed.
            options: `{"deal": ...}` replaces the shuffle; see `war_env.read_deal`.
        """
        with self._lock:
            start = self._seed_of_reset(seed, is_first=self._state is None)
            seating = self._next_seating
            state = self._next_game(start, options, seating.settings[0])
            if self._running:
                self._seating.forget_game(self._in_progress())
            seating.play_opponents(state)
            rewards = self._init_rewards(state)
            table = seating, int(state.record["learner"]), int(state.record["opponent"])
            self._note_reset(seed)
            (
                (self._state, self._running),
                (self._initial_shares, self._paid),
                (self._seating, self.seat, self._opponent),
            ) = (state, True), rewards, table
            return self._report(state, illegal=False, cut=False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play on to the learner's next decision, with Gymnasium's five results.

        Args:
            action: A rank, or 0, as for `Game.apply`.
        """
        with self._lock:
            state, reward = self._state, 0.0
            if not self._running or state is None:
                raise need_reset("step(): no episode is in progress")
            terminated = truncated = cut = False
            before = state.snapshot()
            try:
                illegal = state.submit(action, self._config.strict)
                if self._seating.choosers:
                    self._seating.play_opponents(state)
                if state.turn < 0 or self._pays_cards:
                    due, paid = self._rewards_due(state)
                    reward, (terminated, truncated, cut) = due[self.seat], self._ending(state)
                    self._paid, self._running = paid, not (terminated or truncated)
            except BaseException:
                state.restore(before)
                raise
            observation, info = self._report(state, illegal, cut)
            return observation, reward, terminated, truncated, info

    def _report(self, state: GameState, illegal: bool, cut: bool) -> tuple[Array, dict[str, Any]]:
        if self._display.mode == "human":
            self.render()
        seen, mask = state.observe(self.seat, self._layout)
        return seen, {
            "action_mask": mask,
            "illegal": illegal,
            "cut": cut,
            "seat": self.seat,
            "opponent": self._opponent,
        }
