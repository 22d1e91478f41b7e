"""A deal's text as rows, parts and words, before any layout is assumed."""

import re
import unicodedata
from typing import Any, NamedTuple

from war_env.game.cards import FACE, IN_SEVERAL_WORDS, SUIT, looks_like_a_card

MAX_DEAL_BYTES = 64 * 1024

_LABEL = re.compile(r"[^:=]*[:=]|\s*(?:player|seat)[ _]?\d+\b", re.IGNORECASE)
# Comments and Markdown's fences. A spreadsheet's #REF! is no comment.
_ERROR_CELL = r"(REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC|ERROR)!|NAME\?|N/A\b"
_NO_CARDS = re.compile(rf"^\s*(#(?!{_ERROR_CELL})|//|```).*|\s#(\s.*)?$")
_IN_A_WORD = r"""[^\s,;"'\[\]]"""
_WORD = re.compile(f"(?i:{IN_SEVERAL_WORDS})(?!{_IN_A_WORD})|{_IN_A_WORD}+")
# What Python prints around cards and piles, and what we read in its place.
_PRINTED = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"(?<![\w.])(\d+)\.0+(?![\w.])", r"\1"),  # pandas, for a column with a gap
        (r"\bnp\.(?:u?int|float|str_)\d*\(([^()]*)\)", r"\1"),
        (r"\b(?:np\.)?(?:array|tensor|deque)\((\[[^()]*\])(?:,\s*\w+=[^()\[\]]*)?\)", r"\1"),
        (rf"""\( *["']*({SUIT})["']*, *["']*({FACE})["']* *\)""", r"'\2\1'"),
        (rf"""\( *["']*({FACE})["']*, *["']*({SUIT})["']* *\)""", r"'\1\2'"),
    )
]
_NUMPY_ROW = re.compile(r"\[[\d.,\s]+\]")
_BRACKET = re.compile(r"[\[\]]")
_OPENS_A_PILE = re.compile(r"""(?i)\[(\s*\[[\s"']*\w\w?\b|[\s"']*(\d+|[jqka])\s*,[^\[\]]*$)""")

LOOSE, HALF_BRACKETED = -1, -2


class Word(NamedTuple):
    """A card as the user wrote it, and where."""

    card: Any
    where: str
    brackets: int = LOOSE  # which innermost pair of square brackets it stands in
    quoted: bool = False


class Pile(NamedTuple):
    """Words that belong together, and the label before them."""

    label: str
    words: list[Word]


class Row(NamedTuple):
    """A line of text. `/` and `|` divide it into parts."""

    number: int
    text: str
    parts: list[Pile]


def plain(text: str) -> str:
    """Without byte-order marks, invisible characters, emoji selectors and wide forms."""
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("“”‘’", "\"\"''"))
    return "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Mn"))


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def lines_in(text: str) -> list[str]:
    """Plain, without comments, and with `array([1, 2])` as `[1, 2]`."""
    if len(text) > MAX_DEAL_BYTES:
        raise ValueError(f"the deal is longer than the limit of {MAX_DEAL_BYTES:,} characters")
    text = plain(text)
    for pattern, replacement in _PRINTED:
        text = pattern.sub(replacement, text)
    text = _NUMPY_ROW.sub(_with_commas, text)
    return [_NO_CARDS.sub("", line) for line in text.splitlines()]


def _with_commas(row: re.Match[str]) -> str:
    """`[12.  9.  2.]` as `[12, 9, 2]`. Line breaks stay, as messages count them."""
    return re.sub(r"(?<=\d)(?=\s+\d)", ",", re.sub(r"(?<=\d)\.(?!\d)", "", row[0]))


def rows_in(lines: list[str]) -> list[Row]:
    """The lines that have any word."""
    brackets = " " + "".join(_BRACKET.findall("".join(lines))) + " "
    rows, passed = [], 0
    for number, line in enumerate(lines, 1):
        parts = []
        for part in re.split(r"[/|]", line):
            label = found[0] if (found := _LABEL.match(part)) else ""
            passed += len(_BRACKET.findall(label))
            words = []
            for token in re.finditer(rf"{_BRACKET.pattern}|{_WORD.pattern}", part[len(label) :]):
                if token[0] in ("[", "]"):
                    passed += 1
                    continue
                sides = (brackets[passed] == "[") + (brackets[passed + 1] == "]")
                quoted = token.string[token.end() : token.end() + 1] in ("'", '"')
                pair = (LOOSE, HALF_BRACKETED, passed)[sides]
                words.append(Word(token[0], f"line {number}", pair, quoted))
            parts.append(Pile(label, words))
        if words_in(line):
            rows.append(Row(number, line, parts))
    return rows


