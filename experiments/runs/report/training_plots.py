"""Plots of training: learning curves, methods side by side, and a league's rounds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from war_env.engine.state import Array
from war_env.experiments.evaluation.stats.intervals import share_interval, student_interval
from war_env.experiments.evaluation.tasks.leaderboard import name_of
from war_env.experiments.evaluation.tasks.published import Entry
from war_env.experiments.runs.report.results import StoredResults, distinct, estimate_of
from war_env.experiments.runs.report.style import (
    MARKERS,
    MAX_LINES,
    NOTABLE_CUT_RATE,
    add_legend,
    error_bars,
    line_style,
    short_label,
)

Curve = list[dict[str, Any]]

_MAX_POINTS, _MAX_MARKERS = 2000, 100
_DASHES = ((6, 3), (6, 2, 1, 2), (1, 2))
_MAX_NAMES = 25
_NO_SHARES = ("value", "exploitability")  # the other keys of a point count games
_RANGES = {"payoff": (-1, 1), "win_rate": (0, 1), "exploitability": (0, 1)}
_LEAGUE_LINES = {
    "exploitability": ("exploitability", "o"),
    "exploitability_at_most": ("exploitability, at most", "v"),
    "response_payoff": ("payoff of the round's response", "x"),
}


class TrainingRun(NamedTuple):
    """The learning curves of one configuration's seeds, and the baselines beside them."""

    seeds: list[Curve]
    baselines: dict[str, Any]  # for each baseline's name, its result in the form of a curve's point


def training_runs(
    results: StoredResults, opponent: str, at: Sequence[int] = ()
) -> dict[str, TrainingRun]:
    """Return the curves against `opponent` `at` some points of the sweep or all, by their label."""
    found, shown = {}, (at or range(len(results.points)))[:MAX_LINES]
    # On a task each point's method has a name, which serves if it tells them apart.
    methods = {point: row["value"] for point in shown for row in results.rows("method", point)}
    are_named = len({*methods.values()}) == len(shown)
    for point in shown:
        seeds, baselines = (
            [row for row in results.rows(measure, point) if row["against"] == opponent]
            for measure in ("learning_curve", "learning_baseline")
        )
        if seeds:
            count = f"{len(seeds)} seeds" if len(seeds) > 1 else "1 seed"
            label = methods[point] if are_named else results.label(point)
            name = ", ".join(filter(None, [label, count]))
            points = {row["agent"]: row["value"][0] for row in baselines}
            found[name] = TrainingRun([row["value"] for row in seeds], points)
    return found


class Band(NamedTuple):
    """A mean learning curve and the ends of its 95% interval."""

    steps: Array
    mean: Array
    low: Array
    high: Array


