"""Plots of a hyperparameter search: its trials in order, and their scores by each setting."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from war_env.experiments.runs.kinds.job import Row
from war_env.experiments.runs.report.results import StoredResults, distinct, estimate_of
from war_env.experiments.runs.report.style import add_legend, error_bars, line_style, short_label

_COLOURS = {
    "complete": line_style(0)["color"],
    "best": line_style(1)["color"],
    "pruned": "0.55",
    "failed": "k",
}
_PANELS_PER_ROW = 3


class _Trials:
    """The state and the validation score of each trial at one point."""

    def __init__(self, results: StoredResults, point: int, best: Row) -> None:
        self.label = f"validation {best['score'].replace('_', ' ')}"
        self.states = {row["agent"]: row["value"] for row in results.rows("state", point)}
        self.states[best["agent"]] = "best"
        scored = results.rows(f"validation_{best['score']}", point)
        self.scores = {row["agent"]: estimate_of(row) for row in scored}

    def scatter(self, axes: Axes, positions: dict[str, Any]) -> dict[str, Any]:
        """Draw the scores with their intervals, and trials without one along the bottom."""
        handles: dict[str, Any] = {}
        for state, colour in _COLOURS.items():
            names = [name for name, own in self.states.items() if own == state]
            at = [positions[name] for name in names]
            if names and names[0] in self.scores:
                value, low, high = np.array([self.scores[name] for name in names]).T
                errors, marker = error_bars(value, low, high), "D" if state == "best" else "o"
                marks: dict[str, Any] = {"color": colour, "markersize": 4, "elinewidth": 0.8}
                handles[state] = axes.errorbar(at, value, errors, fmt=marker, **marks)
            elif names:
                marks = {"color": colour, "transform": axes.get_xaxis_transform()}
                marker = "v" if state == "pruned" else "x"
                (handles[f"{state}: no score"],) = axes.plot(at, [0.03] * len(at), marker, **marks)
        axes.margins(y=0.15)
        return handles


def trials_plot(results: StoredResults, point: int) -> Figure | None:
    """Plot the scores in the trials' order, beside the curves that the pruner saw."""
    if not (best := results.rows("best_score", point)):
        return None
    trials, curves = _Trials(results, point, best[0]), results.rows("trial_curve", point)
    figure = Figure((10 if curves else 7, 3.6), layout="constrained")
    turns, *beside = figure.subplots(1, 2 if curves else 1, squeeze=False)[0]
    handles = trials.scatter(turns, {name: index for index, name in enumerate(trials.states)})
    so_far = np.fmax.accumulate([trials.scores.get(name, [np.nan])[0] for name in trials.states])
    (handles["best so far"],) = turns.step(
        range(len(so_far)), so_far, where="post", color=_COLOURS["best"], lw=0.8
    )
    turns.set(xlabel="trial", ylabel=trials.label, title=results.label(point))
    turns.xaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in beside:
        for row in curves:
            state = trials.states[row["agent"]]
            steps, values = ([each[key] for each in row["value"]] for key in ("steps", "value"))
            line = {"lw": 2, "zorder": 3} if state == "best" else {"lw": 0.8}
            axes.plot(steps, values, color=_COLOURS[state], **line)
            if state == "pruned":
                axes.plot(steps[-1], values[-1], "v", color=_COLOURS[state])
        axes.set(xlabel="steps", ylabel="as reported by the trainer")
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.xaxis.set_major_formatter("{x:,.10g}")
    add_legend(figure, handles)
    return figure


def settings_plot(results: StoredResults, point: int) -> Figure | None:
    """Plot the scores against each tuned setting, in a panel for each."""
    if not (best := results.rows("best_score", point)):
        return None
    trials = _Trials(results, point, best[0])
    measures = [measure for measure in results.measures(point) if measure.startswith("training.")]
    across, down = min(len(measures), _PANELS_PER_ROW), -(-len(measures) // _PANELS_PER_ROW)
    figure = Figure((1.3 + 2.9 * across, 0.4 + 2.6 * down), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False)
    for axes, measure in zip(panels.flat, measures, strict=False):
        rows = results.rows(measure, point)
        positions = {row["agent"]: row["value"] for row in rows}
        if rows[0]["scale"] == "choice":
            choices = sorted(distinct(positions.values()), key=lambda v: (isinstance(v, str), v))
            # Side by side, so that the trials of one choice do not hide each other.
            positions = {
                name: choices.index(value) + 0.4 * (turn / len(rows) - 0.5)
                for turn, (name, value) in enumerate(positions.items())
            }
            axes.set_xticks(
                range(len(choices)), [short_label(str(value))[:16] for value in choices]
            )
        elif rows[0]["scale"] == "log":
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            narrow = max(positions.values()) < 10 * min(positions.values())
            axes.xaxis.set_minor_formatter("{x:g}" if narrow else "")
            axes.tick_params("x", which="both", labelrotation=45 if narrow else 0)
        elif all(isinstance(value, int) for value in positions.values()):
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        handles = trials.scatter(axes, positions)
        axes.set_xlabel(short_label(measure.removeprefix("training.")))
    for axes in panels.flat[len(measures) :]:
        axes.set_visible(False)
    for axes in panels[:, 0]:
        axes.set_ylabel(trials.label)
    add_legend(figure, handles)
    return figure
