"""Deals are read from lists, text and files, and wrong ones are refused."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import war_env
from tests.support import any_rules, deals
from war_env.game.cards import face

CLASSIC = war_env.rules()
DEAL = [[13, 12, 9, 1], [11, 9]]


@pytest.mark.parametrize(
    "written",
    [
        "A K 10 2\nQ 10",
        "a,k,10,2 / q, 10",
        "AS Kd 10H 2c\nq♠ Th",
        "♥️A ♦K ♣10 ♠2 | ♠Q ♥10",
        "ace king 10 2; \n Queen T",
        "\ufeffMy best deal\r\n\r\nA K 10 2\r\n\r\nQ 10\r\n",
        "Player 1: A K 10 2  # strong\nPlayer 2: Q 10",
        "Deal: 5\nA K 10 2\nQ 10",
        "Deal 12/25\nNorth: A K 10 2\nSouth: Q 10",
        "Player 1:\nA\nK\n10\n2\n\nPlayer 2:\nQ\n10",
        "Player 1:\n4\nA\nK\n10\n2\nPlayer 2:\n2\nQ\n10",
        pytest.param("title\n" * 10_000 + "A K 10 2\nQ 10", id="long title"),
        "4\nAD\nKC\n10S\n2H\n2\nQD\n10C\n",
        "[[13, 12, 9, 1], [11, 9]]",
        "My deal\n```json\n[\n[13, 12, 9, 1],\n[11, 9]\n]\n```",
        "[13, 12, 9, 1]\n[11, 9]",
        "[A, K, 10, 2]\n[Q, 10]",
        '["A K 10 2", "Q 10"]',
        '{"deal": [["A", "K", "10", "2"], "Q 10"]}',
        "['A', 'K', '10', '2']\n['Q', '10']",
        ["A K 10 2", ("Q", "10")],
        [np.array(DEAL[0]), DEAL[1]],
    ],
)
def test_a_deal_reads_the_same_in_every_usual_notation(written):
    assert war_env.read_deal(written, CLASSIC) == DEAL


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_deal_file_is_read_in_every_usual_encoding(encoding):
    Path("deal.txt").write_text("A♠ K 10 2\r\nQ 10\r\n", encoding)
    assert war_env.read_deal(Path("deal.txt"), CLASSIC) == DEAL


def test_text_means_faces_and_a_short_deck_keeps_the_top_faces():
    assert war_env.read_deal("2 3 / 4", CLASSIC) == [[1, 2], [3]]
    assert war_env.read_deal("7 8 / A", "bettelmann") == [[1, 2], [8]]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("A K\n\nQ X", "line 3 of the deal: unknown card 'X'"),
        ("A 1\nK", "line 1 of the deal: unknown card '1'"),
        ("A A A\nK As Ah", "line 2 of the deal: 'Ah' is one card too many"),
        ("A,#REF!,2\nK", "line 1 of the deal: unknown card '#REF!'"),
        ([["A", 10], ["K"]], "mixes faces with numbers"),
        ("North: A\nEast: K\nSouth: Q", "each of the 2 players, not 3"),
        ("A K Q", "each of the 2 players, not 1"),
        ("A\nK\nQ", "each of the 2 players, not 3"),
        ("2\nA\nK\n3\nQ", "line 4 of the deal: 3 cards announced, 1 follow"),
        ("[[1, 2], [14]]", "seat 1 of the deal must be a whole number from 1 to 13"),
        ('{"deal": [[1], ', "not: Expecting"),
        ("", "not 0"),
        ("A " * 40_000, "longer than the limit"),
        ([[1.5], [2]], "must be a whole number"),
        ([1, 2], "one list of cards for each seat"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_error_for_a_wrong_deal_names_the_card_and_the_line(written, message):
    with pytest.raises(ValueError, match=message):
        war_env.read_deal(written, CLASSIC)


@pytest.mark.filterwarnings("ignore:the deal is the whole deck but")
@settings(max_examples=200)
@given(any_rules(most_ranks=20), st.data())
def test_any_deal_in_any_style_reads_back(rules, data):
    deal, pick = data.draw(deals(rules)), lambda *options: data.draw(st.sampled_from(options))
    suit, case, end = pick("", "h", "♣"), pick(str.lower, str.upper), pick("\n", "\r\n", "\n\n")
    piles = [
        [case(face(rules, rank) + (suit if rank <= rules.ranks else "")) for rank in pile]
        for pile in deal
    ]
    if pick(True, False):
        lines = [line for pile in piles for line in (str(len(pile)), *pile)]
    else:
        lines = [pick(" ", ",", ", ", "\t").join(pile) for pile in piles]
    text = pick("", "\ufeff") + pick("", f"The deal of the day{end}") + end.join(lines)
    assert war_env.read_deal(text, rules) == deal


PIECES = [
    "seat 1",
    "Player 2",
    "North",
    "seat",
    *"AKQJT0123456789hs♠²٣ ,;:/|#\n\r[]{}\"'\ufeff\0",
    "10",
    "deal",
    "null",
    "1e999",
    "9" * 5000,
]


@pytest.mark.filterwarnings("ignore::war_env.support.checks.WarWarning")
@settings(max_examples=800)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=20))
def test_any_text_gives_a_valid_deal_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        deal = war_env.read_deal(text, CLASSIC)
        cards = [rank for pile in deal for rank in pile]
        assert list(map(bool, deal)) == [True, True]
        assert all(1 <= rank <= 13 and cards.count(rank) <= 4 for rank in cards)
