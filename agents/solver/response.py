"""Best responses and exploitability, of single agents and of a league's mixture."""

from typing import ClassVar

import numpy as np

from war_env import migrations, ruleset
from war_env.agents.solver.beliefs import MAX_BELIEFS, MAX_SUPPORT, against_mixture
from war_env.agents.solver.graph import Graph, action_probabilities, build_graph, find
from war_env.agents.solver.iteration import UNREACHED, Mdp, respond
from war_env.agents.solver.nodes import FIRST_NODE
from war_env.agents.solver.players import Exact
from war_env.agents.solver.space import Space, covered, fresh_deal, without_early_cut
from war_env.agents.solver.stages import Progress
from war_env.agents.solver.tree.response import exploitability_on_tree
from war_env.engine.baselines.strategies import EXTERNAL, RANDOM
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent, require_same_game
from war_env.policy.composite import members_of, possible_members
from war_env.policy.names import AgentLike, load
from war_env.ruleset import Rules
from war_env.support import checks

_BYTES_PER_NODE = 120
_ROUNDING = 1e-8


@migrations.stored
class BestResponse(Agent):
    """The agent that gains most from one opponent. Where it has no entry, it plays as `exact`."""

    _STATE: ClassVar = {"space": "_space", "choices": "_choices", "exact": "_exact"}

    thread_safe = False
    seats_differ = True

    def __init__(self, space: Space, opponent: str, by_seat: list[tuple[float, Array]]) -> None:
        self.name = f"best response to {opponent}"
        self.value = sum(value for value, _ in by_seat) / 2  # over all deals and both seats
        self._space = space
        self._choices = np.stack([choices for _, choices in by_seat])
        self._exact = Exact()
        self.seats_differ = not np.array_equal(*self._choices)

    def to_table(self) -> tuple[Rules, Array]:
        """Return the rules, and for each seat and node which of the legal actions it takes."""
        return self._space.rules, self._choices[:, ::2]

    @classmethod
    def from_table(cls, rules: Rules, table: Array, value: float) -> "BestResponse":
        space = Space(covered(rules), fresh_deal(rules))
        if table.shape != (2, space.size) or table.dtype != np.uint8:
            raise ValueError("its table of choices is damaged, or of another deck")
        return cls(space, "its opponent", [(value, choices.repeat(2)) for choices in table])

    def _prepare(self, rules: Rules) -> None:
        require_same_game(self.name, self._space.rules, rules)

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        state_ids, edges = find(self._space, states, rows, "counting")
        choices = self._choices[states.games["player"][rows], np.maximum(state_ids, 0)]
        actions = (np.cumsum(edges >= 0, axis=1) > choices[:, None]).argmax(axis=1)
        elsewhere = (state_ids < 0) | (choices >= (edges >= 0).sum(axis=1))  # as UNREACHED is
        if elsewhere.any():
            self._exact._prepare(states.rules)
            actions[elsewhere] = self._exact._choose(states, rows[elsewhere])
        return np.asarray(actions)


class Opposition:
    """An agent, or the members of a mixture, as a responder meets them."""

    def __init__(self, space: Space, agent: Agent) -> None:
        self.space = space
        self.members, self.chances = zip(*possible_members(agent), strict=True)
        require_room(space, len(self.members))
        asking.prepare(agent, space.rules)
        differ = space.is_uneven or any(member.seats_differ for member in self.members)
        self.seats = range(2 if differ else 1)

    def mdps(self, seat: int) -> list[Mdp]:
        return [_mdp_of(self.space, member, seat) for member in self.members]

    def exploitability(self) -> tuple[float, bool]:
        """Return the exploitability, and whether it is exact.

        If not, it is an upper bound: the belief MDP was too large or has a stochastic member, so
        the responder has been told who plays.
        """
        space, total = self.space, 0.0
        is_exact = len(self.members) == 1 or all(each.deterministic for each in self.members)
        for seat in self.seats:
            mdps, root = self.mdps(seat), 2 * space.start + seat
            if mdps[1:] and (found := against_mixture(mdps, self.chances, root, True)):
                total += respond(found[0], FIRST_NODE, FIRST_NODE, side=0)[0]
            else:
                told = [respond(each, space.first_known, space.start, seat)[0] for each in mdps]
                total, is_exact = total + np.dot(told, self.chances), len(mdps) == 1
        value = float(total / len(self.seats))
        return 0.0 if abs(value) < _ROUNDING else value, is_exact


def require_room(space: Space, members: int = 1) -> None:
    space.require_graph(f"a best response among {space.size:,} nodes", _BYTES_PER_NODE * members)


def check_analysable(agent: Agent, value_only: bool = False) -> None:
    """Raise unless an exact best response exists.

    One to a mixture needs a memory, so a mixture passes only if `value_only` is wanted.
    """
    members = [member for member, _ in possible_members(agent)]
    if members[1:] and not (value_only and all(member.deterministic for member in members)):
        members = [agent]
    checks.whole_number(f"the members of {agent.name}", len(members), 1, MAX_SUPPORT)
    if reason := next(filter(None, map(asking.why_not_analysable, members)), None):
        raise ValueError(f"there is no exact best response to {agent.name}: {reason}")


