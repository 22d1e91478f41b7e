"""One game, a decision at a time."""

import contextlib
import copy
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from war_env import checks
from war_env.deals import Deal, encode_deal, read_deal
from war_env.engine import dealing, state
from war_env.engine.play import FINISHED, PAUSED
from war_env.engine.single import NO_ACTION, look, take_turn
from war_env.engine.state import MAX_HISTORY, Array, Record
from war_env.engine.turns import take_seats
from war_env.observation import Layout, layout
from war_env.positions import Positions
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.seeds import check_seed, fresh_seed, key_for
from war_env.story import Event, Narrator, seats_in

MAX_INDEX = 2**62


@cache
def payoff_table(players: int) -> Array:
    """Everyone's payoff, for each set of seats that can share a game."""
    shares = (np.arange(1 << players)[:, None] >> np.arange(players)) & 1
    sharers = np.maximum(shares.sum(axis=1, keepdims=True), 1)
    return (shares * players / sharers - 1) / (players - 1)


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
        _seating: Record = None,
    ) -> None:
        self.rules = make_rules(rules)
        self._seed = fresh_seed() if seed is None else check_seed(seed)
        self._index = checks.whole_number("index", index, 0, MAX_INDEX)
        self._stream = stream
        self._deal = None if deal is None else read_deal(deal, self.rules)
        self._positions = Positions(self.rules, 1, MAX_HISTORY)
        self._bind()
        key = key_for(self._seed, stream)
        spec, cards = self._positions.spec, self._positions.cards[0]
        dealing.deal(spec, self._record, cards, key, self._index, encode_deal(self._deal))
        if _seating is not None:
            take_seats(spec, self._record, _seating)
        self._start = self._positions.copy()
        self._actions: list[int] = []
        self._narrator: Narrator | None = None
        self._play(NO_ACTION)

    def _bind(self) -> None:
        self._record = self._positions.games[0]
        self._state = (self._positions.specs, self._positions.games, self._positions.cards)

    def __getstate__(self) -> dict[str, Any]:
        views = ("_record", "_state")
        return {name: value for name, value in vars(self).items() if name not in views}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self._positions = self._positions.copy()
        self._actions = list(self._actions)
        self._narrator = None
        self._bind()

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
        return self._turn if self._turn >= 0 else None

    @property
    def phase(self) -> str | None:
        """What is to be decided: "play", "capture" or "order"; None when the game is over."""
        return state.PHASE_NAMES[self._record["phase"]] if self._turn >= 0 else None

    def legal_actions(self) -> list[int]:
        if self.over:
            return []
        return self._look(self._turn, layout(self.rules, "table"))[1].nonzero()[0].tolist()

    def apply(self, action: int) -> None:
        """Take a legal action and play on to the next real decision."""
        if self.over:
            raise ValueError("the game is over, so no action is legal")
        self._submit(action, strict=True)

    def _submit(self, action: Any, strict: bool) -> bool:
        """Take the action or, unless `strict`, the nearest legal one. Returns if it was illegal."""
        action = check_action(action, self.rules.ranks)
        was_over = self.over
        legal = self._play(action, strict)
        if strict and legal != action:
            allowed = self.legal_actions() or [0]
            raise ValueError(f"action {action} is not legal now; the legal ones are {allowed}")
        if not was_over:
            self._actions.append(legal)
        return legal != action

    def _play(self, action: int, strict: bool = False) -> int:
        legal, self._turn, self._still_in = take_turn(*self._state, action, strict)
        while self._turn == -PAUSED:
            _, self._turn, self._still_in = take_turn(*self._state, NO_ACTION, False)
        return legal

    @contextlib.contextmanager
    def _undo_on_error(self) -> Iterator[None]:
        games, cards = self._positions.games, self._positions.cards
        saved_games, saved_cards, actions = games.copy(), cards.copy(), len(self._actions)
        try:
            yield
        except BaseException:
            games[:], cards[:] = saved_games, saved_cards
            del self._actions[actions:]
            self._narrator = None
            self._play(NO_ACTION)
            raise

    # The result

    @property
    def over(self) -> bool:
        return self._turn == -FINISHED

    @property
    def truncated(self) -> bool:
        """Whether the game was cut short by `max_battles`."""
        return self.over and bool(self._record["outcome"] == state.CUT)

    @property
    def winners(self) -> list[int]:
        """One seat, or several after a draw. Empty in a game that goes on or was cut short."""
        return [] if self.truncated else seats_in(self._record["sharers"])

    @property
    def payoffs(self) -> list[float]:
        """Each seat's payoff; zeros until the game is over."""
        if not self.over:
            return [0.0] * self.rules.players
        return list(payoff_table(self.rules.players)[self._still_in].tolist())

    @property
    def battles(self) -> int:
        return int(self._record["battles"])

    @property
    def wars(self) -> int:
        return int(self._record["wars"])

    # The cards

    @property
    def piles(self) -> list[list[int]]:
        """Each seat's pile from the top, unseen cards included: this is no view."""
        return self._positions.piles(0)

    @property
    def won(self) -> list[list[int]]:
        """Each seat's won cards that wait for a reshuffle, or are set aside."""
        return self._positions.won(0)

    @property
    def prisoners(self) -> list[list[int]]:
        return self._positions.prisoners(0)

    @property
    def pot(self) -> list[tuple[int, int]]:
        """The seat and rank of each card that is still in the pot, in the order laid."""
        return [(card.seat, card.rank) for card in self._positions.laid(0) if not card.taken]

    # What the players know

    def observe(self, seat: int, view: str = "counting", history: int = 0) -> Array:
        """The observation vector of a seat; `war_env.decode` names its fields."""
        seat = checks.whole_number("seat", seat, 0, self.rules.players - 1)
        return self._look(seat, layout(self.rules, view, history))[0]

    def _look(self, seat: int, fields: Layout) -> tuple[Array, Array]:
        """A seat's observation and mask."""
        seen = np.empty((1, fields.size), np.float32)
        masks = np.empty((1, self.rules.ranks + 1), np.int8)
        look(*self._state, seat, fields.sights, seen, masks)
        return seen[0], masks[0]

    @property
    def events(self) -> list[Event]:
        """What everyone saw happen since the last action."""
        return list(self._story().events)

    def _all_events(self) -> Iterator[Event]:
        return Narrator(self._start.copy()).retell(self._actions, self.battles)

    def _story(self) -> Narrator:
        if self._narrator is None:
            self._narrator = Narrator(self._start.copy())
        self._narrator.catch_up(self._actions, self.battles)
        return self._narrator


def check_action(action: Any, highest: int) -> int:
    """An action as a plain int, if it is in the action space."""
    if type(action) is int and 0 <= action <= highest:
        return action
    if getattr(action, "shape", None) == ():
        action = action.item()  # a numpy or torch scalar
    return checks.whole_number("an action", action, 0, highest)
