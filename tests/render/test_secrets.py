"""Text and pictures show a seat no order that is secret from it."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import war_env
from war_env.render.display import draw
from war_env.render.scene import scene_of
from war_env.render.text import describe

DEAL = "K 2 9 / 5 8 3"


def shown(game, view, side=None):
    scene = scene_of(game, view, side)
    return describe(scene), draw(scene).tobytes()


def after(*actions, deal=DEAL):
    game = war_env.Game("secret", deal=deal)
    for action in actions:
        game.apply(action)
    return game


def test_a_rival_sees_a_packet_and_its_owner_the_order():
    assert describe(scene_of(after(4), "counting")).splitlines()[:4] == [
        "Battle 1: seat 0 put {K 5} under",
        "Battle 2: 2 v 8; seat 1 won",
        "  seat 0 [3] ? {K 5}",
        "> seat 1 [1] ?",
    ]
    assert "> seat 0 [2] <5 K>\n  seat 1 [2] {8 2}" in describe(scene_of(after(4, 1), "cards"))


@pytest.mark.parametrize("view", ["table", "cards", "counting", "open"])
def test_two_orders_look_alike_until_a_card_tells_them_apart(view):
    first, second = after(4), after(12)
    for alike in (view != "open", view != "open", False):
        ones, others = shown(first, view, 1), shown(second, view, 1)
        assert (ones[0] == others[0], ones[1] == others[1]) == (alike, alike)
        for game in (first, second):
            game.apply(game.legal_actions()[0])


def test_the_owner_sees_the_difference():
    ones, others = shown(after(4, 1), "counting"), shown(after(12, 1), "counting")
    assert (ones[0] != others[0], ones[1] != others[1]) == (True, True)


def test_an_unfinished_order_does_not_show():
    deal = "5 2 A 7 / 5 3 K 8"
    games = [after(*actions, deal=deal) for actions in ((), (1,), (13, 4))]
    assert len({shown(game, "counting", 1) for game in games}) == 1
    assert len({shown(game, "counting") for game in games}) == 3


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_gymnasium_envs_take_the_learners_side(mode):
    frames = []
    for opponent in ("low_first", "high_first"):
        settings = {"opponent": opponent, "seat": 1, "render_mode": mode}
        env, envs = (
            gymnasium.make("war/Secret-v0", **settings),
            gymnasium.make_vec("war/Secret-v0", 4, **settings),
        )
        env.reset(seed=0, options={"deal": DEAL})
        envs.reset(seed=0)
        frames.append([env.render(), *envs.render()])
    assert np.array_equal(*frames)
    assert mode != "ansi" or sum("{" in text for text in frames[0]) >= 2


@pytest.mark.parametrize(("view", "alike"), [("counting", True), ("open", False)])
def test_a_gif_shows_what_all_know(view, alike):
    for name, action in (("a.gif", 4), ("b.gif", 12)):
        war_env.save_gif(after(action, 1), name, view)
    assert (Path("a.gif").read_bytes() == Path("b.gif").read_bytes()) == alike
