"""The public story of a game, told by playing it again one small step at a time.

The engine keeps no log, so that nobody pays for a story that they do not read.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np

from war_env.engine import state
from war_env.engine.flow import apply, step
from war_env.engine.strategies import EXTERNAL, choose_rows
from war_env.positions import FIRST_ROW, Positions


@dataclasses.dataclass(frozen=True)
class Event:
    """One thing that everyone at the table saw. docs/api.md lists the kinds."""

    kind: str
    battle: int
    seat: int | None = None
    ranks: tuple[int, ...] = ()
    layer: int | None = None


def seats_in(seats: int) -> list[int]:
    return [seat for seat in range(int(seats).bit_length()) if seats >> seat & 1]


class Narrator:
    """Follows a game from its deal, as far as it is asked to."""

    def __init__(self, start: Positions) -> None:
        self.positions = start
        self.events: list[Event] = []  # since the last action that it was given
        self.actions: list[int] = []  # those of the seats that the engine plays, too
        self.counts = [start.counts(0)]  # each seat's cards, then again after every battle
        self._given = 0
        self._started = False

    def catch_up(self, actions: list[int], battles: int) -> None:
        """Go on to where `actions` lead, which is in battle number `battles`."""
        if not self._started:
            self._started = True
            self.events = list(self._steps(None, battles))
        for action in actions[self._given :]:
            self._given += 1
            self.events = list(self._steps(action, battles))

    def retell(self, actions: list[int], battles: int) -> Iterator[Event]:
        """Every event from the deal on. `positions` stands just after each one."""
        for action in (None, *actions):
            yield from self._steps(action, battles)

    def _steps(self, action: int | None, battles: int) -> Iterator[Event]:
        """The events from `action` to the next outside decision."""
        spec, game, cards = self.positions.spec, self.positions.games[0], self.positions.cards[0]
        while game["phase"] != state.OVER:
            phase, seat, shuffles = game["phase"], int(game["player"]), game["shuffles"]
            if action is not None:
                self.actions.append(action)
                apply(spec, game, cards, action)
            elif phase == state.BETWEEN and self._learner_has_left(battles):
                return
            elif not step(spec, game, cards):
                if game["strategy"][seat] == EXTERNAL:
                    return
                action = self._strategy_action(seat)
                continue
            if phase == state.FIGHT:
                yield from self._battle(shuffles)
            elif phase == state.ORDER:
                under = self.positions.piles(0)[seat][-1]
                yield Event("put", int(game["battles"]), seat, (under,))
            elif phase == state.CAPTURE and action:
                yield Event("captured", int(game["battles"]), seat, (action,))
            action = None
            if game["phase"] == state.OVER:
                yield from self._ending()

    def _learner_has_left(self, battles: int) -> bool:
        game = self.positions.games[0]
        if game["learner"] < 0 or game["battles"] < battles:
            return False
        return not self.counts[-1][game["learner"]] and sum(map(bool, self.counts[-1])) > 1

    def _strategy_action(self, seat: int) -> int:
        rows, game, chosen = self.positions, self.positions.games[0], np.empty(1, np.int64)
        strategy, memory = int(game["strategy"][seat]), int(game["memory"][seat])
        choose_rows(rows.spec, rows.games, rows.cards, FIRST_ROW, strategy, memory, chosen)
        return int(chosen[0])

    def _battle(self, shuffles_before: int) -> Iterator[Event]:
        game = self.positions.games[0]
        battle, laid = int(game["battles"]), self.positions.laid(0)
        self.counts.append(self.positions.counts(0))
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

    def _ending(self) -> Iterator[Event]:
        game = self.positions.games[0]
        battle = int(game["battles"])
        if game["outcome"] == state.WON:
            yield Event("game_won", battle, seats_in(game["sharers"])[0])
        else:
            yield Event("game_drawn" if game["outcome"] == state.DRAWN else "game_cut", battle)
