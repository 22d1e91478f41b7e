"""Which rules the solver covers, and which positions there are to solve."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from war_env import migrations, ruleset
from war_env.agents.solver.nodes import FIRST_NODE, Index
from war_env.agents.solver.orders import count_orders
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.ruleset import Rules
from war_env.support.checks import TooLargeError
from war_env.support.memory import gigabytes, require_memory

ADVICE = "for a lower bound on an agent's exploitability on any deck, use `war exploit`"
_BYTES_PER_POSITION = 3
_MAX_POSITIONS = 1 << 34
_BYTES_PER_LINKED_NODE = 48
_MAX_LINKED_NODES = 1 << 30  # an edge, with two flags, has 32 bits
_MAX_MULTISETS = 1 << 21


@migrations.stored
class Root(NamedTuple):
    """A starting point, as sorted ranks. An unseen card is 0 unless its pile's mix is known."""

    known: tuple[int, ...]
    unseen: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())


def covered(rules: Rules | str) -> Rules:
    """The rules as the solver plays them, which is without a cut. Raises if it cannot."""
    return _uncut(ruleset.rules(rules))


@functools.lru_cache(maxsize=64)  # `exact` asks at every decision
def _uncut(rules: Rules) -> Rules:
    # To change `at_limit` is good advice only if nothing else stands in the way.
    other_reason = ruleset.why_not_solved(dataclasses.replace(rules, at_limit="cut"))
    if reason := other_reason or ruleset.why_not_solved(rules):
        raise ValueError(f"the solver does not cover {ruleset.describe(rules)}: {reason}")
    return dataclasses.replace(rules, max_battles=ruleset.NO_CUT)


