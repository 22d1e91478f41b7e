"""What the training loop needs of an algorithm."""

import abc
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from war_env.agents.training.config import Segment, Training
from war_env.engine.state import Array
from war_env.policy.agent import Agent
from war_env.ruleset import Rules

# Sends numbers to TensorBoard, with the count of decisions at which they were measured.
Log = Callable[[int, dict[str, float]], None]


class Learner(abc.ABC):
    """An algorithm with its network and its envs.

    `__init__` sets the three attributes below, and raises a ValueError for settings that it cannot
    train with. Learning raises a FloatingPointError that names any number which is not finite.
    """

    model: torch.nn.Module  # all that a checkpoint must hold, besides the optimizer's state
    optimizer: torch.optim.Optimizer
    actor: torch.nn.Module  # the part that plays, in any form that `agents.export` takes
    temperature = 0.0  # at which its agent plays: 0 for the best action, 1 for the mixed policy

    def __init__(self, rule_sets: list[Rules], training: Training, seed: int) -> None:
        self.rule_sets, self.training = rule_sets, training

    @abc.abstractmethod
    def begin_segment(self, segment: Segment, opponent: Agent) -> None:
        """Only `segment` and what `to_arrays` holds may bear on what follows. The plain way to that
        is to start new games from `segment.seed`. The opponent is always the same object."""

    @abc.abstractmethod
    def reinforce(self, segment: Segment, log: Log) -> None:
        """Learn from the rewards of the segment's decisions."""

    @abc.abstractmethod
    def imitate(self, segment: Segment, teacher: Agent, log: Log) -> None:
        """Learn the teacher's values for the segment's decisions."""

    def training_results(self) -> dict[str, Any]:
        """A summary of the games that have ended in this segment, if it keeps count of them."""
        raise NotImplementedError

    def to_arrays(self) -> dict[str, Array]:
        """Its part of a checkpoint."""
        tensors = {f"model/{name}": own for name, own in self.model.state_dict().items()}
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"adam/{index}/{name}": value for name, value in state.items()}
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def from_arrays(self, arrays: dict[str, Array]) -> None:
        weights: dict[str, torch.Tensor] = {}
        moments: dict[int, dict[str, Any]] = {}
        for key, array in arrays.items():
            part, *names = key.split("/")
            if part == "model":
                weights[names[0]] = torch.from_numpy(np.array(array))
            elif part == "adam":
                moments.setdefault(int(names[0]), {})[names[1]] = torch.from_numpy(np.array(array))
        self.model.load_state_dict(weights)
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
