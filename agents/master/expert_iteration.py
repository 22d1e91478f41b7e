"""Expert iteration, which trains the network on the results of the search that it guides.

The method is that of Anthony, Tian and Barber (2017), "Thinking Fast and Slow with Deep Learning
and Tree Search". Their "expert" is our search, and their "apprentice" is our agent `expert`. Here
the network regresses on the returns of the search's rollouts, and each of those is used once.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from war_env.agents.master.features import (
    ACTION,
    FEATURES_START,
    INDICES_SIZE,
    LEGAL_SIZE,
    NUM_FEATURES,
    NUM_OPTIONS,
    VALUES_SIZE,
    encode,
)
from war_env.agents.master.network import (
    OUTPUTS_SIZE,
    SCORE_SCALE,
    forward,
    layers_of,
    sample_option,
)
from war_env.agents.master.search import (
    SearchConfig,
    policy_temperature,
    run_search,
    step_to_decision,
)
from war_env.engine.compiler import kernel, stack_array
from war_env.engine.drivers.play import WAITING, play_on
from war_env.engine.rng import below, decision_key, fold_in, stream_key
from war_env.engine.rules.dealing import deal
from war_env.engine.state import GAME, Array
from war_env.game.state_batch import StateBatch, by_field_name
from war_env.ruleset import Rules

BATCH_SIZE = 512  # games in progress, each of which gives one decision to each training step
_WARMUP_STEPS = 100
_LOSS_WEIGHTS = np.array([0.25, 1.0])  # of the scores and of the values
_MAX_BATTLES = 200  # of a self-play game, plus its row, so that the games do not restart together
_MEAN_STRIDE = 6  # self-play decisions from one that is searched to the next
_MAX_ROW_FEATURES = 256  # of one action, with those of its state


class ExpertIteration:
    """A training run: the weights, Adam's moments and the self-play games in progress."""

    def __init__(self, rules: Rules, weights: Array) -> None:
        self.weights, self.step = weights, 0
        self._m, self._v = np.zeros_like(weights), np.zeros_like(weights)
        self._states, self._games_dealt = StateBatch(rules, BATCH_SIZE), 0

    def run(self, steps: int, learning_rate: float, seed: int) -> Iterator[int]:
        """Train up to step `steps`, and yield the number of each step once it is done.

        The learning rate warms up to `learning_rate`, and decays linearly to zero.
        """
        states, weights, rows = self._states, self.weights, np.arange(BATCH_SIZE)
        config, key = _training_config(states.rules), stream_key(seed, "iteration")
        for step in range(self.step + 1, steps + 1):
            self._games_dealt = self_play(
                states, weights, config.rival_temperature, key, self._games_dealt
            )
            returns = run_search(states, rows, weights, config, BATCH_SIZE).returns
            searched = ~np.isnan(returns)
            decisions, _actions = searched.nonzero()
            features = feature_matrix(states, searched)
            grad = loss_gradient(weights, features, decisions, returns[searched])
            lr = learning_rate * min(step / _WARMUP_STEPS, 1) * (1 - (step - 1) / steps)
            self._adam_update(grad, lr, step)
            self.step = step
            yield step

    def _adam_update(self, grad: Array, lr: float, step: int) -> None:
        """One step of Adam (Kingma and Ba, 2015), with betas of 0.9 and 0.999.

        In place of the bias correction, `v` is a plain mean for the first 1,000 steps.
        """
        m, v = self._m, self._v
        grad += 1e-12  # or the moments of unused features would decay to slow, denormal numbers
        m += 0.1 * (grad - m)
        v += max(0.001, 1 / step) * (grad * grad - v)
        self.weights -= lr * m / (np.sqrt(v) + 1e-5)

    def to_arrays(self) -> dict[str, Array]:
        """A checkpoint, from which `restore` continues the run exactly."""
        counts, states = np.array([self.step, self._games_dealt]), self._states
        arrays = {"weights": self.weights, "m": self._m, "v": self._v, "counts": counts}
        return arrays | {"games": states.games, "cards": states.cards}

    def restore(self, arrays: dict[str, Array]) -> None:
        self.weights[:], self._m[:], self._v[:] = arrays["weights"], arrays["m"], arrays["v"]
        self.step, self._games_dealt = arrays["counts"].tolist()
        self._states.games[:] = by_field_name(arrays["games"], GAME)
        self._states.cards[:] = arrays["cards"]


def _training_config(rules: Rules) -> SearchConfig:
    """The search that gives the targets. It is shorter than `master`'s, and explores more."""
    temperature = max(policy_temperature(rules), 0.002)
    return SearchConfig(
        rollouts=1,
        max_candidates=3,
        margin=np.inf,
        exploration=0.05,
        max_wait=6 if rules.prisoners else 24 if rules.secret_order else 14,
        value_battles=2,
        own_temperature=temperature,
        rival_temperature=temperature,
    )