def fresh_deal(rules: Rules) -> Root:
    if rules.split == "colours":
        half = tuple(rank for rank, count in enumerate(rules.copies, 1) for _ in range(count // 2))
        return Root((), (half, half))
    each, spare = divmod(rules.deck_size, 2)
    return Root((), ((0,) * (each + spare * (rules.leftovers == "dealt")), (0,) * each))


def root_of(states: StateBatch, row: int, view: str) -> Root:
    """A game as a starting point, from what `view` shows of it."""
    piles, shown = states.piles(row), states.piles_in_view(row, view)
    pot = [card.rank for card in states.laid(row) if not card.taken]
    source = piles if states.rules.split == "colours" else shown
    first, second = (tuple(sorted(source[seat][: shown[seat].count(0)])) for seat in range(2))
    return Root(tuple(sorted(filter(None, [*shown[0], *shown[1], *pot]))), (first, second))


@migrations.stored
class Space:
    """Numbers every node that can follow a root.

    Nodes with unseen cards come first, and their edges all lead to later nodes.
    """

    def __init__(self, rules: Rules, root: Root, advice: str = ADVICE) -> None:
        """Raises if the space is too large, with a message that ends in `advice`."""
        self.rules, self.root = rules, root
        cards = [*root.known, *root.unseen[0], *root.unseen[1]]
        most = np.bincount(cards, minlength=rules.top_rank + 1)
        if most[0]:
            most[:] = [0, *rules.copies]
        self._refuse_by_estimate(most.tolist(), len(cards), advice)
        unit = np.cumprod([1, *(most[:-1] + 1)])
        counts = np.arange(unit[-1] * (most[-1] + 1))[:, None] // unit % (most + 1)
        before = _arrangements_before(counts, unit, len(cards))

        layers = np.array(sorted(set(self._layers(counts, unit))), np.int64)
        known = counts[layers[:, 0]].sum(axis=1)
        layers, known = layers[np.argsort(known, kind="stable")], np.sort(known)
        # A pot of one card is no decision, and no node.
        lengths = np.arange(len(cards) + 1)
        sizes = before[layers[:, 0], :, -1] * (lengths + 1) * (lengths != known[:, None] - 1)
        starts = FIRST_NODE + np.cumsum(sizes).reshape(sizes.shape) - sizes
        self.size = FIRST_NODE + int(sizes.sum())
        orders = int(before[layers[known == len(cards), 0], -1, -1].sum())
        self._require_tables(orders * len(cards), advice)
        self.first_known = int(starts[known == len(cards)][0, 0])
        # The nodes between battles, as (start, stop) for each layer.
        at = (np.arange(len(layers)), known)
        self.battle_spans = np.stack([starts[at], starts[at] + sizes[at]], axis=1)
        keys = (layers[:, 0] << 21 | layers[:, 1]) << 21 | layers[:, 2]
        self.index = Index(unit, counts, before, layers, starts, np.sort(keys), np.argsort(keys))
        self.cards, self.most = len(cards), most

    def _refuse_by_estimate(self, most: list[int], cards: int, advice: str) -> None:
        """Refuse too large a space before anything is built.

        A deck with one card left out has as many orders as the whole deck.
        """
        if cards >= sum(most) - 1:
            self._require_tables(count_orders(most) * cards, advice)
        multisets = math.prod(count + 1 for count in most)
        if multisets > _MAX_MULTISETS or cards > 30:
            raise ValueError(
                f"{self.task()} is past the solver's limit of 30 cards, of few different ranks; "
                + advice
            )
        require_memory(self.task(), 24 * multisets * (cards + 1) * len(most), advice)

    def task(self) -> str:
        """Describe the work for a message: the deck, or the deal if only its cards are solved."""
        if self.root == fresh_deal(self.rules):
            jokers = f" and {self.rules.jokers} jokers" if self.rules.jokers else ""
            return f"solving {self.rules.ranks} ranks x {self.rules.suits} suits{jokers}"
        cards = len(self.root.known) + sum(map(len, self.root.unseen))
        return f"solving this deal of {cards} cards"

    def _require_tables(self, count: int, advice: str) -> None:
        _require_room(self.task(), count, "positions", _BYTES_PER_POSITION, _MAX_POSITIONS, advice)

    def require_graph(
        self, what: str, bytes_per_node: int = _BYTES_PER_LINKED_NODE, advice: str = ADVICE
    ) -> None:
        """Refuse work that stores every node's edges, if those would not fit."""
        _require_room(what, self.size, "nodes", bytes_per_node, _MAX_LINKED_NODES, advice)

    def _layers(self, counts: Array, unit: Array) -> Iterator[tuple[int, int, int]]:
        """Yield each layer. Both piles turn their unseen cards in step, until one has none left."""
        known = int(unit[list(self.root.known)].sum())
        sizes = counts.sum(axis=1)
        for turned in range(max(map(len, self.root.unseen)) + 1):
            left = [max(len(pile) - turned, 0) for pile in self.root.unseen]
            if self.rules.split == "colours":
                wholes = [int(unit[list(pile)].sum()) for pile in self.root.unseen]
                parts = [
                    np.flatnonzero((counts <= counts[whole]).all(axis=1) & (sizes == size)).tolist()
                    for whole, size in zip(wholes, left, strict=True)
                ]
                found = [(known + sum(wholes) - a - b, a, b) for a, b in itertools.product(*parts)]
            else:
                size = sizes[known] + sum(map(len, self.root.unseen)) - sum(left)
                larger = np.flatnonzero((counts >= counts[known]).all(axis=1) & (sizes == size))
                found = [(multiset, left[0], left[1]) for multiset in larger.tolist()]
            for multiset, first, second in found:
                yield from ((multiset, first, second), (multiset, second, first))

    @property
    def is_uneven(self) -> bool:
        """Whether seat 0 starts with more unseen cards than seat 1."""
        return len(self.root.unseen[0]) > len(self.root.unseen[1])

    @property
    def start(self) -> int:
        """The node of a fresh deal whose first pile is seat 0's. The shorter pile's comes first."""
        return FIRST_NODE + self.is_uneven

    def between_battles(self) -> Array:
        """For each node, whether it is one between battles."""
        flags = np.zeros(self.size, bool)
        for start, stop in self.battle_spans:
            flags[start:stop] = True
        return flags


def _require_room(what: str, count: int, unit: str, each: int, limit: int, advice: str) -> None:
    """Refuse `count` things of `each` bytes, if they exceed the free memory or the `limit`."""
    require_memory(what, count * each, advice)
    if count > limit:
        cause = f"{what} would need {gigabytes(count * each)}, past the limit of {limit:,} {unit}"
        raise TooLargeError(cause, advice)


def _arrangements_before(counts: Array, unit: Array, cards: int) -> Array:
    """Compute `Index.before`. Its last entry, past the highest rank, counts all arrangements."""
    before = np.zeros((len(counts), cards + 1, counts.shape[1] + 1), np.int64)
    before[:, 0, -1] = 1
    without = np.maximum(np.arange(len(counts))[:, None] - unit, 0)
    for length in range(1, cards + 1):
        starting_with = before[without, length - 1, -1] * (counts > 0)
        before[:, length, 1:] = np.cumsum(starting_with, axis=1)
    return before


def without_early_cut(rules: Rules | str) -> Rules:
    """Return `covered(rules)`, but refuse a `max_battles` that would change the results.

    The default `max_battles`, and any larger, only stops endless games, which pay 0 either way.
    """
    rules, uncut = ruleset.rules(rules), covered(rules)
    if rules.max_battles < Rules.max_battles:
        raise ValueError(
            f"the solver plays every game to its end, so it cannot heed max_battles="
            f"{rules.max_battles}; leave that out, or use `war exploit` or `war simulate`, which do"
        )
    return uncut
