"""A measure over the points of a sweep."""

import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from war_env.experiments.kinds.job import Row
from war_env.experiments.report.results import StoredResults, distinct, estimate_of, who
from war_env.experiments.report.style import MARKERS, MOST_LINES, legend, look, short

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")

# The measures that are plotted over a sweep, with their axis and its scale.
SWEPT = {
    "win_rate": ("games won (%)", 100),
    "win_rate_iqm": ("games won (%), interquartile mean of seeds", 100),
    "payoff": ("mean payoff", 1),
    "payoff_iqm": ("payoff, interquartile mean of seeds", 1),
    "cut_rate": ("games cut (%)", 100),
    "battles": ("mean length (battles)", 1),
    "exploitability": ("exploitability (payoff)", 1),
}
_IF_CUT, _OFTEN = ("payoff", "payoff_iqm", "cut_rate"), 0.01


def swept_measures(results: StoredResults) -> list[str]:
    """Win rates tell who is ahead unless games are cut, so only then do payoffs get plots."""
    is_cut = any(row["value"] >= _OFTEN for row in results.rows("cut_rate"))
    wanted = [measure for measure in SWEPT if is_cut or measure not in _IF_CUT]
    return wanted if len(results.points) > 1 else []


def numeric_key(points: list[dict[str, str]]) -> str:
    """The first swept key that can be an axis, if there is one."""
    numeric = [key for key in points[0] if all(_NUMBER.fullmatch(point[key]) for point in points)]
    return next((key for key in numeric if len({point[key] for point in points}) > 2), "")


def sweep_plot(results: StoredResults, rows: list[Row], measure: str) -> Figure:
    """A measure over the first swept key that is a number, or else over the points."""
    points, key = results.points, numeric_key(results.points)
    series: dict[str, list[Row]] = {}
    for row in rows:
        name = who(row)
        for swept, value in points[row["point"]].items():
            if "." in swept:  # an agent's swept setting is on the axis, so it leaves its name
                setting = f"{swept.rpartition('.')[2]}={value}"
                name = name.replace(f":{setting}", "").replace(f",{setting}", "")
        others = results.label(row["point"], without=key) if key else ""
        series.setdefault(", ".join(filter(None, [name, others])), []).append(row)

    height = (
        3.8 if key else max(2.6, 1.2 + len(points) * (0.2 + 0.035 * min(len(series), MOST_LINES)))
    )
    figure = Figure((9, min(height, 40)), layout="constrained")
    axes, handles = figure.subplots(), {}
    title, scale = SWEPT[measure]
    shown = list(series.items())[:MOST_LINES]
    for place, (name, own) in enumerate(shown):
        own = sorted(own, key=lambda row: float(points[row["point"]][key]) if key else 0)
        values = scale * np.array(
            [[row[part] for part in ("value", "low", "high")] for row in own], float
        )
        reach = abs(np.nan_to_num(values[:, 1:] - values[:, :1])).T
        marks = {**look(place), "marker": MARKERS[place % len(MARKERS)], "markersize": 4.5}
        if key:
            at = [float(points[row["point"]][key]) for row in own]
            handles[name] = axes.errorbar(at, values[:, 0], yerr=reach, **marks)
        else:
            at = [row["point"] + 0.7 * ((place + 0.5) / len(shown) - 0.5) for row in own]
            marks["linestyle"] = ""
            handles[name] = axes.errorbar(values[:, 0], at, xerr=reach, **marks)
    if key:
        axes.set(xlabel=key, ylabel=title)
        numbers = [float(point[key]) for point in points]
        if 0 < 100 * min(numbers) <= max(numbers) and min(numbers) < 1:  # as learning rates are
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        elif all(number.is_integer() for number in numbers):
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    else:
        axes.set_yticks(range(len(points)), [short(results.label(p)) for p in range(len(points))])
        axes.set(xlabel=title, ylabel=", ".join(points[0]), ylim=(len(points) - 0.5, -0.5))
        axes.grid(False, axis="y")
        for point in range(0, len(points), 2):
            axes.axhspan(point - 0.5, point + 0.5, color="0.95", zorder=0)
    if len(series) > MOST_LINES:
        axes.set_title(f"the first {MOST_LINES} of {len(series)}")
    legend(figure, handles)
    return figure


def stakes_plot(results: StoredResults) -> Figure | None:
    changes, key = results.rows("win_rate_change_rms"), numeric_key(results.points)
    if not (changes and key):
        return None

    def draw(axes: Axes, rows: list[Row], scale: int, **marks: Any) -> Any:
        placed = [(float(results.points[row["point"]][key]), *estimate_of(row)) for row in rows]
        at, value, *ends = np.array(sorted(placed)).T
        reach = scale * abs(np.nan_to_num(np.array(ends) - value))
        return axes.errorbar(at, scale * value, reach, **{"markersize": 4, **marks})

    figure = Figure((10, 3.8), layout="constrained")
    single, whole = figure.subplots(1, 2)
    draw(single, changes, 100, color="0.2", marker="o")
    single.set(title="One decision", xlabel=key, ylim=(0, None))
    single.set(ylabel="change in the chance of winning (points, RMS)")
    payoffs, handles = [row for row in results.rows("payoff") if row["against"] == "random"], {}
    for place, name in enumerate(distinct(row["agent"] for row in payoffs)[:MOST_LINES]):
        own = [row for row in payoffs if row["agent"] == name]
        handles[short(name)] = draw(whole, own, 1, marker=MARKERS[place % 8], **look(place))
    if best := results.rows("exact_payoff"):
        marks = {"color": "black", "marker": "*", "markersize": 11, "linestyle": "", "zorder": 0}
        handles[best[0]["agent"]] = draw(whole, best, 1, markerfacecolor="none", **marks)
    whole.set(title="All of a game's", xlabel=key, ylabel="payoff against random")
    for axes in (single, whole):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure, handles)
    return figure
