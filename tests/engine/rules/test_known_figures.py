"""Figures that were found by other programs. docs/rules.md names the sources."""

import itertools

import numpy as np
import pytest

import war_env
from war_env import experiments


@pytest.mark.parametrize(
    ("preset", "overrides", "battles", "error"),
    [
        ("classic", {}, 441.4, 1),
        ("three_cards", {}, 235.7, 2),
        ("three_cards", {"out_of_cards": "last_card"}, 283, 3),
        ("three_cards", {"winnings": "reshuffle"}, 233, 2),
        ("automatic", {}, 187, 3),
        ("three_player", {}, 409, 9),
        ("prisoners", {}, 473, 10),
        ("bettelmann", {}, 14.5, 0.1),
        ("tod_und_leben", {}, 14.1, 0.1),
    ],
)
def test_mean_game_length_matches_the_known_figure(preset, overrides, battles, error):
    lengths = war_env.simulate(war_env.rules(preset, **overrides), "random", 50_000).battles
    assert abs(lengths.mean() - battles) < error + 3 * lengths.std() / len(lengths) ** 0.5


def test_spread_of_classic_games():
    results = war_env.simulate("classic", "random", 200_000)
    assert 328 <= np.median(results.battles) <= 337
    assert np.quantile(results.battles, 0.99) == pytest.approx(1750, rel=0.03)
    assert results.wars.mean() == pytest.approx(27.7, abs=0.2)


@pytest.mark.parametrize(("preset", "draws"), [("bettelmann", 0.16), ("tod_und_leben", 0.26)])
def test_draws_in_the_german_games(preset, draws):
    outcome = war_env.simulate(preset, "random", 50_000).outcome
    assert np.mean(outcome == "drawn") == pytest.approx(draws, abs=0.012)


@pytest.mark.parametrize(
    ("agent", "wins"), [("low_first", 0.541), ("own_first", 0.641), ("high_first", 0.698)]
)
def test_fixed_orders_against_random(agent, wins):
    match = experiments.compare("classic", [agent, "random"], 50_000).matches[0]
    assert match.win_rate.value == pytest.approx(wins, abs=0.012)


def test_fixed_orders_often_never_end():
    match = experiments.compare("classic", ["high_first", "low_first"], 10_000).matches[0]
    assert match.cut_rate.value == pytest.approx(0.57, abs=0.02)


def test_mathieu_and_delahaye_count_of_cycles():
    rules = war_env.rules(ranks=3, face_down=0)
    hands = list(itertools.product((1, 2, 3), repeat=6))
    by_count = {}
    for hand in hands:
        by_count.setdefault(tuple(map(hand.count, (1, 2, 3))), []).append(hand)
    deals = [
        (first, second)
        for first in hands
        for second in by_count.get(tuple(4 - first.count(rank) for rank in (1, 2, 3)), [])
        if first <= second
    ]
    assert len(deals) == 17_370
    for name, cycles in (("latest_first", 360), ("high_first", 0)):
        agent = war_env.agents.load(name)
        found = (war_env.simulate(rules, agent, deal=deal, threads=1).period[0] for deal in deals)
        assert sum(map(bool, found)) == cycles


@pytest.mark.parametrize(
    ("preset", "against", "at_least"),
    [("classic", "random", 0.92), ("prisoners", "random", 0.5), ("prisoners", "hoarder", 0.5)],
)
def test_counter_is_strong(preset, against, at_least):
    match = experiments.compare(preset, ["counter", against], 10_000).matches[0]
    assert match.win_rate.low > at_least


@pytest.mark.parametrize(
    ("fields", "games", "battles", "within"),
    [
        # kevinabrandon/kbWar found 270.62 in a million games.
        ({"face_down": 3, "out_of_cards": "short_war"}, 1_000_000, 270.6, 0.8),
        ({"jokers": 2}, 40_000, 497, 10),
        ({"ranks": 9, "weakest_beats_strongest": True}, 200_000, 167.5, 2),
    ],
)
def test_lengths_under_house_rules(fields, games, battles, within):
    results = war_env.simulate(war_env.rules(**fields), games=games)
    assert results.battles.mean() == pytest.approx(battles, abs=within)
