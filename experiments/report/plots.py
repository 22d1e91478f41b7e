"""The plots. Colours are Okabe and Ito's, and cividis; lines also differ in marker or dash."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from war_env.experiments.report.results import Row, StoredResults, distinct, who
from war_env.experiments.report.style import drawing
from war_env.experiments.stats.intervals import share_interval
from war_env.support.checks import printable

_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_MARKERS = "osD^vPX*"
_DASHES = ["-", "--", ":", "-."]
_MOST_LINES = 14
_MOST_PANELS = 24
# The measures that are plotted over a sweep, with their axis and its scale.
_SWEPT = {
    "win_rate": ("games won (%)", 100),
    "win_rate_iqm": ("games won (%), interquartile mean of seeds", 100),
    "battles": ("mean length (battles)", 1),
    "exploitability": ("exploitability (payoff)", 1),
}


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= 48 else f"{name[:12]}...{name[-33:]}"


def _look(place: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[place % len(_COLOURS)],
        "linestyle": _DASHES[place // len(_COLOURS) % 4],
    }


def _legend(figure: Figure, handles: dict[str, Any]) -> None:
    figure.legend(handles.values(), list(map(_short, handles)), loc="outside right upper")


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
    axes.set_xticks(range(len(across)), list(map(_short, across)), rotation=35, ha="right")
    axes.set_yticks(range(len(down)), list(map(_short, down)))
    axes.set(xlabel="against", ylabel="agent", title=results.label(point))
    axes.grid(False)
    figure.colorbar(image, label="games won (%)")
    return figure


def distribution(results: StoredResults, point: int, what: str) -> Figure | None:
    """The share of games, or cycles, up to each length."""
    rows = results.rows(f"{what}_histogram", point)
    if not rows:
        return None
    figure = Figure((8, 3.6), layout="constrained")
    axes, handles = figure.subplots(), {}
    for place, row in enumerate(rows[:_MOST_LINES]):
        lengths, counts = np.array(row["value"]).T
        shares = 100 * np.cumsum([0, *counts]) / counts.sum()
        (handles[who(row)],) = axes.step(
            [lengths[0], *lengths], shares, where="post", **_look(place)
        )
    more = f" (the first {_MOST_LINES} of {len(rows)})" * (len(rows) > _MOST_LINES)
    axes.set(xscale="log", ylim=(0, 101), title=(results.label(point) + more).strip())
    # Plain numbers, as the usual powers of ten are set as mathematics.
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter("{x:g}" if np.ptp(np.log10(axes.get_xlim())) < 1 else "")
    if what == "battles":
        axes.set(xlabel="length of the game (battles)", ylabel="games ended by then (%)")
    else:
        axes.set(xlabel="period (battles)", ylabel="cycles no longer than that (%)")
    _legend(figure, handles)
    return figure


def learning_curves(curves: dict[str, list[list[dict[str, Any]]]], judge: str) -> Figure:
    """For each name, one line for each seed. A single run also gets its interval."""
    figure = Figure((8, 3.8), layout="constrained")
    axes, handles = figure.subplots(), {}
    for place, (name, runs) in enumerate(curves.items()):
        for curve in runs:
            steps = [point["steps"] / 1e6 for point in curve]
            shares = 100 * np.array([share_interval(p["wins"], p["games"]) for p in curve])
            (handles[name],) = axes.plot(steps, shares[:, 0], marker=".", **_look(place))
            if len(runs) == 1:
                axes.fill_between(
                    steps, *shares[:, 1:].T, color=_look(place)["color"], alpha=0.2, lw=0
                )
    axes.set(xlabel="decisions trained on (millions)", xlim=(0, None))
    axes.set(ylabel=f"validation games won against {_short(judge)} (%)")
    _legend(figure, handles)
    return figure


def learning_curve_png(curve: list[dict[str, Any]], judge: str) -> bytes:
    with drawing() as png:
        name = f"{curve[0]['games']:,} games a point,\nwith 95% interval"
        return png(learning_curves({name: [curve]}, judge))


def sweep_plot(results: StoredResults, rows: list[Row], measure: str) -> Figure:
    """A measure over the first swept key that is a number, or else over the points."""
    points = results.points
    numeric = [key for key in points[0] if all(point[key].isdecimal() for point in points)]
    key = next((key for key in numeric if len({point[key] for point in points}) > 2), "")
    series: dict[str, list[Row]] = {}
    for row in rows:
        name = who(row)
        for swept, value in points[row["point"]].items():
            if "." in swept:  # an agent's swept setting is on the axis, so it leaves its name
                setting = f"{swept.partition('.')[2]}={value}"
                name = name.replace(f":{setting}", "").replace(f",{setting}", "")
        others = results.label(row["point"], without=key) if key else ""
        series.setdefault(", ".join(filter(None, [name, others])), []).append(row)

    height = (
        3.8 if key else max(2.6, 1.2 + len(points) * (0.2 + 0.035 * min(len(series), _MOST_LINES)))
    )
    figure = Figure((9, min(height, 40)), layout="constrained")
    axes, handles = figure.subplots(), {}
    title, scale = _SWEPT[measure]
    shown = list(series.items())[:_MOST_LINES]
    for place, (name, own) in enumerate(shown):
        own = sorted(own, key=lambda row: int(points[row["point"]][key]) if key else 0)
        values = scale * np.array(
            [[row[part] for part in ("value", "low", "high")] for row in own], float
        )
        reach = abs(np.nan_to_num(values[:, 1:] - values[:, :1])).T
        look = {**_look(place), "marker": _MARKERS[place % len(_MARKERS)], "markersize": 4.5}
        if key:
            at = [int(points[row["point"]][key]) for row in own]
            handles[name] = axes.errorbar(at, values[:, 0], yerr=reach, **look)
        else:
            at = [row["point"] + 0.7 * ((place + 0.5) / len(shown) - 0.5) for row in own]
            look["linestyle"] = ""
            handles[name] = axes.errorbar(values[:, 0], at, xerr=reach, **look)
    if key:
        axes.set(xlabel=key, ylabel=title)
    else:
        axes.set_yticks(range(len(points)), [_short(results.label(p)) for p in range(len(points))])
        axes.set(xlabel=title, ylabel=", ".join(points[0]), ylim=(len(points) - 0.5, -0.5))
        axes.grid(False, axis="y")
        for point in range(0, len(points), 2):
            axes.axhspan(point - 0.5, point + 0.5, color="0.95", zorder=0)
    if len(series) > _MOST_LINES:
        axes.set_title(f"the first {_MOST_LINES} of {len(series)}")
    _legend(figure, handles)
    return figure


def _figures(results: StoredResults) -> Iterator[tuple[str, str, Figure | None]]:
    points = range(len(results.points))
    for measure in _SWEPT if len(points) > 1 else ():
        rows = [row for row in results.rows(measure) if "seed" not in row]
        # One plot for each opponent, unless there are many.
        opponents = distinct(row["against"] for row in rows)
        groups = [[r for r in rows if r["against"] == each] for each in opponents]
        for place, group in enumerate(groups if len(groups) <= 3 else [rows]):
            yield "Over the sweep", f"sweep_{measure}_{place}", sweep_plot(results, group, measure)
    if curves := results.rows("learning_curve"):
        by_point = {
            results.label(point) or "one line a seed": [
                r["value"] for r in curves if r["point"] == point
            ]
            for point in points[:_MOST_LINES]
        }
        yield "Learning curves", "learning_curves", learning_curves(by_point, curves[0]["against"])
    for point in points[:_MOST_PANELS]:
        yield "Win rates", f"win_rates_{point}", heat_map(results, point)
    for what, heading in (("battles", "Length of games"), ("periods", "Periods of endless games")):
        for point in points[:_MOST_PANELS]:
            yield heading, f"{what}_{point}", distribution(results, point, what)


def draw_all(results: StoredResults) -> list[tuple[str, str, str, bytes]]:
    """Each plot's section, file name, description and PNG."""
    with drawing() as png:
        return [
            (
                section,
                name,
                f"{figure.axes[0].get_ylabel()} by {figure.axes[0].get_xlabel()}",
                png(figure),
            )
            for section, name, figure in _figures(results)
            if figure
        ]
