"""The best reply to a fixed opponent, by value iteration.

A state is twice a node, plus 1 if the node's first pile is the opponent's. `edges` has a row for
either case, so following an edge is `edge ^ side`. Endless play is worth 0, so the values start
at 0 where the responder can make sure never to lose, and at -1 elsewhere. From there they only
rise, to the true values; from 0 everywhere they could settle too high.
"""

from typing import NamedTuple

import numpy as np

from war_env.agents.solver.graph import spans
from war_env.agents.solver.nodes import DRAWN_NODE, FIRST_NODE, WON_NODE
from war_env.engine.compiler import inline, kernel
from war_env.engine.state import Array

UNREACHED = 255
_STILL = 1e-12  # a smaller rise is rounding
_MAX_SWEEPS = 200_000
_STATES_PER_CALL = 1 << 21


class Process(NamedTuple):
    offsets: Array
    edges: Array  # by side
    weights: Array  # the chance of each edge, when it is not the responder's to choose
    between_battles: Array


@inline
def _is_responders(process: Process, state: int) -> bool:
    return state & 1 == 0 and not process.between_battles[state >> 1]


@kernel
def _reach(process: Process, choices: Array, queue: Array, start: int, stop: int, end: int) -> int:
    for place in range(start, stop):
        state = queue[place]
        for at in range(process.offsets[state >> 1], process.offsets[(state >> 1) + 1]):
            child = process.edges[state & 1, at] ^ (state & 1)
            possible = _is_responders(process, state) or process.weights[at] > 0
            if possible and choices[child] == UNREACHED:
                choices[child], queue[end] = 0, child
                end += 1
    return end


@kernel
def _lower_unsafe(process: Process, states: Array, values: Array, choices: Array) -> bool:
    """Set to -1 the states from which a loss cannot be ruled out. Returns whether any was."""
    changed = False
    for place in range(len(states)):
        state = states[place]
        if values[state] < 0:
            continue
        chooses, first = _is_responders(process, state), process.offsets[state >> 1]
        safe = not chooses
        for at in range(first, process.offsets[(state >> 1) + 1]):
            child_is_safe = values[process.edges[state & 1, at] ^ (state & 1)] >= 0
            if chooses and child_is_safe:
                safe, choices[state] = True, at - first
            elif not chooses and not child_is_safe and process.weights[at] > 0:
                safe = False
        if not safe:
            values[state], changed = -1, True
    return changed


@kernel
def _raise_values(process: Process, states: Array, values: Array, choices: Array) -> bool:
    """One sweep. A choice changes only when that gains, so the responder never idles in a loop."""
    changed = False
    for place in range(len(states)):
        state = states[place]
        first = process.offsets[state >> 1]
        best, mean, choice = -1.0, 0.0, 0
        for at in range(first, process.offsets[(state >> 1) + 1]):
            value = values[process.edges[state & 1, at] ^ (state & 1)]
            mean += process.weights[at] * value
            if value > best:
                best, choice = value, at - first
        value = best if _is_responders(process, state) else mean
        if value > values[state] + _STILL:
            values[state], choices[state], changed = value, choice, True
    return changed


def respond(process: Process, first_known: int, start: int, side: int) -> tuple[float, Array]:
    """The value of the node `start` from `side`, and for each state which legal action to take."""
    size = 2 * len(process.between_battles)
    choices, queue = np.full(size, UNREACHED, np.uint8), np.empty(size, np.int64)
    root = queue[0] = 2 * start + side
    choices[: 2 * FIRST_NODE] = choices[root] = 0
    reached, end = 0, 1
    while reached < end:
        stop = min(reached + _STATES_PER_CALL, end)
        reached, end = stop, _reach(process, choices, queue, reached, stop, end)
    states = np.sort(queue[:end])[::-1].copy()
    known, first_pass = np.split(states, [np.count_nonzero(states >= 2 * first_known)])

    values = np.zeros(size)
    values[2 * WON_NODE], values[2 * WON_NODE + 1], values[2 * DRAWN_NODE] = 1, -1, 0
    values[first_pass] = -1
    for sweep, part in (
        (_lower_unsafe, known),
        (_raise_values, known),
        (_raise_values, first_pass),
    ):
        pieces = [part[start:stop] for start, stop in spans(0, len(part), _STATES_PER_CALL)]
        for _ in range(_MAX_SWEEPS):
            if not sum(sweep(process, piece, values, choices) for piece in pieces):
                break
        else:
            raise ValueError("the values do not settle: this agent's smallest probabilities decide")
    return float(values[root]), choices
