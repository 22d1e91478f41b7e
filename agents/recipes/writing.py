"""Writes an agent to a folder as a recipe."""

import io
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from war_env import ruleset
from war_env.agents.master.players import Expert, Master
from war_env.agents.networks import description
from war_env.agents.networks.description import (
    EXTENDED_RECIPE_FORMAT,
    RECIPE_FORMAT,
    RECIPE_FORMATS,
)
from war_env.agents.networks.exported import Exported
from war_env.agents.networks.network import Network, Trained, name_layers
from war_env.agents.readers.reader import Reader
from war_env.agents.search.lookahead import Lookahead
from war_env.agents.search.search import Search
from war_env.agents.solver.players import Exact
from war_env.agents.solver.response import BestResponse
from war_env.agents.solver.tree.table import TabularAgent
from war_env.observation import layout
from war_env.policy.agent import Agent
from war_env.policy.baselines import Baseline, Counter
from war_env.policy.composite import (
    ByPhase,
    EpsilonGreedy,
    Forgetful,
    Mixture,
    agents_in,
    members_of,
)
from war_env.policy.registry import AGENTS, DESCRIPTION_FILE
from war_env.policy.spec import Part, spelt
from war_env.support import files

Stored = Network | Exported | BestResponse | TabularAgent  # the agents that have a file

_TUNING = ("temperature", "any_rules")
# The name of each built-in kind, and its settings.
_BUILT_IN: dict[type, tuple[str, tuple[str, ...]]] = {
    Counter: ("counter", ("memory",)),
    Search: ("search", ("rollouts", "view")),
    Trained: ("trained", _TUNING),
    Expert: ("expert", ("any_rules",)),
    Master: ("master", ("rollouts", "any_rules")),
    Exact: ("exact", ("view",)),
}
_BASELINES = {Baseline(name).strategy: name for name, (maker, _) in AGENTS.items() if not maker}


class _NoRecipeError(ValueError):
    pass


def save(agent: Agent, folder: Path, left_out: Agent | None = None) -> bool:
    """Store an agent in a folder that exists, and return whether the recipe has a gap.

    A user's code has no recipe. If `left_out` is such code and is part of the agent, the recipe
    leaves a gap for it. No file is replaced but an earlier recipe's `agent.json`.
    """
    description.require_replaceable(
        folder / DESCRIPTION_FILE,
        lambda: description.read_description(folder)["format"] in RECIPE_FORMATS,
    )
    names: dict[Stored, str] = {}

    def file_of(part: Stored) -> str:
        if part not in names:
            names[part] = _add_file(folder, *_contents(part))
        return names[part]

    _Recipe(left_out).of(agent)  # raises before anything is written
    recipe = _Recipe(left_out, file_of)
    written = recipe.of(agent)
    described = description.header(recipe.format) | {"recipe": written}
    files.write_json(folder / DESCRIPTION_FILE, described)  # last, as it makes the folder an agent
    return recipe.has_gap


def _contents(part: Stored) -> tuple[str, bytes]:
    """Return the pattern of the name of a part's file, and the file's bytes."""
    if isinstance(part, Exported):
        return "network_{}.onnx", part.graph
    arrays: dict[str, Any]
    if isinstance(part, Network):
        pattern, arrays = "network_{}.npz", name_layers(part.layers)
    elif isinstance(part, TabularAgent):
        pattern, arrays = "table_{}.npz", {"keys": part.keys, "probabilities": part.probabilities}
    else:
        pattern, arrays = "response_{}.npz", {"choices": part.to_table()[1]}
    np.savez(file := io.BytesIO(), **arrays)
    return pattern, file.getvalue()


def _add_file(folder: Path, pattern: str, data: bytes) -> str:
    """Write `data` under the first free name and return that, or reuse a file that equals it."""
    paths = (folder / pattern.format(number) for number in itertools.count())
    while os.path.lexists(path := next(paths)):
        if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
            return path.name
    with files.atomic(path) as file:
        file.write(data)
    return path.name


def has_recipe(agent: Agent) -> bool:
    try:
        _Recipe(None).of(agent)
    except _NoRecipeError:
        return False
    return True


class _Recipe:
    def __init__(
        self, left_out: Agent | None, file_of: Callable[[Stored], str] = lambda _: ""
    ) -> None:
        self._file_of, self.has_gap = file_of, False
        self.format = RECIPE_FORMAT  # the oldest that holds it
        self._left_out: Any = left_out if left_out and not has_recipe(left_out) else None

    def of(self, agent: Any) -> Any:
        """Return an agent's recipe. Types must match exactly, as a subclass may play otherwise."""
        kind = type(agent)
        if self._left_out and agent is self._left_out:
            self.has_gap = True
            return {"left_out": agent.name}
        if kind is Baseline:
            return _BASELINES[agent.strategy]
        has_own_file = agent.origin and agent.origin.name != DESCRIPTION_FILE
        if kind in _BUILT_IN and not has_own_file:
            name, settings = _BUILT_IN[kind]
            return spelt([Part(1, name, {key: getattr(agent, key) for key in settings})])
        if kind in (Network, Exported):
            return self._of_network(agent) | {key: getattr(agent, key) for key in _TUNING}
        if kind is BestResponse:
            rules, file = agent.to_table()[0], self._file_of(agent)
            return {"response": ruleset.to_fields(rules), "value": agent.value, "file": file}
        if kind is TabularAgent:
            self.format = EXTENDED_RECIPE_FORMAT
            return {"table": ruleset.to_fields(agent.rules), "file": self._file_of(agent)}
        if kind is Mixture:
            return {"mixture": [[chance, self.of(own)] for own, chance in members_of(agent)]}
        if kind is ByPhase:
            return {"by_phase": [self.of(own) for own in agents_in(agent)]}
        if kind is EpsilonGreedy:
            return {"slipping": self.of(agents_in(agent)[0]), "epsilon": agent.epsilon}
        if kind is Forgetful:
            self.format = EXTENDED_RECIPE_FORMAT
            return {"forgetful": self.of(agents_in(agent)[0])}
        if kind is Lookahead:
            models = [self.of(agent.own), self.of(agent.opponent)]
            recipe = {"lookahead": models, "rollouts": agent.rollouts, "further": agent.further}
            if agent.trusts_orders:
                self.format, recipe["trusts_orders"] = EXTENDED_RECIPE_FORMAT, True
            return recipe
        if kind is Reader:
            self.format = EXTENDED_RECIPE_FORMAT
            return {"reader": [self.of(agent.agent), self.of(agent.base)], "worlds": agent.worlds}
        raise _NoRecipeError(f"{agent.name} is no built-in agent or network, so it has no recipe")

    def _of_network(self, network: Network | Exported) -> dict[str, Any]:
        seen = layout(network.rules, network.view, network.history, network.dtype)
        if isinstance(network, Network):
            described = description.describe_relu(seen, network.also_rules, {})
        else:
            described = description.describe_onnx(seen, network.also_rules, network.illegal)
        return {"network": described, "file": self._file_of(network)}
