"""Agents made of others: by phase, by a draw for each game, epsilon-greedy, or without memory."""

import copy
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from war_env import migrations
from war_env.choices import VIEWS
from war_env.engine.baselines.strategies import EXTERNAL, RANDOM
from war_env.engine.drivers.learner import MAX_MEMBERS, draw_members
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy import asking
from war_env.policy.agent import Agent
from war_env.policy.spec import split_settings
from war_env.ruleset import Rules
from war_env.support import checks

Question = Callable[[Agent, StateBatch, Array], Array]

_EPSILON_INDEX = 1 << 32  # an RNG index past those of any search


def inherit_needs(agent: Agent, parts: Sequence[Agent]) -> None:
    """Give an agent that asks `parts` all that those need from a caller."""
    agent.history = max(part.history for part in parts)
    agent.thread_safe = all(part.thread_safe for part in parts)
    agent.solves = any(part.solves for part in parts)
    agent.origin = next((part.origin for part in parts if part.origin), None)
    agent.batch_limit = min(own.batch_limit for own in (agent, *parts))


class CompositeAgent(Agent):
    """An agent that hands each decision to one of several others."""

    _STATE: ClassVar = {"agents": "_agents", "epsilons": "_epsilons"}
    _epsilons = 0  # the most that are nested in it, its own included

    def __init__(self, agents: Sequence[Agent]) -> None:
        self._agents = list(agents)
        self._epsilons = max(getattr(agent, "_epsilons", 0) for agent in agents)
        inherit_needs(self, agents)
        self.view = max((agent.view for agent in agents), key=VIEWS.index)
        self.deterministic = all(agent.deterministic for agent in agents)
        self.stateful = any(agent.stateful for agent in agents)
        self.watches = any(agent.watches for agent in agents)

    def _who_decides(self, states: StateBatch, rows: Array) -> Array:
        raise NotImplementedError

    def _gather(self, question: Question, states: StateBatch, rows: Array, out: Array) -> Array:
        deciders = self._who_decides(states, rows)
        for index in np.unique(deciders):
            out[deciders == index] = question(self._agents[index], states, rows[deciders == index])
        return out

    def _prepare(self, rules: Rules) -> None:
        for agent in self._agents:
            agent._prepare(rules)

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        return self._gather(asking.choose, states, rows, np.empty(len(rows), np.int64))

    def _values(self, states: StateBatch, rows: Array) -> Array:
        values = np.empty((len(rows), states.rules.top_rank + 1))
        return self._gather(asking.values, states, rows, values)

    def _watch(self, states: StateBatch, rows: Array, seats: Array) -> None:
        for agent in set(self._agents):
            agent._watch(states, rows, seats)

    def _forget(self, episodes: Array) -> None:
        for agent in set(self._agents):
            agent._forget(episodes)


@migrations.stored
class ByPhase(CompositeAgent):
    """Has one agent for each phase, which shows what each kind of decision is worth."""

    def _who_decides(self, states: StateBatch, rows: Array) -> Array:
        return np.asarray(states.games["phase"][rows])

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        chances = np.empty((len(rows), states.rules.top_rank + 1))
        return self._gather(asking.probabilities, states, rows, chances)

    def _why_not_analysable(self) -> str:
        return "it is made of several agents; analyse the one that orders the pots"


@migrations.stored
class Mixture(CompositeAgent):
    """Draws one of its members for each game. A `Seating` seats the members in its place."""

    def __init__(self, weighted: Sequence[tuple[Agent, Any]]) -> None:
        for agent, weight in weighted:
            checks.number(f"the weight of {agent.name}", weight, 0, math.inf)
        total = math.fsum(weight for _, weight in weighted)
        if not 0 < total < math.inf:
            raise ValueError("a mixture needs a member whose weight is above 0")
        shares = [
            (member, weight / total * chance)
            for agent, weight in weighted
            for member, chance in members_of(agent)
        ]
        checks.whole_number("the members of a mixture", len(shares), 1, MAX_MEMBERS)
        super().__init__([member for member, _ in shares])
        self.chances = np.array([chance for _, chance in shares])
        self.name = " + ".join(own.name if w == 1 else f"{w:g}*{own.name}" for own, w in weighted)

    def _who_decides(self, states: StateBatch, rows: Array) -> Array:
        members = np.empty(len(rows), np.int64)
        draw_members(states.games, rows, chances_up_to(self.chances), members)
        return members

    def _why_not_analysable(self) -> str:
        return "which of its members plays is hidden, so a position does not fix its choice"


def members_of(agent: Agent) -> list[tuple[Agent, float]]:
    """Return the members of a mixture with their probabilities; any other agent is its own."""
    if isinstance(agent, Mixture):
        return list(zip(agent._agents, agent.chances.tolist(), strict=True))
    return [(agent, 1.0)]


def possible_members(agent: Agent) -> list[tuple[Agent, float]]:
    """Return `members_of` without those of no weight."""
    return [(member, chance) for member, chance in members_of(agent) if chance]


def is_pure(agent: Agent) -> bool:
    """Return whether it is a pure strategy, which draws neither its actions nor a member."""
    return agent.deterministic and len(members_of(agent)) == 1


