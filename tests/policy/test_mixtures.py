import pickle

import gymnasium
import numpy as np
import pytest

import war_env
from tests.batch.test_batch import Remembering
from tests.support import Lowest, same_results
from war_env.agents import exploitability, load
from war_env.policy.spec import Part, parts_of, spelt


@pytest.mark.parametrize("second", ["low_first", Lowest()])
def test_each_game_is_that_of_one_member_in_its_share(second):
    def play(agent, **options):
        return war_env.simulate("classic", [agent, "random"], 4000, **options)

    mixed, members = play({"counter": 3, second: 1}), [play("counter"), play(second)]
    first, other = (own.battles == mixed.battles for own in members)
    assert (first | other).all()
    assert first[first != other].mean() == pytest.approx(0.75, abs=0.025)
    assert same_results(mixed, play("3*counter + low_first", threads=3))
    game = war_env.play_game("classic", [{"counter": 3, second: 1}, "random"], index=77)
    assert game.battles == mixed.battles[77]


def test_seats_draw_apart_and_decide_agrees_with_the_kernel():
    mixture, lengths = load("high_first + low_first"), []
    for index in range(60):
        game = war_env.Game(war_env.rules("mini", max_battles=30), index=index)
        while not game.over:
            game.apply(mixture.decide(game))
        lengths.append(game.battles)
    assert lengths == [war_env.play_game(game.rules, mixture, index=i).battles for i in range(60)]
    alike = [war_env.simulate(game.rules, name, 60).battles for name in ("high_first", "low_first")]
    assert ((lengths != alike[0]) & (lengths != alike[1]) & (np.array(lengths) < 30)).any()


def test_info_names_the_member_at_every_interface():
    options = {"opponent": {"high_first": 1, "counter": 0, "low_first": 2}, "stream": "training"}
    single = gymnasium.make("war/Classic-v0", **options)
    met = [single.reset(seed=None if index else 0)[1]["opponent"] for index in range(30)]
    assert set(met) == {0, 2}
    assert (
        gymnasium.make_vec("war/Classic-v0", 30, **options).reset(seed=0)[1]["opponent"].tolist()
        == met
    )
    (sb3 := war_env.sb3_vec_env("classic", 30, **options)).reset()
    assert [info["opponent"] for info in sb3.reset_infos] == met
    member = gymnasium.make("war/Classic-v0", opponent="low_first", stream="training")
    for env in (single, member):
        env.reset(seed=0)
        for _ in range(met.index(2)):
            env.reset()
    assert all(np.array_equal(single.step(1)[0], member.step(1)[0]) for _ in range(20))


class Recalling(Remembering):
    history = 4


@pytest.mark.parametrize(("old", "new"), [("counter", Recalling), (Remembering, "high_first")])
def test_a_new_opponent_plays_from_each_rows_next_game_on(old, new):
    def batch_against(agent):
        agent = agent if isinstance(agent, str) else agent()
        return war_env.Batch(war_env.rules("mini", max_battles=25), 8, opponent=agent), agent

    (changed, _), (before, _) = batch_against(old), batch_against(old)
    new_agent = new if isinstance(new, str) else new()
    changed.set_opponent(new_agent)
    changed, going, firsts = pickle.loads(pickle.dumps(changed)), np.ones(8, bool), {}
    while going.any():
        steps = [batch.step(np.ones(8, int)) for batch in (changed, before)]
        ended = (steps[0].terminated | steps[0].truncated) & going
        going &= ~ended
        assert np.array_equal(steps[0].observations[going], steps[1].observations[going])
        firsts |= {row: steps[0].observations[row] for row in np.flatnonzero(ended)}
    after = batch_against(new)[0]
    assert np.array_equal([firsts[row] for row in range(8)], after.reset()[0])
    assert all(map(np.array_equal, changed.reset(seed=5), after.reset(seed=5)))
    changed.step(np.ones(8, int))
    assert bool(changed.games._seating.choosers) == (new is Recalling)


def test_every_door_changes_its_opponent():
    def interfaces(opponent):
        options = {"opponent": opponent, "seat": 0}
        yield (env := gymnasium.make("war/Classic-v0", **options)), env.unwrapped.set_opponent
        envs = gymnasium.make_vec("war/Classic-v0", 2, "sync", **options)
        yield envs, lambda agent: envs.set_attr("opponent", agent)
        yield (env := gymnasium.make_vec("war/Classic-v0", 2, **options)), env.set_opponent
        sb3 = war_env.sb3_vec_env("classic", 2, **options)
        yield sb3, lambda agent: sb3.set_attr("opponent", agent)

    def seen(env):
        env.seed(1) and env.reset() if hasattr(env, "env_method") else env.reset(seed=1)
        action = np.ones(getattr(env, "num_envs", ()), int)
        return np.array([env.step(action)[0] for _ in range(10)])

    for (env, change), (expected, _) in zip(
        interfaces("random"), interfaces("trained"), strict=True
    ):
        assert not np.array_equal(seen(env), seen(expected))
        with pytest.raises(ValueError, match="unknown agent"):
            change("traind")
        change("trained")
        assert np.array_equal(seen(env), seen(expected))
    with pytest.raises(ValueError, match="no opponent"):
        war_env.Batch("mini", 2).set_opponent("random")


def test_epsilon_is_the_chance_of_any_legal_action():
    batch = war_env.Batch("classic", 8000)
    two_cards = batch.observe()[1].sum(axis=1) == 2
    slipped = load("high_first:epsilon=0.3").decide(batch) != load("high_first").decide(batch)
    assert slipped[two_cards].mean() == pytest.approx(0.15, abs=0.015)
    results = [war_env.simulate("mini", "counter:epsilon=0.2", 3000, threads=n) for n in (1, 3)]
    assert same_results(*results)
    small = war_env.rules(ranks=3, suits=2)
    assert 0 < exploitability(small, "exact:epsilon=0.2") < exploitability(small, "exact:epsilon=1")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("3*counter + random", [(3, "counter", {}), (1, "random", {})]),
        (".:epsilon=0.1 + random", [(1, ".", {"epsilon": 0.1}), (1, "random", {})]),
        ("counter+random", [(1, "counter", {}), (1, "random", {})]),
        ("counter:memory=3+0.5*random", [(1, "counter", {"memory": 3}), (0.5, "random", {})]),
        ("m:Net:path=a+b.zip,lr=1e+3", [(1, "m:Net", {"path": "a+b.zip", "lr": 1000.0})]),
        (r"m:Net:path=C:\a.zip,Fast=true", [(1, "m:Net", {"path": r"C:\a.zip", "Fast": True})]),
        ("search: rollouts = 2 : view=open,", [(1, "search", {"rollouts": 2, "view": "open"})]),
    ],
)
def test_names_are_read_and_spelt_back(text, parts):
    assert parts_of(text) == parts_of(spelt(parts_of(text))) == [Part(*part) for part in parts]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ({}, "above 0"),
        ({"counter": 0}, "above 0"),
        ({"counter": -1, "random": 2}, "weight of counter"),
        ({"counter": float("nan")}, "weight of counter"),
        ({"counter": "3"}, "weight of counter"),
        ("counter +", "missing"),
        ("counter + randm", "Did you mean 'random'"),
        ("counter:epsilon=2", "epsilon must be a number from 0 to 1"),
        ("counter:temperature=1", "unknown setting"),
        ("counter:memory=1,memory=2", "two values"),
        (" + ".join(["random"] * 2000), "members"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_names_are_refused(agent, cause):
    with pytest.raises(ValueError, match=cause):
        load(agent)
