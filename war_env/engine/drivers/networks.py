"""ReLU networks that the engine plays itself."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from war_env.engine.baselines.network import ROOM, padded
from war_env.engine.compiler import inline, kernel, shared, stack_array
from war_env.engine.drivers.many_games import READY, run_rows
from war_env.engine.drivers.series import play_series
from war_env.engine.fast.dispatch import apply_layer, observe_one
from war_env.engine.rules.phases import is_waiting
from war_env.engine.state import NUMBER_LANES, Array, Record, aligned_zeros
from war_env.ruleset import MAX_ACTIONS

WEIGHTS_PER_CALL = 1 << 28  # a few milliseconds' work, after which Ctrl-C gets its turn
_run_rows: Callable[..., int] = run_rows  # a type checker cannot count the arrays of a tuple
_play_series: Callable[..., int] = play_series

# A network's shape: where its weights start and stop, how many layers, and all their sizes.
_START, _STOP, _LAYERS, _SIZES = range(4)


class Networks(NamedTuple):
    """The weights, shapes and view layouts of one or more networks, as kernels read them."""

    weights: Array
    shapes: Array
    view_layouts: Array

    @classmethod
    def of(cls, layers: Sequence[Array], view_layouts: Array) -> "Networks":
        """Each layer is a matrix of shape (inputs + 1, outputs), whose last row is the bias."""
        rows = [np.pad(layer, [(0, 0), (0, -layer.shape[1] % NUMBER_LANES)]) for layer in layers]
        weights = _concatenate(rows)
        sizes = [len(layers[0]) - 1, *(layer.shape[1] for layer in layers)]
        return cls(weights, np.array([[0, len(weights), len(layers), *sizes]]), view_layouts)

    @classmethod
    def joined(cls, singles: Sequence["Networks"]) -> "Networks":
        if len(singles) == 1:
            return singles[0]
        shapes = np.zeros((len(singles), max(one.shapes.size for one in singles)), np.int64)
        for shape, one in zip(shapes, singles, strict=True):
            shape[: one.shapes.size] = one.shapes[0]
        shapes[1:, :_LAYERS] += np.cumsum(shapes[:-1, _STOP])[:, None]
        view_layouts = np.array(
            [one.view_layouts[0] for one in singles], singles[0].view_layouts.dtype
        )
        return cls(_concatenate([one.weights for one in singles]), shapes, view_layouts)


def _concatenate(parts: Sequence[Array]) -> Array:
    whole = aligned_zeros(sum(part.size for part in parts), np.float32)
    return np.concatenate([part.ravel() for part in parts], out=whole)


@shared(vectorize=True)
def _forward(weights: Array, shape: Array, numbers: Array) -> None:
    """Turn an observation into logits, in place. `numbers` must have ROOM items."""
    ins, outs, start = numbers, stack_array(ROOM, np.float32), shape[_START]
    for layer in range(shape[_LAYERS]):
        inputs, width = shape[_SIZES + layer], padded(shape[_SIZES + layer + 1])
        apply_layer(weights, start, inputs, width, ins, outs)
        start += (inputs + 1) * width
        ins, outs = outs, ins
    for action in range(shape[_SIZES + shape[_LAYERS]] * (shape[_LAYERS] & 1)):
        numbers[action] = ins[action]


@inline
def _score(logit: float, is_legal: int) -> float:
    """Mask a logit. One that has overflowed counts as 0, so a legal action always wins."""
    finite = logit if abs(logit) < np.inf else 0.0
    return finite if is_legal else -np.inf


@kernel
def score_rows(
    weights: Array, shapes: Array, observations: Array, masks: Array, scores: Array
) -> None:
    """Write the first network's logit for each legal action, and minus infinity for others."""
    numbers = stack_array(ROOM, np.float32)
    for row in range(len(observations)):
        for unit in range(observations.shape[1]):
            numbers[unit] = observations[row, unit]
        _forward(weights, shapes[0], numbers)
        for action in range(masks.shape[1]):
            scores[row, action] = _score(numbers[action], masks[row, action])


@shared
def best_action(
    rules: Record, game: Record, cards: Array, weights: Array, shape: Array, layout: Record
) -> int:
    """Return the legal action with the highest logit, for the seat that is to decide."""
    numbers, mask = stack_array(ROOM, np.float32), stack_array(MAX_ACTIONS, np.int8)
    observe_one(rules, game, cards, game.player, layout, numbers, mask)
    _forward(weights, shape, numbers)
    best, highest = 0, -np.inf
    for action in range(rules.top_rank + 1):
        score = _score(numbers[action], mask[action])
        best, highest = action if score > highest else best, max(score, highest)
    return best


@kernel
def choose_rows(
    rule_sets: Array,
    games: Array,
    cards: Array,
    rows: Array,
    weights: Array,
    shapes: Array,
    view_layouts: Array,
    actions: Array,
) -> None:
    """Write the first network's best action for each of `rows`."""
    for index in range(len(rows)):
        game, own_cards = games[rows[index]], cards[rows[index]]
        actions[index] = best_action(
            rule_sets[0], game, own_cards, weights, shapes[0], view_layouts[0]
        )


@kernel
def run_rows_against(
    weights: Array,
    shapes: Array,
    view_layouts: Array,
    network_of: Array,
    arrays: Any,
    actions: Array,
    start: int,
    stop: int,
) -> int:
    """Call `run_rows(*arrays)`, and answer for the opponents that `network_of` gives a network."""
    rules, (games, cards, rows), budget = arrays[0][0], arrays[2:5], WEIGHTS_PER_CALL
    unfinished = answered = _run_rows(*arrays, actions, start, stop)
    while unfinished and answered and budget > 0:
        answered = 0
        for index in range(start, stop):
            game = games[index]
            if rows[index].stage < READY and budget > 0 and is_waiting(game):
                network = network_of[game.agent[game.player]] if game.player != game.learner else -1
                if network >= 0:
                    own = weights, shapes[network], view_layouts[network]
                    rows[index].opponent_action = best_action(rules, game, cards[index], *own)
                    budget -= shapes[network, _STOP] - shapes[network, _START] + (1 << 14)
                    answered += 1
        unfinished = _run_rows(*arrays, actions[:0], start, stop)
    return unfinished


@kernel
def play_series_against(
    weights: Array,
    shapes: Array,
    view_layouts: Array,
    network_of: Array,
    arrays: Any,
    started: int,
    results: Array,
    counts: Array,
) -> int:
    """Call `play_series(*arrays)` in one row, and answer for the agents in `network_of`."""
    rules, (games, cards, playing, actions), budget = arrays[0][0], arrays[2:6], WEIGHTS_PER_CALL
    game = games[0]
    while budget > 0:
        started = _play_series(*arrays, started, results, counts)
        waits = playing[0] >= 0 and is_waiting(game)
        network = network_of[game.agent[game.player]] if waits else -1
        if network < 0:
            break
        actions[0] = best_action(
            rules, game, cards[0], weights, shapes[network], view_layouts[network]
        )
        budget -= shapes[network, _STOP] - shapes[network, _START] + (1 << 14)
    return started
