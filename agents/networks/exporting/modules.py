"""A user's torch module, called the way that agent format 2 calls its graph."""

import inspect
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from war_env.agents.networks.exporting.inputs import statistics_of

_MASKS = ("masks", "mask", "action_masks", "action_mask", "legal", "legal_mask")
_LIKE_MASKS = re.compile("mask|legal|valid|avail")  # these may be true where an action is barred
_STATE = re.compile("state|hidden|memory|carry|^(h|hx|hc)$")


def _unknown_argument(name: str) -> ValueError:
    return ValueError(
        f"its forward() takes {name}, and only `state` and `masks`, which are true at the legal "
        "actions, can be given; rename it, or wrap the module"
    )


def _leaves(state: Any) -> list[torch.Tensor]:
    if isinstance(state, torch.Tensor):
        return [state]
    if not isinstance(state, tuple | list | dict):
        raise ValueError(f"its state must be made of tensors, not {type(state).__name__}")
    inner = state.values() if isinstance(state, dict) else state
    return [leaf for part in inner for leaf in _leaves(part)]


def _shaped_like(state: Any, leaves: Iterator[torch.Tensor]) -> Any:
    if isinstance(state, torch.Tensor):
        return next(leaves)
    if isinstance(state, dict):
        return {key: _shaped_like(part, leaves) for key, part in state.items()}
    parts = [_shaped_like(part, leaves) for part in state]
    return type(state)(*parts) if hasattr(state, "_fields") else type(state)(parts)


class Normalize(torch.nn.Module):
    """What a `VecNormalize`, or None, does to one part of an observation."""

    def __init__(self, normalizer: Any, key: str) -> None:
        super().__init__()
        statistics = statistics_of(normalizer).get(key)
        self.is_active = statistics is not None
        if statistics is not None:
            self.clip, self.mean = float(normalizer.clip_obs), torch.tensor(statistics.mean)
            self.std = torch.tensor(np.sqrt(statistics.var + normalizer.epsilon))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if not self.is_active:
            return values
        return ((values.double() - self.mean) / self.std).float().clamp(-self.clip, self.clip)


