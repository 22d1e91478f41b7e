"""Changes the published scores, which are part of the package."""

import itertools
from pathlib import Path

from war_env import agents, experiments
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.published import REFERENCES, Entry, publish, published
from war_env.experiments.evaluation.tasks.scoring import Scoring
from war_env.experiments.runs.config.reading import study_titles
from war_env.experiments.runs.report.results import (
    StoredResults,
    read_results,
    require_results,
)
from war_env.experiments.runs.report.scores import entries_of
from war_env.policy.names import load_for
from war_env.support.reads import Reads
from war_env.support.rundir import Fingerprint
from war_env.support.threads import check_threads

from .results import FRESH_SEED, RUNS, stored_run

FIXED_ORDERS = ("high_first", "low_first", "seat_order", "own_first", "own_last", "latest_first")
FIXED_ORDERS += ("hoarder",)  # which differs from high_first only where there are prisoners
PLAIN_RUNGS = ("random", "high_first", "counter")


def best_fixed_order(task):
    """It is chosen on validation deals, against the rungs that are neither networks nor readers."""
    rungs = [own.opponent for own in task.ladder if own.opponent.startswith(PLAIN_RUNGS)]

    def wins(order):
        total = 0
        for rung, rules in itertools.product(rungs, task.test_rules):
            pair, games = [agents.load(order), agents.load(rung)], 1200 // len(task.test_rules)
            sums = Matches(rules, pair, [(0, 1)], games, FRESH_SEED, "validation").play_all(None)
            total += sums.count(0, "wins")
        return total

    return max(FIXED_ORDERS, key=wins)


def ladder_references(task):
    """The ceiling is the top rung, or where that reads its rival, the base of that reader. It is
    not held to the task's view, and plays the games of a quick check, since it is slow."""
    top = task.ladder[-1].opponent.removeprefix("reader as ")
    for role, name in zip(REFERENCES, ("random", best_fixed_order(task), top), strict=True):
        print(f"scoring {name} on {task.id}", flush=True)
        scoring = Scoring(task, quick=role == "ceiling", exploit=False)
        with scoring.record(None, Fingerprint(), Reads()) as record:
            played = scoring.play(load_for(name, task.test_rules), {}, check_threads(None), record)
        found = scoring.read(name, played)
        yield Entry(
            task=task.id,
            name=name,
            role=role,
            quick=found.quick,
            score=found.score,
            games=sum(match.games for match in found.matches),
            cut=sum(match.cut for match in found.matches),
            rungs={match.against: [100 * x for x in match.win_rate] for match in found.matches},
            by_rules=found.by_rules if len(found.by_rules) > 1 else {},
        )


def exact_references(task):
    rows = stored_run("mixing_solved", "cfr", agents=["random", *FIXED_ORDERS]).rows(
        "exploitability"
    )
    exact = {row["agent"]: row["value"] for row in rows}
    names = ("random", min(FIXED_ORDERS, key=exact.get), "cfr")
    for role, name in zip(REFERENCES, names, strict=True):
        yield Entry(task=task.id, name=name, role=role, score=[exact[name]] * 3)


def measure_floors(*names):
    """Tasks that play the same games get the same floors and ceiling, from one measurement."""

    def games_of(task):
        return task.test_rules, task.ladder, task.seed

    tasks = [*map(experiments.task, names)] or registry.latest_tasks()
    for task in {games_of(own): own for own in tasks}.values():
        for entry in (exact_references if task.is_exact else ladder_references)(task):
            same = (own.id for own in registry.TASKS if games_of(own) == games_of(task))
            publish(entry.model_copy(update={"task": name}) for name in same)


def publish_run(folder, config=None):
    """Put the scores of a finished run into the package. Its title tells its shipped config."""
    require_results(Path(folder))
    results, titles = StoredResults(read_results(Path(folder))), study_titles()
    config = config or next((name for name in titles if titles[name] == results.title), None)
    if config not in titles:
        raise ValueError(f"name the shipped config that {folder} comes from, after the folder")
    entries = entries_of(results)
    if not entries or any(entry.quick or entry.flagged or not entry.track for entry in entries):
        raise ValueError(f"{folder} needs scores with a track, of which none is quick or flagged")
    publish(entry.model_copy(update={"config": config}) for entry in entries)


def publish_baselines():
    """Run every config that has a published score, and publish what it gives."""
    configs = {entry.config for task in registry.TASKS for entry in published(task.id)}
    for config in sorted(configs - {""}):
        publish_run(experiments.run(config, RUNS / config).parent)
