"""`agent.json`, which says what a folder's network reads, and what to say of other files."""

import contextlib
import math
import os
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from war_env import ruleset
from war_env.observation import FLOATS, Layout, layout
from war_env.policy.registry import DESCRIPTION_FILE, MAX_DESCRIPTION_BYTES
from war_env.policy.spec import parse_rules, spelt_rules
from war_env.ruleset import Rules
from war_env.support import checks, files

OBSERVATION = 0  # the -vN of the envs whose observation a network reads
RELU_FORMAT, ONNX_FORMAT, RECIPE_FORMAT = 1, 2, 3
EXTENDED_ONNX_FORMAT = 4  # format 2 with `dtype` and `also_rules`
EXTENDED_RECIPE_FORMAT = 5  # format 3 with more kinds of recipe
RECIPE_FORMATS = (RECIPE_FORMAT, EXTENDED_RECIPE_FORMAT)
SAMPLING_FORMAT = LATEST_FORMAT = 6  # format 1, 2 or 4, as its `base_format`, with a `temperature`
MAX_WEIGHT_BYTES = 256 << 20

_KIND = "war-env agent"
_TORCH_SUFFIXES = (".pt", ".pth", ".ckpt", ".pkl", ".pickle")
# A word in the `data` of an SB3 file, and the class that saves it.
_ALGORITHMS = {
    b"sb3_contrib.common.maskable": ("sb3_contrib", "MaskablePPO"),
    b"sb3_contrib.common.recurrent": ("sb3_contrib", "RecurrentPPO"),
    b"sb3_contrib.qrdqn": ("sb3_contrib", "QRDQN"),
    b'"exploration_fraction"': ("stable_baselines3", "DQN"),
    b'"cg_max_steps"': ("sb3_contrib", "TRPO"),
    b'"clip_range"': ("stable_baselines3", "PPO"),
    b'"gae_lambda"': ("stable_baselines3", "A2C"),
}


def header(version: int) -> dict[str, Any]:
    return {"kind": _KIND, "format": version}


def _describe(version: int, seen: Layout, **more: Any) -> dict[str, Any]:
    return {
        **header(version),
        "observation": OBSERVATION,
        "rules": ruleset.to_fields(seen.rules),
        "view": seen.view,
        "history": seen.history,
        **more,
    }


def describe_relu(
    seen: Layout, also_rules: Sequence[Rules], training: dict[str, Any]
) -> dict[str, Any]:
    """Its other rule sets are among the settings of its `training`."""
    if also_rules:
        training = {"settings": {"also_rules": spelt_rules(also_rules, seen.rules)}} | training
    return _describe(RELU_FORMAT, seen, training=training)


def describe_onnx(seen: Layout, also_rules: Sequence[Rules], illegal: str) -> dict[str, Any]:
    """Describe a graph in the oldest format that fits, so that earlier releases can play it."""
    if seen.dtype is FLOATS and not also_rules:
        return _describe(ONNX_FORMAT, seen, illegal=illegal)
    more = {"dtype": seen.dtype.name, "also_rules": spelt_rules(also_rules, seen.rules)}
    return _describe(EXTENDED_ONNX_FORMAT, seen, illegal=illegal, **more)


def with_temperature(described: dict[str, Any], temperature: float) -> dict[str, Any]:
    """Add a temperature in a newer format, since an earlier release would ignore it."""
    more = {"base_format": described["format"], "temperature": temperature}
    return described | header(SAMPLING_FORMAT) | more if temperature else described


def without_temperature(stored: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """The description in its base format, and the temperature."""
    if stored["format"] != SAMPLING_FORMAT:
        return stored, 0
    if stored.get("base_format") not in (RELU_FORMAT, ONNX_FORMAT, EXTENDED_ONNX_FORMAT):
        raise ValueError("it is damaged: its base_format is that of no network")
    temperature = checks.number("its temperature", stored.get("temperature"), 0, math.inf)
    return stored | {"format": stored["base_format"]}, temperature


def also_rules_in(stored: dict[str, Any], first: Rules) -> tuple[Rules, ...]:
    """The rule sets besides the `first` that a network trained on, or was exported for."""
    match stored:
        case {"also_rules": texts} | {"training": {"settings": {"also_rules": texts}}}:
            if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
                raise ValueError("it is damaged: its also_rules are not a list of texts")
            return tuple(parse_rules(texts, first))
    return ()


def read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION_FILE
    return files.read_versioned_json(path, _KIND, LATEST_FORMAT, MAX_DESCRIPTION_BYTES)


def require_replaceable(path: Path, is_ours: Callable[[], bool]) -> None:
    """Raise if there is something at `path`, unless `is_ours` reads it and proves that it is."""
    with contextlib.suppress(ValueError):
        if not os.path.lexists(path) or (path.is_file() and is_ours()):
            return
    raise ValueError(
        f"{path.parent} holds another kind of agent, or a file of your own: {path.name}; "
        "move that away, or choose another folder"
    )


def layout_in(stored: dict[str, Any]) -> Layout:
    if stored.get("observation") != OBSERVATION:
        raise ValueError(
            f"it was made for another observation than that of the -v{OBSERVATION} envs"
        )
    if not isinstance(stored.get("rules"), dict):
        raise ValueError("it is damaged: its rules are missing")
    rules = ruleset.from_fields(stored["rules"])
    dtype = stored.get("dtype", "") if stored["format"] == EXTENDED_ONNX_FORMAT else "float32"
    return layout(rules, stored.get("view", ""), stored.get("history", 0), dtype)


def refuse_saved_model(path: Path) -> None:
    """Files of SB3 and torch are pickles, so say how their owner can export them."""
    archive = path if path.suffix.lower() == ".zip" else Path(f"{path}.zip")  # as SB3 names them
    if path.is_dir():
        return
    if archive.is_file():
        package, name = _algorithm_in(archive)
        path, imports, model = archive, f"from {package} import {name}", f"{name}.load({{!r}})"
    elif path.is_file() and path.suffix.lower() in _TORCH_SUFFIXES:
        imports = "import torch; model = YourModule()"
        imports += f"; model.load_state_dict(torch.load({str(path)!r}, weights_only=True))"
        model = "model"
    else:
        return
    folder = str(path.with_suffix(""))
    raise ValueError(
        f"{path} is not opened, because a saved model can run code. If you trust it, export it "
        "for the rules and view that it was trained on, and give that folder:\n"
        f"    from war_env import agents; {imports};\n"  # valid on one line too
        f"    agents.export({model.format(str(path))}, {folder!r}, 'classic')"
    )


def _algorithm_in(path: Path) -> tuple[str, str]:
    text = b""
    # What zipfile raises on damaged bytes is an open-ended list.
    with contextlib.suppress(Exception), zipfile.ZipFile(path) as file, file.open("data") as data:
        text = data.read(16 << 20)
    found = (algorithm for word, algorithm in _ALGORITHMS.items() if word in text)
    return next(found, ("stable_baselines3", "PPO"))
