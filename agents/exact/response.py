"""Best responses and exploitability."""

import numpy as np

from war_env.agents.exact.graph import Graph, build_graph, find, spans
from war_env.agents.exact.iteration import UNREACHED, Process, respond
from war_env.agents.exact.moves import load_nodes
from war_env.agents.exact.players import Exact
from war_env.agents.exact.space import Space, covered, fresh_deal
from war_env.engine.baselines.strategies import EXTERNAL, RANDOM
from war_env.engine.state import Array
from war_env.game.positions import Positions
from war_env.observation import layout
from war_env.policy import asking
from war_env.policy.agent import Agent, require_same_game
from war_env.policy.names import AgentLike, load
from war_env.ruleset import Rules
from war_env.support import moved
from war_env.support.memory import require_memory

_BYTES_PER_NODE = 120
_NODES_PER_CALL = 8192
_ROUNDING = 1e-8


@moved.stored
class BestResponse(Agent):
    """The agent that gains most from one opponent. Off that opponent's paths it plays `exact`."""

    thread_safe = False
    seats_differ = True

    def __init__(self, space: Space, opponent: str, by_seat: list[tuple[float, Array]]) -> None:
        self.name = f"best response to {opponent}"
        self.value = sum(value for value, _ in by_seat) / 2  # over all deals and both seats
        self._space = space
        self._choices = np.stack([choices for _, choices in by_seat])
        self._exact = Exact()

    def _prepare(self, rules: Rules) -> None:
        require_same_game(self.name, self._space.rules, rules)

    def _choose(self, positions: Positions, rows: Array) -> Array:
        states, edges = find(self._space, positions, rows, "counting")
        choices = self._choices[positions.games["player"][rows], np.maximum(states, 0)]
        actions = (np.cumsum(edges >= 0, axis=1) > choices[:, None]).argmax(axis=1)
        elsewhere = (states < 0) | (choices == UNREACHED)
        if elsewhere.any():
            self._exact._prepare(positions.rules)
            actions[elsewhere] = self._exact._choose(positions, rows[elsewhere])
        return np.asarray(actions)


def check_analysable(agent: Agent) -> None:
    if reason := asking.why_not_analysable(agent):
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
    rules, opponent = covered(rules), load(agent)
    check_analysable(opponent)
    space = Space(rules, fresh_deal(rules))
    require_memory("this best response", space.size * _BYTES_PER_NODE)
    asking.prepare(opponent, rules)
    by_seat = [
        respond(_process(space, opponent, seat), space.first_known, space.start, side=seat)
        for seat in range(2 if opponent.seats_differ or space.is_uneven else 1)
    ]
    return BestResponse(space, opponent.name, (by_seat * 2)[:2])


def exploitability(rules: Rules | str, agent: AgentLike) -> float:
    """What a best response wins from an agent, over all deals and both seats: 0 for perfect play.

    Args:
        rules: As for `solve`.
        agent: As for `best_response`.

    Example:
        >>> round(war_env.agents.exploitability("mini", "high_first"), 4)
        0.4464
    """
    value = best_response(rules, agent).value
    return 0.0 if abs(value) < _ROUNDING else value


def _process(space: Space, opponent: Agent, seat: int) -> Process:
    """The game as the responder in `seat` meets it."""
    if opponent.strategy in (EXTERNAL, RANDOM):
        graph = build_graph(space)
        edges = np.stack([graph.edges, graph.edges])
        weights = _weights(graph)
        _weigh_choices(space, graph, opponent, 1 - seat, weights)
    else:
        # A fixed order reads the pot as it was laid, which only the battle before it knows.
        graph, other = (
            build_graph(space, first, (1 - seat, opponent)) for first in (seat, 1 - seat)
        )
        edges, weights = np.stack([graph.edges, other.edges]), _weights(graph)
    return Process(graph.offsets, edges, weights, graph.between_battles)


def _weights(graph: Graph) -> Array:
    return np.pad(graph.chances, (0, len(graph.edges) - len(graph.chances)), constant_values=1)


def _weigh_choices(space: Space, graph: Graph, agent: Agent, seat: int, weights: Array) -> None:
    """Ask the agent at every decision that there is."""
    decisions = np.flatnonzero(~graph.between_battles & (np.diff(graph.offsets) > 1))
    positions = Positions(space.rules, _NODES_PER_CALL)
    for start, stop in spans(0, len(decisions), _NODES_PER_CALL):
        nodes, rows = decisions[start:stop], np.arange(stop - start)
        load_nodes(
            positions.rule_record, positions.games, positions.cards, space.index, nodes, seat
        )
        legal = positions.observe(rows, layout(space.rules, "table"))[1] > 0
        places = graph.offsets[nodes, None] + np.cumsum(legal, axis=1) - 1
        weights[places[legal]] = asking.probabilities(agent, positions, rows)[legal]
