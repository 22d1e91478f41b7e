"""The battles that `war play` prints between two decisions: all at once, or one for each key."""

import collections
from collections.abc import Iterator

from war_env.experiments.cli.keyboard import wait_for
from war_env.experiments.cli.play_screen import LEAVE, RUN_ON
from war_env.game.events import Event, seen_by
from war_env.game.game import Game
from war_env.game.story import Narrator
from war_env.render.telling import LAID, Teller, cards_line

_BATTLES_SHOWN = 12


class BattleLog:
    """Prints what `side` saw of a game, which has already run on to its next decision."""

    def __init__(self, game: Game, side: int, names: list[str], turns_cards: bool) -> None:
        self._side, self._names, self.turns_cards = side, names, turns_cards
        self._start(game)

    def _start(self, game: Game) -> None:
        self._course, self._narrator = game.course, Narrator(game.course.start)
        self._teller = Teller(game.course, self._side, self._names)
        self.latest = ""  # the line told last

    def go_back_to(self, game: Game) -> None:
        self._start(game)
        self._narrator.skip(game.course.actions)

    def _battles(self) -> Iterator[tuple[list[Event], tuple[int, ...]]]:
        """Yield the events of each unprinted battle, and each seat's card count after it."""
        events: list[Event] = []
        counts: tuple[int, ...] = ()
        for event in self._narrator.events(self._course.actions):
            if events and event.battle != events[0].battle:
                yield events, counts
                events = []
            events.append(event)
            counts = self._narrator.positions.counts(0)
        if events:
            yield events, counts

    def catch_up(self) -> None:
        """Print the battles since the last call. Raises EOFError if the players leave."""
        pending: collections.deque[list[Event]] = collections.deque(maxlen=_BATTLES_SHOWN)
        waits, count = self.turns_cards, 0
        for events, counts in self._battles():
            is_new = events[0].kind in LAID
            waits = waits and (not is_new or _wants_one_battle())
            if waits:
                self._tell(events)
                if is_new:
                    print(f"  {cards_line(self._names, counts, 'Cards')}")
            else:
                pending.append(events)
                count += 1
        if count > len(pending):
            print(f"... {count - len(pending):,} battles, and then:")
        for events in pending:
            self._tell(events)

    def _tell(self, events: list[Event]) -> None:
        self.latest = self._teller.line(list(seen_by(events, self._course.rules, self._side)))
        print(self.latest)


def _wants_one_battle() -> bool:
    key = wait_for(RUN_ON + LEAVE, f"[space] turn a card  [{RUN_ON}] run on  [{LEAVE}] leave > ")
    if key == LEAVE:
        raise EOFError
    return key == " "
