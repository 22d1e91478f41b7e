"""The best response to a fixed opponent, by value iteration.

A state is twice a node, plus 1 if the node's first pile is the opponent's. `edges` has a row for
either case, so following an edge is `edge ^ side`. Endless play is worth 0, so the values start at
0 where the responder can make sure never to lose, and at -1 elsewhere. From there they only rise,
to the true values. If they started from 0 everywhere, they could settle too high.
"""

from typing import Any, NamedTuple

import numpy as np

from war_env.agents.solver.graph import ranges, spans
from war_env.agents.solver.nodes import DRAWN_NODE, FIRST_NODE, WON_NODE
from war_env.engine.compiler import inline, kernel
from war_env.engine.state import Array

UNREACHED = 255
_TOLERANCE = 1e-12  # a smaller rise is rounding
_MAX_SWEEPS = 200_000
_WINDOW = 500  # sweeps, after which values that still rise count as slow
MAX_FACTORED = 30_000  # states in one linear system; the factors of more would fill in too much
_STATES_PER_CALL = 1 << 21


class Mdp(NamedTuple):
    """The Markov decision process that the responder faces once its opponent's policy is fixed."""

    offsets: Array
    edges: Array  # by side
    weights: Array  # the chance of each edge, when it is not the responder's to choose
    between_battles: Array


@inline
def _is_responders(mdp: Mdp, state: int) -> bool:
    return state & 1 == 0 and not mdp.between_battles[state >> 1]


@kernel
def _reach(mdp: Mdp, choices: Array, queue: Array, start: int, stop: int, end: int) -> int:
    """Do a part of the breadth-first search for the reachable states. Returns the queue's end."""
    for place in range(start, stop):
        state = queue[place]
        for at in range(mdp.offsets[state >> 1], mdp.offsets[(state >> 1) + 1]):
            child = mdp.edges[state & 1, at] ^ (state & 1)
            possible = _is_responders(mdp, state) or mdp.weights[at] > 0
            if possible and choices[child] == UNREACHED:
                choices[child], queue[end] = 0, child
                end += 1
    return end


@kernel
def _lower_unsafe(mdp: Mdp, states: Array, values: Array, choices: Array) -> bool:
    """Set to -1 the states from which a loss cannot be ruled out. Returns whether any was."""
    changed = False
    for place in range(len(states)):
        state = states[place]
        if values[state] < 0:
            continue
        chooses, first = _is_responders(mdp, state), mdp.offsets[state >> 1]
        safe = not chooses
        for at in range(first, mdp.offsets[(state >> 1) + 1]):
            child_is_safe = values[mdp.edges[state & 1, at] ^ (state & 1)] >= 0
            if chooses and child_is_safe:
                safe, choices[state] = True, at - first
            elif not chooses and not child_is_safe and mdp.weights[at] > 0:
                safe = False
        if not safe:
            values[state], changed = -1, True
    return changed


@kernel
def _raise_values(mdp: Mdp, states: Array, values: Array, choices: Array) -> bool:
    """Do one Bellman sweep. A choice changes only if it gains, so the responder never idles."""
    changed = False
    for place in range(len(states)):
        state = states[place]
        first = mdp.offsets[state >> 1]
        best, mean, choice = -1.0, 0.0, 0
        for at in range(first, mdp.offsets[(state >> 1) + 1]):
            value = values[mdp.edges[state & 1, at] ^ (state & 1)]
            mean += mdp.weights[at] * value
            if value > best:
                best, choice = value, at - first
        value = best if _is_responders(mdp, state) else mean
        if value > values[state] + _TOLERANCE:
            values[state], choices[state], changed = value, choice, True
    return changed


def respond(mdp: Mdp, first_known: int, start: int, side: int) -> tuple[float, Array]:
    """Return the value of the node `start` from `side`, and the best action in each state."""
    size = 2 * len(mdp.between_battles)
    choices, queue = np.full(size, UNREACHED, np.uint8), np.empty(size, np.int64)
    root = queue[0] = 2 * start + side
    choices[: 2 * FIRST_NODE] = choices[root] = 0
    reached, end = 0, 1
    while reached < end:
        stop = min(reached + _STATES_PER_CALL, end)
        reached, end = stop, _reach(mdp, choices, queue, reached, stop, end)
    states = np.sort(queue[:end])[::-1].copy()
    known, first_pass = np.split(states, [np.count_nonzero(states >= 2 * first_known)])

    values = np.zeros(size)
    values[2 * WON_NODE], values[2 * WON_NODE + 1], values[2 * DRAWN_NODE] = 1, -1, 0
    values[first_pass] = -1
    while _sweep(_lower_unsafe, mdp, known, values, choices):
        pass
    _converge(mdp, known, values, choices)
    _converge(mdp, first_pass, values, choices)
    return float(values[root]), choices


def _sweep(update: Any, mdp: Mdp, states: Array, values: Array, choices: Array) -> bool:
    """Apply a kernel to all `states`, and return whether it has changed any value."""
    pieces = (states[start:stop] for start, stop in spans(0, len(states), _STATES_PER_CALL))
    return sum(update(mdp, piece, values, choices) for piece in pieces) > 0


def _converge(mdp: Mdp, states: Array, values: Array, choices: Array) -> None:
    """Sweep until no value rises.

    A sharp opponent leaves a cycle only by its rarest actions, so the values there rise slowly.
    Those get a step of policy iteration. If they are too many for that, this raises as soon as
    their rate of convergence shows that they would not settle.
    """
    before, rise = None, np.inf
    for windows_left in reversed(range(_MAX_SWEEPS // _WINDOW)):
        if not all(_sweep(_raise_values, mdp, states, values, choices) for _ in range(_WINDOW)):
            return
        if before is not None and len(slow := np.flatnonzero(values > before)) <= MAX_FACTORED:
            _evaluate_policy(mdp, slow, values, choices)
        elif before is not None:
            earlier, rise = rise, (values - before).max() / _WINDOW
            if rise * min(rise / earlier, 1) ** windows_left > _TOLERANCE:
                break
        before = values.copy()
    raise ValueError(
        "the values do not settle, since games against this agent can repeat until one of its "
        "rarest actions ends them; give a network temperature=0, or use `war exploit`"
    )


def _evaluate_policy(mdp: Mdp, states: Array, values: Array, choices: Array) -> None:
    """Raise the values of `states` to those of the present `choices`, by one linear solve."""
    from scipy.sparse import csr_array, eye_array, linalg  # slow to import, and seldom needed

    nodes, sides = states >> 1, states & 1
    chooses = (sides == 0) & ~mdp.between_battles[nodes]
    degrees = np.where(chooses, 1, mdp.offsets[nodes + 1] - mdp.offsets[nodes])
    at = ranges(mdp.offsets[nodes] + choices[states] * chooses, degrees)
    rows = np.repeat(np.arange(len(states)), degrees)
    targets = mdp.edges[sides[rows], at] ^ sides[rows]
    chances = np.where(chooses[rows], 1, mdp.weights[at])
    steps = csr_array((chances, (rows, targets)), shape=(len(states), len(values)))
    system = eye_array(len(states)) - steps[:, states]
    gains = linalg.spsolve(system.tocsc(), steps @ values - values[states])
    values[states] = np.minimum(values[states] + np.fmax(gains, 0), 1)
