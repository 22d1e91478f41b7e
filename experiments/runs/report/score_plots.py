"""The plots of a task: the score by method and by steps, and the win rate by rung.

Each takes one task's entries: the run's own, the published methods, the floors and the ceiling.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.leaderboard import (
    TRACK_NAMES,
    blocks_of,
    is_exact,
    marked,
    name_of,
    steps_text,
)
from war_env.experiments.evaluation.tasks.published import REFERENCES, Entry
from war_env.experiments.evaluation.tasks.task import CONTROLS
from war_env.experiments.runs.report.style import (
    MARKERS,
    MAX_LINES,
    add_legend,
    error_bars,
    line_style,
    short_label,
)

_DASHES = dict(zip(REFERENCES, ((1, 2), (6, 3), (6, 2, 1, 2)), strict=True))
_MAX_METHODS = 60


def _score_label(entries: Sequence[Entry]) -> str:
    first = entries[0]
    if is_exact(first):
        return f"exploitability on {first.task} (lower is better)"
    return f"score on {first.task} (% of games won)"


def _label(entry: Entry) -> str:
    return marked(name_of(entry), entry)


def _reference_style(entry: Entry) -> dict[str, Any]:
    return {"color": "0.3", "lw": 1, "dashes": _DASHES[entry.role]}


def _draw_levels(axes: Axes, entries: Sequence[Entry], vertical: bool) -> dict[str, Any]:
    """Draw the floors and the ceiling as lines within their intervals."""
    line, span = (axes.axvline, axes.axvspan) if vertical else (axes.axhline, axes.axhspan)
    handles = {}
    for entry in (own for own in entries if own.role in REFERENCES):
        span(entry.score.low, entry.score.high, color="0.5", alpha=0.15, lw=0)
        handles[name_of(entry)] = line(entry.score.value, **_reference_style(entry))
    return handles


def scores_plot(entries: Sequence[Entry]) -> Figure:
    """Plot each method's score with its interval, its seeds and its controls, block by block."""
    methods = [entry for entry in entries if entry.role == "method"]
    lines: list[Entry | str] = []
    for heading, ranked in blocks_of(methods[:_MAX_METHODS]).items():
        lines += [heading, *ranked]
    figure = Figure((10, max(1.1 + 0.36 * len(lines), 2.4)), layout="constrained")
    axes, handles = figure.subplots(), {}
    for at, entry in enumerate(lines):
        if isinstance(entry, str):
            continue
        whose, colour = (
            ("published", "0.45") if entry.config else ("this run", line_style(0)["color"])
        )
        if seeds := entry.seed_scores or entry.seed_range:
            axes.plot(seeds, [at] * len(seeds), "|", color=colour, alpha=0.5, markersize=11)
        marks = {whose: (entry.score, 0.0, {"color": colour, "marker": MARKERS[0], "ms": 4})}
        for index, (key, label) in enumerate(CONTROLS.items(), 1):
            if key in entry.controls:
                style = {"color": line_style(index)["color"], "marker": MARKERS[index], "ms": 4}
                marks[label] = entry.controls[key], 0.3, style
        for label, ((value, *ends), shift, style) in marks.items():
            errors = error_bars(value, *ends)[:, None]
            handles[label] = axes.errorbar(value, at + shift, xerr=errors, **style)
    labels = [line if isinstance(line, str) else short_label(_label(line)) for line in lines]
    axes.set_yticks(range(len(lines)), labels)
    for line, text in zip(lines, axes.get_yticklabels(), strict=True):
        text.set_fontweight("bold" if isinstance(line, str) else "normal")
    handles |= _draw_levels(axes, entries, vertical=True)
    axes.set(xlabel=_score_label(entries), xlim=(0, None), ylim=(len(lines) - 0.3, -0.6))
    axes.set(ylabel="method")
    axes.yaxis.label.set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    if len(methods) > _MAX_METHODS:
        axes.set_title(f"the first {_MAX_METHODS} of {len(methods)}")
    add_legend(figure, handles)
    return figure


