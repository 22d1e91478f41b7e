"""sb3-contrib's MaskablePPO as a `Learner`: PPO (Schulman et al., 2017) with masks for the illegal
actions (Huang and Ontañón, 2020)."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common import logger, utils
from stable_baselines3.common.vec_env import VecEnv

from war_env.agents.training import imitation, snapshots
from war_env.agents.training.config import Segment, Training
from war_env.agents.training.learner import Learner, Log
from war_env.envs.sb3 import WarVecEnv
from war_env.policy.agent import Agent
from war_env.ruleset import Rules


class PPOLearner(Learner):
    """SB3's MaskablePPO, with its own dense networks for the actor and the critic."""

    def __init__(self, rule_sets: list[Rules], training: Training, seed: int) -> None:
        super().__init__(rule_sets, training, seed)
        self._env: Any = None
        self._ppo = MaskablePPO(
            env=self._make_env("random"),  # which only shows it the spaces
            n_steps=training.n_steps,
            batch_size=min(training.batch_size, training.n_steps * training.n_envs),
            n_epochs=training.n_epochs,
            gamma=training.gamma,
            gae_lambda=training.gae_lambda,
            clip_range=training.clip_range,
            ent_coef=training.ent_coef,
            seed=seed,
            device="cpu",
            **self._policy_arguments(),
        )
        self.model, self.optimizer = self._ppo.policy, self._ppo.policy.optimizer
        self.actor = self._make_actor(self._ppo.policy)
        self.optimizer.register_step_pre_hook(self._require_finite_gradient)

    def _make_env(self, opponent: Agent | str) -> VecEnv:
        shown = self.training.model_dump(include={"view", "history", "reward"})
        return WarVecEnv(self.rule_sets, self.training.n_envs, opponent, 0, **shown)

    def _policy_arguments(self) -> dict[str, Any]:
        shape = {"net_arch": list(self.training.layers), "activation_fn": torch.nn.ReLU}
        return {"policy": "MlpPolicy", "policy_kwargs": shape}

    def _make_actor(self, policy: Any) -> torch.nn.Module:
        return torch.nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)

    def _require_finite_gradient(self, *_: Any) -> None:
        """SB3 does not show its loss, and would fail only later, on the weights that it spoilt."""
        grads = (own.grad for own in self.model.parameters() if own.grad is not None)
        if not all(grad.sum().isfinite() for grad in grads):
            raise FloatingPointError("the gradient of the loss is not finite")

    def begin_segment(self, segment: Segment, opponent: Agent) -> None:
        self._env = self._env or self._make_env(opponent)
        self._ppo.set_env(self._env)  # which makes the model reset it, with the new seed
        self._ppo.set_random_seed(segment.seed)
        self._set_learning_rate(segment)

    def _set_learning_rate(self, segment: Segment) -> None:
        rate = self.training.learning_rate * segment.remaining()
        self._ppo.lr_schedule = lambda _: rate
        utils.update_learning_rate(self.optimizer, rate)

    def reinforce(self, segment: Segment, log: Log) -> None:
        output = logger.Logger(None, [_LogWriter(log)])
        self._ppo.set_logger(output)
        self._ppo.num_timesteps = segment.start
        self._ppo.learn(segment.decisions, reset_num_timesteps=False)
        output.dump(segment.end)  # the losses of the last update

    def imitate(self, segment: Segment, teacher: Agent, log: Log) -> None:
        network: Any = snapshots.take(self)  # which is dense
        env, rng = self._env, np.random.default_rng(segment.seed)
        shown = imitation.collect(env, env.reset(), network.scores, teacher, segment.decisions, rng)
        imitation.imitate(self.actor, self.optimizer, shown, self.training.n_epochs)


class _LogWriter(logger.KVWriter):
    """Hands SB3's numbers to the loop's log."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0
    ) -> None:
        shown = (name for name in key_values if "tensorboard" not in key_excluded[name])
        self._log(step, {name: float(key_values[name]) for name in shown})
