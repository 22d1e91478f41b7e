"""One step of all rows, whole or not at all."""

from typing import Any, NamedTuple

import numpy as np

from war_env.engine.drivers import many_games
from war_env.engine.drivers.networks import run_rows_against
from war_env.engine.state import Array
from war_env.envs.rows import Rows
from war_env.envs.threaded_step import Job, Shares
from war_env.game.positions import observer_for
from war_env.policy.agent import check_actions
from war_env.policy.seating import Seating

_NOT_KEPT = np.empty(0)
_OWN_ROWS = np.zeros(0, np.int64)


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
    _copy: bool
    _spare: Report | None  # without `_copy`: the one before the last, to be written anew
    _networks: list[Any] | None  # for each block, if no opponent needs Python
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
            if self._networks is None:
                report = self._run_or_undo(actions, self._no_deals, self._rows.copy())
            else:
                report = self._run(actions, self._no_deals)
            if (seating := self._seating.without_leavers(self.positions)) is not self._seating:
                self._seating, self._networks = seating, self._networks_of(seating)
            return report

    def _networks_of(self, seating: Seating) -> list[Any] | None:
        each = [seating.networks(block.layout.rules) for block in self.blocks]
        return None if seating.choosers and None in each else each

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

    def _next_report(self) -> Report:
        last, spare = self._last, self._spare
        if spare is None or spare.flags is last.flags:
            return self._new_report(last.seats, last.opponents)
        spare.rewards.fill(0)
        spare.flags.fill(False)
        return Report(last.observations, *spare[1:6], last.seats, last.opponents)

    def _run(self, actions: Array, deals: Array) -> Report:
        positions, finals, report = self.positions, self._finals, self._next_report()
        games, jobs = (positions.games, positions.cards), []
        state = (self.settings, *games, self._rows, deals, finals.games, finals.cards, *report[2:6])
        for index, (own, start, stop) in enumerate(self.blocks):
            rules = positions.rules_read_as(own.rules)
            observed = (rules, *games, _OWN_ROWS, report.seats, own.sights, *report[:2])
            step: Any = many_games.run_rows, (rules, *state)
            if self._networks and self._networks[index]:
                step = run_rows_against, (*self._networks[index], step[1])
            jobs.append(Job(step[0], step[1], observer_for(own), observed, start, stop))
        self._under_way = Shares(jobs, actions, self._threads), report
        return self._finish()

    def settle(self) -> None:
        if self._under_way and self._networks is not None:
            self._finish()

    def _finish(self) -> Report:
        assert self._under_way
        shares, report = self._under_way
        unfinished = 1
        while unfinished:
            unfinished = shares.run()
            if self._networks is None:
                self._ask_opponents()
        if self._copy:
            # Kept, the observations would take memory and crowd the next ones out of the cache.
            self._last, self._under_way = Report(_NOT_KEPT, *report[1:]), None
        else:
            self._spare, self._last, self._under_way = self._last, report, None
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
