"""The moves that led to a position, which a table of information states needs.

The engine keeps no log, only the last cards put under. So the tree is searched for a way to the
position that puts those cards under. That is the true way, but for what leaves no trace, such as
whether a card of a battle long past was a prisoner or its like from the pile.
"""

import collections
import dataclasses
import heapq
import itertools
import warnings
from collections.abc import Callable
from typing import Any

from war_env.choices import MAX_HISTORY
from war_env.engine.state import ORDER, PLAY
from war_env.envs.openspiel.recall import Step, note_of_move, words_for
from war_env.game import tree
from war_env.game.tree import Node

_MOST_NODES = 2000


@dataclasses.dataclass(frozen=True)
class Prologue:
    """What came before a state that begins in mid-game. It is worked out only if asked for."""

    end: Node
    seat: int  # for whom it can be; the others know only the position
    retrace: Callable[[], list[str] | None]

    def __deepcopy__(self, memo: object) -> "Prologue":
        return self

    def words_for(self, seat: int) -> list[str]:
        words = self.retrace() if seat == self.seat else None
        return [self.end.table_for(seat)] if words is None else words


class Past:
    """One seat's way through one game, as far as it has been retraced."""

    def __init__(self, seat: int, warns: bool) -> None:
        self._seat, self._warns = seat, warns
        self._known: list[tuple[Node, list[str]]] = []

    def up_to(self, goal: Node) -> list[str] | None:
        """The words of the information state, or None if no way is found."""
        for start, words in [*self._known, (tree.root(goal.states.rules), [])]:
            if (found := _Search(start, goal).run()) is not None:
                steps, end = found
                later = [node for node, _ in steps[1:]] + [end]
                moves = (
                    (node.player, action, note_of_move(node, after))
                    for (node, action), after in zip(steps, later, strict=False)
                )
                self._known = [(end, [*words, *words_for(self._seat, moves)])]
                return self._known[0][1]
        if self._warns:
            warnings.warn(
                "a game could not be retraced to its deal, so its information state begins at the "
                "position, and is in no table",
                stacklevel=1,
            )
        return None


class _Search:
    """A best-first search for a path between two nodes.

    It prefers the fewest guesses, then the latest battle, and then the fewest turned cards.
    """

    def __init__(self, start: Node, goal: Node) -> None:
        self._start, self._goal, self._rules = start, goal, goal.states.rules
        self._first = start.count("cards_put") * self._is_on_record(start)
        self._puts = goal.puts(self._first)
        elsewhere = itertools.chain(*goal.states.prisoners(0))
        self._not_put = [*elsewhere, *(card.rank for card in goal.states.laid(0))]
        # A card that has been drawn stays in the row until another is put in its place.
        self._traces = goal.states.cards[0].tolist()
        for seat, pile in enumerate(start.states.piles(0)):
            for place in range(len(pile), len(pile) + self._puts[::2].count(seat)):
                self._traces[start.slot(seat, place)] = 0

    def run(self) -> tuple[list[Step], Node] | None:
        if self._goal.count("cards_put") - self._first > MAX_HISTORY:
            return None
        waiting: list[tuple[Any, ...]] = [(0, 0, 0, 0, [])]
        met, numbers = set(), itertools.count(1)
        for _ in range(_MOST_NODES):
            if not waiting:
                break
            guesses, *_, steps = heapq.heappop(waiting)
            node = tree.child(*steps[-1]) if steps else self._start
            if not self._fits(node):
                continue
            if not node.chances:
                if self._is_goal(node):
                    return steps, node
                mark = node.table, node.secret, node.count("cards_put"), node.count("wars")
                if node.count("battles") < self._goal.count("battles") and mark in met:
                    continue
                met.add(mark)
            actions = self._candidates(node)
            trace = self._traces[node.slot_to_turn()] if node.chances else None
            for action in actions:
                is_guess = trace in actions and action != trace
                place = guesses + is_guess, -node.count("battles"), node.count("turned")
                heapq.heappush(waiting, (*place, next(numbers), [*steps, (node, action)]))
        return None

    def _is_on_record(self, node: Node) -> bool:
        """A new deal wipes out the cards put under, and reshuffled winnings leave none."""
        return node.count("shuffles") == self._goal.count("shuffles")

    def _candidates(self, node: Node) -> list[int]:
        allowed: Any = node.actions
        if self._is_on_record(node) and self._rules.winnings == "bottom":
            coming = self._puts[len(node.puts(self._first)) + 1 :: 2]
            if node.chances:
                allowed = collections.Counter([*coming, *self._not_put])
                allowed -= collections.Counter(node.turned)
            elif node.count("phase") == ORDER:
                allowed = coming[:1]
        return [action for action in node.actions if action in allowed]

    def _fits(self, node: Node) -> bool:
        battles = node.count("battles") + bool(node.chances or node.secret)
        return (
            battles <= self._goal.count("battles")
            and all(node.count(field) <= self._goal.count(field) for field in ("wars", "shuffles"))
            and (not self._is_on_record(node) or self._puts.startswith(node.puts(self._first)))
        )

    def _is_goal(self, node: Node) -> bool:
        goal, fields = self._goal, ("battles", "wars", "shuffles", "cards_put")
        return (
            all(node.count(field) == goal.count(field) for field in fields)
            and node.table == goal.table
            and (node.count("phase") == PLAY or node.states.laid(0) == goal.states.laid(0))
        )
