"""Our own networks, stored as arrays and run without torch, and loading a network's folder."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from war_env import migrations, ruleset
from war_env.agents.networks import description
from war_env.agents.networks.base import NetworkAgent, Tunable
from war_env.agents.networks.description import MAX_WEIGHT_BYTES, RELU_FORMAT
from war_env.agents.networks.exported import Exported
from war_env.engine.baselines.network import MAX_WIDTH
from war_env.engine.drivers.networks import WEIGHTS_PER_CALL, Networks, choose_rows, score_rows
from war_env.engine.state import Array
from war_env.game.state_batch import StateBatch
from war_env.policy.registry import DESCRIPTION_FILE, GRAPH_FILE, WEIGHTS_FILE
from war_env.ruleset import Rules
from war_env.support import files

SHIPPED = Path(__file__).parents[1] / "weights"


@migrations.stored
class Network(NetworkAgent):
    """A ReLU network that plays its best legal action. It keeps a copy of its `layers`, each a
    matrix of shape (inputs + 1, outputs) whose last row is the bias."""

    _REBUILT = ("_packed",)

    def __init__(self, rules: Rules, view: str, history: int, layers: list[Array]) -> None:
        super().__init__(rules, view, history)
        self.layers = [np.array(layer, np.float32) for layer in layers]
        self._check_sizes()
        if not all(np.isfinite(layer).all() for layer in self.layers):
            raise ValueError("its weights are damaged: not all are finite numbers")
        self._packed = Networks.of(self.layers, self._layout.view_layouts)

    def _restored(self, saved: migrations.State) -> None:
        self._packed = Networks.of(self.layers, self._layout.view_layouts)

    def __copy__(self) -> "Network":
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _check_sizes(self) -> None:
        if not self.layers or any(layer.ndim != 2 for layer in self.layers):
            raise ValueError("its weights are damaged: they are not a list of matrices")
        sizes = [len(self.layers[0]) - 1] + [layer.shape[1] for layer in self.layers]
        if sizes[0] != self._layout.size:
            raise ValueError(
                f"it was made for another observation: it reads {sizes[0]} numbers, "
                f"and its rules and view give {self._layout.size}"
            )
        inputs = [len(layer) - 1 for layer in self.layers]
        in_bounds = all(0 < size < MAX_WIDTH - 3 for size in sizes)
        if [*inputs, self.rules.top_rank + 1] != sizes or not in_bounds:
            raise ValueError(f"its weights are damaged: the layers {sizes} do not fit together")

    def scores(self, observations: Array, masks: Array) -> Array:
        scores = np.empty(masks.shape)
        score_rows(self._packed.weights, self._packed.shapes, observations, masks, scores)
        return scores

    def _network(self, rules: Rules) -> Networks | None:
        if self.temperature:
            return None
        return Networks(*self._packed[:2], self._layout_under(rules).view_layouts)

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        if not (network := self._network(states.rules)):
            return super()._choose(states, rows)
        games, actions = (states.rule_sets, states.games, states.cards), rows.copy()
        length = max(WEIGHTS_PER_CALL // len(network.weights), 1)
        for start in range(0, len(rows), length):
            part = slice(start, start + length)
            choose_rows(*games, rows[part], *network, actions[part])
        return actions

    def _logits(self, observations: Array, masks: Array) -> Array:
        return self.scores(observations, masks)

    def _worth(self, logits: Array, masks: Array) -> Array:
        return logits  # the forward pass has masked them

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        """Store it, with an account of the `training` that made it. It replaces only an
        earlier state of itself: a network that reads the same, with layers of the same shapes."""
        described = description.describe_relu(self._layout, self.also_rules, training)
        described = description.with_temperature(described, self.temperature)
        shapes = [layer.shape for layer in self.layers]
        description.require_replaceable(
            folder / DESCRIPTION_FILE,
            lambda: (
                description.read_description(folder) | {"training": described["training"]}
                == described
            ),
        )
        description.require_replaceable(
            folder / WEIGHTS_FILE,
            lambda: [layer.shape for layer in _read_layers(folder / WEIGHTS_FILE)] == shapes,
        )
        files.write_arrays(folder / WEIGHTS_FILE, name_layers(self.layers))
        files.write_json(folder / DESCRIPTION_FILE, described)


def name_layers(layers: list[Array]) -> dict[str, Array]:
    return {f"layer_{index}": layer for index, layer in enumerate(layers)}


def load_network(
    path: Path, temperature: float | None = None, any_rules: bool = False
) -> NetworkAgent:
    """The agent in a folder of any format, given as the folder or one of its two files. Without a
    `temperature`, it plays at the one that it was stored with."""
    description.refuse_saved_model(path)
    folder = path.parent if path.name in (DESCRIPTION_FILE, WEIGHTS_FILE, GRAPH_FILE) else path

    def require(name: str) -> Path:
        if not (folder / name).is_file():
            cause = f"it has no {name}" if folder.is_dir() else "there is no such folder"
            raise ValueError(f"{path} is not an agent's folder: {cause}")
        return folder / name

    require(DESCRIPTION_FILE)
    stored = description.read_description(folder)
    is_relu = stored.get("base_format", stored["format"]) == RELU_FORMAT
    origin = require(WEIGHTS_FILE if is_relu else GRAPH_FILE)
    try:
        stored, own_temperature = description.without_temperature(stored)
        network = read_network(stored, origin)
    except ValueError as error:
        raise ValueError(f"cannot load the agent in {folder}: {error}") from None
    network.name, network.origin = str(path), origin
    return network.tuned(own_temperature if temperature is None else temperature, any_rules)


def read_network(stored: dict[str, Any], path: Path) -> NetworkAgent:
    """Build a network from its description and the file of its weights or graph."""
    seen = description.layout_in(stored)
    reads = seen.rules, seen.view, seen.history
    network: NetworkAgent
    if stored["format"] == RELU_FORMAT:
        network = Network(*reads, _read_layers(path))
    else:
        graph = files.read_bytes(path, MAX_WEIGHT_BYTES)
        network = Exported(*reads, graph, stored.get("illegal", "masked"), seen.dtype.name)
    network.also_rules = description.also_rules_in(stored, seen.rules)
    return network


def _read_layers(path: Path) -> list[Array]:
    arrays = files.read_arrays(path, MAX_WEIGHT_BYTES)
    layers = [arrays.get(f"layer_{index}") for index in range(len(arrays))]
    floats = [layer for layer in layers if layer is not None and layer.dtype.kind == "f"]
    if len(floats) != len(layers):
        raise ValueError("it is damaged: some of its layers are missing")
    return floats


@cache
def shipped_presets() -> list[str]:
    return [name for name in ruleset.PRESETS if (SHIPPED / name).is_dir()]


@cache
def _of_preset(name: str) -> NetworkAgent:
    return load_network(SHIPPED / name)


@cache
def _shipped(rules: Rules, temperature: float = 0, any_rules: bool = False) -> NetworkAgent:
    """Load the shipped network of this game; with `any_rules`, the nearest one that fits."""
    presets, stored = ruleset.PRESETS, shipped_presets()
    for name in sorted(stored, key=lambda name: len(ruleset.differences(rules, presets[name]))):
        if ruleset.same_game(presets[name], rules) or (
            any_rules and not _of_preset(name).misfit(rules)
        ):
            return _of_preset(name).tuned(temperature, any_rules)
    raise ValueError(
        f"no `trained` agent is shipped for {ruleset.describe(rules)}, only for the presets "
        f"{', '.join(stored)}{', of which none has its observation' if any_rules else ''}; "
        "make one with `war train`"
    )


@migrations.stored
class Trained(Tunable):
    """The shipped network for whichever preset is played."""

    name = "trained"

    def _under(self, rules: Rules) -> NetworkAgent:
        return _shipped(rules, self.temperature, self.any_rules)

    def _prepare(self, rules: Rules) -> None:
        if rules.has_decisions:
            self._under(rules)

    def _network(self, rules: Rules) -> Networks | None:
        return self._under(rules)._network(rules) if rules.has_decisions else None

    def _choose(self, states: StateBatch, rows: Array) -> Array:
        return self._under(states.rules)._choose(states, rows)

    def _values(self, states: StateBatch, rows: Array) -> Array:
        return self._under(states.rules)._values(states, rows)

    def _probabilities(self, states: StateBatch, rows: Array) -> Array:
        return self._under(states.rules)._probabilities(states, rows)


def trained(preset: str | None = None, temperature: float = 0, any_rules: bool = False) -> Tunable:
    """Given its preset, it is a network that can also `act` on bare observations."""
    agent = Trained() if preset is None else _shipped(ruleset.rules(preset))
    return agent.tuned(temperature, any_rules)
