import contextlib
import json
import os
import tracemalloc
from pathlib import Path

import gymnasium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import war_env
from tests.support import any_rules, position, war, war_json
from war_env.experiments.cli import replay


@settings(max_examples=60)
@given(any_rules(), st.integers(0, 99))
def test_any_game_comes_back_as_it_was(rules, seed):
    game = war_env.play_game(rules, "random", seed, index=3)
    war_env.save_replay(game, "game.json")
    again = war_env.load_replay("game.json")
    assert (position(again), again.payoffs) == (position(game), game.payoffs)


def test_a_game_in_a_gymnasium_env_is_saved_with_its_opponents_actions():
    env = gymnasium.make("war/Prisoners-v0", opponent=["counter", "search:rollouts=1"])
    env.reset(seed=1)
    for _ in range(20):
        env.step(5)
    war_env.save_replay(env.unwrapped.game, "game.json")
    assert position(war_env.load_replay("game.json")) == position(env.unwrapped.game)


def test_a_game_of_a_run_is_saved_by_its_index():
    war("simulate", "counter", "random", "--seed", 2, "--index", 7, "--save-replay", "a.json")
    war("compare", "random", "counter", "--seed", 2, "--index", 15, "--save-replay", "b.json")
    assert Path("a.json").read_text() == Path("b.json").read_text()
    battles = war_env.simulate("classic", ["counter", "random"], 8, 2).battles[7]
    assert war_json("replay", "a.json")["battles"] == battles


def test_a_replay_is_told_and_drawn():
    war_env.save_replay(war_env.play_game("classic", "low_first", deal="A K / 2 3"), "game.json")
    assert war("replay", "game.json").stdout.splitlines()[3:] == [
        "Battle 1: A v 2; seat 0 won; seat 0 put 2 A under",
        "Battle 2: K v 3; seat 0 won; seat 0 put 3 K under; seat 0 won the game",
    ]
    war("replay", "game.json", "--gif", "game.gif")
    with Image.open("game.gif") as gif:
        assert gif.n_frames == 3


@pytest.mark.parametrize(
    "command",
    ["simulate --save-replay", "compare --save-replay", "play --save", "replay game.json --gif"],
)
def test_a_file_of_another_kind_is_never_overwritten(command):
    war_env.save_replay(war_env.Game(), "game.json")
    Path("notes").write_text("mine")
    assert "left alone" in war(*command.split(), "notes", check=False).stderr
    assert Path("notes").read_text() == "mine"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": [1, 7]}, "step 2 does not fit the rules: action 7 is not legal"),
        ({"actions": [1, 2, 3]}, "step 3 does not fit the rules: the game is over"),
        ({"actions": ["A"]}, "step 1 does not fit"),
        ({"actions": None}, "'actions' is missing"),
        ({"rules": {"ranks": 3}}, "must be a whole number from 1 to 3"),
        ({"stream": []}, "unknown stream"),
        ({"format": 2}, "from a later war-env"),
        ({"notes": " " * 5_000_000}, "larger than the limit"),
    ],
)
def test_a_wrong_replay_is_refused(changes, message):
    war_env.save_replay(war_env.Game(deal="A K / 2 3"), path := Path("game.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(ValueError, match=f"game.json.*{message}"):
        war_env.load_replay(path)


def test_saving_and_telling_take_memory_that_does_not_grow_with_the_game():
    def peak(battles):
        rules = war_env.rules(ranks=1, suits=64, out_of_cards="restart", max_battles=battles)
        game = war_env.play_game(rules)
        tracemalloc.start()
        war_env.save_replay(game, "game.json")
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
            for as_json in (False, True):
                replay.command(Path("game.json"), as_json=as_json)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(1)
    assert peak(300) < peak(10) + 200_000
