"""`read_deal`, the one way in for a given deal."""

import contextlib
import itertools
import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from war_env.engine.state import Array
from war_env.game.cards import (
    ACE_VALUE,
    SUIT,
    deck_faces,
    face,
    face_in,
    face_of_value,
    is_joker,
    rank_of,
    spell,
)
from war_env.game.deals import layouts
from war_env.game.deals.layouts import Layout
from war_env.game.deals.tokens import (
    HALF_BRACKETED,
    LOOSE,
    MAX_DEAL_BYTES,
    SEAT_NAME,
    Pile,
    Row,
    Word,
    in_seat_order,
    is_title,
    lines_in,
    plain,
    rows_in,
    words_in,
)
from war_env.ruleset import MAX_PLAYERS, Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks, files
from war_env.support.memory import require_memory

Deal: TypeAlias = Sequence[Sequence[int | str]] | Array | str | os.PathLike[str]

NO_DEAL = np.zeros(1, np.uint8)


def read_deal(deal: Deal, rules: Rules | str = "classic") -> list[list[int]]:
    """A deal as one list of ranks for each seat, from the top of its pile.

    Piles may differ in length and need not use the whole deck. What was assumed on the way, such
    as that a deck is to be dealt round, is said in a warning.

    Args:
        deal: Such lists, text, or the `Path` of a file with text. Numbers in lists are ranks, from
            1. Text means faces, such as "J" or "Jack of Clubs", with "/" or a new line between
            seats; labelled lines, CSV and JSON are read too. So are pairs such as `("Heart", 7)`,
            and values from 2 to 14 if a 14, the ace, is among them.
        rules: They give the deck and the number of seats.

    Example:
        >>> war_env.read_deal("A K 2 / Q 10", "classic")
        [[13, 12, 1], [11, 9]]
    """
    rules = make_rules(rules)
    if isinstance(deal, os.PathLike):
        source, text = f"{deal}: ", files.read_text(deal, MAX_DEAL_BYTES)
    elif isinstance(deal, str):
        source, text = "", deal
    else:
        return ranks_in(piles_in_lists(deal, rules), rules)
    try:
        ranks, notes = read_text(text, rules)
    except ValueError as error:
        raise ValueError(f"{source}{error}") from None
    for note in notes:
        warnings.warn(checks.printable(source + note), checks.WarWarning, stacklevel=2)
    return ranks


def encode_deal(piles: list[list[int]] | None) -> Array:
    """A checked deal as the engine takes it."""
    if piles is None:
        return NO_DEAL
    return np.array([rank for pile in piles for rank in (*pile, 0)], np.uint8)


def encode_deals(deals: Any, rules: Rules) -> Array:
    """A row for each deal, as the engine takes it. None stands for a shuffle."""
    if isinstance(deals, str | os.PathLike) or not isinstance(deals, Iterable):
        raise ValueError(f"deals must be a list of deals, not {checks.shown(deals)}")
    width, rows = rules.deck_size + rules.players, bytearray()
    if isinstance(deals, Sized):
        require_memory(f"{len(deals):,} deals", 2 * len(deals) * width)
    for number, deal in enumerate(deals):
        try:
            encoded = encode_deal(None if deal is None else read_deal(deal, rules))
        except ValueError as error:
            raise ValueError(f"deals[{number}]: {error}") from None
        rows += encoded.tobytes().ljust(width, b"\0")
    return np.frombuffer(rows, np.uint8).reshape(-1, width)


_PAIRS = (tuple, list, dict)


def piles_in_lists(deal: Any, rules: Rules) -> list[Pile]:
    def is_list(value: Any) -> bool:
        is_array = isinstance(value, np.ndarray) and value.ndim > 0
        return is_array or isinstance(value, list | tuple | range)

    if not is_list(deal) or not all(is_list(pile) or isinstance(pile, str) for pile in deal):
        raise ValueError(f"a deal is one list of cards for each seat, not {checks.shown(deal)}")
    if len(deal) > MAX_PLAYERS:
        raise wrong_number_of_piles(len(deal), rules)
    # One card more than the deck is enough to be refused for.
    piles = (words_in(pile) if isinstance(pile, str) else pile for pile in deal)
    cards = (map(_as_one_card, pile[: rules.deck_size + 1]) for pile in piles)
    return [
        Pile("", [Word(card, f"seat {seat}", quoted=True) for card in pile])
        for seat, pile in enumerate(cards)
    ]


def _as_one_card(card: Any) -> Any:
    """A suit and a face, as in `("Heart", 7)` or `{"suit": "S", "rank": "K"}`, become one word."""
    if isinstance(card, _PAIRS) and len(card) == 2:
        pair = [str(part).strip() for part in (card.values() if isinstance(card, dict) else card)]
        for suit, name in (pair, pair[::-1]):
            if re.fullmatch(SUIT, plain(suit).lower()):
                return name + suit
        return checks.shown(card)  # to be refused as an unknown card
    return card


def wrong_number_of_piles(count: int, rules: Rules) -> ValueError:
    return ValueError(f"a deal needs one pile for each of the {rules.players} players, not {count}")


