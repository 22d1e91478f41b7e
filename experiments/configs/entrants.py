"""The agents of a config: found, loaded once, and named alike on every machine."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from war_env.agents.network.description import DESCRIPTION_FILE
from war_env.experiments.configs.config import Config
from war_env.policy.agent import Agent
from war_env.policy.names import AGENTS, load
from war_env.policy.spelling import split_settings
from war_env.support import checks


def find_folder(name: str, home: Path) -> str:
    """Agents' folders are looked for beside the config, then from the current folder."""
    if len(name) < 255 and checks.plain_name(name) not in AGENTS:
        for folder in (home / name, Path(name)):
            if (folder / DESCRIPTION_FILE).is_file():
                return str(folder.resolve())
    return name


def with_folders(config: Config, move: Callable[[str], str]) -> Config:
    """The config with `move` applied to each agent's name, less its settings."""

    def renamed(name: str) -> str:
        base = split_settings(name)[0]
        return move(base) + name[len(base) :]

    return config.renamed(renamed)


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
    def __init__(self, configs: Iterable[Config]) -> None:
        self._names = {name for config in configs for name in (*config.agents, *config.against)}
        self._loaded: dict[str, Agent] = {}

    def load(self, names: Sequence[str]) -> list[Agent]:
        for name in names:
            if name not in self._loaded:
                agent = self._loaded[name] = load(name)
                if Path(name).is_absolute():
                    agent.name = shortest_ending(name, self._names)
        return [self._loaded[name] for name in names]
