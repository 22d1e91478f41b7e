"""What `kind = "equilibrium"` measures on the public tree, besides the agents' exploitability."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from war_env.agents.solver.tree.cfr import CfrPlus
from war_env.agents.solver.tree.positions import ENDED
from war_env.agents.solver.tree.response import exploitability_of_plans
from war_env.agents.solver.tree.sequences import Tree
from war_env.engine.state import Array
from war_env.experiments.evaluation.measures.equilibrium import (
    LIKELIEST,
    OPTIMUM,
    OPTIMUM_AT_RANDOM,
    PURE_PROBABILITY,
    TIE_TOLERANCE,
    first_pot,
)


def measure(solver: CfrPlus) -> dict[str, Any]:
    """Return what `SmallGame.solve` does, but for the exploitability of CFR+ and of agents."""
    tree, values = solver.tree, _public_values(solver.tree)
    average = [solver.average(seat) for seat in range(2)]
    strategies = {
        OPTIMUM: lambda seat: _public_optimum(tree, values, seat, share_ties=False),
        OPTIMUM_AT_RANDOM: lambda seat: _public_optimum(tree, values, seat, share_ties=True),
        LIKELIEST: lambda seat: _likeliest(tree, seat, average[seat]),
    }
    mixed, decided = np.sum([_mixing(tree, seat, average) for seat in range(2)], axis=0)
    return {
        "exploitability": [
            (name, exploitability_of_plans(tree, {seat: plan(seat) for seat in range(2)}))
            for name, plan in strategies.items()
        ],
        "mixing": float(mixed / (decided or 1)),
        "first_pots": [(pot, chance) for _, pot, chance in sorted(_first_pots(tree, average[0]))],
    }


def _public_values(tree: Tree) -> dict[tuple[int, int], Array]:
    """Solve the game by backward induction, as if nothing were secret.

    Returns the values for seat 0: by battles and position, a matrix over the hands of both seats.
    """
    edges, values = tree.edges, dict[tuple[int, int], Array]()
    found = np.unique(np.stack([tree.nodes.battles, tree.nodes.position], axis=1), axis=0)
    for battles, position in found[::-1].tolist():
        values[battles, position] = own = np.zeros(tree.hands[position])
        for edge in range(*edges.offsets[position : position + 2]):
            (top, left), (rows, columns) = edges.firsts[edge], edges.hands[edge]
            value = edges.payoff[edge]
            if edges.target[edge] != ENDED and battles + 1 < tree.rules.max_battles:
                after = values[battles + 1, edges.target[edge]]
                if edges.winner[edge]:
                    value = after.reshape(rows, columns, -1).min(axis=2)
                else:
                    value = after.reshape(rows, -1, columns).max(axis=1)
            own[top : top + rows, left : left + columns] += edges.chance[edge] * value
    return values


def _public_optimum(
    tree: Tree, values: dict[tuple[int, int], Array], seat: int, share_ties: bool
) -> Array:
    """Return the plan that takes the order with the best mean over the rival's hands.

    Ties go to the highest cards first, or are shared equally.
    """
    own, alike, weights = tree.decisions[seat], tree.alike(seat), np.zeros(tree.sequences[seat])
    for decision in np.unique(alike):
        node, start = own.node[decision], own.start[decision]
        matrix = values[int(tree.nodes.battles[node]), int(tree.nodes.position[node])]
        means = (1 - 2 * seat) * matrix.mean(axis=1 - seat).reshape(own.hands[decision], -1)
        best = means > means.max(axis=1, keepdims=True) - TIE_TOLERANCE
        if not share_ties:
            best &= best.cumsum(axis=1) == best.sum(axis=1, keepdims=True)
        weights[start : start + best.size] = best.ravel()
    return tree.plan(seat, weights, alike)


def _information_states(tree: Tree, seat: int) -> tuple[Array, Array]:
    """Return the first sequence of each, and its number of orders."""
    orders = np.repeat(tree.decisions[seat].orders, tree.decisions[seat].hands)
    return 1 + np.cumsum(orders) - orders, orders


def _likeliest(tree: Tree, seat: int, plan: Array) -> Array:
    starts, orders = _information_states(tree, seat)
    best = 1 + np.flatnonzero(plan[1:] == np.repeat(np.maximum.reduceat(plan, starts), orders))
    weights = np.zeros(len(plan))
    weights[best[np.searchsorted(best, starts)]] = 1
    return tree.plan(seat, weights)


def _mixing(tree: Tree, seat: int, plans: list[Array]) -> tuple[float, float]:
    """Return how often in a game of self-play a seat mixes, and how often it decides."""
    own, (starts, orders) = tree.decisions[seat], _information_states(tree, seat)
    sums, first = np.cumsum(np.pad(plans[1 - seat], (1, 0))), tree.nodes.starts[own.node, 1 - seat]
    rivals = sums[first + tree.hands[tree.nodes.position[own.node], 1 - seat]] - sums[first]
    reach = np.add.reduceat(plans[seat], starts)
    is_mixed = np.maximum.reduceat(plans[seat], starts) < PURE_PROBABILITY * reach
    reach *= np.repeat(rivals * tree.nodes.chance[own.node], own.hands) * (orders > 1)
    return reach[is_mixed].sum(), reach.sum()


def _first_pots(tree: Tree, plan: Array) -> Iterator[tuple[list[int], str, float]]:
    """Yield each first pot of seat 0, its name, and the probability of the higher rank first."""
    own = tree.decisions[0]
    for decision in np.flatnonzero(tree.nodes.battles[own.node] == 1):
        drawn = tree.drawn[tree.nodes.edge[own.node[decision]]]
        if len(ranks := drawn[drawn > 0].tolist()) == own.orders[decision] == 2:
            yield ranks, first_pot(tree.rules, *ranks), float(plan[own.start[decision] + 1])
