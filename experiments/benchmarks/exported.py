"""The benchmark of a network that was exported to ONNX."""

import tempfile
from collections.abc import Iterator

from war_env import agents
from war_env.envs.batch import Batch
from war_env.experiments.benchmarks.timing import Figure, seconds
from war_env.simulation import simulate
from war_env.support import checks

_WHAT, _GAMES, _WIDTH = "exported 64 x 64 network v random, 10,000 games", 10_000, 64


def exported_speed() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            _export_untrained(folder)
        except checks.MissingExtraError:
            yield Figure(_WHAT, None, " s", under=10, detail="it needs the train and onnx extras")
            return
        simulate("classic", [folder, "random"], 2)
        took = seconds(lambda: simulate("classic", [folder, "random"], _GAMES))
    peer = seconds(lambda: simulate("classic", ["trained", "random"], _GAMES))
    yield Figure(_WHAT, took, " s", under=10, detail=f"{took / peer:.1f} times the time of trained")


def _export_untrained(folder: str) -> None:
    """SB3's default build. Untrained, it plays longer games than any that has learnt."""
    checks.require_extra("torch", "train")
    import torch
    from torch.nn import Linear, Sequential, Tanh

    observations, masks, _ = Batch("classic", 1).observe()
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        first, last = Linear(observations.shape[1], _WIDTH), Linear(_WIDTH, masks.shape[1])
        network = Sequential(first, Tanh(), Linear(_WIDTH, _WIDTH), Tanh(), last)
    agents.export(network, folder, "classic")
