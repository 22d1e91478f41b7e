"""Cards by the names that people use."""

import re
from functools import cache

from war_env.ruleset import Rules

_FACES = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A")
JOKER = "Joker"
_JOKERS = re.compile("joker|[🃏🂿🃟]")
_WORDS = {"t": "10", "jack": "j", "queen": "q", "king": "k", "ace": "a"}
_SUIT = "[cdhs♠♡♢♣♤♥♦♧]"
_CARD = re.compile(rf"{_SUIT}?(\d+|[tjqka]|jack|queen|king|ace){_SUIT}?")


@cache
def faces(ranks: int) -> tuple[str, ...]:
    """The names of ranks 1, 2, ...: a short deck keeps the top cards, as the Skat deck does.

    A deck of more than 13 ranks has no faces, and its cards go by their numbers.
    """
    return _FACES[-ranks:] if ranks <= len(_FACES) else tuple(map(str, range(1, ranks + 1)))


def face(rules: Rules, rank: int) -> str:
    return JOKER if rank > rules.ranks else faces(rules.ranks)[rank - 1]


def deck_faces(rules: Rules) -> list[str]:
    return [face(rules, rank) for rank in range(1, rules.top_rank + 1)]


def spell(rules: Rules, ranks: "tuple[int, ...] | list[int]") -> str:
    """Several cards by name; 0 is an unseen card."""
    return " ".join(face(rules, rank) if rank else "?" for rank in ranks)


def is_joker(word: str) -> bool:
    return bool(_JOKERS.fullmatch(word.lower()))


def looks_like_a_card(word: str) -> bool:
    """Whether a word is a card of any deck: `10h` and `77` are, and `North` is not."""
    return bool(_CARD.fullmatch(word.lower())) or is_joker(word)


def rank_of(rules: Rules, word: str) -> int | None:
    """The rank of a card such as `A`, `ace`, `Th` or `♠10`, or None if this deck has no such."""
    if is_joker(word):
        return rules.top_rank if rules.jokers else None
    found = _CARD.fullmatch(word.lower())
    if not found:
        return None
    # Codes of two characters write a ten as `0H`.
    is_ten = found[1] == "0" and len(word) == 2 and rules.ranks <= len(_FACES)
    name = "10" if is_ten else _WORDS.get(found[1], found[1]).upper()
    names = faces(rules.ranks)
    return names.index(name) + 1 if name in names else None
