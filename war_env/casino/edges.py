"""What each bet is worth: exactly, and by playing."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from war_env.casino import shoe
from war_env.casino.defaults import DECKS, TIE_PAYS
from war_env.casino.table import Table
from war_env.engine.state import Array
from war_env.game.seeds import key_for

_HANDS_PER_CALL = 500_000


def tie_chance(unseen: Array) -> Any:
    """Return the probability of a tie. The last axis counts the unseen cards of each rank."""
    total = unseen.sum(axis=-1)
    return (unseen * (unseen - 1)).sum(axis=-1) / np.maximum(total * (total - 1), 1)


def war_value(unseen: Array, tie_bonus: bool) -> Any:
    """Return the mean result of a war. Burnt cards are unseen, so they change no probability."""
    tie = tie_chance(unseen)
    decided = (shoe.WAR_WON + shoe.WAR_LOST) / 2
    return tie * shoe.second_tie_pays(bool(tie_bonus)) + (1 - tie) * decided


def tie_bet_value(unseen: Array, tie_pays: int) -> Any:
    return tie_chance(unseen) * (tie_pays + 1) - 1


def house_edges(decks: int = DECKS, tie_pays: int = TIE_PAYS) -> dict[str, float]:
    """The exact expected loss on the first hand of a shoe, in percent of the first bet.

    The keys are "war_with_bonus", "war", "surrender" and "tie_bet".

    Args:
        decks: In the shoe, from 1 to 1,000.
        tie_pays: The tie bet pays this to 1.

    Example:
        >>> from war_env import casino
        >>> round(casino.house_edges(decks=6)["war"], 4)
        2.8771
    """
    fresh = np.full(shoe.RANKS, Table(decks, tie_pays).suits)
    after_tie = fresh - 2 * (np.arange(shoe.RANKS) == 0)
    # A hand without a tie is won as often as it is lost.
    values = {
        "war_with_bonus": tie_chance(fresh) * war_value(after_tie, tie_bonus=True),
        "war": tie_chance(fresh) * war_value(after_tie, tie_bonus=False),
        "surrender": tie_chance(fresh) * shoe.SURRENDER,
        "tie_bet": tie_bet_value(fresh, tie_pays),
    }
    return {bet: -100 * float(value) for bet, value in values.items()}


def simulate_bet(bet: str, decks: int, tie_pays: int, hands: int, seed: int) -> Iterator[Array]:
    """The results of one of `house_edges`' bets on `hands` fresh shoes, a part at a time."""
    state = Table(decks, tie_pays, tie_bonus=bet == "war_with_bonus").shoes()[0]
    key = key_for(seed, "evaluation")
    for first in range(0, hands, _HANDS_PER_CALL):
        main, tie = np.empty((2, min(_HANDS_PER_CALL, hands - first)))
        shoe.play_first_hands(state, key, first, int(bet != "surrender"), main, tie)
        yield tie if bet == "tie_bet" else main
