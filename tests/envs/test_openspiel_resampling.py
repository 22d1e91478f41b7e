"""`resample_from_infostate` draws evenly from the histories that a seat cannot tell apart."""

import collections
import random

import pyspiel
import pytest
from scipy import stats

from tests.envs.test_openspiel import after_either_pick, load
from tests.envs.test_openspiel_secrets import LONG, SHORT, WAR, after
from war_env import rules


def states_of_random_games(game, count):
    rng = random.Random(0)
    for _ in range(count):
        state = game.new_initial_state()
        while not state.is_terminal():
            state = state.child(rng.choice(state.legal_actions()))
            yield state


def all_that_shows(state, seat):
    strings = state.information_state_string(seat), state.observation_string(seat)
    tensors = state.information_state_tensor(seat), state.observation_tensor(seat)
    return strings, tensors, state.current_player(), state.returns()


@pytest.mark.parametrize(
    "fields",
    [
        {"secret_order": True},
        {"prisoners": True, "players": 3},
        {"secret_order": True, "prisoners": True, "players": 3, "out_of_cards": "borrow"},
        {"secret_order": True, "out_of_cards": "restart", "split": "colours"},
    ],
)
def test_a_seat_cannot_tell_a_resampled_state_from_the_true_one(fields):
    game, rng = load(rules(ranks=3, suits=4, max_battles=12, **fields)), random.Random(1)
    changed = 0
    for state in states_of_random_games(game, 6):
        seat, history = rng.randrange(game.num_players()), state.history()
        world = state.resample_from_infostate(seat, rng.random)
        assert all_that_shows(world, seat) == all_that_shows(state, seat)
        assert state.history() == history
        changed += world.history() != history
    assert changed > 1


def draws(state, seat, count):
    rng = random.Random(0)
    return [tuple(state.resample_from_infostate(seat, rng.random).history()) for _ in range(count)]


def test_the_draw_follows_from_the_seed_and_what_the_seat_knows():
    assert len({tuple(draws(after([*WAR, *order, 2, 4]), 1, 9)) for order in (SHORT, LONG)}) == 1
    assert set(draws(after([*WAR, 2, 4]), 1, 3)) == {tuple(WAR)}
    assert len({tuple(draws(state, 1, 9)) for state in after_either_pick()}) == 1


def test_each_order_of_what_is_left_of_a_packet_is_as_likely():
    state = after([*WAR, *LONG, 2, 4, 2])  # the packet has lost its first card, a jack
    assert state.observation_string(1).startswith("seat 0: (A K K Q J) |")
    counts = collections.Counter(draws(state, 1, 600))
    assert len(counts) == 60
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_a_rivals_pick_is_drawn_anew_and_ones_own_stays():
    state = after_either_pick()[1]
    assert {history[-1] for history in draws(state, 1, 20)} == {0, 2}
    assert set(draws(state, 0, 5)) == {tuple(state.history())}


def test_it_takes_openspiels_own_sampler():
    state = after([*WAR, *LONG, 2, 4])
    world = state.resample_from_infostate(1, pyspiel.UniformProbabilitySampler(0, 1))
    assert world.information_state_string(1) == state.information_state_string(1)
