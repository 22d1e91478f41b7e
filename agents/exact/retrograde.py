"""Perfect play on a graph: backwards from the ends, then up through the first pass.

A node's score is 0 if neither side can force a win. Otherwise its sign says who wins, and its
size is one more than the battles that this takes against the longest defence.
"""

import numpy as np

from war_env.agents.exact.graph import Graph, spans
from war_env.agents.exact.nodes import FIRST_NODE, WON_NODE
from war_env.engine.compiler import kernel
from war_env.engine.state import Array

_NODES_PER_CALL = 1 << 20


@kernel
def _count_parents(graph: Graph, start: int, stop: int, ends: Array) -> None:
    for at in range(graph.offsets[start], graph.offsets[stop]):
        ends[graph.edges[at] >> 1] += 1


@kernel
def _list_parents(
    graph: Graph, start: int, stop: int, ends: Array, parents: Array, open_edges: Array
) -> None:
    """Each entry is four times the parent, 2 if it is a battle, and 1 if the piles swap."""
    for node in range(start, stop):
        open_edges[node] = graph.offsets[node + 1] - graph.offsets[node]
        for at in range(graph.offsets[node], graph.offsets[node + 1]):
            child = graph.edges[at] >> 1
            ends[child] -= 1
            parents[ends[child]] = (
                4 * node + 2 * graph.between_battles[node] + (graph.edges[at] & 1)
            )


@kernel
def _tell_parents(
    starts: Array,
    parents: Array,
    open_edges: Array,
    scores: Array,
    queue: Array,
    start: int,
    stop: int,
    end: int,
    battle: int,
) -> int:
    """Pass a span of the queue's scores up to the battles, or else the pots, that lead to them."""
    for place in range(start, stop):
        child = queue[place]
        for at in range(starts[child], starts[child + 1]):
            node = parents[at] >> 2
            if parents[at] >> 1 & 1 != battle or scores[node]:
                continue
            wins = (scores[child] > 0) != (parents[at] & 1 == 1)
            open_edges[node] -= 1
            if wins or open_edges[node] == 0:
                scores[node] = (abs(scores[child]) + battle) * (1 if wins else -1)
                queue[end] = node
                end += 1
    return end


def score_known(graph: Graph, first_known: int) -> Array:
    """The score of every node in which all cards are known."""
    size = len(graph.between_battles)
    starts, open_edges = np.zeros(size + 1, np.uint32), np.zeros(size, np.uint8)
    for span in spans(first_known, size):
        _count_parents(graph, *span, starts)
    np.cumsum(starts, out=starts)
    parents = np.empty(starts[-1], np.uint32)
    for span in spans(first_known, size):
        _list_parents(graph, *span, starts, parents, open_edges)

    scores, queue = np.zeros(size, np.int16), np.empty(size, np.uint32)
    scores[WON_NODE], queue[0] = 1, WON_NODE
    state = (starts, parents, open_edges, scores, queue)
    level, end = 0, 1
    while level < end:
        # Ordering a pot takes no battle, so those nodes join the level that they are found in.
        told = level
        while told < end:
            stop = min(told + _NODES_PER_CALL, end)
            told, end = stop, _tell_parents(*state, told, stop, end, 0)
        for span in spans(level, told, _NODES_PER_CALL):
            end = _tell_parents(*state, *span, end, 1)
        level = told
    return scores


@kernel
def _back_up(graph: Graph, start: int, stop: int, scores: Array, values: Array) -> None:
    for node in range(stop - 1, start - 1, -1):
        best, mean = -1.0, 0.0
        for at in range(graph.offsets[node], graph.offsets[node + 1]):
            child = graph.edges[at] >> 1
            value = values[child] if child < len(values) else float(np.sign(scores[child]))
            value = -value if graph.edges[at] & 1 else value
            best, mean = max(best, value), mean + graph.chances[at] * value
        values[node] = mean if graph.between_battles[node] else best


def value_first_pass(graph: Graph, first_known: int, scores: Array) -> Array:
    """The expected payoff of every node with unseen cards."""
    values = np.zeros(first_known)
    values[WON_NODE] = 1
    for span in reversed(list(spans(FIRST_NODE, first_known))):
        _back_up(graph, *span, scores, values)
    return values


@kernel
def _visit(
    graph: Graph,
    scores: Array,
    seen: Array,
    queue: Array,
    start: int,
    stop: int,
    end: int,
    counts: Array,
) -> int:
    for place in range(start, stop):
        node = queue[place]
        lowest, highest = 1, -1
        for at in range(graph.offsets[node], graph.offsets[node + 1]):
            child = graph.edges[at] >> 1
            result = np.sign(scores[child]) * (-1 if graph.edges[at] & 1 else 1)
            lowest, highest = min(lowest, result), max(highest, result)
            if not seen[child]:
                seen[child], queue[end] = True, child
                end += 1
        counts[0] += graph.offsets[node + 1] - graph.offsets[node] > 1
        counts[1] += lowest < highest
    return end


def count_decisions(graph: Graph, scores: Array, deals: Array) -> tuple[int, int]:
    """How many decisions can follow these deals, and in how many the choice changes the result."""
    seen, queue = np.zeros(len(scores), bool), np.empty(len(scores), np.uint32)
    seen[deals], queue[: len(deals)] = True, deals
    counts = np.zeros(2, np.int64)
    visited, end = 0, len(deals)
    while visited < end:
        stop = min(visited + _NODES_PER_CALL, end)
        visited, end = stop, _visit(graph, scores, seen, queue, visited, stop, end, counts)
    return int(counts[0]), int(counts[1])
