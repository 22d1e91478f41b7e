"""A league's exact work: a response to its mixture, and what that gets from each member."""

import numpy as np

from war_env.agents.exact.beliefs import MAX_BELIEFS, against_mixture
from war_env.agents.exact.iteration import UNREACHED, Process, respond
from war_env.agents.exact.nodes import FIRST_NODE
from war_env.agents.exact.response import BestResponse, Opposition, best_response
from war_env.agents.exact.space import Space
from war_env.engine.state import Array
from war_env.policy.agent import Agent
from war_env.policy.composite import members_of


def reply_to(space: Space, mixture: Agent) -> BestResponse:
    """The best response to a mixture if its member were drawn anew for each pot.

    A response that learnt who is playing would have a memory, and then none to it could be exact.
    """
    opposition, by_seat = Opposition(space, mixture), []
    if len(opposition.members) == 1:
        return best_response(space.rules, mixture)
    for seat in opposition.seats:
        processes, root = opposition.processes(seat), 2 * space.start + seat
        if not (found := against_mixture(processes, opposition.chances, root, learns=False)):
            raise ValueError(f"the response to this mixture has more than {MAX_BELIEFS:,} nodes")
        process, states = found
        value, by_node = respond(process, FIRST_NODE, FIRST_NODE, side=0)
        choices, own = np.full(2 * space.size, UNREACHED, np.uint8), ~process.between_battles
        choices[states[own]] = by_node[::2][own]
        by_seat.append((value, choices))
    return BestResponse(space, mixture.name, (by_seat * 2)[:2])


def payoff_of(space: Space, agent: Agent, opponent: Agent) -> float:
    """Over all deals and both seats, of an agent whose choice a position fixes."""
    own, total = Opposition(space, agent), 0.0
    for member, chance in members_of(opponent):
        other = Opposition(space, member)
        seats = max(own.seats, other.seats, key=len)
        for seat in seats:
            (process,), (plays,) = other.processes(seat), own.processes(1 - seat)
            value, _ = respond(_bound(process, plays), space.first_known, space.start, seat)
            total += chance * value / len(seats)
    return total


def _bound(process: Process, plays: Process) -> Process:
    """Whatever the responder takes, it gets what the opponent in `plays` would choose there."""
    degrees = np.diff(process.offsets)
    in_pots = np.repeat(~process.between_battles, degrees)
    chosen: Array = process.edges[0, in_pots & (plays.weights == 1)]
    edges = process.edges.copy()
    edges[0, in_pots] = np.repeat(chosen, degrees[~process.between_battles & (degrees > 0)])
    return process._replace(edges=edges)
