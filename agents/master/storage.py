"""A network's file, and which of the shipped ones plays which rules."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from war_env import ruleset
from war_env.agents.master.bags import STRENGTHS
from war_env.agents.master.forecast import MOST_CARDS, MOST_SEATS
from war_env.agents.master.network import SHAPES
from war_env.engine.state import Array, aligned_zeros
from war_env.ruleset import PRESETS, Rules
from war_env.support import files

SHIPPED_EXPERTS = Path(__file__).parents[1] / "weights" / "experts"
# The network sees strengths and not ranks, so to it these are one game.
_MIRRORS = {"peace": "classic"}

_KIND, _FORMAT = "war-env expert", 1
_MAX_BYTES = 2 << 20


class Stored(NamedTuple):
    rules: Rules
    weights: Array
    commands: list[str]  # that made it, from random weights on


def layers_of(weights: Array) -> list[Array]:
    """Views of the flat array."""
    parts = np.split(weights, np.cumsum([rows * columns for rows, columns in SHAPES[:-1]]))
    return [part.reshape(shape) for part, shape in zip(parts, SHAPES, strict=True)]


def no_weights() -> Array:
    return aligned_zeros(sum(rows * columns for rows, columns in SHAPES), np.float32)


def require_fit(rules: Rules) -> None:
    """Raise unless the network's inputs can describe these rules."""
    if rules.winnings != "bottom":
        need = 'winnings="bottom"'
    elif rules.players > MOST_SEATS or rules.deck_size > MOST_CARDS:
        need = f"at most {MOST_SEATS} players and {MOST_CARDS} cards"
    elif rules.top_rank >= STRENGTHS or max(rules.copies) > 15:
        need = f"at most {STRENGTHS - 1} ranks, and 15 cards of each"
    else:
        return
    raise ValueError(f"expert and master need {need}, unlike {ruleset.describe(rules)}")


def write(path: Path, stored: Stored) -> None:
    about = {"kind": _KIND, "format": _FORMAT, "rules": ruleset.to_fields(stored.rules)}
    text = json.dumps(about | {"commands": stored.commands}).encode()
    layers = enumerate(layers_of(stored.weights.astype(np.float16)))
    arrays = {f"layer_{index}": layer for index, layer in layers}
    files.write_arrays(path, arrays | {"about": np.frombuffer(text, np.uint8)})


def read(path: Path) -> Stored:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    arrays, weights = files.read_arrays(path, _MAX_BYTES), no_weights()
    try:
        about = json.loads(arrays["about"].tobytes())
    except (KeyError, ValueError, RecursionError):
        about = None
    if not isinstance(about, dict) or about.get("kind") != _KIND:
        raise ValueError(f"{path} is not a file of `war iterate`")
    files.check_format(path, about.get("format"), _FORMAT)
    for index, layer in enumerate(layers_of(weights)):
        found = arrays.get(f"layer_{index}", np.zeros(0))
        if (found.shape, found.dtype) != (layer.shape, np.float16) or not np.isfinite(found).all():
            raise ValueError(f"{path} is damaged: layer {index} is not {layer.shape} finite halves")
        layer[:] = found
    if not isinstance(about.get("rules"), dict) or not isinstance(about.get("commands"), list):
        raise ValueError(f"{path} is damaged: its rules or commands are missing")
    return Stored(ruleset.from_fields(about["rules"]), weights, list(map(str, about["commands"])))


@cache
def of_preset(name: str) -> Stored:
    return read(SHIPPED_EXPERTS / f"{_MIRRORS.get(name, name)}.npz")


def nearest_preset(rules: Rules) -> str:
    """The one whose network has most likely met such positions."""

    def distance(name: str) -> tuple[int, ...]:
        preset = PRESETS[name]
        return (
            preset.prisoners != rules.prisoners,
            abs(preset.players - rules.players),
            preset.secret_order != rules.secret_order,
            abs(preset.deck_size - rules.deck_size) > rules.deck_size,
            len(ruleset.differences(rules, preset)),
            abs(preset.face_down - rules.face_down),
        )

    return min((name for name, preset in PRESETS.items() if preset.has_decisions), key=distance)
