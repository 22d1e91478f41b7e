"""Learning curves: the mean of the seeds and its band, against the baselines."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from war_env.engine.state import Array
from war_env.experiments.report.results import StoredResults, distinct
from war_env.experiments.report.style import MARKERS, MOST_LINES, legend, look, short
from war_env.experiments.stats.intervals import share_interval, student_interval

Curve = list[dict[str, Any]]

_MOST_POINTS, _MOST_MARKED = 2000, 100
_OFTEN = 0.01  # of the games; if so many are cut, those get a panel
_DASHES = ((6, 3), (6, 2, 1, 2), (1, 2))
_MOST_NAMES = 25
_LINES = {
    "exploitability": ("exploitability", "o"),
    "exploitability_at_most": ("exploitability, at most", "v"),
    "response_payoff": ("payoff of the round's response", "x"),
}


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
