"""Benchmarks of the exact answers."""

from collections.abc import Iterator

from war_env import agents
from war_env.experiments.benchmarks.timing import Figure, in_new_process

_SOLVE = """
import time, war_env
from war_env import agents
agents.solve("mini", cache=False)
started, stages = time.perf_counter(), {{}}
def note(done, total, stage):
    stages[stage] = time.perf_counter() - started
rules = war_env.rules(ranks={ranks}, suits={suits})
positions = agents.solve(rules, cache=False, progress=note).positions
result = time.perf_counter() - started, stages["open play"], positions
"""
_CENSUS = """
import war_env
found = war_env.experiments.census(war_env.rules(ranks={ranks}, face_down=0), "latest_first")
result = found.deals, found.cycles
"""
_EXPLOITABILITY = """
import numpy as np, war_env
from war_env.agents.networks.network import Network
from war_env.observation import layout
rules = war_env.rules("mini", secret_order=True, max_battles={battles}, at_limit="most_cards")
sizes, rng = [layout(rules, "counting").size, 64, 64, rules.top_rank + 1], np.random.default_rng(0)
layers = [rng.normal(0, 0.2, (inputs + 1, outputs)) for inputs, outputs in zip(sizes, sizes[1:])]
agent = Network(rules, "counting", 0, layers).tuned(1, False)
result = war_env.agents.exploitability(rules, agent)
"""
_EQUILIBRIUM = """
import csv, tempfile, war_env
rules = dict(secret_order=True, max_battles={battles}, at_limit="most_cards")
config = dict(kind="equilibrium", preset="mini", rules=rules, iterations=30)
with tempfile.TemporaryDirectory() as folder:
    rows = csv.DictReader(war_env.experiments.run(config, folder).read_text().splitlines())
result = next(float(row["value"]) for row in rows if row["agent"] == "cfr")
"""


def _solve(ranks: int, suits: int, seconds: float, gb: float | None = None) -> Iterator[Figure]:
    _, peak, (took, open_play, positions) = in_new_process(_SOLVE.format(ranks=ranks, suits=suits))
    detail = f"{positions:,} positions; the values of open play take {open_play:.1f} s of it"
    yield Figure(f"solve {ranks} x {suits}", took, " s", under=seconds, detail=detail)
    if gb:
        yield Figure(f"solve {ranks} x {suits}: peak memory", peak and peak / 1024, " GB", under=gb)


def solve_speed() -> Iterator[Figure]:
    agents.solve("mini", cache=False)
    yield from _solve(4, 2, 1)
    yield from _solve(3, 4, 10)
    yield from _solve(4, 3, 120, 2)


def solve_large() -> Iterator[Figure]:
    yield from _solve(6, 2, 60, 1)


def solve_sixteen() -> Iterator[Figure]:
    yield from _solve(4, 4, 15 * 60, 4)


def secret_small() -> Iterator[Figure]:
    in_new_process(_EXPLOITABILITY.format(battles=2))  # which may compile
    took, peak, _ = in_new_process(_EXPLOITABILITY.format(battles=8))
    what = "exploitability of a 64 x 64 network on secret_small"
    yield Figure(what, took, " s", under=30)
    yield Figure(f"{what}: peak memory", peak and peak / 1024, " GB", under=2)
    in_new_process(_EQUILIBRIUM.format(battles=2))
    took, _, found = in_new_process(_EQUILIBRIUM.format(battles=8))
    what = "30 iterations of CFR+ on secret_small"
    yield Figure(what, took, " s", under=5 * 60, detail="the whole run, with its agent and report")
    yield Figure(f"{what}: exploitability, in thousandths", 1000 * found, "", under=5)


def census_speed() -> Iterator[Figure]:
    in_new_process(_CENSUS.format(ranks=2))  # which may compile
    _, few, _ = in_new_process(_CENSUS.format(ranks=3))
    took, many, (deals, cycles) = in_new_process(_CENSUS.format(ranks=4))
    detail = f"{cycles:,} of {deals:,} deals never end"
    yield Figure("census of 4 x 4", took, " s", under=90, detail=detail)
    growth = many and few and max(many - few, 0)
    yield Figure("census of 4 x 4: memory over that of 3 x 4", growth, " MB", under=20)
