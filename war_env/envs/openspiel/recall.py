"""What a seat has seen of the moves so far. The secrets are the coming picks, and secret orders."""

from collections.abc import Iterable, Iterator
from typing import Any

from war_env.engine.state import SEES_ALL
from war_env.game import tree
from war_env.game.tree import Node

Step = tuple[Node, int]  # a node, and the action taken there

_SECRET = "*"


def note_of_move(before: Node, after: Node) -> str:
    """Return a line that says whether a move was secret, and which battles it led to."""
    mark = _SECRET if before.is_secret_order else ""
    return f"{mark}{'' if after is before else after.fought}\n"


def words_for(seat: int, moves: Iterable[tuple[int, int, str]]) -> Iterator[str]:
    """Yield what `seat` saw of some moves, each given as its player, action and note.

    A rival's secret order leaves no word, since even the number of words would reveal something.
    """
    for player, action, note in moves:
        if seat in (player, SEES_ALL) or not note.startswith(_SECRET):
            yield str(action)
        if battles := note.strip(f"{_SECRET}\n"):
            yield battles


def recall(war: Any, seat: int) -> list[str]:
    """The words of a state's history. A rival's pick for the coming battle is a "?"."""
    history = war.full_history()
    notes = war._notes.splitlines() or [""] * len(history)
    moves = [(move.player, move.action, note) for move, note in zip(history, notes, strict=True)]
    first_pick = len(moves) - len(war._node.secret)
    picks = (str(pick) if seat in (who, SEES_ALL) else "?" for who, pick, _ in moves[first_pick:])
    return [*words_for(seat, moves[:first_pick]), *picks]


def steps_of(war: Any) -> Iterator[Step]:
    node = war._prologue.end if war._prologue else tree.root(war._node.states.rules)
    for action in war.history():
        yield node, action
        node = node if node.over else tree.child(node, action)
