"""`read_deal`, the one way in for a given deal."""

import os
import warnings
from collections.abc import Iterable, Sequence, Sized
from typing import Any, TypeAlias

import numpy as np

from war_env.engine.state import Array
from war_env.game.deals.lists import piles_in_lists
from war_env.game.deals.meaning import read_text
from war_env.game.deals.ranks import ranks_in
from war_env.game.deals.tokens import MAX_DEAL_BYTES
from war_env.ruleset import Rules
from war_env.ruleset import rules as make_rules
from war_env.support import checks, files
from war_env.support.memory import require_memory

Deal: TypeAlias = Sequence[Sequence[int | str]] | Array | str | os.PathLike[str]

NO_DEAL = np.zeros(1, np.uint8)


def read_deal(deal: Deal, rules: Rules | str = "classic") -> list[list[int]]:
    """A deal as one list of ranks for each seat, from the top of its pile.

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
        return ranks_in(piles_in_lists(deal, rules), rules)
    try:
        ranks, notes = read_text(text, rules)
    except ValueError as error:
        raise ValueError(f"{source}{error}") from None
    for note in notes:
        warnings.warn(checks.printable(source + note), checks.WarWarning, stacklevel=2)
    return ranks


def encode_deal(piles: list[list[int]] | None) -> Array:
    """A checked deal as the engine takes it."""
    if piles is None:
        return NO_DEAL
    return np.array([rank for pile in piles for rank in (*pile, 0)], np.uint8)


def encode_deals(deals: Any, rules: Rules) -> Array:
    """A row for each deal, as the engine takes it. None stands for a shuffle."""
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
