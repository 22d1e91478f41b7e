"""What lies behind a `Batch` and the vector envs: rows of games that step together."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from war_env import migrations
from war_env.choices import REWARD_NAMES
from war_env.engine.drivers import many_games
from war_env.engine.drivers.learner import ANY_SEAT, OPTIONS, take_seats
from war_env.engine.state import GAME, Array, encode_rules
from war_env.envs.config import share_rows
from war_env.envs.stepping import Report, SteppingRows
from war_env.envs.threaded_step import NO_ACTIONS
from war_env.game.course import Course
from war_env.game.deals import encode_deals
from war_env.game.positions import FIRST_ROW, Positions, by_field_name
from war_env.game.seeds import fresh_seed, key_for
from war_env.observation import layout
from war_env.policy.names import AgentLike
from war_env.policy.seating import Seating
from war_env.ruleset import NO_CUT, Rules
from war_env.support import checks
from war_env.support.memory import require_memory
from war_env.support.threads import check_threads

MAX_BATCH = 1 << 22
AUTORESET = ("same_step", "next_step")
_CUT_FLAGS = {
    None: many_games.BOTH_FLAGS,
    True: many_games.ONLY_TERMINATED,
    False: many_games.ONLY_TRUNCATED,
}


@migrations.stored
class RunningGames(SteppingRows):
    """How the rows are set up, started and stored. The arguments are `Batch`'s."""

    def __init__(
        self,
        rule_sets: Sequence[Rules],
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
        stream: str = "training",
        terminal_cut: bool | None = None,
        dtype: Any = "float32",
        copy: bool = True,
        max_episode_steps: int | None = None,
    ) -> None:
        self.rules = rules = rule_sets[0]
        self.size = size = checks.whole_number("the number of envs", size, 1, MAX_BATCH)
        self.blocks = share_rows([layout(own, view, history, dtype) for own in rule_sets], size)
        self.layout = self.blocks[0].layout
        self._strict, self._copy = checks.flag("strict", strict), checks.flag("copy", copy)
        self._threads = min(check_threads(threads), size)
        self._stream = stream
        if opponent is None and seat is not None:
            raise ValueError("seat needs an opponent: without one, you play every seat")
        self._seating = Seating([])
        if opponent is not None:
            self._seating = Seating.against(opponent, seat, *rule_sets)
        self.settings = settings = self._seating.settings.copy()
        reward = checks.one_of("reward", reward, REWARD_NAMES)
        settings["reward"] = REWARD_NAMES.index(reward)
        settings["autoreset"] = AUTORESET.index(checks.one_of("autoreset", autoreset, AUTORESET))
        if terminal_cut is not None:
            terminal_cut = checks.flag("terminal_cut", terminal_cut)
        settings["terminal_cut"] = _CUT_FLAGS[terminal_cut]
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
        self._last = self._new_report(*np.zeros((2, size), np.int64))
        self.reset(fresh_seed() if seed is None else seed)

    def _start_afresh(self) -> None:
        self.lock = threading.RLock()
        self._no_deals = np.zeros((self.size, 1), np.uint8)
        self._under_way = self._spare = None
        self._networks = self._networks_of(self._seating)

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            illegal = self.last.flags[2].copy()
            changing: dict[str, Any] = {
                "positions": self.positions.copy(),
                "finals": self._finals.copy(),
            }
            changing |= {"rows": self._rows.copy(), "illegal": illegal}
        settings = {name: int(self.settings[name][0]) for name in OPTIONS}
        layouts = [block.layout for block in self.blocks]
        fixed = {"layouts": layouts, "seating": self._seating, "settings": settings}
        options = {"strict": self._strict, "threads": self._threads, "stream": self._stream}
        return changing | fixed | options | {"copy": self._copy}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.positions, self._finals = saved["positions"], saved["finals"]
        self.rules, self.size = self.positions.rules, len(self.positions)
        self.blocks = share_rows(saved.get("layouts") or [saved["layout"]], self.size)
        self.layout, self._seating = self.blocks[0].layout, saved["seating"]
        self._strict, self._threads = saved["strict"], saved["threads"]
        self._stream, self._copy = saved["stream"], saved.get("copy", True)
        self.settings, stored = self._seating.settings.copy(), saved["settings"]
        for name in set(OPTIONS) & set(stored if isinstance(stored, dict) else stored.dtype.names):
            self.settings[name] = stored[name]
        self._rows = by_field_name(saved["rows"], many_games.ROW)
        self._start_afresh()
        seen, masks, seats = self.observe()
        opponents = self.positions.games["opponent"].astype(np.int64)
        self._last = Report(seen, masks, seats, opponents, *self._new_report(seats, opponents)[4:])
        self._last.flags[2] = saved["illegal"]

    def reset(self, seed: Any = None, deals: Any = None, chosen: Array | None = None) -> Report:
        """Start new games in the `chosen` rows, or in all."""
        with self.lock:
            given = self._no_deals
            if deals is not None:
                given = encode_deals(self._one_each("deals", deals), self.rules)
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

    def start_from(self, courses: Sequence[Course]) -> Report:
        """Go on from these games, by default in the seat that is to decide."""
        with self.lock:
            rows, settings = self._rows.copy(), self.settings.copy()
            for row, course in enumerate(courses):
                with course.lock:
                    own = course.positions.pick(FIRST_ROW, self.positions.history)
                if self._seating.learner == ANY_SEAT:
                    settings["learner"] = max(own.games["player"][0], 0)
                take_seats(own.rule_record, own.games[0], settings[0])
                self.positions.games[row], self.positions.cards[row] = own.games[0], own.cards[0]
            rows["stage"], rows["next_index"] = many_games.OPENING, np.arange(self.size)
            return self._run_or_undo(NO_ACTIONS, self._no_deals, rows, np.arange(self.size))

    def set_opponent(self, opponent: AgentLike | Sequence[AgentLike]) -> None:
        """From each row's next game on."""
        with self.lock:
            self.settle()
            rule_sets = [block.layout.rules for block in self.blocks]
            seating = self._seating.replaced(opponent, rule_sets, self.positions)
            settings, games = seating.settings.copy(), (self.positions, self._finals)
            for name in OPTIONS:
                settings[name] = self.settings[name]
            if seating.history > self.positions.history:
                every = np.arange(self.size)
                games = games[0].pick(every, seating.history), games[1].pick(every, seating.history)
            table = seating, self._networks_of(seating), settings
            (self._seating, self._networks, self.settings), (self.positions, self._finals) = (
                table,
                games,
            )
