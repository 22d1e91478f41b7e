"""Benchmarks of costs that must not outgrow their job."""

import importlib.util
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from war_env.experiments.benchmarks.timing import Figure, in_new_process, seconds
from war_env.experiments.runs.runner import run
from war_env.simulation import simulate

_AGENTS = [
    *("random", "high_first", "low_first", "seat_order", "own_first", "own_last", "latest_first"),
    *(f"counter:memory={memory}" for memory in range(1, 16)),
]
_GAMES = 6000

_SAVE = """
import tracemalloc, war_env
rules = war_env.rules(max_battles={battles})
endless = war_env.simulate("classic", ["own_first", "own_last"], 100).period.argmax()
game = war_env.play_game(rules, ["own_first", "own_last"], index=endless)
tracemalloc.start()
war_env.save_replay(game, {path!r})
result = tracemalloc.get_traced_memory()[1] / 2**20
"""
_TELL = """
import contextlib, os
from war_env.experiments.cli import app
with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
    app(["replay", {path!r}], standalone_mode=False)
"""
_TRAINER = """
def train(rules, seed, folder, report, rate, depth, shape):
    for step in range(1, 201):
        report(step, step * (1 - (rate - 0.3) ** 2 - abs(depth - 4) / 50))
    return "random"
"""
_TUNING = """
trainer = "trivial_trainer:train"
preset = "mini"
games = 40

[ranges]
rate = { low = 0.0, high = 1.0 }
depth = { low = 1, high = 8 }
shape = ["wide", "deep"]
"""


def _run(games: int) -> tuple[float, float]:
    """Seconds, and megabytes of shards."""
    config = {"preset": "mini", "agents": _AGENTS, "games": games}
    with tempfile.TemporaryDirectory() as folder:
        took = seconds(lambda: run(config, folder))
        return took, sum(path.stat().st_size for path in Path(folder).glob("shards/*")) / 1e6


def _bare_games() -> None:
    for table in itertools.permutations(_AGENTS, 2):
        simulate("mini", list(table), _GAMES // 2)


def round_robin() -> Iterator[Figure]:
    _run(2)
    rounds = [(_run(_GAMES)[0], seconds(_bare_games)) for _ in range(3)]
    whole, bare = (statistics.median(side) for side in zip(*rounds, strict=True))
    yield Figure(
        f"war run, round robin of {len(_AGENTS)} / bare simulate",
        statistics.median(whole / bare for whole, bare in rounds),
        "x",
        under=2,
        detail=f"{whole:.1f} s and {bare:.1f} s",
    )


def large_round_robin() -> Iterator[Figure]:
    took, stored = _run(10**6)
    what = f"war run, round robin of {len(_AGENTS)}: shards of 10^6 games a match-up"
    yield Figure(what, stored, " MB", under=20, detail=f"{took:.0f} s")


def _tune(trials: int) -> float:
    """CPU seconds, with the report."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trivial_trainer.py").write_text(_TRAINER)
        (config := Path(folder, "tuning.toml")).write_text(_TUNING)
        started = time.process_time()
        run(config, Path(folder, "out"), overrides={"trials": trials}, workers=1)
        return time.process_time() - started


def tuning() -> Iterator[Figure]:
    what = "war run, tuning of 400 trials / one of 40"
    if not importlib.util.find_spec("optuna"):
        yield Figure(what, None, "x", under=12, detail="it needs the tune extra")
        return
    _tune(12)  # so that neither pays for imports and compiling
    short, long = statistics.median(_tune(40) for _ in range(3)), _tune(400)
    yield Figure(what, long / short, "x", under=12, detail=f"{long:.1f} s and {short:.1f} s of CPU")


def replays() -> Iterator[Figure]:
    saving, telling = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "game.json"))
        for battles in (1000, 1000, 100_000):  # the first time may compile
            saving.append(in_new_process(_SAVE.format(battles=battles, path=path))[2])
            telling.append(in_new_process(_TELL.format(path=path))[1])
    for what, (_, short, long) in {"save_replay": saving, "war replay": telling}.items():
        growth = long and short and max(long - short, 0)
        yield Figure(f"{what}: memory for 100,000 battles, over 1,000", growth, " MB", under=5)
