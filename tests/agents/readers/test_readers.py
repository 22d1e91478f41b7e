"""A reader draws the rivals' packets from their posterior, and sees nothing that is hidden."""

import collections
import gzip
import pickle
import random

import gymnasium
import numpy as np
import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import war_env
from tests.support import ROOT, any_rules, same_results
from war_env import agents, experiments
from war_env.agents.readers.reader import Reader
from war_env.agents.search.lookahead import Lookahead
from war_env.envs.openspiel import as_policy

STORED = ROOT / "tests" / "stored"
SHORT = war_env.rules("secret", max_battles=60)
SMALL = war_env.rules("mini", secret_order=True, max_battles=30)


class Checked(Reader):
    """Notes at each decision whether its worlds have the true known cards, and keeps the last."""

    def __init__(self, agent, worlds=None):
        super().__init__(agents.load(agent), agents.load("counter"), worlds)
        self.right = []

    def sample_worlds(self, states, rows):
        worlds = super().sample_worlds(states, rows)
        self.piles = [worlds.piles_in_view(row, "open") for row in range(len(worlds))]
        for index, piles in enumerate(self.piles):
            row = rows[index // self.worlds]
            seen = zip(piles, states.piles(row), states.games["unseen"][row], strict=False)
            self.right.append(all(own[unseen:] == true[unseen:] for own, true, unseen in seen))
        return worlds


def pick(numbers, masks):
    return (masks.cumsum(axis=1) > (numbers % masks.sum(axis=1))[:, None]).argmax(axis=1)


def digest(observations):
    return (observations * 50).astype(int) @ (np.arange(observations.shape[1]) % 7)


class Touchy:
    """Its choice depends on all that it is shown, so any flaw of a world would change it."""

    history, deterministic = 5, True

    def act(self, observations, masks):
        return pick(digest(observations), masks)


class Recurrent:
    """Its choice depends on all that it has been shown in the game."""

    stateful = True

    def __init__(self):
        self.memories = {}

    def act(self, observations, masks, episodes):
        numbers = digest(observations) + [3 * self.memories.get(own, 0) for own in episodes]
        self.memories.update(zip(episodes, numbers % 1009, strict=True))
        return pick(numbers, masks)

    def forget(self, episodes):
        for episode in episodes:
            del self.memories[episode]


class Leaning:
    """Puts the highest card first three times in four, and otherwise the lowest."""

    def probabilities(self, observations, masks):
        actions = np.eye(masks.shape[1])
        highest = masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        return 0.75 * actions[highest] + 0.25 * actions[masks.argmax(axis=1)]

    def act(self, observations, masks):
        raise AssertionError("a reader draws from the probabilities itself")


@pytest.mark.parametrize("agent", ["own_last", "latest_first", "counter", "trained", Touchy()])
def test_a_deterministic_agent_is_read_exactly(agent):
    reader = Checked(agent)
    war_env.simulate(SHORT, [reader, agent], 10)
    assert len(reader.right) > 300
    assert all(reader.right)


@settings(max_examples=25)
@given(any_rules(most_ranks=5, max_battles=25), st.sampled_from(["own_first", "hoarder", Touchy()]))
def test_a_deterministic_agent_is_read_exactly_under_house_rules(rules, agent):
    rules = war_env.rules(rules, winnings="bottom", secret_order=True)
    reader = Checked(agent)
    war_env.simulate(rules, [*[agent] * (rules.players - 1), reader], 4)
    assert all(reader.right)


@pytest.mark.parametrize("rules", [war_env.rules(SHORT, max_battles=150), SMALL])
def test_a_recurrent_agent_is_read_exactly_and_told_of_the_end_of_each_world(rules):
    reader = Checked(agent := Recurrent(), worlds=2)
    war_env.simulate(rules, [agent, reader], 6)
    assert len(reader.right) > 20
    assert all(reader.right)
    assert not agent.memories


@pytest.mark.parametrize("other", ["low_first", "random", "low_first:epsilon=0.5", Recurrent()])
def test_the_member_of_a_mixture_is_found_out_from_the_cards_shown(other):
    reader = Checked({"high_first": 1, other: 3}, worlds=4)
    war_env.simulate(war_env.rules(SHORT, max_battles=90), [reader, "high_first"], 1)
    assert not all(reader.right[:40])
    assert all(reader.right[-40:])


def guessed_piles(agent, deal, actions, worlds=240, **rules):
    """How often each pile of seat 0 comes up in the worlds of seat 1, after these actions."""
    game = war_env.Game(war_env.rules(secret_order=True, **rules), deal=deal)
    for action in actions:
        game.apply(action)
    assert game.player == 1
    (reader := Checked(agent, worlds)).decide(game)
    return collections.Counter(tuple(piles[0]) for piles in reader.piles)


def test_packets_are_drawn_with_the_probabilities_of_the_policy():
    counts = guessed_piles(Leaning(), [[13, 12, 2], [5, 6, 9, 3]], [5, 6])
    expected = {(13, 5, 12, 6): 135, (13, 5, 6, 12): 45, (5, 13, 12, 6): 45, (5, 13, 6, 12): 15}
    assert counts == pytest.approx(expected, abs=8)


def test_the_cards_shown_of_a_packet_stay_and_the_rest_are_drawn():
    # Seat 0 wins a war, puts its 4 first, and loses it in the next battle.
    counts = guessed_piles("random", [[7, 4, 13], [7, 2, 3, 9, 5]], [4, 2, 3, 7, 7])
    assert {tuple(sorted(pile)) for pile in counts} == {(2, 3, 7, 7, 13)}
    assert sum(n for pile, n in counts.items() if pile[0] == 7) == 240 * 2 / 5


def test_the_members_of_a_mixture_are_weighed_by_bayes_rule():
    # The first packet has come up high first: surely so under high_first, and else half the time.
    counts = guessed_piles("high_first + random", [[13], [5, 6, 9, 3]], [13, 13])
    assert counts == pytest.approx({(13, 6): 240 * 5 / 6, (6, 13): 240 / 6}, abs=8)


def lookahead():
    return Lookahead(agents.load("counter"), agents.load("random"), further=4, trusts_orders=True)


@pytest.mark.parametrize(
    ("agent", "base"),
    [
        ("trained:temperature=1", "expert"),
        ("counter:epsilon=0.5", "search:rollouts=1"),
        ("high_first + random", "counter"),
        (Touchy(), "master:rollouts=1"),
        (Recurrent(), lookahead()),
    ],
)
def test_no_hidden_order_card_or_draw_changes_a_reader_until_a_card_shows_it(agent, base):
    reader, rng, compared = agents.reader(agent, base, 2), random.Random(0), 0
    for _ in range(2):
        deck = rng.sample([*range(1, 14)] * 4, 52)
        other = [*deck[:23], *deck[49:], *deck[26:49], *deck[23:26]]  # the last cards differ
        games = [
            war_env.Game("secret", seed, deal=[own[:26], own[26:]])
            for seed, own in enumerate([deck, other])
        ]
        while games[0].battles + 2 * games[0].wars < 20:
            if games[0].player == 0:
                assert reader.values(games[0]) == reader.values(games[1])
                action, again = (reader.decide(game) for game in games)
                assert action == again
                compared += games[0].piles[1][-1] != games[1].piles[1][-1]
                for game in games:
                    game.apply(action)
                continue
            for game in games:
                battle = game.battles
                while game.battles == battle:
                    game.apply(rng.choice(game.legal_actions()))
    assert compared


@pytest.mark.parametrize("agent", ["trained:temperature=1", "counter + random"])
def test_a_reader_plays_the_same_in_a_simulation_a_single_game_and_by_hand(agent):
    reader, rules = agents.reader(agent, "counter", 3), war_env.rules(SHORT, max_battles=45)
    table = [reader, agents.load(agent)]
    results = war_env.simulate(rules, table, 4, threads=2)
    reader.batch_limit = 1
    assert same_results(results, war_env.simulate(rules, table, 4, threads=1))
    played, by_hand = war_env.play_game(rules, table), war_env.Game(rules, 0, stream="evaluation")
    while not by_hand.over:
        by_hand.apply(table[by_hand.player].decide(by_hand))
    assert by_hand.piles == played.piles
    assert [len(pile) for pile in played.piles] == results.cards[0].tolist()
    assert not reader._logs


def test_a_reader_can_be_the_agent_that_is_read():
    inner = agents.reader("high_first", "counter")
    assert len(war_env.simulate(SMALL, [inner, agents.reader(inner, "counter", 2)], 6)) == 6
    assert not inner._logs


def test_a_baseline_plays_the_same_games_at_a_table_with_a_reader():
    never_drawn = {"counter": 1, agents.reader("random", "counter"): 0}
    usual = war_env.simulate(SHORT, ["counter", "random + own_last"], 20)
    assert same_results(usual, war_env.simulate(SHORT, [never_drawn, "random + own_last"], 20))


def test_a_reader_reads_the_learner_of_an_env():
    single = gymnasium.make("war/Secret-v0", opponent=(reader := Checked("low_first")))
    info = single.reset(seed=0)[1]
    for _ in range(30):
        info = single.step(info["action_mask"].argmax())[4]
    vector = gymnasium.make_vec("war/Secret-v0", 4, preset=SMALL, opponent=reader)
    info, from_single = vector.reset(seed=0)[1], len(reader.right)
    for _ in range(30):
        info = vector.step(info["action_mask"].argmax(axis=1))[4]
    assert 10 < from_single < len(reader.right) - 50
    assert all(reader.right)


def go_on(envs, info, steps=15):
    for _ in range(steps):
        observations, *_, info = envs.step(info["action_mask"].argmax(axis=1))
    return observations, info


def envs_with_a_reader():
    """By now it has found out that the learner plays as the unlikely member."""
    reader = agents.reader("low_first + 9*high_first", "counter")
    envs = gymnasium.make_vec("war/Secret-v0", 2, opponent=reader)
    return envs, go_on(envs, envs.reset(seed=0)[1], 30)[1]


def test_a_pickled_env_goes_on_with_its_readers_beliefs():
    envs, info = envs_with_a_reader()
    twin = pickle.loads(pickle.dumps(envs))
    assert (go_on(envs, info)[0] == go_on(twin, info)[0]).all()


def test_reading_a_deterministic_agent_wins_more_cards_than_the_base_does():
    def cards(agent):
        return war_env.simulate(SHORT, [agent, "high_first"], 100).cards[:, 0].mean()

    assert cards(agents.reader("high_first", "counter")) > cards("counter") + 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nobody",), "unknown agent"),
        (("random", "trained"), "counter, search, expert or master, not trained"),
        (("random", "search:view=open"), "but for view=open"),
        (("random", "counter:epsilon=0.1"), "counter, search, expert or master"),
        (("random", "counter", 0), "worlds must be"),
    ],
)
def test_a_reader_of_bad_settings_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        agents.reader(*arguments)