def loss_gradient(
    weights: Array, features: sparse.csr_array, decisions: Array, returns: Array
) -> Array:
    """The gradient of the loss by backpropagation, as a flat array like `weights`.

    Each row of `features` is one action, with its target in `returns` and the number of its
    decision in `decisions`. The loss is a weighted mean of the squared errors of the values and of
    the scores. The scores' errors are centred within each decision, so scores learn advantages.
    """
    layer_1, layer_2, heads = layers_of(weights)
    hidden_1 = np.maximum(features @ layer_1, 0)
    hidden_2 = np.maximum(hidden_1 @ layer_2[:-1] + layer_2[-1], 0)
    errors = hidden_2 @ heads[:, :-1].T + heads[:, -1] - returns[:, None] * [SCORE_SCALE, 1]
    score_errors = errors[:, 0]  # a view
    score_errors -= (np.bincount(decisions, score_errors) / np.bincount(decisions))[decisions]

    grad_outputs = (errors * _LOSS_WEIGHTS / len(errors)).astype(np.float32)
    grad_hidden_2 = grad_outputs @ heads[:, :-1] * (hidden_2 > 0)
    grad_hidden_1 = grad_hidden_2 @ layer_2[:-1].T * (hidden_1 > 0)
    grads = (
        features.T @ grad_hidden_1,
        np.vstack([hidden_1.T @ grad_hidden_2, grad_hidden_2.sum(axis=0)]),
        np.column_stack([grad_outputs.T @ hidden_2, grad_outputs.sum(axis=0)]),
    )
    return np.concatenate([grad.ravel() for grad in grads])


def self_play(
    states: StateBatch, weights: Array, temperature: float, key: np.uint64, games_dealt: int
) -> int:
    """Have the network take a few decisions in each game, and deal anew where a game has ended.

    Every game then waits at a decision. Returns the new count of `games_dealt`.
    """
    games, no_deal = (states.rule_sets, states.games, states.cards), np.zeros(0, np.uint8)
    return _self_play(*games, weights, temperature, key, games_dealt, no_deal)


@kernel
def _self_play(
    rule_sets: Array,
    games: Array,
    cards: Array,
    weights: Array,
    temperature: float,
    key: np.uint64,
    games_dealt: int,
    no_deal: Array,
) -> int:
    legal, outputs = stack_array(LEGAL_SIZE, np.int64), stack_array(OUTPUTS_SIZE, np.float64)
    rules = rule_sets[0]
    for row in range(len(games)):
        game = games[row]
        in_progress = 0 < game.battles < _MAX_BATTLES + row
        stride = 1 + below(decision_key(game), 2 * _MEAN_STRIDE - 1) if in_progress else 0
        for _ in range(stride):
            if in_progress:
                forward(rules, game, cards[row], weights, legal, outputs)
                option = sample_option(legal, outputs, temperature, fold_in(decision_key(game), 0))
                in_progress = step_to_decision(rules, game, cards[row], legal[ACTION + option])
        while not in_progress:
            deal(rules, game, cards[row], key, games_dealt, no_deal)
            in_progress = play_on(rules, game, cards[row], _MAX_BATTLES) == WAITING
            games_dealt += 1
    return games_dealt


def feature_matrix(states: StateBatch, selected: Array) -> sparse.csr_array:
    """The network's inputs, with a row for each game and action at which `selected` is true."""
    num_rows = int(selected.sum())
    indptr = np.zeros(num_rows + 1, np.int32)
    indices = np.empty(num_rows * _MAX_ROW_FEATURES, np.int32)
    data = np.empty(num_rows * _MAX_ROW_FEATURES, np.float32)
    games = (states.rule_sets, states.games, states.cards)
    _fill_feature_matrix(*games, selected, indptr, indices, data)
    size = indptr[-1]
    return sparse.csr_array((data[:size], indices[:size], indptr), (num_rows, NUM_FEATURES))


@kernel
def _fill_feature_matrix(
    rule_sets: Array,
    games: Array,
    cards: Array,
    selected: Array,
    indptr: Array,
    indices: Array,
    data: Array,
) -> None:
    """Fill the three arrays of a CSR matrix. A row has the state's features, then the action's."""
    feature_indices = stack_array(INDICES_SIZE, np.int64)
    feature_values = stack_array(VALUES_SIZE, np.float32)
    legal, num_rows, size = stack_array(LEGAL_SIZE, np.int64), 0, 0
    for row in range(len(games)):
        encode(rule_sets[0], games[row], cards[row], legal, feature_indices, feature_values)
        state_end = legal[FEATURES_START]
        for option in range(legal[NUM_OPTIONS]):
            if selected[row, legal[ACTION + option]]:
                skipped = legal[FEATURES_START + option] - state_end  # the earlier actions'
                for index in range(legal[FEATURES_START + option + 1] - skipped):
                    source = index + skipped * (index >= state_end)
                    indices[size], data[size] = feature_indices[source], feature_values[source]
                    size += 1
                num_rows += 1
                indptr[num_rows] = size
