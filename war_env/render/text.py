"""Games in words."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from war_env.game.cards import face, faces, spell
from war_env.game.events import Event
from war_env.game.game import Game
from war_env.render.scene import CasinoScene, Scene
from war_env.ruleset import Rules
from war_env.support import checks

_LAID = {"face_up": "{}", "face_down": "({})", "prisoner": "{}*", "forfeit": "+{}"}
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


def seat_name(seat: int) -> str:
    return f"seat {seat}"


def _laid(rules: Rules, events: list[Event]) -> str:
    """The cards of a battle, seat against seat."""
    by_seat: dict[int, list[str]] = {}
    for event in events:
        card = _LAID[event.kind].format(face(rules, event.ranks[0]))
        by_seat.setdefault(event.seat or 0, []).append(card)
    return " v ".join(" ".join(by_seat.get(seat, ["-"])) for seat in range(rules.players))


def tell(game: Game) -> Iterator[str]:
    """A game in words, as far as it has come: one line for each battle.

    Cards are named by their faces. (K) lay face down, K* was a prisoner and +K was forfeited.

    Args:
        game: A `Game`. An env's is `env.unwrapped.game`.

    Example:
        >>> game = war_env.Game(deal="A 3 / 6 8")
        >>> game.apply(13)
        >>> print(*war_env.tell(game), sep="\\n")
        Battle 1: A v 6; seat 0 won; seat 0 put A 6 under
        Battle 2: 3 v 8; seat 1 won
    """
    checks.instance_of("game", game, Game)
    return tell_events(game.rules, game.story())


def tell_events(
    rules: Rules, events: Iterable[Event], name: Callable[[int], str] = seat_name
) -> Iterator[str]:
    """One line for each battle."""
    for battle, its_events in itertools.groupby(events, lambda event: event.battle):
        parts = []
        for kind, group in itertools.groupby(
            its_events, lambda event: "laid" if event.kind in _LAID else event.kind
        ):
            run = list(group)
            if kind == "laid":
                parts.append(_laid(rules, run))
                continue
            who = " and ".join(dict.fromkeys(name(e.seat) for e in run if e.seat is not None))
            cards = spell(rules, [rank for event in run for rank in event.ranks])
            parts.append(_TOLD[kind].format(who=who, cards=cards))
        yield f"Battle {battle}: {'; '.join(parts)}"


def describe(scene: Scene | CasinoScene) -> str:
    if isinstance(scene, CasinoScene):
        return _describe_casino(scene)
    rules = scene.rules
    lines = list(tell_events(rules, scene.events()))
    for seat in range(rules.players):
        marker = ">" if seat == scene.player else " "
        parts = [
            f"{marker} seat {seat} [{len(scene.piles[seat])}] {spell(rules, scene.piles[seat])}"
        ]
        for label, cards in (("won", scene.won[seat]), ("prisoners", scene.prisoners[seat])):
            if cards:
                parts.append(f"{label}: {spell(rules, cards)}")
        lines.append(" | ".join(parts).rstrip())
    pot = [card.rank for card in scene.pot if not card.taken]
    if pot:
        lines.append(f"  pot: {spell(rules, pot)}")
    lines.append(f"{scene.status} (battles: {scene.battles}, wars: {scene.wars})")
    return "\n".join(lines)


def _describe_casino(scene: CasinoScene) -> str:
    names = faces(len(scene.unseen))
    own, dealer = (" ".join(names[rank - 1] for rank in hand) for hand in (scene.own, scene.dealer))
    unseen = " ".join(f"{name}:{count}" for name, count in zip(names, scene.unseen, strict=True))
    lines = [f"Hand {len(scene.winnings) - 1}: you {own}, dealer {dealer}"] if scene.own else []
    lines += [f"Unseen: {unseen}", f"Winnings {scene.winnings[-1]:+g}; {scene.status}"]
    return "\n".join(lines)
