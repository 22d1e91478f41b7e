"""Rows of games as the engine stores them, and how Python reads them."""

import functools
import itertools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from war_env import migrations
from war_env.engine import state
from war_env.engine.fast.dispatch import observer, shape_of
from war_env.engine.fast.gains import tabulate_gains
from war_env.engine.rng import random_bits_for_rows
from war_env.engine.rules.knowledge import read_places
from war_env.engine.rules.payoffs import count_cards
from war_env.engine.rules.secrets import forget_orders
from war_env.engine.state import GAME, NOBODY, Array, Record, encode_rules
from war_env.observation import FLOATS, Layout, layout
from war_env.ruleset import MAX_CARDS, PRESETS, Rules

FIRST_ROW = np.zeros(1, np.int64)

# The presets, views and histories of the tasks. Whatever has the shape of one of them is observed
# by a kernel that is compiled for that shape, and all other shapes share one.
COMMON_VIEWS = (
    *(("classic", "cards", 0), ("classic", "counting", 0), ("classic", "table", 32)),
    *(("secret", "counting", 0), ("prisoners", "counting", 0)),
)

_NEW_GAME = np.zeros((1, 1), GAME)
_NEW_GAME["learner"], _NEW_GAME["memory"], _NEW_GAME["agent"] = NOBODY, MAX_CARDS, NOBODY
_NEW_GAME = _NEW_GAME.view(np.uint8)  # numpy copies records field by field

_CARD_KINDS = {
    0: "face_up",
    state.FACE_DOWN: "face_down",
    state.WAS_PRISONER: "prisoner",
    state.FORFEITED: "forfeit",
}


def _count_episodes_anew() -> None:
    """Start the ids from a random number, since pickles bring along those of other processes."""
    global _episode_ids
    _episode_ids = itertools.count((1 << 32) + int.from_bytes(os.urandom(6)))


_episode_ids: "itertools.count[int]"
_count_episodes_anew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_episodes_anew)


def _encoded(rules: Rules, history: int, detect_cycles: bool) -> Array:
    rule_sets = encode_rules(rules, history, detect_cycles)
    record = rule_sets[0]
    if record["can_tabulate"] > record["has_gains"]:
        tabulate_gains(rule_sets, np.zeros(1, GAME), np.zeros((1, 1), np.uint8))
        record["has_gains"] = True
    return rule_sets


def observer_for(rules: Rules, rule_sets: Array, fields: Layout) -> Callable[..., None]:
    """The kernel that observes rows under these rules, of which `rule_sets` is the record."""
    is_own = fields.rules is rules or fields.rules == rules
    return _observer_for(fields, bool(rule_sets[0]["uses_simd"]), is_own)


@functools.lru_cache(maxsize=256)
def _observer_for(fields: Layout, uses_simd: bool, is_own: bool) -> Callable[..., None]:
    common = [layout(PRESETS[preset], view, history) for preset, view, history in COMMON_VIEWS]
    shape, *shapes = (
        shape_of(encode_rules(own.rules), own.view_layouts) for own in (fields, *common)
    )
    is_common = uses_simd and is_own and shape in shapes
    return observer(uses_simd, fields.dtype is FLOATS, shape if is_common else None)


def by_field_name(stored: Array, dtype: np.dtype[Any]) -> Array:
    """A writable copy of unpickled records, with zeros in the fields that they lack."""
    records = np.zeros(len(stored), dtype)
    for name in set(stored.dtype.names or ()) & set(dtype.names or ()):
        records[name] = stored[name]
    return records


class LaidCard(NamedTuple):
    seat: int
    rank: int
    layer: int
    kind: str
    taken: bool


