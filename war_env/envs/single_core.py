"""The core of the envs that play one game at a time: a stream of games, and their rewards."""

from typing import Any, ClassVar

import numpy as np

from war_env.choices import REWARD_NAMES
from war_env.engine.drivers.one_game import init_game_rewards, write_game_rewards
from war_env.engine.state import Array, Record
from war_env.envs.adapter import Adapter, check_options, need_reset
from war_env.envs.config import CurrentView, EnvConfig
from war_env.game.game import Game, game_of
from war_env.game.game_state import GameState
from war_env.render.display import Display
from war_env.render.scene import scene_of
from war_env.ruleset import Rules
from war_env.support.threads import new_lock


class SingleGameCore(Adapter):
    """Plays the games 0, 1, 2, ... of a seed. They all share `_lock`, which every method holds.

    An adapter works out all that a step or a reset changes, and then assigns it in one statement,
    within which Python handles no signal. So Ctrl-C never finds an env half changed.
    """

    _STATE: ClassVar[dict[str, str]] = {
        "layout": "_layout",
        "game": "_state",
        "initial_shares": "_initial_shares",
        "paid": "_paid",
    }
    _REBUILT: ClassVar[tuple[str, ...]] = ("_lock", "_config", "_pays_cards")

    def __init__(self, rules: Rules, config: EnvConfig, render_mode: str | None) -> None:
        super().__init__()
        self.rules, self._layout = rules, config.layout(rules)
        self._config, self._pays_cards = config, config.reward != "sparse"
        self._display, self._lock = Display(render_mode), new_lock()
        self._state: GameState | None = None
        self._initial_shares = self._paid = np.zeros(rules.players)

    def __getstate__(self) -> dict[str, Any]:
        shown = {"view": self._layout.view, "dtype": self._layout.dtype.name}
        return super().__getstate__() | {"config": vars(self._config) | shown}

    def _restored(self, saved: dict[str, Any]) -> None:
        self._config = EnvConfig(**saved["config"])
        self._pays_cards = self._config.reward != "sparse"
        self._initial_shares = np.array(self._initial_shares)  # a pickle's arrays may be read-only
        self._lock = self._state.lock if self._state else new_lock()

    @property
    def game(self) -> Game:
        """The `Game` in progress, to look at, copy or save."""
        return game_of(self._in_progress())

    @property
    def current_view(self) -> CurrentView:
        # What each seat is shown at this moment. It serves `agents.export`, and is not public.
        with self._lock:
            seats = range(self.rules.players) if self._state else ()
            seen = [self._in_progress().observe(seat, self._layout)[0] for seat in seats]
            return CurrentView([self._layout], seen)

    def render(self) -> Any:
        """Text for the `render_mode` "ansi", and uint8 (height, width, 3) for "rgb_array"."""
        with self._lock:
            return self._display.show(lambda: scene_of(self.game, self._layout.view))

    def close(self) -> None:
        """Close the window, if there is one."""
        self._display.close()

    def _in_progress(self) -> GameState:
        if self._state is None:
            raise need_reset("using the env")
        return self._state

    def _next_game(self, seed: int | None, options: Any, seating: Record = None) -> GameState:
        """The game that a reset asks for."""
        index, deal = 0, check_options(options, ["deal"]).get("deal")
        if seed is None and self._state:
            seed, index = self._state.seed, self._state.index + 1
        state = GameState(self.rules, seed, deal, index, self._config.stream, seating)
        state.lock = self._lock
        return state

    def _init_rewards(self, state: GameState) -> tuple[Array, Array]:
        """What `_initial_shares` and `_paid` are to be in a new game."""
        initial_shares, paid = np.zeros(self.rules.players), np.zeros(self.rules.players)
        if self._pays_cards:
            reward = REWARD_NAMES.index(self._config.reward)
            init_game_rewards(*state.arrays, reward, initial_shares, paid)
        return initial_shares, paid

    def _rewards_due(self, state: GameState) -> tuple[list[float], Array]:
        """Each seat's reward, and what `_paid` is to become when that is handed over."""
        paid, due = self._paid.copy(), np.empty(len(self._paid))
        write_game_rewards(*state.arrays, state.over, self._initial_shares, paid, due)
        return due.tolist(), paid

    def _ending(self, state: GameState) -> tuple[bool, bool, bool]:
        """Whether the game is reported as terminated, as truncated, and whether it was cut."""
        if not state.is_cut:
            return state.over, False, False
        terminal_cut = self._config.terminal_cut
        return terminal_cut is not False, terminal_cut is not True, True
