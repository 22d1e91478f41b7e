"""Enumerates the deals of a deck in lexicographic order."""

import numpy as np

from war_env.agents.solver.orders import count_orders, next_order
from war_env.engine.compiler import kernel
from war_env.engine.state import Array
from war_env.ruleset import Rules


@kernel
def _write_deals(decks: Array, places: Array, deals: Array) -> None:
    """Fill `deals` with successive deals. `decks` holds the first, and advances in place."""
    length = decks.shape[1]
    for row in range(len(deals)):
        for part in range(len(decks)):
            for card in range(min(length, len(places) - part * length)):
                deals[row, places[part * length + card]] = decks[part, card]
        part = len(decks) - 1
        while part >= 0 and not next_order(decks[part], length):
            part -= 1


def _nth_order(copies: list[int], number: int) -> list[int]:
    """Return the deck's permutation at this place in lexicographic order."""
    left, orders, cards = list(copies), count_orders(copies), []
    for size in range(sum(copies), 0, -1):
        rank = 0
        while number >= (starting := orders * left[rank] // size):
            number, rank = number - starting, rank + 1
        left[rank], orders = left[rank] - 1, starting
        cards.append(rank + 1)
    return cards


class AllDeals:
    """The equally likely deals: each order of the deck, or under `colours` of each half."""

    def __init__(self, rules: Rules) -> None:
        self._parts = 2 if rules.split == "colours" else 1
        self._copies = [count // self._parts for count in rules.copies]
        self._orders = count_orders(self._copies)
        self.count: int = self._orders**self._parts
        each, spare = divmod(rules.deck_size, rules.players)
        spare *= rules.leftovers == "dealt"
        seats = np.repeat(range(rules.players), each + (np.arange(rules.players) < spare))
        self._places = np.arange(len(seats)) + seats  # a 0 ends each pile

    def encoded(self, start: int, stop: int) -> Array:
        """Return a row for each deal from `start` to `stop`, as the engine takes them."""
        firsts = divmod(start, self._orders)[-self._parts :]
        decks = np.array([_nth_order(self._copies, number) for number in firsts], np.uint8)
        deals = np.zeros((stop - start, self._places[-1] + 2), np.uint8)
        _write_deals(decks, self._places, deals)
        return deals

    def piles(self, number: int) -> list[list[int]]:
        row = self.encoded(number, number + 1).tobytes()
        return [list(pile) for pile in row.split(b"\0")[:-1]]
