"""One step of all rows, whole or not at all."""

from typing import Any, NamedTuple

import numpy as np

from war_env.batch.rows import Rows
from war_env.batch.shares import Job, Shares
from war_env.engine.drivers import many_games
from war_env.engine.state import Array
from war_env.policy.agent import check_actions
from war_env.policy.seating import Seating

_NOT_KEPT = np.empty(0)


class Report(NamedTuple):
    """How a step or a reset has left every row."""

    observations: Array
    masks: Array
    seats: Array
    opponents: Array  # which member of a mixture
    rewards: Array
    flags: Array  # terminated, truncated, illegal, cut
    acted: Array  # the seats before it
    faced: Array  # and the opponents


class SteppingRows(Rows):
    """A step that asks opponents in Python is undone by any exception. Any other is too quick to
    pay for a copy, so if it is interrupted, whatever is called next finishes it first."""

    settings: Array
    _seating: Seating
    _strict: bool
    _threads: int
    _no_deals: Array
    _last: Report
    _under_way: tuple[Shares, Report] | None

    @property
    def last(self) -> Report:
        """That of the latest step or reset, but for its observations."""
        with self.lock:
            self.settle()
            return self._last

    def step(self, actions: Any) -> Report:
        actions = check_actions(actions, self.size, self.layout.actions - 1)
        with self.lock:
            self.settle()
            if self._strict:
                self._refuse_illegal(actions)
            if self._seating.choosers:
                report = self._run_or_undo(actions, self._no_deals, self._rows.copy())
                self._seating = self._seating.without_leavers(self.positions)
                return report
            return self._run(actions, self._no_deals)

    def _refuse_illegal(self, actions: Array) -> None:
        games = self.positions.games, self.positions.cards, self._rows
        for fields, start, stop in self.blocks:
            rules = self.positions.rules_read_as(fields.rules)[0]
            wrong = many_games.find_illegal(rules, *games, actions, start, stop)
            if wrong >= 0:
                legal = np.flatnonzero(self.observe()[1][wrong]).tolist()
                raise ValueError(
                    f"action {actions[wrong]} is not legal in env {wrong}, which allows {legal}"
                )

    def _run_or_undo(
        self, actions: Array, deals: Array, rows: Array, dropped: Array | None = None
    ) -> Report:
        """`_run` on a copy of the games, with `rows`. The games of the rows `dropped` are over."""
        earlier = self._under_way
        before = self.positions, self._rows, self._last, earlier
        try:
            self.positions, self._rows = self.positions.copy(), rows
            if dropped is not None:
                self._forget(dropped)
            return self._run(actions, deals)
        except BaseException:
            failed = self._under_way
            self.positions, self._rows, self._last, self._under_way = before
            if failed and failed is not earlier:
                failed[0].abandon()
            raise

    def _new_report(self, acted: Array, faced: Array) -> Report:
        size = self.size
        return Report(
            *self._new_arrays(size),
            np.empty(size, np.int64),
            np.empty(size, np.int64),
            np.zeros((size, self.rules.players), np.float32),
            np.zeros((4, size), bool),
            acted,
            faced,
        )

    def _run(self, actions: Array, deals: Array) -> Report:
        positions, finals, last = self.positions, self._finals, self._last
        report = self._new_report(last.seats, last.opponents)
        games = (positions.games, positions.cards, self._rows, deals, finals.games, finals.cards)
        arrays = games + report[:6]
        jobs: list[Job] = []
        for own, start, stop in self.blocks:
            fixed = (positions.rules_read_as(own.rules), self.settings, own.sights)
            jobs.append((fixed + arrays, start, stop))
        self._under_way = Shares(jobs, actions, self._threads), report
        return self._finish()

    def settle(self) -> None:
        if self._under_way and not self._seating.choosers:
            self._finish()

    def _finish(self) -> Report:
        assert self._under_way
        shares, report = self._under_way
        unfinished = 1
        while unfinished:
            unfinished = shares.run()
            if self._seating.choosers:
                self._ask_opponents()
        # Kept, the observations would take memory and crowd the next ones out of the cache.
        self._last, self._under_way = Report(_NOT_KEPT, *report[1:]), None
        return report

    def _ask_opponents(self) -> None:
        rows = self._rows
        self._forget(np.flatnonzero(rows["games_ended"] != rows["games_forgotten"]))
        waiting = np.flatnonzero(rows["stage"] < many_games.READY)
        for positions, _, own in self.by_rules(self.positions, waiting):
            self._seating.answer(positions, waiting[own], rows["opponent_action"])

    def _forget(self, rows: Array) -> None:
        self._seating.forget(self.positions, rows)
        self._rows["games_forgotten"][rows] = self._rows["games_ended"][rows]
