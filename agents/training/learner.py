"""The MaskablePPO model, and its way to and from plain arrays."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv

from war_env.agents.network.network import Network
from war_env.agents.training.config import Training
from war_env.engine.state import Array
from war_env.ruleset import Rules


def make_model(env: VecEnv, training: Training, seed: int) -> MaskablePPO:
    return MaskablePPO(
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


def actor(model: MaskablePPO) -> torch.nn.Sequential:
    """The part of the model that turns observations into logits."""
    return torch.nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)


def export(model: MaskablePPO, rules: Rules, training: Training) -> Network:
    """A frozen copy that needs no torch."""
    layers = [
        torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy()
        for layer in actor(model)
        if isinstance(layer, torch.nn.Linear)
    ]
    return Network(rules, training.view, training.history, layers)


def to_arrays(model: MaskablePPO) -> dict[str, Array]:
    """The weights and the optimiser's state."""
    arrays = {f"model/{name}": value.numpy() for name, value in model.policy.state_dict().items()}
    for index, state in model.policy.optimizer.state_dict()["state"].items():
        arrays |= {f"adam/{index}/{name}": value.numpy() for name, value in state.items()}
    return arrays


def from_arrays(model: MaskablePPO, arrays: dict[str, Array]) -> None:
    weights: dict[str, torch.Tensor] = {}
    moments: dict[int, dict[str, Any]] = {}
    for key, array in arrays.items():
        part, *names = key.split("/")
        if part == "model":
            weights[names[0]] = torch.from_numpy(np.array(array))
        elif part == "adam":
            moments.setdefault(int(names[0]), {})[names[1]] = torch.from_numpy(np.array(array))
    model.policy.load_state_dict(weights)
    optimizer = model.policy.optimizer
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
