"""How does a model of SB3 or torch become an agent's folder? Only `export` loads torch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from war_env.agents.network import choices, description
from war_env.agents.network.base import NetworkAgent
from war_env.agents.network.description import DESCRIPTION_FILE, GRAPH_FILE, ONNX_FORMAT
from war_env.agents.network.exported import Exported
from war_env.agents.network.network import load_network
from war_env.batch.blocks import require_one_shape, rule_sets_of
from war_env.observation import layout
from war_env.ruleset import Rules
from war_env.support import checks, files


def export(
    model: Any,
    folder: files.PathLike,
    rules: Rules | str | Sequence[Rules | str],
    view: str = "counting",
    history: int = 0,
    *,
    illegal: str | None = None,
) -> NetworkAgent:
    """Write a model as an agent's folder, which plays without torch and without your code.

    The file is first checked against the model on real games. It needs the extras `onnx` and
    `train`, and leaves the model as it was.

    Args:
        model: An SB3 model or its policy, or a torch module from observations of shape
            (rows, size) to logits of shape (rows, actions), or to a tuple that starts with
            them. Its `forward` may also take `masks` and `state`. With a state, it returns the
            next one last, and has a method `initial_state(rows)`.
        folder: It is made if need be. An earlier export for the same rules and view is replaced,
            and no other agent is.
        rules, view, history: Those of the env that the model was trained in. Of a list of rule
            sets, the folder names the first.
        illegal: "masked" plays the legal action with the highest logit. "nearest" takes the highest
            of all and plays the legal action nearest to it, as the envs do. By default it is
            "nearest" for SB3's algorithms without masks, and otherwise "masked".

    Returns:
        The agent, loaded from the folder.

    Example:
        >>> import torch, war_env
        >>> from war_env import agents
        >>> model = torch.nn.Linear(war_env.Batch("mini", 1).observation_size, 5)
        >>> agents.export(model, "linear", "mini")
        <agent linear>
        >>> len(war_env.simulate("mini", ["linear", "random"], games=10))
        10
    """
    layouts = [layout(own, view, history) for own in rule_sets_of(rules)]
    require_one_shape(layouts)
    seen, folder = layouts[0], Path(folder).expanduser()
    if illegal is not None:
        illegal = checks.one_of("value of illegal", illegal, choices.ILLEGAL)
    if isinstance(model, str | os.PathLike):
        description.refuse_saved_model(Path(model))
    checks.require_extra("torch", "train")
    for module in ("onnx", "onnxruntime", "onnxscript"):
        checks.require_extra(module, "onnx")
    from war_env.agents.network.exporting import conversion

    try:
        step = conversion.step_of(model, seen)
        illegal = illegal or step.illegal
        described = description.describe(ONNX_FORMAT, seen, illegal=illegal)
        _require_room(folder, described)
        graph = conversion.to_onnx(step)
        agent = Exported(seen.rules, seen.view, seen.history, graph, illegal)
        conversion.require_same_play(step, agent.session, seen)
    except ValueError as error:
        cause = error.__cause__
        raise ValueError(f"cannot export this {type(model).__name__}: {error}") from cause
    # The description makes it an agent, and never changes, so each file is a whole step.
    folder.mkdir(parents=True, exist_ok=True)
    with files.atomic(folder / GRAPH_FILE) as file:
        file.write(graph)
    files.write_json(folder / DESCRIPTION_FILE, described)
    return load_network(folder)


def _require_room(folder: Path, described: dict[str, Any]) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; choose a folder")
    if (folder / DESCRIPTION_FILE).exists() and description.read_description(folder) != described:
        raise ValueError(f"{folder} holds another kind of agent; choose another folder")
