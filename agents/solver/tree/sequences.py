"""The public tree in sequence form, and the sweeps over it.

A *sequence* is a seat's information state with one order of its pot, a whole order being one
action. A strategy is a *realization plan*: for each sequence, the probability that the seat takes
all its actions. See von Stengel, 1996, "Efficient Computation of Behavior Strategies".
"""

import collections
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from war_env import ruleset
from war_env.agents.solver.graph import ranges
from war_env.agents.solver.tree.positions import (
    ENDED,
    Edge,
    Positions,
    TooManyEdgesError,
    count_hands,
    why_not_covered,
)
from war_env.engine.compiler import kernel
from war_env.engine.state import Array
from war_env.ruleset import Rules
from war_env.support.checks import TooLargeError
from war_env.support.memory import gigabytes, require_memory

MAX_BYTES = 2 * 10**9

_BYTES_PER_SEQUENCE, _BYTES_PER_NODE = 40, 300  # at the peak of CFR+
_ADVICE = "`war exploit` gives a lower bound for any rules"


class Edges(NamedTuple):
    """The fields of every `Edge`, position after position."""

    offsets: Array  # by position: its first edge
    target: Array
    winner: Array
    orders: Array
    payoff: Array
    firsts: Array
    hands: Array
    chance: Array


class Nodes(NamedTuple):
    """The public histories that stop before a battle, the shortest first. Node 0 is the deal."""

    position: Array
    battles: Array  # fought so far
    parent: Array
    edge: Array  # from the parent
    chance: Array  # of all unseen cards so far
    starts: Array  # by node and seat: the sequence that leads to its first hand


class Decisions(NamedTuple):
    """The pots that one seat orders, earlier ones first.

    Each pot has an information state for every hand, and a sequence for every hand and order.
    """

    node: Array  # that follows
    before: Array  # the sequence that leads to the first hand
    start: Array  # its own first sequence
    hands: Array
    orders: Array


class Size(NamedTuple):
    information_states: int  # of both seats
    bytes: int


@functools.lru_cache(maxsize=2)
def survey(rules: Rules, as_laid: bool) -> tuple[Positions, Size]:
    """Find the tree's positions and its size, a battle at a time. Raises once it is too large."""
    if reason := why_not_covered(rules):
        raise ValueError(f"the solver does not cover {ruleset.describe(rules)}: {reason}")
    positions, states, size = Positions(rules, as_laid), 0, 0
    # By position: how many nodes have it, and how many public histories those stand for.
    nodes, histories = {0: 1}, {0: 1}
    for battle in itertools.count(1):
        try:
            positions.expand()
        except TooManyEdgesError as error:
            raise _too_large(rules, battle - 1, str(error)) from None
        if battle == rules.max_battles or not nodes:
            break
        earlier = nodes, histories
        nodes, histories = collections.Counter(), collections.Counter()
        for position, count in earlier[0].items():
            for edge in positions.edges[position]:
                if edge.target != ENDED:
                    paths, hands = earlier[1][position] * edge.histories, edge.hands[edge.winner]
                    nodes[edge.target] += count
                    histories[edge.target] += paths
                    states += paths * hands
                    size += count * (_BYTES_PER_NODE + hands * edge.orders * _BYTES_PER_SEQUENCE)
        if size > MAX_BYTES:
            needs = f"{gigabytes(size)}, past the limit of {gigabytes(MAX_BYTES)}"
            raise _too_large(rules, battle, f"{states:,} information states, which need {needs}")
    return positions, Size(states, size)


def _too_large(rules: Rules, fits: int, size: str) -> TooLargeError:
    cause = f"the tree of {ruleset.describe(rules)} is too large: max_battles={fits + 1} has {size}"
    instead = f"the largest max_battles that fits is {fits}" if fits else "no max_battles fits"
    return TooLargeError(f"{cause}; {instead}", _ADVICE)


