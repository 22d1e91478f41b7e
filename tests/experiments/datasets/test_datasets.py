import shutil
import sys
import tracemalloc
from pathlib import Path

import minari
import numpy as np
import pytest

import war_env
from tests.support import Lowest, war, war_json
from war_env import agents
from war_env.agents.networks.network import SHIPPED
from war_env.experiments import write_dataset
from war_env.experiments.datasets import episodes
from war_env.support.checks import MissingExtraError, WarWarning


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    # Few rows and short pieces, so that small datasets have several of each.
    monkeypatch.setattr(episodes, "_MOST_ROWS", 4)
    monkeypatch.setattr(episodes, "_STEPS", 16)
    return tmp_path / "minari"


class Counting:
    """Its choice depends on its history, and on how often it has been asked in the game."""

    stateful, history, view = True, 3, "table"

    def __init__(self):
        self.asked = {}

    def act(self, observations, masks, episodes):
        actions = []
        for seen, mask, episode in zip(observations, masks, episodes, strict=True):
            self.asked[episode] = self.asked.get(episode, 0) + 1
            legal = np.flatnonzero(mask)
            actions.append(legal[(self.asked[episode] + int(13 * seen[-4])) % len(legal)])
        return actions

    def forget(self, episodes):
        for episode in episodes:
            self.asked.pop(episode, None)


SHORT = war_env.rules("classic", max_battles=60)


@pytest.mark.parametrize(
    ("rules", "agent", "options"),
    [
        ("mini", "counter", {}),
        (SHORT, "random", {"opponent": "trained", "reward": "cards", "view": "table", "seat": 1}),
        (war_env.rules("prisoners", ranks=4), "search:rollouts=1", {"history": 2}),
        (
            war_env.rules("three_player", ranks=3, suits=2),
            Counting(),
            {"opponent": ["counter", "random"]},
        ),
        (SHORT, Counting(), {"opponent": "trained"}),
        ("bettelmann", "random", {}),
        ("mini", {Counting(): 1, "counter:epsilon=0.5": 1}, {"opponent": "2*counter + trained"}),
        (war_env.rules("secret", ranks=4, suits=2), "counter", {"view": "cards"}),
    ],
)
def test_episodes_are_the_agents_games_in_the_recovered_env(rules, agent, options):
    written = write_dataset(rules, agent, 14, seed=5, **options)
    assert not getattr(agent, "asked", None)
    dataset, agent = minari.load_dataset(written.id), agents.load(agent)
    env, steps, cut = dataset.recover_environment(), 0, 0
    assert env.unwrapped.rules == war_env.rules(rules)
    assert (env.observation_space, env.action_space) == (
        dataset.observation_space,
        dataset.action_space,
    )
    for episode in dataset:
        shown, moves = [env.reset(seed=None if episode.id else 5)], []
        for action in episode.actions:
            game = env.unwrapped.game
            assert action == agent.decide(game) or game.over
            observation, *move, info = env.step(action)
            shown.append((observation, info))
            moves.append(move)
        assert np.array_equal(episode.observations, [seen for seen, _ in shown])
        for key, values in episode.infos.items():
            assert np.array_equal(values, [info[key] for _, info in shown])
        stored = np.transpose([episode.rewards, episode.terminations, episode.truncations])
        assert stored == pytest.approx(np.array(moves, float), abs=1e-6)
        assert any(moves[-1][1:])
        assert not episode.truncations.any()  # or offline learners would bootstrap from a payoff
        steps, cut = steps + len(moves), cut + info["cut"]
    assert (dataset.total_episodes, dataset.total_steps) == (14, steps)
    assert dataset.storage.metadata["cut_episodes"] == cut
    assert (cut > 0) == (rules is SHORT)
    assert dataset.filter_episodes(lambda episode: episode.id < 3).total_steps > 0


def test_deals_are_those_of_training_unless_others_are_asked_for():
    for stream, options in (("training", {}), ("validation", {"stream": "validation"})):
        dataset = write_dataset(SHORT, "random", 1, seat=0, dataset_id=f"{stream}-v0", **options)
        first = war_env.Batch(SHORT, 1, opponent="random", seat=0, stream=stream).observe()[0]
        assert np.array_equal(dataset[0].observations[:1], first)


def test_nothing_is_overwritten_and_an_interrupted_write_leaves_nothing(root):
    def interrupt(done, total):
        assert not minari.list_local_datasets()
        with pytest.raises(ValueError, match="is being written"):
            write_dataset("mini", "counter", 1)
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_dataset("mini", "counter", 20, progress=interrupt)
    assert not list(root.iterdir())
    write_dataset("mini", "counter", 3)
    with pytest.raises(ValueError, match="exists"):
        write_dataset("mini", "counter", 7)
    assert minari.list_local_datasets()["war/mini/counter-v0"]["total_episodes"] == 3
    assert minari.namespace.list_local_namespaces() == ["war", "war/mini"]


def test_memory_does_not_grow_with_the_games():
    def peak(games):
        tracemalloc.start()
        write_dataset(SHORT, "random", games, dataset_id=f"size-v{games}")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(5) and peak(60) < 2 * peak(6)


def test_an_opponents_folder_is_found_from_elsewhere_and_an_object_is_asked_for(monkeypatch):
    shutil.copytree(SHIPPED / "mini", "mine")
    by_folder = write_dataset("mini", "random", 1, opponent="2*mine:temperature=1 + random")
    with pytest.warns(WarWarning, match="cannot be stored"):
        by_object = write_dataset("mini", "counter", 1, opponent=Lowest())
    monkeypatch.chdir("mine")
    assert by_folder.recover_environment().reset()
    assert by_object.recover_environment(opponent=Lowest()).reset()
    with pytest.raises(ValueError, match="given to recover_environment"):
        by_object.recover_environment()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"dataset_id": name}, "id is like") for name in ("a", "../a-v0", "/a-v0", "data/a-v0")),
        ({"games": 0}, "games must be"),
        ({"seed": None}, "seed must be"),
        ({"reward": "dense"}, "unknown reward"),
        ({"opponent": None}, "opponent must be an agent"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(root, options, message):
    with pytest.raises(ValueError, match=message):
        write_dataset("mini", "counter", **options)
    assert not list(root.rglob("*"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(MissingExtraError, match="'datasets' extra"):
        write_dataset("mini", "counter")


def test_the_command_writes_what_the_function_does():
    command = ["dataset", "counter", "--max-battles", 60, "--games", 9, "--opponent", "own_first"]
    said = war_json(*command, "--id", "mine-v1")
    expected = write_dataset(SHORT, "counter", 9, opponent="own_first")
    assert (said["steps"], said["cut"]) == (expected.total_steps, 9)
    assert Path(said["folder"], "data").is_dir()
    for ours, theirs in zip(minari.load_dataset("mine-v1"), expected, strict=True):
        assert np.array_equal(ours.observations, theirs.observations)
    assert "exists" in war(*command, check=False).stderr


def test_minaris_folder_may_be_a_relative_path(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "relative")
    assert write_dataset("mini", "counter", 2).total_episodes == 2
