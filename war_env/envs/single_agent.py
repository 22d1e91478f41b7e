"""War for Gymnasium: one learner against other agents."""

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium import spaces

from war_env.engine.state import Array
from war_env.engine.turns import SPARSE
from war_env.envs.session import Session, need_reset, rules_of_env
from war_env.game import Game
from war_env.policy import AgentLike
from war_env.render.display import RENDER_FPS, RENDER_MODES
from war_env.ruleset import Rules
from war_env.seating import Seating


class WarEnv(gymnasium.Env[Array, Any]):
    """One seat of a game of War, with the AEC env's actions. The manual is docs/envs/war.md.

    The episode ends when the game does, or as soon as the learner is out.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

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
        stream: str = "evaluation",
        render_mode: str | None = None,
        **rule_overrides: Any,
    ) -> None:
        self.rules = rules = rules_of_env(preset, rule_overrides, WarEnv)
        self._session = Session(rules, view, history, reward, strict, stream, render_mode)
        self._seating = Seating.against(opponent, seat, rules)
        self.render_mode = render_mode
        self.observation_space = self._session.layout.space()
        self.action_space = spaces.Discrete(rules.ranks + 1)
        self.seat = seat or 0  # the learner's, in the current game
        self._running = False

    @property
    def game(self) -> Game:
        return self._session.game

    def action_masks(self) -> Array:
        return self.game._look(self.seat, self._session.layout)[1].astype(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        game = self._session.next_game(seed, options, self._seating.settings())
        super().reset(seed=None if seed is None else int(seed))
        if self._running:
            self._seating.forget_game(self.game)
        self._seating.play_opponents(game)
        self._session.begin(game)
        self.seat = int(game._record["learner"])
        self._running = True
        return self._report(game, illegal=False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise need_reset("step(): no episode is in progress")
        session = self._session
        game = session.game
        if self._seating.choosers:
            with game._undo_on_error():
                illegal = game._submit(action, session.strict)
                self._seating.play_opponents(game)
        else:
            illegal = game._submit(action, session.strict)
        over = game.over
        reward = session.pay()[self.seat] if over or session.reward != SPARSE else 0.0
        truncated = over and game.truncated
        self._running = not over
        observation, info = self._report(game, illegal)
        return observation, reward, over and not truncated, truncated, info

    def _report(self, game: Game, illegal: bool) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        seen, mask = game._look(self.seat, self._session.layout)
        return seen, {"action_mask": mask, "illegal": illegal, "seat": self.seat}

    def render(self) -> Any:
        return self._session.render()

    def close(self) -> None:
        self._session.display.close()
