"""Enumerates the deals of a deck in lexicographic order, and plays them in batches."""

import dataclasses
import math

import numpy as np

from war_env.agents.solver.orders import next_order
from war_env.engine.compiler import kernel
from war_env.engine.drivers.series import play_series
from war_env.engine.state import CUT, Array, numbers
from war_env.game.seeds import key_for
from war_env.game.state_batch import StateBatch
from war_env.policy.seating import Seating
from war_env.ruleset import Rules

# The same as in `simulate`, so that one compilation serves both.
_RESULT = np.dtype([*numbers("battles", "wars", "period"), ("outcome", "u1"), ("sharers", "u1")])
_BATTLES_PER_CARD = 6
_BATCH_SIZE = 1024  # games in flight when an agent is called from Python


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


def _count_orders(copies: list[int]) -> int:
    """Return the number of distinct permutations of a deck with these copies of each rank."""
    return math.factorial(sum(copies)) // math.prod(map(math.factorial, copies))


def _nth_order(copies: list[int], number: int) -> list[int]:
    """Return the deck's permutation at this place in lexicographic order."""
    left, orders, cards = list(copies), _count_orders(copies), []
    for size in range(sum(copies), 0, -1):
        rank = 0
        while number >= (starting := orders * left[rank] // size):
            number, rank = number - starting, rank + 1
        left[rank], orders = left[rank] - 1, starting
        cards.append(rank + 1)
    return cards


def _play(rules: Rules, seating: Seating, given: Array, detect_cycles: bool) -> Array:
    size = (
        min(_BATCH_SIZE, *(agent.batch_limit for agent in seating.agents))
        if seating.choosers
        else 1
    )
    states = StateBatch(rules, size, seating.history, detect_cycles)
    playing, actions = np.full(size, -1), np.full(size, -1)
    table = (states.rule_sets, seating.settings, states.games, states.cards)
    results, counts = np.zeros(len(given), _RESULT), np.zeros((len(given), rules.players), np.int16)
    key, started = key_for(0, "evaluation"), 0
    while started < len(given) or playing.max() >= 0:
        before = playing.copy()
        started = play_series(*table, playing, actions, key, given, 0, started, results, counts)
        if seating.choosers:
            seating.forget(states, np.flatnonzero(playing != before))
            seating.answer(states, np.flatnonzero(playing >= 0), actions)
    return results


class AllDeals:
    """The equally likely deals: each order of the deck, or under `colours` of each half."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._parts = 2 if rules.split == "colours" else 1
        self._copies = [count // self._parts for count in rules.copies]
        self._orders = _count_orders(self._copies)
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

    def play(self, seating: Seating, start: int, stop: int) -> Array:
        """Play the deals from `start` to `stop`, and return a `_RESULT` record for each."""
        rules, given = self._rules, self.encoded(start, stop)
        if seating.choosers:
            return _play(rules, seating, given, True)
        # Cycle detection costs almost as much as playing, so only long games are replayed with it.
        limit = min(rules.max_battles, _BATTLES_PER_CARD * rules.deck_size)
        short = dataclasses.replace(rules, max_battles=limit, at_limit="cut")
        results = _play(short, seating, given, False)
        if (is_long := results["outcome"] == CUT).any():
            results[is_long] = _play(rules, seating, given[is_long], True)
        return results

    def piles(self, number: int) -> list[list[int]]:
        row = self.encoded(number, number + 1).tobytes()
        return [list(pile) for pile in row.split(b"\0")[:-1]]
