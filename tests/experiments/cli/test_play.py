"""`war play`, in a real terminal."""

import os
import termios

import pexpect
import pytest

import war_env
from tests.support import WAR, war

DEAL = ["--deal", "A 3 K 9 / 6 8 2 J"]


def start(*options):
    terminal = pexpect.spawn(WAR[0], [*WAR[1:], "play", *options], encoding="utf-8", timeout=240)
    terminal.delaybeforesend = None
    terminal.expect_exact("> ")
    return terminal


def press(terminal, key, then="> "):
    terminal.send(key)
    terminal.expect_exact(then)
    return terminal.before


def test_a_game_with_a_wrong_key_a_hint_an_undo_and_a_stand_in():
    terminal = start(*DEAL, "--against", "high_first", "--max-battles", "200")
    assert "[6] 6  [a] A" in terminal.before
    assert "That key does nothing here" in press(terminal, "7")
    assert "That key does nothing here" in press(terminal, "\x1b[A")
    assert "nothing to undo" in press(terminal, "u")
    assert "Search would choose" in press(terminal, "h")
    told = press(terminal, "A")
    assert "you put A 6 under" in told
    assert "Battle 2: 3 v 8; high_first won; high_first put 8 3 under" in told
    assert "Back to battle 1" in press(terminal, "u")
    assert "you put 6 A under" in press(terminal, "6")
    assert "the game" in press(terminal, "g", "[y/n]")
    press(terminal, "y", "Saved")
    assert terminal.wait() == 0
    assert war_env.load_replay("war-replay-1.json").over
    assert war_env.load_replay("war-replay-1.json", 1).piles[0][-2:] == [5, 13]


@pytest.mark.parametrize(("key", "status"), [("\x03", 130), ("\x04", 0), ("x", 0)])
def test_leaving_offers_the_replay_and_restores_the_terminal(key, status):
    terminal = start(*DEAL)
    assert not termios.tcgetattr(terminal.child_fd)[3] & (termios.ECHO | termios.ICANON)
    press(terminal, "6")
    press(terminal, key, "[y/n]")
    press(terminal, "y", "Saved")
    assert terminal.wait() == status
    modes = termios.tcgetattr(terminal.child_fd)[3]
    assert modes & termios.ECHO
    assert modes & termios.ICANON
    assert war_env.load_replay("war-replay-1.json").battles == 3


def test_keys_may_come_from_a_pipe_and_its_end_loses_nothing():
    shown = war("play", "--deal", "A 2 / 3 4", "--against", "low_first", input="a\n").stdout
    assert "In the order you put them, they will meet:" in shown
    assert os.listdir() == ["war-replay-1.json"]
