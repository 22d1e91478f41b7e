"""What libraries such as TorchRL expect of a Gymnasium env, beyond its checker."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import war_env

ID = "war/Mini-v0"


def native_and_sync(mode, **options):
    return (
        gymnasium.make_vec(ID, 3, autoreset_mode=mode, **options),
        gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **options),
    )


@pytest.mark.parametrize("name", [ID, "war/Casino-v0"])
def test_an_unknown_keyword_is_a_type_error_in_pythons_words_and_a_value_error(name):
    for make in (gymnasium.make, gymnasium.make_vec):
        with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
            make(name, frameskip=1)
        assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_vector_env_answers_call_and_get_attr_as_gymnasiums_own(mode):
    native, sync = native_and_sync(mode, render_mode="ansi")
    for envs in (native, sync):
        envs.reset(seed=[4, 5, 6])
        envs.set_attr("level", [1, 2, 3])
        envs.set_attr("name", "all")
    assert native.autoreset_mode is mode
    for name in ("seat", "rules", "action_space", "observation_space", "level", "name"):
        assert native.get_attr(name) == sync.get_attr(name)
    assert np.array_equal(native.call("action_masks"), sync.call("action_masks"))
    assert native.call("render") == native.render()


def test_get_attr_gives_each_env_its_own_rules():
    envs = gymnasium.make_vec(ID, 4, preset=["classic", "peace"], view="cards")
    assert envs.get_attr("rules") == (war_env.rules(),) * 2 + (war_env.rules("peace"),) * 2


@pytest.mark.parametrize(
    "change",
    [
        lambda envs: envs.set_attr("opponent", "counter"),
        lambda envs: envs.set_attr("opponent", ["counter"] * 3),
        lambda envs: envs.call("set_opponent", "counter"),
    ],
)
def test_set_attr_and_call_change_the_native_vector_envs_opponent(change):
    def first_observations(envs):
        return [envs.reset(seed=0)[0]] + [envs.step([1, 1, 1])[0] for _ in range(20)]

    changed, unchanged = (gymnasium.make_vec("war/Classic-v0", 3) for _ in range(2))
    change(changed)
    expected = first_observations(gymnasium.make_vec("war/Classic-v0", 3, opponent="counter"))
    assert np.array_equal(first_observations(changed), expected)
    assert not np.array_equal(first_observations(unchanged), expected)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda envs: envs.set_attr("view", "open"), "is fixed"),
        (lambda envs: envs.set_attr("oponent", "counter"), "Did you mean 'opponent'"),
        (lambda envs: envs.set_attr("opponent", ["counter", "random"]), "the same in all"),
        (lambda envs: envs.set_attr("level", [1, 2, 3]), "each of 2 envs"),
        (lambda envs: envs.set_attr("num_envs", 5), "cannot be set"),
        (lambda envs: envs.call("reset"), "on the vector env"),
    ],
)
def test_what_the_native_vector_env_cannot_do_for_each_env_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(gymnasium.make_vec(ID, 2))


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
@pytest.mark.parametrize("key", ["illegal", "cut"])
def test_a_last_steps_flags_are_where_gymnasiums_own_vector_env_puts_them(key, mode):
    native, sync = native_and_sync(mode, max_battles=6)
    for envs in (native, sync):
        envs.reset(seed=[4, 5, 6])
    flagged_endings = 0
    for _ in range(30):
        (*_, terminated, truncated, own), other = native.step([0] * 3), sync.step([0] * 3)[4]
        assert own[key].tolist() == other[key].tolist()
        own, other = own.get("final_info", own), other.get("final_info", other)
        assert own[key].tolist() == other[key].tolist()
        flagged_endings += (own[key] & (terminated | truncated)).sum()
    assert flagged_endings > 0
