"""Loads the agent in a folder of any format."""

import json
import re
from pathlib import Path
from typing import Any

from war_env import ruleset
from war_env.agents.networks import description
from war_env.agents.networks.description import (
    EXTENDED_ONNX_FORMAT,
    MAX_WEIGHT_BYTES,
    RECIPE_FORMATS,
)
from war_env.agents.networks.network import load_network, read_network
from war_env.agents.readers.reader import Reader
from war_env.agents.search.lookahead import Lookahead
from war_env.agents.solver.response import BestResponse
from war_env.agents.solver.tree.sequences import MAX_BYTES
from war_env.agents.solver.tree.table import TabularAgent
from war_env.engine.state import PHASE_NAMES
from war_env.policy.agent import Agent
from war_env.policy.composite import Mixture, by_phase, forgetful, with_epsilon
from war_env.policy.names import load
from war_env.policy.registry import AGENTS, DESCRIPTION_FILE
from war_env.policy.spec import parts_of
from war_env.support import checks, files

_MAX_DEPTH = 16
_NETWORK_FILE = re.compile(r"network_\d{1,4}\.(npz|onnx)")
_RESPONSE_FILE = re.compile(r"response_\d{1,4}\.npz")
_TABLE_FILE = re.compile(r"table_\d{1,4}\.npz")


def load_folder(
    path: Path,
    temperature: float | None = None,
    any_rules: bool = False,
    opponent: str | None = None,
) -> Agent:
    """The agent in a folder. `opponent` names the agent that a recipe has left out."""
    folder = path.parent if path.name == DESCRIPTION_FILE else path
    origin = folder / DESCRIPTION_FILE
    stored = description.read_description(folder) if origin.is_file() else {}
    if stored.get("format") not in RECIPE_FORMATS:
        agent: Agent = load_network(path, temperature, any_rules)
        has_gap = False
    elif temperature is not None or any_rules:
        raise ValueError(f"{path} is no plain network, so it takes no temperature or any_rules")
    else:
        loader = _Loader(folder, None if opponent is None else load(str(opponent)))
        try:
            agent = loader.agent(stored.get("recipe"), 0)
        except ValueError as error:
            raise ValueError(f"cannot load the agent in {folder}: {error}") from None
        agent.name, agent.origin, has_gap = str(path), origin, loader.has_gap
    if opponent is not None and not has_gap:
        raise ValueError(f"{path} holds all that it needs, so it takes no opponent")
    return agent


class _Loader:
    def __init__(self, folder: Path, left_out: Agent | None) -> None:
        self._folder, self._left_out, self.has_gap = folder, left_out, False
        self._made: dict[str, Agent] = {}
        self._networks: dict[str, Any] = {}
        self._tables: dict[str, Any] = {}

    def agent(self, recipe: Any, depth: int) -> Agent:
        """Build an agent. Equal recipes share one object, which a search asks once for all."""
        if depth > _MAX_DEPTH:
            raise ValueError(f"its recipe is nested deeper than the limit of {_MAX_DEPTH}")
        if (text := json.dumps(recipe)) not in self._made:
            self._made[text] = self._make(recipe, depth + 1)
        return self._made[text]

    def _make(self, recipe: Any, depth: int) -> Agent:
        match recipe:
            case str():
                if any(part.base not in AGENTS for part in parts_of(recipe)):
                    raise ValueError(
                        f"a recipe has only built-in names, not {checks.shown(recipe)}"
                    )
                return load(recipe)
            case {"network": dict(described), "file": str(name)} if _NETWORK_FILE.fullmatch(name):
                tuning = recipe.get("temperature", 0), recipe.get("any_rules", False)
                network: Agent = self._network(described, name).tuned(*tuning)
                return network
            case {"response": dict(fields), "file": str(name)} if _RESPONSE_FILE.fullmatch(name):
                return self._response(fields, name, recipe.get("value"))
            case {"table": dict(fields), "file": str(name)} if _TABLE_FILE.fullmatch(name):
                table = self._arrays(name, MAX_BYTES, "keys", "probabilities")
                return TabularAgent(ruleset.from_fields(fields), *table)
            case {"mixture": list(members)} if all(_is_pair(member) for member in members):
                return Mixture([(self.agent(own, depth), chance) for chance, own in members])
            case {"by_phase": list(parts)} if len(parts) == len(PHASE_NAMES):
                return by_phase([self.agent(own, depth) for own in parts])
            case {"slipping": own, "epsilon": epsilon}:
                return with_epsilon(self.agent(own, depth), checks.number("epsilon", epsilon, 0, 1))
            case {"forgetful": own}:
                return forgetful(self.agent(own, depth))
            case {"lookahead": [own, opponent], "rollouts": rollouts, "further": further}:
                models = self.agent(own, depth), self.agent(opponent, depth)
                return Lookahead(*models, rollouts, further, recipe.get("trusts_orders", False))
            case {"reader": [agent, base], "worlds": worlds}:
                return Reader(self.agent(agent, depth), self.agent(base, depth), worlds)
            case {"left_out": str(name)}:
                return self._fill_gap(name)
        raise ValueError(f"it is damaged: {checks.shown(recipe)} is no recipe")

    def _network(self, described: dict[str, Any], name: str) -> Any:
        if (key := json.dumps([described, name])) not in self._networks:
            if not (self._folder / name).is_file():
                raise ValueError(f"it has no {name}")
            files.check_format(name, described.get("format"), EXTENDED_ONNX_FORMAT)
            self._networks[key] = read_network(described, self._folder / name)
        return self._networks[key]

    def _arrays(self, name: str, limit: int, *keys: str) -> list[Any]:
        if not (self._folder / name).is_file():
            raise ValueError(f"it has no {name}")
        if name not in self._tables:
            self._tables[name] = files.read_arrays(self._folder / name, limit)
        for key in keys:
            if key not in self._tables[name]:
                raise ValueError(f"{name} is damaged: it has no {key}")
        return [self._tables[name][key] for key in keys]

    def _response(self, fields: dict[str, Any], name: str, value: Any) -> Agent:
        (table,) = self._arrays(name, MAX_WEIGHT_BYTES, "choices")
        rules, value = ruleset.from_fields(fields), checks.number("value", value, -1, 1)
        return BestResponse.from_table(rules, table, value)

    def _fill_gap(self, name: str) -> Agent:
        if self._left_out is None:
            raise ValueError(
                f"it is made with {checks.shown(name)}, and a folder holds no code. "
                f"Name that agent too, as in {self._folder}:opponent=module:Class"
            )
        self.has_gap = True
        return self._left_out


def _is_pair(member: Any) -> bool:
    return isinstance(member, list) and len(member) == 2
