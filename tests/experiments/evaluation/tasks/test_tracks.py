"""Where a method is ranked: its track, and whether its steps count under a budget."""

import shutil
from pathlib import Path

import pytest

from tests.experiments.watching import read_rows
from war_env import experiments
from war_env.agents.networks.network import SHIPPED

pytestmark = pytest.mark.usefixtures("short_ladders", "no_report")

TRAINERS = """
class Lowest:
    view = "table"

    def act(self, observations, masks):
        return masks.argmax(axis=1)

class Deciding:
    def decide(self, game):
        return game.legal_actions()[0]

def train(rules, seed, folder, settings):
    with open(folder / "calls", "a") as file:
        file.write("x")
    return settings.get("agent", "tracked:Lowest"), settings.get("curve", [(100, 0.5)])

def untold(rules, seed, folder, steps=5):
    return "random"

def told_the_task(rules, seed, folder, task):
    return "random"

def needs_cards(rules, seed, folder, view):
    return "random"

def taught(rules, seed, folder):
    return "random"

needs_cards.view, taught.track = "cards", "open"
"""
LEARNERS = "war_env.agents.learners"


@pytest.fixture(autouse=True)
def _trainers(_in_an_empty_folder):
    Path("tracked.py").write_text(TRAINERS)


def run(**keys):
    config = {"task": "classic", "trainer": "tracked:train", "seeds": 1, "quick": True} | keys
    rows = read_rows(experiments.run(config, "out", workers=1))
    return lambda measure, key="value": [row[key] for row in rows if row["measure"] == measure]


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"training": {"imitate": 1000}}, "imitates a teacher"),
        ({"trainer": "tracked:train", "training": {"imitate": 1000}}, "imitates a teacher"),
        (
            {"trainer": "fast_ppo", "training": {"network": "forecast"}},
            "network forecast is handed",
        ),
        ({"task": "memory", "training": {"network": "recurrent"}}, "by a built-in rule"),
        ({"task": "memory", "trainer": f"{LEARNERS}:recurrent"}, "declares so itself"),
        ({"trainer": "tracked:taught"}, "declares so itself"),
        ({"agents": ["9*tracked:Lowest + expert"]}, "expert is a built-in agent"),
        ({"agents": ["tracked:Deciding"]}, "is handed a simulator"),
        ({"methods": {"copied": ["copy"]}}, "imitates a teacher"),
    ],
)
def test_what_is_known_to_have_had_help_is_refused_as_from_scratch(config, reason):
    shutil.copytree(SHIPPED / "classic", "copy")
    with pytest.raises(ValueError, match=f'not from scratch, since .*{reason}.*track = "open"'):
        experiments.dry_run({"task": "classic", "track": "scratch"} | config)


def test_a_trainer_that_returns_a_built_in_agent_is_neither_from_scratch_nor_within_a_budget():
    training = {"agent": "counter"}
    with pytest.raises(ValueError, match=r"counter is a built-in agent.*keeps all work"):
        run(track="scratch", training=training)
    assert not Path("out/results.csv").exists()
    rows = run(track="open", training=training)
    assert (rows("track"), rows("budget")) == (["open"], ["unverified"])
    assert Path("out/agents/point0-seed0/calls").read_text() == "x"


@pytest.mark.parametrize(
    ("curve", "budget"),
    [
        ([[100, 0.5]], "small"),
        ([], "unverified"),
        ([0.1, 0.5], "unverified"),
        ([[0, 0.5]], "unverified"),
    ],
)
def test_only_reported_steps_count_under_a_budget(curve, budget):
    rows = run(training={"curve": curve})
    assert (rows("budget"), rows("track"), rows("method")) == ([budget], [], ["tracked:train"])


def test_methods_of_two_tracks_are_never_set_against_each_other():
    tracks = {"a": "scratch", "b": "open", "c": "scratch"}
    cases = [{"name": name, "track": track} for name, track in tracks.items()]
    rows = run(cases=[*cases, {"name": "d"}])
    assert rows("probability_of_improvement", "agent") == ["a over c"]
    assert rows("method") == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("task", "trainer", "reason"),
    [
        ("cards", "tracked:untold", r'cannot be told .* untold\.view = "cards"'),
        ("memory", "tracked:needs_cards", "wants the view cards"),
        ("memory", f"{LEARNERS}:convolutional", "wants the view cards"),
        ("cards", f"{LEARNERS}:recurrent", "wants history=1"),
    ],
)
def test_a_trainer_that_cannot_take_the_view_is_refused_before_it_trains(task, trainer, reason):
    for begin in (experiments.dry_run, lambda config: experiments.run(config, "out")):
        with pytest.raises(ValueError, match=reason):
            begin({"task": task, "trainer": trainer})
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("task", "trainer"),
    [
        ("classic", "untold"),
        ("cards", "told_the_task"),
        ("cards", "needs_cards"),
        ("memory", "train"),
    ],
)
def test_a_trainer_that_can_take_the_view_is_planned(task, trainer):
    (work,) = experiments.dry_run({"task": task, "trainer": f"tracked:{trainer}"})["work"]
    assert work["shards"] == 5


def test_a_methods_name_on_the_command_line_may_have_commas():
    plan = experiments.dry_run(
        {"task": "classic", "trainer": "tracked:train"}, overrides=["method=PPO, wide"]
    )
    assert plan["config"]["method"] == "PPO, wide"
