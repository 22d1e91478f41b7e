"""The rows and their peers, on far too little work to mean anything as speeds."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

import war_env
from war_env.experiments.benchmarks import baseline, engine, envs, peers, timing, vector_loop

needs_a_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture(autouse=True)
def _briefly(monkeypatch):
    monkeypatch.setattr(timing, "_ROUNDS", 1)
    monkeypatch.setattr(timing, "_SECONDS_A_ROUND", 0.01)
    monkeypatch.setattr(baseline, "_GAMES", 500)
    monkeypatch.setattr(vector_loop, "_INTO_THE_GAME", 1)


@needs_a_compiler
def test_the_c_program_plays_games_as_long_as_ours():
    with baseline.built(None) as peer:
        battles = float(subprocess.check_output([peer.program, "20000"]).split()[1])
    ours = war_env.simulate("classic", "random", 20_000).battles.mean()
    assert battles == pytest.approx(ours, rel=0.05)


@needs_a_compiler
def test_each_preset_is_set_against_c_by_default():
    figures = {figure.what.split()[1].rstrip(","): figure for figure in engine.against_c(None)}
    assert all(figure.value > 0 and figure.what.endswith("/ C") for figure in figures.values())
    targets = {
        3.5: {"classic", "peace"},
        1.5: {"three_cards", "automatic", "underdog", "secret"},
        0.5: {"three_player", "four_player"},
        0.25: {"prisoners"},
    }
    for target, presets in targets.items():
        assert {figures[preset].at_least for preset in presets} == {target}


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
    figures = [*envs.loops(), *vector_loop.against_trained()]
    assert [figure.value > 0 for figure in figures] == [True] * 4
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    skipped = [figure.detail for figure in envs.loops() if figure.value is None]
    assert skipped == [f"the peer needs the {extra} extra" for extra in ("render", "openspiel")]
