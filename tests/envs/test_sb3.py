import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import war_env
from tests.envs.test_gymnasium import TO_CHECK
from war_env import experiments


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), TO_CHECK)
def test_sb3_checker(name, options):
    check_env(gymnasium.make(name, **options).unwrapped)


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_vec_env("war_env:war/Classic-v0", 4, seed=0),
        lambda: war_env.sb3_vec_env("classic", 4, strict=True),
    ],
)
def test_stock_maskable_ppo_with_normalisation_and_evaluation(make):
    callback = MaskableEvalCallback(
        VecNormalize(make()), n_eval_episodes=4, eval_freq=64, verbose=0
    )
    model = MaskablePPO("MlpPolicy", VecNormalize(make()), n_steps=64, n_epochs=1, seed=0)
    model.learn(256, callback=callback)
    assert -1 <= callback.last_mean_reward <= 1


@pytest.mark.parametrize("options", [{}, {"terminal_cut": False}])
def test_episodes_end_as_sb3_expects_and_a_paid_cut_is_not_valued_again(options):
    env = war_env.sb3_vec_env("mini", 16, max_battles=8, ranks=5, **options)
    kept = env.reset()
    copy, flags = kept.copy(), set()
    for _ in range(30):
        _, rewards, dones, infos = env.step(np.stack(env.env_method("action_masks")).argmax(axis=1))
        for reward, done, info in zip(rewards, dones, infos, strict=True):
            assert ("episode" in info) == done
            if done:
                assert info["episode"]["r"] == reward
                assert not war_env.decode(info["terminal_observation"], env.rules).phase.any()
                flags.add((info["cut"], info["TimeLimit.truncated"]))
    assert flags == {(True, bool(options)), (False, False)}
    assert np.array_equal(kept, copy)


def test_no_seed_evaluates_on_its_deals():
    trained_on = war_env.sb3_vec_env(n_envs=1, seat=0, view="open").reset()
    evaluated_on = war_env.Batch(
        size=1, opponent="random", seat=0, view="open", stream="evaluation"
    )
    assert not np.array_equal(trained_on[0], evaluated_on.observe()[0][0])


def test_unmasked_ppo_learns_to_beat_random():
    env = war_env.sb3_vec_env("classic", 256)
    settings = {"n_steps": 32, "batch_size": 2048, "n_epochs": 2, "learning_rate": 2e-3}
    model = PPO("MlpPolicy", env, gamma=0.995, seed=0, **settings).learn(300_000)

    class Unmasked:
        def act(self, observations, masks):
            with torch.no_grad():
                wanted = model.predict(observations, deterministic=True)[0]
            distance = abs(np.arange(14) - wanted[:, None])
            return np.where(masks, distance, 99).argmin(axis=1)

    assert (
        experiments.compare("classic", [Unmasked(), "random"], 600).matches[0].win_rate.low > 0.55
    )


def test_infos_are_those_of_sb3s_own_vector_env():
    ours = war_env.sb3_vec_env("mini", 1, seed=4)
    theirs = make_vec_env("war/Mini-v0", 1, seed=4)
    ours.reset(), theirs.reset()
    infos = [{}], [{}]
    for step in range(80):
        for own, other in (infos, (ours.reset_infos, theirs.reset_infos)):
            for key in {"action_mask", "seat", "illegal"} & other[0].keys():
                assert np.array_equal(own[0][key], other[0][key])
        infos = [env.step(np.array([step % 5]))[3] for env in (ours, theirs)]
    assert {"action_mask", "seat"} <= infos[0][0].keys() & ours.reset_infos[0].keys()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda env: env.set_attr("view", "open"), "view is fixed"),
        (lambda env: env.set_attr("max_battles", 5), "max_battles is fixed"),
        (lambda env: env.set_attr("oponent", "trained"), "Did you mean 'opponent'"),
        (lambda env: env.set_attr("opponent", "trained", indices=[0]), "all envs at once"),
        (lambda env: env.set_attr("num_envs", 9), "all envs at once"),
        (lambda env: env.set_attr("render_mode", "ansi", indices=0), "all envs at once"),
        (lambda env: env.set_options({"Deal": "A / K"}), "Did you mean 'deal'"),
        (lambda env: env.set_options({"deals": ["A / K"] * 3}), "Did you mean 'deal'"),
        (lambda env: env.set_options([{}]), "each of 3 envs"),
        (lambda env: env.get_attr("rules", indices=[3]), "index"),
        (lambda env: env.env_method("action_masks", 1), "no arguments"),
        (lambda env: env.render("rgb_array"), "render_mode"),
        (lambda env: war_env.sb3_vec_env(autoreset="next_step"), "same_step"),
    ],
)
def test_a_setting_without_effect_raises(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(war_env.sb3_vec_env("mini", 3))


def test_attributes_and_options_reach_the_envs_that_they_are_for():
    env = war_env.sb3_vec_env("mini", 3, seat=0)
    env.set_attr("tag", "old")
    env.set_attr("tag", "new", indices=[1])
    assert env.get_attr("tag") == ["old", "new", "old"]
    env.set_attr("render_mode", "ansi")
    env.set_options([{}, {"deal": "A K / Q J"}, {}])
    env.reset()
    assert "pot: A from seat 0, Q" in env.env_method("render", indices=1)[0]
