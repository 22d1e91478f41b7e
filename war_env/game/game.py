"""One game, a decision at a time."""

import copy
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from war_env import migrations
from war_env.engine import state as engine_state
from war_env.engine.rng import stream_key
from war_env.engine.rules.payoffs import write_payoff_table
from war_env.engine.state import Array
from war_env.game.deals import Deal
from war_env.game.game_state import GameState, resampled
from war_env.game.seeds import check_seed, fresh_seed
from war_env.game.story import Event, seats_in
from war_env.observation import layout
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks


@cache
def payoff_table(players: int) -> Array:
    """Everyone's payoff, for each set of seats that can share a game."""
    table = np.empty((1 << players, players))
    write_payoff_table(players, table)
    return table


@migrations.stored
class Game:
    """A game of War that stands at a real decision, or is over.

    Whatever leaves no choice is played at once, so a new game has fought its first battle.

    Args:
        rules: `Rules`, or a preset's name.
        seed: Stands for a numbered sequence of games. None draws one.
        deal: Replaces the shuffle: each seat's ranks from the top, or what `read_deal` takes.
        index: Which game of the seed this is, counted as in `simulate`.
        stream: "evaluation", "training" or "validation": three unrelated sequences of a seed.

    Attributes:
        rules: The `Rules` that it is played under.

    Example:
        >>> game = war_env.Game("classic", deal=[[13, 2], [5, 7]])
        >>> game.player, game.phase, game.legal_actions()
        (0, 'order', [5, 13])
        >>> game.apply(13)
        >>> game.piles[0]
        [13, 5]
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
        self.state = GameState(make_rules(rules), seed, deal, index, stream)
        self.rules = self.state.rules

    def __getstate__(self) -> dict[str, Any]:
        return {"format": migrations.FORMAT, "game": self.state}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.state = migrations.upgraded(self, saved)["game"]
        self.rules = self.state.rules

    def __copy__(self) -> "Game":
        state = copy.copy(self.state)
        state.states.episodes[:] = 0  # to a stateful agent it is another game
        return game_of(state, type(self))

    def copy(self) -> "Game":
        """An independent copy, with the same position and random state.

        Example:
            >>> game = war_env.Game(deal=[[13, 2], [5, 7]])
            >>> game.copy().apply(13)
            >>> game.battles
            1
        """
        return copy.copy(self)

    def __repr__(self) -> str:
        status = "over" if self.over else f"seat {self.player} to {self.phase}"
        return f"<Game after {self.battles} battles, {status}>"

    # Deciding

    @property
    def player(self) -> int | None:
        """The seat that is to decide; None when the game is over."""
        turn = self.state.turn
        return turn if turn >= 0 else None

    @property
    def phase(self) -> str | None:
        """What is to be decided: "play", "capture" or "order"; None when the game is over."""
        with self.state.lock:
            return None if self.over else engine_state.PHASE_NAMES[self.state.record["phase"]]

    def legal_actions(self) -> list[int]:
        """The actions that `apply` takes, from the lowest; none when the game is over.

        Example:
            >>> war_env.Game(deal=[[13, 2], [5, 7]]).legal_actions()
            [5, 13]
        """
        with self.state.lock:
            return self.state.legal_actions()

    def apply(self, action: int) -> None:
        """Take a legal action and play on to the next real decision.

        Args:
            action: A rank. To "order", the card of the pot that goes under the pile next. To
                "capture", the prisoner to take, or 0 for none. To "play", the prisoner to lay,
                or 0 for the top of the pile.

        Raises:
            ValueError: If it is illegal. The game is then as it was.

        Example:
            >>> game = war_env.Game(deal=[[13, 2], [5, 7]])
            >>> game.apply(5)
            >>> game.piles[0]
            [5, 13]
        """
        state = self.state
        with state.lock:
            if state.over:
                raise ValueError("the game is over, so no action is legal")
            before = state.snapshot()
            try:
                state.submit(action, strict=True)
            except BaseException:
                state.restore(before)
                raise

    # The result

    @property
    def over(self) -> bool:
        """Whether the game is won, drawn or cut short."""
        return self.state.over

    @property
    def truncated(self) -> bool:
        """Whether the game was cut short by `max_battles`."""
        return self.state.is_cut

    @property
    def winners(self) -> list[int]:
        """One seat, or several after a draw. Empty in a game that goes on or was cut short."""
        with self.state.lock:
            return [] if self.truncated else seats_in(self.state.record["sharers"])

    @property
    def payoffs(self) -> list[float]:
        """Each seat's payoff; zeros until the game is over."""
        if not self.over:
            return [0.0] * self.rules.players
        return list(payoff_table(self.rules.players)[self.state.still_in].tolist())

    @property
    def battles(self) -> int:
        """The battles fought so far. One with wars in it counts once."""
        return int(self.state.record["battles"])

    @property
    def wars(self) -> int:
        """The wars fought so far."""
        return int(self.state.record["wars"])

    # The cards

    @property
    def piles(self) -> list[list[int]]:
        """Each seat's pile from the top, unseen cards included: this is no view."""
        with self.state.lock:
            return self.state.states.piles(0)

    @property
    def won(self) -> list[list[int]]:
        """Each seat's won cards that wait for a reshuffle, or are set aside."""
        with self.state.lock:
            return self.state.states.won(0)

    @property
    def prisoners(self) -> list[list[int]]:
        """The ranks of each seat's prisoners."""
        with self.state.lock:
            return self.state.states.prisoners(0)

    @property
    def pot(self) -> list[tuple[int, int]]:
        """The seat and rank of each card that is still in the pot, in the order laid."""
        with self.state.lock:
            laid = self.state.states.laid(0)
        return [(card.seat, card.rank) for card in laid if not card.taken]

    # What the players know

    def observe(self, seat: int, view: str = "counting", history: int = 0) -> Array:
        """What a seat sees, as a float32 vector in [0, 1]; `war_env.decode` names its fields.

        Args:
            seat: Who looks.
            view: "table" is what lies on the table. "cards" adds all that a perfect memory knows,
                and the rules; "counting" adds that memory and a forecast; "open" shows every card.
            history: Adds the last so many cards put under any pile; at most 128.

        Example:
            >>> war_env.Game("classic").observe(0).shape
            (235,)
        """
        seat = self._check_seat(seat)
        with self.state.lock:
            return self.state.observe(seat, layout(self.rules, view, history))[0]

    @property
    def events(self) -> list[Event]:
        """What everyone saw happen since the last action."""
        with self.state.lock:
            return self.state.story.recent_events()

    def events_for(self, seat: int) -> list[Event]:
        """`events`, with the secret orders of one seat as they were.

        Under `secret_order`, `events` lists a pot only once all of it is under the pile, from its
        highest rank down.

        Args:
            seat: Whose own orders are shown.

        Example:
            >>> game = war_env.Game("secret", deal=[[13, 2], [5, 7]])
            >>> game.apply(5)
            >>> game.events[0].ranks, game.events_for(0)[0].ranks
            ((13,), (5,))
        """
        seat = self._check_seat(seat)
        with self.state.lock:
            return self.state.story.recent_events(seat)

    def resample(self, seat: int, seed: int | None = 0) -> "Game":
        """A game that `seat` cannot tell from this one: all that it does not know is drawn anew.

        Unseen cards, those out of play too, and rivals' packets are shuffled. Secret picks are
        drawn evenly, a rival's unfinished secret order starts again, and the random keys are new.
        You decide for every seat of it, and it cannot be saved as a replay.

        Args:
            seat: Whose knowledge is kept. Nothing else of this game bears on the result.
            seed: Which of the games that fit. None draws one.

        Example:
            >>> game = war_env.Game("classic")
            >>> world = game.resample(0, seed=1)
            >>> (world.observe(0) == game.observe(0)).all().item(), world.piles == game.piles
            (True, False)
        """
        seat, state = self._check_seat(seat), self.state
        key = stream_key(fresh_seed() if seed is None else check_seed(seed), "resampling")
        with state.lock:
            before = state.story.settled_events(seat)
            return game_of(resampled(state.states, 0, seat, key, before))

    def _check_seat(self, seat: int) -> int:
        return checks.whole_number("seat", seat, 0, self.rules.players - 1)

    def story(self) -> Iterator[Event]:
        """Every `Event` from the deal to where the game stands at this call.

        They are made one at a time, and the game may go on meanwhile.

        Example:
            >>> game = war_env.Game(deal=[[13, 2], [5, 7]])
            >>> [(event.kind, event.seat) for event in game.story()]
            [('face_up', 0), ('face_up', 1), ('won', 0)]
        """
        with self.state.lock:
            return self.state.story.all_events()


def game_of(state: GameState, kind: type[Game] = Game) -> Game:
    game = kind.__new__(kind)
    game.state, game.rules = state, state.rules
    return game
