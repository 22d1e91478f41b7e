"""The solved tables of one space, and their cache on disk, which also keeps unfinished work."""

import contextlib
import hashlib
import time
from pathlib import Path
from typing import Any

import numpy as np

from war_env import migrations
from war_env.agents.solver.layout import TableLayout
from war_env.agents.solver.lookup import read_nodes
from war_env.agents.solver.space import Space
from war_env.agents.solver.stages import Progress, is_done, solved_from, steps
from war_env.engine.compiler.keys import source_key
from war_env.engine.state import Array
from war_env.support import files

# A win is worth more the sooner it comes, which keeps a winner from going round in circles.
_SPEED_BONUS = 0.3
_SOURCE_KEY = source_key(__name__, "game")
_SAVE_EVERY = 120.0  # seconds


@migrations.stored
class Tables:
    """The value of every position of a solved space."""

    def __init__(self, layout: TableLayout, work: dict[str, Array]) -> None:
        self.space, self.arrays = layout.space, work
        self.summary = work["summary"]  # for a fresh deal: the numbers of `Solution`, in its order
        self._layout, self._solved = layout, solved_from(layout, work)

    def __getstate__(self) -> dict[str, Any]:
        """Store a key too, which tells whether another version of the solver can read these."""
        return {"space": self.space, "arrays": self.arrays, "key": _SOURCE_KEY}

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_ours, space = state.get("key") == _SOURCE_KEY, state["space"]
        tables = Tables(TableLayout(space), state["arrays"]) if is_ours else solve_space(space)
        vars(self).update(vars(tables))

    def score(self, edge: int) -> int:
        """Return the score of the pot that an edge leads to, as retrograde.py defines it."""
        return int(read_nodes(self._layout, self._solved, np.array([edge >> 1]))[0][0])

    def action_values(self, edges: Array) -> Array:
        """Return each edge's value for whoever takes it, or minus infinity if it is negative."""
        scores, values = read_nodes(self._layout, self._solved, np.maximum(edges, 0) >> 1)
        known = np.sign(scores) * (
            1 - _SPEED_BONUS + _SPEED_BONUS / np.sqrt(np.maximum(abs(scores), 1))
        )
        return np.where(edges >= 0, known + values, -np.inf)


def solve_space(
    space: Space, folder: Path | None = None, progress: Progress | None = None
) -> Tables:
    """Solve a space, starting from any work in the cache `folder`. A damaged file is rebuilt."""
    layout, name = TableLayout(space), f"{_SOURCE_KEY} {space.rules} {space.root}"
    key = hashlib.sha256(name.encode()).digest()
    path = folder and folder / f"{space.rules.ranks}x{space.rules.suits}-{key.hex()[:16]}.npz"
    work = _read(path, key, 8 * sum(layout.sizes) + 4096) if path else {}
    if not is_done(work):
        try:
            saved = time.monotonic()
            for report in steps(layout, work):
                if progress:
                    progress(*report)
                if time.monotonic() - saved > _SAVE_EVERY:
                    _write(path, key, work)
                    saved = time.monotonic()
        finally:
            _write(path, key, work)
    return Tables(layout, work)


def _read(path: Path, key: bytes, limit: int) -> dict[str, Array]:
    with contextlib.suppress(OSError, ValueError, KeyError):
        work = files.read_arrays(path, limit)
        if work.pop("key").tobytes() == key and {"step", "scores", "summary"} <= set(work):
            return work
    return {}


def _write(path: Path | None, key: bytes, work: dict[str, Array]) -> None:
    # A full disk costs only the cache.
    with contextlib.suppress(OSError):
        if path and work:
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write_arrays(path, {"key": np.frombuffer(key, np.uint8), **work})
