"""What the Gymnasium and the SB3 vector env share: games against opponents, and their pictures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from war_env import migrations
from war_env.engine.state import Array
from war_env.envs.adapter import rules_of_env
from war_env.envs.config import rule_sets_of
from war_env.envs.stepping import Report
from war_env.envs.vector_core import RunningGames
from war_env.render.display import Display
from war_env.render.scene import scene_of_row
from war_env.ruleset import Rules
from war_env.support import checks

_KEYWORDS = checks.keywords_of(RunningGames)


@migrations.stored
class ManyGames:
    """Rows of games, seen from the learner's seat in each."""

    def __init__(
        self,
        preset: str | Rules | Sequence[str | Rules],
        size: int,
        seed: int | None,
        options: dict[str, Any],
    ) -> None:
        self.display = Display(options.pop("render_mode", None))
        if options["opponent"] is None:
            raise ValueError("opponent must be an agent; to play every seat, use war_env.Batch")
        settings = {name: options.pop(name) for name in _KEYWORDS if name in options}
        keywords = [*_KEYWORDS, "render_mode"]
        rule_sets = [rules_of_env(own, options, keywords) for own in rule_sets_of(preset)]
        self.games = RunningGames(rule_sets, size, seed, **settings)
        self._row_starts = np.arange(self.games.size) * self.games.rules.players

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.display, self._row_starts = saved["display"], saved["_row_starts"]
        self.games = saved["batch"].games if "batch" in saved else saved["games"]

    def rewards(self, report: Report) -> Array:
        """Those of the learners who took the step."""
        return report.rewards.take(self._row_starts + report.acted)

    def action_masks(self) -> Array:
        return self.games.last.masks.astype(bool)

    def render(self, row: int) -> Any:
        games = self.games
        with games.lock:
            games.settle()
            positions = next(games.by_rules(games.positions, np.array([row])))[0]
            return self.display.show(lambda: scene_of_row(positions, row, games.layout.view))
