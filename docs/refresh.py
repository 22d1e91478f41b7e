"""Rewrites the generated tables, the pictures and the notebook of docs/. It needs the `test` extra.

All of it takes two and a half hours, and 4 GB; `refresh.py strength ladder` does just those parts.
The runs are kept in runs/docs; delete that to measure anew.

These change the published scores in the package, and then the tables that follow from them:

    refresh.py publish RUN_FOLDER [CONFIG]    adds the scores of a finished run
    refresh.py floors [TASK ...]              measures the floors and ceilings, in minutes a task
    refresh.py baselines                      trains all published methods again, in many hours
"""

import functools
import itertools
import json
import re
import runpy
import shutil
import sys
from pathlib import Path

import gymnasium
import nbformat.v4
import numpy as np
import pandas
from PIL import Image

import war_env
from war_env import agents, casino, experiments
from war_env.agents.master import storage
from war_env.agents.networks.network import SHIPPED
from war_env.agents.training.config import TRAINERS, Training
from war_env.experiments.evaluation.measures.match_up import match_ups_from_sums
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.stats.intervals import UNKNOWN, Estimate, are_apart
from war_env.experiments.evaluation.stats.sums import Sums
from war_env.experiments.evaluation.tables import interval_text, percent_text
from war_env.experiments.evaluation.tasks import registry
from war_env.experiments.evaluation.tasks.leaderboard import (
    blocks_of,
    is_exact,
    score_table,
    score_text,
    steps_text,
)
from war_env.experiments.evaluation.tasks.published import REFERENCES, Entry, publish, published
from war_env.experiments.evaluation.tasks.scoring import Scoring
from war_env.experiments.evaluation.tasks.task import OPEN, SCRATCH
from war_env.experiments.runs.config.reading import STUDIES, study_titles
from war_env.experiments.runs.config.toml import read_toml
from war_env.experiments.runs.report.results import (
    StoredResults,
    estimate_of,
    read_results,
    require_results,
)
from war_env.experiments.runs.report.scores import entries_of
from war_env.experiments.runs.report.style import plot_style
from war_env.experiments.runs.report.training_plots import (
    TrainingRun,
    learning_curves,
    mean_and_band,
)
from war_env.game.cards import face
from war_env.observation import layout
from war_env.policy.composite import forgetful
from war_env.policy.names import load_for
from war_env.render import canvas
from war_env.support.reads import Reads
from war_env.support.rundir import Fingerprint
from war_env.support.threads import check_threads

