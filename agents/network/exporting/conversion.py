"""From a model to the bytes of an ONNX file, and the proof that they play alike."""

import contextlib
import copy
import io
import logging
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from war_env.agents.network.description import MAX_WEIGHT_BYTES
from war_env.agents.network.exporting import sb3
from war_env.agents.network.exporting.modules import Step
from war_env.agents.network.graph import ROWS, reading
from war_env.agents.network.graph.session import Session
from war_env.batch import Batch
from war_env.observation import Layout

_OPERATORS_VERSION = 20
_CHECKED_STEPS = 32
_TOLERANCE = 1e-3  # of logits, absolute and relative


class _Detaching(torch.overrides.TorchFunctionMode):
    """Lets `deepcopy` pass the results that a model has kept from training."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


@contextlib.contextmanager
def _failing_as(what: str) -> Iterator[None]:
    """A model's code can raise anything. The innermost error is the one that says why."""
    try:
        with torch.no_grad():
            yield
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if type(error) is ValueError:
            raise
        why = f"{type(cause).__name__}: {reading.first_line(cause)}"
        if "data-dependent" in why:
            why = "it branches on the values of a tensor; use torch.where"
        raise ValueError(f"{what}: {why}") from error


def step_of(model: Any, seen: Layout) -> Step:
    """A copy of the model, on the CPU and in evaluation mode."""
    module = model if isinstance(model, torch.nn.Module) else getattr(model, "policy", None)
    if not isinstance(module, torch.nn.Module):
        raise ValueError("a model must be one of Stable-Baselines3, or a torch.nn.Module")
    if isinstance(module, torch.jit.ScriptModule):
        raise ValueError("it is TorchScript; export the module that it was made from")
    module = getattr(module, "_orig_mod", module)  # inside torch.compile
    with _failing_as("it cannot be copied"), _Detaching():
        module = copy.deepcopy(module).cpu().float().eval()
    if not all(weight.isfinite().all() for weight in module.parameters()):
        raise ValueError("not all of its weights are finite numbers")
    policies = sys.modules.get("stable_baselines3.common.policies")
    is_sb3 = policies is not None and isinstance(module, policies.BasePolicy)
    if is_sb3:
        module = sb3.module_of(model, module, seen)
    with _failing_as(f"it fails on observations of {seen.size} numbers"):
        step = Step(module, seen.size, seen.rules.top_rank + 1).eval()
    if is_sb3 and not module.takes_masks:
        step.illegal = "nearest"
    return step


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    """Without the exporter's chatter, and without distributions' checks, which are branches."""
    distribution = torch.distributions.Distribution
    with contextlib.ExitStack() as stack:
        stack.callback(distribution.set_default_validate_args, distribution._validate_args)
        distribution.set_default_validate_args(False)
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        yield


def to_onnx(step: Step) -> bytes:
    with _failing_as("torch cannot turn it into ONNX"), _tracing():
        inputs = step.example(ROWS)
        # Traced here, since the exporter's second attempt would hide the cause of a failure.
        traced = torch.export.export(copy.copy(step), tuple(inputs.values()), strict=False)
        program = torch.onnx.export(
            traced,
            input_names=list(inputs),
            output_names=["logits", "next_state"][: len(inputs) - 1],
            opset_version=_OPERATORS_VERSION,
            verbose=False,
        )
        assert program is not None
        model = program.model_proto
        for part in reading.parts(model):
            if hasattr(part, "metadata_props"):  # the sender's paths and lines of code
                part.ClearField("metadata_props")
        data = reading.sealed(model.SerializeToString())
    if len(data) > MAX_WEIGHT_BYTES:
        raise ValueError(f"it is too large: its file would have over {MAX_WEIGHT_BYTES:,} bytes")
    return data


def require_same_play(step: Step, session: Session, seen: Layout) -> None:
    """On the observations of random games, with each side carrying its own state along."""
    batch = Batch(seen.rules, ROWS, view=seen.view, history=seen.history, stream="validation")
    observations, masks, _ = batch.observe()
    dice, state = np.random.default_rng(0), np.zeros((ROWS, session.state_size), np.float32)
    with _failing_as("it fails on real observations"):
        own_state = step.initial_state(ROWS)
        for index in range(_CHECKED_STEPS):
            given = torch.tensor(observations), torch.tensor(masks != 0)
            own, own_state = step.call(*given, own_state)
            logits, state = session.run(observations, masks, state)
            counted = (masks != 0) | (step.illegal == "nearest")
            expected = own.numpy()[counted]
            if np.isnan(expected).any():
                raise ValueError("some of its logits are not numbers")
            if not np.allclose(logits[counted], np.nan_to_num(expected), _TOLERANCE, _TOLERANCE):
                raise ValueError(
                    "the ONNX file gives other logits than the model, which may be random, or "
                    "keep a state that it does not return"
                )
            if index == 0 and isinstance(step.module, sb3.Logits):
                sb3.require_same_as_predict(step.module, observations, masks, own.numpy())
            observations, masks = batch.step((dice.random(masks.shape) * masks).argmax(axis=1))[:2]
