"""How a league went: what could be won from each round's mixture, and who was in it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from war_env.experiments.report.looks import legend, look, short
from war_env.experiments.report.results import StoredResults

_MOST_NAMES = 25
_LINES = {
    "exploitability": ("exploitability", "o"),
    "exploitability_at_most": ("exploitability, at most", "v"),
    "response_payoff": ("payoff of the round's response", "x"),
}


def league_plot(results: StoredResults, point: int) -> Figure | None:
    if not (result := results.rows("result", point)):
        return None
    figure = Figure((8.5, 5.6), layout="constrained")
    gains, shares = figure.subplots(2, sharex=True)
    handles, last = {}, result[0]["after"]
    for place, (measure, (label, marker)) in enumerate(_LINES.items()):
        if rows := results.rows(measure, point):
            at = [row.get("round", last) for row in rows]
            value, *ends = np.array([[r["value"], r["low"], r["high"]] for r in rows], float).T
            reach = abs(np.nan_to_num(np.array(ends) - value))
            line = look(place) | {"marker": marker, "linestyle": "" if marker == "v" else "-"}
            handles[label] = gains.errorbar(at, value, reach, **line)
    gains.axhline(0, color="0.4", lw=0.8)
    gains.set(ylabel="won from the mixture (payoff)", title=results.label(point), xlabel="round")
    gains.xaxis.label.set_visible(False)
    _weights(shares, results, point, last)
    legend(figure, handles)
    return figure


def _weights(axes: Axes, results: StoredResults, point: int, last: int) -> None:
    """A dot for each member of each round's mixture, with its weight as its area."""
    members = results.rows("nash", point)
    by_round = {row["round"]: row["value"] for row in results.rows("weights", point)}
    by_round[last] = [row["value"] for row in members]
    area = min(200, 30_000 / max(len(members), last) ** 2)
    for number, weights in by_round.items():
        places, sizes = range(len(weights)), area * np.array(weights)
        axes.scatter([number] * len(weights), places, sizes, color=look(0)["color"], lw=0)
    named = range(0, len(members), -(-len(members) // _MOST_NAMES))
    axes.set_yticks(named, [short(members[place]["agent"]) for place in named])
    axes.set(ylabel="member (area: Nash weight)", ylim=(len(members) - 0.4, -0.6))
    axes.set(xlabel="the mixture before round", xlim=(0.5, last + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
