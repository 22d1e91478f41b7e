"""The agents of a config: found, loaded once, and named alike on every machine."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from war_env.agents.inputs import texts_in
from war_env.experiments.runs.config.keys import Config
from war_env.experiments.runs.config.places import Places
from war_env.policy.registry import origin_of
from war_env.policy.spec import Part, parts_of, spelt

if TYPE_CHECKING:
    from war_env.policy.agent import Agent


def bases_of(name: str) -> list[str]:
    return [part.base for part in parts_of(name)]


def with_parts(name: str, change: Callable[[Part], Part]) -> str:
    """Change each part of a spec. A spec in which nothing changes keeps its spelling."""
    parts = parts_of(name)
    changed = list(map(change, parts))
    return name if changed == parts else spelt(changed)


def map_spec(
    name: str,
    base: Callable[[str], str],
    setting: Callable[[str, Any], Any] = lambda key, value: value,
) -> str:
    """Apply `base` to the base of each part of a spec, and `setting` to each of its settings."""

    def change(part: Part) -> Part:
        settings = {key: setting(key, value) for key, value in part.settings.items()}
        return Part(part.weight, base(part.base), settings)

    return with_parts(name, change)


def with_folders(config: Config, move: Callable[[str], str]) -> Config:
    """The config with `move` applied to each agent's name, less its weight and settings."""
    return config.renamed(lambda name: map_spec(name, move))


def folders_of(config: Config) -> list[str]:
    """Return the folders of the agents in a config that has been read."""
    bases: list[str] = []

    def note(base: str) -> str:
        bases.append(base)
        return base

    with_folders(config, note)
    return [base for base in dict.fromkeys(bases) if Path(base).is_absolute()]


def anywhere(config: Config) -> Config:
    """The config as it is on any machine."""
    folders = folders_of(config)
    return with_folders(config, lambda name: shortest_ending(name, folders))


def shortest_ending(name: str, among: Iterable[str]) -> str:
    """Shorten a folder's path to what tells it from the other agents. Other names stay whole."""
    folder = Path(name)
    if not folder.is_absolute():
        return name
    others = [Path(other).parts for other in among if Path(other) != folder]
    length = 1
    while any(other[-length:] == folder.parts[-length:] for other in others):
        length += 1
    return "/".join(folder.parts[-length:])


class AgentResolver:
    def __init__(self, configs: Iterable[Config], places: Places) -> None:
        self._names = {name for config in configs for name in config.contestants()}
        self._bases = {base for name in self._names for base in bases_of(name)}
        self._places = places
        self._loaded: dict[str, Agent] = {}

    def check_names(self) -> None:
        """Refuse a misspelt agent before any is loaded."""
        try:
            for name in sorted(self._names):
                for base in bases_of(self.locate(name)):
                    origin_of(base)
        except ValueError as error:
            raise ValueError(f"agents: {error}") from None

    def locate(self, name: str) -> str:
        """An agent's name with the whole path of each member's folder."""
        return map_spec(name, self._places.member, lambda _, value: self._places.setting(value))

    def locate_settings(self, value: Any) -> Any:
        """A trainer's settings. They stay as written, except under an index of format 1."""
        if isinstance(value, dict):
            return {key: self.locate_settings(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.locate_settings(each) for each in value]
        if isinstance(value, str) and self._places.named.keys() & {*texts_in(value)[1:]}:
            return self.locate(value)
        return self._places.setting(value)

    def load(self, names: Sequence[str]) -> list["Agent"]:
        from war_env.policy.names import load  # which imports the engine

        for name in names:
            if name not in self._loaded:
                agent = self._loaded[name] = load(self.locate(name))
                agent.name = self._shown(name, agent.name)
        return [self._loaded[name] for name in names]

    def _shown(self, name: str, loaded_as: str) -> str:
        """Show folders by the end of their path, and files as they were typed."""
        bases = bases_of(name)
        if len(bases) == 1 and Path(name).is_absolute():
            return shortest_ending(name, self._names)
        shown = {str(path): typed for typed, path in self._places.found.items() if typed in name}
        shown |= {base: shortest_ending(base, self._bases) for base in bases}
        for path in sorted(shown, key=len, reverse=True):
            loaded_as = loaded_as.replace(path, shown[path])
        return loaded_as
