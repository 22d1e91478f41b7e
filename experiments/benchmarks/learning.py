"""The benchmarks of `fast_ppo`, beside MaskablePPO."""

import importlib.util
import statistics
import tempfile
from collections.abc import Iterator
from typing import Any

from war_env import agents, ruleset
from war_env.agents.training.config import Segment, Training
from war_env.experiments.benchmarks.players import train_to_90
from war_env.experiments.benchmarks.timing import Figure, Work, rate, seconds
from war_env.experiments.evaluation.tasks.scoring import evaluate

_ROUNDS = 3
_FAST: dict[str, Any] = {"trainer": "fast_ppo"}
_SLOW_NETWORKS = ("conv", "attention", "rank_rnn")
# The updates in one round, and the settings that differ from the trainer's defaults.
_LEARNERS: dict[str, tuple[int, dict[str, Any]]] = {
    "ppo": (4, {}),
    "mlp": (16, _FAST),
    "two cores": (32, _FAST | {"threads": 2}),
    "gru": (4, _FAST | {"network": "gru"}),
    **{name: (2, _FAST | {"network": name}) for name in _SLOW_NETWORKS},
}
_GRU_STEPS = 500_000


def fast_ppo() -> Iterator[Figure]:
    if not all(map(importlib.util.find_spec, ("sb3_contrib", "onnxscript"))):
        yield Figure("fast_ppo", None, "", detail="it needs the train and onnx extras")
        return
    yield from speeds()

    took, steps, wins = train_to_90("fast_ppo", **_FAST)
    peer_took, peer_steps, _ = train_to_90("MaskablePPO")
    detail = f"{took:.1f} s for {steps} steps, and {peer_took:.1f} s for {peer_steps}"
    what = "fast_ppo / MaskablePPO, time until stopped"
    yield Figure(what, took / peer_took, "x", under=0.5, detail=detail)
    yield wins
    yield quick_score()


def speeds() -> Iterator[Figure]:
    works = {name: _learning(*own) for name, own in _LEARNERS.items()}
    rounds = [{name: rate(work) for name, work in works.items()} for _ in range(_ROUNDS)]
    for what, ours, peer, target in (
        ("fast_ppo / MaskablePPO, one core", "mlp", "ppo", 5),
        ("fast_ppo: two cores / one", "two cores", "mlp", 1.6),
        ("fast_ppo: gru / mlp", "gru", "mlp", 0.25),
        # At this ratio, 100M steps take 45 minutes on a Zen 3.
        *((f"fast_ppo: {name} / mlp", name, "mlp", 0.14) for name in _SLOW_NETWORKS),
    ):
        value = statistics.median(own[ours] / own[peer] for own in rounds)
        both = (f"{statistics.median(own[name] for own in rounds):,.0f}" for name in (ours, peer))
        detail = f"{' and '.join(both)} steps a second"
        yield Figure(what, value, "x", at_least=target, detail=detail)


def _learning(updates: int, settings: dict[str, Any]) -> Work:
    """A segment against `random`, without its validation and checkpoint."""
    import torch

    from war_env.agents.training.loop import make_learner

    training = Training.parse(settings)
    learner = make_learner([ruleset.rules("classic")], training, 0)
    decisions = updates * training.n_envs * training.n_steps
    segment = Segment("ppo", 0, decisions, 1, 0, decisions)

    def learn() -> float:
        threads = torch.get_num_threads()
        torch.set_num_threads(training.threads)
        try:
            learner.begin_segment(segment, agents.load("random"))
            learner.reinforce(segment, lambda steps, numbers: None)
        finally:
            torch.set_num_threads(threads)
        return decisions

    return learn


def quick_score() -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        shown: dict[str, Any] = {"view": "table", "history": 32, "network": "gru", "eval_games": 2}
        agents.train("classic", folder, steps=_GRU_STEPS, **_FAST, **shown)
        evaluate("low_first", "memory", quick=True)  # which may compile
        ours = seconds(lambda: evaluate(folder, "memory", quick=True))
    peer = seconds(lambda: evaluate("high_first", "memory", quick=True))
    what = "a quick score of an exported gru / of high_first"
    return Figure(what, ours / peer, "x", under=3, detail=f"{ours:.1f} and {peer:.1f} s")
