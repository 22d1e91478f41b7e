"""What given agents can expect of a game, worked out from their Markov chain."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from war_env import migrations
from war_env.agents.solver.chain import Chain, build_chain
from war_env.agents.solver.iteration import MAX_FACTORED
from war_env.agents.solver.nodes import DRAWN_NODE, FIRST_NODE, WON_NODE
from war_env.agents.solver.space import Space, fresh_deal, without_early_cut
from war_env.engine.state import Array
from war_env.policy import asking
from war_env.policy.composite import members_of
from war_env.policy.names import AgentLike, load_each, load_seats
from war_env.ruleset import Rules

_BYTES_PER_NODE = 300
_SAMPLE = "`war simulate` gives an estimate"
_TOLERANCE = 1e-13
_MAX_ROUNDS = 300
_UNSETTLED = f"the chain does not settle: these agents' smallest probabilities decide; {_SAMPLE}"


@migrations.stored
@dataclasses.dataclass(frozen=True)
class Expectation:
    """What `expectation` returns: exact means over all deals and random choices. No game is cut.

    Args:
        payoffs: The expected payoff of each seat. An endless game pays 0.
        battles: The mean length of the games that end, or None if none does.
        wins: Each seat's chance of winning.
        draws, endless: The chances of a draw, and of a game that never ends.

    Example:
        >>> found = war_env.agents.expectation("mini", "random")
        >>> round(sum(found.wins) + found.draws + found.endless, 9)
        1.0
    """

    payoffs: list[float]
    battles: float | None
    wins: list[float]
    draws: float
    endless: float


def expectation(rules: Rules | str, agents: AgentLike | Sequence[AgentLike]) -> Expectation:
    """The exact payoffs and length of a game between agents, as an `Expectation`.

    Args:
        rules: As for `solve`, with about twelve cards at most.
        agents: An agent for each seat, or one for both. Each must be an agent that `best_response`
            takes, or a mixture of such agents.

    Example:
        >>> found = war_env.agents.expectation("mini", ["counter", "random"])
        >>> found.payoffs[0] > 0
        True
    """
    rules = without_early_cut(rules)
    space = Space(rules, fresh_deal(rules), _SAMPLE)
    space.require_graph("the Markov chain of this deck", _BYTES_PER_NODE, _SAMPLE)
    loaded = load_each(agents, 2)
    for agent in loaded:
        for member, _ in members_of(agent):
            if reason := asking.why_not_analysable(member):
                raise ValueError(f"{member.name} has no exact expectation: {reason}; {_SAMPLE}")

    total = np.zeros(5)
    tables = itertools.product(*map(members_of, load_seats(loaded, 2, rules)))
    for (first, chance), (second, other_chance) in tables:
        if chance * other_chance:
            total += chance * other_chance * _absorb(build_chain(space, [first, second]))
    won, lost, drawn, endless, battles = total.tolist()
    ends = won + lost + drawn
    length = battles / ends if ends else None
    return Expectation([won - lost, lost - won], length, [won, lost], drawn, endless)


def _absorb(chain: Chain) -> Array:
    """Return the probabilities of a win, a loss, a draw and no end, and the mean length.

    Wins and losses are seat 0's. An endless game adds no battles to the mean.
    """
    states, is_end = chain.state_ids, chain.state_ids < 2 * FIRST_NODE
    far = csgraph.dijkstra(chain.steps.T, indices=np.flatnonzero(is_end), min_only=True)
    is_endless = np.isinf(far)
    if is_endless[0]:
        return np.array([0, 0, 0, 1.0, 0])
    # From each of the other states there is a way out, so these equations have one solution.
    passing = ~is_end & ~is_endless
    onward = chain.steps[passing]
    system = sparse.eye_array(passing.sum(), format="csr") - onward[:, passing]
    visits = _solve(system.T, np.eye(1, passing.sum())[0])
    arrivals = visits @ onward
    if not abs(arrivals[~passing].sum() - 1) < 1e-6:  # rounding has swamped a cycle's way out
        raise ValueError(_UNSETTLED)
    ends = (states == 2 * WON_NODE, states == 2 * WON_NODE + 1, states >> 1 == DRAWN_NODE)
    will_end = _solve(system, onward @ is_end.astype(float)) if is_endless.any() else 1.0
    battles = (visits * will_end)[chain.is_battle[passing]].sum()
    return np.array([*(arrivals[end].sum() for end in (*ends, is_endless)), battles])


def _solve(system: Any, right: Array) -> Array:
    if len(right) <= MAX_FACTORED:
        try:
            return np.asarray(linalg.splu(system.tocsc()).solve(right))
        except RuntimeError:  # the matrix is singular to within rounding
            raise ValueError(_UNSETTLED) from None
    solution, failed = linalg.gmres(system, right, rtol=_TOLERANCE, maxiter=_MAX_ROUNDS)
    if failed:
        raise ValueError(_UNSETTLED)
    return np.asarray(solution)