def _by_track(
    methods: Sequence[Entry], height: float, draw: Callable[[Axes, Entry, dict[str, Any]], Any]
) -> tuple[Figure, list[Axes], dict[str, Any]]:
    """Make a panel for each track, and `draw` each method on its own in a style of its own."""
    shown, handles = methods[:MAX_LINES], {}
    tracks = [track for track in TRACK_NAMES if any(entry.track == track for entry in shown)]
    figure = Figure((10, height + 2.3 * len(tracks)), layout="constrained")
    panels = list(figure.subplots(len(tracks), sharex=True, sharey=True, squeeze=False)[:, 0])
    for axes, track in zip(panels, tracks, strict=True):
        axes.set_title(TRACK_NAMES[track], loc="left", fontweight="bold", size="medium")
        for index, entry in ((at, own) for at, own in enumerate(shown) if own.track == track):
            style = line_style(index) | {"marker": MARKERS[index % len(MARKERS)], "ms": 5}
            style |= {"markerfacecolor": "white", "lw": 1} if entry.config else {"lw": 1.8}
            steps = f"{steps_text(entry.steps)} steps" if entry.steps else "steps unverified"
            handles[f"{_label(entry)}, {steps}"] = draw(axes, entry, style)
    if len(methods) > MAX_LINES:
        figure.suptitle(f"the first {MAX_LINES} of {len(methods)}", size="medium")
    return figure, panels, handles


def _label_panels(panels: Sequence[Axes], **labels: str) -> None:
    for axes in panels:
        axes.set(**labels)
        axes.xaxis.label.set_visible(axes is panels[-1])


def steps_plot(entries: Sequence[Entry]) -> Figure | None:
    """Plot each score at the steps that it took, after the quick scores of any checkpoints."""
    methods = [entry for entry in entries if entry.steps]
    if all(entry.config for entry in methods):
        return None

    def draw(axes: Axes, entry: Entry, style: dict[str, Any]) -> Any:
        if points := [point for point in entry.checkpoints if point[0]]:
            steps, mean, low, high = np.array(points).T
            axes.plot(steps, mean, ".-", color=style["color"], lw=style["lw"])
            axes.fill_between(steps, low, high, color=style["color"], alpha=0.15, lw=0)
        value, *ends = entry.score
        errors = error_bars(value, *ends)[:, None]
        style["linestyle"] = ""
        return axes.errorbar(entry.steps or 0, value, errors, **style)

    figure, panels, handles = _by_track(methods, 0.9, draw)
    for axes in panels:
        handles |= _draw_levels(axes, entries, vertical=False)
    first = entries[0]
    has_lines = any(entry.checkpoints for entry in methods[:MAX_LINES])
    steps = f"steps of training on {first.task}"
    steps += "; a line joins the quick scores of checkpoints" if has_lines else ""
    _label_panels(panels, xlabel=steps, ylabel="exploitability" if is_exact(first) else "score")
    panels[0].set(xscale="log", ylim=(0, None))
    panels[0].xaxis.set_major_formatter(EngFormatter(sep=""))
    is_narrow = np.ptp(np.log10(panels[0].get_xlim())) < 1
    panels[0].xaxis.set_minor_formatter(EngFormatter(sep="") if is_narrow else "")
    add_legend(figure, handles)
    return figure


def rungs_plot(entries: Sequence[Entry]) -> Figure | None:
    """Plot the win rate against each rung. That of several seeds is their interquartile mean."""
    rungs = [rung.opponent for rung in registry.task(entries[0].task).ladder]
    whole = [entry for entry in entries if rungs and list(entry.rungs) == rungs]
    if not (methods := [entry for entry in whole if entry.role == "method"]):
        return None

    def draw(axes: Axes, entry: Entry, style: dict[str, Any]) -> Any:
        value, *ends = np.array(list(entry.rungs.values())).T
        return axes.errorbar(range(len(rungs)), value, error_bars(value, *ends), **style)

    figure, panels, handles = _by_track(methods, 1.9, draw)
    for axes, entry in ((a, own) for a in panels for own in whole if own.role in REFERENCES):
        handles[name_of(entry)] = draw(axes, entry, _reference_style(entry) | {"elinewidth": 0.5})
    _label_panels(panels, xlabel=f"rung of {entries[0].task}", ylabel="games won (%)")
    panels[-1].set_xticks(range(len(rungs)), rungs, rotation=30, ha="right")
    panels[-1].set_ylim(-3, 103)
    add_legend(figure, handles)
    return figure