@migrations.stored
class StateBatch:
    """Games under one set of rules: a record and a row of cards for each."""

    def __init__(
        self, rules: Rules, size: int, history: int = 0, detect_cycles: bool = False
    ) -> None:
        self.rules = rules
        self._options = (history, detect_cycles)
        self.rule_sets = _encoded(rules, history, detect_cycles)
        self.rule_record: Record = self.rule_sets[0]
        self.games = _NEW_GAME.repeat(size, axis=0).view(GAME)[:, 0]
        self.cards = np.zeros((size, self.rule_record["row_size"]), np.uint8)
        # What stateful agents know each game and seat by, 0 until one is asked; and which agent.
        self.episodes = np.zeros((size, rules.players, 2), np.int64)

    def __len__(self) -> int:
        return len(self.games)

    def __getstate__(self) -> dict[str, Any]:
        arrays = {"games": self.games, "cards": self.cards, "episodes": self.episodes}
        return {"format": migrations.FORMAT, "rules": self.rules, "options": self._options} | arrays

    def __setstate__(self, saved: dict[str, Any]) -> None:
        saved = migrations.upgraded(self, saved)
        self.rules, self._options = saved["rules"], saved["options"]
        self.rule_sets = _encoded(self.rules, *self._options)
        self.rule_record = self.rule_sets[0]
        self.games = by_field_name(saved["games"], GAME)
        self.cards, self.episodes = np.array(saved["cards"]), np.array(saved["episodes"])

    def _with(self, games: Array, cards: Array) -> "StateBatch":
        twin = StateBatch.__new__(StateBatch)
        twin.rules, twin._options = self.rules, self._options
        twin.rule_sets, twin.rule_record = self.rule_sets, self.rule_record
        twin.games, twin.cards, twin.episodes = games, cards, self.episodes.copy()
        return twin

    def copy(self) -> "StateBatch":
        # As bytes, since numpy copies records field by field.
        return self._with(self.games.view(np.uint8).copy().view(GAME), self.cards.copy())

    def copy_in_one_piece(self) -> tuple["StateBatch", memoryview]:
        """A copy, and the one piece of memory that holds its records and cards."""
        memory = np.concatenate([self.games.view(np.uint8), self.cards.ravel()])
        games, cards = memory[: self.games.nbytes], memory[self.games.nbytes :]
        return self._with(games.view(GAME), cards.reshape(self.cards.shape)), memory.data

    def rules_read_as(self, rules: Rules) -> Array:
        """Other rules of the same shape, encoded for these rows."""
        return self.rule_sets if rules is self.rules else _encoded(rules, *self._options)

    def under(self, rules: Rules) -> "StateBatch":
        """Return a view of the same memory that is read by other rules of the same shape."""
        twin = self._with(self.games, self.cards)
        twin.rules, twin.episodes = rules, self.episodes
        twin.rule_sets = self.rules_read_as(rules)
        twin.rule_record = twin.rule_sets[0]
        return twin

    @property
    def history(self) -> int:
        return self._options[0]

    def pick(self, rows: Array, history: int) -> "StateBatch":
        """A copy of some rows, with as much of their history as both have room for."""
        new, old = StateBatch(self.rules, len(rows), history), self.rule_record
        new.games, new.episodes = by_field_name(self.games[rows], GAME), self.episodes[rows]
        new.cards[:, : old["history_at"]] = self.cards[rows, : old["history_at"]]
        if kept := min(history, self.history):
            own, age = np.nonzero(new.games["cards_put"][:, None] > np.arange(kept))
            count = new.games["cards_put"][own] - 1 - age
            entries = [("history_at", 2, 0), ("history_at", 2, 1), ("public_history_at", 1, 0)]
            for at, width, byte in entries[: 2 + self.rules.secret_order]:
                stored = self.cards[rows[own], old[at] + count % self.history * width + byte]
                new.cards[own, new.rule_record[at] + count % history * width + byte] = stored
        return new

    def as_known_to(self, row: int, seat: int) -> "StateBatch":
        """Copy one row, with the rivals' packets sorted and any unfinished order undone."""
        known = self.pick(np.array([row]), 0)
        forget_orders(known.rule_record, known.games[0], known.cards[0], seat, False)
        return known

    def scratch(self, size: int) -> "StateBatch":
        """Empty rows of the same layout."""
        return StateBatch(self.rules, size, *self._options)

    def observe(
        self, rows: Array, layout: Layout, seats: Array | None = None
    ) -> tuple[Array, Array]:
        """Observations and masks of `rows`, for `seats` or whoever is to decide."""
        if seats is None:
            seats = self.games["player"][rows]
        # The kernel must always get the same types, as a batch calls it `unchecked`.
        rows, seats = np.asarray(rows, np.int64), np.asarray(seats, np.int64)
        observations = np.empty((len(rows), layout.size), layout.dtype)
        masks = np.empty((len(rows), layout.actions), np.int8)
        games, outputs = (self.rule_sets, self.games, self.cards, rows), (observations, masks)
        observe_rows = observer_for(self.rules, self.rule_sets, layout)
        observe_rows(*games, seats, layout.view_layouts, *outputs, 0, len(rows))
        return observations, masks

    def masks(self, rows: Array) -> Array:
        return self.observe(rows, layout(self.rules, "table"))[1]

    def random_bits(self, rows: Array, index: int) -> Array:
        """64 random bits for each row's decision, which no batch or thread changes."""
        bits = np.empty(len(rows), np.uint64)
        random_bits_for_rows(self.games, rows, index, bits)
        return bits

    def uniform(self, rows: Array, index: int) -> Array:
        """Return the same `random_bits` as numbers in [0, 1)."""
        return np.asarray((self.random_bits(rows, index) >> 11) / 2**53)

    def episode_ids(self, rows: Array, seats: Array | None = None) -> Array:
        """Return a unique id for each row's game and seat, by default the deciding seat."""
        if seats is None:
            seats = self.games["player"][rows]
        ids: Array = self.episodes[rows, seats, 0]
        ids[ids == 0] = list(itertools.islice(_episode_ids, int((ids == 0).sum())))
        self.episodes[rows, seats] = np.stack([ids, self.games["agent"][rows, seats]], axis=1)
        return ids

    # One row as lists

    def _each(self, row: int, field: str) -> list[int]:
        return list(self.games[field][row, : self.rules.players].tolist())

    def _rings(self, row: int) -> list[list[int]]:
        """Each seat's ring, from the top of its pile."""
        ring = int(self.rule_record["ring"])
        cards = self.cards[row, : self.rules.players * ring].reshape(-1, ring).tolist()
        return [
            own[top:] + own[:top] for own, top in zip(cards, self._each(row, "top"), strict=True)
        ]

    def piles(self, row: int) -> list[list[int]]:
        sizes = self._each(row, "size")
        return [ring[:size] for ring, size in zip(self._rings(row), sizes, strict=True)]

    def possible_places(self, row: int, seat: int) -> list[list[tuple[int, int]]]:
        """Return for each card of each pile the span of places where `seat` knows it to lie."""
        spans = np.empty((self.rules.players, self.rules.deck_size, 2), np.int64)
        read_places(self.rule_sets, self.games, self.cards, row, seat, spans)
        sizes = self._each(row, "size")
        return [list(map(tuple, own[:n].tolist())) for own, n in zip(spans, sizes, strict=True)]

    def piles_in_view(self, row: int, view: str, seat: int = NOBODY) -> list[list[int]]:
        """The piles with a 0 for each card that the view hides from `seat`."""
        if view in ("open", "table"):
            return [pile if view == "open" else [0] * len(pile) for pile in self.piles(row)]
        return [
            [rank * (stop == start + 1) for rank, (start, stop) in zip(pile, spans, strict=True)]
            for pile, spans in zip(self.piles(row), self.possible_places(row, seat), strict=True)
        ]

    def won(self, row: int) -> list[list[int]]:
        spans = zip(self._rings(row), self._each(row, "size"), self._each(row, "won"), strict=True)
        return [ring[size : size + won] for ring, size, won in spans]

    def prisoners(self, row: int) -> list[list[int]]:
        section = self.cards[row, self.rule_record["prisoners_at"] :]
        return [
            sorted(section[seat * self.rules.deck_size :][:count].tolist())
            for seat, count in enumerate(self._each(row, "prisoners"))
        ]

    def counts(self, row: int) -> tuple[int, ...]:
        """Each seat's cards, with those set aside and a pot that it has just won."""
        counts = np.empty(self.rules.players, np.int64)
        count_cards(self.games, row, counts)
        return tuple(counts.tolist())

    def laid(self, row: int) -> list[LaidCard]:
        """Every card laid in the current battle."""
        game, laid, layer = self.games[row], [], -1
        sections = (
            self.cards[row, self.rule_record[at] :][: game["pot_size"]].tolist()
            for at in ("pot_seats_at", "pot_ranks_at", "pot_marks_at")
        )
        for seat, rank, marks in zip(*sections, strict=True):
            layer += marks & state.OPENS_LAYER
            taken = bool(marks & state.TAKEN or not game["pot_left"])
            laid.append(LaidCard(seat, rank, layer, _CARD_KINDS[marks & sum(_CARD_KINDS)], taken))
        return laid
