import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import parallel_api_test, parallel_seed_test

import war_env
from tests.support import VIEWS, position, random_legal, random_rules
from war_env.ruleset import env_id


def legal(seen):
    return [np.flatnonzero(own["action_mask"]).tolist() for own in seen.values()]


def choices(seen, rng):
    masks = {agent: own["action_mask"] for agent, own in seen.items()}
    return {agent: random_legal(mask, rng) for agent, mask in masks.items() if mask.sum() > 1}


def at_a_pick_of_both(**options):
    env = war_env.parallel_env("prisoners", players=2, **options)
    env.reset(options={"deal": [[9, 3, 5, 6, 7], [2, 8, 4, 10, 11]]})
    for actions in ({"player_0": 2}, {"player_0": 0}, {"player_1": 3}):
        seen = env.step(actions)[0]
    return env, seen


@pytest.mark.parametrize("view", ["counting", "cards"])
@pytest.mark.parametrize("preset", war_env.PRESETS)
def test_pettingzoo_conformance(preset, view):
    parallel_api_test(war_env.parallel_env(preset, view, max_battles=40), 200)
    parallel_seed_test(lambda: war_env.parallel_env(preset, view), 50)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="PettingZoo has no registry yet")
@pytest.mark.parametrize("preset", war_env.PRESETS)
def test_every_id_is_registered(preset):
    env = pettingzoo.make("parallel", env_id(preset), max_cycles=7)
    assert env.unwrapped.rules == war_env.rules(preset, max_battles=7)


@pytest.mark.parametrize("seed", range(60))
def test_games_observations_and_rewards_are_those_of_the_aec_env(seed):
    rules = random_rules(random.Random(seed), **({"prisoners": True} if seed % 2 else {}))
    options = {"view": VIEWS[seed % 4], "reward": ["sparse", "cards"][seed % 3 > 0], "history": 3}
    env, aec = war_env.parallel_env(rules, **options), war_env.env(rules, **options)
    rng, (seen, _), paid, expected = np.random.default_rng(seed), env.reset(seed=seed), 0, 0
    aec.reset(seed=seed)
    if aec.game.over:
        aec.step(0)
        expected = np.array(list(aec.rewards.values()))
    while env.agents:
        actions = choices(seen, rng)
        for agent, action in actions.items():
            assert aec.agent_selection == agent
            for name, own in aec.observe(agent).items():
                assert np.array_equal(own, seen[agent][name])
            assert np.allclose(paid, expected)
            aec.step(action)
            expected += np.array(list(aec.rewards.values()))
        seen, rewards, *ending = env.step(actions)
        paid += np.array(list(rewards.values()))
    assert np.allclose(paid, expected)
    assert ending == [aec.terminations, aec.truncations, aec.infos]
    assert position(env.game) == position(aec.game)


def test_all_pick_in_one_step_each_as_the_one_to_decide():
    env, seen = at_a_pick_of_both()
    assert legal(seen) == [[0, 2], [0, 3]]
    assert [war_env.decode(own, env.rules).player[0] for own in seen.values()] == [1, 1]
    env.step({"player_0": 2, "player_1": 3})
    assert env.game.pot[:2] == [(0, 2), (1, 3)]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"player_0": 2}, "player_1 has a decision"),
        ({"player_0": 2, "player_1": 9}, "not legal"),
        ({"player_0": 2, "player_1": 14}, "an action"),
        ({"player_0": 2, "player_1": 3, "player_2": 0}, "unknown agent"),
        ([2, 3], "a dict"),
    ],
)
def test_a_refused_step_keeps_nobodys_pick(actions, message):
    env, _ = at_a_pick_of_both(strict=True)
    before = env.game.state.snapshot()
    with pytest.raises(ValueError, match=message):
        env.step(actions)
    assert env.game.state.snapshot() == before


def test_an_action_out_of_turn_is_illegal():
    lenient, strict = (war_env.parallel_env(strict=strict) for strict in (False, True))
    actions = {"player_0": 5, "player_1": 4}
    for env in (lenient, strict):
        env.reset(options={"deal": [[13, 2], [5, 7]]})
    assert [info["illegal"] for info in lenient.step(actions)[4].values()] == [False, True]
    with pytest.raises(ValueError, match="player_1 has no decision"):
        strict.step(actions)


def test_a_rival_cannot_count_the_steps_of_a_secret_order():
    shown = []
    for order in ([9, 5, 5, 2, 0], [5, 9, 5, 5, 0], [9, 2, 5, 5, 0], [5, 5, 2, 5, 9]):
        env = war_env.parallel_env("secret", reward="cards")
        seen, _ = env.reset(options={"deal": [[5, 5, 9, 3, 3], [5, 5, 2, 4, 6]]})
        steps, wishes = [], iter(order)
        while env.game.player == 0:
            seen, *rest = env.step({"player_0": next(wishes)} if len(legal(seen)[0]) > 1 else {})
            steps.append((seen["player_1"]["observation"].tolist(), [r["player_1"] for r in rest]))
        shown.append(steps)
    assert len(shown[0]) == 5
    assert shown == shown[:1] * 4


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_the_same_position_and_apart(twin_of):
    env, _ = at_a_pick_of_both(render_mode="ansi")
    twin, before, picks = twin_of(env), env.render(), {"player_0": 2, "player_1": 0}
    twin.step(picks)
    assert env.render() == before != twin.render()
    env.step(picks)
    assert env.render() == twin.render()


def test_the_order_of_calls_and_the_keywords_are_checked():
    env = war_env.parallel_env("bettelmann", render_mode="ansi")
    for call in (lambda: env.step({}), env.state, env.render):
        with pytest.raises(ResetNeeded):
            call()
    env.reset(seed=0)
    assert list(env.step({})[1].values()) == list(env.game.payoffs)
    with pytest.raises(ResetNeeded):
        env.step({})
    with pytest.raises(ValueError, match="Did you mean 'reward'"):
        war_env.parallel_env(rewards="cards")
