"""The ways in which a text can lay out a deal. Two tables at the end list them, with examples.

Each layout has a function that groups the tokens into piles. It returns None if the text is not in
that layout, and raises ValueError if the text is in that layout but has a mistake.
"""

import collections
import itertools
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from war_env.game.cards import SUIT, is_joker, looks_like_a_card
from war_env.game.deals.tokens import (
    SEAT_NAME,
    Pile,
    TextLine,
    Token,
    find_delimiter,
    is_title,
    parts_of,
    skip_titles,
    split_cells,
    split_words,
    tokens_of,
)
from war_env.ruleset import MAX_PLAYERS, Rules
from war_env.support import checks

_SEAT_HEADING = re.compile(r"(?i)\s*(player|seat)[ _]?\d+\s*(:\s*)?")
_MARKDOWN_RULE = re.compile(r"[\s|:+=-]+")
_NAME = re.compile(r"[^\W\d_][\w .'-]*")
_SEAT_COLUMN = re.compile(r"(?i)player|seat|name|hand|pile")
_CARD_COLUMN = re.compile(
    r"(?i)(cards?|top|bottom|first|second|third|next|last|rank|suit|face|value|jokers?|col(umn)?"
    r"|two|three|four|five|six|seven|eight|nine|ten|c|v|x|pos(ition)?)(\b|[\d_]).*"
)


class Parse(NamedTuple):
    """The piles that one layout finds in a text."""

    piles: list[Pile]
    note: str = ""  # the warning that the user gets if this parse is chosen
    left_out: tuple[Token, ...] = ()  # cards that go to no seat


# Layouts of lines and lists.


def _line_per_seat(lines: list[TextLine], rules: Rules) -> Parse:
    """Parse seats that are on lines of their own, or have `/` or `|` between them."""
    piles = parts_of(skip_titles(lines, rules.players))
    headings = [line for line in lines if _is_seat_heading(line)]
    if len(headings) == 1 and all(len(pile.tokens) == 1 for pile in piles):
        raise ValueError(f"{headings[0].where} of the deal: no other seat has a heading")
    return Parse(piles)


def _below_headings(
    lines: list[TextLine], rules: Rules, is_heading: Callable[[TextLine], bool]
) -> Parse | None:
    """Parse a heading for each seat with its cards below, which may start with their count."""
    starts = [index for index, line in enumerate(lines) if is_heading(line)]
    if len(starts) != rules.players or not all(is_title(line.text) for line in lines[: starts[0]]):
        return None
    spans = itertools.pairwise([*starts, len(lines)])
    piles = [Pile(lines[start].text, tokens_of(lines[start:stop])) for start, stop in spans]
    if all(_starts_with_count(pile.tokens) for pile in piles):
        piles = [Pile(pile.label, pile.tokens[1:]) for pile in piles]
    return Parse(piles)


def _bracketed(lines: list[TextLine], rules: Rules) -> Parse | None:
    """Parse a pair of square brackets for each seat, wherever the lines break."""
    from_first = itertools.dropwhile(
        lambda line: "[" not in line.text and is_title(line.text), lines
    )
    for body in (list(from_first), skip_titles(lines, rules.players)):
        piles: dict[int, Pile] = {}
        for part in parts_of(body):
            for index, token in enumerate(part.tokens):
                label = part.label if index == 0 else ""
                piles.setdefault(token.brackets, Pile(label, [])).tokens.append(token)
        if len(piles) < 2 or min(piles) < 0:  # a negative key holds tokens outside the brackets
            continue
        is_nested = re.search(r"\[\s*\[", "".join(line.text for line in body))
        if len(piles) == rules.players or is_nested:
            return Parse(list(piles.values()))
    return None


def _counted(lines: list[TextLine], rules: Rules) -> Parse | None:
    """Parse the form of programming puzzles: for each seat a count, then that many cards."""
    parts = parts_of(skip_titles(lines, rules.players))
    if len(parts) <= rules.players or len(parts[0].tokens) > 1:
        return None
    tokens = tokens_of(parts)
    if not tokens[0].value.isdecimal():
        return None
    labels = {id(part.tokens[0]): part.label for part in parts}
    piles: list[Pile] = []
    while tokens and len(piles) <= MAX_PLAYERS:
        first, *tokens = tokens
        if not first.value.isdecimal() or len(first.value) > 4:
            raise ValueError(
                f"{first.where} of the deal: expected the next player's number of cards, "
                f"not {checks.shown(first.value)}"
            )
        count = int(first.value)
        if count > len(tokens):
            raise ValueError(
                f"{first.where} of the deal: {count} cards announced, {len(tokens)} follow"
            )
        piles.append(Pile(labels.get(id(first), ""), tokens[:count]))
        tokens = tokens[count:]
    return Parse(piles)


