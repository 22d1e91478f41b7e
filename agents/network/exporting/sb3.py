"""The policies of Stable-Baselines3 and sb3-contrib, as modules that give logits."""

import inspect
from typing import Any

import numpy as np
import torch

from war_env.engine.views.whole_numbers import HIGHEST
from war_env.observation import Layout, layout, units_of


class Logits(torch.nn.Module):
    """Of an actor, or a Q-network's values."""

    def __init__(self, policy: Any, normaliser: Any, units: torch.Tensor | None) -> None:
        super().__init__()
        self.policy, self.units = policy, units
        self.takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
        self.clip = None if normaliser is None else float(normaliser.clip_obs)
        if normaliser is not None:
            spread = np.sqrt(normaliser.obs_rms.var + normaliser.epsilon)
            self.mean = torch.tensor(normaliser.obs_rms.mean, dtype=torch.float64)
            self.spread = torch.tensor(spread, dtype=torch.float64)

    def _normalised(self, observations: torch.Tensor) -> torch.Tensor:
        if self.units is not None:
            observations = (observations * self.units).round().clamp(max=HIGHEST)
        if self.clip is None:
            return observations
        scaled = (observations.double() - self.mean) / self.spread
        return scaled.float().clamp(-self.clip, self.clip)


class _Plain(Logits):
    def forward(self, observations: torch.Tensor) -> Any:
        policy, observations = self.policy, self._normalised(observations)
        if hasattr(policy, "q_net"):
            return policy.q_net(observations)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(observations).mean(dim=1)
        return policy.get_distribution(observations).distribution.logits


class _Recurrent(Logits):
    def initial_state(self, rows: int) -> tuple[torch.Tensor, torch.Tensor]:
        lstm = self.policy.lstm_actor
        shape = lstm.num_layers, rows, lstm.hidden_size
        return torch.zeros(shape), torch.zeros(shape)

    def forward(self, observations: torch.Tensor, state: Any) -> Any:
        # Its own `get_distribution` branches on the episodes' starts, which cannot be exported.
        policy = self.policy
        features = policy.pi_features_extractor(self._normalised(observations))
        output, state = policy.lstm_actor(features[None], state)
        return policy.action_net(policy.mlp_extractor.forward_actor(output[0])), state


def module_of(model: Any, policy: Any, seen: Layout) -> Logits:
    """`policy` is a copy of that of `model`, which may be a bare policy itself."""
    units = None
    if policy.observation_space.dtype == np.uint8 and seen.view == "cards":
        # Agents are shown shares, so its graph makes the whole numbers from those.
        seen = layout(seen.rules, seen.view, seen.history, np.uint8)
        units = torch.from_numpy(units_of(seen.fields, seen.rules.max_battles).astype(np.float32))
    if policy.observation_space != seen.space():
        raise ValueError(
            f"it reads {policy.observation_space}, and these rules, view and history give "
            f"{seen.space()}; pass those that it was trained with, in an env that is not wrapped"
        )
    if getattr(policy.action_space, "n", None) != seen.rules.top_rank + 1:
        raise ValueError(
            f"it has the actions {policy.action_space}, and these rules have "
            f"{seen.rules.top_rank + 1}"
        )
    is_recurrent = hasattr(policy, "lstm_actor")
    return (_Recurrent if is_recurrent else _Plain)(policy, _normaliser(model), units)


def _normaliser(model: Any) -> Any:
    """The `VecNormalize` whose statistics the model's observations went through, if any."""
    found = model.get_vec_normalize_env() if hasattr(model, "policy") else None
    if found is not None and found.norm_obs:
        return found
    # A saved model lacks those statistics, but keeps traces of them in its last observations.
    last, original = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
    if last is None:
        was_wrapped = found is None and original is not None and hasattr(model, "rollout_buffer")
    else:
        was_wrapped = last.dtype != np.uint8 and (np.min(last) < 0 or np.max(last) > 1)
    if was_wrapped:
        raise ValueError(
            "it was trained under VecNormalize, whose statistics it no longer has; "
            "first call model.set_env(VecNormalize.load(file, env))"
        )
    return None


def require_same_as_predict(module: Logits, observations: Any, masks: Any, logits: Any) -> None:
    """A policy of the user's may decide by other means than those that were exported."""
    given = {"action_masks": masks != 0} if module.takes_masks else {}
    seen = module._normalised(torch.from_numpy(observations)).numpy()
    actions = module.policy.predict(seen, deterministic=True, **given)[0]
    best = np.where(masks, logits, -np.inf) if given else logits
    if not np.allclose(logits[np.arange(len(logits)), actions], best.max(axis=1), 1e-4, 1e-5):
        raise ValueError(
            "its predict() does not follow its logits; export a torch module that gives them"
        )
