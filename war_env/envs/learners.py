"""What the Gymnasium and the SB3 vector env share: a batch of learners, and its pictures."""

import inspect
from typing import Any

import numpy as np

from war_env.batch import Batch, Step
from war_env.engine.state import Array
from war_env.envs.session import rules_of_env
from war_env.render.display import Display
from war_env.render.scene import scene_of_row
from war_env.ruleset import Rules

_BATCH_OPTIONS = [
    name
    for name, parameter in inspect.signature(Batch).parameters.items()
    if parameter.kind == parameter.KEYWORD_ONLY
]


class Learners:
    """A `Batch` seen from the learner's seat in each game."""

    def __init__(
        self, preset: str | Rules, size: int, seed: int | None, options: dict[str, Any]
    ) -> None:
        self.display = Display(options.pop("render_mode", None))
        if options["opponent"] is None:
            raise ValueError("opponent must be an agent; to play every seat, use war_env.Batch")
        settings = {name: options.pop(name) for name in _BATCH_OPTIONS if name in options}
        self.batch = Batch(rules_of_env(preset, options, Batch), size, seed, **settings)
        _, self.masks, self.seats = self.batch.observe()
        self._row_starts = np.arange(self.batch.size) * self.batch.rules.players

    def reset(self, seed: Any, deals: Any, chosen: Array | None = None) -> Array:
        chosen = np.ones(self.batch.size, bool) if chosen is None else chosen
        observations, self.masks, self.seats = self.batch._reset(seed, deals, chosen)
        return observations

    def step(self, actions: Any) -> tuple[Step, Array]:
        """The step, and the rewards of the learners who took it."""
        step = self.batch.step(actions)
        rewards = step.rewards.take(self._row_starts + self.seats)
        self.masks, self.seats = step.masks, step.seats
        return step, rewards

    def render(self, row: int) -> Any:
        batch = self.batch
        return self.display.show(lambda: scene_of_row(batch._positions, row, batch._layout.view))