def by_phase(agents: Sequence[Agent]) -> Agent:
    """An agent that hands each phase to one of `agents`, in the phases' order."""
    return _of_members(agents, ByPhase)


def with_epsilon(agent: Agent, epsilon: float) -> Agent:
    """An agent that takes a random legal action instead of `agent`'s, with the chance `epsilon`."""
    return _of_members([agent], lambda members: EpsilonGreedy(members[0], epsilon))


def is_recurrent(agent: Agent) -> bool:
    """Whether it carries a state from each of its decisions to its next, which can be wiped."""
    return agent.stateful and not agent.watches


def forgetful(agent: Agent) -> Agent:
    """A recurrent agent with its state wiped at every decision, as `forget=true` gives it."""
    if agent.watches:
        raise ValueError(f"{agent.name} reads the whole game, so it cannot play with forget=true")
    if not agent.stateful:
        raise ValueError(f"{agent.name} keeps no state, so forget=true has nothing to wipe")
    twin = _of_members([agent], lambda own: Forgetful(own[0]) if own[0].stateful else own[0])
    twin.name = agent.name + ("," if split_settings(agent.name)[1] else ":") + "forget=true"
    return twin


def _of_members(agents: Sequence[Agent], make: Callable[[Sequence[Agent]], Agent]) -> Agent:
    """Return `make(agents)`, with any mixture among them moved to the outside.

    So no mixture lies within another, where the two would draw with the same random number.
    """
    mixtures = list(dict.fromkeys(agent for agent in agents if isinstance(agent, Mixture)))
    if not mixtures:
        return make(agents)
    count = math.prod(len(mixture.chances) for mixture in mixtures)
    checks.whole_number("the members of a mixture", count, 1, MAX_MEMBERS)
    weighted = []
    for draw in itertools.product(*map(members_of, mixtures)):
        members, chances = zip(*draw, strict=True)
        drawn: dict[Agent, Agent] = dict(zip(mixtures, members, strict=True))
        made = make([drawn.get(agent, agent) for agent in agents])
        made.name = ", ".join(member.name for member in members)
        weighted.append((made, math.prod(chances)))
    outside = Mixture(weighted)
    outside.origin = next((agent.origin for agent in agents if agent.origin), None)
    return outside


def agents_in(composite: CompositeAgent) -> list[Agent]:
    return composite._agents


def leaves_of(agent: Agent) -> list[Agent]:
    """Return the agents that are no composites within an agent, at any depth, or else itself."""
    if not isinstance(agent, CompositeAgent):
        return [agent]
    return [leaf for own in agents_in(agent) for leaf in leaves_of(own)]


def chances_up_to(chances: Any) -> Array:
    sums: Array = np.cumsum(chances)
    return sums / sums[-1]  # so that rounding never draws a last member of no weight


@migrations.stored
class EpsilonGreedy(CompositeAgent):
    """Replaces its agent's action by a random legal one, with the probability `epsilon`."""

    def __init__(self, agent: Agent, epsilon: float) -> None:
        super().__init__([agent])
        self.epsilon, self.deterministic, self.seats_differ = epsilon, False, agent.seats_differ
        self._epsilons += 1

    def _who_decides(self, states: StateBatch, rows: Array) -> Array:
        return np.zeros(len(rows), np.int64)

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        # The agent is asked even where it explores, since a recurrent one must see every step.
        actions = np.array(self._agents[0]._choose(states, rows))
        # Apart from the indices of any `EpsilonGreedy` inside this one.
        index = _EPSILON_INDEX + 2 * max(self._epsilons - 1, 0)
        explores = states.uniform(rows, index) < self.epsilon
        if explores.any():
            legal = states.masks(rows[explores]).cumsum(axis=1)
            picked = states.random_bits(rows[explores], index + 1) % legal[:, -1].astype(np.uint64)
            actions[explores] = (legal > picked[:, None]).argmax(axis=1)
        return actions

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        masks, own = states.masks(rows), self._agents[0]._probabilities(states, rows)
        return (1 - self.epsilon) * own + self.epsilon * masks / masks.sum(axis=1, keepdims=True)

    def _why_not_analysable(self) -> str | None:
        if self._agents[0].strategy not in (EXTERNAL, RANDOM):
            return "a baseline plans a whole pot, so a random action in mid-pot depends on the past"
        return self._agents[0]._why_not_analysable()


@migrations.stored
class Forgetful(CompositeAgent):
    """Asks its agent about each decision as an episode of its own, so that it has no memory."""

    def __init__(self, agent: Agent) -> None:
        super().__init__([agent])
        self.stateful, self.seats_differ = False, agent.seats_differ

    def _ask_anew(self, question: Question, states: StateBatch, rows: Array) -> Array:
        states = states.copy()
        states.episodes[:] = 0
        try:
            return question(self._agents[0], states, rows)
        finally:
            self._agents[0]._forget(states.episode_ids(rows))

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        return self._ask_anew(asking.choose, states, rows)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        return self._ask_anew(asking.values, states, rows)

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        return self._ask_anew(asking.probabilities, states, rows)

    def _why_not_analysable(self) -> str | None:
        stateless = copy.copy(self._agents[0])
        stateless.stateful = False
        return stateless._why_not_analysable()
