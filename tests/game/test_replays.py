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
    game = war_env.play_game("classic", ["low_first", "random"], deal="A K / 2 3")
    war_env.save_replay(game, "game.json")
    assert war("replay", "game.json").stdout.splitlines()[1:] == [
        "seat 0 (low_first): A K",
        "seat 1 (random): 2 3",
        "Battle 1: A v 2; low_first won; low_first put 2 A under",
        "Battle 2: K v 3; low_first won; low_first put 3 K under; low_first won the game",
        "Cards at the end: 4 for low_first, 0 for random",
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
        ({"names": ["Ann"]}, "names must be a list of 2 texts"),
        ({"names": ["Ann", 7]}, "names must be a list of 2 texts"),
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


def test_names_are_kept_whole_and_shown_as_text(capsys):
    names = ["\x1b[2J{0}\x00\nAnn\ud800", "战争" * 5000]
    war_env.save_replay(war_env.play_game("classic", deal="A / 2"), "game.json", names)
    war_env.save_replay(war_env.load_replay("game.json"), "again.json")
    replay.command(Path("again.json"), as_json=True)
    assert json.loads(capsys.readouterr().out)["names"] == names
    replay.command(Path("again.json"))
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == r"seat 0 (\x1b[2J{0}\x00 Ann\ud800): A"
    assert all(line.isprintable() and len(line) < 150 for line in lines)
    war_env.save_gif(war_env.load_replay("game.json"), "named.gif")
    war_env.save_replay(war_env.load_replay("game.json"), "game.json", ["Ann", "Ben"])
    war_env.save_gif(war_env.load_replay("game.json"), "other.gif")
    assert Path("named.gif").read_bytes() != Path("other.gif").read_bytes()
    with pytest.raises(ValueError, match="past the limit"):
        war_env.save_replay(war_env.Game(), "long.json", ["a" * 5_000_000, "b"])


def test_a_replay_is_told_with_its_secret_orders(capsys):
    war_env.save_replay(war_env.play_game("secret", "low_first", deal="A / 2"), "game.json")
    replay.command(Path("game.json"))
    assert "low_first 0 put 2 A under" in capsys.readouterr().out
    replay.command(Path("game.json"), as_json=True)
    events = json.loads(capsys.readouterr().out)["events"]
    assert [event["ranks"] for event in events if event["kind"] == "put"] == [[1], [13]]


@pytest.mark.parametrize("limit", [5, 3_000_000])
def test_a_game_that_ends_by_counting_cards_keeps_its_limit(limit):
    game = war_env.play_game(war_env.rules(at_limit="most_cards", max_battles=limit))
    war_env.save_replay(game, "game.json")
    again = war_env.load_replay("game.json")
    assert (again.rules, again.winners, again.truncated) == (game.rules, game.winners, False)


def test_a_replay_that_would_run_past_the_limit_is_refused(monkeypatch):
    rules = war_env.rules(winnings="reshuffle", at_limit="most_cards")
    war_env.save_replay(war_env.Game(rules), "game.json")
    monkeypatch.setattr("war_env.game.replays.MAX_REPLAY_BATTLES", 9)
    with pytest.raises(ValueError, match="at most 9 battles"):
        war_env.load_replay("game.json")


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
