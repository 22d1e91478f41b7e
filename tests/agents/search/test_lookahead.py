"""`Lookahead` cannot see hidden information, and its rollouts follow the agents it is given."""

import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import war_env
from tests.engine.views.test_observation import with_other_secrets
from tests.support import Lowest, any_rules, same_results
from war_env.agents import load
from war_env.agents.search import lookahead
from war_env.agents.search.lookahead import Lookahead


def searching(own, opponent, rollouts=2, **more):
    return Lookahead(load(own), load(opponent), rollouts, **more)


class Peeker:
    """An agent whose choice depends on the whole open view, so that any leak would show."""

    view, history, deterministic = "open", 3, True

    def act(self, observations, masks):
        weights = np.arange(observations.shape[1]) % 7
        picked = ((observations * 50).astype(int) @ weights) % masks.sum(axis=1)
        return (masks.cumsum(axis=1) > picked[:, None]).argmax(axis=1)


@settings(max_examples=40)
@given(any_rules(most_ranks=7), st.integers(0, 999))
def test_hidden_cards_picks_and_the_rng_change_no_value_of_lookahead(rules, seed):
    game, rng = war_env.Game(rules, seed), random.Random(seed)
    models = rng.choice([("counter", "random"), (Peeker(), Peeker()), ("random", "random+hoarder")])
    for _ in range(8):
        if game.over:
            break
        twin = with_other_secrets(game, rng)
        twin.state.record["strategy_key"] = rng.getrandbits(64)
        # Each game gets a search of its own, since a shared one would answer from its cache.
        seen = (game, twin, game.resample(game.player, seed))
        first, *others = (searching(*models, further=4).values(each) for each in seen)
        assert others == [first, first]
        game.apply(rng.choice(game.legal_actions()))


def test_a_rivals_secret_order_changes_no_value_of_lookahead():
    def values_after(order, **rules):
        game = war_env.Game(war_env.rules(**rules), deal=[[13, 2, 6, 7], [5, 9, 8, 3]])
        game.apply(order)
        assert game.player == 1
        return searching("counter", "high_first", 4).values(game)

    assert values_after(13, secret_order=True) == values_after(5, secret_order=True)
    assert values_after(13) != values_after(5)


@pytest.mark.parametrize("opponent", ["high_first", "low_first", "counter:memory=1", Lowest()])
@pytest.mark.parametrize("players", [2, 3])
def test_with_every_card_known_a_lookahead_value_is_the_result_of_playing_on(opponent, players):
    rules = war_env.rules(ranks=5, suits=2, players=players, max_battles=80)
    own, others, results = load("high_first"), load(opponent), set()
    search = Lookahead(own, others, further=200)
    for seed in range(25):
        game = war_env.Game(rules, seed)
        while not game.over and game.state.record["unseen"].any():
            game.apply(game.legal_actions()[0])
        for action, value in search.values(game).items():
            rest = game.copy()
            rest.apply(action)
            while not rest.over:
                rest.apply((own if rest.player == game.player else others).decide(rest))
            if not rest.truncated:
                assert value == pytest.approx(rest.payoffs[game.player], abs=0.01)
                results.add(round(value))
    assert len(results) > 1


def test_seats_that_pick_before_lookahead_pick_again_in_its_rollouts():
    rules, asked = war_env.rules(prisoners=True, ranks=5, suits=2), []

    class Watched(Lowest):
        def act(self, observations, masks):
            asked.append(observations)
            return super().act(observations, masks)

    game = war_env.Game(rules, deal=[[5, 1, 3, 3], [2, 4, 4, 1]])
    while game.player != 1 or game.phase != "play":
        before = game.copy()
        game.apply(game.legal_actions()[-1 if game.phase == "capture" else 0])
    assert (before.player, before.phase) == (0, "play")
    searching("counter", Watched(), 1).values(game)
    assert (asked[0] == before.observe(0)).all()


@settings(max_examples=15)
@given(any_rules(most_ranks=4, most_suits=3, max_battles=12), st.integers(0, 999))
def test_the_cache_batches_and_threads_change_no_game_of_lookahead(rules, seed):
    def play(search, threads):
        table = [search, *["random"] * (rules.players - 1)]
        return war_env.simulate(rules, table, 12, seed, threads=threads)

    cached, uncached = (searching("own_first", Peeker(), further=3) for _ in range(2))
    uncached.batch_limit = 1
    usual = play(cached, 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lookahead, "_BATCH_SIZE", 5)
        patch.setattr(lookahead, "_MAX_CACHED", 0)
        assert same_results(usual, play(uncached, 1))
    assert same_results(usual, play(pickle.loads(pickle.dumps(cached)), 1))


def test_lookahead_never_asks_a_baseline_in_python(monkeypatch):
    search = searching("counter", "random + counter:memory=3")
    monkeypatch.setattr("war_env.policy.seating.Seating.answer", None)
    assert search.decide(war_env.Batch("prisoners", 8)).any()


def test_an_agent_in_python_is_asked_about_many_rollouts_at_once_and_told_of_their_end():
    class Remembering(Lowest):
        stateful, sizes, open = True, [], set()

        def act(self, observations, masks, episodes):
            self.sizes.append(len(masks))
            self.open |= set(episodes.tolist())
            return super().act(observations, masks)

        def forget(self, episodes):
            self.open -= set(episodes.tolist())

    searching("counter", model := Remembering(), 4).decide(war_env.Batch("classic", 32))
    assert max(model.sizes) > 200
    assert not model.open


def test_lookahead_weighs_the_members_of_a_mixture():
    def values(opponent, rollouts):
        return searching("high_first", opponent, rollouts).values(game)[13]

    game = war_env.Game(war_env.rules(ranks=13, suits=1), deal=[[13, 2, 3], [5, 7, 12]])
    one, other = values("high_first", 2000), values("low_first", 2000)
    assert abs(one - other) > 0.05
    assert values("3*high_first + low_first", 2000) == pytest.approx(
        (3 * one + other) / 4, abs=0.02
    )
