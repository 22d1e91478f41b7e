"""`war play`, in a real terminal."""

import os
import re
import termios

import gymnasium
import pexpect
import pytest

import war_env
from tests.support import WAR, war
from war_env.experiments.cli import play_screen as screen

DEAL = ["--deal", "A 3 K 9 / 6 8 2 J"]


def start(*options, until="> "):
    terminal = pexpect.spawn(WAR[0], [*WAR[1:], "play", *options], encoding="utf-8", timeout=240)
    terminal.delaybeforesend = None
    terminal.expect_exact(until)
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


PRIVATE = re.compile(r"\x1b\[\?1049h.*?\x1b\[2J\x1b\[H\x1b\[\?1049l", re.DOTALL)


def test_two_people_keep_their_orders_from_each_other():
    options = ["--preset", "secret", "--name", "Ann", "--against", "human:Ben", "--save", "a.json"]
    terminal = start(*DEAL, *options, until="Over to Ann")
    assert "Ann: Which card" in press(terminal, "6 ")  # only the space bar opens the screen
    assert press(terminal, "6", "Over to Ben").startswith("\r\n\x1b[2J\x1b[H\x1b[?1049l")
    assert "Ann put {A 6} under" in terminal.before
    assert "? ? {A 6}" in press(terminal, " ")
    press(terminal, "3", "Over to Ann")
    assert "? <6 A>" in press(terminal, " ")
    assert "? {8 3}" in terminal.before
    assert "\x1b[2J\x1b[H\x1b[?1049l" in press(terminal, "\x03", "Saved")
    assert war_env.load_replay("a.json").state.names == ["Ann", "Ben"]


def test_a_pick_among_prisoners_leaves_no_trace():
    def left_on_the_screen(pick):
        rules = ["--prisoners", "--seed", "0", "--against", "human", "--save", f"{pick}.json"]
        terminal = start("--deal", "A 3 K 9 4 / 6 8 2 J 5", *rules)
        shown = press(terminal, "6", "Over to Player 1")
        shown += press(terminal, " 0", "do you capture")
        shown += press(terminal, "3", "Over to Player 1")
        shown += press(terminal, f" {pick}", "Over to Player 2")
        terminal.close()
        return PRIVATE.sub("", shown)

    assert left_on_the_screen("0") == left_on_the_screen("6")


def test_the_table_view_leaves_nothing_to_look_up():
    terminal = start(*DEAL, "--view", "table", "--against", "high_first")
    assert "\x1b[?1049h" in terminal.before
    shown = press(terminal, "6").rpartition("\x1b[2J")[2]
    assert "high_first put 8 3 under" in shown
    shown = press(terminal, "k").rpartition("\x1b[2J")[2]
    assert not re.search("Battle [12]|in the pile:|will meet|8 3", shown)
    assert "in the pile" in shown
    terminal.close()


def test_a_game_without_decisions_is_turned_card_by_card():
    terminal = start("--preset", "bettelmann", "--deal", "A 7 K 9 / 8 Q 9 J")
    assert "Battle" not in terminal.before
    assert "Battle 1: A v 8; you won\r\n  Cards: 5 for you, 3 for counter" in press(terminal, " ")
    assert "Battle 2" not in terminal.before
    assert "Battle 2: 7 v Q" in press(terminal, "\r")
    assert "Cards at the end: 4 for you, 4 for counter" in press(terminal, "r", "[y/n]")
    terminal.close()


def test_a_pipe_need_not_turn_the_cards():
    assert "Cards at the end" in war("play", "--preset", "bettelmann", input="y\n").stdout
    assert war_env.load_replay("war-replay-1.json").state.names == ["human", "counter"]


@pytest.mark.parametrize(("ranks", "wars"), [(13, 1), (63, 4)])
def test_every_action_has_a_key_of_its_own(ranks, wars):
    rules = war_env.rules(ranks=ranks, suits=8, jokers=2, prisoners=True, face_down=16)
    every_rank = [ranks + 1, *range(1, ranks + 1), *range(1, ranks + 1)][: 17 * wars]
    game = war_env.Game(rules, deal=[[*every_rank, 3], [*every_rank, 2]])
    keys = screen.keys_for(game)
    assert sorted(keys.values()) == game.legal_actions() == list(range(ranks + 2))
    assert all(len(key) == 1 and key.lower() not in "hugx" for key in keys)


def test_the_hint_values_every_choice_and_does_not_peek():
    def hint(deal, *actions):
        game = war_env.Game(war_env.rules("secret", ranks=5, suits=2), deal=deal)
        for action in actions:
            game.apply(action)
        return screen.hint(game)

    seen = hint("K 10 A Q / J Q 10 K", 2)
    assert seen == hint("K 10 Q A / J Q K 10", 4)
    assert sorted(re.findall(r"[+-]\d\.\d\d for (\w+)", seen)) == ["10", "Q"]


def test_casino_war_deals_the_shoe_of_the_env():
    env = gymnasium.make("war/Casino-v0", decks=1, stream="evaluation")
    keys, winnings, is_over = "h", 0, False
    observation, _ = env.reset(seed=3)
    while not is_over:
        keys += "w" if observation[1] else "t"
        observation, reward, is_over, _, info = env.step(1)
        winnings += reward
    shown = war("casino", "--play", "--decks", 1, "--seed", 3, input=keys).stdout
    assert "a bet on a tie pays -0.353" in shown  # 11 * 3/51 - 1
    assert ", war: " in shown
    assert shown.endswith(f"Winnings after {info['hands']} hands: {winnings:+g}\n")
    assert "1 hand: -0.5" in war("play", "--preset", "casino", "--seed", 1, input="d").stdout
    assert "no --jokers" in war("play", "--preset", "casino", "--jokers", 2, check=False).stderr
