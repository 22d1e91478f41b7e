"""Casino War for Gymnasium."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from war_env.casino import shoe
from war_env.casino.table import AT_TIE, BETTING, RANKS_LEFT, TIED_RANK, TO_CUT, Table
from war_env.engine.state import Array
from war_env.envs.adapter import GymnasiumAdapter, check_options, need_reset, refuse_keyword
from war_env.game.game_state import check_action
from war_env.game.seeds import STREAMS, key_for
from war_env.render.display import RENDER_FPS, RENDER_MODES, Display
from war_env.render.scene import CasinoScene
from war_env.support import checks
from war_env.support.threads import new_lock

__all__ = ["CasinoEnv"]


class CasinoEnv(GymnasiumAdapter, gymnasium.Env[Array, Any]):
    """One shoe of Casino War. Rewards are money, in units of the main bet.

    Before a hand, action 1 makes the tie bet. At a tie, 1 goes to war and 0 surrenders.

    An observation is float32 (29,): whether a hand is to begin, whether it is tied, the share of
    the shoe before the cut card, the tied rank (13), and the unseen share of each rank (13).

    Args:
        decks: The number of decks in the shoe, from 1 to 1,000.
        tie_pays: What a tie bet of 1 wins.
        tie_bonus: Whether a second tie pays 2 instead of 1.
        penetration: The share of the shoe before the cut card. Enough cards for one hand always
            stay behind it.
        view: "counting", or "table" to leave out the unseen cards. Burnt cards stay unseen.
        stream: "training", "validation" or "evaluation": three unrelated sequences of a seed.
        render_mode: "ansi", or with the `render` extra "rgb_array" or "human".
        **unknown: Refused, with the nearest keyword.

    Example:
        >>> import gymnasium
        >>> env = gymnasium.make("war_env:war/Casino-v0", decks=1)
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(0)
        >>> observation.shape, info["hands"]
        ((29,), 1)
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    _STATE: ClassVar[dict[str, str]] = {
        "size": "_size",
        "stream": "_stream",
        "shoes": "_shoes",
        "seed": "_seed",
        "index": "_index",
        "winnings": "_winnings",
        "running": "_running",
    }
    _REBUILT: ClassVar[tuple[str, ...]] = ("_lock",)

    def __init__(
        self,
        *,
        decks: int = Table.decks,
        tie_pays: int = Table.tie_pays,
        tie_bonus: bool = Table.tie_bonus,
        penetration: float = Table.penetration,
        view: str = "counting",
        stream: str = "training",
        render_mode: str | None = None,
        **unknown: Any,
    ) -> None:
        for name in unknown:
            raise refuse_keyword(name, checks.keywords_of(CasinoEnv))
        self.table = Table(decks, tie_pays, tie_bonus, penetration)
        counting = checks.one_of("view", view, ("table", "counting")) == "counting"
        self._size = RANKS_LEFT.stop if counting else TIED_RANK.stop
        self._stream = checks.one_of("stream", stream, STREAMS)
        self._display = Display(render_mode)
        self.observation_space = spaces.Box(0.0, 1.0, (self._size,), np.float32)
        self.action_space = spaces.Discrete(2)
        self._shoes = self.table.shoes()
        self._seed: int | None = None
        self._index = 0
        self._winnings = [0.0]
        self._running = False
        self._lock = new_lock()

    def _restored(self, saved: dict[str, Any]) -> None:
        self._lock = new_lock()

    def action_masks(self) -> Array:
        """Both actions are always legal: bool (2,)."""
        return np.ones(2, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a shoe; returns the observation, and "action_mask" and "hands".

        Args:
            seed: Starts shoe 0 of this seed. Without, the next shoe of the last seed.
            options: It takes none.
        """
        check_options(options, [])
        with self._lock:
            start = self._seed_of_reset(seed, is_first=self._seed is None)
            place = (self._seed, self._index + 1) if start is None else (start, 0)
            shoes = self.table.shoes()
            shoe.fill(shoes[0], key_for(place[0], self._stream), place[1])
            self._note_reset(seed)
            (self._seed, self._index), self._shoes = place, shoes
            self._winnings, self._running = [0.0], True
            return self._report()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take `action`, 0 or 1. The episode ends with the hand in which the cut card comes out."""
        with self._lock:
            if not self._running:
                raise need_reset("step(): no shoe is in play")
            # On a copy, which takes its place only together with all else that changes.
            shoes = self._shoes.view(np.uint8).copy().view(self._shoes.dtype)
            hand = len(self._winnings) - int(shoes[0]["at_tie"])
            reward = shoe.decide(shoes[0], check_action(action, 1))
            after = shoes, [self._winnings[-1] + reward], not shoe.is_spent(shoes[0])
            self._shoes, self._winnings[hand:], self._running = after
            observation, info = self._report()
            return observation, reward, not self._running, False, info

    def _report(self) -> tuple[Array, dict[str, Any]]:
        state, table = self._shoes[0], self.table
        observation = np.zeros(RANKS_LEFT.stop, np.float32)
        observation[AT_TIE if state["at_tie"] else BETTING] = 1
        observation[TO_CUT] = max(state["left"] - state["cut"], 0) / table.cards
        if state["at_tie"]:
            observation[TIED_RANK][state["own"][0] - 1] = 1
        observation[RANKS_LEFT] = state["unseen"] / table.suits
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": np.ones(2, np.int8), "hands": len(self._winnings) - 1}
        return observation[: self._size], info

    def _scene(self) -> CasinoScene:
        if self._seed is None:
            raise need_reset("render()")
        state = self._shoes[0]
        own, dealer = ([rank for rank in state[who].tolist() if rank] for who in ("own", "dealer"))
        asked = "war or surrender?" if state["at_tie"] else "bet on a tie?"
        return CasinoScene(
            own=own,
            dealer=dealer,
            unseen=state["unseen"].tolist(),
            counting=self._size == RANKS_LEFT.stop,
            suits=self.table.suits,
            winnings=list(self._winnings),
            status=asked if self._running else "the cut card is out",
        )

    def render(self) -> Any:
        """Text for the `render_mode` "ansi", and uint8 (height, width, 3) for "rgb_array"."""
        with self._lock:
            return self._display.show(self._scene)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._display.close()
