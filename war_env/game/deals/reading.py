"""Read a deal: find its piles, choose among their readings, and check them against the deck."""

import contextlib
import itertools
import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from war_env.engine.state import Array
from war_env.game import cards
from war_env.game.deals.layouts import PRIMARY_LAYOUTS, SECONDARY_LAYOUTS, Parse, deck_blocks
from war_env.game.deals.tokens import (
    HALF_BRACKETED,
    MAX_DEAL_BYTES,
    SEAT_NAME,
    UNBRACKETED,
    Pile,
    TextLine,
    Token,
    clean_lines,
    is_title,
    normalize,
    seat_number,
    split_words,
    tokenize,
    tokens_of,
)
from war_env.ruleset import MAX_PLAYERS, Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks, files
from war_env.support.memory import require_memory

Deal: TypeAlias = Sequence[Sequence[int | str]] | Array | str | os.PathLike[str]

NO_DEAL = np.zeros(1, np.uint8)

_LARGE_DECK = 20  # in a smaller one, a deal of all cards but one is nothing unusual
_MIXED = 'the deal mixes faces with numbers, which are ranks; quote all, as in "10"'
_ENDS_IN_NUMBER = re.compile(r"\W*(?P<stem>[^\d]*?)(?P<number>\d{1,4})\W*")


class NotInDeckError(ValueError):
    """A deal has a card that the deck lacks, or has it too often."""


def read_deal(deal: Deal, rules: Rules | str = "classic") -> list[list[int]]:
    """Return a deal as one list of ranks for each seat, from the top of its pile.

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
        return _to_ranks(_parse_lists(deal, rules), rules)
    try:
        ranks, notes = _read_text(text, rules)
    except ValueError as error:
        kind = NotInDeckError if isinstance(error, NotInDeckError) else ValueError
        raise kind(f"{source}{error}") from None
    for note in notes:
        warnings.warn(checks.printable(source + note), checks.WarWarning, stacklevel=2)
    return ranks


def encode_deal(piles: list[list[int]] | None) -> Array:
    """Encode a checked deal for the engine: each seat's ranks, followed by a 0."""
    if piles is None:
        return NO_DEAL
    return np.array([rank for pile in piles for rank in (*pile, 0)], np.uint8)


def encode_deals(deals: Any, rules: Rules) -> Array:
    """Read and encode several deals, one to a row. None stands for a shuffle."""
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


# Lists and JSON, in which numbers are ranks.


def _parse_lists(deal: Any, rules: Rules) -> list[Pile]:
    def is_list(value: Any) -> bool:
        is_array = isinstance(value, np.ndarray) and value.ndim > 0
        return is_array or isinstance(value, list | tuple | range)

    if not is_list(deal) or not all(is_list(pile) or isinstance(pile, str) for pile in deal):
        raise ValueError(f"a deal is one list of cards for each seat, not {checks.shown(deal)}")
    if len(deal) > MAX_PLAYERS:
        raise _wrong_pile_count(len(deal), rules)
    piles = []
    for seat, pile in enumerate(deal):
        values = split_words(pile) if isinstance(pile, str) else pile
        values = values[: rules.deck_size + 1]  # a longer pile is refused within these cards
        piles.append(Pile("", [Token(_join_pair(v), f"seat {seat}", quoted=True) for v in values]))
    return piles


def _join_pair(card: Any) -> Any:
    """Turn `("Heart", 7)` or `{"suit": "S", "rank": "K"}` into one word, and keep other values."""
    if not isinstance(card, (tuple, list, dict)) or len(card) != 2:
        return card
    pair = [str(part).strip() for part in (card.values() if isinstance(card, dict) else card)]
    for suit, face in (pair, pair[::-1]):
        if re.fullmatch(cards.SUIT, normalize(suit).lower()):
            return face + suit
    return checks.shown(card)  # to be refused as an unknown card


