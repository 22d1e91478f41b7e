"""What OpenSpiel's observers show: a public part, a private part, or both."""

from typing import Any

import numpy as np
import pyspiel

from war_env.choices import MAX_HISTORY
from war_env.engine.state import NOBODY, PLAY, SEES_ALL
from war_env.envs.openspiel.recall import recall, steps_of
from war_env.game.cards import spell
from war_env.game.state_batch import FIRST_ROW
from war_env.game.tree import Node
from war_env.observation import layout
from war_env.ruleset import Rules

_WHOSE = pyspiel.PrivateInfoType


class Observer:
    """An OpenSpiel observer. Its string is the moves so far under perfect recall, or the position.

    The public part of its tensor is the `counting` view, which holds no pick. An observer for one
    seat also shows that seat's own orders. Any other shows seat 0's view, with its packets sorted.
    """

    def __init__(self, rules: Rules, kind: Any) -> None:
        self._rules, self._whose, self._recalls = rules, kind.private_info, kind.perfect_recall
        # With open orders the position is all that matters. Networks that were trained in
        # `rl_environment` also rest on the two tensors being the same there.
        has_past = kind.perfect_recall and rules.secret_order
        history = min(2 * rules.deck_size, MAX_HISTORY) * has_past
        self._layout = layout(rules, "counting", history) if kind.public_info else None
        shapes: dict[str, tuple[int, ...]] = {}
        if self._layout:
            shapes = {"observation": (self._layout.size,)} | ({"battles": (1,)} if has_past else {})
        owners = {_WHOSE.ALL_PLAYERS: rules.players, _WHOSE.SINGLE_PLAYER: int(not self._layout)}
        if count := owners.get(self._whose):
            shapes |= {"picks": (count, rules.top_rank + 1), "orders": (count, rules.deck_size)}
        ends = np.cumsum([0, *(np.prod(shape) for shape in shapes.values())])
        self.tensor = np.zeros(ends[-1], np.float32)
        self.dict = {
            name: self.tensor[start:stop].reshape(shape)
            for (name, shape), start, stop in zip(shapes.items(), ends, ends[1:], strict=False)
        }

    def set_from(self, war: Any, player: int) -> None:
        node, seat = war._node, self._seat(player)
        self.tensor.fill(0)
        if self._layout:
            known, chair = node.known_to(max(seat, NOBODY)), np.array([max(seat, 0)])
            self.dict["observation"][:] = known.observe(FIRST_ROW, self._layout, chair)[0]
        if "battles" in self.dict:
            self.dict["battles"][0] = node.count("battles") / self._rules.max_battles
        for row, owner in enumerate(self._owners(seat) if "picks" in self.dict else ()):
            self.dict["picks"][row, _pick(node, owner)] = 1
            order = _secret_cards(node, owner)
            self.dict["orders"][row, : len(order)] = np.divide(order, self._rules.top_rank)

    def string_from(self, war: Any, player: int) -> str:
        seat = self._seat(player)
        if not self._layout:
            return "\n".join(self._private(war, owner) for owner in self._owners(seat))
        if self._recalls:
            # Who sees all is named after the seat that asks.
            who = "all" if seat == NOBODY else f"seat {player}"
            earlier = war._prologue.words_for(seat) if war._prologue else []
            return f"{who} saw {' '.join([*earlier, *recall(war, seat)])}"
        if seat != SEES_ALL:
            return str(war._node.table_for(seat))
        return "\n".join([war._node.table, *(self._private(war, o) for o in self._owners(seat))])

    def _private(self, war: Any, owner: int) -> str:
        if self._recalls:
            chosen = (
                f"{node.count('battles')}:{action}"
                for node, action in steps_of(war)
                if node.player == owner and (node.is_secret_order or node.count("phase") == PLAY)
            )
            return f"seat {owner} chose {' '.join(chosen)}"
        order = [rank for rank in _secret_cards(war._node, owner) if rank]
        return f"seat {owner} picked {_pick(war._node, owner)}, ordered {spell(self._rules, order)}"

    def _seat(self, player: int) -> int:
        if self._whose == _WHOSE.NONE:
            return NOBODY
        if not 0 <= player < self._rules.players:
            raise ValueError(f"player must be from 0 to {self._rules.players - 1}, not {player}")
        return SEES_ALL if self._whose == _WHOSE.ALL_PLAYERS else player

    def _owners(self, seat: int) -> list[int]:
        return [owner for owner in range(self._rules.players) if seat in (owner, SEES_ALL)]


def _pick(node: Node, owner: int) -> list[int]:
    """Return a list of the seat's pick for the coming battle, which is empty until it is made."""
    game = node.states.games[0]
    has_picked = game["phase"] == PLAY and owner < node.player and game["prisoners"][owner]
    return [int(game["choice"][owner])] if has_picked else []


def _secret_cards(node: Node, owner: int) -> list[int]:
    """A pile with 0 for each card whose place is known to all, or to none."""
    pile = node.states.piles(0)[owner]
    spans = node.states.possible_places(0, NOBODY)[owner]
    unfinished = len(pile) - node.count("ordered") * (owner == node.player)
    return [
        rank * (stop > start + 1 or place >= unfinished)
        for place, (rank, (start, stop)) in enumerate(zip(pile, spans, strict=True))
    ]
