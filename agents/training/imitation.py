"""Learning from a teacher's values, in the positions that the student's own play leads to."""

import numpy as np
import torch

from war_env.agents.networks.network import Network
from war_env.engine.state import Array
from war_env.envs.vector_core import VectorCore
from war_env.policy import asking
from war_env.policy.agent import Agent

_BATCH_SIZE = 512
_EXPLORATION = 0.05
_ILLEGAL = -1e9


def collect(
    batch: VectorCore,
    student: Network,
    teacher: Agent,
    decisions: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Observations, masks, and how much better than the average each action is, if it is."""
    steps = -(-decisions // batch.size)
    observations, masks, _ = batch.observe()
    seen = np.empty((steps, *observations.shape), np.float32)
    legal = np.empty((steps, *masks.shape), bool)
    gains = np.zeros((steps, *masks.shape), np.float32)
    for step in range(steps):
        seen[step], legal[step] = observations, masks
        values = np.zeros(masks.shape)
        batch.ask(teacher, asking.values, values)
        mean = values.mean(axis=1, where=legal[step], keepdims=True)
        gains[step] = np.maximum(values - mean, 0)

        explores = rng.random((batch.size, 1)) < _EXPLORATION
        scores = np.where(explores & legal[step], rng.random(masks.shape), -np.inf)
        scores = np.where(explores, scores, student.scores(observations, masks))
        observations, masks, *_ = batch.step(scores.argmax(axis=1))
    matters = gains.any(axis=2)
    return seen[matters], legal[matters], gains[matters]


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
