import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

import war_env
from tests.support import Lowest, position, random_legal
from war_env.agents import load
from war_env.ruleset import env_id

IDS = [*map(env_id, war_env.PRESETS), "war/Casino-v0"]
TO_CHECK = [(name, {}) for name in IDS] + [(name, {"view": "cards"}) for name in IDS[:-1]]


@pytest.mark.filterwarnings("error", "ignore:.*pkg_resources")
@pytest.mark.parametrize(("name", "options"), TO_CHECK)
def test_gymnasium_checker(name, options):
    check_env(gymnasium.make(f"war_env:{name}", **options).unwrapped)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_sync_vectorisation(name):
    envs = gymnasium.make_vec(name, 2, vectorization_mode="sync")
    envs.reset(seed=0)
    for _ in range(30):
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space


def trajectory(envs, steps=120):
    rng, (observations, infos) = np.random.default_rng(0), envs.reset(seed=[4, 5, 6])
    seen = [observations]
    for _ in range(steps):
        *results, infos = envs.step(random_legal(infos["action_mask"], rng))
        seen += [*results, infos["action_mask"], infos["seat"]]
        if "final_obs" in infos:
            seen += [*infos["final_obs"][infos["_final_obs"]], infos["final_info"]["seat"]]
    envs.close()
    return seen


def assert_same_trajectory(first, second):
    assert len(first) == len(second)
    for own, other in zip(first, second, strict=True):
        np.testing.assert_allclose(own, other, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("context", ["fork", "spawn", "forkserver"])
def test_async_vectorisation_plays_the_same_games(context):
    name, options = "war_env:war/Mini-v0", {"vector_kwargs": {"context": context}}
    native = trajectory(gymnasium.make_vec(name, 3, threads=2))
    assert_same_trajectory(native, trajectory(gymnasium.make_vec(name, 3, "async", **options)))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    ("preset", "options"),
    [
        ("mini", {}),
        ("mini", {"opponent": "exact", "seat": 1, "max_battles": 9}),
        ("classic", {"opponent": "trained", "view": "table", "history": 6, "max_battles": 40}),
        ("prisoners", {"opponent": ["counter", Lowest()], "ranks": 3, "reward": "cards"}),
        ("four_player", {"ranks": 4, "winnings": "reshuffle", "prisoners": True, "seat": 2}),
        ("four_player", {"ranks": 3, "reward": "cards", "view": "open"}),
        ("bettelmann", {}),
    ],
)
def test_the_native_vector_env_plays_the_games_of_single_envs(preset, options, mode):
    name, same = env_id(preset), {"autoreset_mode": mode}
    native = gymnasium.make_vec(name, 3, **same, **options)
    singles = gymnasium.make_vec(name, 3, "sync", vector_kwargs=same, **options)
    assert_same_trajectory(trajectory(native), trajectory(singles))


@pytest.mark.parametrize("preset", ["mini", "three_cards", "prisoners"])
def test_the_single_env_plays_the_games_of_the_aec_env(preset):
    single = gymnasium.make(env_id(preset), opponent="counter", history=2)
    aec, counter, rng = war_env.env(preset, history=2), load("counter"), np.random.default_rng(0)
    seats = set()
    for seed in range(12):
        options = {"deal": war_env.Game(preset, 100 + seed).state.start.piles(0)}
        observation, info = single.reset(seed=seed, options=options)
        aec.reset(seed=seed, options=options)
        seat, ended = info["seat"], False
        seats.add(seat)
        while not ended:
            while aec.game.player not in (seat, None):
                aec.step(counter.decide(aec.game))
            action = random_legal(info["action_mask"], rng)
            if not aec.game.over:
                assert np.array_equal(aec.observe(f"player_{seat}")["observation"], observation)
                aec.step(action)
            observation, reward, terminated, truncated, info = single.step(action)
            ended = terminated or truncated
        while not aec.game.over:
            aec.step(counter.decide(aec.game))
        assert reward == aec.game.payoffs[seat]
    assert seats == set(range(aec.rules.players))


def test_the_episode_ends_as_soon_as_the_learner_is_out():
    env = gymnasium.make("war/ThreePlayer-v0", seat=0)
    env.reset(options={"deal": [[1], [9, 2, 12, 3], [5, 7, 4, 13]]})
    assert env.step(0)[1:4] == (-0.5, True, False)
    assert env.unwrapped.game.battles == 1
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_a_copy_goes_on_alike():
    env = gymnasium.make("war/Prisoners-v0")
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    steps = [twin.step(3)[0] for _ in range(10)]
    assert all(np.array_equal(env.step(3)[0], expected) for expected in steps)


