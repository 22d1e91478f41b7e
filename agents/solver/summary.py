"""The numbers of a `Solution`: how the deals end, and how many of the decisions after them matter.

A search forwards from the deals notes for each position the largest pot whose order leads to it.
"""

import threading
from collections.abc import Iterator

import numpy as np

from war_env.agents.solver.battles import STALEMATE, Battles, ending
from war_env.agents.solver.layout import (
    BLOCK_BITS,
    SCORES,
    Piece,
    TableLayout,
    blocks_of,
    empty_masks,
)
from war_env.agents.solver.orders import NO_BOOKMARK, ROW, Orders, prepend, seek
from war_env.engine.compiler import inline, kernel, lowest_bit, stack_array, widen
from war_env.engine.state import Array

_POSITIONS_PER_CALL = 1 << 20
_FOLLOWED = ROW  # beside the size of the pot


@kernel
def _mark_deals(
    orders: Orders, pots: Array, known: int, cards: int, first: int, split: int, pile: int
) -> None:
    """Mark the deals in which seat 1 has the multiset `pile`, or all deals if that is negative."""
    row, bookmark = stack_array(ROW, np.uint8), NO_BOOKMARK
    for place in range(len(pots)):
        bookmark = seek(orders, known, first + place, row, cards, bookmark)
        pots[place] = pile < 0 or prepend(orders, row, 0, split, (0, 0))[0] == pile


@kernel(vectorize=True)
def _take_new(pots: Array, touched: Array, masks: Array) -> None:
    """Set a bit in `masks` for each position that has been reached but not yet followed."""
    for word in range(len(masks)):
        mask = np.uint32(0)
        if touched[32 * word >> BLOCK_BITS]:
            for bit in range(32):
                pot = pots[32 * word + bit]
                mask |= np.uint32(widen((pot > 0) & (pot < _FOLLOWED)) << bit)
                pots[32 * word + bit] = pot | _FOLLOWED * (pot > 0)
        masks[word] = mask


@kernel
def _follow(
    orders: Orders,
    battles: Battles,
    starts: Array,
    known: int,
    split: int,
    first: int,
    masks: Array,
    runs: Array,
) -> int:
    """List the run, as its start, length and pot's size, that each battle of `masks` leads to."""
    cards, row, bookmark, count = len(starts), stack_array(ROW, np.uint8), NO_BOOKMARK, 0
    for word in range(len(masks)):
        mask = widen(masks[word])
        while mask:
            bookmark = seek(
                orders, known, first + 32 * word + lowest_bit(mask), row, cards, bookmark
            )
            mask &= mask - 1
            code, top0, top1, pot = battles.roots[split], split, 0, 0
            while code > 0:
                seat = widen(battles.forks[code, 0])
                rank = row[top1 if seat else top0]
                top0, top1, pot = top0 + 1 - seat, top1 + seat, pot + orders.unit[rank]
                code = widen(battles.forks[code, rank])
            if code != STALEMATE:
                if ending(code)[0]:
                    rest = prepend(orders, row, top1, split, (pot, 0))
                    start = starts[cards - top0] + prepend(orders, row, top0, cards, rest)[1]
                else:
                    rest = prepend(orders, row, top0, cards, (pot, 0))
                    start = starts[split - top1] + prepend(orders, row, top1, split, rest)[1]
                runs[count, 0], runs[count, 1] = start, orders.total[pot] << 5 | top0 - split + top1
                count += 1
    return count


@kernel
def _mark_runs(runs: Array, pots: Array, touched: Array) -> None:
    """Mark each run's positions as reached. If two runs overlap, the larger holds the other."""
    for run in range(len(runs)):
        start, length, size = runs[run, 0], runs[run, 1] >> 5, runs[run, 1] & ROW - 1
        if pots[start] & ROW - 1 < size:
            for at in range(start, start + length):
                touched[at >> BLOCK_BITS] = True
                pots[at] = pots[at] & _FOLLOWED | size


@inline
def _matters(orders: Orders, scores: Array, start: int, pot: int) -> bool:
    """Whether the result depends on which card of a pot goes under first."""
    lowest, highest = 1, -1
    for rank in range(1, orders.before.shape[1] - 1):
        at, stop = start + orders.before[pot, rank], start + orders.before[pot, rank + 1]
        if at < stop:
            best = widen(scores[at])
            while best <= 0 and at + 1 < stop:
                at += 1
                best = max(best, scores[at])
            lowest, highest = min(lowest, np.sign(best)), max(highest, np.sign(best))
    return lowest < highest


