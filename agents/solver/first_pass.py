"""Perfect play while some cards are unseen. A position's value is seat 0's expected payoff.

Each battle here leaves fewer unseen cards, so one sweep from the last layer to the first is enough.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from war_env.agents.solver.battles import STALEMATE, Battles, ending
from war_env.agents.solver.layout import HALVES, VALUES, Piece, TableLayout
from war_env.agents.solver.lookup import Solved, best_value
from war_env.agents.solver.orders import ROW, Orders, next_order, prepend, unrank
from war_env.engine.compiler import inline, kernel, stack_array, widen
from war_env.engine.state import Array

_POSITIONS_PER_CALL = 1 << 16
_STACK_SIZE = 8 * ROW
_LONG_RUN, _KEPT_RUNS = 100, 8191


class Unseen(NamedTuple):
    """The layers by what they hide. A pile's unseen cards are named as in `Index.layers`."""

    counts: Array  # by multiset and rank
    sizes: Array  # by multiset
    layers: Array  # the known cards, the unseen ones of seats 0 and 1, and the layer; sorted
    first_layer: Array  # among those, by known cards
    by_colour: bool


@inline
def _find_layer(unseen: Unseen, known: int, first: int, second: int) -> int:
    at = unseen.first_layer[known]
    while unseen.layers[at, 1] != first or unseen.layers[at, 2] != second:
        at += 1
    return int(unseen.layers[at, 3])


@inline
def _recall_best(
    solved: Solved, layer: int, start: int, length: int, runs: Array, bests: Array
) -> float:
    """Return `best_value`, with a cache for long runs, as long wars end in few different pots."""
    if length < _LONG_RUN:
        return best_value(solved, layer, start, start + length)
    slot = (start + length) % _KEPT_RUNS
    if runs[2 * slot] != 4 * start + solved.table[layer] or runs[2 * slot + 1] != length:
        runs[2 * slot], runs[2 * slot + 1] = 4 * start + solved.table[layer], length
        bests[slot] = best_value(solved, layer, start, start + length)
    return float(bests[slot])


@kernel
def _value_positions(
    orders: Orders,
    battles: Battles,
    unseen: Unseen,
    solved: Solved,
    layer: Array,
    split: int,
    first: int,
    runs: Array,
    bests: Array,
    out: Array,
) -> None:
    """Fill `out` with each position's mean value over all ways in which its battle can go."""
    known, hidden0, hidden1 = layer[0], layer[1], layer[2]
    length, by_colour = unseen.sizes[known], unseen.by_colour
    blanks0 = unseen.sizes[hidden0] if by_colour else hidden0
    blanks1 = unseen.sizes[hidden1] if by_colour else hidden1
    unknown = len(unseen.sizes) - 1 - known
    row = stack_array(ROW, np.uint8)
    # For each unseen card that is being turned, how the battle stood before it.
    before, reached = stack_array(_STACK_SIZE, np.int64), stack_array(ROW, np.float64)
    unrank(orders, known, first, row, length)
    for place in range(len(out)):
        code, laid0, laid1, pot = battles.roots[split + blanks1], 0, 0, 0
        shown0 = shown1 = depth = rank = 0
        mean, chance = 0.0, 1.0
        while split + blanks1:
            if code > 0:
                seat = widen(battles.forks[code, 0])
                if (laid1 - blanks1 if seat else laid0 - blanks0) >= 0:
                    rank = widen(row[laid1 - blanks1 if seat else split + laid0 - blanks0])
                else:
                    pool = hidden1 - shown1 if seat else hidden0 - shown0
                    pool = pool if by_colour else unknown - shown0 - shown1
                    rank += 1
                    while unseen.counts[pool, rank] == 0:
                        rank += 1
                    if orders.before[pool, rank + 1] < orders.total[pool]:  # it has a higher rank
                        at, reached[depth], depth = 8 * depth, chance, depth + 1
                        before[at], before[at + 1], before[at + 2] = code, laid0, laid1
                        before[at + 3], before[at + 4], before[at + 5] = pot, shown0, shown1
                        before[at + 6] = rank
                    chance = chance * unseen.counts[pool, rank] / unseen.sizes[pool]
                    shown0 += orders.unit[rank] * (1 - seat)
                    shown1 += orders.unit[rank] * seat
                laid0, laid1, pot = laid0 + 1 - seat, laid1 + seat, pot + orders.unit[rank]
                code, rank = widen(battles.forks[code, rank]), 0
                continue
            if code != STALEMATE:
                left0 = hidden0 - shown0 if by_colour else max(blanks0 - laid0, 0)
                left1 = hidden1 - shown1 if by_colour else max(blanks1 - laid1, 0)
                top0, top1 = split + max(laid0 - blanks0, 0), max(laid1 - blanks1, 0)
                # The winner's pile comes last in the row after the battle.
                winner, loser, sign = (top0, length), (top1, split), 1.0
                if ending(code)[0]:
                    winner, loser, sign, left0, left1 = loser, winner, -1.0, left1, left0
                after = _find_layer(unseen, known + shown0 + shown1, left0, left1)
                rest = prepend(orders, row, winner[0], winner[1], (pot, 0))
                start = solved.starts[after, loser[1] - loser[0]]
                start += prepend(orders, row, loser[0], loser[1], rest)[1]
                best = _recall_best(solved, after, start, orders.total[pot], runs, bests)
                mean += chance * (sign * best)
            if depth == 0:
                break
            depth -= 1
            at, chance = 8 * depth, reached[depth]
            code, laid0, laid1, pot = before[at], before[at + 1], before[at + 2], before[at + 3]
            shown0, shown1, rank = before[at + 4], before[at + 5], before[at + 6]
        out[place] = mean if split + blanks1 else 1.0
        next_order(row, length)


def value_first_pass(
    layout: TableLayout, battles: Battles, solved: Solved, done: int
) -> Iterator[tuple[int, float]]:
    """Value the layers after the first `done`. Yields their count and the share of work done."""
    index, layers = layout.space.index, layout.layers(HALVES, VALUES)[::-1]
    listed = np.column_stack([index.layers, np.arange(len(index.layers))])[index.layer_of_key]
    first_layer = np.searchsorted(listed[:, 0], np.arange(len(index.counts)))
    by_colour = layout.space.rules.split == "colours"
    unseen = Unseen(index.counts, index.counts.sum(axis=1), listed, first_layer, by_colour)

    def value(piece: Piece) -> None:
        out, layer = np.empty(piece.stop - piece.start), index.layers[piece.layer]
        kept = np.zeros(2 * _KEPT_RUNS, np.int64), np.empty(_KEPT_RUNS)
        section = (layer, piece.split, piece.start)
        _value_positions(layout.orders, battles, unseen, solved, *section, *kept, out)
        if layout.table[piece.layer] == HALVES:
            solved.halves[layout.span(piece)][: len(out)] = 2 * out
        else:
            solved.values[layout.span(piece)][: len(out)] = out

    # A battle has about as many endings as there are pairs of unseen cards.
    work = np.cumsum((layout.counts * (layout.space.cards - layout.lengths) ** 2)[layers])
    for count in range(done, len(layers)):
        layout.in_threads(value, layout.pieces([layers[count]], _POSITIONS_PER_CALL))
        yield count + 1, work[count] / work[-1]
