"""The policies of Stable-Baselines3 and sb3-contrib, as modules that give logits."""

import inspect
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from war_env.agents.networks.exporting.modules import Normalize
from war_env.engine.state import Array


class Logits(torch.nn.Module):
    """The logits of an SB3 policy's actor, or the values of its Q-network."""

    def __init__(self, policy: Any, normalizer: Any) -> None:
        super().__init__()
        self.policy, self.normalize_masks = policy, Normalize(normalizer, "action_mask")
        self.takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
        self.reads_dict = isinstance(policy.observation_space, spaces.Dict)

    def _read(self, observations: torch.Tensor, masks: torch.Tensor) -> Any:
        if not self.reads_dict:
            return observations.float()
        masks = self.normalize_masks(masks.float())
        return {"observation": observations.float(), "action_mask": masks}

    def require_same_as_predict(
        self, normalizer: Any, observations: Array, masks: Array, state: Any, logits: Array
    ) -> Any:
        """The policy gets what its env would hand it, by none of our code. Returns its state."""
        seen: Any = observations
        if self.reads_dict:
            seen = {"observation": observations, "action_mask": masks}
        if normalizer is not None:
            seen = normalizer.normalize_obs(seen)
        given = {"action_masks": masks != 0} if self.takes_masks else {}
        actions, state = self.policy.predict(seen, state, deterministic=True, **given)
        best = (np.where(masks, logits, -np.inf) if given else logits).max(axis=1)
        if not np.allclose(logits[np.arange(len(logits)), actions], best, 1e-4, 1e-5):
            raise ValueError(
                "its predict() does not follow its logits; export a torch module that gives them"
            )
        return state


class _Plain(Logits):
    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> Any:
        policy, read = self.policy, self._read(observations, masks)
        if hasattr(policy, "q_net"):
            return policy.q_net(read)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(read).mean(dim=1)
        return policy.get_distribution(read).distribution.logits


class _Recurrent(Logits):
    def initial_state(self, rows: int) -> tuple[torch.Tensor, torch.Tensor]:
        lstm = self.policy.lstm_actor
        shape = lstm.num_layers, rows, lstm.hidden_size
        return torch.zeros(shape), torch.zeros(shape)

    def forward(self, observations: torch.Tensor, masks: torch.Tensor, state: Any) -> Any:
        # Its own `get_distribution` branches on the episodes' starts, which cannot be exported.
        policy = self.policy
        features = policy.pi_features_extractor(self._read(observations, masks))
        output, state = policy.lstm_actor(features[None], state)
        return policy.action_net(policy.mlp_extractor.forward_actor(output[0])), state


def module_of(policy: Any, normalizer: Any) -> Logits:
    return (_Recurrent if hasattr(policy, "lstm_actor") else _Plain)(policy, normalizer)
