"""A user's torch module, called the way that agent format 2 calls its graph."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import torch

_MASKS = re.compile("mask|legal|valid|avail")
_STATE = re.compile("state|hidden|memory|carry|^(h|hx|hc)$")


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


class Step(torch.nn.Module):
    """(observations, masks, state) -> (logits, next state), with a flat state that starts as zeros.

    The state's first column says whether the episode has begun. Until then the module gets its
    own initial state.
    """

    illegal = "masked"

    def __init__(self, module: torch.nn.Module, observation_size: int, actions: int) -> None:
        super().__init__()
        self.module, self.sizes = module, (observation_size, actions)
        self._name_arguments()
        # Modules do logic with masks, or arithmetic, and torch has no type for both.
        self.mask_type = torch.bool
        try:
            logits, _ = self._try(2)
        except (RuntimeError, TypeError) as first_error:
            self.mask_type = torch.float32
            try:
                logits, _ = self._try(2)
            except (RuntimeError, TypeError):
                raise first_error from None
        if logits.shape != (2, actions):
            raise ValueError(
                f"its logits for 2 rows have the wrong shape: {tuple(logits.shape)}, where these "
                f"rules need {(2, actions)}"
            )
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
        self.masks_name: str | None = None
        self.state_name: str | None = None
        has_state = hasattr(self.module, "initial_state")
        unclear = []
        for given in list(inspect.signature(self.module.forward).parameters.values())[1:]:
            if given.kind in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
                continue
            is_needed = given.default is given.empty
            if _MASKS.search(given.name.lower()) and not self.masks_name:
                self.masks_name = given.name
            elif _STATE.search(given.name.lower()) and not self.state_name:
                if is_needed and not has_state:
                    raise ValueError(f"it takes {given.name}, so it needs initial_state(rows)")
                self.state_name = given.name
            elif is_needed:
                unclear.append(given.name)
        # Under other names, they come in the order (observations, masks, state).
        if unclear and has_state and not self.state_name:
            self.state_name = unclear.pop()
        if unclear and not self.masks_name:
            self.masks_name = unclear.pop(0)
        if unclear:
            raise ValueError(
                f"its forward() takes {unclear[0]}, and only `masks` and `state` can be given"
            )
        if has_state and not self.state_name:
            raise ValueError("it has initial_state(), so its forward() must take `state`")

    def initial_state(self, rows: int) -> Any:
        make: Any = getattr(self.module, "initial_state", None)
        return make and make(rows)

    def _try(self, rows: int) -> tuple[torch.Tensor, Any]:
        masks = torch.ones(rows, self.sizes[1], dtype=torch.bool)
        return self.call(torch.zeros(rows, self.sizes[0]), masks, self.initial_state(rows))

    def call(self, observations: torch.Tensor, masks: torch.Tensor, state: Any) -> tuple[Any, Any]:
        """The module's logits, and its next state in its own form."""
        given = {self.masks_name: masks.to(self.mask_type), self.state_name: state}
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
        inputs = {"observations": torch.zeros(rows, self.sizes[0])}
        inputs["masks"] = torch.ones(rows, self.sizes[1], dtype=torch.bool)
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