class Step(torch.nn.Module):
    """(observations, masks, state) -> (logits, next state), with a flat state that starts as zeros.

    The state's first column says whether the episode has begun. Until then the module gets its
    own initial state.
    """

    illegal = "masked"
    masks_name: str | None = None
    state_name: str | None = None
    first: Any  # the module's initial state

    def __init__(
        self,
        module: torch.nn.Module,
        normalize: Normalize,
        observations: torch.Tensor,
        masks: torch.Tensor,
    ) -> None:
        """`observations` and `masks` are real ones, to try the module on."""
        super().__init__()
        self.module, self.normalize, self.sample = module, normalize, (observations, masks)
        self._name_arguments()
        logits = self._choose_types()
        if logits.shape != masks.shape:
            raise ValueError(
                f"its logits for {len(masks)} rows have the wrong shape: {tuple(logits.shape)}, "
                f"where these rules need {tuple(masks.shape)}"
            )
        if self.initial_state(2) is None and self._try(2)[1] is None:
            self.state_name = None  # it only passes a state through, as Tianshou's networks do
        self.axes: list[int] = []  # along which each tensor of the state has its rows
        if self.state_name:
            for two, three in zip(*(_leaves(self._try(rows)[1]) for rows in (2, 3)), strict=True):
                axes = [axis for axis in range(two.ndim) if two.shape[axis] != three.shape[axis]]
                if len(axes) != 1:
                    raise ValueError("each tensor of its state must have one axis for the rows")
                self.axes += axes

    def _name_arguments(self) -> None:
        if type(self.module).forward is torch.nn.Module.forward:
            raise ValueError("it has no forward(); export the part that gives the logits")
        has_state = hasattr(self.module, "initial_state")
        unclear = []
        for given in list(inspect.signature(self.module.forward).parameters.values())[1:]:
            is_needed = given.default is given.empty
            is_setting = not (is_needed or given.default is None)
            if is_setting or given.kind in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
                continue
            if given.name in _MASKS and not self.masks_name:
                self.masks_name = given.name
            elif _LIKE_MASKS.search(given.name.lower()):
                raise _unknown_argument(given.name)
            elif _STATE.search(given.name.lower()) and not self.state_name:
                if is_needed and not has_state:
                    raise ValueError(f"it takes {given.name}, so it needs initial_state(rows)")
                self.state_name = given.name
            elif is_needed:
                unclear.append(given.name)
        if len(unclear) == 1 and has_state and not self.state_name:
            self.state_name = unclear.pop()
        if unclear:
            raise _unknown_argument(unclear[0])
        if has_state and not self.state_name:
            raise ValueError("it has initial_state(), so its forward() must take `state`")

    def _choose_types(self) -> torch.Tensor:
        """Modules do logic with masks or arithmetic, and index with bytes or compute with them, and
        torch has no type for both. All types that it runs on must give the same logits."""
        are_bytes = self.sample[0].dtype == torch.uint8 and not self.normalize.is_active
        numbers = (torch.float32, torch.int64, torch.uint8) if are_bytes else (torch.float32,)
        flags = (torch.bool, torch.float32) if self.masks_name else (torch.bool,)
        found, errors = {}, []
        for types in itertools.product(numbers, flags):
            self.types = types
            try:
                with torch.random.fork_rng([]), warnings.catch_warnings(action="ignore"):
                    found[types] = self._try(len(self.sample[0]))[0]
            except (RuntimeError, TypeError, IndexError) as error:
                errors.append(error)
        if not found:
            raise errors[0]
        (self.types, logits), *others = found.items()
        if not all(torch.allclose(own, logits, 1e-4, 1e-5, True) for _, own in others):
            raise ValueError(
                "its logits depend on the types of its arguments; cast them inside its forward()"
            )
        return logits

    def initial_state(self, rows: int) -> Any:
        make: Any = getattr(self.module, "initial_state", None)
        return make and make(rows)

    def _try(self, rows: int) -> tuple[torch.Tensor, Any]:
        observations, masks = (part[:rows] for part in self.sample)
        return self.call(observations, masks, self.initial_state(rows))

    def call(self, observations: torch.Tensor, masks: torch.Tensor, state: Any) -> tuple[Any, Any]:
        """The module's logits, and its next state in its own form."""
        # A copy, since a module may change its input in place.
        observations = self.normalize(observations).to(self.types[0], copy=True)
        given = {self.masks_name: masks.to(self.types[1]), self.state_name: state}
        answer = self.module(observations, **{name: v for name, v in given.items() if name})
        items = answer if isinstance(answer, tuple | list) else [answer]
        logits = getattr(items[0], "logits", items[0])  # of a Categorical
        if not isinstance(logits, torch.Tensor):
            raise ValueError(f"it must return logits first, not {type(logits).__name__}")
        if self.state_name and len(items) < 2:
            raise ValueError("it takes a state, so it must return the next one last")
        return logits.float(), items[-1] if self.state_name else None

    def example(self, rows: int) -> dict[str, torch.Tensor]:
        """Inputs to trace it with. From here on it takes batches of `rows`."""
        observations, masks = (part[:rows].clone() for part in self.sample)
        inputs = {"observations": observations.float(), "masks": masks}
        if self.state_name:
            first, later = self.initial_state(rows), self._try(rows)[1]
            leaves = map(torch.zeros_like, _leaves(later)) if first is None else _leaves(first)
            self.first = _shaped_like(later, (leaf.detach().clone() for leaf in leaves))
            inputs["state"] = torch.zeros_like(self._flat(self.first))
        return inputs

    def _flat(self, state: Any) -> torch.Tensor:
        moved = [leaf.movedim(a, 0) for leaf, a in zip(_leaves(state), self.axes, strict=True)]
        columns = [leaf.reshape(len(leaf), -1).float() for leaf in moved]
        return torch.cat([torch.ones(len(moved[0]), 1), *columns], dim=1)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor, state: Any = None) -> Any:
        if state is None:
            return self.call(observations, masks, None)[0]
        state = torch.where(state[:, :1] > 0, state, self._flat(self.first))
        leaves, start = [], 1
        for leaf, axis in zip(_leaves(self.first), self.axes, strict=True):
            stop = start + leaf.numel() // len(state)
            own = state[:, start:stop].reshape(leaf.movedim(axis, 0).shape).movedim(0, axis)
            leaves.append(own.to(leaf.dtype).contiguous())
            start = stop
        logits, later = self.call(observations, masks, _shaped_like(self.first, iter(leaves)))
        return logits, self._flat(later)
