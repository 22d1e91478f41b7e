"""`apply_layer` with its sums in vector registers. It gives the same numbers."""

from typing import Any

import numpy as np

from war_env.engine.baselines.network import ROOM
from war_env.engine.compiler import inline, lowest_bit, stack_array
from war_env.engine.compiler.simd import load, store
from war_env.engine.fast.places import before
from war_env.engine.state import CARD_LANES, NUMBER_LANES, Array


def _summing(lanes: int) -> Any:
    @inline
    def add_up(
        weights: Array, start: int, bias: int, rows: Array, values: Array, count: int
    ) -> Any:
        sums = load(weights, start + bias, lanes)
        for at in range(0, count, 4):
            first = load(weights, start + rows[at], lanes) * values[at]
            first = first + load(weights, start + rows[at + 1], lanes) * values[at + 1]
            second = load(weights, start + rows[at + 2], lanes) * values[at + 2]
            second = second + load(weights, start + rows[at + 3], lanes) * values[at + 3]
            sums = sums + (first + second)
        return sums

    return add_up


_add_up_many, _add_up_few = _summing(CARD_LANES), _summing(NUMBER_LANES)


@inline
def simd_layer(
    weights: Array, start: int, inputs: int, width: int, ins: Array, outs: Array
) -> None:
    rows, values, count = stack_array(ROOM, np.int64), stack_array(ROOM, np.float32), 0
    for first in range(0, inputs, CARD_LANES):
        active = load(ins, first, CARD_LANES) > 0
        if inputs - first < CARD_LANES:
            active &= before(inputs - first)
        while active:
            unit = first + lowest_bit(active)
            rows[count], values[count] = unit * width, ins[unit]
            active, count = active & (active - 1), count + 1
    bias, wide = inputs * width, width & -CARD_LANES
    for padding in range(count, count + 3):
        rows[padding], values[padding] = bias, 0
    for unit in range(0, wide, CARD_LANES):
        store(_add_up_many(weights, start + unit, bias, rows, values, count), outs, unit)
    for unit in range(wide, width, NUMBER_LANES):
        store(_add_up_few(weights, start + unit, bias, rows, values, count), outs, unit)
