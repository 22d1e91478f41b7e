import numpy as np
import pytest

import war_env
from tests.support import Lowest, random_legal


@pytest.mark.parametrize("reward", ["sparse", "cards"])
@pytest.mark.parametrize("threads", [1, 3])
def test_each_row_plays_its_games_and_pays_their_payoffs(threads, reward):
    rules, rng = war_env.rules("prisoners", ranks=3, max_battles=15), np.random.default_rng(0)
    batch = war_env.Batch(rules, 4, seed=9, reward=reward, threads=threads)
    games = [war_env.Game(rules, 9, stream="training", index=row) for row in range(4)]
    (observations, masks, seats), returns, endings = batch.observe(), np.zeros((4, 3)), set()
    for _ in range(200):
        actions = random_legal(masks, rng)
        for row, game in enumerate(games):
            assert np.array_equal(observations[row], game.observe(seats[row]))
            if not game.over:
                assert seats[row] == game.player
                game.apply(actions[row])
        observations, masks, seats, rewards, terminated, truncated = batch.step(actions)
        returns += rewards
        for row, game in enumerate(games):
            assert terminated[row] == game.over
            assert truncated[row] == game.truncated
            if game.over:
                endings.add(game.truncated)
                assert returns[row] == pytest.approx(game.payoffs, abs=1e-5)
                assert np.array_equal(batch.final_observations([row], 2)[0], game.observe(2))
                games[row], returns[row] = (
                    war_env.Game(rules, 9, stream="training", index=game.state.index + 4),
                    0,
                )
    assert endings == {True, False}


class Remembering(Lowest):
    stateful = True

    def __init__(self):
        self.calls, self.living, self.forgotten = 0, set(), set()

    def act(self, observations, masks, episodes):
        self.calls += 1
        assert len(set(episodes)) == len(episodes)
        assert not self.forgotten & set(episodes)
        self.living |= set(episodes)
        return super().act(observations, masks)

    def forget(self, episodes):
        assert self.living >= set(episodes)
        self.living -= set(episodes)
        self.forgotten |= set(episodes)


def test_a_stateful_policy_is_called_in_batches_and_told_of_every_ending():
    policy, rules = Remembering(), war_env.rules("three_player", ranks=5)
    results = war_env.simulate(rules, [policy, "random", policy], 1500)
    assert not policy.living
    assert 1500 < len(policy.forgotten) <= 3000  # a seat that never decides has no episode
    assert policy.calls < results.battles.sum() / 20


def test_a_stateful_opponent_is_told_of_every_ending():
    policy = Remembering()
    batch = war_env.Batch("mini", 8, opponent=policy)
    for _ in range(100):
        batch.step(batch.observe()[1].argmax(axis=1))
    assert len(policy.living) <= 8 < len(policy.forgotten)


def test_a_function_of_one_decoded_observation_is_a_policy():
    def highest(seen, legal):
        assert np.flatnonzero(seen.pot).tolist() == [action - 1 for action in legal]
        return max(legal)

    policy = war_env.FunctionPolicy(highest, "mini", deterministic=True)
    own, built_in = (war_env.simulate("mini", [a, "low_first"], 50) for a in (policy, "high_first"))
    assert np.array_equal(own.payoffs, built_in.payoffs)
    assert np.array_equal(own.period, built_in.period)
