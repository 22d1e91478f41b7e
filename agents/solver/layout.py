"""Where each position between battles lies in the tables.

A *section* has the positions of one layer (see nodes.py) in which seat 1 has the same number of
known cards, its *split*. There is one for each order of the known cards (see orders.py).
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from war_env.agents.solver.orders import Orders, orders_of
from war_env.agents.solver.space import ADVICE, Space
from war_env.engine.state import Array
from war_env.support.memory import require_memory
from war_env.support.threads import check_threads, in_threads

Result = TypeVar("Result")

# The tables. With all cards known a position has a score (see retrograde.py). With two at most
# unknown, its value is a number of halves. Those are most of the rest, and take a byte each.
SCORES, HALVES, VALUES = range(3)
ABSENT = -1
BLOCK_BITS = 7  # sections start at whole blocks
_WORTH_THREADS = 1 << 20


class Piece(NamedTuple):
    """A part of a section, which is the work of one call."""

    layer: int
    split: int
    start: int
    stop: int


class TableLayout:
    """The sizes of a space's tables, and where each of their sections starts."""

    def __init__(self, space: Space) -> None:
        """Refuses a space whose tables would not fit."""
        self.space, index = space, space.index
        self.known, hidden = index.layers[:, 0].copy(), index.layers[:, 1:]
        self.lengths = index.counts[self.known].sum(axis=1)
        self.counts = index.before[self.known, self.lengths, -1]
        self.table = np.where(space.most.sum() - self.lengths <= 2, HALVES, VALUES)
        self.table[self.lengths == space.cards] = SCORES

        splits, lengths = np.arange(space.cards), self.lengths[:, None]
        # While both piles have unseen cards, each has laid as many as the other, so pots are even.
        present = (splits < lengths) & ~(hidden.all(axis=1, keepdims=True) & (splits % 2 == 1))
        blocks = -(-self.counts >> BLOCK_BITS)
        self.starts, self.sizes = np.full(present.shape, ABSENT), []
        for table in (SCORES, HALVES, VALUES):
            own = present & (self.table == table)[:, None]
            ends = np.cumsum([0, *blocks[own.nonzero()[0]] << BLOCK_BITS])
            self.starts[own] = ends[:-1]
            self.sizes.append(int(ends[-1]))
        scores, halves, values = self.sizes
        require_memory(space.task(), 2 * scores + max(scores, halves + 8 * values), ADVICE)
        self.orders: Orders = orders_of(index, space.cards)

    def layers(self, *tables: int) -> list[int]:
        return np.flatnonzero(np.isin(self.table, tables)).tolist()

    def pieces(self, layers: Iterable[int], size: int) -> Iterator[Piece]:
        for layer in layers:
            count = int(self.counts[layer])
            for split in np.flatnonzero(self.starts[layer] != ABSENT).tolist():
                for start in range(0, count, size):
                    yield Piece(layer, split, start, min(start + size, count))

    def span(self, piece: Piece) -> slice:
        """Return where a piece lies in its table, with the padding up to a whole block."""
        first = int(self.starts[piece.layer, piece.split])
        return slice(first + piece.start, first + (-(-piece.stop >> BLOCK_BITS) << BLOCK_BITS))

    def in_threads(self, job: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
        threads = check_threads(None) if self.sizes[SCORES] > _WORTH_THREADS else 1
        return in_threads(job, pieces, threads)


def blocks_of(span: slice) -> slice:
    return slice(span.start >> BLOCK_BITS, span.stop >> BLOCK_BITS)


def empty_masks(span: slice) -> Array:
    """Allocate a bit for each position of a span, in words of 32 bits."""
    return np.empty((span.stop - span.start) >> 5, np.uint32)
