"""The orders of a multiset of cards, numbered as in a dictionary.

A row holds the known cards of seat 1's pile and then those of seat 0's, which has won the last
pot. So all the ways to put that pot under have neighbouring numbers: they are one *run*.
"""

import math
from collections.abc import Collection
from typing import NamedTuple, TypeAlias

import numpy as np

from war_env.agents.solver.nodes import Index
from war_env.engine.compiler import inline, widen
from war_env.engine.state import Array

ROW = 32  # room for the cards of a space
_LONGEST_TAIL = 8

# The numbers of the rows that start as the last one did, and where their tails are listed.
Bookmark: TypeAlias = tuple[int, int, int]
NO_BOOKMARK = (0, 0, 0)


class Orders(NamedTuple):
    unit: Array  # by rank: what one card adds to a multiset
    before: Array  # by multiset and rank: its orders that start with a lower rank
    total: Array  # by multiset: all its orders
    tails: Array  # every order of a few cards, by multiset, so that rows need not be worked out
    first_tail: Array  # by multiset


def count_orders(copies: Collection[int]) -> int:
    """Return the number of distinct orders of a multiset with these copies of each rank."""
    return math.factorial(sum(copies)) // math.prod(map(math.factorial, copies))


def orders_of(index: Index, cards: int) -> Orders:
    sizes = index.counts.sum(axis=1)
    # Multisets of more than `cards` are never in play.
    before = index.before[np.arange(len(sizes)), np.minimum(sizes, cards)].astype(np.int32)
    tails, multisets = np.zeros((1, 0), np.uint8), np.zeros(1, np.int64)
    for _ in range(min(cards // 2, _LONGEST_TAIL)):
        shorter, ranks = np.nonzero(index.counts[multisets] < index.counts[-1])
        tails = np.column_stack([tails[shorter], ranks.astype(np.uint8)])
        multisets = multisets[shorter] + index.unit[ranks]
    by_multiset = np.argsort(multisets, kind="stable")
    first_tail = np.searchsorted(multisets[by_multiset], np.arange(len(sizes)))
    total = before[:, -1].astype(np.int64)
    return Orders(index.unit, before, total, np.ascontiguousarray(tails[by_multiset]), first_tail)


@inline
def prepend(
    orders: Orders, row: Array, start: int, stop: int, rest: tuple[int, int]
) -> tuple[int, int]:
    """Put some cards of `row` before an order, which is given as its multiset and its number."""
    multiset, number = rest
    while stop > start:
        stop -= 1
        multiset += orders.unit[row[stop]]
        number += widen(orders.before[multiset, row[stop]])
    return multiset, number


@inline
def unrank(orders: Orders, multiset: int, number: int, row: Array, length: int) -> tuple[int, int]:
    """Write the first cards of an order. Returns the multiset and the number of the rest."""
    for place in range(length):
        rank = 1
        while orders.before[multiset, rank + 1] <= number:
            rank += 1
        row[place] = rank
        number -= widen(orders.before[multiset, rank])
        multiset -= orders.unit[rank]
    return multiset, number


@inline
def seek(
    orders: Orders, multiset: int, number: int, row: Array, cards: int, last: Bookmark
) -> Bookmark:
    """Write a whole order to `row`. That is quick if `row` holds one that comes shortly before."""
    start, stop, tail = last
    head = cards - orders.tails.shape[1]
    if number >= stop:
        rest, within = unrank(orders, multiset, number, row, head)
        start, tail = number - within, orders.first_tail[rest]
        stop = start + orders.total[rest]
    for place in range(head, cards):
        row[place] = orders.tails[tail + number - start, place - head]
    return start, stop, tail


@inline
def next_order(row: Array, length: int) -> bool:
    """Advance `row` to the next order. After the last it starts again, and returns False."""
    low, high = length - 2, length - 1
    while low >= 0 and row[low] >= row[low + 1]:
        low -= 1
    goes_on = low >= 0
    if goes_on:
        while row[high] <= row[low]:
            high -= 1
        row[low], row[high] = row[high], row[low]
    low, high = low + 1, length - 1
    while low < high:
        row[low], row[high] = row[high], row[low]
        low, high = low + 1, high - 1
    return goes_on