def best_response(rules: Rules | str, agent: AgentLike) -> BestResponse:
    """The `Agent` that wins most from another, under the "counting" view.

    Its `.value` is its expected payoff, over all deals and both seats.

    Args:
        rules: As for `solve`.
        agent: The opponent. Its choices must follow from what it sees: a baseline, a network, or
            a `Policy` that is `deterministic` or gives `probabilities`.

    Example:
        >>> round(war_env.agents.best_response("mini", "random").value, 4)
        0.4225
    """
    rules, opponent = without_early_cut(rules), load(agent)
    check_analysable(opponent)
    space = Space(rules, fresh_deal(rules))
    opposition = Opposition(space, opponent)
    by_seat = [
        respond(opposition.mdps(seat)[0], space.first_known, space.start, side=seat)
        for seat in opposition.seats
    ]
    return BestResponse(space, opponent.name, (by_seat * 2)[:2])


def exploitability(
    rules: Rules | str, agent: AgentLike, *, progress: Progress | None = None
) -> float:
    """What a best response wins from an agent, over all deals and both seats: 0 for perfect play.

    Args:
        rules: As for `solve`; or rules with `secret_order` and a small `max_battles`, under which
            the response has perfect recall.
        agent: As for `best_response`; or a mixture of deterministic agents, such as a league,
            against which the response works out from each pot who may be playing. Under
            `secret_order` it may also have a `history`, or be a recurrent network or any mixture.
            There it is asked in batches, once for each position in which it chooses a card, and
            with a `history` once for each history too. A recurrent network is taken through each
            of its sequences of actions, which is far slower. A mixture is asked member by member.
        progress: Under `secret_order`, a function that is called with the work done, its total,
            and the stage's name.

    Example:
        >>> round(war_env.agents.exploitability("mini", "high_first"), 4)
        0.4464
        >>> secret = war_env.rules(ranks=3, suits=2, secret_order=True, max_battles=6)
        >>> round(war_env.agents.exploitability(secret, "random"), 4)
        0.1194
    """
    if (rules := ruleset.rules(rules)).secret_order:
        return exploitability_on_tree(rules, load(agent), progress)
    rules, opponent = without_early_cut(rules), load(agent)
    check_analysable(opponent, value_only=True)
    value, is_exact = Opposition(Space(rules, fresh_deal(rules)), opponent).exploitability()
    if not is_exact:
        raise ValueError(
            f"telling the members of {opponent.name} apart takes more than {MAX_BELIEFS:,} nodes; "
            f"its exploitability is at most {value:.6f}"
        )
    return value


def _mdp_of(space: Space, opponent: Agent, seat: int) -> Mdp:
    """Build the MDP that a responder in `seat` faces."""
    if opponent.strategy in (EXTERNAL, RANDOM):
        graph = build_graph(space)
        edges = np.stack([graph.edges, graph.edges])
        weights, degrees = _weights(graph), np.diff(graph.offsets)
        decides = ~graph.between_battles & (degrees > 1)
        chances = action_probabilities(space, np.flatnonzero(decides), opponent, 1 - seat)
        weights[np.repeat(decides, degrees)] = chances
    else:
        # A fixed order reads the pot as it was laid, which only the battle before it knows.
        graph, other = (
            build_graph(space, first, (1 - seat, opponent)) for first in (seat, 1 - seat)
        )
        edges, weights = np.stack([graph.edges, other.edges]), _weights(graph)
    return Mdp(graph.offsets, edges, weights, graph.between_battles)


def _weights(graph: Graph) -> Array:
    return np.pad(graph.chances, (0, len(graph.edges) - len(graph.chances)), constant_values=1)


def reply_to(space: Space, mixture: Agent) -> BestResponse:
    """The best response to a mixture if its member were drawn anew for each pot.

    A response that learnt who is playing would have a memory, and then none to it could be exact.
    """
    opposition, by_seat = Opposition(space, mixture), []
    if len(opposition.members) == 1:
        return best_response(space.rules, mixture)
    for seat in opposition.seats:
        mdps, root = opposition.mdps(seat), 2 * space.start + seat
        if not (found := against_mixture(mdps, opposition.chances, root, learns=False)):
            raise ValueError(f"the response to this mixture has more than {MAX_BELIEFS:,} nodes")
        mdp, state_ids = found
        value, by_node = respond(mdp, FIRST_NODE, FIRST_NODE, side=0)
        choices, own = np.full(2 * space.size, UNREACHED, np.uint8), ~mdp.between_battles
        choices[state_ids[own]] = by_node[::2][own]
        by_seat.append((value, choices))
    return BestResponse(space, mixture.name, (by_seat * 2)[:2])


def payoff_of(space: Space, agent: Agent, opponent: Agent) -> float:
    """Return the exact payoff of a deterministic agent, over all deals and both seats."""
    own, total = Opposition(space, agent), 0.0
    for member, chance in members_of(opponent):
        other = Opposition(space, member)
        seats = max(own.seats, other.seats, key=len)
        for seat in seats:
            (mdp,), (plays,) = other.mdps(seat), own.mdps(1 - seat)
            value, _ = respond(_playing_as(mdp, plays), space.first_known, space.start, seat)
            total += chance * value / len(seats)
    return total


def _playing_as(mdp: Mdp, plays: Mdp) -> Mdp:
    """Return `mdp` with each of the responder's choices fixed to the opponent's in `plays`."""
    degrees = np.diff(mdp.offsets)
    in_pots = np.repeat(~mdp.between_battles, degrees)
    chosen: Array = mdp.edges[0, in_pots & (plays.weights == 1)]
    edges = mdp.edges.copy()
    edges[0, in_pots] = np.repeat(chosen, degrees[~mdp.between_battles & (degrees > 0)])
    return mdp._replace(edges=edges)
