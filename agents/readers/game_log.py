"""What a reader keeps of each game in progress.

A log holds true positions, as a referee would. Only the kernels of `replay` read their cards, and
those take from a rival's packets no card that has not been shown since.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from war_env import migrations
from war_env.engine.state import GAME, PLAY, Array
from war_env.game.state_batch import StateBatch
from war_env.ruleset import MAX_CARDS, MAX_PLAYERS

_STORED = ("shuffles", "followed", "belief")


@migrations.stored
class GameLog:
    """The position before each recent decision of any seat, and the belief at one of them."""

    def __init__(self, template: StateBatch, shuffles: int) -> None:
        self.template, self.shuffles = template, shuffles  # `template` has the layout, and no rows
        self.positions: list[bytes] = []
        self.moments: list[int] = []
        self.followed = 0  # how many of the positions the belief has taken in
        self.belief: tuple[np.dtype[Any], bytes] | None = None  # one record

    def add(self, position: bytes, moment: int) -> None:
        """Append a position. It replaces any that is no earlier, as after a step was undone."""
        while self.moments and self.moments[-1] >= moment:
            del self.positions[-1], self.moments[-1]
        self.positions.append(position)
        self.moments.append(moment)
        if len(self.positions) < self.followed:
            self.followed = 0

    def drop_first(self, count: int) -> None:
        del self.positions[:count], self.moments[:count]
        self.followed -= count

    def __getstate__(self) -> dict[str, Any]:
        """Store the positions as a `StateBatch`, which outlasts changes of the engine's records."""
        state = {key: getattr(self, key) for key in _STORED}
        return state | {"format": migrations.FORMAT, "positions": unpack(self.template, [self])}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update({key: saved[key] for key in _STORED})
        states = saved["positions"]
        self.template = states.scratch(0)
        self.positions, self.moments = pack(states, np.arange(len(states)))


def _record_bytes(states: StateBatch) -> Array:
    return states.games.view(np.uint8).reshape(len(states), GAME.itemsize)


def pack(states: StateBatch, rows: Array) -> tuple[list[bytes], list[int]]:
    """Each row's position, and its moment: a number that grows with each decision of a game."""
    positions = np.concatenate([_record_bytes(states)[rows], states.cards[rows]], axis=1)
    battles, phase, player, pot_left = (
        states.games[field][rows] for field in ("battles", "phase", "player", "pot_left")
    )
    stage = 3 * (battles + (phase == PLAY)) + phase  # a battle is counted once its picks are made
    moments = (stage * MAX_PLAYERS + player) * (MAX_CARDS + 1) - pot_left
    return list(map(bytes, positions)), moments.tolist()


def unpack(template: StateBatch, logs: Sequence[GameLog]) -> StateBatch:
    """The positions of all `logs`, one log after another."""
    positions = [position for log in logs for position in log.positions]
    states = template.scratch(len(positions))
    joined = np.frombuffer(b"".join(positions), np.uint8).reshape(len(positions), -1)
    _record_bytes(states)[:], states.cards[:] = np.hsplit(joined, [GAME.itemsize])
    return states
