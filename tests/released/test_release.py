"""Nothing that releases 0.1.0 (commit 7530271) and 0.2.0 (494c1a7) did or stored may change."""

import csv
import gzip
import json
import pickle
import shutil

import pytest

import war_env
from tests.released import pickles, probes, surface
from tests.released.record import RUNS, TRAINING
from tests.support import ROOT, python
from war_env import agents, experiments

STORED = ROOT / "tests" / "stored" / "release_0.1.0"
PROBES = {"0.1.0": probes.PROBES, "0.2.0": probes.LATER_PROBES}


def pinned(kind, release="0.1.0"):
    return json.loads((STORED.with_name(f"release_{release}") / f"{kind}.json").read_text())


def groups(kind):
    return sorted(
        {(release, name.split()[0]) for release in PROBES for name in pinned(kind, release)}
    )


def assert_as_pinned(kind, release, group):
    stored = pinned(kind, release)
    expected = {name: value for name, value in stored.items() if name.split()[0] == group}
    assert {name: probes.checksum(PROBES[release][kind][name]()) for name in expected} == expected


@pytest.mark.parametrize(("release", "rules"), groups("games"))
def test_every_agent_plays_the_same_games(release, rules):
    assert_as_pinned("games", release, rules)


@pytest.mark.parametrize(("release", "door"), groups("doors"))
def test_every_door_gives_the_same_numbers(release, door):
    assert_as_pinned("doors", release, door)


@pytest.mark.parametrize("name", pinned("pickles"))
def test_a_pickle_opens_goes_on_and_can_be_pickled_again(name):
    stored = gzip.decompress((STORED / "pickles" / f"{name}.pickle.gz").read_bytes())
    again = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert pickles.go_on(name, pickle.loads(stored)) == pinned("pickles")[name]
    assert pickles.go_on(name, again) == pinned("pickles")[name]


def test_a_pickle_opens_before_anything_is_imported():
    code = f"""if True:
        import gzip, pathlib, pickle
        for name in ("game", "vector_search", "comparison"):
            path = pathlib.Path({str(STORED)!r}, "pickles", name + ".pickle.gz")
            print(type(pickle.loads(gzip.decompress(path.read_bytes()))).__name__)"""
    assert python(code).split() == ["Game", "WarVectorEnv", "Comparison"]


def test_every_call_still_fits():
    now = surface.signatures()
    for path, released in pinned("signatures").items():
        if path == "war_env:Batch" or "envs" in path or path == "war_env:env":
            released = [own for own in released if own[0] not in ("stream", "terminal_cut")]
        named = {argument[0]: argument for argument in now[path]}
        positional = [argument for argument in released if "POSITIONAL" in argument[1]]
        assert now[path][: len(positional)] == positional, path
        for name, kind, default in released:
            assert kind.startswith("VAR") or named[name][2] == default, (path, name)
        new = [argument for name, argument in named.items() if name not in {a[0] for a in released}]
        assert all(default or kind.startswith("VAR") for _, kind, default in new if released), path


def test_every_flag_id_and_json_key_is_still_there():
    now = surface.flags() | {"env ids": surface.env_ids()} | surface.json_keys()
    for command, released in (pinned("flags") | pinned("json_keys")).items():
        assert not set(released) - set(now[command]), command


def measures_in(path):
    """Lengths, and the intervals of all but rates, were corrected after this release."""
    with open(path, newline="") as file:
        rows = [row for row in csv.DictReader(file) if not row["measure"].startswith("battles")]
    for row in rows:
        if not row["measure"].endswith("_rate"):
            del row["low"], row["high"]
    return {tuple(row.values()) for row in rows}


@pytest.mark.parametrize("name", RUNS)
def test_a_half_finished_run_is_finished(name):
    folder = shutil.copytree(STORED / "unfinished" / name, "run")
    expected = measures_in(STORED / "unfinished" / f"{name}.csv")
    assert expected <= measures_in(experiments.run(folder, folder))


def test_a_half_finished_training_is_finished():
    folder, legs = shutil.copytree(STORED / "unfinished" / "training", "training"), []
    before = json.loads((STORED / "unfinished" / "training" / "training.json").read_text())["curve"]
    agent = agents.train("mini", folder, 1, progress=lambda *leg: legs.append(leg), **TRAINING)
    assert [done for done, _, _ in legs] == [1536, 2048]
    assert legs[-1][2][:2] == before
    assert len(war_env.simulate("mini", agent, 10)) == 10
