"""Methods side by side: each one's seeds, and their interquartile mean."""

import numpy as np
from matplotlib.figure import Figure

from war_env.experiments.report.looks import MARKERS, legend, look, short
from war_env.experiments.report.results import StoredResults, distinct


def methods_plot(results: StoredResults, point: int) -> Figure | None:
    means = results.rows("win_rate_iqm", point)
    methods, opponents = (distinct(row[key] for row in means) for key in ("agent", "against"))
    if len(methods) < 2:
        return None
    figure = Figure((8, min(1.4 + 0.3 * len(means), 40)), layout="constrained")
    axes, handles = figure.subplots(), {}
    for mean in means:
        place, who = opponents.index(mean["against"]), (mean["agent"], mean["against"])
        at = methods.index(mean["agent"]) + 0.7 * ((place + 0.5) / len(opponents) - 0.5)
        rows = results.rows("win_rate", point)
        seeds = [100 * row["value"] for row in rows if (row["agent"], row["against"]) == who]
        colour = look(place)["color"]
        axes.plot(seeds, [at] * len(seeds), "|", color=colour, alpha=0.6, markersize=12)
        value, *ends = 100 * np.array([mean[part] for part in ("value", "low", "high")], float)
        reach = abs(np.nan_to_num(np.array(ends) - value))[:, None]
        handles[f"against {mean['against']}"] = axes.errorbar(
            value, at, xerr=reach, color=colour, marker=MARKERS[place % len(MARKERS)]
        )
    axes.set_yticks(range(len(methods)), list(map(short, methods)))
    axes.set(xlabel="games won (%): interquartile mean, and a stroke for each seed")
    axes.set(ylabel="method", ylim=(len(methods) - 0.5, -0.5), title=results.label(point))
    axes.grid(False, axis="y")
    legend(figure, handles)
    return figure
