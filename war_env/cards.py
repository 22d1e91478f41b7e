"""Cards by the names that people use."""

from functools import cache

from war_env.ruleset import Rules

_FACES = ("2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A")


@cache
def faces(ranks: int) -> tuple[str, ...]:
    """The names of ranks 1, 2, ...: a short deck keeps the top cards, as the Skat deck does.

    A deck of more than 13 ranks has no faces, and its cards go by their numbers.
    """
    return _FACES[-ranks:] if ranks <= len(_FACES) else tuple(map(str, range(1, ranks + 1)))


def face(rules: Rules, rank: int) -> str:
    return faces(rules.ranks)[rank - 1]


def spell(rules: Rules, ranks: "tuple[int, ...] | list[int]") -> str:
    """Several cards by name; 0 is an unseen card."""
    return " ".join(face(rules, rank) if rank else "?" for rank in ranks)
