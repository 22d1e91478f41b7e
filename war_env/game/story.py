"""The public story of a game. The engine keeps no log, so it is told by playing the game again."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import numpy as np

from war_env import migrations
from war_env.engine import state
from war_env.engine.drivers.retell import retell
from war_env.engine.state import NOBODY, SEES_ALL, Array, Record
from war_env.game.state_batch import StateBatch
from war_env.ruleset import NO_CUT, Rules

_STEPS_PER_CALL = 1 << 16
_MOST_COUNTS = 1 << 14


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Event:
    """One thing that everyone at the table saw.

    Args:
        kind: What happened:
            "face_up", "face_down", "prisoner", "forfeit": `seat` laid a card in the pot.
            "won": `seat` won the pot `ranks`. "underdog" comes first if a jack did it.
            "captured": `seat` took a prisoner. "put": it put a card under its pile.
            "reshuffled": the won cards of `seat` were shuffled.
            "restarted": everything was dealt again.
            "game_won" (by `seat`), "game_drawn", "game_cut": the end.
        battle: The battle that it belongs to, from 1.
        seat: Who did it, if anyone.
        ranks: The cards that it is about.
        layer: Where in the pot a card was laid, from 0.

    Example:
        >>> war_env.Game(deal=[[13, 2], [5, 7]]).events[0]
        Event(kind='face_up', battle=1, seat=0, ranks=(13,), layer=0)
    """

    kind: str
    battle: int
    seat: int | None = None
    ranks: tuple[int, ...] = ()
    layer: int | None = None


def seen_by(events: Iterable[Event], rules: Rules, seat: int) -> Iterator[Event]:
    """Yield the events as `seat` saw them, with each rival's secret order sorted by rank."""
    if not rules.secret_order or seat == SEES_ALL:
        yield from events
        return
    for is_secret, run in itertools.groupby(events, lambda e: e.kind == "put" and e.seat != seat):
        if is_secret:
            yield from sorted(run, key=lambda event: -event.ranks[0])
        else:
            yield from run


def seats_in(seats: int) -> list[int]:
    return [seat for seat in range(int(seats).bit_length()) if seats >> seat & 1]


def _puts(game: Record, seat: int, ranks: list[int]) -> list[Event]:
    return [Event("put", int(game["battles"]), seat, (rank,)) for rank in ranks]


@migrations.stored
class Narrator(migrations.ExplicitState):
    """Replays a game from its deal. Each method goes on as far as the `actions` so far lead."""

    _STATE: ClassVar = {"positions": "states"}
    _REBUILT = ("_game",)

    def __init__(self, start: StateBatch) -> None:
        self.states = start.copy()
        self.used = 0  # how many of the actions it has followed
        self._game = self.states.games[0]

    def _restored(self, saved: migrations.State) -> None:
        self._game = self.states.games[0]

    def _take_steps(self, given: Array, until: int, decided: Array) -> tuple[int, int, int, int]:
        rows = self.states
        done = retell(rows.rule_sets, rows.games, rows.cards, given, len(decided), until, decided)
        self.used += done[1]
        return done

    def _not_yet_used(self, actions: bytes | bytearray) -> Array:
        return np.frombuffer(bytearray(actions[self.used :]), np.uint8)

    def decisions(self, actions: bytes | bytearray, until: int = NO_CUT + 1) -> Iterator[Array]:
        """Yield arrays of every real decision, including those that the engine took itself."""
        given, taken = self._not_yet_used(actions), _STEPS_PER_CALL
        while taken == _STEPS_PER_CALL:
            decided = np.empty(_STEPS_PER_CALL, np.uint8)
            taken, used, written, _ = self._take_steps(given, until, decided)
            given = given[used:]
            yield decided[:written]

    def skip(self, actions: bytes | bytearray, until: int = NO_CUT + 1) -> bool:
        """Go on without events. Returns whether battle `until` has just been won."""
        for _ in self.decisions(actions, until):
            pass
        return bool(self._game["battles"] == until)

    def follow(self, next_actions: bytearray, until: int) -> None:
        """Do the same as `skip`, given only the actions that it has not yet used."""
        given, decided = np.frombuffer(next_actions, np.uint8), np.empty(_STEPS_PER_CALL, np.uint8)
        taken = _STEPS_PER_CALL
        while taken == _STEPS_PER_CALL:
            taken, used, _, _ = self._take_steps(given, until, decided)
            given = given[used:]

    def events(self, actions: bytes | bytearray) -> Iterator[Event]:
        """Yield the events that follow, with every secret order as it truly was."""
        game, given, decided = self._game, self._not_yet_used(actions), np.empty(1, np.uint8)
        while True:
            phase, seat, shuffles = int(game["phase"]), int(game["player"]), game["shuffles"]
            ordered = int(game["ordered"])
            taken, used, _, action = self._take_steps(given, NO_CUT + 1, decided)
            if not taken:
                return
            given = given[used:]
            if phase == state.FIGHT:
                yield from self._battle(shuffles)
            elif phase == state.ORDER and self.states.rules.secret_order:
                # Told only once it is whole, or the number of its steps would show.
                packet = [] if game["ordered"] else self.states.piles(0)[seat][-ordered - 1 :]
                yield from _puts(game, seat, packet)
            elif phase == state.ORDER or (phase == state.CAPTURE and action):
                kind = "put" if phase == state.ORDER else "captured"
                yield Event(kind, int(game["battles"]), seat, (int(action),))
            if game["phase"] == state.OVER:
                yield self._ending()

    def _battle(self, shuffles_before: int) -> Iterator[Event]:
        game = self._game
        battle, laid = int(game["battles"]), self.states.laid(0)
        for card in laid:
            yield Event(card.kind, battle, card.seat, (card.rank,), card.layer)
        for seat in seats_in(game["reshuffled"]):
            yield Event("reshuffled", battle, seat)
        if game["player"] >= 0:
            if game["underdog_won"]:
                yield Event("underdog", battle, int(game["player"]))
            yield Event("won", battle, int(game["player"]), tuple(card.rank for card in laid))
        elif game["phase"] == state.BETWEEN and game["shuffles"] > shuffles_before:
            yield Event("restarted", battle)

    def _ending(self) -> Event:
        game = self._game
        battle = int(game["battles"])
        if game["outcome"] == state.WON:
            return Event("game_won", battle, seats_in(game["sharers"])[0])
        return Event("game_drawn" if game["outcome"] == state.DRAWN else "game_cut", battle)


