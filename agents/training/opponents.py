"""Whom a learner meets: a fixed agent, or a mix that may include its own past."""

import copy
from collections import deque

import numpy as np

from war_env.agents.network.network import Network
from war_env.agents.training.config import SELF, Training
from war_env.engine.state import Array
from war_env.game.positions import Positions
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.policy.names import load_seats
from war_env.ruleset import Rules


class Pool(Agent):
    """Each entry of `opponents` plays an equal share of the games, and past selves share theirs."""

    name = "pool"
    deterministic = thread_safe = False

    def __init__(self, rules: Rules, training: Training) -> None:
        self._entries = [
            None if name == SELF else load_seats(name, 1, rules)[0] for name in training.opponents
        ]
        fixed = [entry for entry in self._entries if entry]
        if len(self._entries) > 1 and any(entry.stateful for entry in fixed):
            raise ValueError("opponents: a stateful agent cannot be part of a mix")
        self.history = max([training.history, *(entry.history for entry in fixed)])
        self.past: deque[Network] = deque(maxlen=training.pool_size if None in self._entries else 0)

    def without_past(self) -> "Pool":
        fresh = copy.copy(self)
        fresh.past = deque(maxlen=self.past.maxlen)
        return fresh

    def opponent(self) -> Agent:
        """A single fixed agent is handed over itself, so that a baseline runs in the kernel."""
        return self._entries[0] if len(self._entries) == 1 and self._entries[0] else self

    def _choose(self, positions: Positions, rows: Array) -> Array:
        dice = positions.games["strategy_dice"][rows]
        dice, entries = np.divmod(dice, np.uint64(len(self._entries)))
        actions = np.empty(len(rows), np.int64)
        for index, entry in enumerate(self._entries):
            members = [entry] if entry else self.past
            for place, member in enumerate(members):
                its = (entries == index) & (dice % np.uint64(len(members)) == place)
                if its.any():
                    actions[its] = asking.choose(member, positions, rows[its])
        return actions
