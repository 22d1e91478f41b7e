"""The Markov chain of two agents' games.

A state is twice a node, plus the seat of its first pile, so following an edge is `edge ^ seat`.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from war_env.agents.solver.graph import Graph, action_probabilities, build_graph, ranges
from war_env.agents.solver.space import Space
from war_env.engine.baselines.strategies import EXTERNAL, RANDOM
from war_env.engine.state import Array
from war_env.policy.agent import Agent


class Chain(NamedTuple):
    state_ids: Array  # those that a game can reach, from the deal on
    steps: Any  # a sparse matrix: the chance to go from one of those to another
    is_battle: Array


def build_chain(space: Space, agents: list[Agent]) -> Chain:
    # A fixed order reads the pot as it was laid, which only the battle before it knows.
    planners = [each for each in enumerate(agents) if each[1].strategy not in (EXTERNAL, RANDOM)]
    graphs = [build_graph(space, seat, *planners) for seat in range(2 if planners else 1)] * 2
    places = np.full(2 * space.size, -1, np.int32)
    found, parts, count = [np.array([2 * space.start])], [], 0
    while len(new := found[-1]):
        places[new], count = count + np.arange(len(new)), count + len(new)
        for seat in range(2):
            nodes = new[new & 1 == seat] >> 1
            sources, edges, chances = _follow(space, graphs[seat], nodes, agents[seat], seat)
            parts.append((chances, places[2 * sources + seat], edges ^ seat))
        reached = np.concatenate([targets for _, _, targets in parts[-2:]])
        found.append(np.unique(reached[places[reached] < 0]).astype(np.int64))
    chances, sources, targets = map(np.concatenate, zip(*parts, strict=True))
    steps = sparse.csr_array((chances, (sources, places[targets])), shape=(count, count))
    state_ids = np.concatenate(found)
    return Chain(state_ids, steps, graphs[0].between_battles[state_ids >> 1])


def _follow(
    space: Space, graph: Graph, nodes: Array, agent: Agent, seat: int
) -> tuple[Array, Array, Array]:
    """Return the source, the edge and the probability of each possible move from `nodes`."""
    degrees = graph.offsets[nodes + 1] - graph.offsets[nodes]
    at = ranges(graph.offsets[nodes], degrees)
    chances, by_chance = np.ones(len(at)), at < len(graph.chances)
    chances[by_chance] = graph.chances[at[by_chance]]
    decides = ~graph.between_battles[nodes] & (degrees > 1)
    chances[np.repeat(decides, degrees)] = action_probabilities(space, nodes[decides], agent, seat)
    taken = chances > 0
    return np.repeat(nodes, degrees)[taken], graph.edges[at[taken]], chances[taken]
