import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium.wrappers import RecordVideo

import war_env
from tests.support import python


def started(preset="classic", deal=None, **options):
    env = war_env.env(preset, **options)
    env.reset(seed=0, options={"deal": deal})
    return env


def test_text_shows_the_story_and_the_view():
    assert started(deal=[[13, 2], [5, 7]], render_mode="ansi").render() == (
        "Battle 1: A v 6; seat 0 won\n"
        "> seat 0 [1] ?\n"
        "  seat 1 [1] ?\n"
        "  pot: A from seat 0, 6 from seat 1\n"
        "Seat 0 to order the pot (battles: 1, wars: 0)"
    )


@pytest.mark.parametrize(("view", "differs"), [("counting", False), ("open", True)])
def test_a_picture_shows_only_its_view(view, differs):
    deals = ([[13, 2], [5, 7]], [[13, 7], [5, 2]])
    first, second = (started(deal=d, view=view, render_mode="rgb_array").render() for d in deals)
    assert np.array_equal(first, second) != differs


@pytest.mark.parametrize("players", [2, 3, 5, 8])
def test_frames_keep_their_size_to_the_end(players):
    env = started("prisoners", players=players, ranks=4, max_battles=6, render_mode="rgb_array")
    frames = [env.render()]
    while not env.game.over:
        env.step(env.game.legal_actions()[-1])
        frames.append(env.render())
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {(frames[0].shape, "uint8")}
    assert not np.array_equal(frames[0], frames[-1])


def test_the_window_shows_the_picture_and_may_be_closed():
    env = started(render_mode="human")
    shown = pygame.surfarray.array3d(env._display._window._window.get_surface())
    assert np.array_equal(shown.swapaxes(0, 1), started(render_mode="rgb_array").render())
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(env.game.legal_actions()[0])
    assert env._display._window._window is None


@pytest.mark.parametrize(
    ("name", "options"), [("war/Mini-v0", {"max_battles": 5}), ("war/Casino-v0", {"decks": 1})]
)
def test_record_video(name, options, tmp_path):
    env = RecordVideo(gymnasium.make(name, render_mode="rgb_array", **options), str(tmp_path / "v"))
    env.reset(seed=0)
    while not any(env.step(1)[2:4]):
        pass
    env.close()
    assert (tmp_path / "v" / "rl-video-episode-0.mp4").stat().st_size > 5000


def test_a_vector_env_draws_each_game():
    envs = gymnasium.make_vec("war/Classic-v0", 2, render_mode="rgb_array")
    envs.reset(seed=0)
    first, second = envs.render()
    assert first.shape == second.shape
    assert not np.array_equal(first, second)


def test_pygame_is_needed_only_for_the_first_picture():
    code = """
import sys, gymnasium
sys.modules["pygame"] = None
env = gymnasium.make("war_env:war/Classic-v0", render_mode="rgb_array")
env.reset()
try:
    env.render()
except ImportError as error:
    print(error)
"""
    assert "'render' extra" in python(code)


def test_a_window_outlives_another_env_that_quits_pygame():
    code = """
import gc, gymnasium, pygame, war_env
def opened():
    env = war_env.env("mini", render_mode="human")
    env.reset(seed=0)
    return env
def cart_pole():
    other = gymnasium.make("CartPole-v1", render_mode="human")
    other.reset()
    other.close()
for disturb in (cart_pole, pygame.quit, pygame.display.quit):
    for restart in (pygame.init, pygame.display.init, opened, gc.collect):
        env, idle, dropped = opened(), opened(), opened()
        disturb()
        restart()
        env.render()
        idle.close()
        del dropped
        gc.collect()
        env.render()
        print(pygame.surfarray.array3d(env._display._window._window.get_surface()).any())
        env.close()
left_open = opened()
"""
    assert python(code).split()[-12:] == ["True"] * 12


def test_the_user_closes_one_window_of_two():
    envs = [started(render_mode="human") for _ in range(2)]
    windows = [env._display._window for env in envs]
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=windows[1]._window))
    envs[0].render()
    assert [window._window is None for window in windows] == [False, True]


def test_no_card_is_red_and_what_lay_face_down_shows_its_back():
    def picture(face_down):
        deal = "A K Q / A K J"
        env = started(deal=deal, face_down=face_down, view="open", render_mode="rgb_array")
        return env.render().astype(int)

    all_turned, with_backs = picture(0), picture(1)
    red, green, _ = all_turned.transpose(2, 0, 1)
    assert not (red > green + 100).any()
    backs = [(frame == (44, 72, 128)).all(axis=2).sum() for frame in (all_turned, with_backs)]
    assert backs[0] == 0
    assert backs[1] > 2000
