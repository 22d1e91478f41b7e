"""The agents of a run: loaded once, and named alike on every machine."""

from collections.abc import Iterable
from pathlib import Path

from war_env.agent import Agent
from war_env.experiments.configs.sweeps import Point
from war_env.policy import load


def shortest_ending(name: str, among: Iterable[str]) -> str:
    """As much of a folder's path as tells it from the other agents. Other names stay whole."""
    folder = Path(name)
    if not folder.is_absolute():
        return name
    others = [Path(other).parts for other in among if Path(other) != folder]
    length = 1
    while any(other[-length:] == folder.parts[-length:] for other in others):
        length += 1
    return "/".join(folder.parts[-length:])


class Entrants:
    def __init__(self, points: list[Point]) -> None:
        self._names = {name for point in points for name in (*point.agents, *point.against)}
        self._loaded: dict[str, Agent] = {}

    def load(self, names: list[str]) -> list[Agent]:
        for name in names:
            if name not in self._loaded:
                agent = self._loaded[name] = load(name)
                if Path(name).is_absolute():
                    agent.name = shortest_ending(name, self._names)
        return [self._loaded[name] for name in names]
