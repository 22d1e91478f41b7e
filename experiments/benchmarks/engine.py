"""Benchmarks of whole games."""

import contextlib
import functools
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from war_env.experiments.benchmarks.timing import Figure, Work, in_new_process, rate, ratio, seconds
from war_env.ruleset import PRESETS
from war_env.simulation import simulate

_LONG_RUN = 10**8
_AGAINST_C = {"classic": 1.2, "secret": 0.3, "pyanitsa": 0.3}


def _battles(preset: str, games: int, threads: int = 1) -> Work:
    return lambda: float(simulate(preset, "random", games, threads=threads).battles.sum())


@contextlib.contextmanager
def _c_rate(path: Path) -> Iterator[Callable[[], float]]:
    """The program takes a number of games, and prints its battles a second first."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "war") if path.suffix == ".c" else path.resolve()
        if path.suffix == ".c":
            command = ["cc", "-O3", "-march=native", str(path), "-o", str(program)]
            if (built := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise ValueError(f"cannot compile {path}: {built.stderr.strip()}")
        yield lambda: float(subprocess.check_output([program, "15000"]).split()[0])


def simulate_speed(c_baseline: Path | None) -> Iterator[Figure]:
    with _c_rate(c_baseline) if c_baseline else contextlib.nullcontext() as peer:
        for preset in (name for name, rules in PRESETS.items() if rules.has_decisions):
            work = _battles(
                preset, 50_000 if preset == "mini" else 5000 if preset == "classic" else 2000
            )
            what, target = f"simulate {preset}, one thread", _AGAINST_C.get(preset, 0.1)
            if peer:
                yield ratio(f"{what} / C", work, peer, "battles", at_least=target)
            else:
                work()
                yield Figure(what, rate(work) / 1e6, "M battles/s", detail="no --c-baseline given")
    one_thread = functools.partial(rate, _battles("classic", 50_000))
    yield ratio(
        "simulate, two threads / one",
        _battles("classic", 100_000, 2),
        one_thread,
        "battles",
        at_least=1.8,
    )
    small, large = (
        min(seconds(_battles("classic", games)) for _ in range(3)) for games in (50_000, 500_000)
    )
    yield Figure("time for ten times the games", large / small, "x", detail="10 is linear")
    results = simulate("classic", "random", 1000)
    # `battles` is one field of each game's record, so its stride is the size of that.
    stored = 1000 * results.battles.strides[0] + results.payoffs.nbytes + results.outcome.nbytes
    stored += results.cards.astype("int16").nbytes  # as they are kept
    yield Figure("results of a two-player game", stored / 1000, " bytes", under=68)


def startup() -> Iterator[Figure]:
    command = "from war_env.experiments.cli import app; app({}, standalone_mode=False)"
    first_game = command.format(["simulate", "--games", "1"])
    with tempfile.TemporaryDirectory() as cache:
        compare = command.format(["compare", "--games", "2"])
        cold = in_new_process(compare, WAR_ENV_CACHE=cache)[0]
        warm = min(in_new_process(first_game, WAR_ENV_CACHE=cache)[0] for _ in range(3))
        whole = in_new_process(command.format(["compare"]), WAR_ENV_CACHE=cache)[0]
    yield Figure("first ever run, compiling", cold, " s", under=45, detail="war compare --games 2")
    yield Figure("first game of a later run", warm, " s", under=2, detail="war simulate --games 1")
    yield Figure("war compare, warm", whole, " s", under=30)


def long_run() -> Iterator[Figure]:
    """Bare `simulate` is timed on a twentieth of the games before the run, and again after."""
    simulate("classic", "random", 1000)
    bare = functools.partial(seconds, lambda: simulate("classic", "random", _LONG_RUN // 20))
    config = {"agents": ["random"], "games": _LONG_RUN}
    before = bare()
    with tempfile.TemporaryDirectory() as folder:
        took, peak, _ = in_new_process(
            f"from war_env.experiments import run; run({config}, {folder!r})"
        )
    expected = 10 * (before + bare())
    detail = f"{took:.0f} s and {expected:.0f} s"
    yield Figure(
        "war run, 10^8 games / bare simulate", took / expected, "x", under=1.1, detail=detail
    )
    yield Figure("war run, 10^8 games: peak memory", peak, " MB", under=500)
