"""sb3-contrib's MaskablePPO as a `Learner`: PPO (Schulman et al., 2017) with masks for the illegal
actions (Huang and Ontañón, 2020). Its network is dense, or one of those in `aligned.py`."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common import logger, utils
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from war_env.agents.training import aligned, imitation, snapshots
from war_env.agents.training.config import Segment, Training
from war_env.agents.training.evaluation import summarize
from war_env.agents.training.learner import Learner, Log
from war_env.engine.state import Array
from war_env.envs.sb3 import WarVecEnv
from war_env.observation import layout
from war_env.policy.agent import Agent
from war_env.ruleset import Rules


class PPOLearner(Learner):
    """With SB3's own dense networks for the actor and the critic."""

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
        self._env.reset()
        network: Any = snapshots.take(self)  # which is dense
        rng = np.random.default_rng(segment.seed)

        def student(observations: Array, masks: Array, ended: Array) -> tuple[Array, Array]:
            return observations, network.scores(observations, masks)

        shown = imitation.collect(self._env.games, student, teacher, segment.decisions, rng)
        imitation.imitate(self.actor, self.optimizer, shown, self.training.n_epochs)


class AlignedPPOLearner(PPOLearner):
    """With a network that lines the two piles up. Its feature extractor has no weights, so that
    runs once, in the env, and PPO needs no recurrent buffer."""

    def __init__(self, rule_sets: list[Rules], training: Training, seed: int) -> None:
        seen = layout(rule_sets[0], training.view, training.history)
        self._remembers = training.network == "recurrent"
        self._extractor = (
            aligned.RecurrentFeatureExtractor if self._remembers else aligned.FeatureExtractor
        )(seen)
        super().__init__(rule_sets, training, seed)

    def _make_env(self, opponent: Agent | str) -> VecEnv:
        return _FeatureEnv(super()._make_env(opponent), self._extractor)

    def _policy_arguments(self) -> dict[str, Any]:
        extractor, (width,) = self._extractor, self.training.layers

        class Policy(MaskableActorCriticPolicy):
            def _build_mlp_extractor(self) -> None:
                self.mlp_extractor: Any = aligned.ActorAndCritic(extractor, width)

        return {"policy": Policy, "policy_kwargs": {"ortho_init": False}}

    def _make_actor(self, policy: Any) -> torch.nn.Module:
        policy.action_net = torch.nn.Identity()  # the actor's outputs are the logits already
        self._head = policy.mlp_extractor.forward_actor
        player = aligned.RecurrentPlayer if self._remembers else aligned.Player
        return player(self._extractor, self._head)

    def imitate(self, segment: Segment, teacher: Agent, log: Log) -> None:
        """It learns after each update's worth of decisions, so its play improves meanwhile."""
        env, rng = self._env, np.random.default_rng(segment.seed)
        env.venv.reset()
        env.start()

        @torch.no_grad()
        def student(observations: Array, masks: Array, ended: Array) -> tuple[Array, Array]:
            features = env.features(observations, ended)
            return features, self._head(torch.from_numpy(features)).numpy()

        update = self.training.n_envs * self.training.n_steps
        for done in range(0, segment.decisions, update):
            decisions = min(update, segment.decisions - done)
            shown = imitation.collect(env.games, student, teacher, decisions, rng)
            imitation.imitate(self._head, self.optimizer, shown, self.training.n_epochs)

    def training_results(self) -> dict[str, Any]:
        return summarize(np.array(self._env.payoffs), np.array(self._env.are_cut, bool))


class _FeatureEnv(VecEnvWrapper):
    """Shows the extractor's features in place of the observations, and notes how games end."""

    def __init__(self, env: Any, extractor: aligned.FeatureExtractor) -> None:
        super().__init__(env, spaces.Box(0, np.inf, (extractor.size,), np.float32))
        self.extractor, self.games = extractor, env.games

    def start(self) -> None:
        self._state = self.extractor.initial_state(self.num_envs)
        self._returns = np.zeros(self.num_envs)
        self.payoffs: list[float] = []
        self.are_cut: list[bool] = []

    def features(self, observations: Any, ended: Array) -> Array:
        """To be called once after each step."""
        step = self.games.last
        self._returns += step.rewards[np.arange(self.num_envs), step.acted]
        self.payoffs += self._returns[ended].tolist()
        self.are_cut += step.cut[ended].tolist()
        self._returns[ended], self._state[torch.from_numpy(ended)] = 0, 0
        features, self._state = self.extractor(torch.from_numpy(observations), self._state)
        return features.numpy()

    def reset(self) -> Array:
        self.start()
        return self.features(self.venv.reset(), np.zeros(self.num_envs, bool))

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        return self.features(observations, dones), rewards, dones, infos


class _LogWriter(logger.KVWriter):
    """Hands SB3's numbers to the loop's log."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0
    ) -> None:
        shown = (name for name in key_values if "tensorboard" not in key_excluded[name])
        self._log(step, {name: float(key_values[name]) for name in shown})
