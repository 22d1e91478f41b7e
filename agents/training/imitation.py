"""Learning from a teacher's values, in the positions that the student's own play leads to, as in
DAgger (Ross, Gordon and Bagnell, 2011)."""

from collections.abc import Callable

import numpy as np
import torch

from war_env.engine.state import Array
from war_env.envs.vector_core import VectorCore
from war_env.policy import asking
from war_env.policy.agent import Agent

_BATCH_SIZE = 512
_EXPLORATION = 0.05
_ILLEGAL = -1e9

# From observations, masks and the rows in which a game has just ended, to what the student's
# network reads and its logits.
Student = Callable[[Array, Array, Array], tuple[Array, Array]]


def gains_of(batch: VectorCore, teacher: Agent, masks: Array) -> Array:
    """How much better than the average legal action the teacher finds each one, if it does."""
    values = np.zeros(masks.shape)
    batch.ask(teacher, asking.values, values)
    return np.maximum(values - values.mean(axis=1, where=masks != 0, keepdims=True), 0)


def collect(
    batch: VectorCore, student: Student, teacher: Agent, decisions: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Demonstrations: the student's inputs, the masks and the gains, wherever a choice matters."""
    steps, (observations, masks, _) = [], batch.observe()
    for _ in range(-(-decisions // batch.size)):
        legal, gains = masks != 0, gains_of(batch, teacher, masks).astype(np.float32)
        inputs, logits = student(observations, masks, batch.last.terminated | batch.last.truncated)
        matters = gains.any(axis=1)
        steps.append((inputs[matters], legal[matters], gains[matters]))

        explores = rng.random((batch.size, 1)) < _EXPLORATION
        scores = np.where(explores, rng.random(legal.shape), logits)
        observations, masks, *_ = batch.step(np.where(legal, scores, -np.inf).argmax(axis=1))
    inputs, legal, gains = map(np.concatenate, zip(*steps, strict=True))
    return inputs, legal, gains


def imitate(
    actor: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    demonstrations: tuple[Array, ...],
    epochs: int,
) -> None:
    """Cross-entropy weighted by what is at stake, so that a teacher's noise averages out."""
    seen, legal, gains = map(torch.from_numpy, demonstrations)
    gains = gains / gains.sum(dim=1).mean()
    for _ in range(epochs if len(seen) else 0):
        for rows in torch.randperm(len(seen)).split(_BATCH_SIZE):
            logits = actor(seen[rows]).masked_fill(~legal[rows], _ILLEGAL)
            loss = -(gains[rows] * logits.log_softmax(dim=1)).sum() / _BATCH_SIZE
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
