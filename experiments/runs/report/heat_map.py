"""Heat maps of match-ups, coloured by payoff, with the games won, lost and cut."""

import functools
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from war_env.engine.state import Array
from war_env.experiments.evaluation.measures.ranking import is_round_robin, ranking
from war_env.experiments.evaluation.tables import shortened
from war_env.experiments.runs.report.results import StoredResults, distinct, summaries_at

_FONT_SIZE = 8  # of a cell's first line, in points
_SECOND_LINE_SCALE = 0.85
_LUMA = np.array([0.299, 0.587, 0.114])  # the brightness of red, green and blue (ITU-R BT.601)
_MAX_NAMES = 24  # a larger league shows its last members
_NAME_COLUMNS = 40


class _Cell(NamedTuple):
    payoff: float
    games: str  # how they ended


def heat_map(results: StoredResults, point: int) -> Figure | None:
    """Plot a row for each agent, the best first, and a column for each opponent."""
    summaries = summaries_at(results, point)
    cells = {(r.agent, r.against): _Cell(r.payoff.value, r.won_lost_cut()) for r in summaries}
    is_one_method = results.rows("payoff_iqm", point) and len({a for a, _ in cells}) == 1
    if not cells or is_one_method:
        return None
    counts = sorted(summary.games for summary in summaries)
    games = " to ".join(distinct(f"{count:,}" for count in (counts[0], counts[-1])))
    title = f"payoff, over won-lost-cut in % of {games} games"
    return _draw([total.agent for total in ranking(summaries)], cells, results.label(point), title)


def league_map(results: StoredResults, point: int) -> Figure | None:
    """Plot the payoff matrix of a league's members. Exact payoffs have no cut games."""
    names = [row["agent"] for row in results.rows("nash", point)][-_MAX_NAMES:]
    rows = results.rows("member_cut", point)
    cut = {(row["agent"], row["against"]): f"{row['value']:,} cut" for row in rows}
    cells = {
        pair: _Cell(row["value"], cut.get(pair, ""))
        for row in results.rows("member_payoff", point)
        if {*(pair := (row["agent"], row["against"]))} <= {*names}
    }
    if len(cells) < 3 or not is_round_robin(cells):
        return None
    cells |= {(other, one): _Cell(-own.payoff, own.games) for (one, other), own in cells.items()}
    title = "payoff" + (f", over the cut games of {rows[0]['n']:,}" if rows else "")
    return _draw(names, cells, results.label(point), title)


def _draw(names: list[str], cells: dict[tuple[str, str], _Cell], label: str, title: str) -> Figure:
    down = sorted(distinct(a for a, _ in cells), key=names.index)
    across = distinct(b for _, b in cells)
    across.sort(key=[*down, *across].index)
    grid = np.array(
        [[cells[a, b].payoff if (a, b) in cells else np.nan for b in across] for a in down]
    )
    shown = {name: shortened(name, _NAME_COLUMNS, [*down, *across]) for name in [*down, *across]}
    margin = 0.07 * max(map(len, shown.values()))
    size = (2.6 + margin + 0.62 * len(across), 1.5 + 0.55 * margin + 0.38 * len(down))
    figure = Figure(size, layout="constrained")
    axes, limit = figure.subplots(), max(np.nanmax(abs(grid)), 0.1)
    image = axes.imshow(grid, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto")
    image.set_interpolation("none")  # so that a vector file holds one pixel a cell
    placed = {(across.index(b), down.index(a)): cell for (a, b), cell in cells.items()}
    _draw_cell_texts(axes, placed, image.to_rgba(grid)[..., :3] @ _LUMA > 0.52)
    axes.set_xticks(range(len(across)), [shown[b] for b in across], rotation=35, ha="right")
    axes.set_yticks(range(len(down)), [shown[a] for a in down])
    axes.set(xlabel="against", ylabel="agent")
    axes.grid(False)
    figure.suptitle(f"{label}\n{title}".strip(), size="medium")
    figure.colorbar(image, label="mean payoff", aspect=max(3 * len(down), 8))
    return figure


def _draw_cell_texts(axes: Axes, cells: dict[tuple[int, int], _Cell], is_bright: Array) -> None:
    """Draw all texts as one collection of outlines, since hundreds of `Text`s are slow."""
    numbers = PathCollection(
        [_outline(cell) for cell in cells.values()],
        sizes=[_FONT_SIZE**2],
        offsets=list(cells),
        offset_transform=axes.transData,
        transform=Affine2D(),
        facecolors=["black" if is_bright[row, column] else "white" for column, row in cells],
        linewidths=0,
    )
    numbers.set_in_layout(False)
    axes.add_collection(numbers, autolim=False)


def _outline(cell: _Cell) -> Path:
    """Return the outline of a cell's text, centred on the origin."""
    payoff = f"{cell.payoff:+z.3f}".replace("-", "\N{MINUS SIGN}")
    lines = [(payoff, 1.0, 0.2 if cell.games else -0.36), (cell.games, _SECOND_LINE_SCALE, -0.95)]
    points, codes = [], []
    for text, scale, height in lines:
        glyphs = [_glyph(character) for character in text]
        left = -sum(width for _, width in glyphs) / 2
        for path, width in glyphs:
            points.append(path.vertices * scale + (left * scale, height))
            codes.append(path.codes)
            left += width
    return Path(np.concatenate(points), np.concatenate(codes))


@functools.cache
def _glyph(character: str) -> tuple[Any, float]:
    """Return a character's outline and its width, at a font size of 1."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    font.set_size(100, 72)
    width = font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
    blank = Path([(0, 0)], [Path.MOVETO])
    return blank if character == " " else TextPath((0, 0), character, size=1), width
