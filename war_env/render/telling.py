"""The past of a game in words: a line for each battle."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from war_env.engine.state import NOBODY, SEES_ALL
from war_env.game.cards import face, spell
from war_env.game.game import Game
from war_env.game.game_state import GameState
from war_env.game.story import Event, Narrator
from war_env.ruleset import MAX_CARDS, Rules
from war_env.support import checks

LAID = {"face_up": "{}", "face_down": "({})", "prisoner": "{}*", "forfeit": "+{}"}
_TOLD = {
    "reshuffled": "{who} reshuffled",
    "underdog": "a face-down jack turned the war",
    "won": "{who} won",
    "captured": "{who} captured {cards}",
    "put": "{who} put {cards} under",
    "restarted": "too few cards for the war, so all were dealt again",
    "game_won": "{who} won the game",
    "game_drawn": "the game is a draw",
    "game_cut": "the game is cut short",
}
LEGEND = "(K) lay face down, K* was a prisoner, +K was forfeited"

_MOST_ACTIONS_IN_A_BATTLE = 2 * MAX_CARDS


def short_name(name: str, longest: int = 60) -> str:
    """A user's name as text within a line."""
    name = " ".join(checks.printable(name[: 4 * longest]).split())
    return name if len(name) <= longest else name[: longest - 3] + "..."


def seat_names(players: int, names: Sequence[str] = ()) -> list[str]:
    """What to call each seat. Those of one name are told apart by their numbers."""
    short = [short_name(name, 24) or "seat" for name in names] or ["seat"] * players
    return [
        f"{name} {seat}" if name == "seat" or short.count(name) > 1 else name
        for seat, name in enumerate(short)
    ]


def cards_line(names: Sequence[str], counts: Sequence[int], label: str = "Cards at the end") -> str:
    pairs = zip(names, counts, strict=True)
    return f"{label}: {', '.join(f'{count} for {name}' for name, count in pairs)}"


def _rounds(laid: list[Event]) -> list[list[Event]]:
    """The opening, then each round of war. A forfeit stays with the last."""
    rounds: list[list[Event]] = []
    hiding: set[int | None] = set()  # who laid the layer before, if that lay face down
    for _, cards in itertools.groupby(laid, lambda event: event.layer):
        layer = list(cards)
        seats = {event.seat for event in layer}
        if not rounds or (layer[0].kind != "forfeit" and not hiding & seats):
            rounds.append([])
        rounds[-1] += layer
        hiding = seats if layer[0].kind == "face_down" else set()
    return rounds


def _seat_against_seat(rules: Rules, laid: list[Event]) -> str:
    by_seat: dict[int | None, list[str]] = {}
    for event in laid:
        card = LAID[event.kind].format(face(rules, event.ranks[0]))
        by_seat.setdefault(event.seat, []).append(card)
    return " v ".join(" ".join(by_seat.get(seat, ["-"])) for seat in range(rules.players))


class Teller:
    """Puts the events of one game into words, as `side` saw them. Battles come in their order."""

    def __init__(self, state: GameState, side: int = NOBODY, names: Sequence[str] = ()) -> None:
        self._state, self._side = state, side
        self._names = seat_names(state.rules.players, names)
        self._narrator = Narrator(state.start)  # a war in which nothing is laid has no event

    def lines(self, events: Iterable[Event]) -> Iterator[str]:
        for _, of_one_battle in itertools.groupby(events, lambda event: event.battle):
            yield self.line(list(of_one_battle))

    def line(self, events: list[Event]) -> str:
        rules, battle, parts = self._state.rules, events[0].battle, []
        for is_laid, group in itertools.groupby(events, lambda event: event.kind in LAID):
            if not is_laid:
                runs = itertools.groupby(group, lambda event: event.kind)
                parts += [self._deed(kind, list(run)) for kind, run in runs]
                continue
            rounds = _rounds(list(group))
            parts.append(", war: ".join(_seat_against_seat(rules, laid) for laid in rounds))
            earlier = self._wars_until(battle - 1)
            unlaid = self._wars_until(battle) - earlier - (len(rounds) - 1)
            if unlaid > sum(event.kind == "restarted" for event in events):
                parts.append("too few cards for a war")
        return f"Battle {battle}: {'; '.join(parts)}"

    def _deed(self, kind: str, run: list[Event]) -> str:
        rules, seats = self._state.rules, [event.seat for event in run if event.seat is not None]
        ranks = [rank for event in run for rank in event.ranks]
        cards = spell(rules, ranks)
        is_secret = kind == "put" and rules.secret_order and self._side not in (SEES_ALL, seats[0])
        return _TOLD[kind].format(
            who=" and ".join(self._names[seat] for seat in dict.fromkeys(seats)),
            cards=f"{{{cards}}}" if is_secret and len(set(ranks)) > 1 else cards,
        )

    def _wars_until(self, battle: int) -> int:
        narrator, game = self._narrator, self._narrator.states.games[0]
        if (missing := battle - int(game["battles"])) > 0:
            # No more actions than it can need, since each call copies them.
            stop = narrator.used + missing * _MOST_ACTIONS_IN_A_BATTLE
            narrator.follow(self._state.actions[narrator.used : stop], until=battle)
        return int(game["wars"])


def tell(game: Game) -> Iterator[str]:
    """A game in words, as far as it has come: one line for each battle.

    Cards are named by their faces. (K) lay face down, K* was a prisoner and +K was forfeited.
    {K 5} went under a pile in a secret order.

    Args:
        game: A `Game`. An env's is `env.unwrapped.game`.

    Example:
        >>> game = war_env.Game(deal="A 3 K 2 / 6 3 Q 9")
        >>> game.apply(13)
        >>> print(*war_env.tell(game), sep="\\n")
        Battle 1: A v 6; seat 0 won; seat 0 put A 6 under
        Battle 2: 3 v 3, war: (K) 2 v (Q) 9; seat 1 won
    """
    checks.instance_of("game", game, Game)
    return Teller(game.state).lines(game.story())
