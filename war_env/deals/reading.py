"""Given deals: as lists of ranks, and as people write them."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from war_env import checks, files
from war_env.cards import face, faces
from war_env.deals.layouts import MAX_DEAL_BYTES, SUIT, piles_in_lists, piles_in_text, plain
from war_env.engine.state import Array
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules

Deal: TypeAlias = Sequence[Sequence[int | str]] | Array | str | os.PathLike[str]

NO_DEAL = np.zeros(1, np.uint8)

_CARD = re.compile(rf"(?:{SUIT}(?=.))?(.+?){SUIT}?")
_WORDS = {"t": "10", "jack": "j", "queen": "q", "king": "k", "ace": "a"}


def read_deal(deal: Deal, rules: Rules | str = "classic") -> list[list[int]]:
    """One list of ranks for each seat, from such lists, from text, or from the file at a path.

    Numbers in lists are ranks. Text means faces: "2 3 4" is the ranks 1, 2 and 3.
    """
    rules = make_rules(rules)
    if isinstance(deal, os.PathLike):
        text = files.read_text(deal, MAX_DEAL_BYTES)
        try:
            return read_deal(text, rules)
        except ValueError as error:
            raise ValueError(f"{deal}: {error}") from None
    piles = piles_in_text(deal, rules) if isinstance(deal, str) else piles_in_lists(deal, rules)
    if len(piles) != rules.players:
        # An unknown word explains more than a wrong number of piles does.
        for card, where in itertools.chain(*piles):
            _rank(card, where, rules)
        raise ValueError(
            f"a deal needs one pile for each of the {rules.players} players, not {len(piles)}"
        )
    if len({isinstance(card, str) for pile in piles for card, _ in pile}) > 1:
        raise ValueError(
            'the deal mixes faces with numbers, which are ranks; quote all, as in "10"'
        )
    ranks: list[list[int]] = []
    seen: Counter[int] = Counter()
    for seat, pile in enumerate(piles):
        if not pile:
            raise ValueError(f"the deal gives seat {seat} no card")
        ranks.append([])
        for card, where in pile:
            rank = _rank(card, where, rules)
            seen[rank] += 1
            if seen[rank] > rules.suits:
                name = face(rules, rank) if isinstance(card, str) else f"rank {rank}"
                raise ValueError(
                    f"{where} of the deal: {card!r} is one card too many, "
                    f"as the deck has only {rules.suits} of {name} (suits={rules.suits})"
                )
            ranks[seat].append(rank)
    return ranks


def encode_deal(piles: list[list[int]] | None) -> Array:
    """A checked deal as the engine takes it."""
    if piles is None:
        return NO_DEAL
    return np.array([rank for pile in piles for rank in (*pile, 0)], np.uint8)


def _rank(card: Any, where: str, rules: Rules) -> int:
    if not isinstance(card, str):
        return checks.whole_number(f"a rank in {where} of the deal", card, 1, rules.ranks)
    names = [name.lower() for name in faces(rules.ranks)]
    text = plain(card).strip().lower()
    match = _CARD.fullmatch(text)
    for name in (text, match.group(1) if match else text):
        if _WORDS.get(name, name) in names:
            return names.index(_WORDS.get(name, name)) + 1
    raise ValueError(
        f"{where} of the deal: unknown card {checks.shown(card)}; "
        f"with ranks={rules.ranks}, the deck has {' '.join(faces(rules.ranks))}"
    )
