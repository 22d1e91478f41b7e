"""What OpenSpiel's observers show. The only secrets are the picks for the coming battle."""

from typing import Any

import numpy as np
import pyspiel

from war_env.game.positions import FIRST_ROW
from war_env.observation import layout
from war_env.ruleset import Rules

_WHOSE = pyspiel.PrivateInfoType


class Observer:
    """With perfect recall, the moves so far, as a string. Without, the `counting` view.

    That view holds no pick. A public observer shows it from seat 0, whoever asks.
    """

    def __init__(self, rules: Rules, kind: Any) -> None:
        if not kind.public_info:
            raise ValueError("War has no observer with public_info=False")
        if kind.private_info == _WHOSE.ALL_PLAYERS and not kind.perfect_recall:
            raise ValueError("War shows every player's picks only with perfect_recall=True")
        self._is_public = kind.private_info == _WHOSE.NONE
        self._sees_all = kind.private_info == _WHOSE.ALL_PLAYERS
        self._layout = None if kind.perfect_recall else layout(rules, "counting")
        self.tensor = np.zeros(self._layout.size if self._layout else 0, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, war: Any, player: int) -> None:
        seats = np.array([self._seat(war, player) or 0])
        if self._layout:
            self.tensor[:] = war._node.positions.observe(FIRST_ROW, self._layout, seats)[0]

    def string_from(self, war: Any, player: int) -> str:
        seat = self._seat(war, player)
        if self._layout:
            return str(war._node.table)
        moves = war.history()
        for age, move in enumerate(war.full_history()[::-1][: len(war._node.secret)]):
            if move.player != seat and not self._sees_all:
                moves[-1 - age] = "?"
        return f"{'all' if seat is None else f'seat {seat}'} saw {' '.join(map(str, moves))}"

    def _seat(self, war: Any, player: int) -> int | None:
        if self._is_public:
            return None
        if not 0 <= player < war.num_players():
            raise ValueError(f"player must be from 0 to {war.num_players() - 1}, not {player}")
        return player
