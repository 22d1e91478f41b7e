"""Cards as other programs name, number and print them."""

import collections

import numpy as np
import pytest

import war_env

DEAL = [[10, 6, 13], [1, 9, 12]]  # J 7 A / 2 10 K
PAIRS = [
    [("Club", "Jack"), ("Heart", 7), ("Spade", "A")],
    [("Diamond", 2), ("Heart", "10"), ("Club", "K")],
]
Card = collections.namedtuple("Card", "rank suit")
VALUES = [[11, 7, 14], [2, 10, 13]]
WHOLE_DECK = [value for value in range(2, 15) for _ in range(4)]

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "written",
    [
        "Jack of Clubs, 7 of Hearts, Ace of Spades\nTwo of Diamonds, ten of hearts, KING OF CLUBS",
        "Jack of Clubs 7 of Hearts Ace of Spades / 2 of Diamonds 10 of Hearts King of Clubs",
        "My deal\nAnn: jack_of_clubs 7_of_hearts ace_of_spades\nBob: 2 ♦ 10 ♥ K ♣",
        "Club Jack, Heart 7, Spade Ace\n2 Diamonds, 10 Hearts, King Clubs",
        "jack seven ace\ntwo ten king",
        "Player 1,Player 2\nJack of Clubs,2 of Clubs\n7 of Clubs,10 of Clubs\nA Clubs,K Clubs",
        "seat,suit,rank\n0,Club,J\n0,Heart,7\n0,Spade,A\n1,Club,2\n1,Heart,10\n1,Club,K",
        "rank;note;player;suit\nJ;x;A1;C\n2;;B1;D\n7;;A1;H\n10;;B1;H\nA;;A1;S\nK;;B1;C",
        "3\nJack of Clubs\n7 of Clubs\nAce of Clubs\n3\n2 of Clubs\n10 of Clubs\nKing of Clubs",
        [["Jack of Clubs", "7 of Hearts", "Ace of Spades"], "2 of Clubs, 10 of Clubs, K of Clubs"],
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_card_may_be_spelt_out_as_jack_of_clubs(written):
    assert war_env.read_deal(written) == DEAL


@pytest.mark.parametrize(
    "written",
    [
        PAIRS,
        repr(PAIRS),
        "\n".join(map(repr, PAIRS)),
        repr(PAIRS).replace("(", "[").replace(")", "]").replace("'", '"'),
        "Player 1: (J, C) (7, H) (A, S)\nPlayer 2: (2, ♦) (10, ♥) (K, ♣)",
        [[("Heart", value) for value in pile] for pile in VALUES],
        [[Card(value, "s") for value in pile] for pile in VALUES],
        [[{"suit": "♥️", "value": value} for value in pile] for pile in VALUES],
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_card_may_be_a_pair_of_a_suit_and_a_face(written):
    assert war_env.read_deal(written) == DEAL


@pytest.mark.parametrize(
    "written",
    [
        VALUES,
        np.array(VALUES),
        str(VALUES),
        [list(map(str, pile)) for pile in VALUES],
        "11 7 14 / 2 10 13",
        "Player 1,Player 2\n11,2\n7,10\n14,13",
        "Player 1,Player 2\n11.0,2\n7.0,10\n14.0,13",
        "11C 7H 14S\n2D 10H 13C",
    ],
    ids=lambda value: repr(value)[:40],
)
def test_numbers_up_to_14_are_values_with_the_ace_highest(written):
    assert war_env.read_deal(written) == DEAL


def test_a_whole_deck_of_values_is_dealt_round_or_names_what_it_lacks():
    with pytest.warns(UserWarning, match="dealt round"):
        deal = war_env.read_deal("\n".join(map(str, WHOLE_DECK)))
    assert deal == [[rank for rank in range(1, 14) for _ in range(2)]] * 2
    with pytest.raises(ValueError, match="leaves out 2"):
        war_env.read_deal("\n".join(map(str, WHOLE_DECK[1:])))


def test_card_values_depend_on_the_deck_and_numbers_in_brackets_stay_ranks():
    assert war_env.read_deal("7 11 / 13", "bettelmann") == [[1, 5], [7]]
    assert war_env.read_deal([[14, 2], [13]], war_env.rules(jokers=1)) == [[14, 2], [13]]
    assert war_env.read_deal("14 2 / 13h", war_env.rules(ranks=20)) == [[14, 2], [13]]
    assert war_env.read_deal("[12, 9] / [2]") == [[12, 9], [2]]


@pytest.mark.parametrize(
    "written",
    [
        "\n".join(str(np.array(pile)) for pile in DEAL),
        "\n".join(str(np.array(pile, float)) for pile in DEAL),
        " ".join(str(np.array(pile)) for pile in VALUES),
        "Player 1: [10  6 13]\nPlayer 2: [ 1  9 12]",
        "[10  6\n 13]\n[ 1  9\n 12]",
        str(np.array(DEAL, float)),
        repr(np.array(DEAL, np.uint8)),
        repr([np.array(pile) for pile in DEAL]),
        repr([list(pile) for pile in np.array(DEAL)]),
        repr([collections.deque(pile) for pile in DEAL]),
        str(np.array([["J", "7", "A"], ["2", "10", "K"]])),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_piles_may_be_as_numpy_prints_them(written):
    assert war_env.read_deal(written) == DEAL


@pytest.mark.parametrize(
    ("written", "fields", "readings"),
    [
        ("12 9 / 2", {}, r"\[\[12, 9\], \[2\]\], or .* 11 to 14 .*\[\[11, 8\], \[1\]\]"),
        ("14 9 / 2", {"jokers": 2}, r"\[\[14, 9\], \[2\]\], or .*\[\[13, 8\], \[1\]\]"),
        ([[("Heart", 1)], [("Club", 13)]], {}, "could be the ace, or the lowest card"),
    ],
)
def test_numbers_with_two_readings_are_refused_with_both(written, fields, readings):
    with pytest.raises(ValueError, match=readings):
        war_env.read_deal(written, war_env.rules(**fields))


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("Jack of Cups / A", "unknown card 'of'"),
        ("Ace of Clubs, 77 of Hearts / K", "unknown card '77 of Hearts'"),
        ([[("Cup", 7)], [("Heart", 7)]], r"unknown card .*'Cup', 7"),
        ([[("Heart", 7), 9], [5]], "mixes faces with numbers"),
        ("Player 1,Player 2\n#REF!,2\n7,10", "line 2 .* unknown card '#REF!'"),
        ("seat,suit,rank\n#N/A,Club,J\n0,Club,2\n1,Club,3", "line 2 .* '#N/A' is no seat"),
        ("seat,position,suit,rank\n0,2,C,J\n0,1,C,2\n1,1,C,3", "line 3 .* out of order"),
        ("seat,suit,rank\n0,0,1\n1,Club,3", "line 2 .* '0' is no suit"),
        ("14 14 14 / 14 14", "one card too many"),
        ("[1.5 2.]\n[3. 4.]", "whole number|1.5"),
    ],
)
def test_a_mistake_in_a_card_name_pair_or_table_is_refused_with_its_cause(written, cause):
    with pytest.raises(ValueError, match=cause):
        war_env.read_deal(written)
