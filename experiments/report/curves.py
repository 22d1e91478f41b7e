"""Plots of how long games take, and of how a training went."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from war_env.experiments.report.looks import MOST_LINES, legend, look, short
from war_env.experiments.report.results import StoredResults, who
from war_env.experiments.stats.intervals import share_interval


def distribution(results: StoredResults, point: int, what: str) -> Figure | None:
    """The share of games, or cycles, up to each length."""
    rows = results.rows(f"{what}_histogram", point)
    if not rows:
        return None
    figure = Figure((8, 3.6), layout="constrained")
    axes, handles = figure.subplots(), {}
    for place, row in enumerate(rows[:MOST_LINES]):
        lengths, counts = np.array(row["value"]).T
        # Cut games have no length, so their share is what a line lacks at its end.
        shares = 100 * np.cumsum([0, *counts]) / (row["n"] if what == "battles" else counts.sum())
        (handles[who(row)],) = axes.step(
            [lengths[0], *lengths], shares, where="post", **look(place)
        )
    more = f" (the first {MOST_LINES} of {len(rows)})" * (len(rows) > MOST_LINES)
    axes.set(xscale="log", ylim=(0, 101), title=(results.label(point) + more).strip())
    # Plain numbers, as the usual powers of ten are set as mathematics.
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter("{x:g}" if np.ptp(np.log10(axes.get_xlim())) < 1 else "")
    if what == "battles":
        axes.set(xlabel="length of the game (battles)", ylabel="games ended by then (%)")
    else:
        axes.set(xlabel="period (battles)", ylabel="cycles no longer than that (%)")
    legend(figure, handles)
    return figure


def learning_curves(curves: dict[str, list[list[dict[str, Any]]]], judge: str) -> Figure:
    """For each name, one line for each seed. Without a `judge`, they are a user's trainer's, and
    have plain values. A single run of ours also gets its interval."""
    figure = Figure((8, 3.8), layout="constrained")
    axes, handles = figure.subplots(), {}
    for place, (name, runs) in enumerate(curves.items()):
        for curve in runs:
            steps = [point["steps"] / (1e6 if judge else 1) for point in curve]
            if judge:
                values = 100 * np.array([share_interval(p["wins"], p["games"]) for p in curve])
            else:
                values = np.array([[point["value"]] for point in curve])
            marker = "." if len(curve) <= 100 else ""
            (handles[name],) = axes.plot(steps, values[:, 0], marker=marker, **look(place))
            if judge and len(runs) == 1:
                axes.fill_between(
                    steps, *values[:, 1:].T, color=look(place)["color"], alpha=0.2, lw=0
                )
    if judge:
        axes.set(xlabel="decisions trained on (millions)", xlim=(0, None))
        axes.set(ylabel=f"validation games won against {short(judge)} (%)")
    else:
        axes.set(xlabel="steps", ylabel="as reported by the trainer")
        axes.xaxis.set_major_formatter("{x:,.10g}")
    legend(figure, handles)
    return figure