def _parse_json(texts: list[str], rules: Rules) -> list[Pile] | None:
    """Return the piles of the JSON below any titles, or None if the text is not JSON."""

    def is_above_json(text: str) -> bool:
        return not text.lstrip().startswith(("[", "{")) and is_title(text)

    body = "\n".join(itertools.dropwhile(is_above_json, texts)).strip()
    if re.fullmatch(r"(\[[\d, \t]*\][\s,]*){2,}", body):  # lists with no list around them
        body = "[" + ",".join(re.findall(r"\[.*?\]", body)) + "]"
    if not re.match(r"\{|\[\s*\[|\[\s*\"[^\]]*\]$", body):
        return None
    try:
        data = _load_json(body)
    except (ValueError, RecursionError) as error:
        # Unquoted faces, as in [[A, K], [Q]], and numpy's rows, which have no commas, are text.
        is_whole = body.count("[") == body.count("]") and not re.search(r'[{":]|[\[,]\s*,', body)
        if is_whole and re.search(r"[^\d\s,\[\]]|\]\s*\[", body):
            return None
        raise ValueError(f"the deal starts like JSON but is not: {error}") from None
    data = data.get("deal", data) if isinstance(data, dict) else data
    if isinstance(data, dict) and data and all(map(SEAT_NAME.fullmatch, data)):
        piles = _parse_lists(list(data.values()), rules)
        return [Pile(label, pile.tokens) for label, pile in zip(data, piles, strict=True)]
    return _parse_lists(data, rules)


def _load_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:  # Python's single quotes and trailing commas
        return json.loads(re.sub(r",(?=\s*[\]}])", " ", text.replace("'", '"')))


# Text, which can have several readings.


class Reading(NamedTuple):
    """A deal, the name of the layout that gives it, and the warnings that go with it."""

    ranks: list[list[int]]
    layout: str
    notes: list[str]

    def __str__(self) -> str:
        return f"{self.layout}, giving the ranks {checks.shown(self.ranks)}"


def _read_text(text: str, rules: Rules) -> tuple[list[list[int]], list[str]]:
    """Return the ranks of each seat, and the warnings for the user."""
    texts = clean_lines(text)
    if (piles := _parse_json(texts, rules)) is not None:
        reading = Reading(_to_ranks(piles, rules), "JSON", [])
    else:
        reading = _read_lines(tokenize(texts), rules)
    counts = Counter(rank for pile in reading.ranks for rank in pile)
    is_uneven = len(set(map(len, reading.ranks))) > 1
    if is_uneven and counts.total() + 1 == rules.deck_size >= _LARGE_DECK:
        reading.notes.append(f"the deal is the whole deck but for one {_missing(counts, rules)}")
    return reading.ranks, reading.notes


def _read_lines(lines: list[TextLine], rules: Rules) -> Reading:
    """Choose a reading. In a deck without jokers, a first line such as `Joker` can be a title."""
    try:
        return _choose_reading(lines, rules)
    except ValueError:
        words = split_words(lines[0].text) if lines and not rules.jokers else []
        without_jokers = " ".join("title" if cards.is_joker(word) else word for word in words)
        if any(map(cards.is_joker, words)) and is_title(without_jokers):
            with contextlib.suppress(ValueError):
                reading = _choose_reading(lines[1:], rules)
                reading.notes.append(f"with jokers=0, {lines[0].where} is read as a title")
                return reading
        raise


def _choose_reading(lines: list[TextLine], rules: Rules) -> Reading:
    """Return the reading by the primary layout, or else the only one that fits the deck."""
    readings, errors = [], []
    for layout in SECONDARY_LAYOUTS:
        try:
            if parse := layout.parse(lines, rules):
                readings += _readings_of(parse, layout.name, rules)
        except ValueError as error:
            errors.append(error)
    try:
        name, parse = next(
            (layout.name, found)
            for layout in PRIMARY_LAYOUTS
            if (found := layout.parse(lines, rules))
        )
        primary, *alternatives = _readings_of(parse, name, rules)
    except ValueError as error:
        errors.append(error)
    else:
        if not _are_bare_ranks(parse.piles, rules):
            for other in readings:
                if other.ranks != primary.ranks:
                    primary.notes.append(f"the deal is read as {primary}; it could also be {other}")
            return primary
        readings += [primary, *alternatives]  # ranks outside brackets are a guess like the others

    distinct = list({str(reading.ranks): reading for reading in readings}.values())
    if len(distinct) > 1:
        raise ValueError(
            f"the deal could be {', or '.join(map(str, distinct))}; "
            "write each seat's ranks in square brackets, or its faces on one line"
        )
    if not distinct:
        _refuse_incomplete_deck(lines, rules)
        raise errors[0]
    return distinct[0]


