import collections
import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import war_env
from tests.engine.views.test_observation import with_other_secrets
from tests.support import any_rules, cards_in, deck_of, position, random_legal


def played(rules, seed, steps):
    game, rng = war_env.Game(rules, seed), random.Random(seed)
    for _ in range(steps):
        if not game.over:
            game.apply(rng.choice(game.legal_actions()))
    return game


@settings(max_examples=250)
@given(any_rules(most_ranks=8), st.integers(0, 999), st.integers(0, 30))
def test_a_resampled_game_looks_the_same_and_can_be_played_out(rules, seed, steps):
    game, seat = played(rules, seed, steps), seed % rules.players
    before, world = position(game), game.resample(seat, seed)
    assert position(game) == before
    for view in ("table", "cards", "counting"):
        assert np.array_equal(world.observe(seat, view, 6), game.observe(seat, view, 6))
    assert (world.events, world.events_for(seat)) == (game.events, game.events_for(seat))
    assert (world.over, world.payoffs) == (game.over, game.payoffs)
    assert not collections.Counter(cards_in(world)) - collections.Counter(deck_of(rules))
    if game.player == seat:
        twin = with_other_secrets(game, random.Random(seed))
        assert pickle.dumps(twin.resample(seat, seed)) == pickle.dumps(game.resample(seat, seed))
    while not world.over:
        world.apply(world.legal_actions()[0])
    assert world.events[-1].kind.startswith("game_")


def assert_uniform(worlds, weights):
    counts = collections.Counter(worlds)
    assert counts.keys() == weights.keys()
    expected = [counts.total() * weights[key] / sum(weights.values()) for key in counts]
    assert chisquare(list(counts.values()), expected).pvalue > 0.001


def test_unseen_cards_and_packets_are_shuffled_as_physical_cards():
    rules = war_env.rules("secret", ranks=4, suits=2, jokers=1)
    game = war_env.Game(rules, deal=[[1, 4, 3], [2, 1, 4]])
    game.apply(1)
    # Seat 0 has seen 1, 2, 4, 1. Two of 2, 3, 3, 4 and the joker lie on top of the piles.
    left = [2, 3, 3, 4, 5]
    weights = collections.Counter(
        str([[left[a]], [left[b], *packet]])
        for a in range(5)
        for b in set(range(5)) - {a}
        for packet in ([1, 2], [2, 1])
    )
    assert_uniform((str(game.resample(0, seed).piles) for seed in range(3000)), weights)


def test_secret_picks_are_drawn_evenly_and_a_seats_own_is_kept():
    rules = war_env.rules("prisoners", players=2)
    games = (played(rules, seed, steps) for seed in range(20) for steps in range(40))
    game = next(
        g for g in games if (g.phase, g.player) == ("play", 1) and g.prisoners[0] and g.piles[0]
    )
    picks = [
        [int(game.resample(seat, seed).state.record["choice"][0]) for seed in range(600)]
        for seat in (0, 1)
    ]
    assert set(picks[0]) == {game.state.record["choice"][0]}
    assert_uniform(picks[1], dict.fromkeys([0, *game.prisoners[0]], 1))


def test_it_carries_nothing_of_the_original():
    world = war_env.Game(seed=123456789, deal="A K 2 / Q 5 3").resample(0, 1)
    assert (world.state.seed, world.state.deal, world.state.actions) == (None, None, b"")
    with pytest.raises(ValueError, match="resampled"):
        war_env.save_replay(world, "game.json")
    with pytest.raises(ValueError, match="seat"):
        world.resample(2, 0)


@settings(max_examples=60)
@given(any_rules(), st.integers(0, 999), st.sampled_from([0, 3, 128]))
def test_a_batch_goes_on_from_games(rules, seed, history):
    games = [played(rules, seed + row, 5 * row) for row in range(4)]
    batch, rng = war_env.Batch.from_games(games, history=history), np.random.default_rng(seed)
    (observations, masks, seats), going = batch.observe(), set(range(4))
    for _ in range(20):
        actions = random_legal(masks, rng)
        for row in going:
            assert np.array_equal(
                observations[row], games[row].observe(seats[row], history=history)
            )
            if not games[row].over:
                games[row].apply(actions[row])
        observations, masks, seats, rewards, terminated, truncated = batch.step(actions)
        for row in list(going):
            assert terminated[row] | truncated[row] == games[row].over
            assert rewards[row] == pytest.approx(games[row].payoffs)
            going -= {row} if games[row].over else set()


def test_against_an_opponent_you_go_on_in_the_seat_that_is_to_decide():
    games = [war_env.Game("three_player", seed) for seed in range(12)]
    seats = war_env.Batch.from_games(games, opponent="counter").observe()[2]
    assert seats.tolist() == [game.player for game in games]
    assert set(war_env.Batch.from_games(games, opponent="trained", seat=2).observe()[2]) == {2}
    with pytest.raises(ValueError, match="same rules"):
        war_env.Batch.from_games([games[0], war_env.Game()])


@pytest.mark.parametrize("threads", [1, 3])
def test_simulate_plays_one_game_for_each_deal(threads):
    deals = [war_env.Game("mini", seed).state.start.piles(0) for seed in range(30)] * 100
    results = war_env.simulate("mini", deals=iter(deals), threads=threads)
    for index in (0, 1, 17, 1500, 2999):
        game = war_env.play_game("mini", deal=deals[index], index=index)
        assert results.battles[index] == game.battles
        assert results.cards[index].tolist() == [len(pile) for pile in game.piles]
    for wrong, cause in (
        ({"games": 5}, "leave those out"),
        ({"deals": [deals[0], "A"]}, r"deals\[1\]"),
    ):
        with pytest.raises(ValueError, match=cause):
            war_env.simulate("mini", **{"deals": deals} | wrong)
