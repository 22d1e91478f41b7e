"""Nothing that releases 0.1.0 (commit 7530271) and 0.2.0 (494c1a7) did or stored may change."""

import csv
import gzip
import json
import pickle
import shutil
from functools import partial

import gymnasium
import pytest

import war_env
from tests.released import pickles, probes, surface
from tests.support import ROOT, python
from war_env import agents, experiments

STORED = ROOT / "tests" / "stored" / "release_0.1.0"
PROBES = {"0.1.0": probes.PROBES, "0.2.0": probes.LATER_PROBES}
PICKLES = {"0.1.0": pickles.PICKLES, "0.2.0": pickles.LATER_PICKLES}
# The changelog has the step that restores each of these.
CHANGED_DEFAULTS = {
    f"war_env:{name}": {"stream", "terminal_cut"} for name in ("Batch", "env", "parallel_env")
} | {"war_env.agents:export": {"view", "history"}}
# The settings of the training that release 0.1.0 was stopped in.
TRAINING = {
    "steps": 2048,
    "checkpoint_steps": 512,
    "n_envs": 16,
    "n_steps": 16,
    "layers": [8],
    "opponents": ["self", "counter"],
    "eval_games": 20,
}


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


@pytest.mark.parametrize(("release", "interface"), groups("doors"))
def test_every_interface_gives_the_same_numbers(release, interface):
    assert_as_pinned("doors", release, interface)


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in PICKLES for name in pinned("pickles", release)],
)
def test_a_pickle_opens_goes_on_and_can_be_pickled_again(release, name):
    path = STORED.with_name(f"release_{release}") / "pickles" / f"{name}.pickle.gz"
    stored, expected = gzip.decompress(path.read_bytes()), pinned("pickles", release)[name]
    again = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert pickles.go_on(name, pickle.loads(stored), PICKLES[release]) == expected
    assert pickles.go_on(name, again, PICKLES[release]) == expected


def test_a_pickle_opens_before_anything_is_imported():
    code = f"""if True:
        import gzip, pathlib, pickle
        for name in ("game", "vector_search", "comparison"):
            path = pathlib.Path({str(STORED)!r}, "pickles", name + ".pickle.gz")
            print(type(pickle.loads(gzip.decompress(path.read_bytes()))).__name__)"""
    assert python(code).split() == ["Game", "WarVectorEnv", "Comparison"]


def misfits(path, released, now):
    """The arguments by which a released call could break. A required one may become optional."""
    old, new = ({name: (kind, default) for name, kind, default in own} for own in (released, now))
    for place, (name, (kind, default)) in enumerate(old.items()):
        if kind.startswith("VAR"):
            fits = kind in {own for own, _ in new.values()}
        else:
            fits = name in new and (kind == "KEYWORD_ONLY" or now[place][:2] == [name, kind])
            if fits and default and name not in CHANGED_DEFAULTS.get(path, ()):
                fits = new[name][1] == default
        if not fits:
            yield name
    for name, (kind, default) in new.items():
        if not (name in old or default or kind.startswith("VAR")):
            yield name


def test_every_call_of_the_released_manual_still_fits():
    released = pinned("signatures", "0.2.0")
    now = surface.arguments_at(released)
    broken = {path: [*misfits(path, released[path], now[path])] for path in released}
    assert not {path: names for path, names in broken.items() if names}


def test_every_released_flag_and_env_id_is_still_there():
    now = surface.flags() | {"env ids": surface.env_ids()}
    for command, released in pinned("flags", "0.2.0").items():
        assert not set(released) - set(now[command]), command


@pytest.mark.parametrize("command", pinned("json_keys", "0.2.0"), ids=lambda text: text.split()[0])
def test_every_released_json_key_is_still_there(command):
    assert not set(pinned("json_keys", "0.2.0")[command]) - set(surface.json_keys(command))


def test_the_envs_take_every_released_keyword_with_its_released_default():
    shared = {"view": "counting", "history": 0, "reward": "sparse", "strict": False}
    shared |= {"dtype": "float32", "render_mode": None}
    learner = shared | {"opponent": "random", "seat": None, "max_episode_steps": None}
    vector = learner | {"threads": 1, "copy": True, "autoreset_mode": "next_step"}
    table = {"decks": 6, "tie_pays": 10, "tie_bonus": False, "penetration": 0.75}
    for make, play, keywords in [
        (war_env.env, probes.play_aec, shared),
        (war_env.parallel_env, probes.play_parallel, shared),
        (partial(gymnasium.make, "war/Mini-v0"), probes.play_single, learner),
        (partial(gymnasium.make_vec, "war/Mini-v0", 4), probes.play_vector, vector),
        (
            partial(gymnasium.make, "war/Casino-v0"),
            probes.play_single,
            table | {"view": "counting"},
        ),
    ]:
        plain, spelt = (probes.started(make(**own), seed=1) for own in ({}, keywords))
        assert probes.checksum(play(plain)) == probes.checksum(play(spelt))


def measures_in(path):
    """Lengths, and the intervals of all but rates, were corrected after this release."""
    with open(path, newline="") as file:
        rows = [row for row in csv.DictReader(file) if not row["measure"].startswith("battles")]
    for row in rows:
        if not row["measure"].endswith("_rate"):
            del row["low"], row["high"]
    return {tuple(row.values()) for row in rows}


@pytest.mark.parametrize("name", ["tournament", "statistics"])
def test_a_half_finished_run_is_finished(name):
    folder = shutil.copytree(STORED / "unfinished" / name, "run")
    expected = measures_in(STORED / "unfinished" / f"{name}.csv")
    assert expected <= measures_in(experiments.run(folder, folder))


def test_a_half_finished_training_is_finished():
    folder, segments = shutil.copytree(STORED / "unfinished" / "training", "training"), []
    before = json.loads((STORED / "unfinished" / "training" / "training.json").read_text())["curve"]
    agent = agents.train(
        "mini", folder, 1, progress=lambda *segment: segments.append(segment), **TRAINING
    )
    assert [done for done, _, _ in segments] == [1536, 2048]
    assert segments[-1][2][:2] == before
    assert len(war_env.simulate("mini", agent, 10)) == 10
