"""A ReLU network's forward pass, in one fixed order of summation.

A matrix library rounds differently for each batch size and processor, and would change games.
Each layer is a matrix whose last row is the bias, with its rows padded to whole NUMBER_LANES.
"""

import numpy as np

from war_env.engine.compiler import inline, stack_array
from war_env.engine.state import NUMBER_LANES, Array

MAX_WIDTH = 8192
ROOM = MAX_WIDTH + 64  # for a layer's numbers, and for reading past their end


@inline
def padded(width: int) -> int:
    return (width + NUMBER_LANES - 1) & -NUMBER_LANES


@inline
def apply_layer(
    weights: Array, start: int, inputs: int, width: int, ins: Array, outs: Array
) -> None:
    """The matrix begins at `start`. Only inputs above zero count, which is the ReLU.

    Observations are never negative, and mostly zero. `ins` has room for one more number.
    """
    active, count = stack_array(ROOM, np.int64), 0
    for unit in range(inputs):
        active[count] = unit
        count += ins[unit] > 0
    ins[inputs] = 0
    active[count] = active[count + 1] = active[count + 2] = inputs
    for unit in range(width):
        outs[unit] = weights[start + inputs * width + unit]
    for at in range(0, count, 4):
        a, b, c, d = active[at], active[at + 1], active[at + 2], active[at + 3]
        for unit in range(width):
            column = start + unit
            first = ins[a] * weights[column + a * width] + ins[b] * weights[column + b * width]
            second = ins[c] * weights[column + c * width] + ins[d] * weights[column + d * width]
            outs[unit] += first + second