def piles_in_json(lines: list[str], rules: Rules) -> list[Pile] | None:
    """The piles of the JSON below any title, or None if that is no JSON."""
    body = "\n".join(itertools.dropwhile(_is_above_json, lines)).strip()
    if re.fullmatch(r"(\[[\d, \t]*\][\s,]*){2,}", body):
        body = "[" + ",".join(re.findall(r"\[.*?\]", body)) + "]"
    if not re.match(r"\{|\[\s*\[|\[\s*\"[^\]]*\]$", body):
        return None
    try:
        data = _parse(body)
    except (ValueError, RecursionError) as error:
        # Unquoted faces, as in [[A, K], [Q]], and numpy's rows, which no comma parts, are text.
        is_whole = body.count("[") == body.count("]") and not re.search(r'[{":]|[\[,]\s*,', body)
        if is_whole and re.search(r"[^\d\s,\[\]]|\]\s*\[", body):
            return None
        raise ValueError(f"the deal starts like JSON but is not: {error}") from None
    data = data.get("deal", data) if isinstance(data, dict) else data
    if isinstance(data, dict) and data and all(map(SEAT_NAME.fullmatch, data)):
        piles = piles_in_lists(list(data.values()), rules)
        return [Pile(label, pile.words) for label, pile in zip(data, piles, strict=True)]
    return piles_in_lists(data, rules)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:  # Python's quotes and last commas
        return json.loads(re.sub(r",(?=\s*[\]}])", " ", text.replace("'", '"')))


def _is_above_json(line: str) -> bool:
    return not line.lstrip().startswith(("[", "{")) and is_title(line)


# The first of these that applies is the text's main layout, and is taken if its cards fit.
_MAIN = (
    layouts.under_seat_headings,
    layouts.with_suit_column,
    layouts.under_seat_column,
    layouts.under_seat_names,
    layouts.in_brackets,
    layouts.counted,
)
# Otherwise exactly one reading must fit: one of these, or the main one with numbers as ranks.
_OTHERS = (
    layouts.under_any_headings,
    layouts.with_total,
    layouts.dealt_round,
    layouts.in_paragraphs,
    layouts.under_any_names,
    layouts.after_names,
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


_MIXED = 'the deal mixes faces with numbers, which are ranks; quote all, as in "10"'


def ranks_in(piles: list[Pile], rules: Rules) -> list[list[int]]:
    """Each seat's ranks. Strings are faces, except for bare numbers in square brackets."""
    if _is_bracketed_ranks([word for pile in piles for word in pile.words]):
        piles = as_numbers(piles)
    if rules.top_rank < ACE_VALUE and _has_ace_value(piles):  # which can be no rank
        piles = as_faces(piles, rules) or piles
    words = [word for pile in piles for word in pile.words]
    if len(piles) != rules.players:
        # An unknown word explains more than a wrong number of piles does.
        for word in words:
            _rank(word, rules)
        raise wrong_number_of_piles(len(piles), rules)
    if len({isinstance(word.card, str) for word in words}) > 1:
        raise ValueError(_MIXED)
    piles = in_seat_order(piles)
    for seat, pile in enumerate(piles):
        if not pile.words:
            raise ValueError(f"the deal gives seat {seat} no card")
    count_cards(words, rules)
    return [[_rank(word, rules) for word in pile.words] for pile in piles]


def count_cards(words: list[Word], rules: Rules) -> Counter[int]:
    """How many there are of each rank. Raises if the deck does not have them."""
    seen: Counter[int] = Counter()
    for word in words:
        rank = _rank(word, rules)
        seen[rank] += 1
        if seen[rank] > rules.copies[rank - 1]:
            name = face(rules, rank) if isinstance(word.card, str) else f"rank {rank}"
            field, copies = "jokers" if rank > rules.ranks else "suits", rules.copies[rank - 1]
            raise ValueError(
                f"{word.where} of the deal: {word.card!r} is one card too many, "
                f"as the deck has only {copies} of {name} ({field}={copies})"
            )
    return seen


def is_number(word: Word) -> bool:
    return isinstance(word.card, str) and word.card.isdecimal() and len(word.card) < 10


def as_numbers(piles: list[Pile]) -> list[Pile]:
    return [
        Pile(label, [word._replace(card=int(word.card)) for word in words])
        for label, words in piles
    ]


def as_faces(piles: list[Pile], rules: Rules) -> list[Pile] | None:
    """If all cards are values from 2 to 14 that the deck has, the same piles as faces."""
    named = [
        Pile(label, [word._replace(card=face_of_value(rules, word.card)) for word in words])
        for label, words in piles
    ]
    return named if all(word.card for pile in named for word in pile.words) else None


def _has_ace_value(piles: list[Pile]) -> bool:
    return str(ACE_VALUE) in [str(word.card) for pile in piles for word in pile.words]


def _is_bracketed_ranks(words: list[Word]) -> bool:
    def is_bare(word: Word) -> bool:
        return word.brackets >= 0 and not word.quoted and is_number(word)

    if not any(map(is_bare, words)):
        return False
    # In [A, K, 10] the letters are as bare as the number, so all are faces.
    if any(w.brackets != LOOSE and not w.quoted and not is_number(w) for w in words):
        return False
    if broken := next((word for word in words if word.brackets == HALF_BRACKETED), None):
        raise ValueError(f"{broken.where} of the deal: a square bracket has no partner")
    if not all(map(is_bare, words)):
        raise ValueError(_MIXED)
    return True


def _rank(word: Word, rules: Rules) -> int:
    if not isinstance(word.card, str):
        return checks.whole_number(
            f"a rank in {word.where} of the deal", word.card, 1, rules.top_rank
        )
    if rank := rank_of(rules, plain(word.card).strip()):
        return rank
    if face_in(word.card) == "1" != word.card:
        raise ValueError(
            f"{word.where} of the deal: {word.card!r} could be the ace, or the lowest card; "
            f"write the ace as A or {ACE_VALUE}, or give ranks without suits"
        )
    raise ValueError(
        f"{word.where} of the deal: unknown card {checks.shown(word.card)}; "
        f"with ranks={rules.ranks} and jokers={rules.jokers}, "
        f"the deck has {' '.join(deck_faces(rules))}"
    )
