"""What OpenSpiel's observers show. The secrets are the coming battle's picks, and secret orders."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyspiel

from war_env.engine.state import NOBODY
from war_env.game.positions import FIRST_ROW
from war_env.game.tree import Node
from war_env.observation import layout
from war_env.ruleset import Rules

_WHOSE = pyspiel.PrivateInfoType
_SECRET = "*"


def note_of_move(before: Node, after: Node) -> str:
    """A line: whether the move was part of a secret order, and the battles that it led to."""
    return f"{_SECRET * before.is_secret_order}{'' if after is before else after.fought}\n"


class Observer:
    """With perfect recall, the moves so far, as a string. Without, the `counting` view.

    That view holds no pick. A public observer shows it from seat 0, whoever asks, and with
    the packets of seat 0 as if they lay highest first.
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
        seat = self._seat(war, player)
        if self._layout:
            known = war._node.known_to(seat)
            self.tensor[:] = known.observe(FIRST_ROW, self._layout, np.array([max(seat, 0)]))[0]

    def string_from(self, war: Any, player: int) -> str:
        seat = self._seat(war, player)
        if self._layout:
            return str(war._node.table_for(seat))
        who = "all" if seat == NOBODY else f"seat {seat}"
        return f"{who} saw {' '.join(self._recall(war, seat))}"

    def _recall(self, war: Any, seat: int) -> Iterator[str]:
        """A rival's secret order leaves no word, as their number would tell of it."""
        moves = war.full_history()
        first_pick = len(moves) - len(war._node.secret)
        notes = war._notes.splitlines() or [""] * len(moves)
        for number, (move, note) in enumerate(zip(moves, notes, strict=True)):
            is_open = self._sees_all or move.player == seat
            if number >= first_pick and not is_open:
                yield "?"
            elif is_open or not note.startswith(_SECRET):
                yield str(move.action)
            if battles := note.lstrip(_SECRET):
                yield battles

    def _seat(self, war: Any, player: int) -> int:
        if self._is_public:
            return NOBODY
        if not 0 <= player < war.num_players():
            raise ValueError(f"player must be from 0 to {war.num_players() - 1}, not {player}")
        return player