class Tree:
    """The public tree of some rules. `as_laid` is as for `Positions`."""

    def __init__(self, rules: Rules, as_laid: bool) -> None:
        positions, size = survey(rules, as_laid)
        require_memory(f"the tree of {ruleset.describe(rules)}", size.bytes, _ADVICE)
        self.rules, self.as_laid = rules, as_laid
        self.ranks, self.stops = positions.as_arrays()
        self.is_uneven = np.count_nonzero(self.ranks[0, 0]) != np.count_nonzero(self.ranks[0, 1])
        expanded = positions.found[: len(positions.edges)]
        self.hands = np.array([list(map(count_hands, position.piles)) for position in expanded])
        edges = list(itertools.chain(*positions.edges))
        for edge in edges:
            if edge.target >= len(expanded):  # only the last battle leads there
                edge.target, edge.orders = ENDED, 1
        columns = (np.array([getattr(edge, name) for edge in edges]) for name in Edges._fields[1:])
        self.edges = Edges(np.cumsum([0, *map(len, positions.edges)]), *columns)
        self.drawn = _drawn(edges, rules.deck_size)
        self.sequences = [1, 1]  # how many each seat has; the first is the empty one
        levels = list(self._levels())
        self.nodes = Nodes(*map(np.concatenate, zip(*levels, strict=True)))
        self.decisions = self._decisions(0), self._decisions(1)

    def _levels(self) -> Iterator[Nodes]:
        """Yield the nodes after each number of battles, and number their sequences."""
        edges, zero, done = self.edges, np.zeros(1, np.int64), 0
        level = Nodes(zero, zero, zero, zero, np.ones(1), np.zeros((1, 2), np.int64))
        goes_on = np.flatnonzero(edges.target != ENDED)
        offsets = np.searchsorted(goes_on, edges.offsets)
        yield level
        while len(level.position) and level.battles[0] + 1 < self.rules.max_battles:
            degrees = np.diff(offsets)[level.position]
            parent = np.repeat(np.arange(len(degrees)), degrees)
            edge = goes_on[ranges(offsets[level.position], degrees)]
            starts = level.starts[parent] + edges.firsts[edge]
            for seat in range(2):
                wins = edges.winner[edge] == seat
                sizes = self.hands[edges.target[edge[wins]], seat]
                starts[wins, seat] = self.sequences[seat] + np.cumsum(sizes) - sizes
                self.sequences[seat] += int(sizes.sum())
            battles, chance = level.battles[parent] + 1, level.chance[parent] * edges.chance[edge]
            level = Nodes(edges.target[edge], battles, done + parent, edge, chance, starts)
            done += len(degrees)
            yield level

    def _decisions(self, seat: int) -> Decisions:
        nodes, edges = self.nodes, self.edges
        node = 1 + np.flatnonzero(edges.winner[nodes.edge[1:]] == seat)
        edge = nodes.edge[node]
        before = nodes.starts[nodes.parent[node], seat] + edges.firsts[edge, seat]
        return Decisions(
            node, before, nodes.starts[node, seat], edges.hands[edge, seat], edges.orders[edge]
        )

    def alike(self, seat: int) -> Array:
        """Map each decision of a seat to the first one that looks the same without a memory."""
        nodes, own = self.nodes, self.decisions[seat].node
        seen = nodes.edge if self.as_laid else nodes.position
        keys = nodes.battles[own] * len(self.edges.target) * 2 + seen[own]
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        return np.asarray(firsts[groups])

    def plan(self, seat: int, weights: Array, alike: Array | None = None) -> Array:
        """Return the realization plan that takes each order in proportion to its weight.

        With `alike`, each decision takes the weights of the one that is named there.
        """
        own, plan = self.decisions[seat], np.empty(self.sequences[seat])
        _realize(own, own.start if alike is None else own.start[alike], weights, plan)
        return plan

    def payoffs(self, seat: int, rivals_plan: Array) -> Array:
        """Return for each sequence of a seat its expected payoff from the games that end there."""
        values = np.zeros(self.sequences[seat])
        _add_payoffs(self.nodes, self.edges, self.rules.max_battles, seat, rivals_plan, values)
        return values

    def best_response_value(self, seat: int, rivals_plan: Array) -> float:
        _back_up_best(self.decisions[seat], values := self.payoffs(seat, rivals_plan))
        return float(values[0])


@functools.lru_cache(maxsize=1)  # a training asks again and again
def tree_of(rules: Rules, as_laid: bool) -> Tree:
    return Tree(rules, as_laid)


def _drawn(edges: list[Edge], deck_size: int) -> Array:
    """Return the cards drawn, by edge and seat, with zeros after them."""
    rows = (bytes(cards).ljust(deck_size, b"\0") for edge in edges for cards in edge.drawn)
    return np.frombuffer(bytearray().join(rows), np.uint8).reshape(len(edges), 2, deck_size)


@kernel
def _realize(decisions: Decisions, sources: Array, weights: Array, plan: Array) -> None:
    plan[0] = 1
    for decision in range(len(sources)):
        orders = decisions.orders[decision]
        for hand in range(decisions.hands[decision]):
            source, at = (
                sources[decision] + hand * orders,
                decisions.start[decision] + hand * orders,
            )
            reach, total = plan[decisions.before[decision] + hand], 0.0
            for order in range(orders):
                total += weights[source + order]
            for order in range(orders):
                plan[at + order] = reach * (
                    weights[source + order] / total if total else 1 / orders
                )


@kernel
def _add_payoffs(
    nodes: Nodes, edges: Edges, max_battles: int, seat: int, rivals_plan: Array, values: Array
) -> None:
    rival = 1 - seat
    for node in range(len(nodes.position)):
        position, is_last = nodes.position[node], nodes.battles[node] + 1 == max_battles
        for edge in range(edges.offsets[position], edges.offsets[position + 1]):
            if edges.payoff[edge] and (is_last or edges.target[edge] == ENDED):
                first, reach = nodes.starts[node, rival] + edges.firsts[edge, rival], 0.0
                for sequence in range(first, first + edges.hands[edge, rival]):
                    reach += rivals_plan[sequence]
                reach *= nodes.chance[node] * edges.chance[edge]
                first = nodes.starts[node, seat] + edges.firsts[edge, seat]
                for sequence in range(first, first + edges.hands[edge, seat]):
                    values[sequence] += reach * edges.payoff[edge] * (rival - seat)


@kernel
def _back_up_best(decisions: Decisions, values: Array) -> None:
    for decision in range(len(decisions.node) - 1, -1, -1):
        orders = decisions.orders[decision]
        for hand in range(decisions.hands[decision]):
            at = decisions.start[decision] + hand * orders
            best = values[at]
            for order in range(1, orders):
                best = max(best, values[at + order])
            values[decisions.before[decision] + hand] += best
