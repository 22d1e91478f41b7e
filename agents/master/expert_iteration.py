"""Policy iteration: the network plays itself, the search tries its actions, and it learns those."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from war_env.agents.master.inputs import INPUTS
from war_env.agents.master.network import SCORE_SCALE
from war_env.agents.master.practice import list_inputs, play_further
from war_env.agents.master.searching import effort_for_learning, search
from war_env.agents.master.storage import layers_of, no_weights
from war_env.engine.dice import stream_key
from war_env.engine.state import GAME, Array
from war_env.game.positions import Positions, by_field_name
from war_env.ruleset import Rules

BATCH = 512  # games side by side, and so decisions for each step of the optimiser
_MOST_NOTES = 256  # of one action, with those of its position
_WARM_UP = 100  # steps
_BALANCE = np.array([0.25, 1.0])  # between the errors of scores and of prospects


def untrained(seed: int) -> Array:
    weights, dice = no_weights(), np.random.default_rng(seed)
    for layer, spread in zip(layers_of(weights), (0.03, 0.15, 0.03), strict=True):
        layer[:] = dice.normal(0, spread, layer.shape)
    return weights


def gradient(weights: Array, seen: sparse.csr_array, decision: Array, results: Array) -> Array:
    """Of the squared errors: the prospects' against the results, and the scores' against the
    results' differences within each decision."""
    first, second, third = layers_of(weights)
    wide = np.maximum(seen @ first, 0)
    narrow = np.maximum(wide @ second[:-1] + second[-1], 0)
    errors = narrow @ third[:, :-1].T + third[:, -1] - results[:, None] * [SCORE_SCALE, 1]
    errors[:, 0] -= (np.bincount(decision, errors[:, 0]) / np.bincount(decision))[decision]
    errors = (errors * _BALANCE / len(errors)).astype(np.float32)
    at_narrow = errors @ third[:, :-1] * (narrow > 0)
    at_wide = at_narrow @ second[:-1].T * (wide > 0)
    parts = (
        seen.T @ at_wide,
        np.vstack([wide.T @ at_narrow, at_narrow.sum(axis=0)]),
        np.column_stack([errors.T @ narrow, errors.sum(axis=0)]),
    )
    return np.concatenate([part.ravel() for part in parts])


def inputs_of(positions: Positions, tried: Array) -> sparse.csr_array:
    lines = int(tried.sum())
    starts = np.zeros(lines + 1, np.int32)
    columns, numbers = (np.empty(lines * _MOST_NOTES, kind) for kind in (np.int32, np.float32))
    games = (positions.rule_sets, positions.games, positions.cards)
    list_inputs(*games, tried, starts, columns, numbers)
    return sparse.csr_array((numbers[: starts[-1]], columns[: starts[-1]], starts), (lines, INPUTS))


class Iteration:
    """The weights, Adam's moments and the games in progress, which are all that a resume needs."""

    def __init__(self, rules: Rules, weights: Array) -> None:
        self.weights, self.step = weights, 0
        self._m, self._v = np.zeros_like(weights), np.zeros_like(weights)
        self._positions, self._dealt = Positions(rules, BATCH), 0

    def to_arrays(self) -> dict[str, Array]:
        counts, positions = np.array([self.step, self._dealt]), self._positions
        arrays = {"weights": self.weights, "m": self._m, "v": self._v, "counts": counts}
        return arrays | {"games": positions.games, "cards": positions.cards}

    def restore(self, arrays: dict[str, Array]) -> None:
        self.weights[:], self._m[:], self._v[:] = arrays["weights"], arrays["m"], arrays["v"]
        self.step, self._dealt = arrays["counts"].tolist()
        self._positions.games[:] = by_field_name(arrays["games"], GAME)
        self._positions.cards[:] = arrays["cards"]

    def run(self, steps: int, rate: float, seed: int) -> Iterator[int]:
        """Change the weights by Adam, at a `rate` that falls to zero. Yields the steps done."""
        positions, weights, m, v = self._positions, self.weights, self._m, self._v
        games, rows = (positions.rule_sets, positions.games, positions.cards), np.arange(BATCH)
        effort, stream = effort_for_learning(positions.rules), stream_key(seed, "iteration")
        temperature, no_deal = effort["others"][0], np.zeros(0, np.uint8)
        for step in range(self.step + 1, steps + 1):
            self._dealt = play_further(*games, weights, temperature, stream, self._dealt, no_deal)
            results = search(positions, rows, weights, effort, BATCH)[1]
            tried = ~np.isnan(results)
            grad = gradient(
                weights, inputs_of(positions, tried), tried.nonzero()[0], results[tried]
            )
            grad += 1e-12  # or the averages of unused inputs would sink into slow, tiny numbers
            m += 0.1 * (grad - m)
            v += max(0.001, 1 / step) * (grad * grad - v)
            lr = rate * min(step / _WARM_UP, 1) * (1 - (step - 1) / steps)
            weights -= lr * m / (np.sqrt(v) + 1e-5)
            self.step = step
            yield step
