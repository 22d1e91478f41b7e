"""`dtype="uint8"` and `copy=False`."""

import pickle
import random

import gymnasium
import numpy as np
import pytest

import war_env
from tests.support import Lowest, random_legal, random_rules
from war_env.engine.views.observe import MAX_SIMD_SIZE
from war_env.engine.views.whole_numbers import MAX_SIZE
from war_env.observation import layout

BYTES = {"view": "cards", "dtype": "uint8"}
ID = "war/Classic-v0"


def test_bytes_are_the_whole_numbers_of_the_shares():
    rng, numbers = random.Random(0), np.random.default_rng(0)
    cases = [*war_env.PRESETS.values(), war_env.rules(ranks=51, suits=5, face_down=16)]
    cases += [war_env.rules(at_limit="most_cards", max_battles=260)]
    for rules in [*cases, *(random_rules(rng) for _ in range(60))]:
        history = rng.choice([0, 0, 4])
        shares = war_env.Batch(rules, 8, view="cards", history=history)
        whole = war_env.Batch(rules, 8, history=history, **BYTES)
        space, masks = whole.games.layout.space(), shares.observe()[1]
        for _ in range(40):
            actions = random_legal(masks, numbers)
            got, expected = whole.step(actions), shares.step(actions)
            assert all(map(np.array_equal, got[1:], expected[1:]))
            assert space.contains(got.observations[0])
            fields = vars(war_env.decode(expected.observations, rules, "cards"))
            left = np.rint(fields["battles_left"] * rules.max_battles)
            fields["battles_left"] = np.minimum(left, 255)
            raw = np.concatenate([values.reshape(8, -1) for values in fields.values()], axis=1)
            assert np.array_equal(got.observations, raw), rules
            masks = got.masks
        assert np.array_equal(war_env.decode(got.observations, rules, "cards").pot, fields["pot"])


def test_the_largest_table_has_room():
    rules = war_env.rules("prisoners", players=8, ranks=63, suits=4, jokers=3, secret_order=True)
    assert layout(rules, "cards", 128, "uint8").size < MAX_SIZE


@pytest.mark.parametrize("view", ["cards", "counting"])
@pytest.mark.parametrize("deck", [(15, 4), (8, 8)])
def test_the_largest_table_that_simd_observes_has_room(deck, view):
    sizes = {"players": 8, "ranks": deck[0], "suits": deck[1], "face_down": 16}
    rules = war_env.rules("prisoners", secret_order=True, at_limit="most_cards", **sizes)
    assert layout(rules, view, 128).size <= MAX_SIMD_SIZE


def test_reused_arrays_follow_a_new_opponent_and_a_reset():
    envs = [gymnasium.make_vec(ID, 70, copy=copy, max_battles=20) for copy in (False, True)]
    for change in (lambda env: env.reset(seed=1), lambda env: env.set_opponent("counter")) * 2:
        assert_same(*map(change, envs))
        for _ in range(25):
            assert_same(*(env.step(np.full(70, 7)) for env in envs))


def test_every_door_takes_a_dtype():
    single = gymnasium.make(ID, view="cards", dtype=np.uint8)
    vector = gymnasium.make_vec(ID, 2, autoreset_mode="same_step", max_battles=5, **BYTES)
    for env in (single, vector, pickle.loads(pickle.dumps(vector))):
        assert env.observation_space.dtype == np.uint8
        assert env.observation_space.contains(env.reset(seed=1)[0])
    infos = {}
    while "final_obs" not in infos:
        infos = vector.step([1, 1])[4]
    assert infos["final_obs"][infos["_final_obs"]][0].dtype == np.uint8
    aec, parallel = war_env.env(**BYTES), war_env.parallel_env(**BYTES)
    aec.reset(seed=1)
    for seen in (aec.observe("player_0"), parallel.reset(seed=1)[0]["player_0"]):
        assert aec.observation_space("player_0").contains(seen)
        assert seen["observation"].dtype == np.uint8
    assert war_env.sb3_vec_env(n_envs=2, **BYTES).reset().dtype == np.uint8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dtype": "uint8"}, "needs view='cards'"),
        ({"dtype": "float64"}, "unknown dtype"),
        ({"dtype": None}, "dtype"),
        ({**BYTES, "ranks": 64}, "up to 255 cards, and this deck has 256"),
        ({"copy": "no"}, "copy"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        gymnasium.make_vec(ID, 2, **options)


def test_sb3_keeps_arrays_and_so_is_never_given_reused_ones():
    with pytest.raises(ValueError, match="SB3 keeps the arrays"):
        war_env.sb3_vec_env(copy=False)


def assert_same(got, expected):
    if isinstance(got, dict):
        assert got.keys() == expected.keys()
        got, expected = list(got.values()), [expected[key] for key in got]
    if isinstance(got, tuple | list) or getattr(got, "dtype", None) == np.dtype(object):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        assert np.array_equal(got, expected)


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
@pytest.mark.parametrize("opponent", ["random + counter", "trained", Lowest()])
def test_reused_arrays_hold_what_new_ones_do(mode, opponent):
    options = {"autoreset_mode": mode, "opponent": opponent}
    envs = [gymnasium.make_vec("war/Mini-v0", 8, copy=copy, **options) for copy in (False, True)]
    assert_same(*(env.reset(seed=1) for env in envs))
    rng, earlier = np.random.default_rng(0), None
    for step in range(60):
        actions = rng.integers(0, 5, 8)
        reused, new = (env.step(actions) for env in envs)
        assert_same(reused, new)
        assert earlier is None or (reused[0] is earlier[0] and new[0] is not earlier[1])
        earlier = reused[0], new[0]
        if step == 30:
            envs[0], earlier = pickle.loads(pickle.dumps(envs[0])), None


def test_an_error_leaves_reused_games_as_they_were():
    class Failing(Lowest):
        fails = False

        def act(self, observations, masks):
            if self.fails:
                raise RuntimeError("no move")
            return super().act(observations, masks)

    opponent = Failing()
    batch, twin = (war_env.Batch("mini", 64, opponent=o, copy=False) for o in (opponent, Lowest()))
    for _ in range(10):
        actions = np.ones(64, int)
        opponent.fails = True
        with pytest.raises(RuntimeError, match="no move"):
            batch.step(actions)
        opponent.fails = False
        assert_same((batch.illegal, *batch.observe()), (twin.illegal, *twin.observe()))
        assert_same(batch.step(actions), twin.step(actions))
