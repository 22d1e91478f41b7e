"""Which plots a report has, as PNGs."""

from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from war_env.experiments.report.curves import distribution, learning_curves
from war_env.experiments.report.heat_map import heat_map, payoff_map
from war_env.experiments.report.league_plot import league_plot
from war_env.experiments.report.looks import MOST_LINES
from war_env.experiments.report.methods_plot import methods_plot
from war_env.experiments.report.results import StoredResults, distinct
from war_env.experiments.report.style import drawing
from war_env.experiments.report.sweep_plot import SWEPT, sweep_plot
from war_env.experiments.report.trial_plots import settings_plot, trials_plot

_MOST_PANELS = 24


def learning_curve_png(curve: list[dict[str, Any]], judge: str) -> bytes:
    with drawing() as png:
        name = f"{curve[0]['games']:,} games a point,\nwith 95% interval"
        return png(learning_curves({name: [curve]}, judge))


def _figures(results: StoredResults) -> Iterator[tuple[str, str, Figure | None]]:
    points = range(len(results.points))
    for measure in SWEPT if len(points) > 1 else ():
        rows = [row for row in results.rows(measure) if not row.keys() & {"seed", "round"}]
        # One plot for each opponent, unless there are many.
        opponents = distinct(row["against"] for row in rows)
        groups = [[r for r in rows if r["against"] == each] for each in opponents]
        for place, group in enumerate(groups if len(groups) <= 3 else [rows]):
            yield "Over the sweep", f"sweep_{measure}_{place}", sweep_plot(results, group, measure)
    curves = results.rows("learning_curve")
    for place, judge in enumerate(distinct(row["against"] for row in curves)[:_MOST_PANELS]):
        by_point: dict[str, list[Any]] = {}
        for row in curves:
            if row["against"] == judge and row["point"] < MOST_LINES:
                name = results.label(row["point"]) or "one line a seed"
                by_point.setdefault(name, []).append(row["value"])
        name = "learning_curves" + f"_{place}" * bool(place)
        yield "Learning curves", name, learning_curves(by_point, judge) if by_point else None
    for point in points[:_MOST_PANELS]:
        yield "Methods", f"methods_{point}", methods_plot(results, point)
    for point in points[:_MOST_PANELS]:
        yield "Trials", f"trials_{point}", trials_plot(results, point)
        yield "Trials", f"settings_{point}", settings_plot(results, point)
    for point in points[:_MOST_PANELS]:
        yield "The league", f"league_{point}", league_plot(results, point)
    for point in points[:_MOST_PANELS]:
        yield "Win rates", f"win_rates_{point}", heat_map(results, point)
    for point in points[:_MOST_PANELS]:
        yield "Payoffs", f"payoffs_{point}", payoff_map(results, point)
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
