"""Reads the solved tables. A pot is worth as much as the best of its orders, which form a run."""

from typing import NamedTuple

import numpy as np

from war_env.agents.solver.layout import ABSENT, HALVES, SCORES, TableLayout
from war_env.agents.solver.nodes import FIRST_NODE, WON_NODE, Index
from war_env.agents.solver.orders import ROW, Orders, prepend
from war_env.engine.compiler import inline, kernel, stack_array
from war_env.engine.state import Array


class Solved(NamedTuple):
    """The tables, and the `starts` and `table` of their `TableLayout`."""

    scores: Array
    halves: Array
    values: Array
    starts: Array
    table: Array


@inline
def _best(table: Array, start: int, stop: int, enough: float) -> float:
    best = table[start]
    while best < enough and start + 1 < stop:
        start += 1
        best = max(best, table[start])
    return float(best)


@inline
def best_value(solved: Solved, layer: int, start: int, stop: int) -> float:
    """Return the best value in a run of positions."""
    if solved.table[layer] == SCORES:
        return max(-1.0, min(1.0, _best(solved.scores, start, stop, 1)))
    if solved.table[layer] == HALVES:
        return _best(solved.halves, start, stop, 2) / 2
    return _best(solved.values, start, stop, 2.0)


@inline
def _best_score(scores: Array, start: int, stop: int) -> int:
    """Return the best score in a run: the quickest win, else a draw, else the slowest loss."""
    best = scores[start]
    for at in range(start + 1, stop):
        score = scores[at]
        if score < best if np.sign(score) == np.sign(best) else score > best:
            best = score
    return int(best)


@kernel
def _read_nodes(
    index: Index,
    orders: Orders,
    solved: Solved,
    nodes: Array,
    groups: Array,
    scores: Array,
    values: Array,
) -> None:
    """Fill in each node's score or value. `groups` has its flat index in `index.starts`."""
    row = stack_array(ROW, np.uint8)
    for place in range(len(nodes)):
        layer, length = divmod(groups[place], index.starts.shape[1])
        arrangement, own = divmod(nodes[place] - index.starts[layer, length], length + 1)
        pot = index.layers[layer, 0]
        for at in range(length):
            rank = 1
            while index.before[pot, length - at, rank + 1] <= arrangement:
                rank += 1
            arrangement -= index.before[pot, length - at, rank]
            pot -= index.unit[rank]
            row[at] = rank
        start = solved.starts[layer, length - own]
        if start != ABSENT:  # else no game leads there
            start += prepend(orders, row, own, length, prepend(orders, row, 0, own, (pot, 0)))[1]
            if solved.table[layer] == SCORES:
                scores[place] = _best_score(solved.scores, start, start + orders.total[pot])
            else:
                values[place] = best_value(solved, layer, start, start + orders.total[pot])


def read_nodes(layout: TableLayout, solved: Solved, nodes: Array) -> tuple[Array, Array]:
    """The score of each node whose cards are all known, and the value of each other; else 0.

    The first pile of each must be that of the last battle's winner.
    """
    index, inner = layout.space.index, nodes >= FIRST_NODE
    groups = np.searchsorted(index.starts.ravel(), nodes[inner], side="right") - 1
    found = np.zeros(len(groups), np.int64), np.zeros(len(groups))
    _read_nodes(index, layout.orders, solved, nodes[inner], groups, *found)
    scores, values = np.zeros(nodes.shape, np.int64), (nodes == WON_NODE).astype(float)
    scores[inner], values[inner] = found
    return scores, values
