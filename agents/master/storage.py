"""A network's file, and which of the shipped ones plays which rules."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from war_env import ruleset
from war_env.agents.master.forecast import MAX_DECK_SIZE, MAX_SEATS, STRENGTHS
from war_env.agents.master.network import layers_of, zero_weights
from war_env.engine.state import Array
from war_env.ruleset import PRESETS, Rules
from war_env.support import files

SHIPPED_EXPERTS = Path(__file__).parents[1] / "weights" / "experts"
# The network sees strengths and not ranks, so these presets play with another's network.
_SAME_NETWORK = {"peace": "classic"}

_KIND, _FORMAT = "war-env expert", 1
_MAX_BYTES = 2 << 20


class SavedNetwork(NamedTuple):
    """The contents of a network's file."""

    rules: Rules
    weights: Array
    commands: list[str]  # the `war iterate` commands that trained it, in order


def require_supported(rules: Rules) -> None:
    """Raise unless the network's features can encode games under these rules."""
    if rules.winnings != "bottom":
        need = 'winnings="bottom"'
    elif rules.players > MAX_SEATS or rules.deck_size > MAX_DECK_SIZE:
        need = f"at most {MAX_SEATS} players and {MAX_DECK_SIZE} cards"
    elif rules.top_rank >= STRENGTHS or max(rules.copies) > 15:
        need = f"at most {STRENGTHS - 1} ranks, and 15 cards of each"
    else:
        return
    raise ValueError(f"expert and master need {need}, unlike {ruleset.describe(rules)}")


def write(path: Path, saved: SavedNetwork) -> None:
    """Save a network, with its weights rounded to 16 bits."""
    about = {"kind": _KIND, "format": _FORMAT, "rules": ruleset.to_fields(saved.rules)}
    text = json.dumps(about | {"commands": saved.commands}).encode()
    layers = enumerate(layers_of(saved.weights.astype(np.float16)))
    arrays = {f"layer_{index}": layer for index, layer in layers}
    files.write_arrays(path, arrays | {"about": np.frombuffer(text, np.uint8)})


def read(path: Path) -> SavedNetwork:
    """Load a network, and refuse a file that is damaged or of another kind."""
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    arrays, weights = files.read_arrays(path, _MAX_BYTES), zero_weights()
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
            raise ValueError(
                f"{path} is damaged: layer {index} is not a {layer.shape} matrix of finite float16"
            )
        layer[:] = found
    if not isinstance(about.get("rules"), dict) or not isinstance(about.get("commands"), list):
        raise ValueError(f"{path} is damaged: its rules or commands are missing")
    return SavedNetwork(
        ruleset.from_fields(about["rules"]), weights, list(map(str, about["commands"]))
    )


@cache
def of_preset(name: str) -> SavedNetwork:
    """The network that is shipped for a preset."""
    return read(SHIPPED_EXPERTS / f"{_SAME_NETWORK.get(name, name)}.npz")


def nearest_preset(rules: Rules) -> str:
    """The preset whose rules are most like these, so that its network suits them best."""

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
