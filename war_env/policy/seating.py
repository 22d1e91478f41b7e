"""Who sits where, and asking those agents that the kernel cannot play itself."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from war_env import migrations
from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.drivers.learner import ANY_SEAT, EVERY_SEAT, MAX_MEMBERS, SETTINGS
from war_env.engine.drivers.networks import Networks
from war_env.engine.state import BETWEEN, PHASE_NAMES, Array
from war_env.game.game_state import GameState
from war_env.game.state_batch import FIRST_ROW, StateBatch
from war_env.policy.agent import Agent
from war_env.policy.composite import ByPhase, chances_up_to, members_of
from war_env.policy.names import AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.support import checks

_MOST_BYTES_COPIED = 1 << 28  # to join the networks of a league


@migrations.stored
class Seating:
    """Agents in their *chairs*, which count clockwise from the learner, or else from seat 0.

    The `choosers` are those agents that the engine cannot play itself.
    """

    def __init__(
        self,
        agents: list[Agent],
        learner: int = EVERY_SEAT,
        staying: Mapping[int, Agent] | None = None,
    ) -> None:
        """Seat `agents`. `staying` has earlier opponents whose games are not over, by number."""
        self.agents, self.learner, self._staying = agents, learner, dict(staying or {})
        members = [members_of(agent) for agent in agents]
        count = sum(map(len, members))
        checks.whole_number("the members of all mixtures at a table", count, 0, MAX_MEMBERS)
        free = (number for number in itertools.count() if number not in self._staying)
        seated = {next(free): member for own in members for member, _ in own}
        if any(agent.watches for agent in agents):
            # The engine must stop at every decision, so baselines are asked in Python too.
            compiled = [agent for agent in seated.values() if agent.strategy != EXTERNAL]
            stand_ins = {agent: ByPhase([agent] * len(PHASE_NAMES)) for agent in compiled}
            seated = {number: stand_ins.get(agent, agent) for number, agent in seated.items()}
        self.settings = self._settings_for(members, seated)
        self._index_agents(seated)

    def _index_agents(self, seated: dict[int, Agent]) -> None:
        self._seated, self._by_number = seated, self._staying | seated
        outside = [agent for agent in self._by_number.values() if agent.strategy == EXTERNAL]
        self.choosers = list({id(agent): agent for agent in outside}.values())
        places = {id(agent): place for place, agent in enumerate(self.choosers)}
        self._watchers = [place for place, agent in enumerate(self.choosers) if agent.watches]
        # For each number, its place among the choosers. The last entry is for NOBODY.
        self._chooser_of = np.full(max(self._by_number, default=0) + 2, -1)
        for number, agent in self._by_number.items():
            self._chooser_of[number] = places.get(id(agent), -1)
        self._networks: dict[Rules, tuple[Array, ...] | None] = {}
        self.history = max((agent.history for agent in self.agents), default=0)
        self.thread_safe = all(agent.thread_safe for agent in self.agents)
        self.deterministic = all(agent.deterministic for agent in self.agents)

    def _settings_for(
        self, members: list[list[tuple[Agent, float]]], seated: dict[int, Agent]
    ) -> Array:
        settings = np.zeros(1, SETTINGS)
        own, count = settings[0], len(seated)
        own["learner"], own["agent"][:count] = self.learner, list(seated)
        own["strategy"][:count] = [agent.strategy for agent in seated.values()]
        own["memory"][:count] = [agent.memory for agent in seated.values()]
        for chair, (agent, weighted) in enumerate(zip(self.agents, members, strict=True)):
            first = own["first"][chair]
            own["first"][chair + 1 :] = first + len(weighted)
            own["up_to"][first : first + len(weighted)] = chances_up_to([c for _, c in weighted])
            # A learner meets one member of a mixture, in all the seats that the mixture has.
            shared = next(place for place, other in enumerate(self.agents) if other is agent)
            own["draw"][chair] = chair if self.learner == EVERY_SEAT else shared
            if len(weighted) > 1 and not own["mixed"]:
                own["mixed"], own["reported"] = True, chair
        return settings

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": migrations.FORMAT,
            "agents": self.agents,
            "learner": self.learner,
            "staying": self._staying,
            "seated": self._seated,
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        saved = migrations.upgraded(self, saved)
        self.agents, self.learner = saved["agents"], saved["learner"]
        self._staying, seated = saved["staying"], saved["seated"]
        self.settings = self._settings_for([members_of(agent) for agent in self.agents], seated)
        self._index_agents(seated)

    @classmethod
    def against(
        cls,
        opponent: AgentLike | Sequence[AgentLike],
        seat: int | None,
        *rule_sets: Rules,
        staying: Mapping[int, Agent] | None = None,
    ) -> "Seating":
        """Seat opponents around one learner, who has `seat`, or else a new one in each game.

        Several opponents are given in seat order if the seat is fixed, and else clockwise.
        """
        players = rule_sets[0].players
        for rules in rule_sets:
            opponent = opponents = load_seats(opponent, players - 1, rules)
        if seat is None:
            return cls(opponents, ANY_SEAT, staying)
        seat = checks.whole_number("seat", seat, 0, players - 1)
        return cls(opponents[seat:] + opponents[:seat], seat, staying)

    def replaced(
        self,
        opponent: AgentLike | Sequence[AgentLike],
        rule_sets: Sequence[Rules],
        states: StateBatch | None = None,
    ) -> "Seating":
        """Return a seating with another opponent. Those playing in `states` finish their games."""
        if self.learner == EVERY_SEAT:
            raise ValueError("this batch has no opponent to change: you play every seat of it")
        playing = () if states is None else np.unique(states.games["agent"]).tolist()
        staying = {
            number: self._by_number[number] for number in playing if number in self._by_number
        }
        seat = None if self.learner == ANY_SEAT else self.learner
        return self.against(opponent, seat, *rule_sets, staying=staying)

    def beside(self, agents: list[Agent]) -> "Seating":
        """Return another seating for the same batch, which can answer for this one's agents too."""
        return Seating(agents, self.learner, self._by_number)

    def without_leavers(self, states: StateBatch) -> "Seating":
        """Drop the earlier opponents once their games are over, to save time and memory."""
        if not self._staying or np.isin(states.games["agent"], list(self._staying)).any():
            return self
        rest = Seating.__new__(Seating)
        rest.__setstate__(self.__getstate__() | {"staying": {}})
        return rest

    def networks(self, rules: Rules) -> tuple[Array, ...] | None:
        """Return all choosers' `Networks` and an index into them, if the engine can run them."""
        if rules not in self._networks:
            each = [own for agent in self.choosers if (own := agent._network(rules))]
            size = sum(own.weights.nbytes for own in each) * (len(each) > 1)
            fits = each and len(each) == len(self.choosers) and size <= _MOST_BYTES_COPIED
            self._networks[rules] = (*Networks.joined(each), self._chooser_of) if fits else None
        return self._networks[rules]

    def play_opponents(self, state: GameState) -> None:
        """Play one game on until its learner is to decide, or it is over."""
        learner = int(state.record["learner"])
        while state.turn >= 0:
            if self._watchers:
                self.watch(state.states)
            if state.turn == learner:
                break
            agent = self._by_number[int(state.record["agent"][state.turn])]
            state.submit(agent._choose(state.states, FIRST_ROW)[0], strict=True)
        if state.over:
            self.forget_game(state)

    def forget_game(self, state: GameState) -> None:
        self.forget(state.states, FIRST_ROW)

    def watch(self, states: StateBatch) -> None:
        """Show every game that waits for a decision to those of its agents that watch."""
        for place in self._watchers:
            is_seated = self._chooser_of[states.games["agent"][:, : states.rules.players]] == place
            rows, seats = np.nonzero(is_seated & (states.games["phase"] < BETWEEN)[:, None])
            if len(rows):
                self.choosers[place]._watch(states, rows, seats)

    def answer(self, states: StateBatch, rows: Array, actions: Array) -> None:
        """Write to `actions` what the choosers do in those of `rows` that wait for one."""
        self.watch(states)
        games = states.games
        rows = rows[games["phase"][rows] < BETWEEN]
        places = self._chooser_of[games["agent"][rows, games["player"][rows]]]
        for place, chooser in enumerate(self.choosers):
            if len(waiting := rows[places == place]):
                actions[waiting] = chooser._choose(states, waiting)

    def forget(self, states: StateBatch, rows: Array) -> None:
        """Tell stateful agents that the games last played in `rows` have ended."""
        for place, chooser in enumerate(self.choosers):
            if chooser.stateful:
                episodes, numbers = states.episodes[rows].reshape(-1, 2).T
                if len(own := episodes[(episodes != 0) & (self._chooser_of[numbers] == place)]):
                    chooser._forget(own)
        states.episodes[rows] = 0
