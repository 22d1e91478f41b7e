"""A whole game as events, words and a GIF."""

import pytest
from PIL import Image

import war_env


def test_the_story_is_what_was_seen_step_by_step():
    game = war_env.Game(war_env.rules("prisoners", max_battles=40), seed=2)
    seen = game.events
    while not game.over:
        game.apply(game.legal_actions()[-1])
        seen += game.events
    assert list(game.story()) == seen
    assert len(list(war_env.tell(game))) == game.battles


def test_a_story_ends_where_the_game_stood_when_it_was_asked_for():
    game = war_env.Game(seed=1)
    story, so_far = game.story(), game.events
    game.apply(game.legal_actions()[0])
    assert list(story) == so_far != list(game.story())


def test_a_gif_has_a_frame_for_each_battle_and_one_for_the_end():
    war_env.save_gif(war_env.play_game("classic", deal="A K Q / 2 3 4"), "game.gif", fps=10)
    with Image.open("game.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (4, 100)


def test_bad_arguments_are_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="must be a Game"):
        war_env.tell(war_env.env())
    with pytest.raises(ValueError, match="must be a Game"):
        war_env.save_gif("game.json", "game.gif")
    with pytest.raises(ValueError, match="view 'opne'"):
        war_env.save_gif(war_env.Game(), "game.gif", view="opne")
    assert not list(tmp_path.iterdir())
