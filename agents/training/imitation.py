"""Learning from a teacher's values, in the positions that the student's own play leads to, as in
DAgger (Ross, Gordon and Bagnell, 2011)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from war_env.engine.state import Array
from war_env.envs.vector_core import VectorCore
from war_env.policy import asking
from war_env.policy.agent import Agent

_BATCH_SIZE = 512
_EXPLORATION = 0.05
_ILLEGAL = -1e9


def gains_of(batch: VectorCore, teacher: Agent, masks: Array) -> Array:
    """How much better than the average legal action the teacher finds each one, if it does."""
    values = np.zeros(masks.shape)
    batch.ask(teacher, asking.values, values)
    return np.maximum(values - values.mean(axis=1, where=masks != 0, keepdims=True), 0)


def collect(
    env: Any,
    observations: Array,
    student: Callable[[Array, Array], Array],
    teacher: Agent,
    decisions: int,
    rng: np.random.Generator,
) -> tuple[Array, ...]:
    """Observations, masks and gains, wherever a choice matters. `env` is an SB3 env of War that
    stands at `observations`, and `student` gives logits for observations and masks."""
    steps = []
    for _ in range(-(-decisions // env.num_envs)):
        masks = env.games.last.masks
        legal, gains = masks != 0, gains_of(env.games, teacher, masks).astype(np.float32)
        matters = gains.any(axis=1)
        steps.append((observations[matters], legal[matters], gains[matters]))

        explores = rng.random((env.num_envs, 1)) < _EXPLORATION
        scores = np.where(explores, rng.random(legal.shape), student(observations, masks))
        observations, *_ = env.step(np.where(legal, scores, -np.inf).argmax(axis=1))
    return tuple(map(np.concatenate, zip(*steps, strict=True)))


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
