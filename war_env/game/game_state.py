"""What lies behind a `Game`: its start, the actions since, and where they have led."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from war_env import migrations
from war_env.choices import MAX_HISTORY
from war_env.engine import state as engine_state
from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.compiler import HAS_SIMD, unchecked
from war_env.engine.drivers.learner import take_seats
from war_env.engine.drivers.one_game import NO_ACTION, observe_game, observe_game_simd, take_turn
from war_env.engine.drivers.play import FINISHED, PAUSED
from war_env.engine.rules import dealing
from war_env.engine.rules.secrets import resample
from war_env.engine.state import NOBODY, Array, Record
from war_env.game.deals import Deal, encode_deal, read_deal
from war_env.game.seeds import check_seed, fresh_seed, key_for
from war_env.game.state_batch import FIRST_ROW, StateBatch
from war_env.game.story import Event, Story
from war_env.observation import FLOATS, Layout, layout
from war_env.ruleset import MAX_CARDS, Rules
from war_env.support import checks
from war_env.support.threads import new_lock

MAX_INDEX = 2**62

Snapshot = tuple[bytes, int, int, int]

_STORED = (
    *("rules", "seed", "index", "stream", "deal", "names"),
    *("start", "before", "turn", "still_in"),
)
_empty, _BYTE = np.empty, np.dtype(np.int8)  # looked up once, as every step needs them


@migrations.stored
class GameState:
    """The state of one game. Kernels check nothing, so whoever uses it holds its `lock`.

    To change it whole or not at all, take a `snapshot`, and `restore` that on any exception.
    """

    def __init__(
        self,
        rules: Rules,
        seed: int | None,
        deal: Deal | None,
        index: int,
        stream: str,
        seating: Record = None,
    ) -> None:
        self.rules = rules
        self.seed: int | None = fresh_seed() if seed is None else check_seed(seed)
        self.index = checks.whole_number("index", index, 0, MAX_INDEX)
        self.stream = stream
        self.deal = None if deal is None else read_deal(deal, rules)
        start = StateBatch(rules, 1, MAX_HISTORY)
        key = key_for(self.seed, stream)
        row = (start.rule_record, start.games[0])
        dealing.deal(*row, start.cards[0], key, self.index, encode_deal(self.deal))
        if seating is not None:
            take_seats(*row, seating)
        self._begin(start, [])

    def _begin(self, start: StateBatch, before: list[Event]) -> None:
        self.start, self.before = start, before
        self.names: list[str] = []  # of each seat's player, if they are known
        self._stand_at(start, b"")
        self.turn = -PAUSED  # the seat that is to decide, or minus why none is
        self.still_in = 0  # the seats that have not lost
        self._play_on()

    def _stand_at(self, states: StateBatch, actions: Any) -> None:
        self.states, self._memory = states.copy_in_one_piece()
        self.record = self.states.games[0]
        self.arrays = (self.states.rule_sets, self.states.games, self.states.cards)
        self.actions = bytearray(actions)  # those that came from outside the kernel
        self.story = Story(self.start, self.states, self.actions, self.before)
        self.lock, self._top_rank = new_lock(), self.rules.top_rank
        uses_simd = HAS_SIMD and self.states.rule_record["uses_simd"]
        observe = observe_game_simd if uses_simd else observe_game
        self._take_turn, self._observe = unchecked(take_turn), unchecked(observe)

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            changing = {"positions": self.states.copy(), "actions": bytes(self.actions)}
            return (
                {name: getattr(self, name) for name in _STORED}
                | changing
                | {"format": migrations.FORMAT}
            )

    def __setstate__(self, saved: dict[str, Any]) -> None:
        saved = migrations.upgraded(self, saved)
        for name in _STORED:
            setattr(self, name, saved[name])
        self._stand_at(saved["positions"], saved["actions"])

    def snapshot(self) -> Snapshot:
        return self._memory.tobytes(), len(self.actions), self.turn, self.still_in

    def restore(self, snapshot: Snapshot) -> None:
        # No call stands between these two lines, so Python handles no signal there.
        self._memory[:], count, self.turn, self.still_in = snapshot
        del self.actions[count:]
        self.story = Story(self.start, self.states, self.actions, self.before)

    def submit(self, action: Any, strict: bool) -> bool:
        """Take the action or, unless `strict`, the nearest legal one. Returns if they differ."""
        if type(action) is not int or not 0 <= action <= self._top_rank:
            action = check_action(action, self.rules.top_rank)
        was_waiting = self.turn >= 0
        rule_sets, games, cards = self.arrays
        legal, self.turn, self.still_in = self._take_turn(rule_sets, games, cards, action, strict)
        if strict and legal != action:
            allowed = self.legal_actions() or [0]
            raise ValueError(f"action {action} is not legal now; the legal ones are {allowed}")
        if was_waiting:
            self.actions.append(legal)
        if self.turn < 0:
            self._play_on()
        return legal != action

    def _play_on(self) -> None:
        while self.turn == -PAUSED:
            _, self.turn, self.still_in = take_turn(*self.arrays, NO_ACTION, False)

    def observe(self, seat: int, fields: Layout) -> tuple[Array, Array]:
        """A seat's observation and mask."""
        if fields.dtype is not FLOATS:
            observations, masks = self.states.observe(FIRST_ROW, fields, np.array([seat]))
            return observations[0], masks[0]
        seen, mask = _empty(fields.size, FLOATS), _empty(fields.actions, _BYTE)
        rule_sets, games, cards = self.arrays
        self._observe(rule_sets, games, cards, seat, fields.view_layouts, seen, mask)
        return seen, mask

    def legal_actions(self) -> list[int]:
        if self.over:
            return []
        return self.observe(self.turn, layout(self.rules, "table"))[1].nonzero()[0].tolist()

    @property
    def over(self) -> bool:
        return self.turn == -FINISHED

    @property
    def is_cut(self) -> bool:
        return self.over and bool(self.record["outcome"] == engine_state.CUT)


def resampled(
    states: StateBatch, row: int, seat: int, key: np.uint64, before: Sequence[Event] = ()
) -> GameState:
    """A game that `seat` cannot tell from that in `row`, with no seed, deal or actions."""
    start = states.pick(np.array([row]), MAX_HISTORY)
    game = start.games[0]
    resample(start.rule_record, game, start.cards[0], seat, key)
    start.episodes[:], game["strategy"], game["memory"] = 0, EXTERNAL, MAX_CARDS
    game["agent"], game["opponent"] = NOBODY, 0
    game["landmark_battles"] = game["landmark_sign"] = NOBODY
    if game["phase"] != engine_state.BETWEEN:  # where a game stands only if its learner is out
        game["learner"] = NOBODY
    state = GameState.__new__(GameState)
    state.rules, state.seed, state.deal = states.rules, None, None
    state.index, state.stream = 0, ""
    state._begin(start, list(before))
    return state


def check_action(action: Any, highest: int) -> int:
    """An action as a plain int, if it is in the action space."""
    if getattr(action, "shape", None) == ():
        action = action.item()  # a numpy or torch scalar
    if type(action) is int and 0 <= action <= highest:
        return action
    return checks.whole_number("an action", action, 0, highest)
