"""What happens at the table, as users are told of it."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from war_env import migrations
from war_env.engine.state import SEES_ALL
from war_env.ruleset import Rules


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Event:
    """One thing that everyone at the table saw.

    Args:
        kind: What happened.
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
    """With each rival's secret order replaced by that from the highest rank down."""
    if not rules.secret_order or seat == SEES_ALL:
        yield from events
        return
    for is_secret, run in itertools.groupby(events, lambda e: e.kind == "put" and e.seat != seat):
        if is_secret:
            yield from sorted(run, key=lambda event: -event.ranks[0])
        else:
            yield from run
