"""Split the text of a deal into lines, cells and tokens, and recognize its titles and labels."""

import re
import unicodedata
from typing import Any, NamedTuple

from war_env.game.cards import FACE, MULTIWORD_CARD, SUIT, looks_like_a_card

MAX_DEAL_BYTES = 64 * 1024
UNBRACKETED, HALF_BRACKETED = -1, -2

_WORD_CHARACTER = r"""[^\s,;"'\[\]]"""
_WORD = re.compile(f"(?i:{MULTIWORD_CARD})(?!{_WORD_CHARACTER})|{_WORD_CHARACTER}+")
_BRACKET = re.compile(r"[\[\]]")
_BRACKET_OR_WORD = re.compile(f"{_BRACKET.pattern}|{_WORD.pattern}")
_LABEL = re.compile(r"[^:=]*[:=]|\s*(?:player|seat)[ _]?\d+\b", re.IGNORECASE)
_OPENS_A_LIST = re.compile(r"""(?i)\[(\s*\[[\s"']*\w\w?\b|[\s"']*(\d+|[jqka])\s*,[^\[\]]*$)""")
_QUOTED_OR_BRACKETED = re.compile(r'"[^"]*"|\[[^\[\]]*\]')

# Markdown's fences count as comments. A spreadsheet's error cell, such as #REF!, does not.
_ERROR_CELL = r"(REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC|ERROR)!|NAME\?|N/A\b"
_COMMENT = re.compile(rf"^\s*(#(?!{_ERROR_CELL})|//|```).*|\s#(\s.*)?$")

# What Python prints around cards and piles, and what is read in its place.
_PYTHON_REPRS = [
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

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight")
_NUMBER = rf"(\d{{1,4}}|{'|'.join(_NUMBER_WORDS)})(?![^\W_])"
_SEAT = r"(?:player|seat|hand|pile|deck|p)"
_SEAT_NUMBER = re.compile(rf"(?i)(?:^\W*{_SEAT}|\b(?:player|seat))[ _#-]*{_NUMBER}")
SEAT_NAME = re.compile(
    rf"(?i){_SEAT}[ _#-]*{_NUMBER}|(?:player|seat)[ _][a-h]\b|(?:north|east|south|west)\b"
)


class Token(NamedTuple):
    """A card, or a word in the place of one, as the user wrote it."""

    value: Any
    where: str  # "line 3" or "seat 0", for messages
    brackets: int = UNBRACKETED  # from 0 up, identifies the innermost [...] around it
    quoted: bool = False


class Pile(NamedTuple):
    """Tokens that belong together, and the label before them, such as `North:`."""

    label: str
    tokens: list[Token]


class TextLine(NamedTuple):
    """A line of the text, and the parts into which `/` and `|` divide it."""

    number: int
    text: str
    parts: list[Pile]

    @property
    def where(self) -> str:
        return f"line {self.number}"

    @property
    def tokens(self) -> list[Token]:
        return tokens_of(self.parts)


def tokens_of(groups: list[Pile] | list[TextLine]) -> list[Token]:
    """Return all tokens of some piles or lines, in order."""
    return [token for group in groups for token in group.tokens]


def normalize(text: str) -> str:
    """Remove byte-order marks and other invisible characters, and make wide forms ordinary."""
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("“”‘’", "\"\"''"))
    return "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Mn"))


def clean_lines(text: str) -> list[str]:
    """Return the normalized lines, without comments and with `array([1, 2])` as `[1, 2]`."""
    if len(text) > MAX_DEAL_BYTES:
        raise ValueError(f"the deal is longer than the limit of {MAX_DEAL_BYTES:,} characters")
    text = normalize(text)
    for pattern, replacement in _PYTHON_REPRS:
        text = pattern.sub(replacement, text)
    text = _NUMPY_ROW.sub(_add_commas, text)
    return [_COMMENT.sub("", line) for line in text.splitlines()]


