"""From an agent to its recipe."""

from pathlib import Path
from typing import Any

from war_env import ruleset
from war_env.agents.exact.players import Exact
from war_env.agents.exact.response import BestResponse
from war_env.agents.master.players import Expert, Master
from war_env.agents.network import description
from war_env.agents.network.description import ONNX_FORMAT, RECIPE_FORMAT, RELU_FORMAT
from war_env.agents.network.exported import Exported
from war_env.agents.network.network import Network, Trained, name_layers
from war_env.agents.search.lookahead import Lookahead
from war_env.agents.search.search import Search
from war_env.observation import layout
from war_env.policy.agent import Agent
from war_env.policy.baselines import Baseline, Counter
from war_env.policy.blends import ByPhase, Mixture, Slipping, agents_in, members_of
from war_env.policy.catalogue import AGENTS, DESCRIPTION_FILE
from war_env.policy.spelling import Part, spelt
from war_env.support import files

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
    """Store an agent in a folder that exists. If `left_out` is part of it and has no recipe, as a
    user's code has none, the folder has a gap for it. Returns whether it has."""
    recipe = _Recipe(left_out)
    described = description.header(RECIPE_FORMAT) | {"recipe": recipe.of(agent)}
    for name, network in recipe.networks.values():
        if isinstance(network, Network):
            files.write_arrays(folder / name, name_layers(network.layers))
        else:
            with files.atomic(folder / name) as file:
                file.write(network.graph)
    for name, response in recipe.responses.values():
        files.write_arrays(folder / name, {"choices": response.to_table()[1]})
    files.write_json(folder / DESCRIPTION_FILE, described)  # last, as it makes the folder an agent
    return recipe.has_gap


def has_recipe(agent: Agent) -> bool:
    try:
        _Recipe(None).of(agent)
    except _NoRecipeError:
        return False
    return True


class _Recipe:
    def __init__(self, left_out: Agent | None) -> None:
        self.networks: dict[int, tuple[str, Network | Exported]] = {}
        self.responses: dict[int, tuple[str, BestResponse]] = {}
        self.has_gap = False
        self._left_out: Any = left_out if left_out and not has_recipe(left_out) else None

    def of(self, agent: Any) -> Any:
        """By exact types, since a subclass may play otherwise."""
        kind = type(agent)
        if self._left_out and agent is self._left_out:
            self.has_gap = True
            return {"left_out": agent.name}
        if kind is Baseline:
            return _BASELINES[agent.strategy]
        if kind in _BUILT_IN and not agent.origin:
            name, settings = _BUILT_IN[kind]
            return spelt([Part(1, name, {key: getattr(agent, key) for key in settings})])
        if kind in (Network, Exported):
            return self._of_network(agent) | {key: getattr(agent, key) for key in _TUNING}
        if kind is BestResponse:
            entry = (f"response_{len(self.responses)}.npz", agent)
            rules, file = agent.to_table()[0], self.responses.setdefault(id(agent), entry)[0]
            return {"response": ruleset.to_fields(rules), "value": agent.value, "file": file}
        if kind is Mixture:
            return {"mixture": [[chance, self.of(own)] for own, chance in members_of(agent)]}
        if kind is ByPhase:
            return {"by_phase": [self.of(own) for own in agents_in(agent)]}
        if kind is Slipping:
            return {"slipping": self.of(agents_in(agent)[0]), "epsilon": agent.epsilon}
        if kind is Lookahead:
            models = [self.of(agent.own), self.of(agent.opponent)]
            return {"lookahead": models, "rollouts": agent.rollouts, "further": agent.further}
        raise _NoRecipeError(f"{agent.name} is no built-in agent or network, so it has no recipe")

    def _of_network(self, network: Network | Exported) -> dict[str, Any]:
        seen = layout(network.rules, network.view, network.history)
        if isinstance(network, Network):
            described, suffix = description.describe(RELU_FORMAT, seen), "npz"
        else:
            described = description.describe(ONNX_FORMAT, seen, illegal=network.illegal)
            suffix = "onnx"
        entry = (f"network_{len(self.networks)}.{suffix}", network)
        return {"network": described, "file": self.networks.setdefault(id(network), entry)[0]}