@kernel
def _count_decisions(
    orders: Orders, scores: Array, pots: Array, known: int, cards: int, start: int, stop: int
) -> tuple[int, int]:
    """Count all decisions and the decisive ones, each at the first position of its run."""
    row, bookmark, decisions, decisive = stack_array(ROW, np.uint8), NO_BOOKMARK, 0, 0
    for number in range(start, stop):
        if pots[number] & ROW - 1 > 1:
            bookmark = seek(orders, known, number, row, cards, bookmark)
            pot = orders.unit[row[cards - 1]]
            for kept in range(cards - 2, cards - 1 - (pots[number] & ROW - 1), -1):
                if row[kept] > row[kept + 1]:
                    break
                pot += orders.unit[row[kept]]
                if orders.total[pot] > 1:
                    decisions += 1
                    decisive += _matters(orders, scores, number, pot)
    return decisions, decisive


class Summary:
    """Counts the deals and decisions of a solved deck. Call `follow_deals`, and then `numbers`."""

    def __init__(self, layout: TableLayout, scores: Array) -> None:
        self._layout, self._scores = layout, scores
        self._pieces = list(layout.pieces(layout.layers(SCORES), _POSITIONS_PER_CALL))
        self._pots = np.zeros(len(scores), np.uint8)
        self.positions = int(layout.counts[layout.table == SCORES].sum()) * (layout.space.cards - 1)
        split = len(layout.space.root.unseen[1])
        found = layout.in_threads(self._deal, [p for p in self._pieces if p.split == split])
        self._results, self._longest = np.sum(found, axis=0)[:3], np.max(found, axis=0)[3]

    def _deal(self, piece: Piece) -> list[int]:
        layout, space, span = self._layout, self._layout.space, self._layout.span(piece)
        pots, pile = self._pots[span][: piece.stop - piece.start], space.root.unseen[1]
        mix = space.index.unit[list(pile)].sum() if space.rules.split == "colours" else -1
        known = layout.known[piece.layer]
        _mark_deals(layout.orders, pots, known, space.cards, piece.start, piece.split, mix)
        scores = self._scores[span][: len(pots)][pots > 0]
        results = [(scores > 0).sum(), (scores == 0).sum(), (scores < 0).sum()]
        return [*results, abs(scores).max(initial=1)]

    def follow_deals(self, battles: Battles) -> Iterator[int]:
        """Search forwards from the deals, and yield the number of positions followed so far."""
        layout, pots, lock = self._layout, self._pots, threading.Lock()
        touched, followed = np.ones(len(pots) >> BLOCK_BITS, bool), 0

        def follow(piece: Piece) -> int:
            span = layout.span(piece)
            masks, runs = empty_masks(span), np.empty((span.stop - span.start, 2), np.int64)
            with lock:
                _take_new(pots[span], touched[blocks_of(span)], masks)
                touched[blocks_of(span)] = False
            section = (layout.starts[piece.layer], layout.known[piece.layer], piece.split)
            count = _follow(layout.orders, battles, *section, piece.start, masks, runs)
            with lock:
                _mark_runs(runs[:count], pots, touched)
            return count

        playable = [piece for piece in self._pieces if piece.split]
        while waiting := [p for p in playable if touched[blocks_of(layout.span(p))].any()]:
            followed += sum(layout.in_threads(follow, waiting))
            yield followed

    def numbers(self) -> Array:
        """Return the numbers of a `Solution`, in the order of its fields."""
        layout = self._layout

        def count(piece: Piece) -> tuple[int, int]:
            first, known = layout.starts[piece.layer, piece.split], layout.known[piece.layer]
            section = (self._scores[first:], self._pots[first:], known, layout.space.cards)
            return _count_decisions(layout.orders, *section, piece.start, piece.stop)

        decisions = np.sum(layout.in_threads(count, self._pieces), axis=0)
        deals = [self._results.sum(), *self._results, self._longest - 1]
        return np.array([self.positions, *deals, *decisions], np.int64)
