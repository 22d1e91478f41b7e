"""Finding each seat's cards in a deal, however it is laid out. `reading.py` says what they mean."""

import itertools
import json
import re
import unicodedata
from typing import Any, TypeAlias

import numpy as np

from war_env import checks
from war_env.ruleset import MAX_PLAYERS, Rules

MAX_DEAL_BYTES = 64 * 1024

SUIT = "[cdhs♠♡♢♣♤♥♦♧]"
_LABEL = re.compile(r"^(?:[^:=]*[:=]|\s*(?:player|seat)[ _]?\d+\b)", re.IGNORECASE)
# Comments and Markdown's fences. A spreadsheet's #REF! in mid-line is no comment.
_NO_CARDS = re.compile(r"^\s*(#|//|```).*|\s#(\s.*)?$")
_SEAT_HEADING = re.compile(r"\s*(player|seat)[ _]?\d+\s*:?\s*", re.IGNORECASE)
_SEPARATORS = re.compile(r"""[\s,;"'\[\]]+""")
_LOOKS_LIKE_A_CARD = re.compile(rf"{SUIT}?(\d+|[tjqka]|jack|queen|king|ace){SUIT}?")

# A card, and where the user wrote it.
_Written: TypeAlias = tuple[Any, str]


def plain(text: str) -> str:
    """Without byte-order marks, invisible characters, emoji selectors and wide forms."""
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("“”‘’", "\"\"''"))
    return "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Mn"))


def piles_in_lists(deal: Any, rules: Rules) -> list[list[_Written]]:
    def is_list(value: Any) -> bool:
        is_array = isinstance(value, np.ndarray) and value.ndim > 0
        return is_array or isinstance(value, list | tuple | range)

    if not is_list(deal) or not all(is_list(pile) or isinstance(pile, str) for pile in deal):
        raise ValueError(f"a deal is one list of cards for each seat, not {checks.shown(deal)}")
    # One card more than the deck is enough to be refused for.
    piles = (_words(pile) if isinstance(pile, str) else pile for pile in deal)
    return [
        [(card, f"seat {seat}") for card in pile[: rules.deck_size + 1]]
        for seat, pile in enumerate(piles)
    ]


def _words(line: str) -> list[str]:
    return [word for word in _SEPARATORS.split(line) if word]


def piles_in_text(text: str, rules: Rules) -> list[list[_Written]]:
    if len(text) > MAX_DEAL_BYTES:
        raise ValueError(f"the deal is longer than the limit of {MAX_DEAL_BYTES:,} characters")
    rows = [_NO_CARDS.sub("", line) for line in plain(text).splitlines()]
    if found := _find_json(rows):
        return _piles_in_json(found, rules)
    numbered = [(number, row) for number, row in enumerate(rows, 1) if _words(row)]
    headings = [at for at, (_, row) in enumerate(numbered) if _SEAT_HEADING.fullmatch(row)]
    if len(headings) == rules.players and all(
        _is_title(_words(row)) for _, row in numbered[: headings[0]]
    ):
        spans = itertools.pairwise([*headings, len(numbered)])
        blocks = [[word for line in _lines(numbered[a:b]) for word in line] for a, b in spans]
        counted = all(block and block[0][0] == str(len(block) - 1) for block in blocks)
        return [block[counted:] for block in blocks]
    while _starts_with_title(numbered, rules.players):
        del numbered[0]
    lines = _lines(numbered)
    if len(lines) > rules.players and len(lines[0]) == 1 and lines[0][0][0].isdecimal():
        return _counted_piles([word for line in lines for word in line])
    return lines


def _lines(numbered: list[tuple[int, str]]) -> list[list[_Written]]:
    """The words of each line, or part of a line, without its label."""
    lines = (
        [(word, f"line {number}") for word in _words(_LABEL.sub("", part))]
        for number, row in numbered
        for part in re.split(r"[/|]", row)
    )
    return [line for line in lines if line]


def _starts_with_title(numbered: list[tuple[int, str]], players: int) -> bool:
    if len(_lines(numbered[1 : 1 + players])) < players:
        return False
    (_, first), (_, second) = numbered[:2]
    # Among labelled lines, "North: A" is a pile however few its cards are.
    return _is_title(_words(_LABEL.sub("", first) if _LABEL.match(second) else first))


def _find_json(rows: list[str]) -> str:
    """The JSON below any title, or nothing. It is told apart with care: its numbers are ranks."""
    body = "\n".join(itertools.dropwhile(_is_above_json, rows)).strip()
    if re.fullmatch(r"(\[[\d, \t]*\][\s,]*){2,}", body):
        return "[" + ",".join(re.findall(r"\[.*?\]", body)) + "]"
    return body if re.match(r"\{|\[\s*\[|\[\s*\"[^\]]*\]$", body) else ""


def _is_above_json(row: str) -> bool:
    return not row.lstrip().startswith(("[", "{")) and _is_title(_words(row))


def _is_title(words: list[str]) -> bool:
    return 2 * sum(bool(_LOOKS_LIKE_A_CARD.fullmatch(word.lower())) for word in words) <= len(words)


def _piles_in_json(text: str, rules: Rules) -> list[list[_Written]]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the deal starts like JSON but is not: {error}") from None
    return piles_in_lists(data.get("deal", data) if isinstance(data, dict) else data, rules)


def _counted_piles(words: list[_Written]) -> list[list[_Written]]:
    """The puzzle form: for each player a count, then that many cards."""
    piles: list[list[_Written]] = []
    while words and len(piles) <= MAX_PLAYERS:
        (count, where), *words = words
        if not count.isdecimal() or len(count) > 4:
            raise ValueError(
                f"{where} of the deal: expected the next player's number of cards, "
                f"not {checks.shown(count)}"
            )
        if int(count) > len(words):
            raise ValueError(f"{where} of the deal: {count} cards announced, {len(words)} follow")
        piles.append(words[: int(count)])
        words = words[int(count) :]
    return piles