def _counted_with_total(lines: list[TextLine], rules: Rules) -> Parse | None:
    """Parse the number of all cards, then for each seat a line with its count and its cards."""
    parts = parts_of(skip_titles(lines, rules.players))
    if len(parts) != rules.players + 1:
        return None
    total, *seats = parts
    piles = [Pile(seat.label, seat.tokens[1:]) for seat in seats]
    is_total = [token.value for token in total.tokens] == [str(len(tokens_of(piles)))]
    return Parse(piles) if is_total and all(_starts_with_count(s.tokens) for s in seats) else None


def _whole_deck(lines: list[TextLine], rules: Rules) -> Parse | None:
    """Deal round a deck with one card a line. As after a shuffle, a remainder stays out."""
    cards = tokens_of(deck_blocks(lines, rules))
    if len(cards) != rules.deck_size:
        return None
    dealt = len(cards) - len(cards) % rules.players
    note = f"the deal is a whole deck, so it is dealt round to {rules.players} seats, seat 0 first"
    if remainder := " ".join(token.value for token in cards[dealt:]):
        note += f"; it does not share out evenly, which leaves out {remainder}"
    piles = [Pile("", cards[seat : dealt : rules.players]) for seat in range(rules.players)]
    return Parse(piles, note, tuple(cards[dealt:]))


def _block_per_seat(lines: list[TextLine], rules: Rules) -> Parse | None:
    """Parse a whole deck that blank lines cut into a block for each seat."""
    blocks = deck_blocks(lines, rules)
    fits = len(blocks) == rules.players and len(tokens_of(blocks)) == rules.deck_size
    return Parse(blocks) if fits else None


def deck_blocks(lines: list[TextLine], rules: Rules) -> list[Pile]:
    """Return the blocks of adjoining lines, if the text has one card a line and no labels."""
    body = list(itertools.dropwhile(lambda line: is_title(line.text), lines))
    if (
        any(map(_is_seat_heading, lines))
        or len(body) <= rules.players
        or any(len(line.tokens) != 1 or line.parts[0].label for line in body)
        or not looks_like_a_card(body[0].tokens[0].value)
    ):
        return []
    blocks = [Pile("", body[0].tokens)]
    for above, line in itertools.pairwise(body):
        if line.number > above.number + 1:
            blocks.append(Pile("", []))
        blocks[-1].tokens.extend(line.tokens)
    return blocks


# Layouts of tables, as spreadsheets and Markdown write them.


def _column_per_seat(lines: list[TextLine], rules: Rules, may_be_title: bool) -> Parse | None:
    """Parse columns below a header that names the seats.

    `Player 1, Player 2` and `Ann,Bob` are always headers. `Ann, Bob` could also be a title, and
    counts as a header only with `may_be_title`.
    """
    lines = _without_markdown_rules(lines)
    for start, header in enumerate(lines[:-1], 1):
        delimiter, names = _split_header(header.text)
        if not delimiter and not SEAT_NAME.sub("", header.text).strip(" \"':"):
            names = [found[0] for found in SEAT_NAME.finditer(header.text)]
        is_unspaced = delimiter == "|" or f"{delimiter} " not in header.text

        seats = [
            column for column, name in enumerate(names) if SEAT_NAME.fullmatch(name.rstrip(":"))
        ]
        if seats and is_unspaced and len(names) == rules.players and all(names):
            seats = list(range(len(names)))  # as in "Player 1,Computer"
        if len(seats) > 1 and not any(map(_starts_with_card, names)):
            return _read_columns(lines[start:], delimiter, names, seats)
        if not is_title(header.text):
            return None

        # The line has no seat names such as "North", but it may have the names of people.
        seats = [column for column, name in enumerate(names) if name]
        below = lines[start].text
        if len(seats) != rules.players or delimiter not in below or is_title(below):
            continue
        are_names = all(_is_name(names[seat]) for seat in seats)
        if not are_names or _SEAT_COLUMN.fullmatch(names[0]) or not (is_unspaced or may_be_title):
            return None
        parse = _read_columns(lines[start:], delimiter, names, seats)
        if parse and len(lines) - start == rules.players:  # so the rows could be seats too
            return parse._replace(
                note=f"{header.where} of the deal is read as a header, with a column for "
                "each seat; if it is a title above a line for each seat, start it with #"
            )
        return parse
    return None


