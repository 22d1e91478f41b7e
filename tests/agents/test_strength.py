"""Floors well below the figures of docs/strength.md, on fewer games."""

import pytest

from tests.support import WITH_DECISIONS
from war_env import agents
from war_env.agents.networks.network import SHIPPED
from war_env.experiments.evaluation.measures import comparison


def wins(preset, agent, against, games):
    matches = comparison.plan(preset, [agent, against], games, seed=1)
    matches.pairs[:] = [(0, 1)]
    return matches.play_all(threads=None).share(0, "wins")


@pytest.mark.parametrize(
    ("preset", "against", "at_least"),
    [("classic", "random", 0.97), ("classic", "counter", 0.95), ("prisoners", "counter", 0.6)],
)
def test_search(preset, against, at_least):
    assert wins(preset, "search", against, 90).value >= at_least


@pytest.mark.parametrize("preset", ["classic", "three_cards", "peace", "automatic", "underdog"])
def test_trained_beats_random_more_often_than_counter_does(preset):
    counter = wins(preset, "counter", "random", 2000).value
    assert wins(preset, "trained", "random", 2000).value > max(counter, 0.9)


@pytest.mark.parametrize(
    ("preset", "at_least"),
    [("classic", 0.6), ("prisoners", 0.384), ("three_player", 0.384), ("four_player", 0.3)],
)
def test_trained_against_counter(preset, at_least):
    assert wins(preset, "trained", "counter", 1200).value >= at_least


def test_trained_is_nearly_perfect_on_mini():
    assert agents.exploitability("mini", "trained") < 0.05


@pytest.mark.parametrize("preset", WITH_DECISIONS)
def test_shipped_agents_are_small_and_say_what_made_them(preset):
    assert sum(path.stat().st_size for path in (SHIPPED / preset).iterdir()) < 500_000
    assert f"war train --preset {preset} --seed" in (SHIPPED / preset / "agent.json").read_text()
