"""The list of a report's plots, their rendering, and the plot of game lengths."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from war_env.experiments.evaluation.tasks.published import Entry
from war_env.experiments.runs.report.heat_map import heat_map, league_map
from war_env.experiments.runs.report.results import StoredResults, distinct, match_up_label
from war_env.experiments.runs.report.score_plots import rungs_plot, scores_plot, steps_plot
from war_env.experiments.runs.report.scores import entries_of, task_at, with_published
from war_env.experiments.runs.report.style import (
    MAX_LINES,
    VECTOR_FORMATS,
    add_legend,
    line_style,
    plot_style,
)
from war_env.experiments.runs.report.sweep_plots import stakes_plot, sweep_plot, swept_measures
from war_env.experiments.runs.report.training_plots import (
    Curve,
    TrainingRun,
    league_plot,
    learning_curves,
    methods_plot,
    training_runs,
)
from war_env.experiments.runs.report.tuning_plots import settings_plot, trials_plot

_MAX_PANELS = 24

# Each plot's section, its file's name, and its figure, which is None if it has no data.
Figures = Iterator[tuple[str, str, Figure | None]]


class Plot(NamedTuple):
    """A rendered figure, with the page's section for it and its alternative text."""

    section: str
    name: str
    description: str
    files: dict[str, bytes]  # by format


def learning_curve_png(
    curve: Curve, opponent: str, baselines: dict[str, Any] | None = None
) -> bytes:
    """Plot the learning curve of one `war train`."""
    with plot_style() as render:
        name = f"{curve[0]['games']:,} games a point,\nwith 95% interval"
        name = "the network" if "exploitability" in curve[0] else name
        figure = learning_curves({name: TrainingRun([curve], baselines or {})}, opponent)
        return render(figure, ())["png"]


def _curve_figures(
    results: StoredResults, points: Sequence[int], published: Sequence[Entry] = ()
) -> Iterator[tuple[str, Figure | None]]:
    curves = [row for point in points for row in results.rows("learning_curve", point)]
    for index, opponent in enumerate(distinct(row["against"] for row in curves)[:_MAX_PANELS]):
        runs = training_runs(results, opponent, points)
        name = f"learning_curves_{index}" if index else "learning_curves"
        yield name, learning_curves(runs, opponent, published) if runs else None


def _task_figures(results: StoredResults) -> Figures:
    """Each task has a section. If there are several, a file's name ends with its task's."""
    own, tasks = entries_of(results), [task_at(results, p) for p in range(len(results.points))]
    by_task = with_published(own)
    for task in distinct(tasks):
        entries, suffix = by_task.get(task, []), f"_{task}" if len({*tasks}) > 1 else ""
        plots = {"scores": scores_plot, "score_by_steps": steps_plot, "rungs": rungs_plot}
        for name, plot in plots.items() if entries else ():
            yield task, name + suffix, plot(entries)
        ranks = {(entry.track, entry.budget) for entry in own if entry.task == task}
        rivals = [e for e in entries if e.config and (e.track, e.budget) in ranks]
        points = [point for point, played in enumerate(tasks) if played == task]
        for name, figure in _curve_figures(results, points, rivals):
            yield task, name + suffix, figure


def _figures(results: StoredResults) -> Figures:
    points = range(len(results.points))[:_MAX_PANELS]
    for name, figure in _curve_figures(results, range(len(results.points))):
        yield "Learning curves", name, figure
    yield "One decision, and all of them", "stakes", stakes_plot(results)
    for measure in swept_measures(results):
        rows = [row for row in results.rows(measure) if not row.keys() & {"seed", "round"}]
        # One plot for each opponent, unless there are many.
        opponents = distinct(row["against"] for row in rows)
        groups = [[r for r in rows if r["against"] == each] for each in opponents]
        for index, group in enumerate(groups if len(groups) <= 3 else [rows]):
            yield "Over the sweep", f"sweep_{measure}_{index}", sweep_plot(results, group, measure)
    for point in points:
        yield "Methods", f"methods_{point}", methods_plot(results, point)
    for point in points:
        yield "Trials", f"trials_{point}", trials_plot(results, point)
        yield "Trials", f"settings_{point}", settings_plot(results, point)
    for point in points:
        yield "The league", f"league_{point}", league_plot(results, point)
    for point in points:
        yield "Who beats whom", f"win_rates_{point}", heat_map(results, point)
    for point in points:
        yield "Payoffs", f"payoffs_{point}", league_map(results, point)
    for what, heading in (("battles", "Length of games"), ("periods", "Periods of endless games")):
        for point in points:
            yield heading, f"{what}_{point}", length_plot(results, point, what)


def draw_all(results: StoredResults, vector: bool) -> list[Plot]:
    """Render every plot that has data: as PNG, and with `vector` also as SVG and PDF."""
    formats = VECTOR_FORMATS if vector else ()
    figures = _task_figures if results.kind == "task" else _figures
    with plot_style() as render:
        return [
            Plot(section, name, _description(figure), render(figure, formats))
            for section, name, figure in figures(results)
            if figure
        ]


def _description(figure: Figure) -> str:
    return f"{figure.axes[0].get_ylabel()} by {figure.axes[0].get_xlabel()}"


def length_plot(results: StoredResults, point: int, what: str) -> Figure | None:
    """Plot the cumulative distribution of "battles" in games or of "periods" of cycles."""
    rows = results.rows(f"{what}_histogram", point)
    if not rows:
        return None
    figure = Figure((8, 3.6), layout="constrained")
    axes, handles = figure.subplots(), {}
    for index, row in enumerate(rows[:MAX_LINES]):
        lengths, counts = np.array(row["value"]).T
        # Cut games have no length, so a line ends below 100 by their share.
        shares = 100 * np.cumsum([0, *counts]) / (row["n"] if what == "battles" else counts.sum())
        (handles[match_up_label(row)],) = axes.step(
            [lengths[0], *lengths], shares, where="post", **line_style(index)
        )
    more = f" (the first {MAX_LINES} of {len(rows)})" if len(rows) > MAX_LINES else ""
    axes.set(xscale="log", ylim=(0, 101), title=(results.label(point) + more).strip())
    # Plain numbers, since the default powers of ten need mathtext, which is off.
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter("{x:g}" if np.ptp(np.log10(axes.get_xlim())) < 1 else "")
    if what == "battles":
        axes.set(xlabel="length of the game (battles)", ylabel="games ended by then (%)")
    else:
        axes.set(xlabel="period (battles)", ylabel="cycles no longer than that (%)")
    add_legend(figure, handles)
    return figure
