"""What there is to show, as plain data for the text and the picture alike."""

import dataclasses
from collections.abc import Iterator

from war_env.engine import state
from war_env.game import Game
from war_env.positions import LaidCard, Positions
from war_env.ruleset import Rules
from war_env.story import Event, Narrator, seats_in

_ASKED = {state.PLAY: "play a card", state.CAPTURE: "capture", state.ORDER: "order the pot"}


@dataclasses.dataclass(frozen=True)
class Scene:
    rules: Rules
    battles: int
    wars: int
    player: int | None
    status: str
    piles: list[list[int]]  # 0 for a card that the view hides
    won: list[list[int]]
    prisoners: list[list[int]]
    pot: list[LaidCard]
    counts: list[tuple[int, ...]]  # each seat's cards over time; the last entry is now
    events: list[Event]


@dataclasses.dataclass(frozen=True)
class CasinoScene:
    own: list[int]
    dealer: list[int]
    unseen: list[int]
    suits: int
    winnings: list[float]  # in all, after each hand
    status: str


def _status(positions: Positions, row: int) -> str:
    game = positions.games[row]
    if game["phase"] in _ASKED:
        return f"Seat {game['player']} to {_ASKED[game['phase']]}"
    if game["phase"] != state.OVER:
        return f"Seat {game['learner']} is out" if game["learner"] >= 0 else "Between battles"
    seats = ", ".join(map(str, seats_in(game["sharers"])))
    if game["outcome"] == state.WON:
        return f"Seat {seats} wins"
    return f"A draw among seats {seats}" if game["outcome"] == state.DRAWN else "Cut short"


def scene_of_row(positions: Positions, row: int, view: str) -> Scene:
    """One game of a batch, which keeps no past."""
    game = positions.games[row]
    won = positions.won(row)
    return Scene(
        rules=positions.rules,
        battles=int(game["battles"]),
        wars=int(game["wars"]),
        player=int(game["player"]) if game["phase"] in _ASKED else None,
        status=_status(positions, row),
        piles=positions.piles_in_view(row, view),
        won=[[0] * len(cards) if view == "table" else sorted(cards) for cards in won],
        prisoners=positions.prisoners(row),
        pot=positions.laid(row),
        counts=[positions.counts(row)],
        events=[],
    )


def scene_of(game: Game, view: str) -> Scene:
    story = game._story()
    scene = scene_of_row(game._positions, 0, view)
    return dataclasses.replace(scene, counts=story.counts, events=story.events)


def battle_scenes(game: Game, view: str, every: int) -> Iterator[Scene]:
    """Each `every`th battle of a game just as it is won, then the game as it stands."""
    narrator = Narrator(game._start.copy())
    for event in narrator.retell(game._actions, game.battles):
        if event.kind == "won" and (event.battle - 1) % every == 0:
            scene = scene_of_row(narrator.positions, 0, view)
            yield dataclasses.replace(
                scene,
                player=event.seat,
                status=f"Seat {event.seat} takes the pot",
                pot=[card._replace(taken=False) for card in scene.pot],
                counts=narrator.counts,
            )
    yield scene_of(game, view)
