"""The tables that follow from the published scores."""

import itertools

from war_env import experiments
from war_env.experiments.evaluation.stats.intervals import UNKNOWN, are_apart
from war_env.experiments.evaluation.tables import interval_text
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.leaderboard import (
    blocks_of,
    is_exact,
    score_table,
    score_text,
    steps_text,
)
from war_env.experiments.evaluation.tasks.published import REFERENCES, published
from war_env.experiments.evaluation.tasks.task import OPEN, SCRATCH

from .pages import table

MEMORY_TASKS = ("memory_small", "memory_medium")


def three_ways_table():
    """One network without state, with it, and shown the piles, among the floors and ceiling."""

    def column(name):
        own, shown = (
            {entry.key[0]: entry for entry in published(experiments.task(task).id)}
            for task in (name, name.replace("memory", "cards"))
        )
        learnt, without = own["rank_rnn"], "rank_rnn without state"
        scores = [own["random"].score, own["fixed order"].score, own[without].score]
        scores += [learnt.controls["forget"], learnt.score, shown[without].score]
        return [interval_text(score, ".1f") for score in (*scores, own["ceiling"].score)]

    names = ["`random`", "the best fixed order", "trained without state"]
    names += ["trained with state, which is then wiped", "**trained with state**"]
    names += ["trained without state, and shown the piles", "the top rung"]
    header = ["agent", *(f"`{name}`" for name in MEMORY_TASKS)]
    return table(header, zip(names, *map(column, MEMORY_TASKS), strict=True))


def best_of(entries, track):
    """Of the methods on a track that keep to a budget."""
    methods = [own for own in entries if own.track == track and own.steps]
    sign = -1 if methods and is_exact(methods[0]) else 1
    return max(methods, key=lambda own: sign * own.score.value, default=None)


def verdict(task, entries):
    """Whether a learner from scratch is above the floors, and which budgets have none."""
    best, floors = best_of(entries, SCRATCH), {own.role: own for own in entries}
    if not best:
        return (
            "No learner from scratch has been published yet, so **this task is an open problem**."
        )

    def beats(role):
        is_higher = best.score.value > floors[role].score.value
        return are_apart(best.score, floors[role].score) and is_higher != task.is_exact

    text = f"The best learner from scratch is {best.name}, after {steps_text(best.steps)} steps."
    if "fixed order" not in floors:
        text += " The floors of this task have not been measured."
    elif not beats("fixed order"):
        text += " It does not beat the best fixed order beyond both intervals,"
        text += " so **this task is an open problem**."
    elif not beats("random"):
        text += " It beats the best fixed order beyond both intervals, but not `random`,"
        text += " so **this task is an open problem**."
    else:
        text += " It beats the best fixed order and `random`, beyond both intervals."
    trained = {steps_text(own.steps) for own in entries if own.track == SCRATCH and own.steps}
    for steps in (own for own in map(steps_text, task.budgets.values()) if own not in trained):
        text += f" No published learner from scratch trains for the full {steps} steps."
    return text


def page_name(entry):
    if entry.role in REFERENCES:
        name, _, settings = entry.name.partition(":")  # which would make the table too wide
        agent = f"[`{name}`](#how-they-were-measured)" if settings else f"`{name}`"
        return f"{agent} ({REFERENCES[entry.role]})"
    return f"[{entry.name}](../experiments/configs/{entry.config}.toml)"


def task_section(task, entries):
    parts = [f"### {task.id}", verdict(task, entries)]
    if not entries:
        return "\n\n".join(parts)
    scores = score_table("", entries, page_name)
    ranked = [*itertools.chain(*blocks_of(entries).values())]
    for place, name in ((0, "`random`"), (-1, "the top rung")) if task.ladder else ():
        rates = (own.rungs.get(task.ladder[place].opponent, UNKNOWN) for own in ranked)
        scores = scores.with_column(f"against {name}", (interval_text(r, ".1f") for r in rates))
    rows = []
    for index, row in enumerate(scores.rows):
        if index in scores.headings:
            rows.append([f"**{scores.headings[index]}**", *[""] * (len(row) - 1)])
        rows.append(row)
    parts.append(table(scores.header, rows))
    for entry in (own for own in ranked if own.bounds):
        payoffs = ", ".join(interval_text(bound, ".2f") for bound in entry.bounds)
        method = f"{entry.name} at {steps_text(entry.steps)} steps" if entry.steps else entry.name
        parts.append(f"Against the seeds of {method}, the best exploiter's payoffs are {payoffs}.")
    return "\n\n".join(parts)


def summary_row(task, entries):
    def learner(track):
        best = best_of(entries, track)
        return [score_text(best), steps_text(best.steps)] if best else ["none yet", ""]

    scores = {own.role: score_text(own) for own in entries}
    random, fixed_order, ceiling = (scores.get(role, "") for role in REFERENCES)
    name = f"`{task.name}`, where lower is better" if task.is_exact else f"`{task.name}`"
    return [name, random, fixed_order, *learner(SCRATCH), *learner(OPEN), ceiling]


def scores_tables():
    """They follow from the package's data alone, and a test holds the pages to it."""
    latest = registry.latest_tasks()
    header = ["task", "`random`", "best fixed order", "best from scratch", "its steps"]
    header += ["best on the open track", "its steps", "ceiling"]
    rows = [summary_row(task, published(task.id)) for task in latest]
    for page in ("../README.md", "scores.md"):
        yield page, "scores", table(header, rows)
    earlier = [task for task in registry.TASKS if task not in latest and published(task.id)]
    sections = (task_section(task, published(task.id)) for task in (*latest, *earlier))
    yield "scores.md", "tasks", "\n\n".join(sections)
    yield "memory.md", "three ways", three_ways_table()
