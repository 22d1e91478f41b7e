"""What there is to show, as plain data for the text and the picture alike."""

import dataclasses
from collections.abc import Iterator

from war_env.engine import state
from war_env.game.game import Game
from war_env.game.game_state import GameState
from war_env.game.state_batch import LaidCard, StateBatch
from war_env.game.story import Narrator, seats_in
from war_env.ruleset import Rules

_ASKED = {state.PLAY: "play a card", state.CAPTURE: "capture", state.ORDER: "order the pot"}


@dataclasses.dataclass(frozen=True)
class Scene:
    rules: Rules
    battles: int
    wars: int
    player: int | None
    status: str
    side: int  # whose secret orders show: a seat's, NOBODY's, or with SEES_ALL everyone's
    piles: list[list[int]]  # 0 for a card that the view hides; a rival's packet is sorted
    packets: list[list[tuple[int, int]]]  # in each pile, their starts and stops
    won: list[list[int]]
    prisoners: list[list[int]]
    pot: list[LaidCard]
    held: tuple[int, ...]
    state: GameState | None = None  # a game of a batch keeps no past

    def knows_order_of(self, seat: int) -> bool:
        return self.side in (seat, state.SEES_ALL)

    def counts(self) -> tuple[list[tuple[int, ...]], int]:
        """Return each seat's cards after every n-th battle so far, and that n."""
        if not self.state:
            return [self.held], 1
        counts, every = self.state.story.card_counts()
        return counts[: self.battles // every + 1], every


@dataclasses.dataclass(frozen=True)
class CasinoScene:
    own: list[int]
    dealer: list[int]
    unseen: list[int]
    suits: int
    winnings: list[float]  # in all, after each hand
    status: str
    counting: bool  # whether the view shows `unseen`


def _status(states: StateBatch, row: int) -> str:
    game = states.games[row]
    if game["phase"] in _ASKED:
        return f"Seat {game['player']} to {_ASKED[game['phase']]}"
    if game["phase"] != state.OVER:
        return f"Seat {game['learner']} is out" if game["learner"] >= 0 else "Between battles"
    seats = ", ".join(map(str, seats_in(game["sharers"])))
    if game["outcome"] == state.WON:
        return f"Seat {seats} wins"
    return f"A draw among seats {seats}" if game["outcome"] == state.DRAWN else "Cut short"


def _side(states: StateBatch, row: int) -> int:
    """Return whose knowledge is shown: the learner's, the deciding seat's, or at the end all's."""
    game = states.games[row]
    if game["phase"] == state.OVER:
        return state.NOBODY
    return int(game["learner"] if game["learner"] >= 0 else game["player"])


def scene_of_row(states: StateBatch, row: int, view: str, side: int | None = None) -> Scene:
    """Return a game as the seat `side` knows it, by default the learner or the seat to decide."""
    side = state.SEES_ALL if view == "open" else _side(states, row) if side is None else side
    packets: list[list[tuple[int, int]]] = [[] for _ in range(states.rules.players)]
    if states.rules.secret_order and view != "open":
        states, row = states.as_known_to(row, side), 0
    if states.rules.secret_order and view != "table":
        places = states.possible_places(row, state.NOBODY)
        packets = [sorted({span for span in own if span[1] > span[0] + 1}) for own in places]
    game = states.games[row]
    won = states.won(row)
    return Scene(
        rules=states.rules,
        battles=int(game["battles"]),
        wars=int(game["wars"]),
        player=int(game["player"]) if game["phase"] in _ASKED else None,
        status=_status(states, row),
        side=side,
        piles=states.piles_in_view(row, view, state.SEES_ALL),  # the secrets are sorted away
        packets=packets,
        won=[[0] * len(cards) if view == "table" else sorted(cards) for cards in won],
        prisoners=states.prisoners(row),
        pot=states.laid(row),
        held=states.counts(row),
    )


def scene_of(game: Game, view: str, side: int | None = None) -> Scene:
    scene = scene_of_row(game.state.states, 0, view, side)
    return dataclasses.replace(scene, state=game.state)


def battle_scenes(game: Game, view: str, every: int) -> Iterator[Scene]:
    """Yield the public scene of each `every`th battle as it is won, and then the latest one."""
    narrator = Narrator(game.state.start)
    for battle in range(1, game.battles + 1, every):
        narrator.skip(game.state.actions, until=battle)
        winner = int(narrator.states.games["player"][0])
        if winner >= 0:
            scene = scene_of_row(narrator.states, 0, view, state.NOBODY)
            yield dataclasses.replace(
                scene,
                player=winner,
                status=f"Seat {winner} takes the pot",
                pot=[card._replace(taken=False) for card in scene.pot],
                state=game.state,
            )
    yield scene_of(game, view, state.NOBODY)
