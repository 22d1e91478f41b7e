"""Measures the shipped agents, the tasks' ladders and the solved decks."""

import functools
import itertools
import runpy

import pandas

import war_env
from war_env import agents, experiments
from war_env.experiments.evaluation.measures.match_up import match_ups_from_sums
from war_env.experiments.evaluation.measures.matches import Matches
from war_env.experiments.evaluation.stats.sums import Sums
from war_env.experiments.evaluation.tables import interval_text, percent_text
from war_env.policy.composite import forgetful

from .pages import DOCS, table
from .results import FRESH_SEED, grid, outcomes, payoff, played, run, win_rates
from .scores import MEMORY_TASKS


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


def against_previous(task, previous, rung):
    """Return the cells of a rung's win rate, payoff and cut games."""
    games = (400 if "master" in rung.opponent else 1000) // len(task.test_rules)
    pair, parts = [agents.load(rung.opponent), agents.load(previous.opponent)], []
    for seed, rules in enumerate(task.test_rules, FRESH_SEED):
        matches = Matches(rules, pair, [(0, 1)], games, seed)
        parts.append(matches.play_all(None))
    (match,) = match_ups_from_sums(matches, functools.reduce(Sums.add, parts))
    return [percent_text(match.win_rate), f"{match.payoff.value:+z.2f}", match.cut]


def ladder_tables():
    header = ["rung", "games in a score", "won against the previous rung, %", "payoff", "cut games"]
    for task in map(experiments.task, ("classic", "transfer", "prisoners", *MEMORY_TASKS)):
        results = (against_previous(task, *pair) for pair in itertools.pairwise(task.ladder))
        rows = [
            [f"`{rung.opponent}`", f"{rung.games:,}", *cells]
            for rung, cells in zip(task.ladder, [[""] * 3, *results], strict=True)
        ]
        yield "ladders.md", task.name, table(header, rows)


def readers_tables():
    """How four agents do against the rungs of `secret`, which cannot play each other."""
    names = ("high_first", "trained", "random", "trained:temperature=1")
    found = [experiments.evaluate(name, "secret", exploit=False) for name in names]
    rows = [
        [f"`{own[0].against}`", f"{own[0].games:,}", *(percent_text(m.win_rate) for m in own)]
        for own in zip(*(own.matches for own in found), strict=True)
    ]
    games = sum(match.games for match in found[0].matches)
    rows.append(["the score", f"{games:,}", *(interval_text(own.score, ".1f") for own in found)])
    rows.append(["cut games in all", "", *(sum(m.cut for m in own.matches) for own in found)])
    header = ["rung", "games in a score", *(f"`{name}`" for name in names)]
    yield "ladders.md", "secret", table(header, rows)


def remembering_tables():
    """What it is worth to know where the cards lie, under several rules and histories."""
    by_hand = runpy.run_path(str(DOCS / "examples" / "memory_by_hand.py"))["ByHand"]

    def against_random(rules, players, games):
        """Return a cell for each player's win rate, and one for the cut games of all."""
        found = []
        for player in players:
            pair = [agents.load(player), agents.load("random")]
            matches = Matches(rules, pair, [(0, 1)], games, FRESH_SEED)
            found += match_ups_from_sums(matches, matches.play_all(None))
        return [*(percent_text(own.win_rate) for own in found), sum(own.cut for own in found)]

    rows, decks = [], ((6, 4), (8, 3), (12, 2), (9, 4), (12, 3))
    for preset, (ranks, suits) in itertools.product(("classic", "pyanitsa"), decks):
        rules = war_env.rules(preset, ranks=ranks, suits=suits, max_battles=2000)
        cells = against_random(rules, ("high_first", "counter"), 10_000)
        rows.append([f"`{preset}`", f"{ranks} x {suits}", *cells])
    header = ["preset", "ranks x suits", "`high_first`", "`counter`", "cut games"]
    yield "memory.md", "decks", table(header, rows)

    rows = []
    for task in map(experiments.task, MEMORY_TASKS):
        (rules,) = task.test_rules
        for history in (2, 4, task.history, 12, 2 * rules.deck_size):
            agent = agents.load(by_hand(rules.ranks, rules.suits, history))
            cells = against_random(rules, (forgetful(agent), agent), 1000)
            mark = ", as in the task" * (history == task.history)
            rows.append([f"`{task.name}`", f"{history}{mark}", *cells])
    header = ["rules", "`history`", "state wiped", "with state", "cut games"]
    yield "memory.md", "windows", table(header, rows)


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
