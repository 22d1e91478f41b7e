"""What a text means, decided from the whole of it."""

import contextlib
from collections import Counter
from typing import NamedTuple

from war_env.game.cards import is_joker, rank_of, spell
from war_env.game.deals import layouts, tables
from war_env.game.deals.layouts import Layout
from war_env.game.deals.lists import piles_in_json
from war_env.game.deals.ranks import as_faces, as_numbers, count_cards, ranks_in
from war_env.game.deals.tokens import LOOSE, Pile, Row, is_title, lines_in, rows_in, words_in
from war_env.ruleset import Rules
from war_env.support import checks

# The first of these that applies is the text's main layout, and is taken if its cards fit.
_MAIN = (
    layouts.under_seat_headings,
    tables.with_suit_column,
    tables.under_seat_column,
    tables.under_seat_names,
    layouts.in_brackets,
    layouts.counted,
)
# Otherwise exactly one reading must fit: one of these, or the main one with numbers as ranks.
_OTHERS = (
    layouts.under_any_headings,
    layouts.with_total,
    layouts.dealt_round,
    layouts.in_paragraphs,
    tables.under_any_names,
    tables.after_names,
)
_LARGE_DECK = 20  # in a smaller one, a deal of all cards but one is nothing unusual


class Reading(NamedTuple):
    """A deal, the layout that gives it, and what the user should be told."""

    ranks: list[list[int]]
    name: str
    notes: list[str]

    def __str__(self) -> str:
        return f"{self.name}, giving the ranks {checks.shown(self.ranks)}"


def read_text(text: str, rules: Rules) -> tuple[list[list[int]], list[str]]:
    """The ranks of each seat, and what the user should be told of them."""
    lines = lines_in(text)
    piles = piles_in_json(lines, rules)
    if piles is None:
        ranks, _, notes = _choose_below_any_joker(rows_in(lines), rules)
    else:
        ranks, notes = ranks_in(piles, rules), []
    cards = Counter(rank for pile in ranks for rank in pile)
    if cards.total() + 1 == rules.deck_size >= _LARGE_DECK and len(set(map(len, ranks))) > 1:
        notes.append(f"the deal is the whole deck but for one {_missing(cards, rules)}")
    return ranks, notes


def _choose_below_any_joker(rows: list[Row], rules: Rules) -> Reading:
    """In a deck without jokers, a first line such as `Joker` can be a title."""
    try:
        return _choose(rows, rules)
    except ValueError as error:
        words = words_in(rows[0].text) if rows and not rules.jokers else []
        others = " ".join("title" if is_joker(word) else word for word in words)
        if any(map(is_joker, words)) and is_title(others):
            with contextlib.suppress(ValueError):
                reading = _choose(rows[1:], rules)
                reading.notes.append(f"with jokers=0, line {rows[0].number} is read as a title")
                return reading
        raise error


def _choose(rows: list[Row], rules: Rules) -> Reading:
    found, errors = [], []
    for find in _OTHERS:
        try:
            if layout := find(rows, rules):
                found += _readings(layout, rules)
        except ValueError as error:
            errors.append(error)
    try:
        applying = (layout for find in _MAIN if (layout := find(rows, rules)))
        layout = next(applying, None) or layouts.a_line_for_each(rows, rules)
        main, *alternatives = _readings(layout, rules)
    except ValueError as error:
        errors.append(error)
    else:
        if not _needs_ranks(layout.piles, rules):
            others = [other for other in found if other.ranks != main.ranks]
            main.notes.extend(f"the deal is read as {main}; it could also be {o}" for o in others)
            return main
        found += [main, *alternatives]

    distinct = list({str(reading.ranks): reading for reading in found}.values())
    if len(distinct) > 1:
        raise ValueError(
            f"the deal could be {', or '.join(map(str, distinct))}; "
            "write each seat's ranks in square brackets, or its faces on one line"
        )
    if not distinct:
        _refuse_short_deck(rows, rules)
        raise errors[0]
    return distinct[0]


def _readings(layout: Layout, rules: Rules) -> list[Reading]:
    """Loose numbers that are not all faces may be ranks, or values with 11 for the jack."""
    piles = [*layout.piles, Pile("", list(layout.left_out))]
    is_loose = all(word.brackets == LOOSE for pile in piles for word in pile.words)
    named = as_faces(piles, rules) if is_loose else None
    if named is None or named == piles:
        return [_read(layout, rules)]
    name = f"{layout.name} with 11 to 14 for J to A"
    as_values = Layout(name, named[:-1], layout.note, tuple(named[-1].words))
    readings, errors = [], []
    for candidate in [layout, as_values] if _needs_ranks(piles, rules) else [as_values]:
        try:
            readings.append(_read(candidate, rules))
        except ValueError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    return readings


def _read(layout: Layout, rules: Rules) -> Reading:
    notes = [layout.note] if layout.note else []
    piles = [*layout.piles, Pile("", list(layout.left_out))]
    if _needs_ranks(piles, rules):
        cards = [word.card for pile in piles for word in pile.words]
        if any(rank_of(rules, card) for card in cards):
            odd = next(card for card in cards if not rank_of(rules, card))
            notes.append(f"no face is a {odd}, so the deal's numbers are ranks, with 1 the lowest")
        piles = as_numbers(piles)
    ranks = ranks_in(piles[:-1], rules)
    if layout.left_out:
        count_cards([word for pile in piles for word in pile.words], rules)
    return Reading(ranks, layout.name, notes)


def _needs_ranks(piles: list[Pile], rules: Rules) -> bool:
    """Whether all words are numbers outside brackets, which can be ranks and cannot be faces."""
    words = [word for pile in piles for word in pile.words]
    ranks = {str(rank) for rank in range(1, rules.top_rank + 1)}
    can_be_ranks = all(word.card in ranks and word.brackets == LOOSE for word in words)
    return can_be_ranks and not all(rank_of(rules, word.card) for word in words)


def _refuse_short_deck(rows: list[Row], rules: Rules) -> None:
    """Name the cards that a list lacks, if it is nearly the deck."""
    deck = [Pile("", [word for block in layouts.deck_in(rows, rules) for word in block])]
    deck = as_numbers(deck) if _needs_ranks(deck, rules) else as_faces(deck, rules) or deck
    words = deck[0].words
    try:
        cards = count_cards(words, rules)
    except ValueError:
        return
    if 0.75 * rules.deck_size <= len(words) < rules.deck_size:
        raise ValueError(
            f"the deal lists {len(words)} of the deck's {rules.deck_size} cards and leaves out "
            f"{_missing(cards, rules)}; only a whole deck is dealt round, so add what is missing "
            "or write a line for each seat"
        )


def _missing(cards: Counter[int], rules: Rules) -> str:
    deck = Counter(dict(enumerate(rules.copies, 1)))
    return spell(rules, list((deck - cards).elements()))
