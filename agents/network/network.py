"""Trained networks: stored as arrays and JSON, and run without torch."""

import copy
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from war_env import ruleset
from war_env.agents.network.forward import MAX_WIDTH, forward
from war_env.engine.state import Array
from war_env.game.positions import Positions
from war_env.observation import layout
from war_env.policy.agent import Valuer, require_same_game
from war_env.ruleset import Rules
from war_env.support import files, moved

FORMAT = 1
OBSERVATION = 0  # the -vN of the envs whose observation a network reads
DESCRIPTION_FILE, WEIGHTS_FILE = "agent.json", "weights.npz"
SHIPPED = Path(__file__).parents[1] / "weights"

MAX_WEIGHT_BYTES = 256 << 20
_MAX_DESCRIPTION_BYTES = 1 << 20
_KIND = "war-env agent"


@moved.stored
class Network(Valuer):
    """A ReLU network that plays its best legal action. It keeps a copy of its `layers`, each a
    matrix of shape (inputs + 1, outputs) whose last row is the bias."""

    name = "network"

    def __init__(self, rules: Rules, view: str, history: int, layers: list[Array]) -> None:
        self.rules = rules
        self._layout = layout(rules, view, history)
        self.view, self.history = self._layout.view, self._layout.history
        self.layers = [np.array(layer, np.float32) for layer in layers]
        self._sizes = self._check_sizes()
        self._parameters = np.concatenate([layer.ravel() for layer in self.layers])
        if not np.isfinite(self._parameters).all():
            raise ValueError("its weights are damaged: not all are finite numbers")

    def _check_sizes(self) -> Array:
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
        return np.array(sizes, np.int64)

    def act(self, observations: Array, masks: Array) -> Array:
        """As a `Policy`: the best legal action for each row."""
        observations = np.array(observations, np.float32, order="C")
        masks = np.array(masks, np.int8, order="C")
        shapes = [(len(masks), self._layout.size), (len(masks), self.rules.top_rank + 1)]
        if [observations.shape, masks.shape] != shapes:
            raise ValueError(f"observations and masks must have the shapes {shapes}")
        return np.asarray(self.scores(observations, masks).argmax(axis=1))

    def scores(self, observations: Array, masks: Array) -> Array:
        scores = np.empty(masks.shape)
        forward(self._parameters, self._sizes, observations, masks, scores)
        return scores

    def _prepare(self, rules: Rules) -> None:
        require_same_game(self.name, self.rules, rules)

    def _values(self, positions: Positions, rows: Array) -> Array:
        return self.scores(*positions.observe(rows, self._layout))

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        """Store it, with an account of the `training` that made it."""
        files.write_arrays(folder / WEIGHTS_FILE, name_layers(self.layers))
        description = {
            "kind": _KIND,
            "format": FORMAT,
            "observation": OBSERVATION,
            "rules": ruleset.to_fields(self.rules),
            "view": self.view,
            "history": self.history,
            "training": training,
        }
        files.write_json(folder / DESCRIPTION_FILE, description)


def name_layers(layers: list[Array]) -> dict[str, Array]:
    return {f"layer_{index}": layer for index, layer in enumerate(layers)}


def load_network(path: Path) -> Network:
    """The agent in a folder, given as the folder or one of its two files."""
    folder = path.parent if path.name in (DESCRIPTION_FILE, WEIGHTS_FILE) else path
    for name in (DESCRIPTION_FILE, WEIGHTS_FILE):
        if not (folder / name).is_file():
            cause = f"it has no {name}" if folder.is_dir() else "there is no such folder"
            raise ValueError(f"{path} is not an agent's folder: {cause}")
    stored = files.read_versioned_json(
        folder / DESCRIPTION_FILE, _KIND, FORMAT, _MAX_DESCRIPTION_BYTES
    )
    arrays = files.read_arrays(folder / WEIGHTS_FILE, MAX_WEIGHT_BYTES)
    try:
        if stored.get("observation") != OBSERVATION:
            raise ValueError(
                f"it was made for another observation than that of the -v{OBSERVATION} envs"
            )
        layers = [arrays.get(f"layer_{index}") for index in range(len(arrays))]
        floats = [layer for layer in layers if layer is not None and layer.dtype.kind == "f"]
        if len(floats) != len(layers) or not isinstance(stored.get("rules"), dict):
            raise ValueError("it is damaged: its rules or some of its layers are missing")
        rules = ruleset.from_fields(stored["rules"])
        network = Network(rules, stored.get("view", ""), stored.get("history", 0), floats)
    except ValueError as error:
        raise ValueError(f"cannot load the agent in {folder}: {error}") from None
    network.name, network.origin = str(path), folder / WEIGHTS_FILE
    return network


@cache
def _shipped(rules: Rules) -> Network:
    with_decisions = [name for name, preset in ruleset.PRESETS.items() if preset.has_decisions]
    for name in with_decisions:
        if ruleset.same_game(ruleset.PRESETS[name], rules):
            return load_network(SHIPPED / name)
    raise ValueError(
        f"no `trained` agent is shipped for {ruleset.describe(rules)}, only for the presets "
        f"{', '.join(with_decisions)}; make one with `war train`"
    )


@moved.stored
class Trained(Valuer):
    """The shipped network for whichever preset is played."""

    name = "trained"

    def _prepare(self, rules: Rules) -> None:
        if rules.has_decisions:
            _shipped(rules)

    def _values(self, positions: Positions, rows: Array) -> Array:
        return _shipped(positions.rules)._values(positions, rows)


def trained(preset: str | None = None) -> Valuer:
    """Given its preset, it is a network that can also `act` on bare observations."""
    return Trained() if preset is None else copy.copy(_shipped(ruleset.rules(preset)))
