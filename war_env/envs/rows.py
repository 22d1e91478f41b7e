"""Rows of games, and the ways to look at them."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from war_env.engine.drivers import many_games
from war_env.engine.state import BETWEEN, Array
from war_env.envs.config import Block
from war_env.game.positions import Positions
from war_env.observation import Layout
from war_env.policy import asking
from war_env.policy.agent import Agent, check_actions
from war_env.ruleset import Rules


class Rows:
    """Kernels check nothing, so every method takes the `lock`."""

    rules: Rules  # of the first block
    size: int
    blocks: list[Block]
    layout: Layout
    positions: Positions
    lock: "threading.RLock"
    _finals: Positions  # the game that ended last in each row
    _rows: Array  # how far each has come

    def settle(self) -> None:
        """Finish a step that was interrupted."""
        raise NotImplementedError

    def _new_arrays(self, size: int) -> tuple[Array, Array]:
        seen = np.empty((size, self.layout.size), self.layout.dtype)
        return seen, np.empty((size, self.layout.actions), np.int8)

    def observe(self) -> tuple[Array, Array, Array]:
        """The observations, masks and acting seats as they stand."""
        with self.lock:
            self.settle()
            seats = _acting_seats(self.positions.games, slice(None))
            return *self._observe(self.positions, np.arange(self.size), seats), seats

    def final_view(self, rows: Any, seats: Any = None) -> tuple[Array, Array]:
        """The last observations and masks of the games that ended most recently in `rows`."""
        rows = np.ascontiguousarray(np.arange(self.size)[rows])
        with self.lock:
            self.settle()
            if not self._rows["games_ended"][rows].all():
                raise ValueError("final_observations needs rows in which a game has ended")
            if seats is None:
                seats = _acting_seats(self._finals.games, rows)
            else:
                seats = np.broadcast_to(seats, rows.shape)
                seats = check_actions(seats, len(rows), self.rules.players - 1, "seats")
            return self._observe(self._finals, rows, seats)

    def by_rules(
        self, positions: Positions, rows: Array
    ) -> Iterator[tuple[Positions, Layout, Any]]:
        """For each rule set: the games as it reads them, and which of `rows` it is for."""
        if len(self.blocks) == 1:
            yield positions, self.layout, slice(None)
            return
        for fields, start, stop in self.blocks:
            if (own := (start <= rows) & (rows < stop)).any():
                yield positions.under(fields.rules), fields, own

    def _observe(self, positions: Positions, rows: Array, seats: Array) -> tuple[Array, Array]:
        if len(self.blocks) == 1:
            return positions.observe(rows, self.layout, seats)
        seen, masks = self._new_arrays(len(rows))
        for games, fields, own in self.by_rules(positions, rows):
            seen[own], masks[own] = games.observe(rows[own], fields, seats[own])
        return seen, masks

    def ask(
        self, agent: Agent, question: Callable[[Agent, Positions, Array], Array], out: Array
    ) -> None:
        """Write an agent's answers to `out`, in the rows that wait for a decision."""
        if agent.stateful:
            raise ValueError(f"{agent.name} remembers, so seat it as an opponent or call its act")
        if agent.history > self.positions.history:
            raise ValueError(f"{agent.name} needs a batch with history={agent.history}")
        with self.lock:
            self.settle()
            is_waiting = self.positions.games["phase"] < BETWEEN
            rows = np.flatnonzero(is_waiting & (self._rows["stage"] == many_games.READY))
            for positions, _, own in self.by_rules(self.positions, rows) if len(rows) else ():
                asking.prepare(agent, positions.rules)
                out[rows[own]] = question(agent, positions, rows[own])

    def spent_rows(self) -> Array:
        """Those whose game has ended and has not been replaced."""
        with self.lock:
            self.settle()
            return np.flatnonzero(self._rows["stage"] == many_games.SPENT)


def _acting_seats(games: Array, rows: Array | slice) -> Array:
    learners = games["learner"][rows]
    return np.where(learners >= 0, learners, np.maximum(games["player"][rows], 0))
