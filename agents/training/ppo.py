"""sb3-contrib's MaskablePPO as a `Learner`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common import logger, utils

from war_env.agents.networks.network import Network
from war_env.agents.training import imitation
from war_env.agents.training.config import Training
from war_env.engine.state import Array
from war_env.envs.sb3 import WarVecEnv


class PPOLearner:
    def __init__(self, env: WarVecEnv, training: Training, seed: int) -> None:
        self._rules, self._training = env.rules, training
        self._model = MaskablePPO(
            "MlpPolicy",
            env,
            n_steps=training.n_steps,
            batch_size=min(training.batch_size, training.n_steps * training.n_envs),
            n_epochs=training.n_epochs,
            gamma=training.gamma,
            gae_lambda=training.gae_lambda,
            clip_range=training.clip_range,
            ent_coef=training.ent_coef,
            policy_kwargs={"net_arch": list(training.layers), "activation_fn": torch.nn.ReLU},
            seed=seed,
            device="cpu",
        )
        self._policy = policy = self._model.policy
        # The part that turns observations into logits.
        self._actor = torch.nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)

    def begin_segment(self, env: WarVecEnv, seed: int, rate: float) -> None:
        self._model.set_env(env)  # which makes the model reset it, with the new seed
        self._model.set_random_seed(seed)
        self._model.lr_schedule = lambda _: rate
        utils.update_learning_rate(self._policy.optimizer, rate)

    def reinforce(self, done: int, decisions: int) -> None:
        self._model.num_timesteps = done
        self._model.learn(decisions, reset_num_timesteps=False)

    def imitate(self, demonstrations: tuple[Array, ...]) -> None:
        imitation.imitate(
            self._actor, self._policy.optimizer, demonstrations, self._training.n_epochs
        )

    def network(self) -> Network:
        layers = [
            torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy()
            for layer in self._actor
            if isinstance(layer, torch.nn.Linear)
        ]
        return Network(self._rules, self._training.view, self._training.history, layers)

    def to_arrays(self) -> dict[str, Array]:
        arrays = {f"model/{name}": own.numpy() for name, own in self._policy.state_dict().items()}
        for index, state in self._policy.optimizer.state_dict()["state"].items():
            arrays |= {f"adam/{index}/{name}": value.numpy() for name, value in state.items()}
        return arrays

    def from_arrays(self, arrays: dict[str, Array]) -> None:
        weights: dict[str, torch.Tensor] = {}
        moments: dict[int, dict[str, Any]] = {}
        for key, array in arrays.items():
            part, *names = key.split("/")
            if part == "model":
                weights[names[0]] = torch.from_numpy(np.array(array))
            elif part == "adam":
                moments.setdefault(int(names[0]), {})[names[1]] = torch.from_numpy(np.array(array))
        self._policy.load_state_dict(weights)
        optimizer = self._policy.optimizer
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})

    def open_log(self, folder: Path) -> None:
        self._model.set_logger(logger.configure(str(folder / "tensorboard"), ["tensorboard"]))

    def log(self, steps: int, numbers: dict[str, float]) -> None:
        for name, number in numbers.items():
            self._model.logger.record(name, number)
        self._model.logger.dump(steps)

    def close_log(self) -> None:
        self._model.logger.close()