def _add_commas(row: re.Match[str]) -> str:
    """Rewrite `[12.  9.  2.]` as `[12, 9, 2]`. Line breaks stay, since messages count them."""
    return re.sub(r"(?<=\d)(?=\s+\d)", ",", re.sub(r"(?<=\d)\.(?!\d)", "", row[0]))


def tokenize(texts: list[str]) -> list[TextLine]:
    """Split clean lines into labels and tokens, and drop the lines that have no word."""
    # After n brackets, a token stands between brackets[n] and brackets[n + 1].
    brackets = " " + "".join(_BRACKET.findall("".join(texts))) + " "
    lines, passed = [], 0
    for number, text in enumerate(texts, 1):
        parts = []
        for part in re.split(r"[/|]", text):
            label = found[0] if (found := _LABEL.match(part)) else ""
            rest, tokens = part.removeprefix(label), []
            passed += len(_BRACKET.findall(label))
            for word in _BRACKET_OR_WORD.finditer(rest):
                if word[0] in ("[", "]"):
                    passed += 1
                    continue
                opened, closed = brackets[passed] == "[", brackets[passed + 1] == "]"
                unpaired = HALF_BRACKETED if opened or closed else UNBRACKETED
                pair = passed if opened and closed else unpaired
                quoted = rest.startswith(("'", '"'), word.end())
                tokens.append(Token(word[0], f"line {number}", pair, quoted))
            parts.append(Pile(label, tokens))
        if split_words(text):
            lines.append(TextLine(number, text, parts))
    return lines


def split_words(text: str) -> list[str]:
    """Split at spaces, commas, semicolons, quotes and brackets. `Jack of Clubs` is one word."""
    return _WORD.findall(text)


def find_delimiter(text: str) -> str:
    """Return what separates the cells of a line, or "" if it has only one cell."""
    return next((delimiter for delimiter in "\t;,|/" if delimiter in text), "")


def split_cells(text: str, delimiter: str) -> list[str]:
    """Split a row of a table. A delimiter within quotes or square brackets counts as a space."""
    if not delimiter:
        return [text.strip(" \"'")]
    if delimiter == "|":
        text = text.strip().removeprefix("|")
    # The csv module would split within brackets, and read `"Ann,A,K` as one cell.
    text = _QUOTED_OR_BRACKETED.sub(lambda group: group[0].replace(delimiter, " "), text)
    return [cell.strip(" \t\"'") for cell in text.split(delimiter)]


def parts_of(lines: list[TextLine]) -> list[Pile]:
    """Return the parts that have tokens. A label that stands alone goes to the next part."""
    piles, label = [], ""
    for part in (part for line in lines for part in line.parts):
        label = part.label or label
        if part.tokens:
            piles.append(Pile(label, part.tokens))
            label = ""
    return piles


def is_title(text: str) -> bool:
    """Return whether at most half of a line's words could be cards, and it opens no list."""
    words = split_words(text)
    return 2 * sum(map(looks_like_a_card, words)) <= len(words) and not _OPENS_A_LIST.search(text)


def skip_titles(lines: list[TextLine], players: int) -> list[TextLine]:
    """Drop the titles at the top, as long as a part is left for every seat."""
    start = 0
    while len(parts_of(lines[start + 1 : start + 1 + players])) >= players:
        text, below = lines[start].text, lines[start + 1].text
        # Among labelled lines, "North: A" is a pile however few its cards are.
        label = _LABEL.match(text) if _LABEL.match(below) else None
        if not is_title(text[label.end() :] if label else text):
            break
        start += 1
    # A label on a line of its own is not a title if more such lines follow.
    if start and not lines[start - 1].tokens and not all(line.tokens for line in lines[start:]):
        start -= 1
    return lines[start:]


def seat_number(label: str) -> int | None:
    """Return the number in a label such as `Player 2:` or `seat one`, if it has one."""
    found = _SEAT_NUMBER.search(label)
    if not found:
        return None
    return int(found[1]) if found[1].isdecimal() else _NUMBER_WORDS.index(found[1].casefold())
