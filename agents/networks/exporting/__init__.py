"""`export`, which turns a model of SB3 or torch into an agent's folder. Only it loads torch."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from war_env.agents.networks import base, description
from war_env.agents.networks.base import NetworkAgent
from war_env.agents.networks.description import MAX_WEIGHT_BYTES
from war_env.agents.networks.exported import Exported
from war_env.agents.networks.exporting import inputs
from war_env.agents.networks.network import load_network
from war_env.observation import Layout
from war_env.policy.registry import DESCRIPTION_FILE, GRAPH_FILE
from war_env.ruleset import Rules
from war_env.support import checks, files


def export(
    model: Any,
    folder: files.PathLike,
    rules: Rules | str | Sequence[Rules | str] | None = None,
    view: str | None = None,
    history: int | None = None,
    *,
    dtype: Any = None,
    normalizer: Any = ...,
    illegal: str | None = None,
    temperature: float = 0,
) -> NetworkAgent:
    """Write a model as an agent's folder, which plays without torch and without your code.

    It needs the extras `onnx` and `train`, and leaves the model as it was. The file is first
    checked against the model on 2,048 observations of real games, under each of its rule sets.
    For a model of Stable-Baselines3 (SB3), the reference is the policy's own `predict`.

    An env is refused if its wrappers change observations or actions, other than by `VecNormalize`.
    To find out, `export` sends each action through the wrappers, and stops it before the game.

    A torch module's `forward` may take a mask, named `masks`, `mask`, `action_masks`,
    `action_mask`, `legal` or `legal_mask`. It is true at the legal actions, and holds booleans, or
    floats if the module fails on those. The logits are masked in any case. A mask under another
    name is refused, and so is a module that rules out the legal actions.

    `forward` may also take a state, named `state`, `hidden`, `memory` or `hx`, and return the next
    state last in its tuple. A state is a tensor, or tuples and dicts of tensors, with the rows on
    any axis. Each seat of each game has its own. The first is the module's `initial_state(rows)`,
    or zeros if the argument defaults to None. A module that returns None for it, as Tianshou's
    `Net` does, has no state.

    Args:
        model: An SB3 model or its policy, or a torch module. A module maps observations of shape
            (rows, size) to logits of shape (rows, actions), to a `Categorical`, or to a tuple that
            starts with either. It is exported in evaluation mode. With `dtype="uint8"` it gets
            whole numbers, as floats or as integers, whichever it runs on.
        folder: It is made if need be. An earlier export with the same arguments is replaced. Any
            other `agent.json` or `network.onnx` in it is refused.
        rules, view, history, dtype: Those of the env that the model was trained in. An SB3 model
            that has its env needs none of them, and any that differs from the env's is refused.
            Other models need `rules`, or a list of rule sets. The rest then have the envs'
            defaults, except that SB3's observation space tells the `dtype`. If the env cannot be
            read, as when its workers are closed, both `rules` and `view` are required.
        normalizer: The `VecNormalize` that the observations went through, or None if they reached
            the model unchanged. By default it is None for a torch module. For an SB3 model it is
            the env's, provided that its statistics cover the model's training. It is required
            for a bare SB3 policy, for a model that had one and was loaded without its env, and
            wherever else the model cannot tell. It is also required with wrappers in worker
            processes. Those cannot be tried, so giving it is your word that they change nothing.
        illegal: "masked" plays the legal action with the highest logit. "nearest" takes the highest
            of all and plays the legal action nearest to it, as the envs do. By default it is
            "nearest" for SB3's algorithms without masks, and otherwise "masked".
        temperature: At 0 it plays its best action, and at 1 it samples from its policy. It is
            stored, and `load("folder:temperature=0")` still overrides it.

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
    folder = Path(folder).expanduser()
    if illegal is not None:
        illegal = checks.one_of("value of illegal", illegal, base.ILLEGAL)
    temperature = checks.number("temperature", temperature, 0, math.inf)
    if isinstance(model, str | os.PathLike):
        description.refuse_saved_model(Path(model))
    checks.require_extra("torch", "train")
    for module in ("onnx", "onnxruntime", "onnxscript"):
        checks.require_extra(module, "onnx")
    from war_env.agents.networks.exporting import conversion

    try:
        network = conversion.network_of(model)
        shown = inputs.shown_to(model, network, rules, view, history, dtype, normalizer)
        seen, step = shown.layouts[0], conversion.step_of(network, shown)
        illegal = illegal or step.illegal
        described = require_room(folder, seen, shown.rule_sets[1:], illegal, temperature)
        graph = conversion.to_onnx(step)
        agent = Exported(seen.rules, seen.view, seen.history, graph, illegal, seen.dtype.name)
        conversion.require_same_play(step, agent.session, shown)
    except ValueError as error:
        cause = error.__cause__
        raise ValueError(f"cannot export this {type(model).__name__}: {error}") from cause
    # The description comes first and never changes, so a graph is never there without it.
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / DESCRIPTION_FILE).exists():
        files.write_json(folder / DESCRIPTION_FILE, described)
    with files.atomic(folder / GRAPH_FILE) as file:
        file.write(graph)
    return load_network(folder)


def require_room(
    folder: Path, seen: Layout, also_rules: Sequence[Rules], illegal: str, temperature: float = 0
) -> dict[str, Any]:
    """An export's description. Raises if it would replace anything but an export with the same."""
    from war_env.agents.networks.graph.reading import has_sound_checksum

    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; choose a folder")
    described = description.describe_onnx(seen, also_rules, illegal)
    described = description.with_temperature(described, temperature)
    text, graph = folder / DESCRIPTION_FILE, folder / GRAPH_FILE
    description.require_replaceable(text, lambda: description.read_description(folder) == described)
    description.require_replaceable(
        graph,
        lambda: text.exists() and has_sound_checksum(files.read_bytes(graph, MAX_WEIGHT_BYTES)),
    )
    return described
