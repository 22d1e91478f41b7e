"""One game, a decision at a time."""

import copy
from functools import cache
from typing import Any

import numpy as np

from war_env.engine import state
from war_env.engine.rules.payoffs import write_payoff_table
from war_env.engine.state import Array
from war_env.game.course import Course
from war_env.game.deals import Deal
from war_env.game.story import Event, seats_in
from war_env.observation import layout
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks, moved


@cache
def payoff_table(players: int) -> Array:
    """Everyone's payoff, for each set of seats that can share a game."""
    table = np.empty((1 << players, players))
    write_payoff_table(players, table)
    return table


@moved.stored
class Game:
    """A game of War that stands at a real decision, or is over.

    It is game number `index` of `seed`, the same as in `simulate`. A `deal` replaces the shuffle.
    """

    def __init__(
        self,
        rules: Rules | str = "classic",
        seed: int | None = 0,
        deal: Deal | None = None,
        *,
        index: int = 0,
        stream: str = "evaluation",
    ) -> None:
        self.course = Course(make_rules(rules), seed, deal, index, stream)
        self.rules = self.course.rules

    def __setstate__(self, saved: dict[str, Any]) -> None:
        course = saved.get("course")
        if course is None:  # release 0.1.0 kept it all here
            course = Course.__new__(Course)
            course.__setstate__({name.lstrip("_"): value for name, value in saved.items()})
        self.course, self.rules = course, course.rules

    def __copy__(self) -> "Game":
        course = copy.copy(self.course)
        course.positions.episodes[:] = 0  # to a stateful agent it is another game
        return game_of(course, type(self))

    def copy(self) -> "Game":
        """The same position, dice included, apart from this game."""
        return copy.copy(self)

    def __repr__(self) -> str:
        status = "over" if self.over else f"seat {self.player} to {self.phase}"
        return f"<Game after {self.battles} battles, {status}>"

    # Deciding

    @property
    def player(self) -> int | None:
        """The seat that is to decide; None when the game is over."""
        turn = self.course.turn
        return turn if turn >= 0 else None

    @property
    def phase(self) -> str | None:
        """What is to be decided: "play", "capture" or "order"; None when the game is over."""
        with self.course.lock:
            return None if self.over else state.PHASE_NAMES[self.course.record["phase"]]

    def legal_actions(self) -> list[int]:
        with self.course.lock:
            return self.course.legal_actions()

    def apply(self, action: int) -> None:
        """Take a legal action and play on to the next real decision."""
        course = self.course
        with course.lock:
            if course.over:
                raise ValueError("the game is over, so no action is legal")
            before = course.snapshot()
            try:
                course.submit(action, strict=True)
            except BaseException:
                course.restore(before)
                raise

    # The result

    @property
    def over(self) -> bool:
        return self.course.over

    @property
    def truncated(self) -> bool:
        """Whether the game was cut short by `max_battles`."""
        return self.course.is_cut

    @property
    def winners(self) -> list[int]:
        """One seat, or several after a draw. Empty in a game that goes on or was cut short."""
        with self.course.lock:
            return [] if self.truncated else seats_in(self.course.record["sharers"])

    @property
    def payoffs(self) -> list[float]:
        """Each seat's payoff; zeros until the game is over."""
        if not self.over:
            return [0.0] * self.rules.players
        return list(payoff_table(self.rules.players)[self.course.still_in].tolist())

    @property
    def battles(self) -> int:
        return int(self.course.record["battles"])

    @property
    def wars(self) -> int:
        return int(self.course.record["wars"])

    # The cards

    @property
    def piles(self) -> list[list[int]]:
        """Each seat's pile from the top, unseen cards included: this is no view."""
        with self.course.lock:
            return self.course.positions.piles(0)

    @property
    def won(self) -> list[list[int]]:
        """Each seat's won cards that wait for a reshuffle, or are set aside."""
        with self.course.lock:
            return self.course.positions.won(0)

    @property
    def prisoners(self) -> list[list[int]]:
        with self.course.lock:
            return self.course.positions.prisoners(0)

    @property
    def pot(self) -> list[tuple[int, int]]:
        """The seat and rank of each card that is still in the pot, in the order laid."""
        with self.course.lock:
            laid = self.course.positions.laid(0)
        return [(card.seat, card.rank) for card in laid if not card.taken]

    # What the players know

    def observe(self, seat: int, view: str = "counting", history: int = 0) -> Array:
        """The observation vector of a seat; `war_env.decode` names its fields."""
        seat = checks.whole_number("seat", seat, 0, self.rules.players - 1)
        with self.course.lock:
            return self.course.look(seat, layout(self.rules, view, history))[0]

    @property
    def events(self) -> list[Event]:
        """What everyone saw happen since the last action."""
        with self.course.lock:
            return self.course.story.recent_events()


def game_of(course: Course, kind: type[Game] = Game) -> Game:
    game = kind.__new__(kind)
    game.course, game.rules = course, course.rules
    return game
