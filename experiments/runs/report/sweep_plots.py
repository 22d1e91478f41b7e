"""Plots of measures over the points of a sweep."""

import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from war_env.experiments.runs.kinds.job import Row
from war_env.experiments.runs.report.results import (
    StoredResults,
    distinct,
    estimate_of,
    match_up_label,
)
from war_env.experiments.runs.report.style import (
    MARKERS,
    MAX_LINES,
    NOTABLE_CUT_RATE,
    add_legend,
    error_bars,
    line_style,
    short_label,
)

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
    "exploitability_mean": ("exploitability (payoff), mean of seeds", 1),
}
_ONLY_IF_CUT = ("payoff", "payoff_iqm", "cut_rate")


def swept_measures(results: StoredResults) -> list[str]:
    """Return the measures to plot. Payoffs add to win rates only where games are cut."""
    is_cut = any(row["value"] >= NOTABLE_CUT_RATE for row in results.rows("cut_rate"))
    wanted = [measure for measure in SWEPT if is_cut or measure not in _ONLY_IF_CUT]
    return wanted if len(results.points) > 1 else []


def numeric_key(points: list[dict[str, str]]) -> str:
    """Return the first swept key that can be a numeric axis, or "" if there is none."""
    numeric = [key for key in points[0] if all(_NUMBER.fullmatch(point[key]) for point in points)]
    return next((key for key in numeric if len({point[key] for point in points}) > 2), "")


def sweep_plot(results: StoredResults, rows: list[Row], measure: str) -> Figure:
    """Plot a measure over the first numeric key, or else over the points."""
    points, key = results.points, numeric_key(results.points)
    series: dict[str, list[Row]] = {}
    for row in rows:
        name = match_up_label(row)
        for swept, value in points[row["point"]].items():
            if "." in swept:  # an agent's swept setting is on the axis, so drop it from its name
                setting = f"{swept.rpartition('.')[2]}={value}"
                name = name.replace(f":{setting}", "").replace(f",{setting}", "")
        others = results.label(row["point"], without=key) if key else ""
        series.setdefault(", ".join(filter(None, [name, others])), []).append(row)

    height = (
        3.8 if key else max(2.6, 1.2 + len(points) * (0.2 + 0.035 * min(len(series), MAX_LINES)))
    )
    figure = Figure((9, min(height, 40)), layout="constrained")
    axes, handles = figure.subplots(), {}
    title, scale = SWEPT[measure]
    shown = list(series.items())[:MAX_LINES]
    for index, (name, own) in enumerate(shown):
        own = sorted(own, key=lambda row: float(points[row["point"]][key]) if key else 0)
        values = scale * np.array([estimate_of(row) for row in own])
        errors = error_bars(*values.T)
        marks = {**line_style(index), "marker": MARKERS[index % len(MARKERS)], "markersize": 4.5}
        if key:
            at = [float(points[row["point"]][key]) for row in own]
            handles[name] = axes.errorbar(at, values[:, 0], yerr=errors, **marks)
        else:
            at = [row["point"] + 0.7 * ((index + 0.5) / len(shown) - 0.5) for row in own]
            marks["linestyle"] = ""
            handles[name] = axes.errorbar(values[:, 0], at, xerr=errors, **marks)
    if key:
        axes.set(xlabel=key, ylabel=title)
        numbers = [float(point[key]) for point in points]
        if 0 < 100 * min(numbers) <= max(numbers) and min(numbers) < 1:  # such as learning rates
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        elif all(number.is_integer() for number in numbers):
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    else:
        axes.set_yticks(
            range(len(points)), [short_label(results.label(p)) for p in range(len(points))]
        )
        axes.set(xlabel=title, ylabel=", ".join(points[0]), ylim=(len(points) - 0.5, -0.5))
        axes.grid(False, axis="y")
        for point in range(0, len(points), 2):
            axes.axhspan(point - 0.5, point + 0.5, color="0.95", zorder=0)
    if len(series) > MAX_LINES:
        axes.set_title(f"the first {MAX_LINES} of {len(series)}")
    add_legend(figure, handles)
    return figure


def stakes_plot(results: StoredResults) -> Figure | None:
    """Plot what one decision is worth, beside what all decisions of a game are worth."""
    changes, key = results.rows("win_rate_change_rms"), numeric_key(results.points)
    if not (changes and key):
        return None

    def draw(axes: Axes, rows: list[Row], scale: int, **marks: Any) -> Any:
        placed = [(float(results.points[row["point"]][key]), *estimate_of(row)) for row in rows]
        at, value, *ends = np.array(sorted(placed)).T
        errors = scale * error_bars(value, *ends)
        return axes.errorbar(at, scale * value, errors, **{"markersize": 4, **marks})

    figure = Figure((10, 3.8), layout="constrained")
    single, whole = figure.subplots(1, 2)
    draw(single, changes, 100, color="0.2", marker="o")
    single.set(title="One decision", xlabel=key, ylim=(0, None))
    single.set(ylabel="change in the chance of winning (points, RMS)")
    payoffs, handles = [row for row in results.rows("payoff") if row["against"] == "random"], {}
    for index, name in enumerate(distinct(row["agent"] for row in payoffs)[:MAX_LINES]):
        own = [row for row in payoffs if row["agent"] == name]
        handles[short_label(name)] = draw(
            whole, own, 1, marker=MARKERS[index % len(MARKERS)], **line_style(index)
        )
    if best := results.rows("exact_payoff"):
        marks = {"color": "black", "marker": "*", "markersize": 11, "linestyle": "", "zorder": 0}
        handles[best[0]["agent"]] = draw(whole, best, 1, markerfacecolor="none", **marks)
    whole.set(title="All of a game's", xlabel=key, ylabel="payoff against random")
    for axes in (single, whole):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(figure, handles)
    return figure
