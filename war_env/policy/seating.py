"""Who sits where, and asking those agents that the kernel cannot play itself."""

from collections.abc import Sequence

import numpy as np

from war_env.engine.baselines.strategies import EXTERNAL
from war_env.engine.drivers.learner import ANY_SEAT, EVERY_SEAT, SETTINGS
from war_env.engine.state import BETWEEN, Array, Record
from war_env.game.course import Course
from war_env.game.positions import FIRST_ROW, Positions
from war_env.policy.agent import Agent
from war_env.policy.names import AgentLike, load_seats
from war_env.ruleset import Rules
from war_env.support import checks, moved


@moved.stored
class Seating:
    """Agents in their chairs, which count clockwise from the learner, or else from seat 0."""

    def __init__(self, agents: list[Agent], learner: int = EVERY_SEAT) -> None:
        self.agents = agents
        self.learner = learner
        outside = [agent for agent in agents if agent.strategy == EXTERNAL]
        self.choosers = list({id(agent): agent for agent in outside}.values())
        self.history = max((agent.history for agent in agents), default=0)
        self.thread_safe = all(agent.thread_safe for agent in agents)

    @classmethod
    def against(
        cls, opponent: AgentLike | Sequence[AgentLike], seat: int | None, rules: Rules
    ) -> "Seating":
        """One learner, in `seat` or a new one each game.

        Several opponents are given in seat order if the seat is fixed, else clockwise.
        """
        opponents = load_seats(opponent, rules.players - 1, rules)
        if seat is None:
            return cls(opponents, ANY_SEAT)
        seat = checks.whole_number("seat", seat, 0, rules.players - 1)
        return cls(opponents[seat:] + opponents[:seat], seat)

    def settings(self) -> Record:
        settings = np.zeros(1, SETTINGS)[0]
        settings["learner"] = self.learner
        for chair, agent in enumerate(self.agents):
            settings["strategy"][chair], settings["memory"][chair] = agent.strategy, agent.memory
        return settings

    def play_opponents(self, course: Course) -> None:
        """Play one game on until its learner is to decide, or it is over."""
        learner = int(course.record["learner"])
        while course.turn >= 0 and course.turn != learner:
            agent = self.agents[course.record["chair"][course.turn]]
            course.submit(agent._choose(course.positions, FIRST_ROW)[0], strict=True)
        if course.over:
            self.forget_game(course)

    def forget_game(self, course: Course) -> None:
        self.forget(course.positions, FIRST_ROW)

    def answer(self, positions: Positions, rows: Array, actions: Array) -> None:
        """Write to `actions` what the choosers do in those of `rows` that wait for one."""
        games = positions.games
        rows = rows[games["phase"][rows] < BETWEEN]
        chairs = games["chair"][rows, games["player"][rows]]
        for chooser in self.choosers:
            is_its_seat = [agent is chooser for agent in self.agents] + [False]
            waiting = rows[np.array(is_its_seat)[chairs]]
            if len(waiting):
                actions[waiting] = chooser._choose(positions, waiting)

    def forget(self, positions: Positions, rows: Array) -> None:
        """Tell stateful agents that the games last played in `rows` have ended."""
        for chair, agent in enumerate(self.agents):
            if agent.stateful:
                episodes = positions.episodes[rows, chair]
                if episodes.any():
                    agent._forget(episodes[episodes != 0])
        positions.episodes[rows] = 0
