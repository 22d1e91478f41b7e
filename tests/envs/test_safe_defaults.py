"""With no keyword, an env keeps off the evaluation deals, and a cut game is counted once."""

import copy
import gzip
import pickle

import gymnasium
import numpy as np
import pytest

import war_env
from tests.support import ROOT, position

ID, CUT_AT_ONCE = "war/Classic-v0", {"deal": "A K / Q J"}
COPIERS = {"deepcopy": copy.deepcopy, "pickle": lambda env: pickle.loads(pickle.dumps(env))}
PETTINGZOO = {"aec": war_env.env, "parallel": war_env.parallel_env}


def first_state(env):
    env.reset(seed=3)
    return env.state()


def first_hands(env):
    env.reset(seed=3)
    return [env.step(1)[0] for _ in range(10)]


FIRST_OBSERVATIONS = {
    "aec": lambda **stream: first_state(war_env.env(**stream)),
    "parallel": lambda **stream: first_state(war_env.parallel_env(**stream)),
    "single": lambda **stream: gymnasium.make(ID, view="open", **stream).reset(seed=3)[0],
    "vector": lambda **stream: gymnasium.make_vec(ID, 2, view="open", **stream).reset(seed=3)[0],
    "batch": lambda **stream: war_env.Batch(size=2, view="open", **stream).observe()[0],
    "casino": lambda **stream: first_hands(gymnasium.make("war/Casino-v0", **stream)),
}


@pytest.mark.parametrize("kind", FIRST_OBSERVATIONS)
def test_every_env_deals_from_the_training_stream_by_default(kind):
    observe = FIRST_OBSERVATIONS[kind]
    assert np.array_equal(observe(), observe(stream="training"))
    assert not np.array_equal(observe(), observe(stream="evaluation"))


def test_an_env_meets_the_deals_of_game_only_on_the_evaluation_stream():
    def deals(**stream):
        env, found = gymnasium.make(ID, **stream), set()
        for index in range(50):
            env.reset(seed=None if index else 0)
            found.add(str(env.unwrapped.game.state.start.piles(0)))
        return found

    compared = {str(war_env.Game(index=index).state.start.piles(0)) for index in range(50)}
    assert not deals() & compared
    assert deals(stream="evaluation") == compared


def last_step(kind, **options):
    """The flags and `info["cut"]` of a game's only step."""
    if kind == "batch":
        batch = war_env.Batch(war_env.rules(max_battles=options.pop("max_battles")), 1, **options)
        batch.reset(deals=[CUT_AT_ONCE["deal"]])
        return [bool(flags[0]) for flags in batch.step([13])[4:]]
    if kind in PETTINGZOO:
        env = PETTINGZOO[kind](**options)
        env.reset(options=CUT_AT_ONCE)
        if kind == "aec":
            env.step(13)
        parts = (
            (env.terminations, env.truncations, env.infos)
            if kind == "aec"
            else env.step({"player_0": 13})[2:]
        )
        terminated, truncated, info = (part["player_1"] for part in parts)
        return [terminated, truncated, info["cut"]]
    if kind == "single":
        env, action = gymnasium.make(ID, seat=0, **options), 13
    else:
        env, action = gymnasium.make_vec(ID, 1, seat=0, autoreset_mode=kind, **options), [13]
    assert not env.reset(options=CUT_AT_ONCE)[1]["cut"]
    terminated, truncated, info = env.step(action)[2:]
    return np.ravel([terminated, truncated, info.get("final_info", info)["cut"]]).tolist()


@pytest.mark.parametrize("kind", ["aec", "parallel", "single", "next_step", "same_step", "batch"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [True, True, True]),
        ({"terminal_cut": True}, [True, False, True]),
        ({"terminal_cut": False}, [False, True, True]),
        ({"max_battles": 9}, [False, False, False]),
    ],
    ids=str,
)
def test_a_cut_is_terminated_and_truncated_unless_terminal_cut_chooses(kind, options, expected):
    found = last_step(kind, **{"max_battles": 1} | options)
    assert found == expected[: 2 if kind == "batch" else 3]


@pytest.mark.parametrize("kind", ["single", "next_step"])
def test_a_step_limit_only_truncates_and_is_no_cut(kind):
    assert last_step(kind, max_episode_steps=1) == [False, True, False]


def test_sb3_does_not_bootstrap_at_a_cut_of_the_single_env():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    envs = vec_env.DummyVecEnv([lambda: gymnasium.make(ID, seat=0, max_battles=1)])
    envs.set_options(CUT_AT_ONCE)
    envs.reset()
    _, _, dones, infos = envs.step(np.array([13]))
    assert (dones[0], infos[0]["TimeLimit.truncated"], infos[0]["cut"]) == (True, False, True)


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("kind", PETTINGZOO)
def test_copies_of_a_pettingzoo_env_that_are_reset_first_deal_differently(kind, copier):
    env = PETTINGZOO[kind]()
    env.reset(seed=1)
    envs, deals = [env, *(COPIERS[copier](env) for _ in range(4))], set()
    for index in range(3):
        for each in envs:
            each.reset()
            deals.add(str(each.game.state.start.piles(0)))
            assert each.game.state.index == index + (each is env)
    assert len(deals) == 15


@pytest.mark.parametrize("kind", PETTINGZOO)
def test_a_copy_of_a_pettingzoo_env_that_is_stepped_or_seeded_deals_as_the_original(kind):
    env = PETTINGZOO[kind]()
    env.reset(seed=1)
    stepped, seeded = copy.deepcopy(env), copy.deepcopy(env)
    stepped.step(0 if kind == "aec" else dict.fromkeys(env.agents, 0))
    seeded.reset(seed=1)
    for each in (env, stepped, seeded):
        each.reset()
    assert position(stepped.game) == position(seeded.game) == position(env.game)


@pytest.mark.parametrize("name", ["format_2/pickles/aec", "release_0.2.0/pickles/parallel"])
def test_a_pettingzoo_env_stored_by_an_earlier_release_resets_to_its_seeds_next_game(name):
    env = pickle.loads(gzip.decompress((ROOT / f"tests/stored/{name}.pickle.gz").read_bytes()))
    before = env.game.state
    env.reset()
    after = env.game.state
    assert (after.seed, after.index, after.stream) == (before.seed, before.index + 1, "evaluation")
