"""What the labels of piles say about their seats."""

import re

from war_env.game.deals.tokens import Pile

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
