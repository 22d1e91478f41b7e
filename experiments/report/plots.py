"""Which plots a report has, and their files."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from war_env.experiments.report.curves import distribution
from war_env.experiments.report.heat_map import heat_map, league_map
from war_env.experiments.report.league_plot import league_plot
from war_env.experiments.report.methods_plot import methods_plot
from war_env.experiments.report.results import StoredResults, distinct
from war_env.experiments.report.stakes_plot import stakes_plot
from war_env.experiments.report.style import VECTOR_FORMATS, drawing
from war_env.experiments.report.sweep_plots import sweep_plot, swept_measures
from war_env.experiments.report.training_plots import Curve, Lesson, learning_curves, lessons_of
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
