"""A training's progress, as a table that grows by a row with each checkpoint."""

import datetime
import sys
import time
from typing import Any

from war_env.support import checks

_BAR_WIDTH = 20
_SECONDS_BETWEEN_ROWS = 1.0


class ProgressTable:
    """Its bars, one under the other, draw the learning curve. It goes to standard error."""

    def __init__(self, eval_opponent: str, done: int) -> None:
        """The clock starts now, with `done` decisions made by an earlier run."""
        self._eval_opponent = checks.printable(eval_opponent)
        self._time, self._done, self._has_header = time.monotonic(), done, False

    def add(self, total: int, point: dict[str, Any]) -> None:
        """Show a point of the curve, unless the last was shown just now and more will come."""
        now, done = time.monotonic(), point["steps"]
        if self._has_header and done < total and now - self._time < _SECONDS_BETWEEN_ROWS:
            return
        if not self._has_header:
            games = f"of {point['games']:,} validation games against {self._eval_opponent}"
            _print_row("steps", "steps/s", "left", "payoff", "cut", "won", games)
        speed = (done - self._done) / max(now - self._time, 1e-3)
        left = datetime.timedelta(seconds=round((total - done) / speed))
        bar = "#" * round(_BAR_WIDTH * point["win_rate"])
        result = f"{point['payoff']:+.3f}", f"{point['cut']:,}", f"{point['wins']:,}"
        exploitability = point.get("exploitability")
        exact = "" if exploitability is None else f" exploitability {exploitability:.4f}"
        _print_row(f"{done:,}", f"{speed:,.0f}", str(left), *result, f"|{bar:{_BAR_WIDTH}}|{exact}")
        self._time, self._done, self._has_header = now, done, True


def _print_row(*cells: str) -> None:
    print("{:>13} {:>9} {:>8} {:>7} {:>5} {:>6} {}".format(*cells), file=sys.stderr, flush=True)
