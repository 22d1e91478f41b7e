import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import api_test, render_test, seed_test, state_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import war_env
from tests.support import VIEWS, position, random_legal
from war_env.ruleset import env_id


def play_out(env, rng):
    """Each agent's return, and how often it was asked."""
    returns, asked = dict.fromkeys(env.agents, 0.0), dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward
        asked[agent] += not (terminated or truncated)
        env.step(None if terminated or truncated else random_legal(observation["action_mask"], rng))
    return list(returns.values()), list(asked.values())


# PettingZoo warns of every dict observation, unless the env is one of its own.
@pytest.mark.filterwarnings("ignore:Observation (is not a NumPy|space for each agent probably)")
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("preset", war_env.PRESETS)
def test_pettingzoo_conformance(preset, view):
    def make(**options):
        return war_env.env(preset, view, **options)

    api_test(make(), 100)
    seed_test(make, 50)
    state_test(make(), turn_based_aec_to_parallel(make()), 50)
    render_test(lambda **options: make(max_battles=2, **options))


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="PettingZoo has no registry yet")
@pytest.mark.parametrize("preset", war_env.PRESETS)
def test_every_id_is_registered(preset):
    env = pettingzoo.make("aec", env_id(preset), max_cycles=7)
    assert env.unwrapped.rules == war_env.rules(preset, max_battles=7)


@pytest.mark.parametrize("reward", ["sparse", "cards"])
@pytest.mark.parametrize("overrides", [{}, {"max_battles": 30}, {"out_of_cards": "draw"}])
@pytest.mark.parametrize("preset", ["mini", "prisoners", "four_player", "bettelmann"])
def test_every_ending_pays_once(preset, overrides, reward):
    overrides = {} if preset == "bettelmann" else overrides
    env, rng, asked = war_env.env(preset, reward=reward, **overrides), np.random.default_rng(0), 0
    for seed in range(6):
        env.reset(seed=seed)
        returns, times = play_out(env, rng)
        asked += np.array(times)
        assert env.game.over
        assert returns == pytest.approx(env.game.payoffs)
    assert asked.all() if env.rules.has_decisions else asked.tolist() == [6, 0]


def test_a_cut_truncates_everyone_even_those_who_are_out():
    env = war_env.env("three_player", max_battles=2)
    env.reset(options={"deal": [[9, 2, 3], [1], [5, 7, 8]]})
    assert [info["out"] for info in env.infos.values()] == [False, True, False]
    while not env.game.over:
        env.step(env.game.legal_actions()[0])
    assert list(env.truncations.values()) == [True] * 3
    assert list(env.terminations.values()) == [True] * 3
    assert list(env.rewards.values()) == [0.25, -0.5, 0.25]


def test_an_illegal_action_is_replaced_by_the_nearest_and_lower():
    env = war_env.env()
    env.reset(options={"deal": [[13, 2], [5, 7]]})
    env.step(9)
    assert env.infos["player_0"]["illegal"]
    assert env.game.piles[0] == [5, 13]
    env.reset(seed=1)
    assert not env.infos["player_0"]["illegal"]
    assert position(env.game) == position(war_env.Game(seed=1, stream="training"))


@pytest.mark.parametrize(("strict", "action"), [(True, 9), (False, 14), (False, -1), (False, None)])
def test_a_refused_action_changes_nothing(strict, action):
    env = war_env.env(strict=strict)
    env.reset(options={"deal": [[13, 2], [5, 7]]})
    before = position(env.game)
    with pytest.raises(ValueError, match="action"):
        env.step(action)
    assert position(env.game) == before


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_the_same_position_and_apart(twin_of):
    env = war_env.env("prisoners", winnings="reshuffle", reward="cards", render_mode="ansi")
    env.reset(seed=3)
    for _ in range(25):
        env.step(env.game.legal_actions()[-1])
    twin, before = twin_of(env), env.render()
    result = play_out(twin, np.random.default_rng(0))
    assert env.render() == before
    assert play_out(env, np.random.default_rng(0)) == result
    assert env.render() == twin.render()


def test_resets_keep_the_settings_and_continue_the_stream():
    env = war_env.env("peace", face_down=2)
    env.reset(seed=8, options={"unknown": 1})
    env.reset()
    assert position(env.game) == position(war_env.Game(env.rules, 8, index=1, stream="training"))
    assert (env.game.rules.face_down, env.game.rules.low_wins) == (2, True)


def test_a_misspelt_deal_is_not_passed_over():
    with pytest.raises(ValueError, match="Did you mean 'deal'"):
        war_env.env().reset(options={"deals": "A K / Q J"})


def test_the_order_of_calls_is_checked():
    env = war_env.env(render_mode="ansi")
    for call in (lambda: env.step(1), env.last, env.state, env.render, env.agent_iter):
        with pytest.raises(ResetNeeded):
            call()


def test_an_off_turn_mask_allows_action_0_alone():
    env = war_env.env()
    env.reset(options={"deal": [[13, 2], [5, 7]]})
    assert np.flatnonzero(env.observe("player_1")["action_mask"]).tolist() == [0]
