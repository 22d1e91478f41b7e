"""Plots of how long games take."""

import numpy as np
from matplotlib.figure import Figure

from war_env.experiments.report.looks import MOST_LINES, legend, look
from war_env.experiments.report.results import StoredResults, who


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
