"""The layouts without a table. Each finds piles, gives None if it does not apply, or raises."""

import collections
import itertools
import re
from typing import NamedTuple

from war_env.game.cards import SUIT, is_joker, looks_like_a_card
from war_env.game.deals.tokens import (
    SEAT_NAME,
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


_DELIMITERS = "\t;,|/"
_RULE = re.compile(r"[\s|:+=-]+")  # below the header of a Markdown table
_NAME = re.compile(r"[^\W\d_][\w .'-]*")
_ABOUT_CARDS = re.compile(
    r"(?i)(cards?|top|bottom|first|second|third|next|last|rank|suit|face|value|jokers?|col(umn)?"
    r"|two|three|four|five|six|seven|eight|nine|ten|c|v|x|pos(ition)?)(\b|[\d_]).*"
)
_ABOUT_SEATS = re.compile(r"(?i)player|seat|name|hand|pile")


def under_seat_names(rows: list[Row], rules: Rules) -> Layout | None:
    """Columns below a header that can be no title: `Player 1,Player 2`, or a tight `Ann,Bob`."""
    return _columns(rows, rules, sure=True)


def under_any_names(rows: list[Row], rules: Rules) -> Layout | None:
    """Columns below what may also be a title, such as `Ann, Bob`."""
    return _columns(rows, rules, sure=False)


def _columns(rows: list[Row], rules: Rules, sure: bool) -> Layout | None:
    rows = [row for row in rows if not _RULE.fullmatch(row.text)]
    for at, header in enumerate(rows[:-1]):
        delimiter = _delimiter(header.text)
        names = _cells(header.text, delimiter)
        if not delimiter and not SEAT_NAME.sub("", header.text).strip(" \"':"):
            names = [found[0] for found in SEAT_NAME.finditer(header.text)]
        seats = [place for place, name in enumerate(names) if SEAT_NAME.fullmatch(name.rstrip(":"))]
        is_tight = delimiter == "|" or f"{delimiter} " not in header.text
        if seats and is_tight and len(names) == rules.players and all(names):
            seats = list(range(len(names)))  # as in "Player 1,Computer"
        if len(seats) > 1 and not any(map(_has_cards, names)):
            return _read_columns(names, seats, rows[at + 1 :], delimiter)
        if not is_title(header.text):
            break
        seats = [place for place, name in enumerate(names) if name]
        below = rows[at + 1].text
        if len(seats) != rules.players or delimiter not in below or is_title(below):
            continue
        if not all(_is_name(names[seat]) for seat in seats) or _ABOUT_SEATS.fullmatch(names[0]):
            break
        if sure and not is_tight:
            break
        layout = _read_columns(names, seats, rows[at + 1 :], delimiter)
        if layout and len(rows) - at - 1 == rules.players:  # so the rows could be seats too
            return layout._replace(
                note=f"line {header.number} of the deal is read as a header, with a column for "
                "each seat; if it is a title above a line for each seat, start it with #"
            )
        return layout
    return None


def _read_columns(
    names: list[str], seats: list[int], body: list[Row], delimiter: str
) -> Layout | None:
    if not any(delimiter in row.text for row in body):
        delimiter = ""
    table = [_cells(row.text, delimiter) if delimiter else words_in(row.text) for row in body]
    is_labelled = any(part.label for row in body for part in row.parts)
    is_wider = any(any(cells[len(names) :]) for cells in table)
    if is_labelled or (is_wider and all(cells[0] for cells in table)):
        return None
    piles = [Pile(names[seat], []) for seat in seats]
    for place, (row, cells) in enumerate(zip(body, table, strict=True)):
        where = f"line {row.number}"
        if not delimiter and len(cells) < len(names):
            raise ValueError(
                f"{where} of the deal: put commas between the columns, as one is empty"
            )
        cells += [""] * len(names)
        for column in set(range(len(cells))) - set(seats):
            row_numbers = (str(place), str(place + 1)) if column == 0 else ()
            is_remark = column < len(names) and names[column] and not _has_cards(cells[column])
            if cells[column] not in ("", *row_numbers) and not is_remark:
                raise ValueError(f"{where} of the deal: {cells[column]!r} is in no seat's column")
        for seat, pile in zip(seats, piles, strict=True):
            if cells[seat] and len(pile.words) < place:
                raise ValueError(f"{where} of the deal: the column {pile.label!r} has a gap above")
            pile.words.extend(_words(row, cells[seat]))
    return Layout("a column for each seat", piles)


def under_seat_column(rows: list[Row], rules: Rules) -> Layout | None:
    """Below a header such as `seat,cards`, each row starts with its seat's number or name."""
    firsts = (_cells(row.text, _delimiter(row.text))[:-1][:1] for row in rows)
    at = next(
        (at for at, first in enumerate(firsts) if any(map(_ABOUT_SEATS.fullmatch, first))), -1
    )
    if at < 0:
        return None
    delimiter = _delimiter(rows[at].text)
    names = _cells(rows[at].text, delimiter)
    body = [row for row in rows[at + 1 :] if not _RULE.fullmatch(row.text)]
    piles: dict[str, Pile] = {}
    for row in body:
        name, *cells = _cells(row.text, delimiter)
        has_several = len(row.parts) > 1 and delimiter not in "|/"
        if not cells or has_several or (name in piles and len(names) > 2):
            return None
        pile = piles.setdefault(name, Pile(f"seat {name}" if name.isdecimal() else name, []))
        pile.words.extend(_words(row, " ".join(cells)))
    numbers = [{str(seat + first) for seat in range(len(piles))} for first in (0, 1)]
    is_named = set(piles) in numbers or all(map(_is_name, piles))
    has_titles = all(is_title(row.text) for row in rows[:at])
    return Layout("named rows", list(piles.values())) if piles and is_named and has_titles else None


def with_suit_column(rows: list[Row], rules: Rules) -> Layout | None:
    """A row for each card, below a header with a seat, a suit and a rank in any order."""
    rows = [row for row in rows if not _RULE.fullmatch(row.text)]
    for at, header in enumerate(rows):
        delimiter = _delimiter(header.text)
        names = _cells(header.text.lower(), delimiter)
        seats = [name for name in names if _ABOUT_SEATS.fullmatch(name)]
        faces = [name for name in ("rank", "face", "value", "card") if name in names]
        if "suit" in names and seats and faces:
            return _read_card_rows(names, seats[0], faces[0], rows[at + 1 :], delimiter)
        if not is_title(header.text):
            break
    return None


def _read_card_rows(
    names: list[str], seat_column: str, face_column: str, body: list[Row], delimiter: str
) -> Layout:
    piles: dict[str, Pile] = {}
    places: dict[str, int] = {}
    for row in body:
        where = f"line {row.number}"
        cells = collections.defaultdict(str, zip(names, _cells(row.text, delimiter), strict=False))
        seat, face, suit = cells[seat_column], cells[face_column], cells["suit"]
        if not seat.isdecimal() and not _is_name(seat):
            raise ValueError(f"{where} of the deal: {checks.shown(seat)} is no seat")
        if not is_joker(face) and not re.fullmatch(SUIT, suit.lower()):
            raise ValueError(f"{where} of the deal: {checks.shown(suit)} is no suit")
        if (place := cells["position"] or cells["order"]).isdecimal():
            if int(place[:9]) < places.get(seat, 0):
                raise ValueError(
                    f"{where} of the deal is out of order; list each pile from its top"
                )
            places[seat] = int(place[:9])
        pile = piles.setdefault(seat, Pile(f"seat {seat}" if seat.isdecimal() else seat, []))
        pile.words.append(Word(face if is_joker(face) else face + suit, where))
    return Layout("a row for each card", list(piles.values()))


def after_names(rows: list[Row], rules: Rules) -> Layout | None:
    """Each row starts with a name that has no colon: `North,A,K` or `"Player 1","A","K"`."""
    piles: list[Pile] = []
    for row in rows:
        text = row.text.lstrip(" \t\"',;|")
        seat = SEAT_NAME.match(text)
        name = seat[0] if seat else _cells(text, _delimiter(text))[0]
        cards = _words(row, text[len(name) :].replace("|", " "))
        starts_with_a_card = bool(cards) and looks_like_a_card(cards[0].card)
        if starts_with_a_card and (seat or _is_name(name)):
            piles.append(Pile(name, cards))
        elif piles or not is_title(row.text):
            return None
    names = [pile.label for pile in piles]
    if len(set(names)) < max(len(names), 2):
        return None
    unusual = ", ".join(repr(name) for name in names if not SEAT_NAME.fullmatch(name))
    return Layout("named rows", piles, f"{unusual} in the deal: read as names" * bool(unusual))


def _is_name(cell: str) -> bool:
    if SEAT_NAME.fullmatch(cell):
        return True
    has_a_card = any(map(looks_like_a_card, words_in(cell)))
    return bool(_NAME.fullmatch(cell)) and not has_a_card and not _ABOUT_CARDS.fullmatch(cell)


def _has_cards(cell: str) -> bool:
    return any(map(looks_like_a_card, words_in(cell)[:1]))


def _delimiter(line: str) -> str:
    return next((delimiter for delimiter in _DELIMITERS if delimiter in line), "")


def _cells(line: str, delimiter: str) -> list[str]:
    """A delimiter within double quotes divides nothing."""
    if not delimiter:
        return [line.strip(" \"'")]
    pieces = line.strip().removeprefix("|") if delimiter == "|" else line
    pieces = re.sub(r'"[^"]*"|\[[^\[\]]*\]', lambda cell: cell[0].replace(delimiter, " "), pieces)
    return [cell.strip(" \t\"'") for cell in pieces.split(delimiter)]


def _words(row: Row, text: str) -> list[Word]:
    """The words of some cells of a row, with the brackets that they have there."""
    known = {word.card: word for part in row.parts for word in part.words}
    return [known.get(word) or Word(word, f"line {row.number}") for word in words_in(text)]