def test_a_reader_refuses_rules_without_secret_orders():
    with pytest.raises(ValueError, match="needs secret_order"):
        war_env.simulate("classic", [agents.reader("random"), "random"])


def test_a_reader_is_refused_where_it_could_not_follow_its_rivals():
    reader = agents.reader("random", "counter")
    with pytest.raises(ValueError, match="seat it as an opponent or ask it about one Game"):
        reader.decide(war_env.Batch("secret", 2))
    with pytest.raises(ValueError, match="can only be the opponent"):
        experiments.write_dataset(SMALL, reader, games=1)
    with pytest.raises(ValueError, match="a policy is not shown"):
        as_policy(pyspiel.load_game("war_mini", {"secret_order": True}), reader)


def test_a_lookahead_that_trusts_the_true_orders_may_not_enter_a_task():
    with pytest.raises(ValueError, match="wants the view open"):
        experiments.evaluate(lookahead(), "secret", quick=True)


def test_a_stored_reader_plays_as_the_one_that_was_saved():
    stored = agents.load(STORED / "format_5" / "reader")
    made = agents.reader("high_first:epsilon=0.2", lookahead(), 3)
    assert same_results(
        *(war_env.simulate(SMALL, [own, "high_first"], 30) for own in (stored, made))
    )


def test_a_stored_env_goes_on_with_its_readers_beliefs():
    envs, info = pickle.loads(
        gzip.decompress((STORED / "reader_log_1" / "envs.pickle.gz").read_bytes())
    )
    assert (go_on(envs, info)[0] == go_on(*envs_with_a_reader())[0]).all()
