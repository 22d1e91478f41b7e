"""The belief MDP of a game against a mixture, whose member is drawn in secret for each game.

A deterministic member gives itself away only by ordering a pot differently from the others. So a
responder's belief is fixed by its *support*: the set of the members that would have played as the
opponent did, with a bit for each. A node of the MDP is a state together with a support.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from war_env.agents.solver.iteration import Mdp
from war_env.agents.solver.nodes import FIRST_NODE
from war_env.engine.compiler import inline, kernel
from war_env.engine.state import Array
from war_env.support.memory import require_memory

MAX_SUPPORT = 62  # the bits of a set
MAX_BELIEFS = 1 << 24
_BYTES_PER_BELIEF = 130
_EDGES_PER_BELIEF = 4
_BELIEFS_PER_CALL = 1 << 16
_FULL = -1


class _Members(NamedTuple):
    offsets: Array
    children: Array  # by member, side and edge: the next state
    weights: Array  # by member and edge
    between_battles: Array
    chances: Array


class _Found(NamedTuple):
    states: Array
    support: Array
    slots: Array  # a hash table of the nodes so far; 0 is free
    offsets: Array
    edges: Array
    weights: Array


@inline
def _node_of(found: _Found, state: int, support: int, end: int) -> int:
    """Look a node up in the hash table and return its number. A new node gets the number `end`."""
    slot = (support % 1_000_000_007 * 998_244_353 + state * 2_654_435_761) % len(found.slots)
    while found.slots[slot]:
        node = found.slots[slot]
        if found.states[node] == state and found.support[node] == support:
            return int(node)
        slot = (slot + 1) % len(found.slots)
    found.slots[slot], found.states[end], found.support[end] = end, state, support
    return end


@kernel
def _expand(members: _Members, found: _Found, learns: bool, start: int, stop: int, end: int) -> int:
    """List the edges of a span of nodes. Returns how many nodes are known then, or _FULL."""
    count, written = len(members.chances), found.offsets[start]
    for node in range(start, stop):
        state, support, total = found.states[node], found.support[node], 0.0
        for member in range(count):
            total += members.chances[member] * (support >> member & 1)
        chooses = state & 1 == 0 and not members.between_battles[state >> 1]
        for at in range(members.offsets[state >> 1], members.offsets[(state >> 1) + 1]):
            left = support
            for member in range(count):
                if not left >> member & 1 or not (chooses or members.weights[member, at] > 0):
                    continue
                child = int(members.children[member, state & 1, at])
                is_random = child & 1 == 1 and not members.between_battles[child >> 1]
                alike, share = 0, 0.0
                for other in range(member, member + 1 if is_random else count):
                    if left >> other & 1 and members.children[other, state & 1, at] == child:
                        alike, share = alike | 1 << other, share + members.chances[other]
                left &= ~alike
                if end == len(found.states) or written == len(found.edges):
                    return _FULL
                if child >= 2 * FIRST_NODE:
                    known = alike if learns or is_random else (1 << count) - 1
                    child = 2 * _node_of(found, child, known, end)
                    end += child == 2 * end
                found.edges[written] = child
                found.weights[written] = members.weights[member, at] * share / total
                written += 1
        found.offsets[node + 1] = written
    return end


def _children(mdp: Mdp) -> Array:
    """Return each edge's target, past the opponent's certain choices, so that a pot is one edge."""
    nodes = np.repeat(np.arange(len(mdp.between_battles)), np.diff(mdp.offsets))
    certain = (mdp.weights == 1) & ~mdp.between_battles[nodes]
    leads_to = np.arange(2 * len(mdp.between_battles), dtype=np.uint32)
    leads_to[2 * nodes[certain] + 1] = mdp.edges[1, certain] ^ 1
    while ((further := leads_to[leads_to]) != leads_to).any():
        leads_to = further
    return np.stack([leads_to[mdp.edges[side] ^ side] for side in range(2)])


def against_mixture(
    mdps: Sequence[Mdp], chances: Sequence[float], root: int, learns: bool
) -> tuple[Mdp, Array] | None:
    """Build the belief MDP, which starts at FIRST_NODE, and return it with each node's state.

    Returns None if it has more than MAX_BELIEFS nodes. Unless the responder `learns`, a member is
    drawn anew for each pot. A stochastic member counts as identified from its first random choice
    on, which favours the responder.
    """
    members = _Members(
        mdps[0].offsets,
        np.stack([_children(mdp) for mdp in mdps]),
        np.stack([mdp.weights for mdp in mdps]),
        mdps[0].between_battles,
        np.array(chances, float),
    )
    room = 2 * len(members.between_battles) + 64
    while (found := _search(members, root, learns, room)) is None:
        if room >= MAX_BELIEFS:
            return None
        room = min(4 * room, MAX_BELIEFS)
    passive = members.between_battles[found.states >> 1] | (found.states & 1 == 1)
    return Mdp(found.offsets, found.edges[None], found.weights, passive), found.states


def _search(members: _Members, root: int, learns: bool, room: int) -> _Found | None:
    """Find all nodes breadth first. Returns None if they do not fit into `room`."""
    require_memory("the response to this mixture", room * _BYTES_PER_BELIEF)
    found = _Found(
        np.zeros(room, np.int64),
        np.zeros(room, np.int64),
        np.zeros(2 * room + 1, np.int32),
        np.zeros(room + 1, np.int64),
        np.zeros(_EDGES_PER_BELIEF * room, np.uint32),
        np.zeros(_EDGES_PER_BELIEF * room),
    )
    found.states[FIRST_NODE], found.support[FIRST_NODE] = root, (1 << len(members.chances)) - 1
    done, end = FIRST_NODE, FIRST_NODE + 1
    while done < end:
        stop = min(done + _BELIEFS_PER_CALL, end)
        done, end = stop, _expand(members, found, learns, done, stop, end)
    if end == _FULL:
        return None
    edges = slice(found.offsets[end])
    return found._replace(
        states=found.states[:end],
        offsets=found.offsets[: end + 1],
        edges=found.edges[edges],
        weights=found.weights[edges],
    )