class Story:
    """The past of one game, whose `actions` grow as it goes on.

    The methods that are called at every step keep their narrators between calls. A narrator is put
    back only when it is done, so an interrupt costs a new one and spoils nothing.
    """

    def __init__(
        self, start: StateBatch, now: StateBatch, actions: bytearray, before: Sequence[Event]
    ) -> None:
        self._start, self._now, self._actions = start, now, actions
        self._before = before  # the latest events, in a game that starts in the middle
        self._told: tuple[Narrator, list[Event]] | None = None
        self._counted: tuple[Narrator, list[tuple[int, ...]], int] | None = None

    def all_events(self, seat: int = NOBODY) -> Iterator[Event]:
        """Return all events as `seat` saw them. An unfinished secret order is left out."""
        events = Narrator(self._start).events(bytes(self._actions))
        return seen_by(itertools.chain(self._before, events), self._start.rules, seat)

    def all_decisions(self) -> Iterator[Array]:
        return Narrator(self._start).decisions(self._actions)

    def settled_events(self, seat: int) -> list[Event]:
        """Return the events since the last action. A finished secret order counts as one action."""
        told, self._told = self._told, None
        narrator, events = told or (Narrator(self._start), [])
        count = max(len(self._actions) - int(self._now.games["ordered"][0]), 0)
        if not told or narrator.used < count:
            if count:
                narrator.skip(self._actions[: count - 1])
            events = [*(() if count else self._before), *narrator.events(self._actions[:count])]
        self._told = narrator, events
        return list(seen_by(events, self._start.rules, seat))

    def recent_events(self, seat: int = NOBODY) -> list[Event]:
        """Return `settled_events`, followed by the seat's own unfinished order."""
        game, events = self._now.games[0], self.settled_events(seat)
        if game["ordered"] and seat in (game["player"], SEES_ALL):
            owner = int(game["player"])
            events += _puts(game, owner, self._now.piles(0)[owner][-game["ordered"] :])
        return events

    def card_counts(self) -> tuple[list[tuple[int, ...]], int]:
        """Return each seat's cards at the start and after every n-th battle, and that n."""
        counted, self._counted = self._counted, None
        narrator, counts, every = counted or (Narrator(self._start), [self._start.counts(0)], 1)
        while narrator.skip(self._actions, until=len(counts) * every):
            counts.append(narrator.states.counts(0))
            if len(counts) > _MOST_COUNTS:
                counts, every = counts[::2], 2 * every
        self._counted = narrator, counts, every
        return counts, every
