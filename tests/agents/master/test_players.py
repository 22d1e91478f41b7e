"""`expert` and `master`: what they may see, where they work, and that they always play alike."""

import pickle
import random

import numpy as np
import pytest

import war_env
from tests.engine.rules.test_secret_order import all_that_shows, finish_order
from tests.engine.views.test_observation import with_other_secrets
from tests.support import WITH_DECISIONS, deck_of, random_legal, random_rules, same_results
from war_env import agents
from war_env.agents.master import storage

BOTH = ["expert", "master:rollouts=2"]


def check_hidden_cards(game, names, rng, steps):
    """Assert that other hidden cards change no value or choice, and count how often they differ."""
    players, changed = [agents.load(name) for name in names], 0
    for _ in range(steps):
        if game.over:
            break
        twin = with_other_secrets(game, rng)
        changed += twin.piles != game.piles
        for agent in players:
            values = agent.values(game)
            assert values == agent.values(twin), agent
            assert np.isfinite(list(values.values())).all()
            assert agent.decide(game) == agent.decide(twin) in values, agent
        game.apply(rng.choice(game.legal_actions()))
    return changed


@pytest.mark.parametrize("preset", WITH_DECISIONS)
def test_hidden_cards_change_no_choice_of_expert_or_master(preset):
    games = (war_env.Game(preset, seed) for seed in range(20 if preset == "mini" else 1))
    assert sum(check_hidden_cards(game, BOTH, random.Random(0), 40) for game in games) > 5


def test_hidden_cards_change_no_choice_of_expert_or_master_under_house_rules():
    rng, changed = random.Random(0), 0
    names = ["expert:any_rules=true", "master:rollouts=1,any_rules=true"]
    for seed in range(80):
        rules = random_rules(rng, most_ranks=11, most_players=4, winnings="bottom")
        changed += check_hidden_cards(war_env.Game(rules, seed), names, rng, 12)
    assert changed > 100


@pytest.mark.parametrize("fields", [{}, {"players": 3, "prisoners": True}])
def test_a_rivals_secret_order_changes_no_choice_of_expert_or_master(fields):
    players, compared = [agents.load(f"{name}any_rules=true") for name in ("expert:", "master:")], 0
    for seed in range(4):
        game, rng = war_env.Game(war_env.rules("secret", **fields), seed), random.Random(seed)
        twin = game.copy()
        while not game.over and list(game.story()) == list(twin.story()):
            if game.player == 0 and game.piles != twin.piles:
                compared += 1
                for agent in players:
                    assert agent.values(game) == agent.values(twin)
                    assert agent.decide(game) == agent.decide(twin)
            if game.player != 0 and game.phase == "order":
                shown = all_that_shows(game, 0)
                for own in (game, twin):
                    finish_order(own, rng, 0, shown)
            else:
                action = rng.choice(game.legal_actions())
                game.apply(action), twin.apply(action)
    assert compared > 20


@pytest.mark.parametrize("name", BOTH)
def test_expert_and_master_mix_their_secret_orders(name):
    """With one deal and different seeds, the first pot often goes under in each order."""
    agent, mixed = agents.load(name), 0
    for seed in range(20):
        cards = random.Random(seed).sample(deck_of(war_env.rules()), 52)
        deal = [cards[:26], cards[26:]]
        picks = [agent.decide(war_env.Game("secret", other, deal=deal)) for other in range(20)]
        mixed += max(map(picks.count, picks)) <= 16
    assert mixed >= 8


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("preset", ["secret", "prisoners"])
def test_no_batch_thread_or_pickle_changes_a_game_of_expert_or_master(name, preset):
    rules, agent = war_env.rules(preset, max_battles=30), agents.load(name)
    results = war_env.simulate(rules, agent, 6, threads=1)
    again = pickle.loads(pickle.dumps(agent))
    again.batch_limit = 1
    assert same_results(results, war_env.simulate(rules, again, 6, threads=2))
    assert np.array_equal(results.cards[:2], war_env.simulate(rules, name, 2).cards)
    assert len(pickle.dumps(agent)) < 1000


@pytest.mark.parametrize("name", [*BOTH, "master:rollouts=1,epsilon=0.2", "expert + counter"])
def test_expert_and_master_are_opponents_in_a_batch_with_a_history(name):
    batch, rng = war_env.Batch("mini", 16, opponent=name, history=4), np.random.default_rng(0)
    masks = batch.reset(seed=0)[1]
    for _ in range(30):
        masks = batch.step(random_legal(masks, rng)).masks
        assert np.array_equal(np.isfinite(agents.load(name).values(batch)), masks != 0)


def test_expert_can_be_analysed_exactly_and_master_says_why_not():
    assert agents.exploitability("mini", "expert") < agents.exploitability("mini", "counter") / 2
    with pytest.raises(ValueError, match="rollouts"):
        agents.exploitability("mini", "master")


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("master", {"face_down": 2}, "master:any_rules=true plays it"),
        ("expert:any_rules=true", {"players": 5}, "at most 4 players"),
        ("expert:any_rules=true", {"suits": 5}, "64 cards"),
        ("expert:any_rules=true", {"ranks": 14, "jokers": 1}, "at most 14 ranks"),
        ("expert:any_rules=true", {"ranks": 2, "suits": 16}, "15 cards of each"),
        ("master:any_rules=true", {"winnings": "reshuffle", "prisoners": True}, "bottom"),
        ("master:rollouts=0", {}, "rollouts must be"),
        ("expert:rollouts=2", {}, "unknown setting"),
        ("expert:weights=none.npz", {}, "no file none.npz"),
    ],
)
def test_expert_and_master_refuse_unsupported_rules_and_settings(name, fields, message):
    with pytest.raises(ValueError, match=message):
        war_env.simulate(war_env.rules(**fields), name, 1)


def test_a_game_without_decisions_needs_no_network():
    assert same_results(*(war_env.simulate("bettelmann", name, 5) for name in ("master", "random")))


@pytest.mark.parametrize("preset", WITH_DECISIONS)
def test_each_preset_has_its_own_network(preset):
    assert storage.nearest_preset(war_env.rules(preset, max_battles=5)) == preset