def _readings_of(parse: Parse, name: str, rules: Rules) -> list[Reading]:
    """Return the readings that fit the deck, or raise if there is none.

    Numbers outside brackets that are not all faces may be ranks, or values with 11 for the jack.
    """
    piles = [*parse.piles, Pile("", list(parse.left_out))]
    tokens = tokens_of(piles)
    options = []  # each a name, piles and warnings
    notes = [parse.note] if parse.note else []
    if _are_bare_ranks(piles, rules):
        not_faces = [token.value for token in tokens if not cards.rank_of(rules, token.value)]
        guess = f"no face is a {not_faces[0]}, so the deal's numbers are ranks, with 1 the lowest"
        has_faces = len(not_faces) < len(tokens)
        options.append((name, _map_values(int, piles), [*notes, guess] if has_faces else [*notes]))
    if all(token.brackets == UNBRACKETED for token in tokens):
        as_faces = _values_as_faces(piles, rules)
        if as_faces and as_faces != piles:
            options.append((f"{name} with 11 to 14 for J to A", as_faces, notes))

    readings, errors = [], []
    for layout, (*dealt, left_out), its_notes in options or [(name, piles, notes)]:
        try:
            ranks = _to_ranks(dealt, rules)
            if left_out.tokens:
                _count_ranks(tokens_of([*dealt, left_out]), rules)
            readings.append(Reading(ranks, layout, its_notes))
        except ValueError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    return readings


def _are_bare_ranks(piles: list[Pile], rules: Rules) -> bool:
    """Return whether all tokens are ranks outside brackets, and not all of them are faces."""
    tokens = tokens_of(piles)
    ranks = {str(rank) for rank in range(1, rules.top_rank + 1)}
    can_be_ranks = all(token.value in ranks and token.brackets == UNBRACKETED for token in tokens)
    return can_be_ranks and not all(cards.rank_of(rules, token.value) for token in tokens)


def _refuse_incomplete_deck(lines: list[TextLine], rules: Rules) -> None:
    """Raise an error that names the missing cards, if the text lists most of the deck."""
    blocks = deck_blocks(lines, rules)
    if _are_bare_ranks(blocks, rules):
        tokens = tokens_of(_map_values(int, blocks))
    else:
        tokens = tokens_of(_values_as_faces(blocks, rules) or blocks)
    try:
        counts = _count_ranks(tokens, rules)
    except ValueError:
        return
    if 0.75 * rules.deck_size <= len(tokens) < rules.deck_size:
        raise ValueError(
            f"the deal lists {len(tokens)} of the deck's {rules.deck_size} cards and leaves out "
            f"{_missing(counts, rules)}; only a whole deck is dealt round, so add what is missing "
            "or write a line for each seat"
        )


def _missing(counts: Counter[int], rules: Rules) -> str:
    deck = Counter(dict(enumerate(rules.copies, 1)))
    return cards.spell(rules, list((deck - counts).elements()))


# From piles of tokens to ranks that the deck has.


def _to_ranks(piles: list[Pile], rules: Rules) -> list[list[int]]:
    """Return each seat's ranks. Strings are faces, except for unquoted numbers in brackets."""
    if _are_bracketed_ranks(tokens_of(piles)):
        piles = _map_values(int, piles)
    has_ace_value = str(cards.ACE_VALUE) in [str(token.value) for token in tokens_of(piles)]
    if has_ace_value and rules.top_rank < cards.ACE_VALUE:  # so the 14 cannot be a rank
        piles = _values_as_faces(piles, rules) or piles
    tokens = tokens_of(piles)
    if len(piles) != rules.players:
        # An unknown card explains more than a wrong number of piles does.
        for token in tokens:
            _to_rank(token, rules)
        raise _wrong_pile_count(len(piles), rules)
    if len({isinstance(token.value, str) for token in tokens}) > 1:
        raise ValueError(_MIXED)
    piles = _in_seat_order(piles)
    for seat, pile in enumerate(piles):
        if not pile.tokens:
            raise ValueError(f"the deal gives seat {seat} no card")
    _count_ranks(tokens, rules)
    return [[_to_rank(token, rules) for token in pile.tokens] for pile in piles]


def _to_rank(token: Token, rules: Rules) -> int:
    if not isinstance(token.value, str):
        name = f"a rank in {token.where} of the deal"
        return checks.whole_number(name, token.value, 1, rules.top_rank)
    if rank := cards.rank_of(rules, normalize(token.value).strip()):
        return rank
    if token.value != "1" and cards.strip_suit(token.value) == "1":
        raise ValueError(
            f"{token.where} of the deal: {token.value!r} could be the ace, or the lowest card; "
            f"write the ace as A or {cards.ACE_VALUE}, or give ranks without suits"
        )
    raise NotInDeckError(
        f"{token.where} of the deal: unknown card {checks.shown(token.value)}; "
        f"with ranks={rules.ranks} and jokers={rules.jokers}, "
        f"the deck has {' '.join(cards.deck_faces(rules))}"
    )


