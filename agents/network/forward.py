"""A network's forward pass, in one fixed order of summation.

A matrix library rounds differently for each batch size and processor, and would change games.
"""

import numpy as np

from war_env.engine.compiler import stack_array, vector_kernel
from war_env.engine.state import Array

MAX_WIDTH = 8192


@vector_kernel
def forward(
    parameters: Array, sizes: Array, observations: Array, masks: Array, scores: Array
) -> None:
    """Each legal action's logit. `parameters` holds each layer's (inputs + 1, outputs) matrix,
    whose last row is the bias; all layers but the last end in a ReLU."""
    active = stack_array(MAX_WIDTH, np.int64)
    values = stack_array(MAX_WIDTH, np.float32)
    sums = stack_array(MAX_WIDTH, np.float32)
    for row in range(len(observations)):
        for unit in range(sizes[0]):
            sums[unit] = observations[row, unit]
        start = 0
        for layer in range(len(sizes) - 1):
            inputs, outputs = sizes[layer], sizes[layer + 1]
            # Most inputs are zero. Observations are never negative, so this is the ReLU too.
            count = 0
            for unit in range(inputs):
                active[count], values[count] = start + unit * outputs, sums[unit]
                count += sums[unit] > 0
            for padding in range(count, count + 3):
                active[padding], values[padding] = start, 0
            start += inputs * outputs
            for unit in range(outputs):
                sums[unit] = parameters[start + unit]
            start += outputs
            for at in range(0, count, 4):
                w0, w1, w2, w3 = active[at], active[at + 1], active[at + 2], active[at + 3]
                x0, x1, x2, x3 = values[at], values[at + 1], values[at + 2], values[at + 3]
                for unit in range(outputs):
                    first = x0 * parameters[w0 + unit] + x1 * parameters[w1 + unit]
                    second = x2 * parameters[w2 + unit] + x3 * parameters[w3 + unit]
                    sums[unit] += first + second
        for action in range(masks.shape[1]):
            # Even weights that overflow leave a legal action on top.
            finite = sums[action] if abs(sums[action]) < np.inf else 0.0
            scores[row, action] = finite if masks[row, action] else -np.inf
