"""Each layout of a deal's text is recognized, and an ambiguous text is refused."""

import contextlib
import itertools
import json
import warnings

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import war_env
from tests.support import any_rules, deals, deck_of
from war_env.game.cards import face, faces, rank_of
from war_env.game.deals.layouts import PRIMARY_LAYOUTS, SECONDARY_LAYOUTS
from war_env.game.deals.tokens import tokenize
from war_env.support.checks import WarWarning

DECK = [name for name in faces(13) for _ in range(4)]
DECK = DECK[::-1][::3] + DECK[::-1][1::3] + DECK[::-1][2::3]
RANKS = [faces(13).index(name) + 1 for name in DECK]
TOTALLED = "4\n2 3 4\n2 1 2"


def read(text, preset="classic", **fields):
    """Return the deal and its warnings, joined into one string."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        deal = war_env.read_deal(text, war_env.rules(preset, **fields))
    assert all(warning.category is WarWarning for warning in caught)
    return deal, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("layout", PRIMARY_LAYOUTS + SECONDARY_LAYOUTS, ids=lambda row: row.name)
def test_each_layout_parses_its_example_in_the_table(layout):
    rules = war_env.rules(ranks=4, suits=1)
    parse = layout.parse(tokenize(layout.example.splitlines()), rules)
    piles = [[rank_of(rules, token.value) for token in pile.tokens] for pile in parse.piles]
    assert piles == [[4, 3], [2, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "[2, 3, 10] / [4, 5, 6]",
        "Player 1: [2, 3, 10]\nPlayer 2: [4, 5, 6]",
        "Player 2:\n[4, 5, 6]\nPlayer 1:\n[2, 3, 10]",
        "Player 1: [2,\n3, 10]\nPlayer 2: [4, 5, 6]",
        "deal = [[2, 3, 10],\n        [4, 5, 6]]",
        "deal = [[2, 3,\n 10], [4, 5, 6]]",
        "deal = [\n  [2, 3, 10],\n  [4, 5, 6],\n]",
        "My deal\ndeal = [[2, 3, 10], [4, 5, 6]]",
        "[[ 2  3 10]\n [ 4  5  6]]",
        "3\n[2, 3, 10]\n3\n[4, 5, 6]",
        '{"seat 1": [4, 5, 6], "seat 0": [2, 3, 10]}',
    ],
)
def test_bare_numbers_in_brackets_are_ranks(text):
    assert read(text) == ([[2, 3, 10], [4, 5, 6]], "")


@pytest.mark.parametrize(
    "text",
    [
        "seat 1: Q 10\nseat 0: A K",
        "Player 2: Q 10 / Player 1: A K",
        "P2 (2 cards):\nQ 10\nP1 (2 cards):\nA K",
        "Spieler 2: Q 10\nSpieler 1: A K",
        "Player 2\nQ\n10\nPlayer 1\nA\nK",
        "North:\nA\nK\nSouth:\nQ\n10",
        "Player 1,Player 2\nA,Q\nK,10",
        "My deal\nseat 1\tseat 0\nQ\tA\n10\tK",
        "North South\nA Q\nK 10",
        ",Player 1,Player 2\n0,A,Q\n1,K,10",
        "| Player 1 | Player 2 |\n|---|---|\n| A | Q |\n| K | 10 |",
        "Player 1,Player 2,notes\nA,Q,close\nK,10,",
        "North,A,K\nSouth,Q,10",
        '"Player 2","Q","10"\n"Player 1","A","K"',
        "seat,card\n1,Q\n0,A\n0,K\n1,10",
        "player,card 1,card 2\nAnn,A,K\nBob,Q,10",
        "[['A','K'],['Q','10']]",
        "[[A, K], [Q, 10]]",
        "AS KD / QC 0H",
        # None of these is a header of seats.
        "My deal\nA K\nQ 10",
        "Player 1 against Player 2\nA K\nQ 10",
        "card1,card2\nA,K\nQ,10",
        "North,South\nNorth: A,K\nSouth: Q,10",
    ],
)
def test_labels_headers_and_names_assign_the_cards_to_seats(text):
    assert read(text) == ([[13, 12], [11, 9]], "")


@pytest.mark.parametrize(
    ("text", "fields", "deal", "warning"),
    [
        ("1 3 5 / 2 4", {"ranks": 5}, [[1, 3, 5], [2, 4]], ""),
        ("1 3 5 / 2 4", {}, [[1, 3, 5], [2, 4]], "no face is a 1"),
        (TOTALLED, {"ranks": 4, "suits": 1}, [[3, 4], [1, 2]], ""),
        (TOTALLED, {}, [[1, 2, 3, 1], [1]], "could also be a total"),
        ("Ann,Bob\nA,Q\nK,10", {}, [[13, 12], [11, 9]], "read as a header"),
        ("War, Monday\nA, K\nQ, 10", {}, [[13, 12], [11, 9]], "could also be a column"),
        ("Ann,A,K\nBob,Q,10", {}, [[13, 12], [11, 9]], "'Ann', 'Bob'"),
        ("\n".join(DECK), {}, [RANKS[::2], RANKS[1::2]], "dealt round"),
        ("\n".join(DECK), {"players": 3}, [RANKS[s:51:3] for s in range(3)], "leaves out 2"),
        (f"{' '.join(DECK[1:26])}\n{' '.join(DECK[26:])}", {}, [RANKS[1:26], RANKS[26:]], "one A"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_assumption_about_a_deal_is_given_in_a_warning(text, fields, deal, warning):
    found, notes = read(text, **fields)
    assert found == deal
    assert warning in notes
    assert bool(warning) == bool(notes)


@pytest.mark.parametrize(
    ("text", "fields", "message"),
    [
        (TOTALLED, {"ranks": 4}, r"a total, .*\[\[3, 4\], \[1, 2\]\], or each seat's count"),
        ("\n".join([*DECK[:26], "", *DECK[26:]]), {}, "deal round.*or a block for each seat"),
        ("\n".join(DECK[1:]), {}, "51 of the deck's 52 cards and leaves out A"),
        ("\n".join([*DECK[:-1], "A"]), {"players": 3}, "line 52 .* one card too many"),
        ("seat 1: A K\nseat 1: Q 3", {}, "number its piles 1, 1"),
        ("A K\nseat 0: Q 3", {}, "number its piles none, 0"),
        ("[2, 3] / 4 5", {}, "mixes faces with numbers"),
        ("['A', 10] / ['K']", {}, "mixes faces with numbers"),
        ("[2, 3 / [4, 5]", {}, "bracket has no partner"),
        ("deal = [[2],\n[3],\n[4]]", {}, "2 players, not 3"),
        ("Player 1,Player 2\nA,\nK,10", {}, "line 3 .* has a gap"),
        ("Player 1,Player 2,Player 3\nA,K,Q\n2,3,4", {}, "2 players, not 3"),
        ("North,A\nEast,K\nSouth,Q", {}, "2 players, not 3"),
        ("North,A,X\nSouth,Q,3", {}, "unknown card 'X'"),
        ("top,A\nnext,K", {}, "unknown card 'top'"),
        ("Player 1:\nA\nK", {}, "no other seat has a heading"),
        ("A 0 / K", {}, "unknown card '0'"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_ambiguous_or_inconsistent_deal_is_refused(text, fields, message):
    with pytest.raises(ValueError, match=message):
        read(text, **fields)


def lines(rows, gap=" "):
    return "\n".join(gap.join(map(str, row)) for row in rows)


def backwards(piles):
    return list(enumerate(piles))[::-1]


def columns(piles):
    header = [f"Player {seat + 1}" for seat in range(len(piles))]
    return lines([header, *itertools.zip_longest(*piles, fillvalue="")], ",")


# Each takes the piles as faces and as ranks.
LAYOUTS = {
    "lines": lambda named, _: lines(named),
    "slashes": lambda named, _: lines(named).replace("\n", " / "),
    "labels": lambda named, _: lines([f"seat {s}:", *pile] for s, pile in backwards(named)),
    "headings": lambda named, _: lines(
        ([f"Player {s + 1}:", *pile] for s, pile in backwards(named)), "\n"
    ),
    "counted": lambda named, _: lines(([len(pile), *pile] for pile in named), "\n"),
    "totalled": lambda named, _: lines([[sum(map(len, named))], *([len(p), *p] for p in named)]),
    "columns": lambda named, _: columns(named),
    "named": lambda named, _: lines(([f'"Player {s}"', *p] for s, p in backwards(named)), ","),
    "long": lambda named, _: (
        "seat,card\n" + lines(([s, card] for s, pile in backwards(named) for card in pile), ",")
    ),
    "python": lambda named, _: repr(named),
    "json": lambda _, ranks: json.dumps({"deal": ranks}, indent=1),
    "brackets": lambda _, ranks: " / ".join(map(str, ranks)),
    "labelled brackets": lambda _, ranks: lines([f"seat {s}:", p] for s, p in backwards(ranks)),
    "assignment": lambda _, ranks: f"deal = {ranks}".replace("], ", "],\n"),
}


def suited(rules, rank):
    return face(rules, rank) + ("♠" if rank <= rules.ranks else "")


@pytest.mark.parametrize("joker", ["Joker", "JOKER", "🃏"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_joker_is_a_card_in_every_layout_and_never_a_name(layout, joker):
    deal = [[14, 13, 1], [14, 11]]
    text = LAYOUTS[layout]([[joker, "A", "2"], [joker, "Q"]], deal)
    assert read(text, jokers=2)[0] == deal
    with pytest.raises(ValueError, match="jokers=1"):
        read(text, jokers=1)
    with pytest.raises(ValueError, match=r"jokers=0|from 1 to 13"):
        read(text)


@pytest.mark.parametrize(
    "text",
    ["Joker\nA K\nQ 3", "🃏 War 🃏\nA K / Q 3", "Joker night\nA K\nQ 3", "Joker: A K\nAnn: Q 3"],
)
def test_in_a_deck_without_jokers_the_word_joker_can_be_a_title_or_a_label(text):
    assert read(text)[0] == [[13, 12], [11, 2]]


@st.composite
def written(draw, layout):
    """Draw rules, a deal and its text. Every card has a suit, so none can pass for a count."""
    rules = draw(any_rules(most_ranks=20))
    deal = draw(deals(rules))
    if layout == "deck":
        assume(rules.deck_size > rules.players)
        deck = draw(st.permutations(deck_of(rules)))
        dealt = len(deck) - len(deck) % rules.players
        deal = [deck[seat : dealt : rules.players] for seat in range(rules.players)]
        return rules, deal, lines([suited(rules, rank)] for rank in deck)
    named = [[suited(rules, rank) for rank in pile] for pile in deal]
    return rules, deal, LAYOUTS[layout](named, deal)


@pytest.mark.parametrize("layout", [*LAYOUTS, "deck"])
@settings(max_examples=40)
@given(st.data())
def test_a_deal_written_in_any_layout_reads_back(layout, data):
    rules, deal, text = data.draw(written(layout))
    title = data.draw(st.sampled_from(["", "\ufeff", "The deal of the day\n", "# a comment\n\n"]))
    end = data.draw(st.sampled_from(["\n", "\r\n", " \n"]))
    found, warning = read((title + text + "\n").replace("\n", end), rules)
    # Where 1 is a face, a short deal with a total also reads as one without, and both are named.
    is_ambiguous = layout == "totalled" and rules.ranks > 13 and warning.endswith(f"ranks {deal}")
    assert found == deal or is_ambiguous


def test_a_total_that_could_be_a_count_gets_a_warning_with_both_readings():
    found, warning = read("2\n1 1♠\n1 2♠", ranks=15)
    assert found == [[1, 1], [2]]
    assert "could also be a total, then each seat's count and cards" in warning
    assert warning.endswith("ranks [[1], [2]]")


def damages(text, layout):
    """Yield damaged copies of a text, except where no reader could detect the damage."""
    # A first line that is lost or garbled passes for a title, so two layouts keep theirs.
    kept = int(layout in ("totalled", "columns"))
    places = range(kept * (text.find("\n") + 1), len(text))
    yield from (text[:at] + "?" + text[at:] for at in places)
    yield from (text[:at] + "?" + text[at + 1 :] for at in places if text[at] not in "\n/")
    yield from (text[:at] + text[at + 1 :] for at in places if text[at] in "[]{}\"':")
    rows = text.split("\n")
    if layout not in ("headings", "columns", "long", "json"):
        yield from ("\n".join(rows[:at] + rows[at + 1 :]) for at in range(kept, len(rows)))
        yield from ("\n".join(rows[: at + 1] + rows[at:]) for at in range(len(rows)))
    if layout in ("counted", "deck", "python", "json", "brackets", "assignment"):
        yield from (text[:at] for at in places if text[:at].count("\n") > 8 or "[" in text)


@pytest.mark.parametrize("layout", [*LAYOUTS, "deck"])
@settings(max_examples=25, phases=[Phase.generate])
@given(st.data())
def test_a_damaged_text_gives_the_same_deal_or_an_error(layout, data):
    rules, deal, text = data.draw(written(layout))
    # With fewer cards, what is left of one layout can be a whole deal in another.
    assume(sum(map(len, deal)) > rules.players + 2)
    for damaged in data.draw(st.randoms()).choices(list(damages(text, layout)), k=12):
        with contextlib.suppress(ValueError):
            assert read(damaged, rules)[0] == deal, damaged