class Unreliable(Lowest):
    answer = None

    def act(self, observations, masks):
        return super().act(observations, masks) if self.answer is None else self.answer(masks)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda masks: "three", "must have shape"),
        (lambda masks: np.full(len(masks), 1.5), "must be integers"),
        (lambda masks: np.full(len(masks), 99), "from 0 to 13"),
        (lambda masks: np.zeros(len(masks), int), "illegal action 0"),
    ],
)
def test_an_opponent_that_answers_rubbish_leaves_every_game_as_it_was(answer, message):
    opponent = Unreliable()
    envs, twins = (gymnasium.make_vec(IDS[0], 16, opponent=each) for each in (opponent, Lowest()))
    single = gymnasium.make(IDS[0], opponent=opponent, seat=0)
    actions = envs.reset(seed=0)[1]["action_mask"].argmax(axis=1)
    twins.reset(seed=0)
    single.reset(options={"deal": [[13, 2], [5, 7]]})
    before, opponent.answer = position(single.unwrapped.game), answer
    for step in (lambda: envs.step(actions), lambda: single.step(5)):
        with pytest.raises(ValueError, match=message):
            step()
    opponent.answer = None
    assert np.array_equal(envs.step(actions)[0], twins.step(actions)[0])
    assert position(single.unwrapped.game) == before


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1, 2], "shape"),
        ([[1], [2], [3]], "shape"),
        ([1.0, 2.0, 3.0], "integers"),
        ([1, 2, 14], "not 14"),
        ([1, -2, 3], "not -2"),
        ([0, 0, 0], "not legal in env 0"),
    ],
)
def test_wrong_actions_leave_every_game_as_it_was(actions, message):
    envs = gymnasium.make_vec(IDS[0], 3, strict=True)
    with pytest.raises(ResetNeeded):
        envs.step([1, 1, 1])
    observations = envs.reset(seed=0)[0]
    with pytest.raises(ValueError, match=message):
        envs.step(actions)
    assert np.array_equal(envs.games.observe()[0], observations)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_envs": 10**10}, "number of envs"),
        ({"num_envs": 4_000_000, "ranks": 64, "suits": 8, "players": 8}, "would need"),
        ({"opponent": "trained", "ranks": 12}, "no `trained` agent"),
        ({"opponent": war_env.FunctionPolicy(min, "peace")}, "made for other rules"),
        ({"opponent": ["random", "random"]}, "number of agents must be 1"),
        ({"seat": 2}, "seat must be"),
        ({"veiw": "open"}, "Did you mean 'view'"),
        ({"reward": "dense"}, "unknown reward"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make_vec(IDS[0], **options)
    if "num_envs" not in options:
        with pytest.raises(ValueError, match=message):
            gymnasium.make(IDS[0], **options)


def test_a_vector_env_that_was_refused_can_be_closed():
    kind = type(gymnasium.make_vec(IDS[0]))
    half_made = kind.__new__(kind)
    with pytest.raises(ValueError, match="unknown reward"):
        half_made.__init__(reward="dense")
    half_made.close()
    assert half_made.closed


def test_the_largest_rules_work_through_every_interface(tmp_path):
    rules = war_env.rules(players=8, ranks=64, suits=8, prisoners=True, face_down=16, max_battles=9)
    fields, rng = vars(rules), np.random.default_rng(0)
    agents = ["search:rollouts=1", "counter", "hoarder", Lowest(), *["random"] * 4]
    assert war_env.simulate(rules, agents, 2).battles.max() <= 9
    war_env.save_replay(game := war_env.play_game(rules, agents), tmp_path / "game.json")
    assert position(war_env.load_replay(tmp_path / "game.json")) == position(game)
    aec = war_env.env(rules, "open", "rgb_array", history=128)
    aec.reset(seed=0)
    while not aec.game.over:
        aec.step(random_legal(aec.last()[0]["action_mask"], rng))
    assert aec.render().ndim == 3
    single, vector = gymnasium.make(IDS[0], **fields), gymnasium.make_vec(IDS[0], 2, **fields)
    assert np.array_equal(single.reset(seed=4)[0], vector.reset(seed=4)[0][0])
    assert single.step(64)[1] == vector.step([64, 64])[1][0]
    assert war_env.Batch(rules, 2).step([0, 64]).rewards.shape == (2, 8)
