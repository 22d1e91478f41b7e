import gymnasium
import numpy as np
import pytest

from tests.support import war, war_json
from war_env import casino
from war_env.casino.table import AT_TIE, RANKS_LEFT

EDGES = {
    1: [2.0648, 2.4154, 2.9412, 35.2941],
    6: [2.3301, 2.8771, 3.6977, 18.6495],
    8: [2.3398, 2.8978, 3.7349, 17.8313],
}


@pytest.mark.parametrize("decks", EDGES)
def test_exact_edges_and_their_simulation(decks):
    shown = war_json("casino", "--decks", decks)
    assert [round(edge, 4) for edge in shown["exact"].values()] == EDGES[decks]
    for bet, simulated in shown["simulated"].items():
        assert simulated["low"] < shown["exact"][bet] < simulated["high"]


def test_the_table_has_four_decimals():
    assert "18.6495" in war("casino", "--hands", 1000).stdout


def shoes(policy, count, **options):
    """The observation, action and reward of every step."""
    env, steps = gymnasium.make("war/Casino-v0", **options), []
    for seed in range(count):
        observation, ended = env.reset(seed=seed)[0], False
        while not ended:
            action = policy.act(observation)
            following, reward, ended, _, _ = env.step(action)
            steps.append((observation, action, reward))
            observation = following
    return [np.array(part) for part in zip(*steps, strict=True)]


@pytest.mark.parametrize(
    ("policy", "options", "at_ties"),
    [
        (casino.AlwaysSurrender(), {}, {-0.5}),
        (casino.AlwaysWar(), {}, {1, -2}),
        (casino.AlwaysWar(), {"tie_bonus": True}, {1, 2, -2}),
    ],
)
def test_what_hands_pay(policy, options, at_ties):
    observations, _, rewards = shoes(policy, 20, **options)
    tied = observations[:, AT_TIE] == 1
    assert (set(rewards[tied]), set(rewards[~tied])) == (at_ties, {-1, 0, 1})


def test_a_shoe_ends_at_its_cut_card():
    observations, _, _ = shoes(casino.AlwaysSurrender(), 1, decks=2, penetration=0.5)
    left = np.rint(observations[observations[:, AT_TIE] == 0, RANKS_LEFT].sum(axis=1) * 8)
    assert left.tolist() == list(range(104, 52, -2))


def test_counting_makes_the_tie_bet_pay():
    table = {"decks": 1, "tie_pays": 14}
    observations, actions, rewards = shoes(casino.BestChoice(**table), 5000, penetration=1, **table)
    bets = rewards[(actions == 1) & (observations[:, AT_TIE] == 0)]
    assert casino.house_edges(**table)["tie_bet"] > 0
    assert bets.mean() > 2 * bets.std() / len(bets) ** 0.5


@pytest.mark.parametrize(
    "options", [{"decks": 0}, {"penetration": 2}, {"view": "open"}, {"deck": 6}]
)
def test_bad_tables_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gymnasium.make("war/Casino-v0", **options)


@pytest.mark.parametrize("view", ["table", "counting"])
def test_the_text_counts_cards_only_if_the_view_does(view):
    env = gymnasium.make("war/Casino-v0", view=view, render_mode="ansi")
    env.reset(seed=0)
    assert ("Unseen" in env.render()) == (view == "counting")
