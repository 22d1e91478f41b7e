"""`agent.json`, which says what a folder's network reads, and what to say of other files."""

import contextlib
import zipfile
from pathlib import Path
from typing import Any

from war_env import ruleset
from war_env.observation import Layout, layout
from war_env.policy.catalogue import DESCRIPTION_FILE
from war_env.support import files

OBSERVATION = 0  # the -vN of the envs whose observation a network reads
WEIGHTS_FILE, GRAPH_FILE = "weights.npz", "network.onnx"
RELU_FORMAT, ONNX_FORMAT, RECIPE_FORMAT = 1, 2, 3
MAX_WEIGHT_BYTES = 256 << 20

_MAX_DESCRIPTION_BYTES = 1 << 20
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


def describe(version: int, seen: Layout, **more: Any) -> dict[str, Any]:
    return {
        **header(version),
        "observation": OBSERVATION,
        "rules": ruleset.to_fields(seen.rules),
        "view": seen.view,
        "history": seen.history,
        **more,
    }


def read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION_FILE
    return files.read_versioned_json(path, _KIND, RECIPE_FORMAT, _MAX_DESCRIPTION_BYTES)


def layout_in(stored: dict[str, Any]) -> Layout:
    if stored.get("observation") != OBSERVATION:
        raise ValueError(
            f"it was made for another observation than that of the -v{OBSERVATION} envs"
        )
    if not isinstance(stored.get("rules"), dict):
        raise ValueError("it is damaged: its rules are missing")
    rules = ruleset.from_fields(stored["rules"])
    return layout(rules, stored.get("view", ""), stored.get("history", 0))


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
        "for the rules that it was trained on, and give that folder:\n"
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
