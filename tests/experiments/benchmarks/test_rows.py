"""The rows and their peers, on far too little work to mean anything as speeds."""

import importlib.util
import itertools
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

import war_env
from tests.support import WITH_DECISIONS
from war_env.experiments.benchmarks import baseline, engine, envs, peers, timing

needs_a_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture(autouse=True)
def _briefly(monkeypatch):
    monkeypatch.setattr(timing, "_ROUNDS", 1)
    monkeypatch.setattr(timing, "_SECONDS_A_ROUND", 0.01)
    monkeypatch.setattr(baseline, "_GAMES", 500)
    monkeypatch.setattr(envs, "_INTO_THE_GAME", 1)


@needs_a_compiler
def test_the_c_program_plays_games_as_long_as_ours():
    with baseline.built(None) as peer:
        battles = float(subprocess.check_output([peer.program, "20000"]).split()[1])
    ours = war_env.simulate("classic", "random", 20_000).battles.mean()
    assert battles == pytest.approx(ours, rel=0.05)


def test_each_preset_is_given_as_its_battles_a_second_over_those_of_the_peer(monkeypatch):
    """With a clock on which each simulation takes a second, and a peer of a known speed."""
    peer = Path("peer")
    peer.write_text("#!/bin/sh\necho 400 1\n")
    peer.chmod(0o755)
    monkeypatch.setattr(timing, "rate", lambda work: work())
    monkeypatch.setattr(engine, "_GAMES", 20)
    monkeypatch.setattr(engine, "_SHORT_GAMES", 20)
    figures = {figure.what: figure.value for figure in engine.against_c(peer)}
    battles = {name: war_env.simulate(name, "random", 20).battles.sum() for name in WITH_DECISIONS}
    for agent in ("high_first", "seat_order"):
        battles[f"classic with {agent}"] = war_env.simulate("classic", agent, 20).battles.sum()
    assert figures == {
        f"simulate {name}, one thread / C": count / 400 for name, count in battles.items()
    }


def test_a_rate_is_the_work_done_over_the_time_that_it_took(monkeypatch):
    ticks = itertools.count(step=0.004)
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    assert timing.rate(lambda: 6) == pytest.approx(2 * 6 / 0.012)  # two calls fit in 0.01 s


@needs_a_compiler
def test_our_c_program_is_the_peer_by_default():
    first = next(engine.against_c(None))
    assert (first.what, first.unit) == ("simulate classic, one thread / C", "x")
    assert first.value > 0


def test_without_a_compiler_ours_is_skipped_and_a_given_program_refused(monkeypatch):
    monkeypatch.setenv("PATH", "")
    figures = engine.against_c(None)
    skipped, bare = next(figures), next(figures)
    assert (skipped.value, bare.unit) == (None, "M battles/s")
    assert "no C compiler" in skipped.detail
    with pytest.raises(ValueError, match="no C compiler"):
        next(engine.against_c(baseline.SHIPPED))


@needs_a_compiler
@pytest.mark.parametrize(
    ("source", "message"),
    [("no C", "cannot compile"), ("int main(void) { return 0; }", "must print its battles")],
)
def test_a_bad_c_program_is_refused(source, message):
    Path("mine.c").write_text(source)
    with pytest.raises(ValueError, match=message):
        next(engine.against_c(Path("mine.c")))


def test_a_step_of_leduc_poker_is_a_decision():
    assert peers.openspiel_steps("leduc_poker")() == 100 * 4  # both check in both rounds


def test_the_loops_are_measured_and_a_missing_peer_says_so(monkeypatch):
    figures = [*envs.loops(), *envs.against_trained()]
    assert [figure.value > 0 for figure in figures] == [True] * 4
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    skipped = [figure.detail for figure in envs.loops() if figure.value is None]
    assert skipped == [f"the peer needs the {extra} extra" for extra in ("render", "openspiel")]


@needs_a_compiler
def test_the_c_vector_step_plays_games_about_as_long_as_ours():
    with baseline.built(None, baseline.VECTOR_STEP) as peer:
        battles = float(subprocess.check_output([peer.program, "3000", "0"]).split()[1])
    ours = war_env.simulate("classic", ["low_first", "random"], 5000).battles.mean()
    assert battles == pytest.approx(ours, rel=0.1)


@needs_a_compiler
def test_each_tasks_env_is_measured_against_c_or_says_why_not(monkeypatch):
    monkeypatch.setattr(envs, "_STEPS_OF_C", 10)
    assert [figure.value > 0 for figure in envs.task_envs()] == [True] * 7
    monkeypatch.setenv("PATH", "")
    skipped = next(envs.task_envs())
    assert skipped.value is None and "no C compiler" in skipped.detail
