"""Positions as everyone knows them, and the battles between them, which the engine fights.

A pile's hands are numbered in lexicographic order from the top. So those that can lay given cards
are a run of neighbouring numbers, and ordering a pot turns each hand into a run of hands.
"""

import collections
import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from war_env import ruleset
from war_env.agents.solver.battles import STALEMATE, fight_forks, set_table
from war_env.agents.solver.orders import count_orders
from war_env.agents.solver.space import fresh_deal
from war_env.engine.rules.phases import step
from war_env.engine.state import BETWEEN, OVER, Array
from war_env.game.game import payoff_table
from war_env.game.state_batch import StateBatch
from war_env.ruleset import Rules

ENDED = -1  # in place of a position

_MAX_OUTCOMES = 20_000  # of one battle
_MAX_EDGES = 500_000

Ranks = tuple[int, ...]


class TooManyEdgesError(Exception):
    """The battles are too many to list."""


class Pile(NamedTuple):
    unseen: int
    packets: tuple[Ranks, ...]  # from the top, each sorted

    @property
    def size(self) -> int:
        return self.unseen + sum(map(len, self.packets))


class Position(NamedTuple):
    piles: tuple[Pile, Pile]
    pools: tuple[Ranks, ...]  # what an unseen card can be: for both seats, or for each


class _Turning(NamedTuple):
    """A pile in mid-battle, and the run of its hands that fit the cards drawn from it."""

    pile: Pile
    drawn: Ranks
    first: int
    hands: int


@dataclasses.dataclass(slots=True)
class Edge:
    """A way in which a battle can go, up to the winner's order."""

    target: int  # the next position, or ENDED
    winner: int
    orders: int  # of the pot
    payoff: float  # of seat 0, if this battle is the last
    firsts: tuple[int, int]  # by seat, the run of hands that lay these cards
    hands: tuple[int, int]
    drawn: tuple[Ranks, Ranks]
    chance: float = 0  # of its unseen cards
    histories: int = 0  # how many public histories it stands for


def why_not_covered(rules: Rules) -> str | None:
    """Why a seat hides more than its orders, or the game has no single value."""
    return ruleset.why_not_solved(dataclasses.replace(rules, secret_order=False, at_limit="cut"))


@functools.lru_cache(maxsize=1 << 16)
def _count_orders(packet: Ranks) -> int:
    return count_orders(collections.Counter(packet).values())


def count_hands(pile: Pile) -> int:
    return math.prod(map(_count_orders, pile.packets))


def _takes(cards: Ranks) -> Iterator[tuple[int, int, int, Ranks]]:
    """Yield each rank of sorted cards, its first place, its copies, and the cards without one."""
    for rank in dict.fromkeys(cards):
        place = cards.index(rank)
        yield rank, place, cards.count(rank), cards[:place] + cards[place + 1 :]


def _reveal(turning: _Turning, packet: int = 0) -> Iterator[_Turning]:
    """Yield each hand of a pile by itself, as a pile of single cards."""
    (unseen, packets), _, first, hands = turning
    if packet == len(packets):
        yield turning
        return
    size = len(packets[packet])
    for rank, place, copies, rest in _takes(packets[packet]):
        split = ((rank,), rest) if rest else ((rank,),)
        pile = Pile(unseen, (*packets[:packet], *split, *packets[packet + 1 :]))
        run = first + hands * place // size, hands * copies // size
        yield from _reveal(_Turning(pile, (), *run), packet + 1)


