"""From a model to the bytes of an ONNX file, and the proof that they play alike."""

import contextlib
import copy
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from war_env.agents.networks.description import MAX_WEIGHT_BYTES
from war_env.agents.networks.exporting import sb3
from war_env.agents.networks.exporting.inputs import Shown, is_a
from war_env.agents.networks.exporting.modules import Normalize, Step
from war_env.agents.networks.graph import ROWS, reading
from war_env.agents.networks.graph.session import Session
from war_env.engine.state import Array
from war_env.envs.batch import Batch

_OPERATORS_VERSION = 20
_CHECKED_STEPS = 32
_SAMPLE_STRIDE = 7  # every so many of the checked rows show how a module is to be called
_TOLERANCE = 1e-3  # of logits, absolute and relative
_ASK_DTYPE = "pass dtype='uint8' if it learnt on bytes, and else dtype='float32'"


class _Detaching(torch.overrides.TorchFunctionMode):
    """Lets `deepcopy` pass the results that a model has kept from training."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


class _Truncations(torch.overrides.TorchFunctionMode):
    """Notices a cast to integers that changes numbers."""

    found = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        is_cast = func.__name__ in ("long", "int", "byte", "to", "type", "as_tensor")
        if is_cast and torch.is_tensor(result) and torch.is_tensor(args[0]):
            is_whole = not (result.is_floating_point() or result.dtype == torch.bool)
            self.found |= is_whole and bool((result != args[0]).any())
        return result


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


def network_of(model: Any) -> torch.nn.Module:
    """A copy of the model's torch module, on the CPU and in evaluation mode."""
    module = model if isinstance(model, torch.nn.Module) else getattr(model, "policy", None)
    if not isinstance(module, torch.nn.Module):
        raise ValueError("a model must be one of Stable-Baselines3, or a torch.nn.Module")
    if isinstance(module, torch.jit.ScriptModule):
        raise ValueError("it is TorchScript; export the module that it was made from")
    module = getattr(module, "_orig_mod", module)  # inside torch.compile
    with _failing_as("it cannot be copied"), _Detaching():
        network: torch.nn.Module = copy.deepcopy(module).cpu().float().eval()
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise ValueError("not all of its weights are finite numbers")
    return network


def _games(shown: Shown) -> Iterator[tuple[Array, Array]]:
    """The observations and masks of random games under every rule set, step by step."""
    seen, rng = shown.layouts[0], np.random.default_rng(0)
    options: dict[str, Any] = {"view": seen.view, "history": seen.history, "dtype": seen.dtype}
    batch = Batch(shown.rule_sets, max(ROWS, len(shown.layouts)), stream="validation", **options)
    observations, masks, _ = batch.observe()
    for _ in range(_CHECKED_STEPS):
        yield observations, masks
        observations, masks = batch.step((rng.random(masks.shape) * masks).argmax(axis=1))[:2]


def step_of(network: torch.nn.Module, shown: Shown) -> Step:
    """The network as the graph will call it. Raises if it was made for other inputs."""
    seen, normalizer = shown.layouts[0], shown.normalizer
    is_sb3 = is_a(network, "policies", "BasePolicy")
    module = sb3.module_of(network, normalizer) if is_sb3 else network
    observations, masks = (
        torch.tensor(np.vstack(part)) for part in zip(*_games(shown), strict=True)
    )
    sample = observations[::_SAMPLE_STRIDE], masks[::_SAMPLE_STRIDE] != 0
    may_read_bytes = shown.dtype_is_default and seen.view == "cards"
    hint = f" ({_ASK_DTYPE})" if may_read_bytes else ""
    with _failing_as(f"it fails on observations of {seen.size} numbers{hint}"):
        step = Step(module, Normalize(normalizer, "observation"), *sample).eval()
        with _Truncations() as truncations:
            logits, _ = step.call(*sample, step.initial_state(len(sample[0])))
    if may_read_bytes and truncations.found:
        raise ValueError(f"it cuts the shares in its observations to whole numbers; {_ASK_DTYPE}")
    if isinstance(module, sb3.Logits):
        step.illegal = "masked" if module.takes_masks else "nearest"
    elif step.masks_name and _bars_legal_actions(logits.numpy(), sample[1].numpy()):
        raise ValueError(
            f"it bars the actions at which {step.masks_name} is true, and those are the legal "
            f"ones; invert {step.masks_name} inside its forward()"
        )
    return step


def _bars_legal_actions(logits: Array, masks: Array) -> bool:
    """Whether in every row the legal logits are all below the others, or alone all the same."""
    rows = (masks.sum(axis=1) > 1) & ((~masks).sum(axis=1) > 1)
    legal, others = (np.ma.array(logits[rows], mask=hide[rows]) for hide in (~masks, masks))
    are_flat = [(part.max(axis=1) == part.min(axis=1)).all() for part in (legal, others)]
    are_below = (legal.max(axis=1) < others.min(axis=1)).all()
    return bool(rows.any() and (are_below or (are_flat[0] and not are_flat[1])))


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    """Silence the exporter, and turn off the checks of distributions, which would be branches."""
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
        data = reading.with_checksum(model.SerializeToString())
    if len(data) > MAX_WEIGHT_BYTES:
        raise ValueError(f"it is too large: its file would have over {MAX_WEIGHT_BYTES:,} bytes")
    return data


def require_same_play(step: Step, session: Session, shown: Shown) -> None:
    """On the observations of random games, with each side carrying its own state along."""
    rows = max(ROWS, len(shown.layouts))
    state, predict_state = np.zeros((rows, session.state_size), np.float32), None
    with _failing_as("it fails on real observations"):
        own_state = step.initial_state(rows)
        for observations, masks in _games(shown):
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
            if isinstance(step.module, sb3.Logits):
                predict_state = step.module.require_same_as_predict(
                    shown.normalizer, observations, masks, predict_state, own.numpy()
                )
