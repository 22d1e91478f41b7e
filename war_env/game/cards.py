"""The names of cards: from a rank to its face, such as "K", and from a written card to its rank."""

import re
from functools import cache

from war_env.ruleset import Rules

_FACES = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A")
JOKER = "Joker"
_JOKERS = re.compile("joker|[🃏🂿🃟]")
_FACE_WORDS = "two three four five six seven eight nine ten jack queen king ace"
_FACE_OF_WORD = {"t": "10", **dict(zip(_FACE_WORDS.split(), _FACES, strict=True))}
ACE_VALUE = 14
_FACE_OF_VALUE = dict(zip(map(str, range(2, ACE_VALUE + 1)), _FACES, strict=True))

# Patterns for lower-case text.
FACE = rf"(?:\d+|[jqka]|{'|'.join(_FACE_OF_WORD)})"
_SUIT_NAME = "(?:(?:club|diamond|heart|spade)s?|[♠♡♢♣♤♥♦♧])"
SUIT = f"(?:{_SUIT_NAME}|[cdhs])"
_GAP = r"""[ \t,;"'_-]{1,4}"""
MULTIWORD_CARD = f"{FACE}{_GAP}(?:of{_GAP})?{_SUIT_NAME}|{_SUIT_NAME}{_GAP}{FACE}"
_CARD = re.compile(f"{SUIT}?({FACE}){SUIT}?")
_BETWEEN_WORDS = re.compile(f"{_GAP}(?:of{_GAP})?")
_MULTIWORD_CARD = re.compile(MULTIWORD_CARD)


@cache
def faces(ranks: int) -> tuple[str, ...]:
    """Return the faces of ranks 1, 2, ... A short deck keeps the top cards, as in Skat.

    A deck of more than 13 ranks has no faces, and its cards go by their numbers.
    """
    return _FACES[-ranks:] if ranks <= len(_FACES) else tuple(map(str, range(1, ranks + 1)))


def face(rules: Rules, rank: int) -> str:
    """Return the name of a rank in this deck."""
    return JOKER if rank > rules.ranks else faces(rules.ranks)[rank - 1]


def deck_faces(rules: Rules) -> list[str]:
    """Return the names of all ranks in this deck, from the lowest."""
    return [face(rules, rank) for rank in range(1, rules.top_rank + 1)]


def spell(rules: Rules, ranks: "tuple[int, ...] | list[int]") -> str:
    """Return the faces of several cards, with "?" for rank 0, an unseen card."""
    return " ".join(face(rules, rank) if rank else "?" for rank in ranks)


def is_joker(word: str) -> bool:
    """Return whether a word is `Joker`, in any case, or a joker's symbol."""
    return bool(_JOKERS.fullmatch(word.lower()))


def looks_like_a_card(word: str) -> bool:
    """Return whether a word is a card of any deck: `10h` and `77` are, and `North` is not."""
    return bool(strip_suit(word)) or is_joker(word)


def strip_suit(word: str) -> str:
    """Return a card's name in lower case without its suit, or "" if the word names no card."""
    word = word.lower()
    found = _CARD.fullmatch(
        _BETWEEN_WORDS.sub("", word) if _MULTIWORD_CARD.fullmatch(word) else word
    )
    return found[1] if found else ""


def face_of_value(rules: Rules, value: object) -> str | None:
    """Return the face of a value from 2 to 14, as most programs count, if this deck has it."""
    name = _FACE_OF_VALUE.get(str(value))
    return name if rules.ranks <= len(_FACES) and name in faces(rules.ranks) else None


def rank_of(rules: Rules, word: str) -> int | None:
    """Return the rank of a card such as `Th`, `♠12` or `Jack of Clubs`, if this deck has it."""
    if is_joker(word):
        return rules.top_rank if rules.jokers else None
    name = strip_suit(word)
    if name == "0" and len(word) == 2 and rules.ranks <= len(_FACES):
        name = "10"  # as codes of two characters write it: `0H`
    elif name != word.lower():  # with a suit, a number cannot be a rank
        name = face_of_value(rules, name) or name
    name = _FACE_OF_WORD.get(name, name).upper()
    names = faces(rules.ranks)
    return names.index(name) + 1 if name in names else None
