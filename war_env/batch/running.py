"""What lies behind a `Batch` and the vector envs: rows of games that step together."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from war_env.batch.shares import NO_ACTIONS, Shares
from war_env.engine.drivers import many_games
from war_env.engine.drivers.learner import REWARD_NAMES, SETTINGS
from war_env.engine.state import GAME, Array, encode_rules
from war_env.game.deals import Deal, encode_deal, read_deal
from war_env.game.positions import Positions, by_field_name
from war_env.game.seeds import fresh_seed, key_for
from war_env.observation import layout
from war_env.policy.agent import check_actions
from war_env.policy.names import AgentLike
from war_env.policy.seating import Seating
from war_env.ruleset import NO_CUT, Rules
from war_env.support import checks, moved
from war_env.support.memory import require_memory
from war_env.support.threads import check_threads

MAX_BATCH = 1 << 22
AUTORESET = ("same_step", "next_step")


class Report(NamedTuple):
    """How a step or a reset has left every row."""

    observations: Array
    masks: Array
    seats: Array
    rewards: Array
    flags: Array  # terminated, truncated, illegal, cut
    acted: Array  # the seats before it


@moved.stored
class RunningGames:
    """The arguments are `Batch`'s. Kernels check nothing, so every method takes the `lock`.

    A step happens whole or not at all. One that asks opponents in Python is undone by any
    exception. Any other is too quick to pay for a copy, so if it is interrupted, whatever is
    called next finishes it first.
    """

    def __init__(
        self,
        rules: Rules,
        size: int,
        seed: int | None,
        *,
        view: str = "counting",
        history: int = 0,
        reward: str = "sparse",
        opponent: AgentLike | Sequence[AgentLike] | None = None,
        seat: int | None = None,
        strict: bool = False,
        autoreset: str = "same_step",
        threads: int | None = 1,
        stream: str = "evaluation",
        terminal_cut: bool = False,
        max_episode_steps: int | None = None,
    ) -> None:
        self.rules = rules
        self.size = size = checks.whole_number("the number of envs", size, 1, MAX_BATCH)
        self.layout = layout(rules, view, history)
        self._strict = checks.flag("strict", strict)
        self._threads = min(check_threads(threads), size)
        self._stream = stream
        if opponent is None and seat is not None:
            raise ValueError("seat needs an opponent: without one, you play every seat")
        self._seating = Seating([]) if opponent is None else Seating.against(opponent, seat, rules)
        self.settings = settings = np.array([self._seating.settings()])
        reward = checks.one_of("reward", reward, REWARD_NAMES)
        settings["reward"] = REWARD_NAMES.index(reward)
        settings["autoreset"] = AUTORESET.index(checks.one_of("autoreset", autoreset, AUTORESET))
        settings["terminal_cut"] = checks.flag("terminal_cut", terminal_cut)
        if max_episode_steps not in (None, -1):  # Gymnasium has both for no limit
            limit = checks.whole_number("max_episode_steps", max_episode_steps, 1, NO_CUT)
            settings["step_limit"] = limit

        history = max(history, self._seating.history)
        per_game = GAME.itemsize + int(encode_rules(rules, history)["row_size"][0])
        require_memory(f"{size:,} envs", size * (3 * per_game + 8 * self.layout.size))
        self.positions = Positions(rules, size, history)
        self._finals = self.positions.scratch(size)
        self._rows = np.zeros(size, many_games.ROW)
        self._start_afresh()
        self._last = self._new_report(np.zeros(size, np.int64))
        self.reset(fresh_seed() if seed is None else seed)

    def _start_afresh(self) -> None:
        self.lock = threading.RLock()
        self._no_deals = np.zeros((self.size, 1), np.uint8)
        self._under_way: tuple[Shares, Report] | None = None

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            illegal = self.last.flags[2]
            changing: dict[str, Any] = {
                "positions": self.positions.copy(),
                "finals": self._finals.copy(),
            }
            changing |= {"rows": self._rows.copy(), "illegal": illegal}
        fixed = {"layout": self.layout, "seating": self._seating, "settings": self.settings}
        options = {"strict": self._strict, "threads": self._threads, "stream": self._stream}
        return changing | fixed | options

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.positions, self._finals = saved["positions"], saved["finals"]
        self.rules, self.size = self.positions.rules, len(self.positions)
        self.layout, self._seating = saved["layout"], saved["seating"]
        self._strict, self._threads = saved["strict"], saved["threads"]
        self._stream = saved["stream"]
        self.settings = by_field_name(saved["settings"], SETTINGS)
        self._rows = by_field_name(saved["rows"], many_games.ROW)
        self._start_afresh()
        seen, masks, seats = self.observe()
        self._last = Report(seen, masks, seats, *self._new_report(seats)[3:])
        self._last.flags[2] = saved["illegal"]

    # Changing

    def reset(self, seed: Any = None, deals: Any = None, chosen: Array | None = None) -> Report:
        """Start new games in the `chosen` rows, or in all."""
        with self.lock:
            given = self._no_deals if deals is None else self._encode_deals(deals)
            if chosen is None and self._under_way:
                self._under_way[0].abandon()
            else:
                self.settle()
            rows, chosen = self._rows.copy(), np.ones(self.size, bool) if chosen is None else chosen
            self._seed(rows, seed)
            rows["stage"], rows["opponent_action"] = many_games.DEALING, -1
            rows[~chosen] = self._rows[~chosen]
            return self._run_or_undo(NO_ACTIONS, given, rows, np.flatnonzero(chosen))

    def _seed(self, rows: Array, seed: Any) -> None:
        if isinstance(seed, list | tuple | np.ndarray):
            for row, own in zip(rows, self._one_each("seeds", seed), strict=True):
                if own is not None:
                    row["stream"], row["next_index"] = key_for(own, self._stream), 0
                    row["stride"] = 1
        elif seed is not None:
            rows["stream"], rows["stride"] = key_for(seed, self._stream), self.size
            rows["next_index"] = np.arange(self.size)

    def _one_each(self, name: str, values: Any) -> Any:
        if isinstance(values, str) or not hasattr(values, "__len__"):
            raise ValueError(f"{name} must be a list, not {checks.shown(values)}")
        if len(values) != self.size:
            raise ValueError(f"{name} must be one for each of {self.size} envs, not {len(values)}")
        return values

    def _encode_deals(self, deals: Sequence[Deal | None]) -> Array:
        given = np.zeros((self.size, self.rules.deck_size + self.rules.players), np.uint8)
        for row, deal in zip(given, self._one_each("deals", deals), strict=True):
            encoded = encode_deal(None if deal is None else read_deal(deal, self.rules))
            row[: len(encoded)] = encoded
        return given

    def step(self, actions: Any) -> Report:
        actions = check_actions(actions, self.size, self.rules.top_rank)
        with self.lock:
            self.settle()
            if self._strict:
                self._refuse_illegal(actions)
            if self._seating.choosers:
                return self._run_or_undo(actions, self._no_deals, self._rows.copy())
            return self._run(actions, self._no_deals)

    def _refuse_illegal(self, actions: Array) -> None:
        rows = self.positions
        wrong = many_games.find_illegal(
            rows.rule_record, rows.games, rows.cards, self._rows, actions
        )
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

    def _new_report(self, acted: Array) -> Report:
        size = self.size
        return Report(
            np.empty((size, self.layout.size), np.float32),
            np.empty((size, self.rules.top_rank + 1), np.int8),
            np.empty(size, np.int64),
            np.zeros((size, self.rules.players), np.float32),
            np.zeros((4, size), bool),
            acted,
        )

    def _run(self, actions: Array, deals: Array) -> Report:
        positions, finals, report = self.positions, self._finals, self._new_report(self._last.seats)
        fixed = (positions.rule_sets, self.settings, self.layout.sights)
        games = (positions.games, positions.cards, self._rows, deals, finals.games, finals.cards)
        shares = Shares((*fixed, *games, *report[:5]), actions, self.size, self._threads)
        self._under_way = shares, report
        return self._finish()

    def settle(self) -> None:
        """Finish a step that was interrupted."""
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
        self._last, self._under_way = report, None
        return report

    def _ask_opponents(self) -> None:
        rows = self._rows
        self._forget(np.flatnonzero(rows["games_ended"] != rows["games_forgotten"]))
        waiting = np.flatnonzero(rows["stage"] < many_games.READY)
        self._seating.answer(self.positions, waiting, rows["opponent_action"])

    def _forget(self, rows: Array) -> None:
        self._seating.forget(self.positions, rows)
        self._rows["games_forgotten"][rows] = self._rows["games_ended"][rows]

    # Looking

    @property
    def last(self) -> Report:
        """That of the latest step or reset."""
        with self.lock:
            self.settle()
            return self._last

    def observe(self) -> tuple[Array, Array, Array]:
        """The observations, masks and acting seats as they stand."""
        with self.lock:
            self.settle()
            seats = _acting_seats(self.positions.games)
            return *self.positions.observe(np.arange(self.size), self.layout, seats), seats

    def final_view(self, rows: Any, seats: Any = None) -> tuple[Array, Array]:
        """The last observations and masks of the games that ended most recently in `rows`."""
        rows = np.ascontiguousarray(np.arange(self.size)[rows])
        with self.lock:
            self.settle()
            if not self._rows["games_ended"][rows].all():
                raise ValueError("final_observations needs rows in which a game has ended")
            if seats is None:
                seats = _acting_seats(self._finals.games[rows])
            seats = np.broadcast_to(seats, rows.shape)
            seats = check_actions(seats, len(rows), self.rules.players - 1, "seats")
            return self._finals.observe(rows, self.layout, seats)

    def spent_rows(self) -> Array:
        """Those whose game has ended and has not been replaced."""
        with self.lock:
            self.settle()
            return np.flatnonzero(self._rows["stage"] == many_games.SPENT)


def _acting_seats(games: Array) -> Array:
    return np.where(games["learner"] >= 0, games["learner"], np.maximum(games["player"], 0))