def parts_of(rows: list[Row]) -> list[Pile]:
    """The parts that have words. A label that stands alone belongs to the next part."""
    piles, waiting = [], ""
    for label, words in (part for row in rows for part in row.parts):
        waiting = label or waiting
        if words:
            piles.append(Pile(waiting, words))
            waiting = ""
    return piles


def words_of(rows: list[Row]) -> list[Word]:
    return [word for row in rows for part in row.parts for word in part.words]


def is_title(line: str) -> bool:
    """Whether at most half of a line's words could be cards."""
    words = words_in(line)
    return 2 * sum(map(looks_like_a_card, words)) <= len(words) and not _OPENS_A_PILE.search(line)


def below_title(rows: list[Row], players: int) -> list[Row]:
    """Without the titles above, as long as enough is left for every seat."""
    at = 0
    while len(parts_of(rows[at + 1 : at + 1 + players])) >= players:
        first, second = rows[at].text, rows[at + 1].text
        # Among labelled lines, "North: A" is a pile however few its cards are.
        label = _LABEL.match(first) if _LABEL.match(second) else None
        if not is_title(first[label.end() :] if label else first):
            break
        at += 1
    # A label on a line of its own is no title, if there are more of its kind.
    is_heading = [not words_of([row]) for row in rows[at - 1 :]]
    return rows[at - 1 :] if at and is_heading[0] and any(is_heading[1:]) else rows[at:]


_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight")
_SEAT = r"(?:player|seat|hand|pile|deck|p)"
_NUMBER = rf"(\d{{1,4}}|{'|'.join(_NUMBERS)})(?![^\W_])"
_NUMBERED = re.compile(rf"(?:^\W*{_SEAT}|\b(?:player|seat))[ _#-]*{_NUMBER}", re.IGNORECASE)
_ENDS_IN_A_NUMBER = re.compile(r"\W*([^\d]*?)(\d{1,4})\W*")

SEAT_NAME = re.compile(
    rf"(?:{_SEAT}[ _#-]*{_NUMBER}|(?:player|seat)[ _][a-h]\b|north\b|east\b|south\b|west\b)",
    re.IGNORECASE,
)


def in_seat_order(piles: list[Pile]) -> list[Pile]:
    """By the numbers in their labels, which start at 0 or 1. Without numbers, as written."""
    numbers = [_seat_number(pile.label) for pile in piles]
    says_seat = any(number is not None for number in numbers)
    endings = [_ENDS_IN_A_NUMBER.fullmatch(pile.label[:200]) for pile in piles]
    if says_seat or len({ending[1].lower() if ending else None for ending in endings}) == 1:
        numbers = [
            int(ending[2]) if number is None and ending else number
            for number, ending in zip(numbers, endings, strict=True)
        ]
    if not says_seat and numbers == [len(pile.words) for pile in piles]:
        return piles  # they count cards
    given = [number for number in numbers if number is not None]
    lacks_one = any(
        number is None and re.match(r"(?i)\W*(player|seat)\b", pile.label)
        for number, pile in zip(numbers, piles, strict=True)
    )
    for first in () if lacks_one else (0, 1):
        seats = range(first, first + len(piles))
        if sorted(given) == list(seats):
            return [piles[numbers.index(seat)] for seat in seats]
        if all(number in (None, seat) for number, seat in zip(numbers, seats, strict=True)):
            return piles
    if not says_seat or (len(given) == len(piles) and given == sorted(set(given))):
        return piles
    listed = ", ".join("none" if number is None else str(number) for number in numbers[:9])
    raise ValueError(
        f"the labels of the deal number its piles {listed}; "
        "give each seat one number, counting from 0 or from 1"
    )


def _seat_number(label: str) -> int | None:
    found = _NUMBERED.search(label)
    if not found:
        return None
    return int(found[1]) if found[1].isdecimal() else _NUMBERS.index(found[1].casefold())
