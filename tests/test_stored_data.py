"""What each release stored opens, whole, in every later one. Never change a file in stored/."""

import gzip
import json
import pickle
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import war_env
from tests.released.test_release import measures_in
from tests.support import ROOT
from war_env import agents, experiments


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests" / "stored" / "format_1", tmp_path / "stored")


def leaves_of(nested):
    if not isinstance(nested, dict | list | tuple):
        return [nested]
    parts = nested.items() if isinstance(nested, dict) else nested
    return [leaf for part in parts for leaf in leaves_of(part)]


def test_a_config_gives_the_results_of_its_day(stored):
    results = experiments.run(stored / "config.toml", "out")
    assert measures_in(stored / "run" / "results.csv") <= measures_in(results)


def test_a_run_folder_is_redrawn_and_its_shards_are_played_again(stored):
    folder = stored / "run"
    assert "counter:memory=2" in experiments.write_report(folder).read_text()
    expected = experiments.run(stored / "config.toml", "out").read_bytes()
    assert experiments.run(folder, folder).read_bytes() == expected


def test_a_run_folder_of_format_2_is_redrawn_and_resumed():
    folder = shutil.copytree(ROOT / "tests" / "stored" / "format_2" / "run", Path("run"))
    assert "counter:memory=2" in experiments.write_report(folder).read_text()
    expected, (kept, lost) = (folder / "results.csv").read_bytes(), sorted(folder.glob("shards/*"))
    written = kept.stat().st_mtime_ns
    lost.unlink()
    lines = experiments.run(folder, folder).read_bytes().splitlines()
    assert set(expected.splitlines()) <= set(lines)  # later versions measure more
    assert kept.stat().st_mtime_ns == written


def test_an_agent_plays_as_it_did(stored):
    results = war_env.simulate("mini", [stored / "agent", "random"], 200)
    assert (results.payoffs[:, 0].sum(), results.battles.sum()) == (-9, 1399)


def test_a_training_run_is_taken_up_from_its_checkpoint(stored):
    record = (stored / "agent" / "training.json").read_text()
    expected = agents.load(stored / "agent").layers
    (stored / "agent" / "weights.npz").unlink()
    agent = agents.train("mini", stored / "agent", **json.loads(record)["settings"])
    assert [layer.tolist() for layer in agent.layers] == [layer.tolist() for layer in expected]


def test_a_replay_keeps_its_names_and_secret_orders():
    stored = ROOT / "tests" / "stored" / "format_2" / "replay.json"
    game = war_env.load_replay(stored)
    assert (game.winners, game.battles, game.wars) == ([0], 22, 1)
    assert game.state.names == ["Zoë", "counter"]
    war_env.save_replay(game, "again.json")
    assert json.loads(Path("again.json").read_text()) == json.loads(stored.read_text())


def test_a_replay_is_the_same_game(stored):
    game = war_env.load_replay(stored / "replay.json")
    assert (game.winners, game.battles, game.wars) == ([2], 19, 4)


def test_an_exploiter_plays_as_it_did_and_its_record_is_taken_up(stored):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "format_3" / "exploiter", "exploiter")
    rules = war_env.rules("mini", max_battles=60)
    results = war_env.simulate(rules, [folder, "random"], 200)
    assert (results.payoffs[:, 0].sum(), results.battles.sum()) == (52, 1845)
    shutil.copytree(stored / "agent", "net")
    agent = "3*net:epsilon=0.1 + counter:order=low_first"
    assert experiments.exploit(rules, agent, 200, rollouts=4, out=folder).payoff.value == 0.395


def test_a_network_of_iterate_plays_as_it_did(stored):
    results = war_env.simulate("mini", [f"expert:weights={stored / 'expert.npz'}", "random"], 200)
    assert (results.payoffs[:, 0].sum(), results.battles.sum()) == (-13, 1415)


def test_a_run_on_a_task_is_resumed_and_its_pickled_score_is_that_of_today():
    samples = ROOT / "tests" / "stored" / "format_2"
    folder = shutil.copytree(samples / "task_run", Path("run"))
    assert measures_in(samples / "task_run" / "results.csv") <= measures_in(
        experiments.run(folder, folder)
    )
    task, found, master = pickle.loads(gzip.decompress((samples / "task.pickle.gz").read_bytes()))
    assert (task, master.rollouts) == (experiments.task("memory-v1"), 2)
    today = experiments.evaluate("high_first", task, quick=True)
    # The last digits of an interval depend on the version of scipy.
    for stored, new in zip(leaves_of(asdict(found)), leaves_of(asdict(today)), strict=True):
        assert stored == (pytest.approx(new, rel=1e-8) if isinstance(new, float) else new)
