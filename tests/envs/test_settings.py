"""Every keyword and option of the Gymnasium and PettingZoo envs takes effect, or raises."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

import war_env
from tests.support import python, random_legal

MAKERS = {
    "single": lambda: gymnasium.make("war/Classic-v0", view="open"),
    "vector": lambda: gymnasium.make_vec("war/Classic-v0", 3, view="open"),
    "casino": lambda: gymnasium.make("war/Casino-v0"),
}


def first_steps(env, **options):
    seen = [env.reset(**options)[0]]
    return np.array(seen + [env.step(np.ones(env.action_space.shape, int))[0] for _ in range(5)])


@pytest.mark.parametrize("interface", MAKERS)
def test_the_seed_that_was_drawn_gives_the_same_game(interface):
    env = MAKERS[interface]()
    assert np.array_equal(first_steps(env), first_steps(env, seed=env.np_random_seed))
    assert not np.array_equal(first_steps(MAKERS[interface]()), first_steps(MAKERS[interface]()))


@pytest.mark.parametrize("interface", MAKERS)
def test_an_assigned_generator_decides_the_next_games(interface):
    env, games = MAKERS[interface](), []
    for seed in (1, 2, 1):
        env.np_random = np.random.default_rng(seed)
        games.append([first_steps(env), first_steps(env)])
    assert np.array_equal(games[0], games[2])
    assert not np.array_equal(games[0][0], games[1][0])
    assert not np.array_equal(*games[0])


@pytest.mark.parametrize("make", [*MAKERS.values(), war_env.env])
def test_options_and_late_settings_are_never_swallowed(make):
    env = make()
    for options in ({"Deal": "A / K"}, {"max_battles": 3}, {"seed": 1}, {"view": "table"}, [1]):
        with pytest.raises(ValueError, match=r"option|is fixed"):
            env.reset(options=options)
    with pytest.warns(UserWarning, match="'level' does nothing"):
        env.reset(options={"level": 3})
    env.unwrapped.render_mode = "ansi"
    assert np.ravel(env.unwrapped.render())[0].count("\n") > 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gymnasium.make_vec("war/Mini-v0", 2, autoreset="banana"), "banana"),
        (lambda: gymnasium.make_vec("war/Mini-v0", 2, autoreset="same_step"), "autoreset_mode"),
        (lambda: gymnasium.make_vec("war/Mini-v0", 2, seed=1), r"reset\(seed"),
        (lambda: gymnasium.make("war/Casino-v0", seed=1), r"reset\(seed"),
        (lambda: MAKERS["casino"]().reset(options={"deal": "A / K"}), "deal"),
        (lambda: MAKERS["single"]().set_wrapper_attr("view", "table"), "is fixed"),
        (lambda: MAKERS["vector"]().reset(options={"deal": "A/K", "deals": [None] * 3}), "both"),
        (lambda: war_env.env(max_cycles=5, max_battles=6), "only one"),
        (lambda: war_env.Rules(face_dwon=3), "Did you mean 'face_down'"),
    ],
)
def test_refusals_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("opponent", ["random", "trained"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_step_limits_and_autoreset_modes_are_as_in_gymnasiums_own_vector_env(mode, opponent):
    options = {"max_episode_steps": 3, "opponent": opponent, "reward": "cards"}
    ours = gymnasium.make_vec("war/Mini-v0", 4, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec("war/Mini-v0", 4, "sync", {"autoreset_mode": mode}, **options)
    infos = [envs.reset(seed=[5, 6, 7, 8])[1] for envs in (ours, theirs)][-1]
    masks, rng, endings = infos["action_mask"], np.random.default_rng(0), set()
    for _ in range(60):
        actions = random_legal(masks, rng)
        own, other = ours.step(actions), theirs.step(actions)
        for mine, expected in zip(own[:4], other[:4], strict=True):
            assert mine == pytest.approx(expected, abs=1e-6)
        endings |= set(zip(own[2].tolist(), own[3].tolist(), strict=True))
        if mode is AutoresetMode.DISABLED and (ended := own[2] | own[3]).any():
            with pytest.raises(ResetNeeded, match="reset_mask"):
                ours.step(actions)
            own = ours.reset(options={"reset_mask": ended.tolist()})
            other = theirs.reset(options={"reset_mask": ended})
            assert np.array_equal(own[0], other[0])
            assert np.array_equal(own[1]["_seat"], ended)
        masks = ours.action_masks()
    assert len(endings) == 4


@pytest.mark.parametrize("terminal", [False, True])
def test_a_keyword_makes_a_cut_terminal_at_every_interface(terminal):
    options = {"max_battles": 1, "terminal_cut": terminal}
    aec, single = war_env.env(**options), gymnasium.make("war/Classic-v0", seat=0, **options)
    vector = gymnasium.make_vec("war/Classic-v0", 1, seat=0, **options)
    for env in (aec, single, vector):
        env.reset(options={"deal": "A K / Q J"})
    aec.step(13)
    for flags in (aec.last()[2:4], single.step(13)[2:4], vector.step([13])[2:4]):
        assert np.ravel(flags).tolist() == [terminal, not terminal]


@pytest.mark.parametrize("interface", MAKERS)
def test_an_env_from_read_only_buffers_goes_on(interface):
    env, buffers = MAKERS[interface](), []
    env.reset(seed=1)
    stored = pickle.dumps(env, 5, buffer_callback=buffers.append)
    twin = pickle.loads(stored, buffers=[buffer.raw().tobytes() for buffer in buffers])
    action = np.ones(env.action_space.shape, int)
    assert np.array_equal(twin.step(action)[0], env.step(action)[0])
    assert np.array_equal(first_steps(twin), first_steps(env))


def test_episode_ids_do_not_repeat_in_another_process_or_a_copy():
    start = """if True:
        import pathlib, pickle, war_env
        from tests.released.probes import Alternating
        path = pathlib.Path("batch")
        batch = war_env.Batch("mini", 32, opponent=Alternating())
        batch = pickle.loads(path.read_bytes()) if path.exists() else batch
        for _ in range(4):
            batch.step(batch.observe()[1].argmax(axis=1))
            ids = batch.games.states.episodes[..., 0]
            assert len(set(ids[ids > 0])) == (ids > 0).sum() > 0
        path.write_bytes(pickle.dumps(batch))
        game, policy = war_env.Game(), Alternating()
        for own in (game, None):
            war_env.agents.load(policy).decide(own or game.copy())
        print(len(policy.asked))"""
    assert [python(start), python(start)] == ["2\n"] * 2
