"""What the Gymnasium and the SB3 vector env share: games against opponents, and their pictures."""

from typing import Any

import numpy as np

from war_env.batch.running import Report, RunningGames
from war_env.engine.state import Array
from war_env.envs.doors import rules_of_env
from war_env.render.display import Display
from war_env.render.scene import scene_of_row
from war_env.ruleset import Rules
from war_env.support import checks, moved

_KEYWORDS = checks.keywords_of(RunningGames)


@moved.stored
class ManyGames:
    """Rows of games, seen from the learner's seat in each."""

    def __init__(
        self, preset: str | Rules, size: int, seed: int | None, options: dict[str, Any]
    ) -> None:
        self.display = Display(options.pop("render_mode", None))
        if options["opponent"] is None:
            raise ValueError("opponent must be an agent; to play every seat, use war_env.Batch")
        settings = {name: options.pop(name) for name in _KEYWORDS if name in options}
        rules = rules_of_env(preset, options, [*_KEYWORDS, "render_mode"])
        self.games = RunningGames(rules, size, seed, **settings)
        self._row_starts = np.arange(self.games.size) * rules.players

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
            return self.display.show(lambda: scene_of_row(games.positions, row, games.layout.view))
