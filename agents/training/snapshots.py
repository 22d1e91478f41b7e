"""Frozen copies of a learner's actor, which play its evaluations and its past selves.

Dense ReLU layers become a `Network`. Any other module plays in torch, and is exported only when it
is saved as an agent's folder, since that takes seconds.
"""

import copy
from pathlib import Path
from typing import Any

import torch

from war_env.agents.networks.exported import Exported
from war_env.agents.networks.exporting import export
from war_env.agents.networks.exporting.modules import Normalize, Step
from war_env.agents.networks.network import Network
from war_env.agents.training.learner import Learner
from war_env.engine.state import Array
from war_env.observation import Layout, layout
from war_env.ruleset import Rules

_SAMPLE_ROWS = 4


class _TorchSession:
    """Runs a module as a `Session` runs its export."""

    def __init__(self, module: torch.nn.Module, seen: Layout) -> None:
        observations = torch.zeros(_SAMPLE_ROWS, seen.size)
        masks = torch.ones(_SAMPLE_ROWS, seen.actions, dtype=torch.bool)
        with torch.no_grad():
            self._step = Step(module, Normalize(None, "observation"), observations, masks)
            state = self._step.example(_SAMPLE_ROWS).get("state")
        self.state_size = 0 if state is None else state.shape[1]

    def run(
        self, observations: Array, masks: Array, state: Array | None = None
    ) -> tuple[Array, Array | None]:
        inputs = torch.from_numpy(observations), torch.from_numpy(masks != 0)
        with torch.inference_mode():
            if state is None:
                return self._step(*inputs).double().numpy(), None
            self._step.first = self._step.initial_state(len(masks))
            logits, later = self._step(*inputs, torch.from_numpy(state))
        return logits.double().numpy(), later.numpy()


class TorchNetwork(Exported):
    """Plays a torch module as its export would."""

    thread_safe = False

    def __init__(self, rules: Rules, view: str, history: int, module: torch.nn.Module) -> None:
        self.module = module
        super().__init__(rules, view, history, b"", "masked")

    def _open(self) -> Any:
        return _TorchSession(self.module, layout(self.rules, self.view, self.history))

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        """An export has no place for an account of its `training`."""
        rule_sets = [self.rules, *self.also_rules]
        reads = self.view, self.history
        export(
            self.module, folder, rule_sets, *reads, dtype="float32", temperature=self.temperature
        )


Snapshot = Network | TorchNetwork


def _dense_layers(actor: torch.nn.Module) -> list[Any]:
    """Its Linear layers, if it is only those with a ReLU between each two."""
    parts = list(actor) if type(actor) is torch.nn.Sequential else []
    kinds = [torch.nn.Linear, torch.nn.ReLU] * (len(parts) // 2) + [torch.nn.Linear]
    is_dense = [*map(type, parts)] == kinds and all(own.bias is not None for own in parts[::2])
    return parts[::2] if is_dense else []


def take(learner: Learner, arrays: dict[str, Array] | None = None) -> Snapshot:
    """A snapshot of the learner as it is, or the earlier one that `to_arrays` gave as `arrays`."""
    rules, *also_rules = learner.rule_sets
    reads = rules, learner.training.view, learner.training.history
    snapshot: Snapshot
    if linears := _dense_layers(learner.actor):
        layers = [torch.cat([own.weight.T, own.bias[None]]).numpy(force=True) for own in linears]
        snapshot = Network(*reads, list(arrays.values()) if arrays else layers)
    else:
        module = copy.deepcopy(learner.actor).cpu().eval().requires_grad_(False)
        if arrays:
            module.load_state_dict({name: torch.tensor(own) for name, own in arrays.items()})
        snapshot = TorchNetwork(*reads, module)
    snapshot = snapshot.tuned(learner.temperature, any_rules=False)
    snapshot.also_rules = tuple(also_rules)
    return snapshot


def to_arrays(snapshot: Snapshot) -> dict[str, Array]:
    if isinstance(snapshot, Network):
        return {str(index): layer for index, layer in enumerate(snapshot.layers)}
    return {name: own.numpy() for name, own in snapshot.module.state_dict().items()}
