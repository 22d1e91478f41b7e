"""What the training loop needs of an algorithm."""

from pathlib import Path
from typing import Protocol

from war_env.agents.networks.network import Network
from war_env.engine.state import Array
from war_env.envs.sb3 import WarVecEnv


class Learner(Protocol):
    def begin_segment(self, env: WarVecEnv, seed: int, rate: float) -> None:
        """Nothing but the weights and this seed may bear on what follows."""

    def reinforce(self, done: int, decisions: int) -> None:
        """Learn from the rewards of so many decisions in the segment's env."""

    def imitate(self, demonstrations: tuple[Array, ...]) -> None:
        """Learn from observations, masks and the gains of each action."""

    def network(self) -> Network:
        """A frozen copy that needs no torch."""

    def to_arrays(self) -> dict[str, Array]:
        """All that a checkpoint must hold of it."""

    def from_arrays(self, arrays: dict[str, Array]) -> None: ...

    def open_log(self, folder: Path) -> None: ...

    def log(self, steps: int, numbers: dict[str, float]) -> None: ...

    def close_log(self) -> None: ...
