"""What the Gymnasium and the SB3 vector env share: learners against opponents, and pictures."""

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from war_env.engine.state import Array
from war_env.envs.adapter import Adapter, rules_of_env
from war_env.envs.config import EnvConfig, rule_sets_of
from war_env.envs.vector_core import VectorCore
from war_env.render.display import Display
from war_env.render.scene import scene_of_row
from war_env.ruleset import Rules
from war_env.support import checks

_CONFIG_KEYWORDS = [field.name for field in dataclasses.fields(EnvConfig)]
_CORE_KEYWORDS = checks.keywords_of(VectorCore)


class VectorAdapter(Adapter):
    """Rows of games, seen from the learner's seat in each."""

    _STATE: ClassVar[dict[str, str]] = {"was_reset": "_was_reset", "labels": "_labels"}

    def _make_games(
        self,
        preset: str | Rules | Sequence[str | Rules],
        size: int,
        seed: int | None,
        options: dict[str, Any],
    ) -> None:
        """Build the core from an env's keywords. Any that is no setting is a field of `Rules`."""
        self._display = Display(options.pop("render_mode", None))
        if options["opponent"] is None:
            raise ValueError("opponent must be an agent; to play every seat, use war_env.Batch")
        shared = {name: options.pop(name) for name in _CONFIG_KEYWORDS if name in options}
        settings = {name: options.pop(name) for name in _CORE_KEYWORDS if name in options}
        keywords = [*_CONFIG_KEYWORDS, *_CORE_KEYWORDS, "render_mode"]
        rule_sets = [rules_of_env(own, options, keywords) for own in rule_sets_of(preset)]
        self.games = VectorCore(rule_sets, size, seed, EnvConfig(**shared), **settings)
        self.rules, self._was_reset = self.games.rules, False
        self._labels: dict[str, Any] = {}  # users' own attributes, with a value for each env

    def action_masks(self) -> Array:
        """The learners' legal actions: bool (num_envs, actions)."""
        return self.games.last.masks.astype(bool)

    def _render_row(self, row: int) -> Any:
        games = self.games
        with games.lock:
            games.settle()
            states, _, _ = next(games.by_rules(games.states, np.array([row])))
            return self._display.show(lambda: scene_of_row(states, row, games.layout.view))
