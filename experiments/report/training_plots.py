"""Learning curves: the mean of the seeds and its band, against the baselines."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from war_env.engine.state import Array
from war_env.experiments.report.looks import MOST_LINES, legend, look, short
from war_env.experiments.report.results import StoredResults
from war_env.experiments.stats.intervals import share_interval, student_interval

Curve = list[dict[str, Any]]

_MOST_POINTS, _MOST_MARKED = 2000, 100
_OFTEN = 0.01  # of the games; if so many are cut, those get a panel
_DASHES = ((6, 3), (6, 2, 1, 2), (1, 2))


class Lesson(NamedTuple):
    """One way of training."""

    seeds: list[Curve]
    baselines: dict[str, Any]  # a point for each name


def lessons_of(results: StoredResults, judge: str) -> dict[str, Lesson]:
    found = {}
    for point in range(min(len(results.points), MOST_LINES)):
        seeds, baselines = (
            [row for row in results.rows(measure, point) if row["against"] == judge]
            for measure in ("learning_curve", "learning_baseline")
        )
        if seeds:
            count = f"{len(seeds)} seed" + "s" * (len(seeds) > 1)
            name = ", ".join(filter(None, [results.label(point), count]))
            points = {row["agent"]: row["value"][0] for row in baselines}
            found[name] = Lesson([row["value"] for row in seeds], points)
    return found


def mean_and_band(seeds: list[Curve], key: str) -> tuple[Array, Array, Array, Array]:
    """Steps, mean, low and high. Seeds may report at different steps, and each counts from its
    first to its last. One seed of counted games gets their interval."""
    steps = np.unique([point["steps"] for curve in seeds for point in curve])
    if key != "value" and len(seeds) == 1:
        shares = [share_interval(point[key], point["games"]) for point in seeds[0]]
        mean, low, high = 100 * np.array(shares).T
        return steps, mean, low, high
    steps, lines = steps[:: -(len(steps) // _MOST_POINTS + 1)][::-1], []
    for curve in seeds:
        own = sorted((point["steps"], _height(point, key)) for point in curve)
        at, heights = zip(*own, strict=True)
        lines.append(np.interp(steps, at, heights, np.nan, np.nan))
    mean, low, high = student_interval(np.array(lines))
    bounds = (-np.inf, np.inf) if key == "value" else (0, 100)
    return steps, mean, low.clip(*bounds), high.clip(*bounds)


def _height(point: dict[str, Any], key: str) -> float:
    return float(point[key] if key == "value" else 100 * point[key] / point["games"])


def _unit(points: Curve) -> str:
    """That of a user's trainer, if all its points name the same."""
    (measure, against), *others = {(each.get("measure"), each.get("against")) for each in points}
    if others or not (measure and against):
        return "as reported by the trainer"
    return short(f"{measure.replace('_', ' ')} against {against}")


def learning_curves(lessons: dict[str, Lesson], judge: str) -> Figure:
    """Without a `judge`, they are a user's trainer's, and have plain values."""
    points = [point for each in lessons.values() for seed in each.seeds for point in seed]
    labels = {"value": _unit(points)}
    if judge:
        labels = {"wins": f"validation games won against {short(judge)} (%)"}
        if any(point.get("cut", 0) >= _OFTEN * point["games"] for point in points):
            labels["cut"] = "cut (%)"
    figure = Figure((8, 2.8 + 1.2 * len(labels)), layout="constrained")
    ratios, handles = [3, 1][: len(labels)], {}
    panels = figure.subplots(len(labels), sharex=True, squeeze=False, height_ratios=ratios)[:, 0]
    for axes, (key, label) in zip(panels, labels.items(), strict=True):
        for place, (name, lesson) in enumerate(lessons.items()):
            steps, mean, *band = mean_and_band(lesson.seeds, key)
            marker = "." if len(steps) <= _MOST_MARKED else ""
            (handles[name],) = axes.plot(steps, mean, marker=marker, **look(place))
            axes.fill_between(steps, *band, color=look(place)["color"], alpha=0.2, lw=0)
        axes.set(ylabel=label, xlim=(0, None), xlabel="decisions trained on" if judge else "steps")
        axes.xaxis.label.set_visible(axes is panels[-1])
    panels[-1].xaxis.set_major_formatter(EngFormatter(sep=""))
    levels = _draw_baselines(panels[0], list(lessons.values()), "wins" if judge else "value")
    legend(figure, handles | levels)
    return figure


def _draw_baselines(axes: Axes, lessons: list[Lesson], key: str) -> dict[str, Any]:
    """Where the rules differ, each curve has its own, so it gets only the first, in its colour."""
    handles = {}
    if all(lesson.baselines == lessons[0].baselines for lesson in lessons):
        for (name, point), dashes in zip(lessons[0].baselines.items(), _DASHES, strict=False):
            handles[name] = axes.axhline(_height(point, key), color="0.3", lw=1, dashes=dashes)
        return handles
    for place, lesson in enumerate(lessons):
        for name, point in list(lesson.baselines.items())[:1]:
            line = {"color": look(place)["color"], "lw": 1, "dashes": _DASHES[-1]}
            drawn = axes.axhline(_height(point, key), **line)
            handles.setdefault(f"{name}, in each one's colour", drawn)
    return handles
