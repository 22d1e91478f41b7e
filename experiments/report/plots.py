"""Which plots a report has, and their files."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from war_env.experiments.report.heat_map import heat_map, league_map
from war_env.experiments.report.results import StoredResults, distinct, who
from war_env.experiments.report.style import MOST_LINES, VECTOR_FORMATS, drawing, legend, look
from war_env.experiments.report.sweep_plots import stakes_plot, sweep_plot, swept_measures
from war_env.experiments.report.training_plots import (
    Curve,
    Lesson,
    league_plot,
    learning_curves,
    lessons_of,
    methods_plot,
)
from war_env.experiments.report.tuning_plots import settings_plot, trials_plot

_MOST_PANELS = 24


class Plot(NamedTuple):
    section: str
    name: str
    description: str
    files: dict[str, bytes]  # by format


def learning_curve_png(curve: Curve, judge: str, baselines: dict[str, Any] | None = None) -> bytes:
    with drawing() as render:
        name = f"{curve[0]['games']:,} games a point,\nwith 95% interval"
        return render(learning_curves({name: Lesson([curve], baselines or {})}, judge), ())["png"]


def _figures(results: StoredResults) -> Iterator[tuple[str, str, Figure | None]]:
    points = range(len(results.points))
    curves = results.rows("learning_curve")
    for place, judge in enumerate(distinct(row["against"] for row in curves)[:_MOST_PANELS]):
        name, lessons = "learning_curves" + f"_{place}" * bool(place), lessons_of(results, judge)
        yield "Learning curves", name, learning_curves(lessons, judge) if lessons else None
    yield "One decision, and all of them", "stakes", stakes_plot(results)
    for measure in swept_measures(results):
        rows = [row for row in results.rows(measure) if not row.keys() & {"seed", "round"}]
        # One plot for each opponent, unless there are many.
        opponents = distinct(row["against"] for row in rows)
        groups = [[r for r in rows if r["against"] == each] for each in opponents]
        for place, group in enumerate(groups if len(groups) <= 3 else [rows]):
            yield "Over the sweep", f"sweep_{measure}_{place}", sweep_plot(results, group, measure)
    for point in points[:_MOST_PANELS]:
        yield "Methods", f"methods_{point}", methods_plot(results, point)
    for point in points[:_MOST_PANELS]:
        yield "Trials", f"trials_{point}", trials_plot(results, point)
        yield "Trials", f"settings_{point}", settings_plot(results, point)
    for point in points[:_MOST_PANELS]:
        yield "The league", f"league_{point}", league_plot(results, point)
    for point in points[:_MOST_PANELS]:
        yield "Who beats whom", f"win_rates_{point}", heat_map(results, point)
    for point in points[:_MOST_PANELS]:
        yield "Payoffs", f"payoffs_{point}", league_map(results, point)
    for what, heading in (("battles", "Length of games"), ("periods", "Periods of endless games")):
        for point in points[:_MOST_PANELS]:
            yield heading, f"{what}_{point}", distribution(results, point, what)


def draw_all(results: StoredResults, vector: bool) -> list[Plot]:
    with drawing() as render:
        return [
            Plot(section, name, _description(figure), render(figure, VECTOR_FORMATS * vector))
            for section, name, figure in _figures(results)
            if figure
        ]


def _description(figure: Figure) -> str:
    return f"{figure.axes[0].get_ylabel()} by {figure.axes[0].get_xlabel()}"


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
