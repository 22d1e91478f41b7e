"""The graph of a space, in flat arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from war_env.agents.solver.moves import FULL, ILLEGAL, list_edges, load_nodes, locate
from war_env.agents.solver.nodes import FIRST_NODE
from war_env.agents.solver.space import Space
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.support.threads import check_threads, in_threads

_NODES_PER_CALL, _DECISIONS_PER_CALL = 1 << 15, 1 << 13


class Graph(NamedTuple):
    offsets: Array  # a node's edges are those from its offset to the next node's
    edges: Array  # of a pot, in the order of the legal actions
    chances: Array  # of the edges of the nodes with unseen cards
    between_battles: Array


def spans(start: int, stop: int, size: int = 1 << 21) -> Iterator[tuple[int, int]]:
    """Split a range into pieces, so that Ctrl-C is heard between the compiled calls on them."""
    return ((begin, min(begin + size, stop)) for begin in range(start, stop, size))


def ranges(starts: Array, lengths: Array) -> Array:
    """Return the numbers of all these ranges, one range after another."""
    ends = np.cumsum(lengths)
    return np.asarray(np.repeat(starts - ends + lengths, lengths) + np.arange(lengths.sum()))


def build_graph(space: Space, first: int = 0, *planners: tuple[int, Agent]) -> Graph:
    """List every edge. Each of `planners` is a seat and a baseline that orders its pots whole."""
    space.require_graph("linking every position of this deck")
    offsets = np.zeros(space.size + 1, np.int64)

    def list_span(span: tuple[int, int]) -> tuple[Array, Array]:
        scratch = StateBatch(space.rules, 2)
        for seat, agent in planners:
            scratch.games["strategy"][:, seat] = agent.strategy
            scratch.games["memory"][:, seat] = agent.memory
        state = (scratch.rule_record, scratch.games, scratch.cards, space.index)
        degrees, count, room = offsets[span[0] + 1 : span[1] + 1], FULL, _NODES_PER_CALL
        while count == FULL:
            room *= 8
            edges, chances = np.empty(room, np.uint32), np.empty(room)
            count = list_edges(*state, first, span[0], degrees, edges, chances)
        return edges[:count].copy(), chances[: count if span[0] < space.first_known else 0].copy()

    pieces = [*spans(FIRST_NODE, space.first_known, _NODES_PER_CALL // 8)]
    pieces += spans(space.first_known, space.size, _NODES_PER_CALL)
    edges, chances = zip(*in_threads(list_span, pieces, check_threads(None)), strict=True)
    np.cumsum(offsets, out=offsets)
    return Graph(offsets, np.concatenate(edges), np.concatenate(chances), space.between_battles())


def find(space: Space, states: StateBatch, rows: Array, view: str) -> tuple[Array, Array]:
    """Return the edge to each game (negative if it is not in the space) and its actions' edges."""
    scratch = StateBatch(space.rules, 2)
    own = np.empty(len(rows), np.int64)
    actions = np.full((len(rows), space.rules.top_rank + 1), ILLEGAL)
    state = (scratch.rule_record, scratch.games, scratch.cards, space.index, space.most)
    locate(*state, states.games, states.cards, rows, view == "open", own, actions)
    return own, actions


def action_probabilities(space: Space, nodes: Array, agent: Agent, seat: int) -> Array:
    """Return the agent's probability of each legal action at each of `nodes`, as one flat array."""
    states, answers = StateBatch(space.rules, min(len(nodes), _DECISIONS_PER_CALL)), [np.zeros(0)]
    state = (states.rule_record, states.games, states.cards, space.index)
    for start, stop in spans(0, len(nodes), _DECISIONS_PER_CALL):
        rows = np.arange(stop - start)
        load_nodes(*state, nodes[start:stop], seat)
        legal = states.masks(rows) > 0
        chances = np.where(legal, asking.probabilities(agent, states, rows), 0).astype(float)
        # What single precision loses would add up over a long game.
        answers.append((chances / chances.sum(axis=1, keepdims=True))[legal])
    return np.concatenate(answers)
