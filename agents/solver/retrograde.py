"""Perfect play with all cards known, by retrograde analysis: backwards from the ends of games.

A position's score is 0 if neither seat can force a win. Otherwise it is positive if seat 0 can, and
its size is one more than the battles that this takes against the longest defence.

Level n finds the scores of size n + 1 from those of size n. Each position has one battle ahead, and
so is written once, whichever thread gets there. A level can be done twice without harm.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from war_env.agents.solver.battles import Wins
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

_POSITIONS_PER_CALL = 1 << 22
# As it was before a battle: a span of the cards that were laid, then one of the row after it.
Pile: TypeAlias = tuple[int, int, int, int]


@kernel(vectorize=True)
def _find_level(scores: Array, touched: Array, level: int, masks: Array) -> None:
    """Set a bit in `masks` for each position whose score has the size `level`."""
    for word in range(len(masks)):
        mask = np.uint32(0)
        if touched[32 * word >> BLOCK_BITS]:
            for bit in range(32):
                score = scores[32 * word + bit]
                mask |= np.uint32(widen((score == level) | (score == -level)) << bit)
        masks[word] = mask


@inline
def _settles(scores: Array, score: int, start: int, low: int, high: int, stop: int) -> bool:
    """Return whether the best order from `low` to `high` is surely the best of a wider run.

    That run lasts from `start` to `stop`. The best order is the first of the quickest wins, or of
    the slowest losses if all orders lose.
    """
    wins, size = score > 0, abs(score)
    for at in range(start, low):
        other = scores[start + low - 1 - at]
        if ((other > 0) & (other <= size)) if wins else ((other >= 0) | (other <= score)):
            return False
    for at in range(high, stop):
        other = scores[at]
        if ((other > 0) & (other < size)) if wins else ((other >= 0) | (other < score)):
            return False
    return True


@inline
def _number(orders: Orders, laid: Array, row: Array, first: Pile, second: Pile) -> int:
    rest = prepend(orders, row, second[2], second[3], (0, 0))
    rest = prepend(orders, laid, second[0], second[1], rest)
    rest = prepend(orders, row, first[2], first[3], rest)
    return prepend(orders, laid, first[0], first[1], rest)[1]


@kernel
def _score_predecessors(
    orders: Orders,
    wins: Wins,
    scores: Array,
    touched: Array,
    starts: Array,
    known: int,
    split: int,
    first: int,
    masks: Array,
) -> int:
    """Score each position whose battle gives a pot that a position in `masks` settles.

    Returns how many positions `masks` has.
    """
    cards, row, bookmark, told = len(starts), stack_array(ROW, np.uint8), NO_BOOKMARK, 0
    for word in range(len(masks)):
        mask = widen(masks[word])
        while mask:
            number = first + 32 * word + lowest_bit(mask)
            mask, told = mask & mask - 1, told + 1
            bookmark = seek(orders, known, number, row, cards, bookmark)
            at = starts[split] + number
            score, low, high, pot = widen(scores[at]), at, at + 1, (0, 0)
            earlier = score + 1 if score > 0 else score - 1
            for kept in range(cards - 1, split - 1, -1):
                pot = prepend(orders, row, kept, kept + 1, pot)
                start = at - pot[1]
                stop = start + orders.total[pot[0]]
                if not _settles(scores, score, start, low, high, stop):
                    break
                low, high, key = start, stop, split * len(orders.total) + pot[0]
                for win in range(wins.starts[key], wins.starts[key + 1]):
                    laid, end = wins.laid[win], cards - kept + 1
                    middle = 1 + widen(laid[0])
                    loser, winner = (1, middle, 0, split), (middle, end, split, kept)
                    one = starts[split + middle - 1] + _number(orders, laid, row, loser, winner)
                    other = starts[cards - split - middle + 1]
                    other += _number(orders, laid, row, winner, loser)
                    scores[one], scores[other] = earlier, -earlier
                    touched[one >> BLOCK_BITS] = touched[other >> BLOCK_BITS] = True
    return told


def first_scores(layout: TableLayout) -> Array:
    """Return the initial scores, in which seat 0 has won wherever seat 1 has no card."""
    scores = np.zeros(layout.sizes[SCORES], np.int16)
    for layer in layout.layers(SCORES):
        start = layout.starts[layer, 0]
        scores[start : start + layout.counts[layer]] = 1
    return scores


def score_known(
    layout: TableLayout, wins: Wins, scores: Array, level: int
) -> Iterator[tuple[int, int]]:
    """Do the levels from `level` on. Yields each next level, and how many scores were used."""
    pieces = list(layout.pieces(layout.layers(SCORES), _POSITIONS_PER_CALL))
    touched = np.ones(len(scores) >> BLOCK_BITS, bool)
    while touched.any():
        found = np.zeros_like(touched)
        told = _one_level(layout, wins, scores, level, pieces, touched, found)
        touched, level = found, level + 1
        yield level, told


def _one_level(
    layout: TableLayout,
    wins: Wins,
    scores: Array,
    level: int,
    pieces: list[Piece],
    touched: Array,
    found: Array,
) -> int:
    def tell(piece: Piece) -> int:
        span = layout.span(piece)
        masks, starts = empty_masks(span), layout.starts[piece.layer]
        _find_level(scores[span], touched[blocks_of(span)], level, masks)
        section = (starts, layout.known[piece.layer], piece.split)
        return _score_predecessors(layout.orders, wins, scores, found, *section, piece.start, masks)

    waiting = [piece for piece in pieces if touched[blocks_of(layout.span(piece))].any()]
    return sum(layout.in_threads(tell, waiting))
