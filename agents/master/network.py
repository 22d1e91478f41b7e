"""The network of `expert` and `master`.

It is a perceptron with two hidden ReLU layers, run once for each legal action. Its two outputs are
on the scale of the payoffs:

- the action's *score*, an advantage by which `expert` chooses. Only its differences count.
- the action's *value* for the deciding seat, from which a truncated rollout bootstraps.

Every sum runs in one fixed order, so that all machines play the same games.
"""

from typing import Any

import numpy as np

from war_env.agents.master.features import (
    ACTION,
    CARDS,
    FEATURES_START,
    INDICES_SIZE,
    LEGAL_SIZE,
    NUM_FEATURES,
    NUM_OPTIONS,
    VALUES_SIZE,
    encode,
)
from war_env.agents.search.rollouts import sample_softmax
from war_env.engine.compiler import HAS_SIMD, inline, kernel, shared, stack_array
from war_env.engine.rng import fraction
from war_env.engine.state import Array, Record, aligned_zeros

if HAS_SIMD:
    from war_env.engine.compiler.simd import load, store

# The weights are one flat array of three matrices. The first layer has no bias. The second has
# its bias as the last row, and the output layer as the last column.
_HIDDEN_1, _HIDDEN_2 = 64, 32
_SHAPES = ((NUM_FEATURES, _HIDDEN_1), (_HIDDEN_1 + 1, _HIDDEN_2), (2, _HIDDEN_2 + 1))
_LAYER_2 = NUM_FEATURES * _HIDDEN_1
_BIAS_2 = _LAYER_2 + _HIDDEN_1 * _HIDDEN_2
_SCORE_HEAD = _BIAS_2 + _HIDDEN_2
_VALUE_HEAD = _SCORE_HEAD + _HIDDEN_2 + 1
SCORE_SCALE = 8.0  # scores are small differences, and are learnt better when magnified

# `forward` writes `outputs[SCORE + option]` and `outputs[VALUE + option]`.
SCORE, VALUE = 0, CARDS
OUTPUTS_SIZE = 2 * CARDS


def zero_weights() -> Array:
    return aligned_zeros(sum(rows * columns for rows, columns in _SHAPES), np.float32)


def init_weights(seed: int) -> Array:
    """The random weights from which training starts."""
    weights, rng = zero_weights(), np.random.default_rng(seed)
    for layer, std in zip(layers_of(weights), (0.03, 0.15, 0.03), strict=True):
        layer[:] = rng.normal(0, std, layer.shape)
    return weights


def layers_of(weights: Array) -> list[Array]:
    """The three matrices, as views of the flat array."""
    parts = np.split(weights, np.cumsum([rows * columns for rows, columns in _SHAPES[:-1]]))
    return [part.reshape(shape) for part, shape in zip(parts, _SHAPES, strict=True)]


def _sparse_product(width: int) -> Any:
    """Make a function that adds a sparse vector times a matrix of `width` columns to `sums`.

    The vector is the entries of `indices` and `values` from `start` to `stop`.
    """

    @inline
    def scalar(
        weights: Array, indices: Array, values: Array, start: int, stop: int, sums: Array
    ) -> None:
        for entry in range(start, stop):
            for unit in range(width):
                sums[unit] += weights[indices[entry] * width + unit] * values[entry]

    @inline
    def with_simd(
        weights: Array, indices: Array, values: Array, start: int, stop: int, sums: Array
    ) -> None:
        total = load(sums, 0, width)
        for entry in range(start, stop):
            total = total + load(weights, indices[entry] * width, width) * values[entry]
        store(total, sums, 0)

    return with_simd if HAS_SIMD else scalar


_add_layer_1, _add_layer_2 = _sparse_product(_HIDDEN_1), _sparse_product(_HIDDEN_2)


@shared(vectorize=True)
def forward(
    rules: Record, game: Record, cards: Array, weights: Array, legal: Array, outputs: Array
) -> None:
    """Fill `legal` with the deciding seat's actions, and `outputs` with their scores and values."""
    feature_indices = stack_array(INDICES_SIZE, np.int64)
    feature_values = stack_array(VALUES_SIZE, np.float32)
    state_sums, hidden_1 = stack_array(_HIDDEN_1, np.float32), stack_array(_HIDDEN_1, np.float32)
    active_rows, activations = stack_array(_HIDDEN_1, np.int64), stack_array(_HIDDEN_1, np.float32)
    hidden_2, zero = stack_array(_HIDDEN_2, np.float32), np.float32(0)
    encode(rules, game, cards, legal, feature_indices, feature_values)

    # The state's features are multiplied once, for all actions.
    for unit in range(_HIDDEN_1):
        state_sums[unit] = 0
    _add_layer_1(weights, feature_indices, feature_values, 0, legal[FEATURES_START], state_sums)
    for option in range(legal[NUM_OPTIONS]):
        for unit in range(_HIDDEN_1):
            hidden_1[unit] = state_sums[unit]
        start, stop = legal[FEATURES_START + option], legal[FEATURES_START + option + 1]
        _add_layer_1(weights, feature_indices, feature_values, start, stop, hidden_1)

        # The first ReLU keeps the positive units, as a sparse vector for the second layer.
        num_active = 0
        for unit in range(_HIDDEN_1):
            active_rows[num_active] = _LAYER_2 // _HIDDEN_2 + unit
            activations[num_active] = hidden_1[unit]
            num_active += hidden_1[unit] > zero
        for unit in range(_HIDDEN_2):
            hidden_2[unit] = weights[_BIAS_2 + unit]
        _add_layer_2(weights, active_rows, activations, 0, num_active, hidden_2)
        for unit in range(_HIDDEN_2):
            hidden_2[unit] = hidden_2[unit] if hidden_2[unit] > zero else zero

        score, value = weights[_SCORE_HEAD + _HIDDEN_2], weights[_VALUE_HEAD + _HIDDEN_2]
        for unit in range(_HIDDEN_2):
            score += hidden_2[unit] * weights[_SCORE_HEAD + unit]
            value += hidden_2[unit] * weights[_VALUE_HEAD + unit]
        outputs[SCORE + option], outputs[VALUE + option] = np.float64(score) / SCORE_SCALE, value


@kernel
def score_actions(
    rule_sets: Array, games: Array, cards: Array, rows: Array, weights: Array, scores: Array
) -> None:
    """Write the score of each legal action of each of `rows`, and leave the other entries."""
    legal, outputs = stack_array(LEGAL_SIZE, np.int64), stack_array(OUTPUTS_SIZE, np.float64)
    for index in range(len(rows)):
        forward(rule_sets[0], games[rows[index]], cards[rows[index]], weights, legal, outputs)
        for option in range(legal[NUM_OPTIONS]):
            scores[index, legal[ACTION + option]] = outputs[SCORE + option]


@inline
def sample_option(legal: Array, outputs: Array, temperature: float, key: np.uint64) -> int:
    """Sample from the softmax of the scores that `forward` gave, which are its first outputs."""
    return sample_softmax(outputs, legal[NUM_OPTIONS], temperature, fraction(key))
