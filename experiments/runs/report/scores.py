"""The results of a task's run as lines of a table of scores, like the published ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from war_env.experiments.evaluation.stats.intervals import Estimate, mean_over_seeds
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.published import Entry, Points, published
from war_env.experiments.evaluation.tasks.task import CONTROLS, UNVERIFIED
from war_env.experiments.runs.kinds.job import LEARNER, Row
from war_env.experiments.runs.report.results import StoredResults, distinct, estimate_of
from war_env.experiments.runs.report.training_plots import curve_measures, mean_and_band

_CURVE_POINTS = 12  # at most, so that the published files stay small


def task_at(results: StoredResults, point: int) -> str:
    """Return the id of the task that was played at a point of the sweep."""
    measures = ("score", "exploitability", "exploitability_at_least")
    first = next(row for measure in measures for row in results.rows(measure, point))
    return str(first["against"]).removesuffix(" (quick)")


def entries_of(results: StoredResults) -> list[Entry]:
    """Return an entry for each method and lone agent that has a score. Other kinds have none."""
    found: dict[Any, Entry] = {}
    for point in range(len(results.points)) if results.kind == "task" else ():
        unscored = {row["agent"] for row in results.rows("exploitability_at_least", point)}
        scored = results.rows("score", point) + results.rows("exploitability", point)
        for agent in distinct(row["agent"] for row in scored if row["agent"] not in unscored):
            entry = _entry(results, point, agent)
            # Given agents are scored again at each point, and stay one entry.
            if found.get((entry.task, entry.key), entry) != entry:
                entry = entry.model_copy(update={"name": f"{entry.name} ({results.label(point)})"})
            found[entry.task, entry.key] = entry
    return list(found.values())


def with_published(own: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Return, for each task of these entries, its own and then the published ones."""
    tasks = distinct(entry.task for entry in own)
    return {task: [*(e for e in own if e.task == task), *published(task)] for task in tasks}


def _entry(results: StoredResults, point: int, agent: str) -> Entry:
    task = registry.task(task_at(results, point))
    word, bounds = ("exploitability", (0, 1)) if task.is_exact else ("score", (0, 100))

    def rows(measure: str) -> list[Row]:
        return [row for row in results.rows(measure, point) if row["agent"] == agent]

    def values(measure: str) -> list[Any]:
        return [row["value"] for row in rows(measure)]

    def first(measure: str, default: Any = None) -> Any:
        return next(iter(values(measure)), default)

    def mean(seeds: Sequence[Row]) -> Estimate:
        return _mean([_estimate(row) for row in seeds], bounds)

    scores, by_rules = rows(word), rows("score_by_rules")
    has_several = len(scores) > 1
    rungs = rows("win_rate_iqm" if has_several else "win_rate")
    controls = {name: rows(f"{name}_{word}") for name in CONTROLS}
    return Entry(
        task=task.id,
        name=first("method", (agent == LEARNER and results.label(point)) or agent),
        track=first("track"),
        budget=first("budget", UNVERIFIED),
        steps=None if first("budget", UNVERIFIED) == UNVERIFIED else int(max(values("steps"))),
        quick=scores[0]["against"] != task.id,
        score=mean(scores),
        iqm=estimate_of(rows(f"{word}_iqm")[0]) if has_several else None,
        seeds=len(scores) if "seed" in scores[0] else None,
        seed_scores=values(word) if has_several else [],
        seed_range=(min(values(word)), max(values(word))) if has_several else None,
        games=None if task.is_exact else sum(row["n"] for row in scores),
        cut=None if task.is_exact else sum(values("cut")),
        rungs={row["against"]: Estimate(*(100 * x for x in estimate_of(row))) for row in rungs},
        by_rules={
            against.partition(" under ")[2]: mean([r for r in by_rules if r["against"] == against])
            for against in distinct(row["against"] for row in by_rules)
        },
        controls={name: mean(own) for name, own in controls.items() if len(own) == len(scores)},
        fresh_seed=first("fresh_seed"),
        flagged=any(values("flagged")),
        bounds=[estimate_of(row) for row in rows("exploit_payoff")],
        checkpoints=_checkpoints(values("checkpoint_scores"), len(scores), bounds),
        **_curve(rows("learning_curve")),
    )


def _estimate(row: Row) -> Estimate:
    return Estimate(*[row["value"]] * 3) if row["low"] is None else estimate_of(row)


def _mean(seeds: Sequence[Estimate], bounds: tuple[float, float]) -> Estimate:
    """Average the seeds. With only one, the interval holds only the luck of the deals."""
    return mean_over_seeds(seeds, bounds) if len(seeds) > 1 else seeds[0]


def _checkpoints(seeds: list[Points], count: int, bounds: tuple[float, float]) -> Points:
    """Return the mean scores at those steps at which all `count` seeds have a checkpoint."""
    at: dict[int, list[Estimate]] = {}
    for steps, *score in (point for points in seeds for point in points):
        at.setdefault(steps, []).append(Estimate(*score))
    return [(steps, *_mean(own, bounds)) for steps, own in at.items() if len(own) == count]


def _curve(rows: list[Row]) -> dict[str, Any]:
    if not rows:
        return {}
    seeds = [row["value"] for row in rows]
    (key, measure), *_ = curve_measures(seeds, rows[0]["against"]).items()
    band = np.array(mean_and_band(seeds, key)).T
    kept = np.unique(np.linspace(0, len(band) - 1, _CURVE_POINTS).round().astype(int))
    points = [(int(steps), *values) for steps, *values in band[kept].tolist()]
    return {"curve": points, "curve_measure": measure}
