"""The agents of a run: loaded once, named alike on every machine, and fingerprinted."""

import hashlib
from pathlib import Path

from war_env.agent import Agent
from war_env.agents.training.config import SELF
from war_env.experiments.runs.sweeps import Point
from war_env.policy import load


class Entrants:
    def __init__(self, points: list[Point]) -> None:
        self._names = {name for point in points for name in (*point.agents, *point.against)}
        self._helpers = {
            name
            for training in (point.training for point in points)
            for name in (*training.opponents, training.teacher, training.eval_opponent)
        } - {SELF}
        self._loaded: dict[str, Agent] = {}

    def load(self, names: list[str]) -> list[Agent]:
        for name in names:
            if name not in self._loaded:
                agent = self._loaded[name] = load(name)
                if Path(name).is_absolute():
                    agent.name = self._shortest_ending(Path(name))
        return [self._loaded[name] for name in names]

    def _shortest_ending(self, folder: Path) -> str:
        """As much of a folder's path as tells it from the other agents."""
        others = [Path(name).parts for name in self._names if Path(name) != folder]
        length = 1
        while any(other[-length:] == folder.parts[-length:] for other in others):
            length += 1
        return "/".join(folder.parts[-length:])

    def fingerprints(self) -> dict[str, str]:
        """A hash of the weights or the module behind each agent of the user's."""
        return {
            agent.name: hashlib.sha256(agent.origin.read_bytes()).hexdigest()
            for agent in self.load(sorted(self._names | self._helpers))
            if agent.origin
        }