class Positions:
    """The positions that can follow a deal, numbered as they are found, from 0.

    Battles that differ only in who laid which unseen card are one edge, as no player can gain from
    telling them apart. `as_laid` keeps them apart, for an agent that reads the pot as it was laid.
    """

    def __init__(self, rules: Rules, as_laid: bool) -> None:
        self.rules, self.as_laid = rules, as_laid
        first, second = fresh_deal(rules).unseen
        deck = tuple(rank for rank, copies in enumerate(rules.copies, 1) for _ in range(copies))
        pools = (first, second) if rules.split == "colours" else (deck,)
        self.found = [Position((Pile(len(first), ()), Pile(len(second), ())), pools)]
        self.edges: list[list[Edge]] = []  # of the positions that have been expanded
        self._numbers = {self.found[0]: 0}
        self._edge_count = 0
        scratch = StateBatch(rules, 2)
        self._state = scratch.rule_record, scratch.games, scratch.cards
        self._copies = np.array([0, *rules.copies])
        self._fork = functools.cache(self._ask_fork)
        self._payoff = functools.cache(self._ask_payoff)

    def expand(self) -> None:
        """List the edges of every position that has been found so far."""
        for position in self.found[len(self.edges) :]:
            self.edges.append(self._edges_of(position))

    def _ask_fork(self, sizes: tuple[int, int], turned: Ranks) -> list[int]:
        """Return the seat whose card is turned next, and what follows each rank; see `Battles`."""
        set_table(*self._state, *sizes)
        fork = np.zeros((1, len(self._copies)), np.int32)
        fight_forks(*self._state, self._copies, np.array([turned], np.uint8), fork)
        return list(fork[0].tolist())

    def _ask_payoff(self, sizes: tuple[int, int], battles: int) -> float | None:
        """Return the payoff of seat 0 if the game ends with such piles, else None."""
        record, games, cards = self._state
        set_table(*self._state, *sizes)
        games["phase"][0], games["battles"][0] = BETWEEN, battles
        step(record, games[0], cards[0])
        return float(payoff_table(2)[games["sharers"][0], 0]) if games["phase"][0] == OVER else None

    def _edges_of(self, position: Position) -> list[Edge]:
        edges: dict[object, Edge] = {}
        for outcomes, (edge, chance) in enumerate(self._battles(position)):
            self._edge_count += 1
            if outcomes == _MAX_OUTCOMES or self._edge_count > _MAX_EDGES:
                limit = outcomes if outcomes == _MAX_OUTCOMES else _MAX_EDGES
                raise TooManyEdgesError(f"over {limit:,} different battles")
            key = edge.target, edge.winner, edge.payoff, edge.firsts, edge.hands
            edge = edges.setdefault((key, self.as_laid and edge.drawn), edge)
            edge.chance, edge.histories = edge.chance + chance, edge.histories + 1
        return list(edges.values())

    def _battles(self, position: Position) -> Iterator[tuple[Edge, float]]:
        """Yield each way in which the next battle can go, and the chance of its unseen cards."""
        sizes = position.piles[0].size, position.piles[1].size
        whole = [_Turning(pile, (), 0, count_hands(pile)) for pile in position.piles]
        known = [[each] if self.rules.secret_order else list(_reveal(each)) for each in whole]
        stack: list[tuple[Ranks, list[_Turning], tuple[Ranks, ...], float]]
        stack = [((), [own, other], position.pools, 1.0) for own in known[0] for other in known[1]]
        while stack:
            turned, seats, pools, chance = stack.pop()
            fork = self._fork(sizes, turned)
            for rank, after, left, share in self._draws(seats[fork[0]], fork[0], pools):
                now = [seats[0], after] if fork[0] else [after, seats[1]]
                if fork[rank] > 0:
                    stack.append(((*turned, rank), now, left, chance * share))
                else:
                    yield self._edge(now, left, fork[rank]), chance * share

    @staticmethod
    def _draws(
        turning: _Turning, seat: int, pools: tuple[Ranks, ...]
    ) -> Iterator[tuple[int, _Turning, tuple[Ranks, ...], float]]:
        """Yield each rank that can top a pile, the pile and pools without it, and its chance."""
        (unseen, packets), drawn, first, hands = turning
        if unseen:
            own = seat % len(pools)
            for rank, _, copies, rest in _takes(pools[own]):
                after = _Turning(Pile(unseen - 1, packets), (*drawn, rank), first, hands)
                yield rank, after, (*pools[:own], rest, *pools[own + 1 :]), copies / len(pools[own])
            return
        size = len(packets[0])
        for rank, place, copies, rest in _takes(packets[0]):
            pile = Pile(0, (rest, *packets[1:]) if rest else packets[1:])
            run = first + hands * place // size, hands * copies // size
            yield rank, _Turning(pile, (*drawn, rank), *run), pools, 1.0

    def _edge(self, seats: list[_Turning], pools: tuple[Ranks, ...], code: int) -> Edge:
        piles, drawn, firsts, hands = zip(*seats, strict=True)
        if code == STALEMATE:
            return Edge(ENDED, 0, 1, 0.0, firsts, hands, drawn)
        winner, pot = ~code & 1, tuple(sorted(drawn[0] + drawn[1]))
        grown = Pile(piles[winner].unseen, (*piles[winner].packets, pot))
        after = Position((piles[0], grown) if winner else (grown, piles[1]), pools)
        sizes = after.piles[0].size, after.piles[1].size
        if (payoff := self._payoff(sizes, 0)) is not None:
            return Edge(ENDED, 0, 1, payoff, firsts, hands, drawn)
        target = self._numbers.setdefault(after, len(self.found))
        if target == len(self.found):
            self.found.append(after)
        at_limit = self._payoff(sizes, self.rules.max_battles) or 0.0
        return Edge(target, winner, _count_orders(pot), at_limit, firsts, hands, drawn)

    def as_arrays(self) -> tuple[Array, Array]:
        """Return a game at each expanded position, by position, seat and place from the top.

        The first array has the ranks, with any that the unseen cards could have, and then zeros.
        The second has the place at which each card's packet stops.
        """
        shape = len(self.edges), 2, self.rules.deck_size
        ranks, stops = np.zeros(shape, np.uint8), np.zeros(shape, np.int64)
        for number, (piles, pools) in enumerate(self.found[: len(self.edges)]):
            spare = [iter(pool) for pool in pools]
            for seat, pile in enumerate(piles):
                unseen = [(next(spare[seat % len(pools)]),) for _ in range(pile.unseen)]
                start = 0
                for packet in (*unseen, *pile.packets):
                    places = number, seat, slice(start, start := start + len(packet))
                    ranks[places], stops[places] = packet, start
        return ranks, stops