DOCS = Path(__file__).parent
RUNS = DOCS.parent / "runs" / "docs"
FRESH_SEED = 16_000  # no agent or ladder was tuned on its deals, and no task has them
FIXED_ORDERS = ("high_first", "low_first", "seat_order", "own_first", "own_last", "latest_first")
FIXED_ORDERS += ("hoarder",)  # which differs from high_first only where there are prisoners
PLAIN_RUNGS = ("random", "high_first", "counter")
MEMORY_TASKS = ("memory_small", "memory_medium")
NAMES = ("agent", "against", "seed")
PLOTS = {
    "deck_size": "stakes",
    "memory": "learning_curves",
    "prisoners": "win_rates_0",
    "endless": "periods_0",
    "house_rules": "sweep_win_rate_0",
    "secrecy": "sweep_win_rate_0",
    "secrecy_small": "sweep_exploitability_0",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def fill(page, name, text):
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    before, _, after = re.split(
        f"(?s)<!-- {name} -->(.*?)<!-- end -->", (DOCS / page).read_text(), maxsplit=1
    )
    (DOCS / page).write_text(f"{before}<!-- {name} -->\n\n{text}\n\n<!-- end -->{after}")


SCALES = {None: "", 1: "", 4: "suits", 13: "ranks", 52: "deck size", 2: "players", 16: "16"}


def index_table(fields):
    rows = [
        [
            f"{span.start}-{span.stop - 1}" if field.shape else span.start,
            f"`{field.name}`",
            " x ".join(map(str, field.shape)),
            SCALES[field.unit],
            field.meaning,
        ]
        for field, span in fields.items()
    ]
    return table(["index", "field", "shape", "scale", "meaning"], rows)


def reference_tables():
    """Those that follow from the code, by page and name. A test holds the pages to them."""
    classic = layout(war_env.rules(), "counting").fields
    yield "observation.md", "classic fields", index_table(classic)
    yield "observation.md", "cards fields", index_table(layout(war_env.rules(), "cards").fields)
    others = {}
    for fullest in (
        war_env.rules(prisoners=True, winnings="reshuffle"),
        war_env.rules("secret", at_limit="most_cards"),
    ):
        for previous, field in itertools.pairwise(layout(fullest, "counting", 1).fields):
            if field not in classic:
                row = [f"`{field.name}`", f"`{previous.name}`", SCALES[field.unit], field.meaning]
                others.setdefault(field, row)
    header = ["field", "follows", "scale", "meaning"]
    yield "observation.md", "other fields", table(header, others.values())
    rows, fast = [], TRAINERS["fast_ppo"]
    for name, field in Training.model_fields.items():
        own = f"`{json.dumps(fast[name])}`" if name in fast else ""
        rows.append([f"`{name}`", f"`{json.dumps(field.default)}`", own, field.description])
    header = ["setting", "default", "`fast_ppo`'s default, if it differs", "meaning"]
    yield "training.md", "training settings", table(header, rows)
    stored = (json.loads(path.read_text()) for path in sorted(SHIPPED.glob("*/agent.json")))
    commands = "\n".join(agent["training"]["command"] for agent in stored)
    yield "training.md", "training commands", f"```sh\n{commands}\n```"
    made = (storage.of_preset(name) for name, own in war_env.PRESETS.items() if own.has_decisions)
    commands = "\n".join(dict.fromkeys(line for own in made for line in own.commands))
    yield "training.md", "iterating commands", f"```sh\n{commands}\n```"


def run(study, name=None, **overrides):
    """A study's measures, one row for each match-up, as `frame["value", "win_rate"]`."""
    print(f"running {name or study}", flush=True)
    results = experiments.run(study, RUNS / (name or study), overrides=overrides)
    if study in PLOTS:
        shutil.copy(
            results.parent / "plots" / f"{PLOTS[study]}.png", DOCS / "images" / f"{study}.png"
        )
    rows = pandas.read_csv(results, dtype={"seed": str}).fillna(dict.fromkeys(NAMES, ""))
    rows["value"] = pandas.to_numeric(rows["value"], errors="coerce")  # some are words
    keys = list(rows.columns[: rows.columns.get_loc("measure")])
    return rows.pivot_table(["value", "low", "high"], keys, "measure", sort=False)


def percent(row, measure="win_rate"):
    value, low, high = (100 * row[part, measure] for part in ("value", "low", "high"))
    return f"{value:.1f} ({low:.1f}-{high:.1f})"


def grid(frame, down, across, cell):
    cells = frame.apply(cell, axis=1).reset_index(name="cell")
    found = {(row[down], row[across]): row["cell"] for _, row in cells.iterrows()}
    columns, lines = cells[across].unique(), cells[down].unique()
    return table([down, *columns], [[a, *(found.get((a, b), "") for b in columns)] for a in lines])


def win_rates(frame, down, across, over=""):
    """A grid of the games won, and below it one of the cut games, for the lines that have any."""
    parts = [grid(frame, down, across, lambda row: percent(row, f"win_rate{over}"))]
    with_cuts = frame[frame["value", "cut"].groupby(down).transform("any")]
    if len(with_cuts):
        parts.append("These games were cut, and count as not won. The other rows had none.")
        parts.append(grid(with_cuts, down, across, lambda row: f"{row['value', 'cut']:,.0f}"))
    return "\n\n".join(parts)


def payoff(row, over=""):
    return f"{row['value', f'payoff{over}']:+z.2f}"


def outcomes(frame, *keys, over=""):
    """A line for each match-up, named by the `keys`, with a column for each of its figures."""
    rows = [
        [*names, percent(row, f"win_rate{over}"), payoff(row, over), f"{row['value', 'cut']:,.0f}"]
        for names, (_, row) in zip(
            frame.index.to_frame()[list(keys)].to_numpy(), frame.iterrows(), strict=True
        )
    ]
    return table([*keys, "games won, %", "payoff", "cut games"], rows)


def played(frame):
    return frame.dropna(subset=[("value", "wins")])


def strength_tables():
    def tournament(name, **overrides):
        frame = played(run("tournament", name, seed=FRESH_SEED, **overrides))
        return frame.drop(["bettelmann", "tod_und_leben"], level="preset")

    master = tournament("master", agents=["master"], against=["search"], games=400)
    expert = tournament("expert", agents=["expert"], against=["trained", "search"])
    best = pandas.concat([master, expert])
    pairs = [f"{agent} against {against}" for _, agent, against, _ in best.index]
    best = best.set_index(pandas.Index(pairs, name="pair"), append=True)
    yield "strength.md", "strongest", win_rates(best, "preset", "pair")

    frame = tournament("tournament")
    leaders = frame.index.isin(["expert", "search", "trained", "counter", "high_first"], "agent")
    for against in ("random", "counter"):
        own = (
            frame[leaders]
            .xs(against, level="against")
            .drop(against, level="agent", errors="ignore")
        )
        yield "strength.md", against, win_rates(own, "preset", "agent")
    others = frame[~leaders].drop(["hoarder", "random"], level="agent").loc["classic"]
    yield "strength.md", "orders", outcomes(others, "agent", "against")
    mini = pandas.concat([master, expert, frame[leaders]]).loc["mini"]
    mini = mini.query("agent != against").rename(lambda name: f"against {name}", level="against")
    yield "strength.md", "mini", grid(mini, "agent", "against", payoff)


def step_up(task, below, rung):
    """How a rung does against the one below."""
    games = (400 if "master" in rung.opponent else 1000) // len(task.test_rules)
    pair, parts = [agents.load(rung.opponent), agents.load(below.opponent)], []
    for seed, rules in enumerate(task.test_rules, FRESH_SEED):
        matches = Matches(rules, pair, [(0, 1)], games, seed)
        parts.append(matches.play_all(None))
    (match,) = match_ups_from_sums(matches, functools.reduce(Sums.add, parts))
    cut = f" [{match.cut}]" * bool(match.cut)
    return f"{percent_text(match.win_rate)}, {match.payoff.value:+z.2f}{cut}"


def ladder_tables(groups=(("classic", "transfer"), ("prisoners",)), page="tasks.md"):
    for names in groups:
        tasks = [experiments.task(name) for name in names]
        rows = [[f"`{rung.opponent}`", f"{rung.games:,}"] for rung in tasks[0].ladder]
        for task in tasks:
            steps = [step_up(task, *pair) for pair in itertools.pairwise(task.ladder)]
            rows = [[*row, step] for row, step in zip(rows, ["", *steps], strict=True)]
        header = ["rung", "games", *(f"its step in `{name}`" for name in names)]
        yield page, f"{names[0]} ladder", table(header, rows)


def remembering_tables():
    """What it is worth to know where the cards lie, under several rules and histories."""
    by_hand = runpy.run_path(str(DOCS / "examples" / "memory_by_hand.py"))["ByHand"]

    def against_random(rules, agent, games):
        matches = Matches(
            rules, [*map(agents.load, (agent, "random"))], [(0, 1)], games, FRESH_SEED
        )
        (match,) = match_ups_from_sums(matches, matches.play_all(None))
        return percent_text(match.win_rate) + f" [{match.cut}]" * bool(match.cut)

    rows, pairs = [], [*itertools.product(("classic", "pyanitsa"), ("high_first", "counter"))]
    for ranks, suits in ((6, 4), (8, 3), (12, 2), (9, 4), (12, 3)):
        deck = {"ranks": ranks, "suits": suits, "max_battles": 2000}
        cells = (against_random(war_env.rules(own, **deck), agent, 10_000) for own, agent in pairs)
        rows.append([f"{ranks} x {suits}", *cells])
    header = ["ranks x suits", *(f"`{agent}` in `{preset}`" for preset, agent in pairs)]
    yield "memory.md", "decks", table(header, rows)

    rows = []
    for task in map(experiments.task, MEMORY_TASKS):
        (rules,) = task.test_rules
        for history in (2, 4, task.history, 12, 2 * rules.deck_size):
            agent = agents.load(by_hand(rules.ranks, rules.suits, history))
            cells = (against_random(rules, own, 1000) for own in (forgetful(agent), agent))
            mark = ", as in the task" * (history == task.history)
            rows.append([f"`{task.name}`", f"{history}{mark}", *cells])
    yield "memory.md", "windows", table(["rules", "`history`", "state wiped", "with state"], rows)
    yield from ladder_tables([[name] for name in MEMORY_TASKS], "memory.md")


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


def best_of(entries, track):
    """Of the methods on a track that keep to a budget."""
    methods = [own for own in entries if own.track == track and own.steps]
    sign = -1 if methods and is_exact(methods[0]) else 1
    return max(methods, key=lambda own: sign * own.score.value, default=None)


def verdict(task, entries):
    """Whether a learner from scratch is above the floors, and which budgets have none."""
    best, floors = best_of(entries, SCRATCH), {own.role: own for own in entries}
    if not best:
        return "No learner from scratch has been published yet, so **this task is still open**."

    def beats(role):
        is_higher = best.score.value > floors[role].score.value
        return are_apart(best.score, floors[role].score) and is_higher != task.is_exact

    text = f"The best learner from scratch is {best.name}, after {steps_text(best.steps)} steps."
    if "fixed order" not in floors:
        text += " The floors of this task have not been measured."
    elif not beats("fixed order"):
        text += " It does not beat the best fixed order beyond both intervals,"
        text += " so **this task is still open**."
    elif not beats("random"):
        text += " It beats the best fixed order beyond both intervals, but not `random`,"
        text += " so **this task is still open**."
    else:
        text += " It beats the best fixed order and `random`, beyond both intervals."
    done = {own.budget for own in entries if own.track == SCRATCH}
    for budget in (own for own in task.budgets if own not in done):
        text += f" The budget of {steps_text(task.budgets[budget])} steps has no such learner yet."
    return text


def page_name(entry):
    if entry.role in REFERENCES:
        return f"`{entry.name}` ({REFERENCES[entry.role]})"
    return f"[{entry.name}](../experiments/configs/{entry.config}.toml)"


def task_section(task, entries):
    parts = [f"### {task.id}", f"It asks for {task.asks}. {verdict(task, entries)}"]
    if not entries:
        return "\n\n".join(parts)
    scores = score_table("", entries, page_name)
    ranked = [*itertools.chain(*blocks_of(entries).values())]
    for rung in (task.ladder[place].opponent for place in (0, -1) if task.ladder):
        rates = (own.rungs.get(rung, UNKNOWN) for own in ranked)
        scores = scores.with_column(f"against `{rung}`", (interval_text(r, ".1f") for r in rates))
    rows = []
    for index, row in enumerate(scores.rows):
        if index in scores.headings:
            rows.append([f"**{scores.headings[index]}**", *[""] * (len(row) - 1)])
        rows.append(row)
    parts.append(table(scores.header, rows))
    for entry in (own for own in ranked if own.bounds):
        payoffs = ", ".join(interval_text(bound, ".2f") for bound in entry.bounds)
        parts.append(f"The best exploiter's payoff against each seed of {entry.name}: {payoffs}.")
    return "\n\n".join(parts)


def summary_row(task, entries):
    def learner(track):
        best = best_of(entries, track)
        return f"{score_text(best)} at {steps_text(best.steps)}" if best else "none yet"

    scores = {own.role: score_text(own) for own in entries}
    random, fixed_order, ceiling = (scores.get(role, "") for role in REFERENCES)
    name = f"`{task.name}`, where lower is better" if task.is_exact else f"`{task.name}`"
    return [name, random, fixed_order, learner(SCRATCH), learner(OPEN), ceiling]


def scores_tables():
    """They follow from the package's data alone, and a test holds the pages to it."""
    latest = registry.latest_tasks()
    header = ["task", "`random`", "best fixed order", "best from scratch", "best on the open track"]
    rows = [summary_row(task, published(task.id)) for task in latest]
    for page in ("../README.md", "scores.md"):
        yield page, "scores", table([*header, "ceiling"], rows)
    earlier = [task for task in registry.TASKS if task not in latest and published(task.id)]
    sections = (task_section(task, published(task.id)) for task in (*latest, *earlier))
    yield "scores.md", "tasks", "\n\n".join(sections)
    yield "memory.md", "three ways", three_ways_table()


def publish_baselines():
    """Run every config that has a published score, and publish what it gives."""
    configs = {entry.config for task in registry.TASKS for entry in published(task.id)}
    for config in sorted(configs - {""}):
        publish_run(experiments.run(config, RUNS / config).parent)


# The README's name for a row of benchmarks.md, how that row begins, its unit, and its peer.
HEADLINE_SPEEDS = (
    ("Simulating whole games", "`classic` | `random`", "battles", "a C program for this variant"),
    ("The PettingZoo env", "PettingZoo's AEC env", "steps", "PettingZoo's `tictactoe_v3`"),
    ("The Gymnasium env", "Gymnasium's env", "steps", "Gymnasium's `CartPole-v1`"),
    ("The vector env, with 1,024 games", "the defaults", "steps", "PettingZoo's `tictactoe_v3`"),
    ("Training with `fast_ppo`", "a 64 x 64 `mlp` on one core", "steps", "SB3's MaskablePPO"),
)


def speeds_tables():
    """The README's speeds are copied from the page that gives their method."""
    lines, rows = (DOCS / "benchmarks.md").read_text().splitlines(), []
    for name, start, unit, peer in HEADLINE_SPEEDS:
        line = next(own for own in lines if own.startswith(f"| {start} | "))
        speed, *_, ratio = line.removeprefix(f"| {start} | ").removesuffix(" |").split(" | ")
        rows.append([name, f"{speed} {unit} a second", peer, ratio])
    yield "../README.md", "speeds", table(["what", "speed", "compared with", "ratio"], rows)


def deck_size_tables():
    frame = run("deck_size").rename(lambda ranks: 4 * ranks, level="ranks")
    frame = frame.rename_axis(index={"ranks": "cards"})
    rows = [
        [
            cards,
            f"{row['value', 'pots_to_order']:,.1f}",
            *(percent(row, f"win_rate_change_{how}") for how in ("rms", "at_most")),
        ]
        for (cards, *_), row in frame.xs("", level="agent").iterrows()
    ]
    header = ["cards", "such decisions in a game", "root mean square gap", "mean gap, at most"]
    yield "studies.md", "one decision", table(header, rows)
    best, frame = frame["value", "exact_payoff"].dropna().groupby("cards").first(), played(frame)
    shown = frame.index.isin(["counter", "counter:memory=10", "high_first"], "agent")
    yield "studies.md", "deck_size", win_rates(frame[shown], "cards", "agent")
    rows = [
        [cards, payoff(row), f"{best[cards]:+.3f}" if cards in best else ""]
        for (cards, *_), row in frame.xs("counter", level="agent").iterrows()
    ]
    header = ["cards", "payoff of `counter`", "payoff of the best response"]
    yield "studies.md", "deck_size payoffs", table(header, rows)


def by_opponent(frame, down, over=""):
    frame = frame.rename(lambda name: f"against {name}", level="against")
    return win_rates(frame, down, "against", over)


def memory_tables():
    frame = run("memory")
    frame["value", "cut"] = frame["value", "cut"].groupby(["case", "against"]).transform("sum")
    means = frame.dropna(subset=[("value", "win_rate_iqm")]).rename_axis(index={"case": "view"})
    yield "studies.md", "memory", by_opponent(means, "view", "_iqm")


def study_tables():
    yield "studies.md", "prisoners", by_opponent(played(run("prisoners")), "agent")

    def period(row):
        median = row["value", "period_median"]
        return f"{median:,.0f}" if median > 0 else ""

    frame = played(run("endless"))
    cut_rates = grid(frame, "agent", "against", lambda row: percent(row, "cut_rate"))
    yield "studies.md", "endless", cut_rates
    yield "studies.md", "endless periods", grid(frame, "agent", "against", period)

    rows = []
    for case, own in played(run("house_rules")).groupby("case", sort=False):
        counter, high_first, random = (row for _, row in own.iterrows())
        cut = counter["value", "cut"] + high_first["value", "cut"]
        length = interval_text(Estimate(*random[:, "battles"][["value", "low", "high"]]), ".1f")
        skill = [percent(counter), payoff(counter), percent(high_first)]
        rows.append([case, *skill, f"{cut:,.0f}", length])
    header = ["rules", "`counter` wins", "`counter`'s payoff", "`high_first` wins"]
    yield "studies.md", "house_rules", table([*header, "cut games", "length"], rows)


def secrecy_tables():
    frame = played(run("secrecy"))
    for against in ("random", "counter"):
        own = frame.xs(against, level="against")
        yield "studies.md", f"secrecy {against}", win_rates(own, "agent", "case")

    frame = run("secrecy_small")["value"].rename_axis(index={"max_battles": "battles"})
    exploitable = frame.loc["secret order"].dropna(subset="exploitability")
    text = grid(exploitable, "battles", "agent", lambda row: f"{row['exploitability']:.4f}")
    yield "studies.md", "secrecy exploitability", text

    def shares(measure):
        return (100 * frame[measure].dropna()).map("{:.0f}".format).reset_index(name="share")

    both = shares("mixing_rate").assign(against="decisions mixed"), shares("high_first_rate")
    both = pandas.concat(both)
    rows = [[*names, *own["share"]] for names, own in both.groupby(["battles", "case"])]
    header = ["battles", "rule", *both["against"].unique()]
    yield "studies.md", "secrecy mixing", table(header, rows)


def stored_run(study, name=None, **overrides):
    results = experiments.run(study, RUNS / (name or study), overrides=overrides)
    return StoredResults(read_results(results.parent))


def mixing_curves():
    """Each learner's curves of exploitability, one for each seed."""
    for study in ("baselines_secret_small", "mixing_long"):
        results = stored_run(study)
        for point in range(len(results.points)):
            curves = [row["value"] for row in results.rows("learning_curve", point)]
            yield results.label(point) or "falling entropy, longer", curves
    steps, curves = read_toml(STUDIES / "mixing_league.toml")["training"]["steps"], []
    for seed in range(0, 500, 100):  # far apart, as a round's seed is the league's plus its number
        rows = stored_run("mixing_league", f"mixing_league_{seed}", seed=seed).rows(
            "exploitability"
        )
        values = enumerate(row["value"] for row in rows)
        curves.append([{"steps": done * steps, "exploitability": own} for done, own in values])
    yield "league", curves


def mixing_tables():
    learners, solved, rows = dict(mixing_curves()), stored_run("mixing_solved"), []
    for name, curves in learners.items():
        steps, *band = (part[-1] for part in mean_and_band(curves, "exploitability"))
        last = [curve[-1]["exploitability"] for curve in curves]
        mean = interval_text(Estimate(*band), ".3f")
        rows.append([name, f"{steps / 1e6:.1f}M", mean, f"{min(last):.3f}-{max(last):.3f}"])
    header = ["learner", "steps", "exploitability", "its seeds"]
    yield "studies.md", "mixing learners", table(header, rows)

    exact = {row["agent"]: row["value"] for row in solved.rows("exploitability")}
    rows = [[f"`{name}`", f"{exact[name]:.4f}"] for name in sorted(exact, key=exact.get)]
    for row in solved.rows("exploitability_at_least"):
        bound = f"at least {interval_text(estimate_of(row), '.2f')}, from {row['n']:,} games"
        rows.append([f"`{row['agent']}`", bound])
    yield "studies.md", "mixing agents", table(["agent", "exploitability"], rows)

    levels = {name: {"exploitability": exact[name]} for name in ("random", "cfr")}
    runs = {name: TrainingRun(curves, levels) for name, curves in learners.items()}
    with plot_style() as render:
        figure = learning_curves(runs, "")
        figure.axes[0].set_xscale("symlog", linthresh=2e6)  # so that the short runs can be seen
        millions = (0, 1, 2, 4, 8, 16, 32)
        figure.axes[0].set_xticks([own * 1e6 for own in millions], [f"{own}M" for own in millions])
        (DOCS / "images" / "mixing.png").write_bytes(render(figure, ())["png"])


def solver_tables():
    rows = []
    for ranks, suits in ((3, 2), (4, 2), (3, 3), (3, 4), (5, 2), (4, 3), (6, 2), (4, 4)):
        deck = agents.solve(war_env.rules(ranks=ranks, suits=suits))
        counts = (deck.positions, deck.deals, deck.won, deck.drawn, deck.longest_win)
        decisive = f"{deck.decisive / deck.decisions:.1%}"
        rows.append([f"{ranks} x {suits}", *(f"{count:,}" for count in counts), decisive])
    header = ["ranks x suits", "positions", "deals", "won by each seat", "drawn or endless"]
    yield "solving.md", "decks", table([*header, "longest win", "decisions that matter"], rows)
    names = ["exact", "trained", "counter", "high_first", "own_first", "low_first", "random"]
    values = [f"{agents.exploitability('mini', name):.6f}" for name in names]
    yield "solving.md", "exploitability", table([f"`{name}`" for name in names], [values])


def pictures():
    for preset, battles in (("three_cards", 40), ("prisoners", 12)):
        env = war_env.env(preset, render_mode="rgb_array", stream="evaluation")
        counter = agents.load("counter")
        env.reset(seed=1)
        while env.game.battles < battles or len(env.game.pot) < 6:
            env.step(counter.decide(env.game))
        Image.fromarray(env.render()).save(DOCS / "images" / f"{preset}_env.png", optimize=True)
    env = gymnasium.make("war/Casino-v0", render_mode="rgb_array", stream="evaluation")
    (observation, info), reward = env.reset(seed=1), 0
    while info["hands"] < 40 or reward != -2:
        observation, reward, _, _, info = env.step(casino.AlwaysWar().act(observation))
    Image.fromarray(env.render()).save(DOCS / "images" / "casino_env.png", optimize=True)


def animation_moments(first):
    """Three battles of a tiny deal, in which seat 0 puts the rank `first` under first.

    Each moment is a caption, and the row and column of each rank. The pot lies left of the piles.
    """
    piles, pot = [[12], [4, 11, 3]], {}
    game = war_env.Game("classic", deal=piles)
    game.apply(first)
    while not game.over and game.battles <= 3:
        game.apply(max(game.legal_actions()))

    def moment(caption):
        places = {rank: (seat, i) for seat in (0, 1) for i, rank in enumerate(piles[seat])}
        return caption, places | {rank: (seat, -1.5) for rank, seat in pot.items()}

    yield moment("")
    for event in itertools.takewhile(lambda event: event.battle <= 3, game.story()):
        if event.kind == "face_up":
            pot[piles[event.seat].pop(0)] = event.seat
        elif event.kind == "won":
            own, rival = (face(game.rules, rank) for rank in pot)
            caption = f"Your {own} {'loses to' if event.seat else 'beats'} the {rival}."
            yield moment(caption)
        elif event.kind == "put":
            del pot[event.ranks[0]]
            piles[event.seat].append(event.ranks[0])
            if event.battle == 1:  # the choice that this is about, card by card
                yield moment("You choose the order.")
            elif not pot:
                yield moment(caption)
    yield moment("You have won the game." if game.over else "Your rival is still in the game.")


def animation_frame(sides, share):
    """Both games, each that `share` of the way from one moment to the next."""
    picture, rules = canvas.Canvas(720, 272), war_env.rules()
    for left, (first, ((_, before), (caption, after))) in zip((8, 364), sides, strict=True):
        picture.box(left, 8, 348, 256, canvas.PANEL)
        title = f"If you put the {face(rules, first)} under first"
        picture.text(title, left + 174, 32, 30, canvas.INK, "center")
        picture.text("Pot", left + 91, 64, 20, canvas.MUTED, "center")
        picture.text("Pile, from the top", left + 142, 64, 20, canvas.MUTED)
        for seat, name in enumerate(("You", "Rival")):
            picture.text(name, left + 12, 110 + 74 * seat, 24, canvas.SEAT_COLOURS[seat])
            picture.box(left + 67, 77 + 74 * seat, 49, 67, canvas.GRID, line=1)
        for rank in sorted(after, key=lambda rank: before[rank] != after[rank]):  # moving on top
            row, column = (1 - share) * np.array(before[rank]) + share * np.array(after[rank])
            picture.card(face(rules, rank), left + 142 + 48 * column, 80 + 74 * row, 43, 61)
        picture.text(caption, left + 174, 242, 27, canvas.GOLD, "center")
    return Image.fromarray(picture.frame())


def animation():
    """One deal played twice, side by side: with the king under first, and with the five."""
    firsts, shares = (12, 4), (0.1, 0.3, 0.5, 0.7, 0.9, 1)
    moves = zip(*(itertools.pairwise(animation_moments(first)) for first in firsts), strict=True)
    frames = [
        animation_frame(zip(firsts, move, strict=True), share) for move in moves for share in shares
    ]
    pauses = [1100 if share == 1 else 60 for share in shares] * (len(frames) // len(shares))
    pauses[-1] = 3000
    del frames[:5], pauses[:5]  # so that it opens on the first pot
    palette = frames[0].quantize(64, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    options = {"append_images": rest, "duration": pauses, "loop": 0, "optimize": True}
    first.save(DOCS / "images" / "order.gif", save_all=True, **options)


def tutorial_notebook():
    """The tutorial with a code cell for each block of Python. It needs no file beside it."""
    text = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^!\[.*\n\n| You can also \[download.*", "", text)
    cells = []
    for index, part in enumerate(re.split(r"(?ms)^```python\n(.*?)^```", text)):
        if index % 2:
            cells.append(nbformat.v4.new_code_cell(part.strip(), id=f"cell-{index}"))
        else:
            part = re.sub(r"(?s)\A\s*```text.*?```", "", part)  # the cell above prints this
            part = re.sub(r"\[([^]]*)\]\(([^)#]*)[^)]*\)", r"\1 (`docs/\2`)", part)
            cells.append(nbformat.v4.new_markdown_cell(part.strip(), id=f"cell-{index}"))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def notebook():
    nbformat.write(tutorial_notebook(), DOCS / "tutorial.ipynb")


FILES = {"pictures": pictures, "animation": animation, "notebook": notebook}
TABLES = {
    tables.__name__.removesuffix("_tables"): tables
    for tables in (
        *(reference_tables, strength_tables, ladder_tables, scores_tables, speeds_tables),
        *(deck_size_tables, memory_tables, study_tables, secrecy_tables, mixing_tables),
        *(solver_tables, remembering_tables),
    )
}

PUBLISHING = {"publish": publish_run, "floors": measure_floors, "baselines": publish_baselines}

if __name__ == "__main__":
    parts = sys.argv[1:] or [*FILES, *TABLES]
    if parts[0] in PUBLISHING:
        try:
            PUBLISHING[parts[0]](*parts[1:])
        except ValueError as error:
            sys.exit(str(error))
        parts = ["scores"]
    for part in parts:
        if part in FILES:
            FILES[part]()
        else:
            for entry in TABLES[part]():
                fill(*entry)