def _read_columns(
    body: list[TextLine], delimiter: str, names: list[str], seats: list[int]
) -> Parse | None:
    """Collect the columns numbered in `seats`. The others may hold row numbers or remarks."""
    if not any(delimiter in line.text for line in body):
        delimiter = ""
    rows = [
        split_cells(line.text, delimiter) if delimiter else split_words(line.text) for line in body
    ]
    is_labelled = any(part.label for line in body for part in line.parts)
    is_wider = any(any(cells[len(names) :]) for cells in rows)
    if is_labelled or (is_wider and all(cells[0] for cells in rows)):
        return None
    piles = {seat: Pile(names[seat], []) for seat in seats}
    for index, (line, cells) in enumerate(zip(body, rows, strict=True)):
        where = f"{line.where} of the deal"
        if not delimiter and len(cells) < len(names):
            raise ValueError(f"{where}: put commas between the columns, as one is empty")
        cells += [""] * len(names)
        for column in set(range(len(cells))) - set(seats):
            cell = cells[column]
            is_row_number = column == 0 and cell in (str(index), str(index + 1))
            is_remark = column < len(names) and names[column] and not _starts_with_card(cell)
            if cell and not is_row_number and not is_remark:
                raise ValueError(f"{where}: {cell!r} is in no seat's column")
        for seat, pile in piles.items():
            if cells[seat] and len(pile.tokens) < index:
                raise ValueError(f"{where}: the column {pile.label!r} has a gap above")
            pile.tokens.extend(_cell_tokens(line, cells[seat]))
    return Parse(list(piles.values()))


def _row_per_card(lines: list[TextLine], rules: Rules) -> Parse | None:
    """Parse rows below a header that has a seat, a suit and a rank, in any order."""
    lines = _without_markdown_rules(lines)
    for start, header in enumerate(lines, 1):
        delimiter, names = _split_header(header.text.lower())
        seats = [name for name in names if _SEAT_COLUMN.fullmatch(name)]
        faces = [name for name in ("rank", "face", "value", "card") if name in names]
        if "suit" in names and seats and faces:
            return _read_card_rows(lines[start:], delimiter, names, seats[0], faces[0])
        if not is_title(header.text):
            break
    return None


def _read_card_rows(
    body: list[TextLine], delimiter: str, names: list[str], seat_column: str, face_column: str
) -> Parse:
    piles: dict[str, Pile] = {}
    last_position: dict[str, int] = {}
    for line in body:
        where = f"{line.where} of the deal"
        row = collections.defaultdict(
            str, zip(names, split_cells(line.text, delimiter), strict=False)
        )
        seat, face, suit = row[seat_column], row[face_column], row["suit"]
        if not seat.isdecimal() and not _is_name(seat):
            raise ValueError(f"{where}: {checks.shown(seat)} is no seat")
        if not is_joker(face) and not re.fullmatch(SUIT, suit.lower()):
            raise ValueError(f"{where}: {checks.shown(suit)} is no suit")
        if (position := row["position"] or row["order"]).isdecimal():
            if int(position[:9]) < last_position.get(seat, 0):
                raise ValueError(f"{where} is out of order; list each pile from its top")
            last_position[seat] = int(position[:9])
        card = face if is_joker(face) else face + suit
        piles.setdefault(seat, _empty_pile(seat)).tokens.append(Token(card, line.where))
    return Parse(list(piles.values()))


def _rows_with_seat_column(lines: list[TextLine], rules: Rules) -> Parse | None:
    """Parse rows that start with a seat's number or name, below a header such as `seat,cards`."""
    for start, header in enumerate(lines, 1):
        delimiter, names = _split_header(header.text)
        if len(names) > 1 and _SEAT_COLUMN.fullmatch(names[0]):
            body = _without_markdown_rules(lines[start:])
            break
        if not is_title(header.text):
            return None
    else:
        return None
    piles: dict[str, Pile] = {}
    for line in body:
        seat, *cells = split_cells(line.text, delimiter)
        has_several_seats = len(line.parts) > 1 and delimiter not in "|/"
        if not cells or has_several_seats or (seat in piles and len(names) > 2):
            return None
        piles.setdefault(seat, _empty_pile(seat)).tokens.extend(_cell_tokens(line, " ".join(cells)))
    numberings = [{str(seat + first) for seat in range(len(piles))} for first in (0, 1)]
    are_seats = set(piles) in numberings or all(map(_is_name, piles))
    return Parse(list(piles.values())) if piles and are_seats else None