def _count_ranks(tokens: list[Token], rules: Rules) -> Counter[int]:
    """Count the cards of each rank, and raise if the deck does not have that many."""
    counts: Counter[int] = Counter()
    for token in tokens:
        rank = _to_rank(token, rules)
        counts[rank] += 1
        if counts[rank] > (copies := rules.copies[rank - 1]):
            name = cards.face(rules, rank) if isinstance(token.value, str) else f"rank {rank}"
            field = "jokers" if rank > rules.ranks else "suits"
            raise NotInDeckError(
                f"{token.where} of the deal: {token.value!r} is one card too many, "
                f"as the deck has only {copies} of {name} ({field}={copies})"
            )
    return counts


def _are_bracketed_ranks(tokens: list[Token]) -> bool:
    """Return whether the tokens are unquoted numbers in brackets, and raise if only some are."""

    def is_number(token: Token) -> bool:
        return isinstance(token.value, str) and token.value.isdecimal() and len(token.value) < 10

    def is_rank(token: Token) -> bool:
        return token.brackets >= 0 and not token.quoted and is_number(token)

    if not any(map(is_rank, tokens)):
        return False
    # In [A, K, 10] the letters have no quotes either, so all three are faces.
    if any(t.brackets != UNBRACKETED and not t.quoted and not is_number(t) for t in tokens):
        return False
    if unpaired := next((token for token in tokens if token.brackets == HALF_BRACKETED), None):
        raise ValueError(f"{unpaired.where} of the deal: a square bracket has no partner")
    if not all(map(is_rank, tokens)):
        raise ValueError(_MIXED)
    return True


def _in_seat_order(piles: list[Pile]) -> list[Pile]:
    """Sort piles by the numbers in their labels, which start at 0 or 1, if they have any."""
    numbers = [seat_number(pile.label) for pile in piles]
    names_seats = any(number is not None for number in numbers)
    # Labels such as "Spieler 1" and "Spieler 2" number the seats too.
    endings = [_ENDS_IN_NUMBER.fullmatch(pile.label[:200]) for pile in piles]
    if names_seats or len({ending["stem"].lower() if ending else None for ending in endings}) == 1:
        numbers = [
            int(ending["number"]) if number is None and ending else number
            for number, ending in zip(numbers, endings, strict=True)
        ]
    if not names_seats and numbers == [len(pile.tokens) for pile in piles]:
        return piles  # the numbers count cards
    given = [number for number in numbers if number is not None]
    lacks_a_number = any(
        number is None and re.match(r"(?i)\W*(player|seat)\b", pile.label)
        for number, pile in zip(numbers, piles, strict=True)
    )
    if not lacks_a_number:
        for seats in (range(len(piles)), range(1, len(piles) + 1)):
            if sorted(given) == list(seats):
                return [piles[numbers.index(seat)] for seat in seats]
            if all(number in (None, seat) for number, seat in zip(numbers, seats, strict=True)):
                return piles
    is_ascending = len(given) == len(piles) and given == sorted(set(given))
    if is_ascending or not names_seats:
        return piles
    listed = ", ".join("none" if number is None else str(number) for number in numbers[:9])
    raise ValueError(
        f"the labels of the deal number its piles {listed}; "
        "give each seat one number, counting from 0 or from 1"
    )


def _map_values(convert: Callable[[Any], Any], piles: list[Pile]) -> list[Pile]:
    return [
        Pile(pile.label, [token._replace(value=convert(token.value)) for token in pile.tokens])
        for pile in piles
    ]


def _values_as_faces(piles: list[Pile], rules: Rules) -> list[Pile] | None:
    """Return the piles as faces, if all cards are values from 2 to 14 that the deck has."""
    as_faces = _map_values(lambda value: cards.face_of_value(rules, value), piles)
    return as_faces if all(token.value for token in tokens_of(as_faces)) else None


def _wrong_pile_count(count: int, rules: Rules) -> ValueError:
    return ValueError(f"a deal needs one pile for each of the {rules.players} players, not {count}")
