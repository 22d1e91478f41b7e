"""Many games in step, with one compiled call for all of them."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from war_env import checks
from war_env.agent import check_actions
from war_env.deals import Deal, encode_deal, read_deal
from war_env.engine import turns
from war_env.engine.state import GAME, Array, encode_rules
from war_env.memory import require_memory
from war_env.observation import layout
from war_env.policy import AgentLike
from war_env.positions import Positions
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.seating import Seating
from war_env.seeds import fresh_seed, key_for
from war_env.threads import check_threads, in_threads

MAX_BATCH = 1 << 22
_AUTORESET = ("same_step", "next_step")
_NO_ACTIONS = np.zeros(0, np.int64)


class Step(NamedTuple):
    observations: Array
    masks: Array
    seats: Array
    rewards: Array
    terminated: Array
    truncated: Array


class Batch:
    """`size` games that each wait for one action. A game that ends is replaced by the next.

    Without an `opponent`, every seat's decisions are yours. With one, you play one `seat`, or a
    new one in each game, and a game ends for you as soon as you are out.
    """

    def __init__(
        self,
        rules: Rules | str = "classic",
        size: int = 1024,
        seed: int | None = 0,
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
    ) -> None:
        self.rules = rules = make_rules(rules)
        self.size = size = checks.whole_number("the number of envs", size, 1, MAX_BATCH)
        self._layout = layout(rules, view, history)
        self.observation_size = self._layout.size
        self._strict = checks.flag("strict", strict)
        self._threads = min(check_threads(threads), size)
        self._stream = stream
        if opponent is None and seat is not None:
            raise ValueError("seat needs an opponent: without one, you play every seat")
        self._seating = Seating([]) if opponent is None else Seating.against(opponent, seat, rules)
        self._reward = turns.REWARD_NAMES.index(checks.one_of("reward", reward, turns.REWARD_NAMES))
        self._autoreset = _AUTORESET.index(checks.one_of("autoreset", autoreset, _AUTORESET))
        self._settings = np.array([self._seating.settings()])
        self._settings["reward"], self._settings["autoreset"] = self._reward, self._autoreset

        history = max(history, self._seating.history)
        per_game = GAME.itemsize + int(encode_rules(rules, history)["row_size"][0])
        require_memory(f"{size:,} envs", size * (3 * per_game + 8 * self.observation_size))
        self._positions = Positions(rules, size, history)
        self._finals = self._positions.scratch(size)
        self._rows = np.zeros(size, turns.ROW)
        self._deals = np.zeros((size, 1), np.uint8)
        self._learners = np.zeros(size, np.int64)
        self.illegal = np.zeros(size, bool)  # which actions of the last step were replaced
        self.reset(fresh_seed() if seed is None else seed)

    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        deals: Sequence[Deal | None] | None = None,
    ) -> tuple[Array, Array, Array]:
        """Start new games; returns observations, masks and acting seats.

        With one seed, row `i` plays the games `i`, `i + size`, ... of that seed. With a seed for
        each row, it plays the games 0, 1, ... of its own. Without, the rows go on as they were.
        """
        return self._reset(seed, deals, np.ones(self.size, bool))

    def _reset(self, seed: Any, deals: Any, chosen: Array) -> tuple[Array, Array, Array]:
        rows = self._rows.copy()
        if isinstance(seed, list | tuple | np.ndarray):
            for row, own in zip(rows, self._one_each("seeds", seed), strict=True):
                if own is not None:
                    row["stream"], row["next_index"] = key_for(own, self._stream), 0
                    row["stride"] = 1
        elif seed is not None:
            rows["stream"], rows["stride"] = key_for(seed, self._stream), self.size
            rows["next_index"] = np.arange(self.size)
        rows["stage"], rows["opponent_action"] = turns.DEALING, -1
        given = self._encode_deals(deals)
        with self._undo_on_error():
            self._rows[chosen], self._deals = rows[chosen], given
            self._forget(np.flatnonzero(chosen))
            self._run(_NO_ACTIONS)
        self._deals = np.zeros((self.size, 1), np.uint8)
        return self.observe()

    def _one_each(self, name: str, values: Any) -> Any:
        if len(values) != self.size:
            raise ValueError(f"{name} must be one for each of {self.size} envs, not {len(values)}")
        return values

    def _encode_deals(self, deals: Sequence[Deal | None] | None) -> Array:
        if deals is None:
            return self._deals
        given = np.zeros((self.size, self.rules.deck_size + self.rules.players), np.uint8)
        for row, deal in zip(given, self._one_each("deals", deals), strict=True):
            encoded = encode_deal(None if deal is None else read_deal(deal, self.rules))
            row[: len(encoded)] = encoded
        return given

    def observe(self) -> tuple[Array, Array, Array]:
        """The observations, masks and acting seats as they stand."""
        seats = self._acting_seats(self._positions.games)
        return *self._positions.observe(np.arange(self.size), self._layout, seats), seats

    @staticmethod
    def _acting_seats(games: Array) -> Array:
        return np.where(games["learner"] >= 0, games["learner"], np.maximum(games["player"], 0))

    def step(self, actions: Any) -> Step:
        """Take one action in every game. `rewards` has a column for each seat."""
        actions = check_actions(actions, self.size, self.rules.ranks)
        if self._strict:
            rows = self._positions
            wrong = turns.find_illegal(rows.spec, rows.games, rows.cards, self._rows, actions)
            if wrong >= 0:
                legal = np.flatnonzero(self.observe()[1][wrong]).tolist()
                raise ValueError(
                    f"action {actions[wrong]} is not legal in env {wrong}, which allows {legal}"
                )
        if not self._seating.choosers:
            return self._run(actions)
        with self._undo_on_error():
            return self._run(actions)

    def final_observations(self, rows: Any, seats: Any = None) -> Array:
        """The last observations of the games that ended most recently in `rows`.

        `rows` is indices or a mask. They are those of `seats`; by default the learner's, or 0's.
        """
        return self._final_view(rows, seats)[0]

    def _final_view(self, rows: Any, seats: Any = None) -> tuple[Array, Array]:
        rows = np.ascontiguousarray(np.arange(self.size)[rows])
        if not self._rows["games_ended"][rows].all():
            raise ValueError("final_observations needs rows in which a game has ended")
        if seats is None:
            seats = self._acting_seats(self._finals.games[rows])
        seats = np.broadcast_to(seats, rows.shape)
        seats = check_actions(seats, len(rows), self.rules.players - 1, "seats")
        return self._finals.observe(rows, self._layout, seats)

    def _run(self, actions: Array) -> Step:
        size, positions, finals = self.size, self._positions, self._finals
        observations = np.empty((size, self.observation_size), np.float32)
        masks = np.empty((size, self.rules.ranks + 1), np.int8)
        seats = np.empty(size, np.int64)
        rewards = np.zeros((size, self.rules.players), np.float32)
        flags = np.zeros((3, size), bool)
        fixed = (positions.specs, self._settings, self._layout.sights)
        games = (positions.games, positions.cards, self._rows, self._deals)
        outputs = (finals.games, finals.cards, observations, masks, seats, rewards, flags)
        share = -(-size // self._threads)

        def run_share(start: int) -> int:
            return turns.run_rows(
                *fixed, *games, actions, *outputs, start, min(start + share, size)
            )

        while True:
            unfinished = sum(in_threads(run_share, range(0, size, share), self._threads))
            if self._seating.choosers:
                self._ask_opponents()
            if not unfinished:
                break
            actions = _NO_ACTIONS
        self.illegal = flags[2]
        return Step(observations, masks, seats, rewards, flags[0], flags[1])

    def _ask_opponents(self) -> None:
        rows = self._rows
        self._forget(np.flatnonzero(rows["games_ended"] != rows["games_forgotten"]))
        self._learners = self._positions.games["learner"].copy()
        waiting = np.flatnonzero(rows["stage"] < turns.READY)
        self._seating.answer(self._positions, waiting, rows["opponent_action"])

    def _forget(self, rows: Array) -> None:
        self._seating.forget(self._positions, rows, self._learners[rows])
        self._rows["games_forgotten"][rows] = self._rows["games_ended"][rows]

    @contextlib.contextmanager
    def _undo_on_error(self) -> Iterator[None]:
        """An opponent that fails halfway through a step must leave every game as it was."""
        before = self._positions.copy(), self._rows.copy(), self._deals, self._learners
        try:
            yield
        except BaseException:
            self._positions, self._rows, self._deals, self._learners = before
            raise
