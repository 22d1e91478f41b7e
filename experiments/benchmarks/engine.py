"""Benchmarks of whole games."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

from war_env.experiments.benchmarks import baseline
from war_env.experiments.benchmarks.timing import Figure, Work, in_new_process, rate, ratio, seconds
from war_env.ruleset import PRESETS
from war_env.simulation import simulate

_LONG_RUN = 10**8
_AGAINST_C = {"classic": 3.5, "peace": 3.5, "prisoners": 0.25, "pyanitsa": 0.3}
# Fixed orders in `classic`: games that all end, and those of which four in five cycle.
_FIXED_ORDERS = {"high_first": 2.0, "seat_order": 2.0}
_GAMES, _SHORT_GAMES = 15_000, 100_000  # in a round; the C program plays the first number too


def _battles(preset: str, games: int, threads: int = 1, agent: str = "random") -> Work:
    return lambda: float(simulate(preset, agent, games, threads=threads).battles.sum())


def _target(preset: str) -> float:
    rules = PRESETS[preset]
    with_a_full_deck = 1.5 if rules.players == 2 else 0.5
    return _AGAINST_C.get(preset, with_a_full_deck if rules.deck_size == 52 else 0.1)


def _rows() -> Iterator[tuple[str, Work, float]]:
    """Each row's name, its work, and its target against C."""
    for preset in (name for name, rules in PRESETS.items() if rules.has_decisions):
        games = _SHORT_GAMES if preset == "mini" else _GAMES
        yield f"simulate {preset}, one thread", _battles(preset, games), _target(preset)
    for agent, target in _FIXED_ORDERS.items():
        work = _battles("classic", _GAMES, agent=agent)
        yield f"simulate classic with {agent}, one thread", work, target


def against_c(c_baseline: Path | None) -> Iterator[Figure]:
    with baseline.built(c_baseline) as peer:
        if not peer.program:
            yield Figure("simulate / C", None, "x", detail=peer.why_missing)
        for what, work, target in _rows():
            if peer.program:
                yield ratio(f"{what} / C", work, peer.rate, "battles", at_least=target)
            else:
                work()
                yield Figure(what, rate(work) / 1e6, "M battles/s")


def simulate_speed(c_baseline: Path | None) -> Iterator[Figure]:
    yield from against_c(c_baseline)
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
