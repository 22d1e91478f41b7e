"""The win rates of all match-ups in one picture."""

import itertools
import math

import numpy as np
from matplotlib.figure import Figure

from war_env.experiments.report.looks import short
from war_env.experiments.report.results import StoredResults, distinct


def heat_map(results: StoredResults, point: int) -> Figure | None:
    """Agents down, and their opponents across."""
    rows = [row for row in results.rows("win_rate", point) if "seed" not in row]
    cells = {(row["agent"], row["against"]): row["value"] for row in rows}
    losses = results.rows("loss_rate", point)
    if rows and results.rows("elo", point):  # two players, so one's loss is the other's win
        mirrored = {(row["against"], row["agent"]): row["value"] for row in losses}
        is_round_robin = len(cells) == math.comb(len(distinct(itertools.chain(*cells))), 2)
        cells = mirrored | cells if is_round_robin else cells
    if not cells:
        return None
    names = distinct(name for row in rows for name in (row["agent"], row["against"]))
    down = sorted(
        distinct(a for a, _ in cells), key=[*distinct(r["agent"] for r in rows), *names].index
    )
    across = sorted(distinct(b for _, b in cells), key=[*down, *names].index)
    grid = 100 * np.array([[cells.get((a, b), np.nan) for b in across] for a in down])
    figure = Figure((4 + 0.55 * len(across), 1.9 + 0.34 * len(down)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(grid, cmap="cividis", vmin=0, vmax=100, aspect="auto")
    for (y, x), value in np.ndenumerate(grid):
        if not np.isnan(value):
            colour = "black" if value > 55 else "white"
            axes.text(x, y, f"{value:.1f}", ha="center", va="center", color=colour, size=8)
    axes.set_xticks(range(len(across)), list(map(short, across)), rotation=35, ha="right")
    axes.set_yticks(range(len(down)), list(map(short, down)))
    axes.set(xlabel="against", ylabel="agent", title=results.label(point))
    axes.grid(False)
    figure.colorbar(image, label="games won (%)")
    return figure
