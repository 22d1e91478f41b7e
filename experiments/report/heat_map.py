"""The win rates or payoffs of all match-ups in one picture."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from war_env.engine.state import Array
from war_env.experiments.report.looks import short
from war_env.experiments.report.results import StoredResults, distinct

_POINTS = 8  # the size of the numbers; the other three are their font's, in units of that
_DIGIT_WIDTH, _DOT_WIDTH, _DIGIT_HEIGHT = 0.636, 0.318, 0.729
_BRIGHTNESS = np.array([0.299, 0.587, 0.114])  # of red, green and blue
_MOST_NAMES = 24  # of a longer league, the last ones
_Cells = dict[tuple[str, str], float]


class _Scale(NamedTuple):
    label: str
    colours: str
    form: str
    low: float
    high: float


_WIN_RATES = _Scale("games won (%)", "cividis", ".1f", 0, 100)
_PAYOFFS = _Scale("mean payoff", "RdBu", "z.3f", -1, 1)


def heat_map(results: StoredResults, point: int) -> Figure | None:
    """Agents down, and their opponents across."""
    rows = [row for row in results.rows("win_rate", point) if "seed" not in row]
    cells = {(row["agent"], row["against"]): 100 * row["value"] for row in rows}
    losses = results.rows("loss_rate", point)
    if rows and results.rows("elo", point):  # two players, so one's loss is the other's win
        mirrored = {(row["against"], row["agent"]): 100 * row["value"] for row in losses}
        cells = mirrored | cells if _is_round_robin(cells) else cells
    names = distinct(row[side] for side in ("agent", "against") for row in rows)
    return _draw(names, cells, results.label(point), _WIN_RATES) if cells else None


def payoff_map(results: StoredResults, point: int) -> Figure | None:
    """The matrix behind a Nash mixture. Win rates hide who is ahead if many games are cut."""
    rows = results.rows("member_payoff", point) or results.rows("payoff", point)
    cells = {(row["agent"], row["against"]): row["value"] for row in rows}
    names = [row["agent"] for row in results.rows("nash", point)]
    cells = {pair: value for pair, value in cells.items() if {*pair} <= {*names[-_MOST_NAMES:]}}
    if len(cells) < 3 or not _is_round_robin(cells):
        return None
    cells |= {(other, one): -value for (one, other), value in cells.items()}
    reach = max(*cells.values(), 0.01)
    return _draw(names, cells, results.label(point), _PAYOFFS._replace(low=-reach, high=reach))


def _is_round_robin(cells: _Cells) -> bool:
    return len(cells) == math.comb(len(distinct(itertools.chain(*cells))), 2)


def _draw(names: list[str], cells: _Cells, title: str, scale: _Scale) -> Figure:
    down = sorted(distinct(a for a, _ in cells), key=names.index)
    across = sorted(distinct(b for _, b in cells), key=[*down, *names].index)
    grid = np.array([[cells.get((a, b), np.nan) for b in across] for a in down])
    figure = Figure((4 + 0.55 * len(across), 1.9 + 0.34 * len(down)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(grid, cmap=scale.colours, vmin=scale.low, vmax=scale.high, aspect="auto")
    _write_numbers(axes, grid, scale.form, image.to_rgba(grid)[..., :3] @ _BRIGHTNESS > 0.52)
    axes.set_xticks(range(len(across)), list(map(short, across)), rotation=35, ha="right")
    axes.set_yticks(range(len(down)), list(map(short, down)))
    axes.set(xlabel="against", ylabel="agent", title=title)
    axes.grid(False)
    figure.colorbar(image, label=scale.label)
    return figure


def _write_numbers(axes: Axes, grid: Array, form: str, is_bright: Array) -> None:
    """As one collection of outlines, since hundreds of texts take longer than a run's games."""
    rows, columns = np.nonzero(~np.isnan(grid))
    values = grid[rows, columns]
    numbers = PathCollection(
        [_outline(f"{value:{form}}") for value in values],
        sizes=[_POINTS**2],
        offsets=np.column_stack([columns, rows]),
        offset_transform=axes.transData,
        transform=Affine2D(),
        facecolors=["black" if bright else "white" for bright in is_bright[rows, columns]],
        linewidths=0,
    )
    numbers.set_in_layout(False)
    axes.add_collection(numbers, autolim=False)


def _outline(number: str) -> Path:
    """Centred on the origin."""
    edges = np.cumsum([0, *(_DIGIT_WIDTH if each.isdigit() else _DOT_WIDTH for each in number)])
    return Path.make_compound_path(
        *(
            _glyph(each).transformed(Affine2D().translate(left, -_DIGIT_HEIGHT / 2))
            for each, left in zip(number, edges - edges[-1] / 2, strict=False)
        )
    )


@functools.cache
def _glyph(character: str) -> Path:
    return TextPath((0, 0), character, size=1)
