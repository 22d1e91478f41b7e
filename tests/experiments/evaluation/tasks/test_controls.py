"""Fresh deals and forgetting: the scores that stand beside a score."""

import json
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.experiments.watching import read_rows
from tests.support import series_played
from war_env import experiments
from war_env.experiments.cli import app
from war_env.support.checks import WarWarning

pytestmark = pytest.mark.usefixtures("short_ladders", "no_report")

MODULE = '''
import numpy as np
from war_env import experiments

class LookingUp:
    """It plays well in the positions that the task's own deals lead to, and badly in all others."""

    def __init__(self):
        task, self.known, self.is_learning = experiments.task("classic"), set(), True
        for seed, rung in enumerate(task.ladder, task.seed):
            experiments.compare("classic", [self, rung.opponent], rung.games, seed)
        self.is_learning = False

    def act(self, observations, masks):
        keys = [hash(row.tobytes()) for row in observations]
        self.known.update(keys if self.is_learning else ())
        is_known = [key in self.known for key in keys]
        return np.where(is_known, 13 - masks[:, ::-1].argmax(axis=1), masks.argmax(axis=1))

class Remembering:
    """It puts its highest card first, but at the first decision of a game its lowest."""

    view, stateful = "table", True

    def __init__(self):
        self.begun = set()

    def act(self, observations, masks, episodes):
        remembers = [episode in self.begun for episode in episodes]
        self.begun.update(episodes)
        return np.where(remembers, 13 - masks[:, ::-1].argmax(axis=1), masks.argmax(axis=1))

def train(rules, seed, folder, settings):
    with open(folder / "calls", "a") as file:
        file.write("x")
    return "controlled:Remembering", [(100, 0.5)]
'''


@pytest.fixture(autouse=True)
def _module(_in_an_empty_folder):
    Path("controlled.py").write_text(MODULE)


def values(results, measure):
    return [float(row["value"]) for row in read_rows(results) if row["measure"] == measure]


def test_an_agent_that_looks_the_tasks_deals_up_is_flagged():
    found = experiments.evaluate("controlled:LookingUp", "classic", seed=7)
    assert found.controls["frozen"].score.low > found.score.high
    assert found.flagged
    assert found.to_dict()["flagged"]
    assert "\nFlagged: " in str(found)


def test_an_honest_agent_gets_both_scores_and_no_flag():
    found, frozen = (experiments.evaluate("high_first", seed=seed) for seed in (7, None))
    assert (found.seed, found.controls, frozen.controls) == (7, {"frozen": frozen}, {})
    assert found.matches != frozen.matches
    assert not found.flagged
    assert CliRunner().invoke(app, ["evaluate", "high_first", "--seed", "7"]).stdout == f"{found}\n"
    assert "fresh deals of seed 7: " in str(found)
    assert f"Score on the task's deals: {frozen.score.value:.1f} (" in str(found)
    alone = experiments.evaluate("high_first", seed=7, controls=False)
    assert (alone.score, alone.controls) == (found.score, {})


def test_no_two_seeds_or_rungs_share_their_games(monkeypatch):
    played, task = series_played(monkeypatch), experiments.task("transfer")
    seeds = (None, 0, 1, task.seed, task.seed + 1)
    for seed in seeds:
        experiments.evaluate("high_first", task, seed=seed, quick=True, controls=False)
    # A key decides the deals and every random choice of a match-up.
    assert len({series.key for series in played}) == len(seeds) * len(task.ladder) * 4


def test_a_drawn_seed_is_shown_and_gives_the_same_score_again():
    arguments = ["evaluate", "own_first", "--quick", "--seed", "random", "--json"]
    one, two = (json.loads(CliRunner().invoke(app, arguments).stdout) for _ in range(2))
    assert one["seed"] != two["seed"]
    again = experiments.evaluate("own_first", seed=one["seed"], quick=True)
    assert again.score._asdict() == one["score"]


@pytest.mark.parametrize("seed", [-1, 0.5, "soon", True, 2**63])
def test_a_seed_is_a_whole_number_or_random(seed):
    with pytest.raises(ValueError, match='unless it is "random", must be a whole number'):
        experiments.evaluate("random", seed=seed)


def test_a_recurrent_agent_is_also_scored_with_its_state_wiped():
    found = experiments.evaluate("controlled:Remembering", "memory", seed=3, quick=True)
    lowest = experiments.evaluate("low_first", "memory", seed=3, quick=True)
    assert list(found.controls) == ["frozen", "forget"]
    assert found.controls["forget"].matches[0].wins == lowest.matches[0].wins
    assert found.controls["forget"].score.value < found.score.value
    assert "Score with forget=true: " in str(found)


def test_fresh_deals_are_added_to_a_finished_run_without_training_or_playing_again(monkeypatch):
    config = {"task": "memory", "trainer": "controlled:train", "seeds": 2, "quick": True}
    before = read_rows(experiments.run(config, "out", workers=1))
    played = series_played(monkeypatch)
    results = experiments.run("out", "out", overrides=["fresh_seed=7", "track=open"], workers=1)
    assert sum(series.games for series in played) == 2 * 72
    assert Path("out/agents/point0-seed0/calls").read_text() == "x"
    assert all(row in read_rows(results) for row in before)
    assert tomllib.loads(Path("out/config.toml").read_text())["fresh_seed"] == 7
    fresh = experiments.evaluate("controlled:Remembering", "memory", seed=7, quick=True)
    assert values(results, "fresh_score_mean") == pytest.approx([fresh.score.value])
    assert values(results, "forget_score_mean") < values(results, "score_mean")
    assert values(results, "flagged") == [0, 0]


def test_a_run_warns_of_an_agent_that_is_flagged():
    config = {"task": "classic", "agents": ["controlled:LookingUp"], "fresh_seed": 7}
    with pytest.warns(WarWarning, match="LookingUp on classic-v1 is flagged"):
        assert values(experiments.run(config, "out", workers=1), "flagged") == [1]


def test_a_run_folder_keeps_its_fresh_seed_until_it_is_given_another_number():
    def seed_after(**keys):
        config = {"task": "classic", "agents": ["high_first"], "quick": True} | keys
        return values(experiments.run(config, "out", workers=1), "fresh_seed")

    drawn = seed_after(fresh_seed="random")
    assert seed_after(fresh_seed="random") == seed_after() == drawn != [3]
    assert seed_after(fresh_seed=3) == [3]