def mean_and_band(seeds: list[Curve], key: str) -> Band:
    """Average the seeds' curves, with Student's interval; one seed's games get Wilson's.

    Seeds may report at different steps. Each is interpolated between its first and its last.
    """
    steps = np.unique([point["steps"] for curve in seeds for point in curve])
    if key not in _NO_SHARES and len(seeds) == 1:
        shares = [share_interval(point[key], point["games"]) for point in seeds[0]]
        mean, low, high = 100 * np.array(shares).T
        return Band(steps, mean, low, high)
    steps, lines = steps[:: -(len(steps) // _MAX_POINTS + 1)][::-1], []
    for curve in seeds:
        own = sorted((point["steps"], _y_value(point, key)) for point in curve)
        at, heights = zip(*own, strict=True)
        lines.append(np.interp(steps, at, heights, np.nan, np.nan))
    mean, low, high = student_interval(np.array(lines))
    bounds = _range_of([point for curve in seeds for point in curve], key)
    return Band(steps, mean, low.clip(*bounds), high.clip(*bounds))


def _range_of(points: Curve, key: str) -> tuple[float, float]:
    """Return the values that a curve's measure can take, unless a trainer has reported others."""
    if key not in _NO_SHARES:
        return 0, 100
    measure, *others = {point.get("measure") if key == "value" else key for point in points}
    low, high = _RANGES.get(measure or "", (-np.inf, np.inf))
    fits = not others and all(low <= point[key] <= high for point in points)
    return (low, high) if fits else (-np.inf, np.inf)


def _y_value(point: dict[str, Any], key: str) -> float:
    return float(point[key] if key in _NO_SHARES else 100 * point[key] / point["games"])


def _y_label(points: Curve) -> str:
    """Name the measure of a user's trainer, if all of its points name the same."""
    (measure, against), *others = {(each.get("measure"), each.get("against")) for each in points}
    if others or not (measure and against):
        return "as reported by the trainer"
    return short_label(f"{measure.replace('_', ' ')} against {against}")


def curve_measures(curves: Sequence[Curve], opponent: str) -> dict[str, str]:
    """Return the keys of the points that are worth plotting, each with its axis's label."""
    points = [point for curve in curves for point in curve]
    labels = {"value": _y_label(points)}
    if all("exploitability" in point for point in points):
        labels = {"exploitability": "exact exploitability (payoff)"}
    elif opponent:
        labels = {"wins": f"validation games won against {short_label(opponent)} (%)"}
        if any(point.get("cut", 0) >= NOTABLE_CUT_RATE * point["games"] for point in points):
            labels["cut"] = "cut (%)"
    return labels


def learning_curves(
    runs: dict[str, TrainingRun], opponent: str, published: Sequence[Entry] = ()
) -> Figure:
    """Plot each run's mean and band. Without an `opponent`, plot a user's trainer's values.

    Those of the `published` curves that measure the same are drawn too.
    """
    labels = curve_measures([seed for run in runs.values() for seed in run.seeds], opponent)
    figure = Figure((8, 2.8 + 1.2 * len(labels)), layout="constrained")
    ratios, handles = [3, 1][: len(labels)], {}
    panels = figure.subplots(len(labels), sharex=True, squeeze=False, height_ratios=ratios)[:, 0]
    for axes, (key, label) in zip(panels, labels.items(), strict=True):
        for index, (name, run) in enumerate(runs.items()):
            steps, mean, low, high = mean_and_band(run.seeds, key)
            marker = "." if len(steps) <= _MAX_MARKERS else ""
            (handles[name],) = axes.plot(steps, mean, marker=marker, **line_style(index))
            axes.fill_between(steps, low, high, color=line_style(index)["color"], alpha=0.2, lw=0)
        axes.set(ylabel=label, xlabel="decisions trained on" if opponent else "steps")
        axes.xaxis.label.set_visible(axes is panels[-1])
    alike = (own for own in published if own.curve_measure == next(iter(labels.values())))
    for index, entry in enumerate(alike, len(runs)):
        steps, mean, low, high = np.array(entry.curve).T
        (handles[name_of(entry)],) = panels[0].plot(steps, mean, lw=1, **line_style(index))
        panels[0].fill_between(steps, low, high, color=line_style(index)["color"], alpha=0.1, lw=0)
    panels[-1].xaxis.set_major_formatter(EngFormatter(sep=""))
    panels[-1].set_xlim(0, None)
    levels = _draw_baselines(panels[0], list(runs.values()), next(iter(labels)))
    add_legend(figure, handles | levels)
    return figure


def _draw_baselines(axes: Axes, runs: list[TrainingRun], key: str) -> dict[str, Any]:
    """Draw the baselines as levels. If they differ by run, draw each run's first only."""
    handles = {}
    if all(run.baselines == runs[0].baselines for run in runs):
        for (name, point), dashes in zip(runs[0].baselines.items(), _DASHES, strict=False):
            handles[name] = axes.axhline(_y_value(point, key), color="0.3", lw=1, dashes=dashes)
        return handles
    for index, run in enumerate(runs):
        for name, point in list(run.baselines.items())[:1]:
            line = {"color": line_style(index)["color"], "lw": 1, "dashes": _DASHES[-1]}
            drawn = axes.axhline(_y_value(point, key), **line)
            handles.setdefault(f"{name}, in each one's colour", drawn)
    return handles


def methods_plot(results: StoredResults, point: int) -> Figure | None:
    """Plot the win rate of each method's seeds, and their interquartile mean."""
    means = results.rows("win_rate_iqm", point)
    methods, opponents = (distinct(row[key] for row in means) for key in ("agent", "against"))
    if len(methods) < 2:
        return None
    figure = Figure((8, min(1.4 + 0.3 * len(means), 40)), layout="constrained")
    axes, handles = figure.subplots(), {}
    for mean in means:
        index, pair = opponents.index(mean["against"]), (mean["agent"], mean["against"])
        at = methods.index(mean["agent"]) + 0.7 * ((index + 0.5) / len(opponents) - 0.5)
        rows = results.rows("win_rate", point)
        seeds = [100 * row["value"] for row in rows if (row["agent"], row["against"]) == pair]
        colour = line_style(index)["color"]
        axes.plot(seeds, [at] * len(seeds), "|", color=colour, alpha=0.6, markersize=12)
        value, *ends = 100 * np.array(estimate_of(mean))
        errors = error_bars(value, *ends)[:, None]
        handles[f"against {mean['against']}"] = axes.errorbar(
            value, at, xerr=errors, color=colour, marker=MARKERS[index % len(MARKERS)]
        )
    axes.set_yticks(range(len(methods)), list(map(short_label, methods)))
    axes.set(xlabel="games won (%): interquartile mean, and a stroke for each seed")
    axes.set(ylabel="method", ylim=(len(methods) - 0.5, -0.5), title=results.label(point))
    axes.grid(False, axis="y")
    add_legend(figure, handles)
    return figure


def league_plot(results: StoredResults, point: int) -> Figure | None:
    """Plot the exploitability of each round's mixture, above the weights of its members."""
    if not (result := results.rows("result", point)):
        return None
    figure = Figure((8.5, 5.6), layout="constrained")
    gains, shares = figure.subplots(2, sharex=True)
    handles, last = {}, result[0]["after"]
    for index, (measure, (label, marker)) in enumerate(_LEAGUE_LINES.items()):
        if rows := results.rows(measure, point):
            at = [row.get("round", last) for row in rows]
            value, *ends = np.array([estimate_of(row) for row in rows]).T
            errors = error_bars(value, *ends)
            line = line_style(index) | {"marker": marker, "linestyle": "" if marker == "v" else "-"}
            handles[label] = gains.errorbar(at, value, errors, **line)
    gains.axhline(0, color="0.4", lw=0.8)
    gains.set(ylabel="won from the mixture (payoff)", title=results.label(point), xlabel="round")
    gains.xaxis.label.set_visible(False)
    _draw_weights(shares, results, point, last)
    add_legend(figure, handles)
    return figure


def _draw_weights(axes: Axes, results: StoredResults, point: int, last: int) -> None:
    """Draw a dot for each member of each round's mixture, with its weight as its area."""
    members = results.rows("nash", point)
    by_round = {row["round"]: row["value"] for row in results.rows("weights", point)}
    by_round[last] = [row["value"] for row in members]
    area = min(200, 30_000 / max(len(members), last) ** 2)
    for number, weights in by_round.items():
        positions, sizes = range(len(weights)), area * np.array(weights)
        axes.scatter([number] * len(weights), positions, sizes, color=line_style(0)["color"], lw=0)
    named = range(0, len(members), -(-len(members) // _MAX_NAMES))
    axes.set_yticks(named, [short_label(members[index]["agent"]) for index in named])
    axes.set(ylabel="member (area: Nash weight)", ylim=(len(members) - 0.4, -0.6))
    axes.set(xlabel="the mixture before round", xlim=(0.5, last + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