def _named_rows(lines: list[TextLine], rules: Rules) -> Parse | None:
    """Parse rows that start with a name without a colon, and have no header."""
    piles: list[Pile] = []
    for line in lines:
        text = line.text.lstrip(" \t\"',;|")
        seat = SEAT_NAME.match(text)
        name = seat[0] if seat else split_cells(text, find_delimiter(text))[0]
        cards = _cell_tokens(line, text[len(name) :].replace("|", " "))
        if cards and looks_like_a_card(cards[0].value) and (seat or _is_name(name)):
            piles.append(Pile(name, cards))
        elif piles or not is_title(line.text):
            return None
    names = [pile.label for pile in piles]
    if len(names) < 2 or len(set(names)) < len(names):
        return None
    unusual = ", ".join(repr(name) for name in names if not SEAT_NAME.fullmatch(name))
    return Parse(piles, f"{unusual} in the deal: read as names" if unusual else "")


# What the layouts share.


def _is_seat_heading(line: TextLine) -> bool:
    return bool(_SEAT_HEADING.fullmatch(line.text))


def _is_any_heading(line: TextLine) -> bool:
    return not (line.tokens or _starts_with_card(line.text) or line.text.lstrip()[0].isdecimal())


def _is_name(cell: str) -> bool:
    """Return whether a cell names a seat or a person, and not a card or a column of cards."""
    if SEAT_NAME.fullmatch(cell):
        return True
    has_card = any(map(looks_like_a_card, split_words(cell)))
    return bool(_NAME.fullmatch(cell)) and not has_card and not _CARD_COLUMN.fullmatch(cell)


def _starts_with_card(text: str) -> bool:
    return any(map(looks_like_a_card, split_words(text)[:1]))


def _starts_with_count(tokens: list[Token]) -> bool:
    return bool(tokens) and tokens[0].value == str(len(tokens) - 1)


def _without_markdown_rules(lines: list[TextLine]) -> list[TextLine]:
    return [line for line in lines if not _MARKDOWN_RULE.fullmatch(line.text)]


def _split_header(text: str) -> tuple[str, list[str]]:
    """Return a header's delimiter and the names of its columns."""
    delimiter = find_delimiter(text)
    return delimiter, split_cells(text, delimiter)


def _empty_pile(seat: str) -> Pile:
    return Pile(f"seat {seat}" if seat.isdecimal() else seat, [])


def _cell_tokens(line: TextLine, cell: str) -> list[Token]:
    """Return a cell's tokens, with the brackets and quotes that they have in its line."""
    in_line = {token.value: token for token in line.tokens}
    return [in_line.get(word) or Token(word, line.where) for word in split_words(cell)]


class DealLayout(NamedTuple):
    """One way to write a deal."""

    name: str  # as messages call it
    parse: Callable[[list[TextLine], Rules], Parse | None]
    example: str  # gives seat 0 an ace and a king, and seat 1 a queen and a jack


_below_seat_headings = partial(_below_headings, is_heading=_is_seat_heading)
_below_any_headings = partial(_below_headings, is_heading=_is_any_heading)
_columns_below_header = partial(_column_per_seat, may_be_title=False)
_columns_below_title = partial(_column_per_seat, may_be_title=True)

# The first of these that applies to a text is used, if its cards fit. The last always applies.
PRIMARY_LAYOUTS = (
    DealLayout("cards below headings", _below_seat_headings, "Player 1:\nA K\nPlayer 2:\nQ J"),
    DealLayout("a row for each card", _row_per_card, "seat,suit,rank\n0,S,A\n0,S,K\n1,S,Q\n1,S,J"),
    DealLayout("named rows", _rows_with_seat_column, "seat,cards\n0,A K\n1,Q J"),
    DealLayout("a column for each seat", _columns_below_header, "North,South\nA,Q\nK,J"),
    DealLayout("lists", _bracketed, "[A, K] [Q, J]"),
    DealLayout("each seat's count and cards", _counted, "2\nA\nK\n2\nQ\nJ"),
    DealLayout("a line for each seat", _line_per_seat, "A K\nQ J"),
)
# If its cards do not fit, these are tried, and all that fit must give the same deal.
SECONDARY_LAYOUTS = (
    DealLayout("cards below headings", _below_any_headings, "Ann:\nA\nK\nBob:\nQ\nJ"),
    DealLayout("a total, then each seat's count and cards", _counted_with_total, "4\n2 A K\n2 Q J"),
    DealLayout("a deck to deal round", _whole_deck, "A\nQ\nK\nJ"),
    DealLayout("a block for each seat", _block_per_seat, "A\nK\n\nQ\nJ"),
    DealLayout("a column for each seat", _columns_below_title, "Ann, Bob\nA, Q\nK, J"),
    DealLayout("named rows", _named_rows, "North,A,K\nSouth,Q,J"),
)
