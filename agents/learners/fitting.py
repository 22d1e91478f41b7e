"""Imitation and MaskablePPO, for our network on the features of the observations."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.utils import ConstantSchedule, update_learning_rate
from stable_baselines3.common.vec_env import VecEnvWrapper

from war_env.agents.training import imitation
from war_env.agents.training.aligned import Actor, ActorAndCritic, FeatureExtractor
from war_env.agents.training.config import Training
from war_env.engine.state import Array
from war_env.envs.sb3 import WarVecEnv
from war_env.policy.agent import Agent

_UPDATES_A_SEGMENT = 8


class _FeatureEnv(VecEnvWrapper):
    """The extractor has no weights, so it runs once, here, and PPO needs no recurrent buffer."""

    def __init__(self, env: WarVecEnv, extractor: FeatureExtractor) -> None:
        super().__init__(env, spaces.Box(0, np.inf, (extractor.size,), np.float32))
        self.extractor, self.state = extractor, extractor.initial_state(env.num_envs)
        self.games = env.games
        self.payoffs: list[float] = []

    def _read(self, observations: Any, are_first: Array) -> Array:
        self.state[torch.from_numpy(are_first)] = 0
        read, self.state = self.extractor(torch.from_numpy(observations), self.state)
        return read.numpy()

    def reset(self) -> Array:
        return self._read(self.venv.reset(), np.ones(self.num_envs, bool))

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        self.payoffs += [infos[row]["episode"]["r"] for row in np.flatnonzero(dones)]
        return self._read(observations, dones), rewards, dones, infos


class _Student:
    """The games and the student that `imitation.collect` wants, as the extractor shows them."""

    def __init__(self, features_env: _FeatureEnv, actor: Actor) -> None:
        self.features_env, self.actor, self.latest = features_env, actor, features_env.reset()
        self.size, self.ask = features_env.num_envs, features_env.games.ask

    def observe(self) -> tuple[Array, Array, None]:
        return self.latest, self.features_env.games.last.masks, None

    def step(self, actions: Array) -> tuple[Array, Array, None]:
        self.features_env.step_async(actions)
        self.latest = self.features_env.step_wait()[0]
        return self.observe()

    def scores(self, read: Array, masks: Array) -> Array:
        with torch.no_grad():
            return np.where(masks, self.actor(torch.from_numpy(read)).numpy(), -np.inf)


def _model(features_env: _FeatureEnv, training: Training, seed: int) -> MaskablePPO:
    class Policy(MaskableActorCriticPolicy):
        def _build_mlp_extractor(self) -> None:
            self.mlp_extractor: Any = ActorAndCritic(features_env.extractor, *training.layers)

    model = MaskablePPO(
        Policy,
        features_env,
        n_steps=training.n_steps,
        batch_size=min(training.batch_size, training.n_envs * training.n_steps),
        n_epochs=training.n_epochs,
        gamma=training.gamma,
        gae_lambda=training.gae_lambda,
        clip_range=training.clip_range,
        ent_coef=training.ent_coef,
        policy_kwargs={"ortho_init": False},
        seed=int(np.random.SeedSequence(seed).generate_state(1)[0]),  # SB3 takes 32 bits
        device="cpu",
    )
    model.policy.action_net = torch.nn.Identity()
    return model


def _segments(model: MaskablePPO, training: Training, decisions: int) -> Iterator[int]:
    """Their sizes, in whole updates. With each, the learning rate falls on its way to zero."""
    update = training.n_envs * training.n_steps
    updates = decisions // update
    for done in range(0, updates, _UPDATES_A_SEGMENT):
        rate = training.learning_rate * (1 - done / updates)
        model.lr_schedule = ConstantSchedule(rate)
        update_learning_rate(model.policy.optimizer, rate)
        yield min(_UPDATES_A_SEGMENT, updates - done) * update


def fit(
    env: WarVecEnv,
    extractor: FeatureExtractor,
    training: Training,
    teacher: Agent | None,
    seed: int,
    report: Callable[[int, float], None],
) -> Actor:
    """After each segment, it reports the mean payoff of the games that have ended in it."""
    features_env = _FeatureEnv(env, extractor)
    model = _model(features_env, training, seed)
    networks: Any = model.policy.mlp_extractor
    actor, done, threads = networks.forward_actor, 0, torch.get_num_threads()

    def end_segment(size: int) -> None:
        nonlocal done
        done += size
        if features_env.payoffs:
            report(done, float(np.mean(features_env.payoffs)))
            features_env.payoffs.clear()

    torch.set_num_threads(training.threads)
    try:
        if teacher:
            student: Any = _Student(features_env, actor)
            rng, update = np.random.default_rng(seed), training.n_envs * training.n_steps
            for size in _segments(model, training, training.imitate):
                for _ in range(size // update):
                    demonstrations = imitation.collect(student, student, teacher, update, rng)
                    imitation.imitate(
                        actor, model.policy.optimizer, demonstrations, training.n_epochs
                    )
                end_segment(size)
        for size in _segments(model, training, training.steps):
            model.learn(size, reset_num_timesteps=False)
            end_segment(size)
    finally:
        torch.set_num_threads(threads)
    return actor
