"""The layouts without a table. Each finds piles, gives None if it does not apply, or raises."""

import itertools
import re
from typing import NamedTuple

from war_env.game.cards import looks_like_a_card
from war_env.game.deals.tokens import (
    Pile,
    Row,
    Word,
    below_title,
    is_title,
    parts_of,
    words_in,
    words_of,
)
from war_env.ruleset import MAX_PLAYERS, Rules
from war_env.support import checks

_SEAT_HEADING = re.compile(r"\s*(player|seat)[ _]?\d+\s*(:\s*)?", re.IGNORECASE)


class Layout(NamedTuple):
    """One way to find the piles in a text."""

    name: str
    piles: list[Pile]
    note: str = ""  # what the user is told if it is taken
    left_out: tuple[Word, ...] = ()


def under_seat_headings(rows: list[Row], rules: Rules) -> Layout | None:
    """`Player 1:` on a line of its own, and that seat's cards on the lines below."""
    return _blocks(rows, [bool(_SEAT_HEADING.fullmatch(row.text)) for row in rows], rules)


def under_any_headings(rows: list[Row], rules: Rules) -> Layout | None:
    """The same below `North:` or `Ann:`."""
    headings = [
        not words_of([row])
        and not looks_like_a_card(words_in(row.text)[0])
        and not row.text.lstrip()[0].isdecimal()
        for row in rows
    ]
    return _blocks(rows, headings, rules)


def _blocks(rows: list[Row], is_heading: list[bool], rules: Rules) -> Layout | None:
    starts = [at for at, heading in enumerate(is_heading) if heading]
    if len(starts) != rules.players or not all(is_title(row.text) for row in rows[: starts[0]]):
        return None
    spans = itertools.pairwise([*starts, len(rows)])
    blocks = [Pile(rows[start].text, words_of(rows[start:stop])) for start, stop in spans]
    counted = [bool(words) and words[0].card == str(len(words) - 1) for _, words in blocks]
    piles = [Pile(label, words[all(counted) :]) for label, words in blocks]
    return Layout("cards below headings", piles)


def in_brackets(rows: list[Row], rules: Rules) -> Layout | None:
    """A pair of square brackets for each seat, wherever the lines break."""
    body = list(itertools.dropwhile(lambda row: "[" not in row.text and is_title(row.text), rows))
    return _lists(body, rules) or _lists(below_title(rows, rules.players), rules)


def _lists(body: list[Row], rules: Rules) -> Layout | None:
    piles: dict[int, Pile] = {}
    for label, words in parts_of(body):
        for word in words:
            own_label = label if word is words[0] else ""
            piles.setdefault(word.brackets, Pile(own_label, [])).words.append(word)
    if len(piles) < 2 or min(piles) < 0:
        return None
    is_nested = re.search(r"\[\s*\[", "".join(row.text for row in body))
    fits = len(piles) == rules.players or is_nested
    return Layout("lists", list(piles.values())) if fits else None


def counted(rows: list[Row], rules: Rules) -> Layout | None:
    """The puzzle form: for each seat a count, then that many cards."""
    body = below_title(rows, rules.players)
    parts = parts_of(body)
    if len(parts) <= rules.players or len(parts[0].words) > 1:
        return None
    labels = {id(words[0]): label for label, words in parts}
    words = words_of(body)
    if not words[0].card.isdecimal():
        return None
    piles: list[Pile] = []
    while words and len(piles) <= MAX_PLAYERS:
        first, *words = words
        count = _count(first)
        if count > len(words):
            raise ValueError(
                f"{first.where} of the deal: {count} cards announced, {len(words)} follow"
            )
        piles.append(Pile(labels.get(id(first), ""), words[:count]))
        words = words[count:]
    return Layout("each seat's count and cards", piles)


def _count(word: Word) -> int:
    if not word.card.isdecimal() or len(word.card) > 4:
        raise ValueError(
            f"{word.where} of the deal: expected the next player's number of cards, "
            f"not {checks.shown(word.card)}"
        )
    return int(word.card)


def a_line_for_each(rows: list[Row], rules: Rules) -> Layout:
    """Seats on lines of their own, or with `/` or `|` between them."""
    piles = parts_of(below_title(rows, rules.players))
    headings = [row for row in rows if _SEAT_HEADING.fullmatch(row.text)]
    if len(headings) == 1 and all(len(pile.words) == 1 for pile in piles):
        raise ValueError(f"line {headings[0].number} of the deal: no other seat has a heading")
    return Layout("a line for each seat", piles)


def with_total(rows: list[Row], rules: Rules) -> Layout | None:
    """The number of all cards, then for each seat a line with its count and its cards."""
    parts = parts_of(below_title(rows, rules.players))
    if len(parts) != rules.players + 1 or len(parts[0].words) > 1:
        return None
    total, *lines = parts
    piles = [Pile(label, words[1:]) for label, words in lines]
    counts = [len(pile.words) for pile in piles]
    announced = [words[0].card for _, words in (total, *lines)]
    if announced != [str(count) for count in (sum(counts), *counts)]:
        return None
    return Layout("a total, then each seat's count and cards", piles)


def dealt_round(rows: list[Row], rules: Rules) -> Layout | None:
    """The whole deck, one card a line. As after a shuffle, what does not share out stays out."""
    cards = [word for block in deck_in(rows, rules) for word in block]
    if len(cards) != rules.deck_size:
        return None
    dealt = len(cards) - len(cards) % rules.players
    note = f"the deal is a whole deck, so it is dealt round to {rules.players} seats, seat 0 first"
    if left := " ".join(word.card for word in cards[dealt:]):
        note += f"; it does not share out evenly, which leaves out {left}"
    piles = [Pile("", cards[seat : dealt : rules.players]) for seat in range(rules.players)]
    return Layout("a deck to deal round", piles, note, tuple(cards[dealt:]))


def in_paragraphs(rows: list[Row], rules: Rules) -> Layout | None:
    """A whole deck that blank lines cut into a block for each seat."""
    blocks = deck_in(rows, rules)
    if len(blocks) != rules.players or sum(map(len, blocks)) != rules.deck_size:
        return None
    return Layout("a block for each seat", [Pile("", block) for block in blocks])


def deck_in(rows: list[Row], rules: Rules) -> list[list[Word]]:
    """The cards of a text that has one a line and no labels, in blocks of adjoining lines."""
    body = list(itertools.dropwhile(lambda row: is_title(row.text), rows))
    if any(_SEAT_HEADING.fullmatch(row.text) for row in rows) or len(body) <= rules.players:
        return []
    if any(len(words_of([row])) != 1 or row.parts[0].label for row in body):
        return []
    if not looks_like_a_card(words_of(body[:1])[0].card):
        return []
    blocks = itertools.groupby(enumerate(body), key=lambda item: item[1].number - item[0])
    return [words_of([row for _, row in block]) for _, block in blocks]
