"""What one decision is worth, beside what all of a game's are, over a sweep."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from war_env.experiments.kinds.job import Row
from war_env.experiments.report.looks import MARKERS, MOST_LINES, legend, look, short
from war_env.experiments.report.records import estimate_of
from war_env.experiments.report.results import StoredResults, distinct
from war_env.experiments.report.sweep_plots import numeric_key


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
