"""The network's forward pass, summed in one fixed order, and the choice that follows from it.

For each legal action it gives a *score*, by which `expert` chooses, and the *prospect* of the
deciding seat after it, with which a rollout ends. Both are on the scale of the payoffs.
"""

from typing import Any

import numpy as np

from war_env.agents.master.actions import OPTION, OPTIONS, OPTIONS_SIZE, START, describe
from war_env.agents.master.inputs import CARDS, INPUTS, MOST_NOTES, NOTES_SIZE
from war_env.engine.compiler import HAS_LANES, inline, kernel, stack_array, unrolled
from war_env.engine.dice import fraction
from war_env.engine.state import Array, Record

if HAS_LANES:
    from war_env.engine.compiler.lanes import load, store

WIDE, NARROW = 64, 32
# In the flat array of weights. The first layer needs no bias, and those of the others come last.
SHAPES = ((INPUTS, WIDE), (WIDE + 1, NARROW), (2, NARROW + 1))
_SECOND = INPUTS * WIDE
_THIRD = _SECOND + (WIDE + 1) * NARROW
SCORE_SCALE = 8.0  # scores are small differences, and learn better when magnified

# In the array of a judgement, for each of the options.
SCORE, PROSPECT = 0, CARDS
JUDGEMENT_SIZE = 2 * CARDS


def _adding(width: int) -> Any:
    """Add the rows that begin at `rows`, each times its amount, to the first `width` sums."""

    @inline
    def in_memory(
        weights: Array, rows: Array, amounts: Array, start: int, stop: int, sums: Array
    ) -> None:
        for index in range(start, stop):
            for unit in range(width):
                sums[unit] += weights[rows[index] * width + unit] * amounts[index]

    @inline
    def in_registers(
        weights: Array, rows: Array, amounts: Array, start: int, stop: int, sums: Array
    ) -> None:
        total = load(sums, 0, width)
        for index in range(start, stop):
            total = total + load(weights, rows[index] * width, width) * amounts[index]
        store(total, sums, 0)

    return in_registers if HAS_LANES else in_memory


_add_wide, _add_narrow = _adding(WIDE), _adding(NARROW)


@unrolled
def judge(
    rules: Record, game: Record, cards: Array, weights: Array, options: Array, out: Array
) -> None:
    notes, amounts = stack_array(NOTES_SIZE, np.int64), stack_array(MOST_NOTES, np.float32)
    common, wide = stack_array(WIDE, np.float32), stack_array(WIDE, np.float32)
    units, active = stack_array(WIDE, np.int64), stack_array(WIDE, np.float32)
    narrow, zero = stack_array(NARROW, np.float32), np.float32(0)
    describe(rules, game, cards, options, notes, amounts)
    for unit in range(WIDE):
        common[unit] = 0
    _add_wide(weights, notes, amounts, 0, options[START], common)
    for option in range(options[OPTIONS]):
        for unit in range(WIDE):
            wide[unit] = common[unit]
        start, stop, count = options[START + option], options[START + option + 1], 0
        _add_wide(weights, notes, amounts, start, stop, wide)
        for unit in range(WIDE):
            units[count], active[count] = _SECOND // NARROW + unit, wide[unit]
            count += wide[unit] > zero
        for unit in range(NARROW):
            narrow[unit] = weights[_SECOND + WIDE * NARROW + unit]
        _add_narrow(weights, units, active, 0, count, narrow)
        for unit in range(NARROW):
            narrow[unit] = narrow[unit] if narrow[unit] > zero else zero
        score, prospect = weights[_THIRD + NARROW], weights[_THIRD + 2 * NARROW + 1]
        for unit in range(NARROW):
            score += narrow[unit] * weights[_THIRD + unit]
            prospect += narrow[unit] * weights[_THIRD + NARROW + 1 + unit]
        out[SCORE + option], out[PROSPECT + option] = np.float64(score) / SCORE_SCALE, prospect


@inline
def odds(shortfall: float, temperature: float) -> float:
    """Nearly exp(-shortfall / temperature), by arithmetic that rounds alike on all machines."""
    if shortfall <= 0 or shortfall >= 16 * temperature:
        return 1.0 * (shortfall <= 0)
    weight = 1 - shortfall / (16 * temperature)
    for _ in range(4):
        weight *= weight
    return weight


@inline
def draw(values: Array, count: int, temperature: float, bits: np.uint64) -> int:
    """One of the first `count` values, the better the likelier."""
    best, total = 0, 0.0
    for option in range(count):
        best = option if values[option] > values[best] else best
    for option in range(count):
        total += odds(values[best] - values[option], temperature)
    left = fraction(bits) * total
    for option in range(count):
        left -= odds(values[best] - values[option], temperature)
        if left < 0:
            return option
    return best


@kernel
def score_rows(
    rule_sets: Array, games: Array, cards: Array, rows: Array, weights: Array, values: Array
) -> None:
    options, out = stack_array(OPTIONS_SIZE, np.int64), stack_array(JUDGEMENT_SIZE, np.float64)
    for index in range(len(rows)):
        judge(rule_sets[0], games[rows[index]], cards[rows[index]], weights, options, out)
        for option in range(options[OPTIONS]):
            values[index, options[OPTION + option]] = out[SCORE + option]


@kernel
def weigh_rows(values: Array, temperature: float, chances: Array) -> None:
    """The chances of `draw`."""
    for row in range(len(values)):
        best, total = -np.inf, 0.0
        for action in range(values.shape[1]):
            best = max(best, values[row, action])
        for action in range(values.shape[1]):
            chances[row, action] = odds(best - values[row, action], temperature)
            total += chances[row, action]
        for action in range(values.shape[1]):
            chances[row, action] /= total
