"""Deals as Python's lists, and as JSON. Their numbers are ranks."""

import itertools
import json
import re
from typing import Any

import numpy as np

from war_env.game.cards import SUIT
from war_env.game.deals.labels import SEAT_NAME
from war_env.game.deals.tokens import Pile, Word, is_title, plain, words_in
from war_env.ruleset import MAX_PLAYERS, Rules
from war_env.support import checks

_PAIRS = (tuple, list, dict)


def piles_in_lists(deal: Any, rules: Rules) -> list[Pile]:
    def is_list(value: Any) -> bool:
        is_array = isinstance(value, np.ndarray) and value.ndim > 0
        return is_array or isinstance(value, list | tuple | range)

    if not is_list(deal) or not all(is_list(pile) or isinstance(pile, str) for pile in deal):
        raise ValueError(f"a deal is one list of cards for each seat, not {checks.shown(deal)}")
    if len(deal) > MAX_PLAYERS:
        raise wrong_number_of_piles(len(deal), rules)
    # One card more than the deck is enough to be refused for.
    piles = (words_in(pile) if isinstance(pile, str) else pile for pile in deal)
    cards = (map(_as_one_card, pile[: rules.deck_size + 1]) for pile in piles)
    return [
        Pile("", [Word(card, f"seat {seat}", quoted=True) for card in pile])
        for seat, pile in enumerate(cards)
    ]


def _as_one_card(card: Any) -> Any:
    """A suit and a face, as in `("Heart", 7)` or `{"suit": "S", "rank": "K"}`, become one word."""
    if isinstance(card, _PAIRS) and len(card) == 2:
        pair = [str(part).strip() for part in (card.values() if isinstance(card, dict) else card)]
        for suit, face in (pair, pair[::-1]):
            if re.fullmatch(SUIT, plain(suit).lower()):
                return face + suit
        return checks.shown(card)  # to be refused as an unknown card
    return card


def wrong_number_of_piles(count: int, rules: Rules) -> ValueError:
    return ValueError(f"a deal needs one pile for each of the {rules.players} players, not {count}")


def piles_in_json(lines: list[str], rules: Rules) -> list[Pile] | None:
    """The piles of the JSON below any title, or None if that is no JSON."""
    body = "\n".join(itertools.dropwhile(_is_above_json, lines)).strip()
    if re.fullmatch(r"(\[[\d, \t]*\][\s,]*){2,}", body):
        body = "[" + ",".join(re.findall(r"\[.*?\]", body)) + "]"
    if not re.match(r"\{|\[\s*\[|\[\s*\"[^\]]*\]$", body):
        return None
    try:
        data = _parse(body)
    except (ValueError, RecursionError) as error:
        # Unquoted faces, as in [[A, K], [Q]], and numpy's rows, which no comma parts, are text.
        is_whole = body.count("[") == body.count("]") and not re.search(r'[{":]|[\[,]\s*,', body)
        if is_whole and re.search(r"[^\d\s,\[\]]|\]\s*\[", body):
            return None
        raise ValueError(f"the deal starts like JSON but is not: {error}") from None
    data = data.get("deal", data) if isinstance(data, dict) else data
    if isinstance(data, dict) and data and all(map(SEAT_NAME.fullmatch, data)):
        piles = piles_in_lists(list(data.values()), rules)
        return [Pile(label, pile.words) for label, pile in zip(data, piles, strict=True)]
    return piles_in_lists(data, rules)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:  # Python's quotes and last commas
        return json.loads(re.sub(r",(?=\s*[\]}])", " ", text.replace("'", '"')))


def _is_above_json(line: str) -> bool:
    return not line.lstrip().startswith(("[", "{")) and is_title(line)
