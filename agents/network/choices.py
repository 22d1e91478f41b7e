"""From a network's logits to the values, the chances and the choice of legal actions."""

import numpy as np

from war_env.engine.state import Array
from war_env.game.state_batch import Positions

# What an illegal action's logit means: nothing, or a vote for the action that the envs play for it.
ILLEGAL = ("masked", "nearest")

_SAMPLING_ROLL = 1 << 40  # apart from the rolls of searches and slips


def nearest_legal(masks: Array) -> Array:
    """For each row and action, the one that the envs play for it. A test holds the two equal."""
    actions, legal = np.arange(masks.shape[1], dtype=np.int16), masks != 0
    far = 2 * len(actions)
    lower = np.maximum.accumulate(np.where(legal, actions, -far), axis=1)
    higher = np.minimum.accumulate(np.where(legal, actions, far)[:, ::-1], axis=1)[:, ::-1]
    return np.where(actions - lower <= higher - actions, lower, higher).clip(0, actions[-1])


def _gather(combine: np.ufunc, start: float, votes: Array, masks: Array) -> Array:
    gathered = np.full(votes.size, start)
    places = nearest_legal(masks) + np.arange(0, votes.size, masks.shape[1])[:, None]
    combine.at(gathered, places.ravel(), votes.ravel())
    return gathered.reshape(votes.shape)


def values(logits: Array, masks: Array, illegal: str) -> Array:
    """Each legal action's logit, and minus infinity for the rest."""
    if illegal == "nearest":
        return _gather(np.maximum, -np.inf, logits, masks)
    return np.where(masks, logits, -np.inf)


def chances(logits: Array, masks: Array, illegal: str, temperature: float) -> Array:
    """The softmax at `temperature`. At 0, the best legal action has it all."""
    if not temperature:
        return np.eye(masks.shape[1])[values(logits, masks, illegal).argmax(axis=1)]
    if illegal == "masked":
        logits = values(logits, masks, illegal)
    with np.errstate(over="ignore"):
        weights = np.exp((logits - logits.max(axis=1, keepdims=True)) / temperature)
    if illegal == "nearest":
        weights = _gather(np.add, 0.0, weights, masks)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def draw(chances: Array, dice: Array) -> Array:
    """The action on which each die, from 0 to below 1, falls."""
    totals = chances.cumsum(axis=1)
    return np.asarray((totals > dice[:, None] * totals[:, -1:]).argmax(axis=1))


def dice(positions: Positions, rows: Array) -> Array:
    """A number from 0 to below 1 for each row's decision, out of its game's own dice."""
    return np.asarray((positions.rolls(rows, _SAMPLING_ROLL) >> 11) / 2**53)
