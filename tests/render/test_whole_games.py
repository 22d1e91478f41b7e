"""A whole game as events, words and a GIF."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import war_env
from tests.support import any_rules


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


@pytest.mark.parametrize(
    ("changes", "deal", "told"),
    [
        ({}, "5 2 9 3 A / 5 4 9 6 K", "5 v 5, war: (2) 9 v (4) 9, war: (3) A v (6) K; seat 0 won"),
        ({"face_down": 0}, "5 A / 5 K", "5 v 5, war: A v K; seat 0 won"),
        ({"automatic_war": True}, "2 3 A / 5 4 K", "2 v 5, war: (3) A v (4) K; seat 0 won"),
        ({}, "5 2 3 / 5", "5 v 5; too few cards for a war; seat 0 won"),
        ({"players": 3}, "A / A / 2 3", "A v A v 2; too few cards for a war; seat 2 won"),
    ],
)
def test_a_war_is_called_a_war(changes, deal, told):
    game = war_env.Game(war_env.rules(**changes), deal=deal)
    assert next(war_env.tell(game)).startswith(f"Battle 1: {told}")


@settings(max_examples=80)
@given(any_rules(), st.integers(0, 99))
def test_as_many_wars_are_told_as_were_fought(rules, seed):
    game = war_env.play_game(war_env.rules(rules, max_battles=30), "random", seed)
    text = "\n".join(war_env.tell(game))
    assert text.count("war:") + text.count("too few cards") == game.wars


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
